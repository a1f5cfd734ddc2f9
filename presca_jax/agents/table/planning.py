"""Exact planning on the state graph: quick enough to consult between two questions."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from presca_jax.agents.shaping import Shaping, idle_value
from presca_jax.agents.table.q_learning import QTable
from presca_jax.envs.state_graph import StateGraph

_MAX_SWEEPS, _STEP_COST, _HOPELESS = 5000, 1e-4, 1e3


class StateRoutes(NamedTuple):
    """From each start, along the first sampled outcome of each action. The last state repeats."""

    states: Int[np.ndarray, "steps starts"]
    violates: Bool[np.ndarray, "steps starts"]
    is_clean: Bool[np.ndarray, " starts"]
    """Whether it reaches the goal and meets the preference."""


def best_routes(graph: StateGraph, shaping: Shaping, *, discount: float, steps: int) -> StateRoutes:
    """What a fully trained agent would do."""
    q = optimal_q(graph, shaping, discount)
    return jax.device_get(_follow(q, graph._replace(states=None), shaping, steps))


def cleanest_routes(graph: StateGraph, shaping: Shaping, *, steps: int) -> StateRoutes:
    """Routes to the goal that break the preference least, whatever the task's rewards."""
    q = cleanest_q(graph, shaping)
    return jax.device_get(_follow(q, graph._replace(states=None), shaping, steps))


def optimal_q(graph: StateGraph, shaping: Shaping, discount: float) -> QTable:
    return _optimal_q(graph._replace(states=None), shaping, discount, idle_value(graph, discount))


def cleanest_q(graph: StateGraph, shaping: Shaping) -> QTable:
    return _cleanest_q(graph._replace(states=None), shaping)


def value_iteration(
    graph: StateGraph,
    memory: Int[Array, "states memories samples actions"],
    reward: Float[Array, "states memories samples actions"],
    discount: float,
    initial: float,
    floor: float = -np.inf,
) -> QTable:
    def backup(value: Array) -> QTable:
        future = jnp.where(graph.done[:, None], 0.0, value[graph.next_index[:, None], memory])
        return (reward + discount * future).mean(axis=2)

    def sweep(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        value = jnp.maximum(backup(carry[0]).max(axis=-1), floor)
        return value, jnp.abs(value - carry[0]).max(), carry[2] + 1

    start = (jnp.full(memory.shape[:2], initial, jnp.float32), jnp.float32(jnp.inf), jnp.int32(0))
    return backup(
        jax.lax.while_loop(lambda c: (c[1] > 1e-5) & (c[2] < _MAX_SWEEPS), sweep, start)[0]
    )


def _each_memory(graph: StateGraph, shaping: Shaping) -> tuple[Array, Array]:
    return jnp.arange(len(shaping.automaton.owed))[:, None, None], jnp.asarray(graph.next_index)[
        :, None
    ]


@jax.jit
def _optimal_q(graph: StateGraph, shaping: Shaping, discount: float, idle: float) -> QTable:
    memory, extra = shaping.enter(*_each_memory(graph, shaping))
    reward = graph.reward[:, None] + extra
    return value_iteration(graph, memory, reward, discount, idle)


@jax.jit
def _cleanest_q(graph: StateGraph, shaping: Shaping) -> QTable:
    before, index = _each_memory(graph, shaping)
    memory, _ = shaping.enter(before, index)
    ending = jnp.where(graph.success[:, None], shaping.automaton.owed[memory], _HOPELESS)
    cost = shaping.automaton.violations[before, shaping.symbols[index]] + _STEP_COST
    return value_iteration(
        graph, memory, -cost - graph.done[:, None] * ending, 1.0, -_HOPELESS, -_HOPELESS
    )


@jax.jit(static_argnums=3)
def _follow(q: QTable, graph: StateGraph, shaping: Shaping, steps: int) -> StateRoutes:
    automaton, next_index, done, success = jax.tree.map(
        jnp.asarray, (shaping.automaton, graph.next_index, graph.done, graph.success)
    )

    def advance(carry: Any, unused: None) -> tuple[Any, tuple[Array, Array]]:
        index, memory, over, arrived, counted = carry
        violates = ~counted & (automaton.violations[memory, shaping.symbols[index]] > 0)
        memory, _ = shaping.enter(memory, index)
        edge = (index, 0, q[index, memory].argmax(axis=-1))
        after = jnp.where(over, index, next_index[edge])
        arrived |= ~over & success[edge]
        return (after, memory, over | done[edge], arrived, over), (index, violates)

    no = jnp.zeros(len(graph.starts), bool)
    start = (jnp.asarray(graph.starts), jnp.zeros(len(no), jnp.int32), no, no, no)
    (_, memory, _, arrived, _), (index, violates) = jax.lax.scan(advance, start, length=steps + 1)
    is_clean = arrived & ~violates.any(axis=0) & (automaton.owed[memory] == 0)
    return StateRoutes(index, violates, is_clean)  # type: ignore[arg-type]
