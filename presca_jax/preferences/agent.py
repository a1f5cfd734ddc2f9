"""Trains an agent under a preference, and plays its episodes."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from presca_jax.envs.protocol import State, choose, start_states, succeeded, traceable
from presca_jax.envs.state_graph import StateGraph
from presca_jax.preferences.planning import best_routes, cleanest_routes
from presca_jax.preferences.q_learning import QTable, q_learning
from presca_jax.preferences.shaping import Shaping

_PENALTY_RAISES, _PENALTY_FACTOR = 3, 4.0


class Episodes(NamedTuple):
    states: State
    """Leads with `[episodes, steps + 1]`. The last state of an episode repeats."""
    start: Int[np.ndarray, " episodes"]
    """The first state's `state_index`."""
    actions: Int[np.ndarray, "episodes steps"]
    length: Int[np.ndarray, " episodes"]
    achieved: Bool[np.ndarray, " episodes"]


def sufficient_penalty(
    graph: StateGraph, shaping: Shaping, *, discount: float, steps: int
) -> Shaping:
    """Raises the penalty if the task's rewards would buy a violation that could be avoided."""
    possible = None
    for _ in range(_PENALTY_RAISES):
        route = best_routes(graph, shaping, discount=discount, steps=steps)
        if route.is_clean.all():
            break
        if possible is None:
            possible = cleanest_routes(graph, shaping, steps=steps).is_clean
        if not (possible & ~route.is_clean).any():
            break
        shaping = shaping._replace(penalty=shaping.penalty * _PENALTY_FACTOR)
    return shaping


def train_and_play(
    env: Any,
    graph: StateGraph,
    shaping: Shaping,
    key: PRNGKeyArray,
    *,
    discount: float,
    episodes: int,
    steps: int,
) -> Episodes:
    """The greedy agent on each level once, or on `episodes` random starts if there are none."""
    train_key, play_key = jax.random.split(key)
    q = q_learning(env, graph, shaping, train_key, discount=discount)
    return jax.device_get(_play(traceable(env), q, shaping, play_key, episodes, steps))


@functools.partial(jax.jit, static_argnums=(4, 5))
def _play(
    env: Any, q: QTable, shaping: Shaping, key: PRNGKeyArray, episodes: int, steps: int
) -> Episodes:
    start_key, step_key = jax.random.split(key)
    start = start_states(env, start_key, episodes)
    count = len(jax.tree.leaves(start)[0])

    def advance(carry: tuple[Any, ...], key: PRNGKeyArray) -> tuple[Any, Any]:
        state, memory, over, achieved = carry
        index = jax.vmap(env.state_index)(state)
        memory, _ = shaping.enter(memory, index)
        action = q[index, memory].argmax(axis=-1).astype(jnp.int32)
        moved, _, done = jax.vmap(env.step)(jax.random.split(key, count), state, action)
        achieved |= ~over & jax.vmap(functools.partial(succeeded, env))(moved, done)
        return (choose(over, state, moved), memory, over | done, achieved), (state, action, ~over)

    no: Array = jnp.zeros(count, bool)
    (last, _, _, achieved), (states, actions, active) = jax.lax.scan(
        advance, (start, jnp.zeros(count, jnp.int32), no, no), jax.random.split(step_key, steps)
    )
    states = jax.tree.map(lambda a, b: jnp.concatenate([a, b[None]]).swapaxes(0, 1), states, last)
    first = jax.vmap(env.state_index)(start).astype(jnp.int32)
    return Episodes(states, first, actions.T, active.sum(axis=0), achieved)  # type: ignore[arg-type]
