"""gymnax environments."""

import types
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray, UInt8

from presca_jax.envs.adapters.parts import actions_of, require

_END_ONLY_AT_THE_GOAL = ("Acrobot-v1", "MountainCar-v0")  # and pay nothing there


class _State(NamedTuple):
    observation: Any
    inner: Any
    reward: Array


def from_gymnax(
    env: Any,
    concepts: Callable[[Any], dict[str, Array]],
    render: Callable[[Any], UInt8[Array, "h w 3"]],
    *,
    params: Any = None,
    causes: str = "",
    succeeded: Callable[[Any], Array] | None = None,
    has_goal: bool = True,
) -> Any:
    """`env` is a gymnax environment or its name. The functions take its `EnvState`.

    gymnax draws with matplotlib, which cannot be compiled, so the frames come from `render`.
    The agent sees the environment's own observation. Unless `succeeded` says otherwise, an
    episode succeeds if it terminates with a positive reward. A task that only has a score to earn
    takes `has_goal=False`.
    """
    env = require("gymnax").make(env)[0] if isinstance(env, str) else env
    params = params or env.default_params
    is_by_reward = succeeded is None and env.name not in _END_ONLY_AT_THE_GOAL
    space = env.action_space(params)

    def started(key: PRNGKeyArray) -> _State:
        observation, inner = jax.tree.map(jnp.asarray, env.reset_env(key, params))
        return _State(observation, inner, jnp.float32(0))

    def step(key: PRNGKeyArray, state: _State, action: Array) -> Any:
        # `step_env` is `step` without the reset that would hide an episode's last state.
        *after, done, _ = env.step_env(key, state.inner, jnp.reshape(action, space.shape), params)
        state = jax.tree.map(_like, _State(*after), state)
        return state, state.reward, done

    def has_succeeded(state: _State) -> Array:
        return succeeded(state.inner) if succeeded else (state.reward > 0) | (not is_by_reward)

    return types.SimpleNamespace(
        **actions_of(space),
        has_goal=has_goal,
        causes=causes,
        reset=started,
        step=step,
        render=lambda state: render(state.inner),
        concepts=lambda state: concepts(state.inner),
        observation=lambda state: state.observation,
        succeeded=has_succeeded,
        succeeds_by_reward=is_by_reward and has_goal,
        truncated=lambda state: env.is_truncated(state.inner, params),
    )


def _like(new: Any, old: Array) -> Array:
    return jnp.asarray(new, old.dtype).reshape(old.shape)
