"""How a command is described to the parser."""

from typing import NamedTuple


class Flag(NamedTuple):
    """A shortcut for a config field: the one of the same name, unless `field` gives a path."""

    name: str
    help: str
    field: str | None = None
    is_switch: bool = False


class Command(NamedTuple):
    name: str
    summary: str
    flags: tuple[Flag, ...] = ()
    words: str = ""
    """How to show the words that follow the command's name, if it takes any."""


ADDRESS = (
    Flag("port", "for the page (default: 0, any free one)"),
    Flag("host", "for the page (default: 127.0.0.1, this machine only)"),
    Flag("public_url", "where a proxy offers the page, such as https://example.org/study/"),
    Flag("browser", "open the page by itself (default); --nobrowser does not", is_switch=True),
)
PARTICIPANTS = Flag(
    "participants", "for a study on the page: how many, or a CSV with a row of settings for each"
)
