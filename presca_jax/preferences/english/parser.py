"""Finds every way in which a grammar's rules consume a whole sentence.

A rule is a pattern, and a function from its slots' values to a meaning, or to None to refuse them.
A pattern is a regular expression over words, in which

    go~       is any form of a verb           <act>     is a slot for the rules of that name
    GO        is a class of the lexicon       [GO]      is a slot for the words themselves
    WORD      is any one word                 &GO       must come next, and consumes nothing
    <act>*    is a slot for any number        <act>?    is a slot for one or none; both give tuples
"""

import functools
import itertools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from presca_jax.preferences.english.lexicon import CLASSES, SHAPES, forms_of

Rule = tuple[str, Callable[..., Any]]
_Ways = set[tuple[int, tuple[Any, ...]]]
"""Where a pattern can end, each time with the values of its slots."""
_LONGEST_RUN = 16  # words between two slots
_MOST_REPEATS, _MOST_WORK = 5, 100_000


class TooManyParsesError(Exception):
    pass


def matches(pattern: str, words: Sequence[str]) -> bool:
    return bool(_compiled(pattern).fullmatch("".join(f"{word} " for word in words)))


def without(pattern: str, words: Sequence[str]) -> list[str]:
    text = "".join(f"{word} " for word in words)
    return re.sub(rf"(?<!\S)(?:{_compiled(pattern).pattern})", "", text).split()


def meanings_of(words: Sequence[str], rules: Mapping[str, Sequence[Rule]], name: str) -> set[Any]:
    """No rule may begin with a slot for itself."""
    text = "".join(f"{word} " for word in words)
    starts = [0, *itertools.accumulate(len(word) + 1 for word in words)]
    work = 0

    @functools.cache
    def steps(part: str, at: int) -> _Ways:
        if part[0] == "<" and part[-1] in "*?":
            return repeated(part[:-1], at, _MOST_REPEATS if part[-1] == "*" else 1)
        if part[0] == "<":
            begun = (rule for rule in rules[part[1:-1]] if steps(_parts(rule[0])[0], at))
            return {each for rule in begun for each in applied(rule, at)}
        expression = _compiled(part.strip("[]&"))
        if not expression.match(text, starts[at]):
            return set()
        if part[0] == "&":
            return {(at, ())}
        return {
            (end, (tuple(words[at:end]),) if part[0] == "[" else ())
            for end in range(at, min(at + _LONGEST_RUN, len(words)) + 1)
            if expression.fullmatch(text, starts[at], starts[end])
        }

    def repeated(slot: str, start: int, most: int) -> _Ways:
        ways: _Ways = {(start, ())}
        found = set(ways)
        for _ in range(most):
            ways = {(end, had + new) for at, had in ways for end, new in steps(slot, at)}
            found |= ways
        return {(end, (values,)) for end, values in found}

    def applied(rule: Rule, start: int) -> _Ways:
        nonlocal work
        pattern, build = rule
        ways: _Ways = {(start, ())}
        for part in _parts(pattern):
            ways = {(end, had + new) for at, had in ways for end, new in steps(part, at)}
            if not ways:
                break
            if (work := work + len(ways)) > _MOST_WORK:
                raise TooManyParsesError
        return {(end, (made,)) for end, values in ways if (made := build(*values)) is not None}

    return {meaning for end, (meaning,) in steps(f"<{name}>", 0) if end == len(words)}


def words_in(patterns: Iterable[str]) -> set[str]:
    tokens = re.findall(r"(?<![<\w])[a-z]+~?", " ".join(patterns))
    return {word for each in tokens for word in (forms_of(each[:-1]) if "~" in each else [each])}


@functools.cache
def _parts(pattern: str) -> list[str]:
    return [
        part.strip() for part in re.split(r"(?s)(<\w+>[*?]?|\[.*?\]|&\w+)", pattern) if part.strip()
    ]


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """It matches words that are each followed by one space."""
    return re.compile(_translated(pattern))


def _translated(pattern: str) -> str:
    def of_token(found: re.Match[str]) -> str:
        token = found[0]
        if token.isspace():
            return ""
        if token in SHAPES:
            return f"(?:{SHAPES[token]} )"
        if token.isupper():
            return f"(?:{_translated(CLASSES[token])})"
        words = forms_of(token[:-1]) if token.endswith("~") else [token.lstrip("\\")]
        return f"(?:(?:{'|'.join(map(re.escape, words))}) )"

    return re.sub(r"\s+|\\\?|[,.]|\d+|[A-Za-z_]+~?", of_token, pattern)
