"""The preference language: clauses over concepts, joined by `and`."""

import dataclasses
import re
from collections.abc import Collection
from typing import NamedTuple

from presca_jax.concepts.names import canonical, marks_as_letters
from presca_jax.errors import PrescaError

FORMS = "avoid X, visit X, visit X before Y, avoid X until Y, avoid X while Y"
MAX_CLAUSES, MAX_CONCEPTS, MAX_CHARACTERS = 8, 8, 2000
_LINKS = {"avoid": ("until", "while"), "visit": ("before",)}
_KEYWORDS = {"and", "avoid", "visit", "before", "until", "while"}


class Clause(NamedTuple):
    verb: str
    subject: str
    link: str | None = None
    other: str | None = None

    def __str__(self) -> str:
        return " ".join(filter(None, self))

    @property
    def concepts(self) -> tuple[str, ...]:
        return (self.subject, self.other) if self.other else (self.subject,)


@dataclasses.dataclass(frozen=True)
class Preference:
    """Clauses that must all be met. `Preference.parse("avoid mud")` reads one."""

    clauses: tuple[Clause, ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Preference":
        if len(text) > MAX_CHARACTERS:
            raise PrescaError(f"The preference is past the limit of {MAX_CHARACTERS} characters.")
        reader = _Reader(text)
        clauses = [reader.clause()]
        while reader.accept("and"):
            clauses.append(reader.clause())
        if reader.word:
            raise reader.expected("`and`, or the end")
        preference = cls(tuple(dict.fromkeys(clauses)))
        if len(preference.clauses) > MAX_CLAUSES or len(preference.concepts) > MAX_CONCEPTS:
            raise PrescaError(
                f"A preference holds at most {MAX_CLAUSES} clauses and {MAX_CONCEPTS} concepts."
            )
        return preference

    def __str__(self) -> str:
        return " and ".join(map(str, self.clauses))

    @property
    def concepts(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for clause in self.clauses for name in clause.concepts))

    def within(self, concepts: Collection[str]) -> "Preference":
        """The clauses that speak only of these concepts."""
        return Preference(tuple(c for c in self.clauses if set(c.concepts) <= set(concepts)))


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = re.sub(r"\s", " ", text).rstrip(" .")
        found = re.finditer(r"[\w-]+|[^\s\"'`]", marks_as_letters(self.text))
        self.tokens = [(self.text[each.start() : each.end()], each.start()) for each in found]

    @property
    def word(self) -> str:
        return self.tokens[0][0].casefold() if self.tokens else ""

    def accept(self, *words: str) -> str | None:
        return self.tokens.pop(0)[0].casefold() if self.word in words else None

    def clause(self) -> Clause:
        if not (verb := self.accept(*_LINKS)):
            raise self.expected("`avoid` or `visit`")
        subject = self.name()
        link = self.accept(*_LINKS[verb])
        return Clause(verb, subject, link, self.name() if link else None)

    def name(self) -> str:
        words = []
        while re.search(r"[^\W_]", self.word) and self.word not in _KEYWORDS:
            words.append(self.tokens.pop(0)[0])
        if not words:
            raise self.expected("a concept's name")
        return canonical(" ".join(words))

    def expected(self, what: str) -> PrescaError:
        column = self.tokens[0][1] if self.tokens else len(self.text)
        return PrescaError(
            f"Cannot read the preference: expected {what} at column {column + 1}.\n"
            f"  {self.text}\n  {' ' * column}^\nThe forms are {FORMS}, joined by `and`."
        )
