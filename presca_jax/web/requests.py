"""The requests that both pages with questions send."""

import msgspec


class Seen(msgspec.Struct):
    version: str = ""


class Ticket(msgspec.Struct):
    ticket: str


class Label(Ticket):
    answer: bool | None


class AnswerNumber(msgspec.Struct):
    number: int
