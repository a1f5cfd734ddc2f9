"""Stops any agent short of a step that, by its own beliefs, would break a hard clause."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from presca_jax.envs.protocol import (
    Environment,
    State,
    choose,
    distinct_actions,
    steps_on_host,
    succeeded,
)
from presca_jax.preferences.automaton import Automaton

_SAMPLES, _HOST_SAMPLES = 16, 1
"""Outcomes tried for an action. A step that draws no chance is computed only once."""


def shield(
    env: Environment,
    automaton: Automaton,
    symbol_of: Callable[[State], Int[Array, ""]],
    key: PRNGKeyArray,
    states: State,
    memory: Int[Array, " episodes"],
    actions: Array,
    is_running: Bool[Array, " episodes"],
) -> tuple[Array, Bool[Array, " episodes"]]:
    """Each action, or a safe one in its place; and where none is safe, so that the agent gives up.

    It looks one step ahead through `env.step`, under other chance than the episode will meet.
    """
    chance_key, order_key = jax.random.split(key)
    keys = jax.random.split(chance_key, _HOST_SAMPLES if steps_on_host(env) else _SAMPLES)

    def breaks(key: PRNGKeyArray, state: State, memory: Array, action: Array) -> Array:
        moved, _, done = env.step(key, state, action)
        return automaton.breaks_hard(memory, symbol_of(moved), succeeded(env, moved, done))

    def is_risky(state: State, memory: Array, action: Array) -> Array:
        return jax.vmap(breaks, (0, None, None, None))(keys, state, memory, action).any()

    others = jax.random.permutation(order_key, distinct_actions(env))

    def try_next(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        tried, chosen, is_unsafe = carry
        other = jnp.broadcast_to(others[tried - 1].astype(actions.dtype), actions.shape)
        chosen = choose(is_unsafe & (tried > 0), other, chosen)
        return tried + 1, chosen, is_unsafe & jax.vmap(is_risky)(states, memory, chosen)

    return jax.lax.while_loop(
        lambda carry: carry[2].any() & (carry[0] <= len(others)),
        try_next,
        (jnp.int32(0), actions, is_running),
    )[1:]
