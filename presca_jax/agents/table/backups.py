"""Dynamic programming over states and memories, one memory at a time.

A memory leads only to itself and to higher ones, but for a counter that has run out. So most are
solved once, from the highest down, and each step of a deadline's clock takes a single backup. The
compiled code sees one memory, so it serves every preference.
"""

import collections
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from presca_jax.agents.shaping import Shaping
from presca_jax.envs.state_graph import StateGraph
from presca_jax.nn.programs import program

_MAX_SWEEPS, _TOLERANCE = 5000, 1e-5


class Ahead(NamedTuple):
    """What follows from entering each state with one memory."""

    stays: Bool[np.ndarray, " states"]
    """Whether the memory stays as it is."""
    value: Float[np.ndarray, " states"]
    """The value there so far, with the memory that results."""

    def of(self, graph: StateGraph, own: Array) -> Float[Array, "states samples actions"]:
        """After each step, given the values of this memory."""
        return jnp.where(self.stays, own, self.value)[graph.next_index]


def solve_backwards(
    shaping: Shaping, initial: float, solve: Callable[[int, Ahead], Any], first: int = 0
) -> Float[np.ndarray, "memories states"]:
    """`solve` gives a memory's values. It is called for those that can follow from `first`."""
    next_memory, symbols = shaping.automaton.next_memory, shaping.symbols
    occurring, states = np.unique(symbols), np.arange(len(symbols))
    values = np.zeros((len(next_memory), len(symbols)), np.float32)
    is_stale, frontier = np.zeros(len(values), bool), [first]
    sources = collections.defaultdict(list)
    while frontier:
        if not is_stale[memory := frontier.pop()]:
            is_stale[memory], values[memory] = True, initial
            for after in set(next_memory[memory, occurring].tolist()) - {memory}:
                sources[after].append(memory)
                frontier.append(after)
    while is_stale.any():
        memory = int(np.flatnonzero(is_stale)[-1])
        after = next_memory[memory][symbols]
        found = np.asarray(solve(memory, Ahead(after == memory, values[after, states])))
        if np.abs(found - values[memory]).max() > _TOLERANCE:
            is_stale[sources[memory]] = True
        is_stale[memory], values[memory] = False, found
    return values


def iterate(
    backup: Callable[[Array], Array],
    best: Callable[[Array], Array],
    ahead: Ahead,
    tolerance: float = _TOLERANCE,
) -> tuple[Float[Array, " states"], Float[Array, "states actions"]]:
    """Value iteration within one memory: the values of its states, and of their actions."""

    def sweep(carry: tuple[Any, ...]) -> tuple[Any, ...]:
        value = best(q := backup(carry[0]))
        return (
            value,
            q,
            (ahead.stays & (jnp.abs(value - carry[0]) > tolerance)).any(),
            carry[3] + 1,
        )

    first = sweep((ahead.value, None, None, 0))
    return jax.lax.while_loop(lambda c: c[2] & (c[3] < _MAX_SWEEPS), sweep, first)[:2]


@program()
def action_values(
    graph: StateGraph,
    extra: Float[Array, " states"],
    ahead: Ahead,
    discount: float,
    floor: float,
    allowed: Bool[Array, "states actions"] | bool = True,
) -> tuple[Float[Array, " states"], Float[Array, "states actions"]]:
    """Entering a state adds `extra` to the graph's reward. No state is worth less than `floor`."""
    reward = graph.reward + extra[graph.next_index]

    def backup(value: Array) -> Array:
        future = jnp.where(graph.done, 0.0, ahead.of(graph, value))
        return jnp.where(allowed, (reward + discount * future).mean(axis=1), -jnp.inf)

    # Under a low discount, a distant goal makes only a slight difference, which must still spread.
    tolerance = 0.0 if graph.is_deterministic else _TOLERANCE
    return iterate(backup, lambda q: jnp.maximum(q.max(axis=-1), floor), ahead, tolerance)
