"""The language's table, read off a whole episode with no automaton. It judges the automaton."""

from collections.abc import Collection, Sequence

from presca_jax.preferences.conditions import Condition
from presca_jax.preferences.language import Clause

Trace = Sequence[Collection[str]]
"""The concepts that hold at each step, from step 0."""


def is_true(condition: Condition, facts: Collection[str]) -> bool:
    if isinstance(condition, str):
        return condition in facts
    values = [is_true(each, facts) for each in condition.operands]
    return {"not": not values[0], "and": all(values), "or": any(values)}[condition.operator]


def violations(clause: Clause, trace: Trace) -> int:
    """The steps that break it, and one more for a visit that is never made."""
    c = [is_true(clause.subject, facts) for facts in trace]
    d = [bool(clause.other and is_true(clause.other, facts)) for facts in trace]
    first_c, first_d = [*c, True].index(True), [*d, True].index(True)
    amount = int(clause.amount or 0)
    rises = sum(now and not before for before, now in zip([False, *c], c, strict=False))
    return {
        ("avoid", None): sum(c),
        ("always", None): c.count(False),
        ("visit", None): int(not any(c)),
        ("visit", "before"): sum(d[: first_c + 1]) + (not any(c)),
        ("avoid", "until"): sum(c[:first_d]),
        ("avoid", "while"): sum(x and y for x, y in zip(c, d, strict=True)),
        ("avoid", "unless"): sum(x and not y for x, y in zip(c, d, strict=True)),
        ("avoid", "after"): sum(c[first_d:]),
        ("visit", "within"): int(not any(c[: amount + 1])),
        ("visit", "at most"): max(rises - amount, 0),
    }[clause.verb, clause.link]
