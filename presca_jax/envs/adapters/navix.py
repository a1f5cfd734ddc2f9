"""navix environments."""

import types
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from presca_jax.envs.adapters.parts import given, goal_parts, require

_NO_TIME_LIMIT = 2**30


def from_navix(
    env: Any,
    concepts: Callable[[Any], dict[str, Array]],
    *,
    causes: str = "",
    succeeded: Callable[[Any], Array] | None = None,
    observation: Callable[[Any], Array] | None = None,
    has_goal: bool | None = None,
) -> Any:
    """`env` is a navix environment or its name. The functions take a navix `State`.

    Without `succeeded`, success is the event that one of navix's own tasks pays for, or else
    reaching a goal; a task with neither has only a return, as with `has_goal=False`.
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

    def is_paid(state: dict[str, Any]) -> Array:
        return state["reward"] > 0

    def is_at_goal(inner: Any) -> Array:
        return navix.terminations.on_goal_reached(inner, jnp.int32(0), inner)

    # The rewards named `on_EVENT` pay for that event and for nothing else.
    reward_fn, start = env.reward_fn, jax.eval_shape(env.reset, jax.random.key(0)).state
    is_own = getattr(reward_fn, "__module__", "") == navix.rewards.__name__
    if succeeded:
        rule = on_state(succeeded)
    elif is_own and reward_fn.__name__.startswith("on_"):
        rule = is_paid
    elif env.termination_fn is navix.terminations.on_door_done:
        rule = on_state(lambda _: jnp.bool_(True))  # nothing else ends its episodes
    else:
        has_one = navix.entities.Entities.GOAL in start.entities
        rule = on_state(is_at_goal) if has_one else None

    return types.SimpleNamespace(
        action_names=tuple(action.__name__ for action in env.action_set),
        causes=causes,
        reset=reset,
        step=step,
        render=on_state(navix.observations.rgb),
        concepts=on_state(concepts),
        succeeded=rule or (lambda state: jnp.bool_(False)),
        **goal_parts(has_goal, is_told=rule is not None, is_score=False),
        **given(observation=on_state(observation)),
    )
