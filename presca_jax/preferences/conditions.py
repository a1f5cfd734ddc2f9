"""Conditions: concepts, combined with `not`, `and` and `or`."""

import functools
import operator
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple


class Formula(NamedTuple):
    operator: Literal["not", "and", "or"]
    operands: tuple["Condition", ...]

    def __str__(self) -> str:
        if self.operator == "not":
            return f"not {self.operands[0]}"
        return f"({f' {self.operator} '.join(map(str, self.operands))})"


Condition = str | Formula
"""A plain concept is its name."""


def negated(condition: Condition) -> Condition:
    if isinstance(condition, Formula) and condition.operator == "not":
        return condition.operands[0]
    return Formula("not", (condition,))


def names_in(condition: Condition) -> tuple[str, ...]:
    if isinstance(condition, str):
        return (condition,)
    return tuple(name for each in condition.operands for name in names_in(each))


def holds(condition: Condition, truth: Mapping[str, Any]) -> Any:
    """`truth` has a boolean array for each concept."""
    if isinstance(condition, str):
        return truth[condition]
    values = [holds(each, truth) for each in condition.operands]
    if condition.operator == "not":
        return values[0] ^ True
    return functools.reduce(operator.and_ if condition.operator == "and" else operator.or_, values)
