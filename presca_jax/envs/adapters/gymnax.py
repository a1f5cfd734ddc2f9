"""gymnax environments."""

import functools
import types
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray, UInt8

from presca_jax.envs.adapters.parts import actions_of, given, goal_parts, quieten_pygame, require
from presca_jax.envs.frames import shrunk
from presca_jax.errors import PrescaError

_LIBRARY, _CELL_PX = "gymnax.environments.", 4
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
    concepts: Callable[[Any], dict[str, Array]] = lambda _: {},
    render: Callable[[Any], UInt8[Array, "h w 3"]] | None = None,
    *,
    observation_names: Sequence[str] | None = None,
    params: Any = None,
    causes: str = "",
    succeeded: Callable[[Any], Array] | None = None,
    has_goal: bool | None = None,
) -> Any:
    """`env` is a gymnax environment or its name. The functions take its `EnvState`.

    The agent sees the environment's own observation, and concepts may read it too. Without
    `render`, a board such as MinAtar's is drawn from its observation, classic control is drawn by
    Gymnasium when someone looks, and any other has no frames. Without `succeeded`, success is what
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

    start = jax.eval_shape(started, jax.random.key(0))
    is_told = bool(succeeded or is_stated or rule)
    return types.SimpleNamespace(
        **actions_of(space),
        **goal_parts(has_goal, is_told=is_told, is_score=module.startswith(_LIBRARY)),
        causes=causes,
        reset=started,
        step=step,
        concepts=lambda state: concepts(state.inner),
        observation=lambda state: state.observation,
        succeeded=has_succeeded,
        truncated=lambda state: env.is_truncated(state.inner, params),
        **given(
            render=(lambda state: render(state.inner))
            if render
            else _own_render(env, params, start),
            observation_names=observation_names,
        ),
    )


def _own_render(env: Any, params: Any, start: _State) -> Callable[[_State], Array] | None:
    if getattr(start.observation, "ndim", 0) == 3:
        return _board
    from gymnax.visualize import vis_gym

    if env.name not in vis_gym.SUPPORTED_GYM_ENVS:
        return None

    def draw(inner: Any) -> np.ndarray:
        quieten_pygame()
        return shrunk(vis_gym.render_gym_frame(env.name, inner, params), smooth=True)

    first = functools.cache(lambda: draw(jax.tree.map(lambda x: np.zeros(x.shape), start.inner)))
    return lambda state: jax.pure_callback(draw, first(), state.inner, vmap_method="sequential")


def _board(state: _State) -> UInt8[Array, "h w 3"]:
    """A colour for each channel, of which the first, where MinAtar has the player, is on top."""
    from matplotlib import colormaps

    is_set = state.observation != 0
    colours = colormaps["tab20"](np.r_[0:20:2, 1:20:2], bytes=True)[:, :3]
    first = jnp.asarray(colours)[is_set.argmax(axis=-1) % 20]
    cells = jnp.where(is_set.any(axis=-1, keepdims=True), first, jnp.uint8(0))
    return cells.repeat(_CELL_PX, axis=0).repeat(_CELL_PX, axis=1)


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
