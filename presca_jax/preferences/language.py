"""The preference language: clauses over conditions, joined by `and`."""

import dataclasses
import re
from collections.abc import Collection
from typing import Any, NamedTuple

from presca_jax.concepts.names import canonical, marks_as_letters
from presca_jax.errors import PrescaError
from presca_jax.preferences.conditions import Condition, Formula, names_in, negated

FORMS = (
    "avoid X, always X, visit X, visit X before Y, avoid X until Y, avoid X while Y, "
    "avoid X unless Y, avoid X after Y, visit X within N steps, visit X at most N times"
)
MAX_CLAUSES, MAX_CONCEPTS, MAX_NESTING, MAX_CHARACTERS, MAX_NUMBER = 8, 8, 10, 2000, 1e9
_LINKS = {
    "avoid": ("until", "while", "unless", "after", "by"),
    "visit": ("before", "within", "at most"),
    "always": (),
}
_UNITS = {
    "within": ("steps", "step"),
    "at most": ("times", "time"),
    "by": ("m", "metres", "metre", "meters", "meter"),
}
_KEYWORD = re.compile(
    r"(and|or|not|avoid|visit|always|before|until|while|unless|after|within|if|at (most|cost)"
    r"|by [-+.\d]\S*)(?!\S)"
)
_NUMBER = r"(\d\w*|one|two|three|four|five|six|seven|eight|nine|ten|twenty|many|several|few)"
_LOGIC = re.compile(
    r"(nor|xor|no|never|afterwards|when|whenever|whilst|once"
    r"|twice|thrice|then|till?|untill|prior to|ahead of|followed by|since|during|except|but"
    r"|without|only|either|neither|both|plus|because|provided|otherwise|else|instead|again"
    r"|possible|preferably|ideally|(first|last)( and| \))?$|-\S+"
    r"|at (least|all)|as (much|long|soon|well|far)|(more|less|fewer|other|rather) than"
    rf"|(by|for) {_NUMBER}|{_NUMBER} (times?|steps?|moves?|seconds?))(?!\S)"
)
"""Words that would change a clause's meaning, so they are never taken as part of a name."""
_TOKEN = re.compile(r"[\w-]+|[^\s\"'`]")
_DECIMAL = re.compile(r"([0-9]*\.)?[0-9]+([eE][-+]?[0-9]+)?")


class Clause(NamedTuple):
    verb: str
    subject: Condition
    link: str | None = None
    other: Condition | None = None
    is_hard: bool = True
    """False after `if possible` or `at cost`."""
    amount: float | None = None
    """The steps of `within`, the times of `at most`, or the metres of `by`."""
    cost: float | None = None
    """The reward that each violation costs, after `at cost`."""

    def __str__(self) -> str:
        words = [self.verb, self.subject, self.link, self.other]
        if self.link and self.amount is not None:
            words += [_printed(self.amount), _UNITS[self.link][0]]
        if not self.is_hard:
            words += ["if possible" if self.cost is None else f"at cost {_printed(self.cost)}"]
        return " ".join(map(str, filter(None, words)))

    @property
    def concepts(self) -> tuple[str, ...]:
        return names_in(self.subject) + (names_in(self.other) if self.other else ())

    @property
    def is_plain(self) -> bool:
        """Whether it is `avoid` or `visit` of one concept, hard or `if possible`."""
        is_simple = isinstance(self.subject, str) and not self.link and self.cost is None
        return is_simple and self.verb != "always"

    @property
    def without_distance(self) -> "Clause":
        return self._replace(link=None, amount=None) if self.link == "by" else self

    @property
    def forbidden(self) -> Condition | None:
        """What must never hold, if that is all that the clause says."""
        if self.verb == "always":
            return negated(self.subject)
        if self.other and self.link in ("while", "unless"):
            other = self.other if self.link == "while" else negated(self.other)
            return Formula("and", (self.subject, other))
        return self.subject if self.verb == "avoid" and not self.link else None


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
        if reader.ahead():
            raise reader.expected("`and`, or the end")
        needed = (
            c for c in clauses if c.is_hard or c._replace(is_hard=True, cost=None) not in clauses
        )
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

    @property
    def without_distances(self) -> "Preference":
        """What an automaton can read of a robot's preference."""
        return Preference(tuple(clause.without_distance for clause in self.clauses))

    def within(self, concepts: Collection[str]) -> "Preference":
        """The clauses that speak only of these concepts."""
        return Preference(tuple(c for c in self.clauses if set(c.concepts) <= set(concepts)))

    def pointing_at(self, name: str) -> str:
        """Two lines for a message: the preference, and a mark under a concept that it names."""
        found = re.search(rf"(?<![^ (]){re.escape(name)}(?![^ )])", str(self))
        return _marked(str(self), found.start() if found else 0)


