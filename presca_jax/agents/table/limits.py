"""Which actions a preference leaves to a tabular agent, whatever the task's rewards."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from presca_jax.agents.shaping import Limits, Shaping, idle_value
from presca_jax.agents.table.backups import Ahead, iterate, solve_backwards
from presca_jax.agents.table.planning import solve_cleanest
from presca_jax.envs.state_graph import StateGraph
from presca_jax.errors import PrescaError
from presca_jax.nn.programs import program

MAX_ENTRIES = 500_000_000
_BREAKS_HARD, _NO_GOAL = 1e5, 1e7
"""Counted as so many violations of an `if possible` clause: more than any route could have."""
_SLACK = 0.5
"""Under chance, expected violations that differ by less may be noise, and only cost the penalty."""


def check_size(graph: StateGraph, memories: int) -> None:
    states, _, actions = graph.reward.shape
    if states * memories * actions > MAX_ENTRIES:
        raise PrescaError(
            f"A table of {states:,} states, {memories:,} memories and {actions} actions is past "
            f"the limit of {MAX_ENTRIES:,} entries. Use fewer maps, fewer clauses, or smaller "
            "numbers in them."
        )


def with_limits(
    graph: StateGraph, shaping: Shaping, *, discount: float, is_priced: bool
) -> Shaping:
    """Hard clauses come first, then the goal, then `if possible`, and rewards and prices last.

    If `is_priced`, `if possible` is only charged the penalty, so rewards can outweigh it.
    """
    automaton, is_exact = shaping.automaton, graph.is_deterministic and not is_priced
    allowed, fewest = _search(graph, shaping, only_fewest=is_exact)
    unavoidable = None
    if is_exact:  # the limits leave only the best routes, among which a penalty would distort
        shaping = shaping._replace(penalty=0.0)
    elif automaton.has_soft_clauses and not is_priced:

        def narrow(memory: int, q: np.ndarray) -> None:
            expected = np.where(hard[memory], q, -np.inf)
            allowed[memory] = expected > expected.max(axis=-1, keepdims=True) - _SLACK

        hard, counted = allowed.copy(), automaton.is_hard | automaton.is_soft
        counts = ((part & counted).sum(axis=-1) for part in (automaton.broken, automaton.owes))
        unpriced = automaton._replace(violations=next(counts), owed=next(counts))
        solve_cleanest(graph, shaping._replace(automaton=unpriced), narrow)
        unavoidable = np.where(allowed.any(axis=-1) & (fewest < _BREAKS_HARD), fewest, 0).T
    giving_up = min(idle_value(graph, discount), 0.0) - automaton.price.sum() / (1 - discount)
    return shaping._replace(limits=Limits(allowed.swapaxes(0, 1), unavoidable, float(giving_up)))


def ways_to_goal(
    graph: StateGraph, shaping: Shaping
) -> tuple[Bool[np.ndarray, "memories states actions"], Bool[np.ndarray, "memories states"]]:
    """The actions that keep a way to the goal that meets the hard clauses; and where there are ways
    to the goal, but each breaks one."""
    allowed, fewest = _search(graph, shaping, only_fewest=False)
    return allowed, fewest == _BREAKS_HARD


def _search(
    graph: StateGraph, shaping: Shaping, *, only_fewest: bool
) -> tuple[Bool[np.ndarray, "memories states actions"], Float[np.ndarray, "memories states"]]:
    """The actions that the hard clauses allow, and the fewest violations of `if possible` on a way
    to the goal. With `only_fewest`, an action must also keep to such a way."""
    automaton, steps = shaping.automaton, jax.device_put(graph._replace(states=None))
    check_size(graph, len(automaton.owed))
    allowed = np.zeros((len(automaton.owed), *graph.reward.shape[::2]), bool)
    every = np.arange(automaton.next_memory.shape[1])

    def solve(memory: int, ahead: Ahead) -> Array:
        by_symbol = [
            (
                automaton.breaks_hard(memory, every, is_goal),
                automaton.clause_costs(memory, every, is_goal) @ automaton.is_soft,
            )
            for is_goal in (False, True)
        ]
        costs = np.array([np.where(each[0], _BREAKS_HARD, each[1]) for each in by_symbol])
        fewest, allowed[memory] = _fewest(steps, costs[:, shaping.symbols], ahead, only_fewest)
        return fewest

    return allowed, solve_backwards(shaping, _NO_GOAL, solve)


@program()
def _fewest(
    graph: StateGraph, costs: Float[Array, "2 states"], ahead: Ahead, only_fewest: bool
) -> tuple[Float[Array, " states"], Bool[Array, "states actions"]]:
    """`costs` are those of entering each state on the way, and as the goal.

    Under chance, one bad outcome rules an action out, and one good outcome makes it a way.
    """
    now = costs[graph.success.astype(jnp.int32), graph.next_index]
    is_risky, ending = (now == _BREAKS_HARD).any(axis=1), jnp.where(graph.success, 0, _NO_GOAL)

    def backup(fewest: Array) -> Array:
        cost = (now + jnp.where(graph.done, ending, ahead.of(graph, fewest))).min(axis=1)
        is_broken = is_risky | (cost >= _BREAKS_HARD)
        return jnp.where(cost >= _NO_GOAL, _NO_GOAL, jnp.where(is_broken, _BREAKS_HARD, cost))

    fewest, cost = iterate(backup, lambda cost: cost.min(axis=-1), ahead)
    # Where even breaking the preference finds no goal, the search may have missed a rare outcome.
    allowed = jnp.where(fewest[:, None] == _NO_GOAL, ~is_risky, cost < _BREAKS_HARD)
    return fewest, allowed & (~only_fewest | (cost == fewest[:, None]))
