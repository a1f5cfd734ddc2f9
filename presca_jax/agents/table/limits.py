"""Which actions a preference leaves to a tabular agent, whatever the task's rewards."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from presca_jax.agents.shaping import Limits, Shaping, idle_value
from presca_jax.agents.table.planning import cleanest_q
from presca_jax.envs.state_graph import StateGraph

_BREAKS_HARD, _NO_GOAL = 1e5, 1e7
"""Counted as so many violations of an `if possible` clause: more than any route could have."""
_SLACK = 0.5
"""Under chance, expected violations that differ by less may be noise, and only cost the penalty."""


def with_limits(
    graph: StateGraph, shaping: Shaping, *, discount: float, is_priced: bool
) -> Shaping:
    """Hard clauses come first, then the goal, then the other clauses, and rewards last.

    If `is_priced`, the other clauses are only charged the penalty, so rewards can outweigh them.
    """
    allowed, fewest, least_violating = _search(graph._replace(states=None), shaping)
    if graph.is_deterministic and not is_priced:
        allowed &= least_violating
    elif shaping.automaton.has_soft_clauses and not is_priced:
        expected = jnp.where(allowed, cleanest_q(graph, shaping), -jnp.inf)
        allowed &= expected > expected.max(axis=-1, keepdims=True) - _SLACK
    unavoidable = fewest if fewest.any() and not is_priced else None
    return shaping._replace(
        limits=Limits(allowed, unavoidable, min(idle_value(graph, discount), 0.0))
    )


@jax.jit
def _search(
    graph: StateGraph, shaping: Shaping
) -> tuple[
    Bool[Array, "states memories actions"],
    Float[Array, "states memories"],
    Bool[Array, "states memories actions"],
]:
    """The actions that the hard clauses allow; the fewest violations of the others on a way to the
    goal; and the actions that keep to such a way.

    Under chance, one bad outcome rules an action out, and one good outcome makes it a way.
    """
    automaton, index = shaping.automaton, graph.next_index[:, None]
    done, success = graph.done[:, None], graph.success[:, None]
    before, symbol = jnp.arange(len(automaton.owed))[:, None, None], shaping.symbols[index]
    after = automaton.next_memory[before, symbol]
    is_risky = automaton.breaks_hard(before, symbol, success).any(axis=2)
    violations = automaton.violations[before, symbol]
    ending = jnp.where(success, automaton.owed[after], _NO_GOAL)

    def backup(fewest: Array) -> Array:
        cost = (violations + jnp.where(done, ending, fewest[index, after])).min(axis=2)
        is_broken = is_risky | (cost >= _BREAKS_HARD)
        return jnp.where(cost >= _NO_GOAL, _NO_GOAL, jnp.where(is_broken, _BREAKS_HARD, cost))

    def sweep(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        fewest = backup(carry[0]).min(axis=-1)
        return fewest, (fewest != carry[0]).any()

    start = jnp.full(after.shape[:2], _NO_GOAL, jnp.float32), jnp.bool_(True)
    cost = backup(jax.lax.while_loop(lambda carry: carry[1], sweep, start)[0])
    fewest = cost.min(axis=-1, keepdims=True)
    # Where even breaking the preference finds no goal, the search may have missed a rare outcome.
    allowed = jnp.where(fewest == _NO_GOAL, ~is_risky, cost < _BREAKS_HARD)
    return allowed, jnp.where(fewest < _BREAKS_HARD, fewest, 0)[..., 0], cost == fewest