def _printed(number: float) -> str:
    return repr(float(number)).removesuffix(".0")


def _marked(text: str, column: int) -> str:
    return f"  {text}\n  {' ' * column}^"


class _Reader:
    """Recursive descent, with two words of look-ahead."""

    def __init__(self, text: str) -> None:
        self.text = re.sub(r"\s", " ", text).rstrip(" .")
        self.letters = marks_as_letters(self.text)
        self.move_to(0)

    def move_to(self, column: int) -> None:
        found = _TOKEN.finditer(self.letters, column)
        self.tokens = [(self.text[each.start() : each.end()], each.start()) for each in found]

    @property
    def column(self) -> int:
        return self.tokens[0][1] if self.tokens else len(self.text)

    def ahead(self, words: int = 1) -> str:
        return " ".join(token.casefold() for token, _ in self.tokens[:words])

    def accept(self, *phrases: str) -> Any:
        for phrase in phrases:
            if self.ahead(words := len(phrase.split())) == phrase:
                del self.tokens[:words]
                return phrase
        return None

    def require(self, *phrases: str) -> None:
        if not self.accept(*phrases):
            raise self.expected(f"`{phrases[0]}`")

    def clause(self) -> Clause:
        if not (verb := self.accept(*_LINKS)):
            raise self.expected("`avoid`, `visit` or `always`")
        clause = Clause(verb, self.condition(), link := self.accept(*_LINKS[verb]))
        if link in _UNITS:
            clause = clause._replace(amount=self.number(is_whole=link != "by"))
            self.require(*_UNITS[link])
        elif link:
            clause = clause._replace(other=self.condition())
        if self.accept("if"):
            self.require("possible")
            return clause._replace(is_hard=False)
        if self.accept("at cost"):
            return clause._replace(is_hard=False, cost=self.number(is_whole=False))
        if self.ahead() == "or":
            raise self.refusal("`or` needs brackets, as in `avoid (mud or lava)`,")
        for owner, links in _LINKS.items():
            if misplaced := {self.ahead(), self.ahead(2)} & set(links):
                raise self.refusal(f"`{misplaced.pop()}` can only follow `{owner} X`,")
        return clause

    def condition(self, depth: int = 0) -> Condition:
        if depth > MAX_NESTING:
            raise self.refusal(f"brackets and `not` are nested past the limit of {MAX_NESTING}")
        if self.accept("not"):
            return Formula("not", (self.condition(depth + 1),))
        if not self.accept("("):
            return self.name()
        operands = [self.condition(depth + 1)]
        operator = joining = self.accept("and", "or")
        while joining:
            operands.append(self.condition(depth + 1))
            joining = self.accept(operator)
        if self.ahead() in ("and", "or"):
            raise self.refusal("`and` and `or` each need their own brackets,")
        self.require(")")
        return Formula(operator, tuple(operands)) if operator else operands[0]

    def name(self) -> str:
        words = []
        while re.search(r"[^\W_]", self.ahead()) and not _KEYWORD.match(self.ahead(2)):
            if logic := _LOGIC.match(self.ahead(2)):
                raise self.refusal(f"the language has no `{logic[0]}`")
            words.append(self.tokens.pop(0)[0])
        if not words:
            raise self.expected("a concept's name")
        return canonical(" ".join(words))

    def number(self, *, is_whole: bool) -> float:
        found = _DECIMAL.match(self.text, self.column)
        if not found or (is_whole and not found[0].isdigit()):
            raise self.expected(f"a {'whole ' * is_whole}number in digits, 0 or more,")
        if float(found[0]) > MAX_NUMBER:
            raise self.refusal(f"the number is past the limit of {MAX_NUMBER:,.0f}")
        self.move_to(found.end())
        return int(found[0]) if is_whole else float(found[0])

    def expected(self, what: str) -> PrescaError:
        return self.refusal(f"expected {what}")

    def refusal(self, cause: str) -> PrescaError:
        is_reserved = _KEYWORD.match(self.ahead(2)) or _LOGIC.match(self.ahead(2))
        remedy = " If it is part of a concept's name, join that name with underscores."
        return PrescaError(
            f"Cannot read the preference: {cause} at column {self.column + 1}.\n"
            f"{_marked(self.text, self.column)}\nThe forms are {FORMS}. X and Y are concepts, "
            "`not X`, `(X and Y)` or `(X or Y)`. Each form may end in `if possible` or "
            f"`at cost W`, and `and` joins them.{remedy if is_reserved else ''}"
        )
