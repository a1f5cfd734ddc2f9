"""Whether two preferences mean the same, however they are written."""

import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.preferences.automaton import compile_preference
from presca_jax.preferences.language import Clause, Preference

_BROKEN = -1


def are_equivalent(one: Preference, other: Preference) -> bool:
    """Whether the same episodes meet their hard clauses, their soft ones, and those of each cost
    and distance. Past the automaton's limits, they must have the same clauses."""
    if set(one.clauses) == set(other.clauses):
        return True
    if set(one.concepts) != set(other.concepts):
        return False
    kinds = {_kind(each) for each in one.clauses + other.clauses}
    try:
        return all(_accept_the_same(_part(one, k), _part(other, k), one.concepts) for k in kinds)
    except PrescaError:
        return False


def _kind(clause: Clause) -> tuple[object, ...]:
    return clause.is_hard, clause.cost, clause.amount if clause.link == "by" else None


def _part(preference: Preference, kind: tuple[object, ...]) -> Preference:
    clauses = [each for each in preference.clauses if _kind(each) == kind]
    return Preference(tuple(c._replace(link=None) if c.link == "by" else c for c in clauses))


def _accept_the_same(one: Preference, other: Preference, concepts: tuple[str, ...]) -> bool:
    """Searches the product of the two automata for an episode that only one of them accepts."""
    steps, accepting = [], []
    for automaton in (compile_preference(each, concepts) for each in (one, other)):
        step = np.where(automaton.violations > 0, _BROKEN, automaton.next_memory)
        steps.append(np.vstack([step, np.full_like(step[:1], _BROKEN)]))
        accepting.append(np.append(automaton.owed == 0, False))
    seen: set[tuple[int, int]] = set()
    frontier = [(0, 0)]
    while frontier:
        mine, theirs = frontier.pop()
        fresh = set(zip(steps[0][mine].tolist(), steps[1][theirs].tolist(), strict=True)) - seen
        if any(accepting[0][a] != accepting[1][b] for a, b in fresh):
            return False
        seen |= fresh
        frontier += fresh
    return True
