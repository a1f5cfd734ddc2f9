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
_KEYWORDS = {"and", "avoid", "visit", "before", "until", "while", "if"}
_NUMBER = r"(\d\w*|one|two|three|four|five|six|seven|eight|nine|ten|twenty|many|several|few)"
_LOGIC = re.compile(
    r"(or|nor|xor|not|no|never|always|unless|after|afterwards|within|when|whenever|whilst|once"
    r"|twice|thrice|then|till?|untill|prior to|ahead of|followed by|since|during|except|but"
    r"|without|only|either|neither|both|plus|because|provided|otherwise|else|instead|again"
    r"|possible|preferably|ideally|(first|last)( and)?$|-\S+"
    r"|at (most|least|cost|all)|as (much|long|soon|well|far)|(more|less|fewer|other|rather) than"
    rf"|(by|for) {_NUMBER}|{_NUMBER} (times?|steps?|moves?|seconds?))(?!\S)"
)
"""Words that would change a clause's meaning, so they are never taken as part of a name."""


class Clause(NamedTuple):
    verb: str
    subject: str
    link: str | None = None
    other: str | None = None
    is_hard: bool = True
    """False after `if possible`: it may then be broken where no way to the goal keeps it."""

    def __str__(self) -> str:
        ending = None if self.is_hard else "if possible"
        return " ".join(filter(None, (self.verb, self.subject, self.link, self.other, ending)))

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
        needed = (c for c in clauses if c.is_hard or c._replace(is_hard=True) not in clauses)
        preference = cls(tuple(dict.fromkeys(needed)))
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

    @property
    def hard(self) -> "Preference":
        """The clauses that must never be broken."""
        return Preference(tuple(clause for clause in self.clauses if clause.is_hard))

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
        other = self.name() if link else None
        is_soft = self.accept("if")
        if is_soft and not self.accept("possible"):
            raise self.expected("`possible`")
        return Clause(verb, subject, link, other, is_hard=not is_soft)

    def name(self) -> str:
        words = []
        while re.search(r"[^\W_]", self.word) and self.word not in _KEYWORDS:
            ahead = " ".join(token.casefold() for token, _ in self.tokens[:2])
            if logic := _LOGIC.match(ahead):
                raise self.refusal(
                    f"the language has no `{logic[0]}`",
                    " If it is part of a concept's name, join that name with underscores.",
                )
            words.append(self.tokens.pop(0)[0])
        if not words:
            raise self.expected("a concept's name")
        return canonical(" ".join(words))

    def expected(self, what: str) -> PrescaError:
        return self.refusal(f"expected {what}")

    def refusal(self, cause: str, remedy: str = "") -> PrescaError:
        column = self.tokens[0][1] if self.tokens else len(self.text)
        return PrescaError(
            f"Cannot read the preference: {cause} at column {column + 1}.\n"
            f"  {self.text}\n  {' ' * column}^\nThe forms are {FORMS}. Each may end in "
            f"`if possible`, and `and` joins them.{remedy}"
        )
