"""What stands in the way of a preference in one environment. It is found before any training."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from presca_jax.preferences.automaton import compile_preference, to_symbols
from presca_jax.preferences.language import Preference
from presca_jax.preferences.satisfiability import at_fault
from presca_jax.teaching.domain import Flags

_LISTED, _MOST_FAULTS = 10, 4


class Obstacles(NamedTuple):
    broken_at_start: Sequence[int] = ()
    """The episodes whose first state breaks a hard clause."""
    messages: Sequence[str] = ()


def broken_starts(preference: Preference, holds: Mapping[str, Flags]) -> Obstacles:
    """`holds` says where each concept holds, among the starts."""
    automaton, count = compile_preference(preference), len(next(iter(holds.values())))
    broken = automaton.broken[0, to_symbols(preference, holds, (count,))] & automaton.is_hard
    messages = [
        f"The start already breaks `{clause}` in episode {_listed(where)} "
        f"({where.sum()} of {count}), as the agent sees it. No action can undo that."
        for clause, where in zip(preference.clauses, broken.T, strict=True)
        if where.any()
    ]
    return Obstacles(np.flatnonzero(broken.any(axis=1)).tolist(), messages)


def blocked_ways(
    preference: Preference, is_blocked: Callable[[Preference], Flags], *, is_certain: bool
) -> Iterator[str]:
    """Messages that name the clauses at fault. `is_blocked` says of each start whether every way to
    the goal breaks some hard clauses or, unless `is_certain`, may break them by chance."""
    unpriced = (each._replace(is_hard=True) for each in preference.clauses if each.cost is None)
    wanted = Preference(tuple(unpriced)) if is_certain else preference.hard
    left = is_blocked(wanted) if wanted.clauses else np.zeros(0, bool)

    def can_be_met(part: Preference) -> bool:
        """From the first start that no message has covered yet."""
        return not (part.clauses and is_blocked(part)[left.argmax()])

    for _ in range(_MOST_FAULTS):
        if not left.any():
            return
        fault = at_fault(preference.hard, can_be_met) or at_fault(wanted, can_be_met)
        assert fault is not None
        where, clauses = left & is_blocked(fault), (f"`{each}`" for each in fault.clauses)
        yield (
            f"The preference cannot be met on map {_listed(where)}: as the agent "
            f"sees it, every way to the goal {'breaks' if is_certain else 'risks breaking'} "
            f"{' or '.join(clauses)}."
        )
        left = left & ~where


def _listed(where: Flags) -> str:
    numbers = np.flatnonzero(where)
    return ", ".join(map(str, numbers[:_LISTED])) + (", ..." if len(numbers) > _LISTED else "")
