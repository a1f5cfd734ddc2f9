"""Many episodes at once. Time limits and resets live here, never in an environment."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from presca_jax.envs.protocol import (
    Environment,
    State,
    choose,
    distinct_actions,
    is_cut_off,
    is_truncated,
    random_actions,
    traceable,
)
from presca_jax.nn.programs import program


class Lanes(NamedTuple):
    """Episodes side by side. Each lane holds its next start, so resets are drawn in bulk."""

    state: State
    elapsed: Int[Array, " lanes"]
    spare: State
    spare_used: Bool[Array, " lanes"]


class Transition(NamedTuple):
    """`next_state` is what the action led to, even where the lane was then reset."""

    state: State
    action: Array
    next_state: State
    reward: Float[Array, "*batch"]
    done: Bool[Array, "*batch"]
    truncated: Bool[Array, "*batch"]


Reset = Callable[[PRNGKeyArray], State]


def open_lanes(reset: Reset, key: PRNGKeyArray, count: int) -> Lanes:
    state = jax.vmap(reset)(jax.random.split(key, count))
    return Lanes(state, jnp.zeros(count, jnp.int32), state, jnp.ones(count, bool))


def step_lanes(
    step: Callable[..., Any],
    reset: Reset,
    key: PRNGKeyArray,
    lanes: Lanes,
    actions: Array,
    *,
    time_limit: int | Int[Array, ""],
    env: Any = None,
) -> tuple[Lanes, Transition]:
    """Steps every lane, and restarts those that ended from a start that no episode has used.

    `env` is given where it may have a time limit of its own.
    """
    count = len(actions)
    step_key, reset_key = jax.random.split(key)
    state, reward, done = jax.vmap(step)(jax.random.split(step_key, count), lanes.state, actions)
    is_late = lanes.elapsed + 1 >= time_limit
    truncated = jax.vmap(functools.partial(is_cut_off, env))(state, done, is_late)
    ended = done | truncated
    spare, used = jax.lax.cond(
        jnp.any(ended & lanes.spare_used),
        lambda: (jax.vmap(reset)(jax.random.split(reset_key, count)), jnp.zeros(count, bool)),
        lambda: (lanes.spare, lanes.spare_used),
    )
    elapsed = jnp.where(ended, 0, lanes.elapsed + 1)
    after = Lanes(choose(ended, spare, state), elapsed, spare, used | ended)
    return after, Transition(lanes.state, actions, state, reward, done, truncated)


Policy = Callable[[Any, PRNGKeyArray, State, Array], Array]
"""A pytree that takes the environment, a key, a state and a random action, and gives an action."""


def random_rollouts(
    env: Environment, key: PRNGKeyArray, *, lanes: int, steps: int, time_limit: int = 2000
) -> Transition:
    """Uniformly random actions. Every field of the result leads with `[steps, lanes]`."""
    return rollouts(traceable(env), None, key, lanes, steps, time_limit)


@program(static_argnums=(3, 4))
def rollouts(
    env: Environment,
    policy: Policy | None,
    key: PRNGKeyArray,
    count: int,
    steps: int,
    time_limit: int,
) -> Transition:
    open_key, action_key, step_key = jax.random.split(key, 3)
    actions = random_actions(env, action_key, (steps, count))

    def advance(lanes: Lanes, inputs: tuple[Array, Array]) -> tuple[Lanes, Transition]:
        key, action = inputs
        if policy is not None:
            keys = jax.random.split(jax.random.fold_in(key, 2), count)
            action = jax.vmap(functools.partial(policy, env))(keys, lanes.state, action)
        return step_lanes(env.step, env.reset, key, lanes, action, time_limit=time_limit, env=env)

    lanes = open_lanes(env.reset, open_key, count)
    return jax.lax.scan(advance, lanes, (jax.random.split(step_key, steps), actions))[1]


@functools.partial(jax.jit, static_argnums=3)
def random_walk(env: Environment, key: PRNGKeyArray, start: State, steps: int) -> State:
    """The states after each of `steps` random actions. The last state of an episode repeats."""

    def advance(carry: tuple[State, Array], key: PRNGKeyArray) -> tuple[Any, State]:
        state, over = carry
        action_key, step_key = jax.random.split(key)
        action = random_actions(env, action_key)
        moved, _, done = env.step(step_key, state, action)
        state = jax.tree.map(lambda old, new: jnp.where(over, old, new), state, moved)
        return (state, over | done | is_truncated(env, state)), state

    return jax.lax.scan(advance, (start, jnp.array(False)), jax.random.split(key, steps))[1]


@jax.jit
def successors(env: Environment, key: PRNGKeyArray, state: State) -> tuple[State, Array, Array]:
    """One step of every action, all under the same chance."""
    return jax.vmap(env.step, in_axes=(None, None, 0))(key, state, distinct_actions(env))
