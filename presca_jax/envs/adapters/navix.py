"""navix environments."""

import types
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from presca_jax.envs.adapters.parts import given, require

_NO_TIME_LIMIT = 2**30


def from_navix(
    env: Any,
    concepts: Callable[[Any], dict[str, Array]],
    *,
    causes: str = "",
    succeeded: Callable[[Any], Array] | None = None,
    observation: Callable[[Any], Array] | None = None,
    has_goal: bool = True,
) -> Any:
    """`env` is a navix environment or its name. The functions take a navix `State`.

    Unless `succeeded` says otherwise, an episode succeeds if its last reward is positive.
    """
    navix = require("navix")
    from navix.rendering.cache import RenderingCache

    env = navix.make(env) if isinstance(env, str) else env
    env = env.replace(max_steps=_NO_TIME_LIMIT)

    # The key and the rendering cache stay out of the state: equal situations are then equal
    # states, and a state is a few hundred bytes.
    def packed(inner: Any, reward: Array) -> dict[str, Any]:
        return {"inner": inner.replace(key=None, cache=None), "reward": jnp.float32(reward)}

    def unpacked(state: dict[str, Any]) -> Any:
        inner = jax.tree.map(jnp.asarray, state["inner"])  # a copy: navix changes it in place
        return inner.replace(cache=RenderingCache.init(inner.grid))

    def reset(key: PRNGKeyArray) -> dict[str, Any]:
        return packed(env.reset(key).state, jnp.zeros(()))

    def step(key: PRNGKeyArray, state: dict[str, Any], action: Array) -> Any:
        # navix resets on the step after a last one, and a first timestep is never a last one.
        before = env.reset(key)
        after = env.step(
            before.replace(state=unpacked(state).replace(key=before.state.key)), action
        )
        return packed(after.state, after.reward), after.reward, after.is_termination()

    def on_state(function: Callable[[Any], Any] | None) -> Any:
        return function and (lambda state: function(unpacked(state)))

    return types.SimpleNamespace(
        action_names=tuple(action.__name__ for action in env.action_set),
        causes=causes,
        reset=reset,
        step=step,
        render=on_state(navix.observations.rgb),
        concepts=on_state(concepts),
        succeeded=on_state(succeeded) or (lambda state: state["reward"] > 0),
        succeeds_by_reward=succeeded is None and has_goal,
        has_goal=has_goal,
        **given(observation=on_state(observation)),
    )
