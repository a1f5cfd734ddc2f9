"""gymnax environments."""

import types
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray, UInt8

from presca_jax.envs.adapters.parts import given, numbered_actions, require

_NO_TIME_LIMIT = 2**30


def from_gymnax(
    env: Any,
    concepts: Callable[[Any], dict[str, Array]],
    render: Callable[[Any], UInt8[Array, "h w 3"]],
    *,
    params: Any = None,
    causes: str = "",
    succeeded: Callable[[Any], Array] | None = None,
) -> Any:
    """`env` is a gymnax environment or its name. The functions take its `EnvState`.

    gymnax draws with matplotlib, which cannot be compiled, so the frames come from `render`.
    The agent sees the environment's own observation.
    """
    env = require("gymnax").make(env)[0] if isinstance(env, str) else env
    params = (params or env.default_params).replace(max_steps_in_episode=_NO_TIME_LIMIT)

    def started(key: PRNGKeyArray) -> tuple[Any, Any]:
        return jax.tree.map(jnp.asarray, env.reset_env(key, params))

    def step(key: PRNGKeyArray, state: tuple[Any, Any], action: Array) -> Any:
        # `step_env` is `step` without the reset that would hide an episode's last state.
        *after, reward, done, _ = env.step_env(key, state[1], action, params)
        like_start = jax.tree.map(lambda new, old: jnp.asarray(new, old.dtype), tuple(after), state)
        return like_start, jnp.float32(reward), done

    return types.SimpleNamespace(
        action_names=numbered_actions(env.action_space(params)),
        causes=causes,
        reset=started,
        step=step,
        render=lambda state: render(state[1]),
        concepts=lambda state: concepts(state[1]),
        observation=lambda state: state[0],
        **given(succeeded=succeeded and (lambda state: succeeded(state[1]))),
    )
