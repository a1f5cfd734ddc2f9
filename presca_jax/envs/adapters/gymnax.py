"""gymnax environments."""

import types
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray, UInt8

from presca_jax.envs.adapters.parts import actions_of, goal_parts, require
from presca_jax.errors import PrescaError

_LIBRARY = "gymnax.environments."
_HARMLESS_WRAPPERS = ("LogWrapper", "FlattenObservationWrapper")


class _State(NamedTuple):
    observation: Any
    inner: Any
    reward: Array
    is_success: Array | None = None  # where the environment's `info` says so


def _has_ended(env: Any, state: _State, params: Any) -> Array:
    return env.is_terminated(state.inner, params)


def _is_paid(env: Any, state: _State, params: Any) -> Array:
    return state.reward > 0


def _is_on_the_goal_tile(env: Any, state: _State, params: Any) -> Array:
    goal = require("gymnax.environments.misc.frozen_lake", "gymnax").GOAL
    return env.desc.ravel()[state.inner.position] == goal


_RULES: dict[str, Callable[[Any, _State, Any], Array]] = {
    "classic_control.acrobot": _has_ended,
    "classic_control.mountain_car": _has_ended,
    "classic_control.continuous_mountain_car": _has_ended,
    "misc.rooms": _has_ended,
    "misc.frozen_lake": _is_on_the_goal_tile,
    "bsuite.deep_sea": lambda env, state, _: state.inner.denoised_return > 0,
    "bsuite.catch": _is_paid,
    "bsuite.memory_chain": _is_paid,
    "bsuite.mnist": _is_paid,
    "bsuite.umbrella_chain": _is_paid,
}
"""By the module that defines `step_env`. gymnax's other tasks have only a score."""


def from_gymnax(
    env: Any,
    concepts: Callable[[Any], dict[str, Array]],
    render: Callable[[Any], UInt8[Array, "h w 3"]],
    *,
    params: Any = None,
    causes: str = "",
    succeeded: Callable[[Any], Array] | None = None,
    has_goal: bool | None = None,
) -> Any:
    """`env` is a gymnax environment or its name. The functions take its `EnvState`.

    gymnax draws with matplotlib, which cannot be compiled, so the frames come from `render`.
    The agent sees the environment's own observation. Without `succeeded`, success is what
    `info["is_success"]` says, or reaching the goal of one of gymnax's own tasks; any other task has
    only a return, as with `has_goal=False`.
    """
    env = _unwrapped(require("gymnax").make(env)[0] if isinstance(env, str) else env)
    params = params or env.default_params
    space, module = env.action_space(params), type(env).step_env.__module__
    rule = _RULES.get(module.removeprefix(_LIBRARY))

    def first_info(key: PRNGKeyArray) -> dict[str, Any]:
        return env.step_env(key, env.reset_env(key, params)[1], space.sample(key), params)[-1]

    is_stated = "is_success" in jax.eval_shape(first_info, jax.random.key(0))

    def started(key: PRNGKeyArray) -> _State:
        observation, inner = jax.tree.map(jnp.asarray, env.reset_env(key, params))
        return _State(observation, inner, jnp.float32(0), jnp.bool_(False) if is_stated else None)

    def step(key: PRNGKeyArray, state: _State, action: Array) -> Any:
        # `step_env` is `step` without the reset that would hide an episode's last state.
        action = jnp.reshape(action, space.shape)
        observation, inner, reward, done, info = env.step_env(key, state.inner, action, params)
        after = _State(observation, inner, reward, info.get("is_success"))
        state = jax.tree.map(_like, after, state)
        if is_stated and not succeeded and has_goal is not False:  # it may run to its time limit
            done |= state.is_success & env.is_truncated(state.inner, params)
        return state, state.reward, done

    def has_succeeded(state: _State) -> Array:
        if succeeded:
            return succeeded(state.inner)
        if state.is_success is not None:
            return state.is_success
        return rule(env, state, params) if rule else jnp.bool_(False)

    is_told = bool(succeeded or is_stated or rule)
    return types.SimpleNamespace(
        **actions_of(space),
        **goal_parts(has_goal, is_told=is_told, is_score=module.startswith(_LIBRARY)),
        causes=causes,
        reset=started,
        step=step,
        render=lambda state: render(state.inner),
        concepts=lambda state: concepts(state.inner),
        observation=lambda state: state.observation,
        succeeded=has_succeeded,
        truncated=lambda state: env.is_truncated(state.inner, params),
    )


def _unwrapped(env: Any) -> Any:
    """gymnax's wrappers change `step`, and hand `step_env` straight to what they wrap."""
    if hasattr(type(env), "step_env"):
        return env
    if type(env).__name__ not in _HARMLESS_WRAPPERS:
        raise PrescaError(
            f"{type(env).__name__} has no step_env of its own, so it would have no effect here. "
            "Give the environment itself, or a subclass of it that overrides step_env."
        )
    return _unwrapped(env._env)


def _like(new: Any, old: Array) -> Array:
    return jnp.asarray(new, old.dtype).reshape(old.shape)
