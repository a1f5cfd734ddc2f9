"""Whether a preference contradicts itself, and which clauses are at fault."""

import itertools
from collections.abc import Callable

import numpy as np

from presca_jax.concepts.causes import CausalModel
from presca_jax.errors import PrescaError
from presca_jax.preferences.automaton import compile_preference, register_sizes
from presca_jax.preferences.language import Preference


def check_satisfiable(preference: Preference, causes: CausalModel) -> None:
    """Refuses a preference that no behaviour could meet, naming the clauses that clash.

    A clause that ends in `if possible` or `at cost` gives way, so it clashes with none.
    """
    register_sizes(preference)
    clash, reason = at_fault(preference.hard, _is_consistent), ""
    if not clash and causes.equations:
        clash = at_fault(preference.hard, lambda part: _follows_causes(part, causes))
        reason = f", given the causes ({causes})"
    if clash:
        raise PrescaError(
            f"The preference contradicts itself: nothing can {clash}{reason}. "
            "Drop or change a clause."
        )


def at_fault(preference: Preference, can_be_met: Callable[[Preference], bool]) -> Preference | None:
    """Clauses that cannot be met together, none of which is spare; `None` if all can be met."""
    if can_be_met(preference):
        return None
    for clause in reversed(preference.clauses):
        rest = Preference(tuple(each for each in preference.clauses if each != clause))
        if rest.clauses and not can_be_met(rest):
            preference = rest
    return preference


def _is_consistent(preference: Preference) -> bool:
    """An episode has at least one state."""
    return not compile_preference(preference).forbidden(0).all()


def _follows_causes(preference: Preference, causes: CausalModel) -> bool:
    """Searches over memories, and over which concepts have held so far.

    A concept can hold only once one of its causes could have. Causes outside the preference count
    as possible unless they too are ruled out. They say nothing of time, or of what holds at the
    start, so deadlines, counts and clauses that demand something of the start are left out.
    """
    untimed = (
        each._replace(link=None, amount=None) if each.link == "within" else each
        for each in preference.clauses
        if each.link != "at most"
    )
    preference = Preference(tuple(untimed))
    can_begin = ~compile_preference(preference).broken[0, 0]
    preference = Preference(tuple(itertools.compress(preference.clauses, can_begin)))
    automaton, names = compile_preference(preference), preference.concepts
    symbols = np.arange(1 << len(names))
    seen, frontier = {(0, 0)}, [(0, 0)]
    while frontier:
        memory, held = frontier.pop()
        if not automaton.owed[memory]:
            return True
        not_yet = [name for bit, name in enumerate(names) if not held >> bit & 1]
        blocked = sum(
            1 << bit
            for bit, name in enumerate(names)
            if name in not_yet and name in causes.ruled_out_by(set(not_yet) - {name})
        )
        allowed = symbols[(automaton.violations[memory] == 0) & (symbols & blocked == 0)]
        reached = zip(
            automaton.next_memory[memory, allowed].tolist(), (allowed | held).tolist(), strict=True
        )
        fresh = set(reached) - seen
        seen |= fresh
        frontier += fresh
    return False
