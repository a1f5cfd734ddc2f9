"""Tabular Q-learning over states and the preference's memory, all maps and rollouts at once."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from presca_jax.envs.protocol import State, take, traceable
from presca_jax.envs.rollouts import Lanes, open_lanes, step_lanes
from presca_jax.envs.state_graph import StateGraph
from presca_jax.errors import PrescaError
from presca_jax.preferences.shaping import Shaping

QTable = Float[Array, "states memories actions"]
MAX_ENTRIES = 500_000_000
_LANES, _EPISODE_STEPS = 1024, 32
_VISITS_A_ROUND, _TOLERANCE = 12, 1e-5
_MAX_ROUNDS = {"deterministic": 200, "stochastic": 100}


class _Situation(NamedTuple):
    state: State
    memory: Array


def q_learning(
    env: Any, graph: StateGraph, shaping: Shaping, key: PRNGKeyArray, *, discount: float
) -> QTable:
    """Learns off-policy from random actions, with exploring starts among the reachable states.

    Under deterministic rules the step size is 1, and learning ends when a round changes nothing.
    Under chance the step size decays over a fixed number of rounds.
    """
    alive = np.flatnonzero(graph.reached & ~graph.terminal)
    shape = (len(graph.reached), len(shaping.automaton.owed), graph.reward.shape[-1])
    if np.prod(shape) > MAX_ENTRIES:
        raise PrescaError("The Q table would be too large. Use fewer maps or fewer clauses.")
    # Starting at the value of idling for ever spares the slow geometric approach to it.
    idle = np.median(graph.reward[alive]) / (1 - discount)
    q = jnp.full(shape, idle, jnp.float32)
    steps = -(-_VISITS_A_ROUND * len(alive) * shape[1] * shape[2] // _LANES)
    starts = take(graph.states, np.resize(alive, shape[0]))
    env, starts, shaping = jax.device_put((traceable(env), starts, shaping))
    for done in range(_MAX_ROUNDS["deterministic" if graph.is_deterministic else "stochastic"]):
        rate = 1.0 if graph.is_deterministic else 1 / (2 + done / 2)
        schedule = (done, steps, len(alive), rate, discount)
        q, change = _round(q, env, starts, shaping, key, *schedule)
        if change < _TOLERANCE * shaping.penalty:
            break
    return q


@functools.partial(jax.jit, donate_argnums=0)
def _round(
    q: QTable,
    env: Any,
    starts: State,
    shaping: Shaping,
    key: PRNGKeyArray,
    number: int,
    steps: int,
    num_starts: int,
    rate: float,
    discount: float,
) -> tuple[QTable, Float[Array, ""]]:
    _, memories, actions = q.shape

    def reset(key: PRNGKeyArray) -> _Situation:
        draw = jax.random.randint(key, (), 0, num_starts * memories)
        return _Situation(take(starts, draw // memories), draw % memories)

    def step(key: PRNGKeyArray, now: _Situation, action: Array) -> tuple[_Situation, Array, Array]:
        state, reward, done = env.step(key, now.state, action)
        memory, extra = shaping.enter(now.memory, env.state_index(state))
        return _Situation(state, memory), reward + extra, done

    def row(now: _Situation) -> tuple[Array, Array]:
        return jax.vmap(env.state_index)(now.state), now.memory

    def learn(time: Array, carry: tuple[QTable, Lanes]) -> tuple[QTable, Lanes]:
        q, lanes = carry
        action_key, step_key = jax.random.split(jax.random.fold_in(loop_key, time))
        # One 32-bit draw gives four actions; their slight bias does not matter off-policy.
        noise = jax.random.bits(action_key, (_LANES // 4,), jnp.uint32)
        action = noise.view(jnp.uint8).astype(jnp.int32) * actions >> 8
        lanes, move = step_lanes(step, reset, step_key, lanes, action, time_limit=_EPISODE_STEPS)
        future = jnp.where(move.done, 0.0, q[row(move.next_state)].max(axis=-1))
        entry = (*row(move.state), action)
        return q.at[entry].set(
            (1 - rate) * q[entry] + rate * (move.reward + discount * future)
        ), lanes

    open_key, loop_key = jax.random.split(jax.random.fold_in(key, number))
    learned, _ = jax.lax.fori_loop(0, steps, learn, (q, open_lanes(reset, open_key, _LANES)))
    return learned, jnp.abs(learned - q).max()
