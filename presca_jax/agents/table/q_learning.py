"""Tabular Q-learning over states and the preference's memory, all maps and rollouts at once."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from presca_jax.agents.shaping import Shaping, idle_value, reward_scale
from presca_jax.agents.table.limits import check_size
from presca_jax.envs.compiling import IN_BOUNDS, keep
from presca_jax.envs.protocol import (
    State,
    TabularEnvironment,
    choose,
    succeeded,
    take,
    traceable,
)
from presca_jax.envs.state_graph import StateGraph
from presca_jax.nn import accelerator
from presca_jax.nn.programs import program

QTable = Float[Array, "states memories actions"]
"""An action that is not allowed has the value minus infinity."""
_LANES, _DEVICE_LANES, _EPISODE_STEPS = 1024, 8192, 32
_VISITS_A_ROUND, _TOLERANCE = 12, 1e-5
_MAX_ROUNDS = {"deterministic": 200, "stochastic": 100}


class _Situation(NamedTuple):
    state: State
    memory: Array
    state_index: Array


def lane_count() -> int:
    return _DEVICE_LANES if accelerator.is_on() else _LANES


def set_in_order(table: Array, index: tuple[Array, ...], values: Float[Array, " lanes"]) -> Array:
    """Where several lanes write one entry, the last lane's value stays.

    A CPU writes in that order. A GPU writes in any, so there the lanes first agree on a value.
    """

    def agreed() -> Array:
        lanes = jnp.arange(len(values), dtype=table.dtype)
        marked = table.at[index].set(-1, **IN_BOUNDS).at[index].max(lanes, **IN_BOUNDS)
        last = keep(marked.at[index].get(**IN_BOUNDS).astype(jnp.int32))
        return marked.at[index].set(values[last], **IN_BOUNDS)

    return accelerator.by_platform(cpu=lambda: table.at[index].set(values, **IN_BOUNDS), gpu=agreed)


def q_learning(
    env: TabularEnvironment,
    graph: StateGraph,
    shaping: Shaping,
    key: PRNGKeyArray,
    *,
    discount: float,
) -> QTable:
    """Learns off-policy from random actions, with exploring starts among the reachable states.

    Under deterministic rules the step size is 1, and learning ends when a round changes nothing.
    Under chance the step size decays over a fixed number of rounds. With `shaping.limits`, an
    action that once breaks a hard clause is ruled out, though the graph's few samples missed that.
    """
    alive = np.flatnonzero(graph.reached & ~graph.terminal)
    shape = (len(graph.reached), len(shaping.automaton.owed), graph.reward.shape[-1])
    check_size(graph, shape[1])
    q = jnp.full(shape, idle_value(graph, discount), jnp.float32)
    if shaping.limits:
        q = jnp.where(shaping.limits.allowed, q, -jnp.inf)
    lanes = lane_count()
    batches = -(-_VISITS_A_ROUND * len(alive) * shape[1] * shape[2] // (lanes * _EPISODE_STEPS))
    starts = take(graph.states, np.resize(alive, shape[0]))
    env, starts, shaping = jax.device_put((traceable(env), starts, shaping))
    for done in range(_MAX_ROUNDS["deterministic" if graph.is_deterministic else "stochastic"]):
        rate = 1.0 if graph.is_deterministic else 1 / (2 + done / 2)
        schedule = (done, batches, len(alive), rate, discount, lanes)
        q, change = learn_round(q, env, starts, shaping, key, *schedule)
        if change < _TOLERANCE * reward_scale(graph):
            break
    return q


@program(keeps=True, has_small_steps=True, donate_argnums=(0,), static_argnums=(10,))
def learn_round(
    q: QTable,
    env: TabularEnvironment,
    starts: State,
    shaping: Shaping,
    key: PRNGKeyArray,
    number: int,
    batches: int,
    num_starts: int,
    rate: float,
    discount: float,
    lanes: int,
) -> tuple[QTable, Float[Array, ""]]:
    _, memories, actions = q.shape
    next_memory = shaping.automaton.next_memory
    extras = keep(shaping.reward(*jnp.indices(next_memory.shape)))

    def reset(key: PRNGKeyArray) -> _Situation:
        draw = jax.random.randint(key, (), 0, num_starts * memories)
        state = take(starts, draw // memories)
        memory = next_memory[draw % memories, shaping.symbols[env.state_index(state)]]
        return _Situation(state, memory, env.state_index(state))

    def learn(carry: tuple[Array, _Situation], inputs: Any) -> tuple[Any, None]:
        (table, now), (key, action) = carry, inputs
        state, reward, done = keep(
            jax.vmap(env.step)(jax.random.split(key, lanes), now.state, action)
        )
        index = keep(jax.vmap(env.state_index)(state))
        read = now.memory, shaping.symbols[index]
        memory, extra = next_memory[read], extras[read]
        after = keep(_Situation(state, memory, index))
        entry, next_row = keep(
            ((now.state_index * memories + now.memory, action), index * memories + memory)
        )
        future = keep(table.at[next_row].get(**IN_BOUNDS)).max(axis=-1)
        old, is_ruled_out = table.at[entry].get(**IN_BOUNDS), False
        if limits := shaping.limits:
            success = jax.vmap(functools.partial(succeeded, env))(state, done)
            extra += shaping.refund((now.state_index, now.memory), (index, memory), done, success)
            future = jnp.maximum(future, limits.giving_up)
            is_ruled_out = jnp.isneginf(old) | shaping.automaton.breaks_hard(*read, success)
        target = reward + extra + discount * jnp.where(done, 0.0, future)
        new = keep(jnp.where(is_ruled_out, -jnp.inf, (1 - rate) * old + rate * target))
        # A finished episode steps back and tries another action.
        return (set_in_order(table, entry, new), choose(done, now, after)), None

    def rollouts(batch: Array, table: Array) -> Array:
        start_key, action_key, step_key = jax.random.split(jax.random.fold_in(key, batch), 3)
        # One 32-bit draw gives four actions; their slight bias does not matter off-policy.
        noise = jax.random.bits(action_key, (_EPISODE_STEPS, lanes // 4), jnp.uint32)
        inputs = (
            jax.random.split(step_key, _EPISODE_STEPS),
            noise.view(jnp.uint8).astype(jnp.int32) * actions >> 8,
        )
        now = jax.vmap(reset)(jax.random.split(start_key, lanes))
        return jax.lax.scan(learn, (table, now), inputs)[0][0]

    table = jax.lax.fori_loop(
        number * batches, (number + 1) * batches, rollouts, q.reshape(-1, actions)
    )
    learned = table.reshape(q.shape)
    return learned, jnp.where(learned == q, 0, jnp.abs(learned - q)).max()
