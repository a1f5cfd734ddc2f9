"""Gymnasium environments. They step on the host, called from inside compiled code."""

import copy
import dataclasses
import enum
import functools
import gc
import types
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from presca_jax.envs.adapters.histories import Histories, Move
from presca_jax.envs.adapters.parts import actions_of, given, goal_parts, quieten_pygame, require
from presca_jax.envs.frames import shrunk
from presca_jax.errors import PrescaError

_KEPT_SCENES = 4096
_TERMINATED, _TRUNCATED = 1, -1
_UNCOPIED = ("Surface", "Clock", "Font")
_WITHOUT_OPENGL: list[str] = []
"""Why MuJoCo could not draw. A second try would abort the process."""


def from_gymnasium(
    env: Any,
    concepts: Callable[[Any], Mapping[str, bool]] = lambda _: {},
    *,
    causes: str = "",
    succeeded: Callable[[Any], bool] | None = None,
    observation: Callable[[Any], Any] | Literal[False] | None = None,
    observation_names: Sequence[str] | None = None,
    scene: Callable[[Any], Hashable] | None = None,
    has_goal: bool | None = None,
    smooth: bool = False,
    **options: Any,
) -> Any:
    """`env` is a name, made with `options`; an environment, which is copied; or a function that
    makes one. It must render RGB arrays, or have an observation of numbers.

    `concepts`, `succeeded` and `scene` take the unwrapped environment. Without `succeeded`, success
    is what `info["is_success"]` says, or reaching the goal of one of Gymnasium's or MiniGrid's own
    tasks; any other task has only a return, as with `has_goal=False`. `scene` returns all that
    decides the frame, which is then drawn once.

    Concepts and agents read an observation that is a vector, or a Dict of vectors, and frames are
    then drawn only when someone looks. `observation_names` names its components. With any other
    observation, concepts and the commands' agent read frames, and the agent of `presca_jax.teach`
    reads the observation, flattened. `observation` is a function that turns Gymnasium's
    observation into another array, or `False` to leave it out.

    Frames are shrunk to 128 pixels a side by taking every nth pixel, or with `smooth` by averaging,
    which keeps thin lines. A cost of the environment's own, as Safety-Gymnasium gives, is
    `cost(state)`.
    """
    gymnasium = require("gymnasium")
    from presca_jax.envs.adapters import gymnasium_endings as endings
    from presca_jax.envs.adapters import gymnasium_spaces as spaces

    quieten_pygame()
    make = _maker(env, options, gymnasium)
    _check(endings.layers_of(first := endings.recorded(make())), gymnasium)
    flattened = spaces.Flattened(getattr(first, "observation_space", None))
    renders, is_vector = first.render_mode == "rgb_array", flattened.is_vector()
    if observation is None and flattened.fits() and (is_vector or not renders):
        observation = flattened
    if not (renders or observation):
        raise PrescaError('Make the Gymnasium environment with render_mode="rgb_array".')
    space = first.action_space
    actions = actions_of(space)
    named = getattr(first.unwrapped, "actions", None)
    if isinstance(named, enum.EnumType) and space == first.unwrapped.action_space:
        actions["action_names"] = tuple(named.__members__)[: len(actions["action_names"])]

    rule = endings.rule_for(first)
    is_told = bool(succeeded or rule)
    keys = endings.info_keys(first, seeks_success=not is_told and has_goal is not False)
    is_told |= not keys.isdisjoint(endings.SUCCESS_KEYS)
    goal = goal_parts(has_goal, is_told=is_told, is_score=endings.is_from_gymnasium(first))
    has_cost = "cost" in keys
    drawn: dict[Hashable, np.ndarray] = {}
    shared = functools.lru_cache(_KEPT_SCENES)(lambda data: np.frombuffer(data, np.float32))

    def draw(env: Any) -> np.ndarray:
        if scene is None:
            return shrunk(_rendered(env), smooth=smooth)
        if (key := scene(env.unwrapped)) not in drawn:
            if len(drawn) >= _KEPT_SCENES:
                drawn.clear()
            drawn[key] = shrunk(_rendered(env), smooth=smooth)
        return drawn[key]

    def ending(env: Any, step: endings.Step) -> tuple[int, bool]:
        """A task that states its success may run on to its time limit, and is judged there."""
        if succeeded:
            success = succeeded(env.unwrapped)
        elif (success := endings.stated_success(step)) is None:  # type: ignore[assignment]
            success = step.terminated and endings.meets_rule(env, rule)
        elif success and step.truncated and goal["has_goal"]:
            return _TERMINATED, True
        return _TERMINATED if step.terminated else _TRUNCATED if step.truncated else 0, success

    def look(env: Any, outcome: tuple) -> np.ndarray:
        is_reset = len(outcome) == 2
        step = endings.unpack_step((outcome[0], 0.0, False, False, {}) if is_reset else outcome)
        truth = concepts(env.unwrapped)
        facts = [
            step.reward,
            *ending(env, step),
            *(bool(truth[name]) for name in names),
            *[step.info.get("cost", 0.0)] * has_cost,
        ]
        seen = np.ravel(observation(step.observation)) if observation else ()
        return shared(np.append(facts, seen).astype(np.float32).tobytes())

    outcome = first.reset(seed=0)
    names = tuple(concepts(first.unwrapped))
    facts, whole = look(first, outcome), functools.cache(lambda: _rendered(first))
    is_frame = (
        not observation
        and getattr(outcome[0], "ndim", 0) == 3
        and np.array_equal(outcome[0], whole())
    )
    read = observation or (functools.partial(shrunk, smooth=smooth) if is_frame else None)
    is_custom = bool(observation) and not isinstance(observation, spaces.Flattened)
    layout = None
    if observation and not is_custom:
        layout = spaces.layout_of_space(flattened.space)
        layout = dataclasses.replace(layout, given_names=spaces.documented_names(first))
    kept: dict[str, Any] = {"succeeded": succeeded, "scene": scene, "has_goal": has_goal}
    again = functools.partial(from_gymnasium, make, concepts, causes=causes, smooth=smooth, **kept)
    may_observe = not observation and flattened.fits()
    is_lazy = not renders or bool(observation and is_vector)
    # A Box2D world that has been used solves its contacts in another order.
    is_reusable = type(getattr(first.unwrapped, "world", None)).__name__ != "b2World"
    histories = Histories(
        lambda: endings.recorded(make()), look, draw, is_lazy=is_lazy, is_reusable=is_reusable
    )
    like, cost_at = (np.zeros(3, np.uint32), facts), 3 + len(names)

    def own(action: np.ndarray) -> Any:
        if "action_bounds" in actions:
            return np.array(action, space.dtype).reshape(space.shape)
        return int(space.start) + int(action)

    def after(parent: bytes | None, action: Any, seed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        name, facts = histories.after(parent, Move(action, int(seed)))
        return np.frombuffer(name, np.uint32), facts

    def reset(key: PRNGKeyArray) -> tuple[Array, Array]:
        return _on_host(
            functools.partial(after, None, 0), like, jax.random.bits(key, (), jnp.uint32)
        )

    def step(key: PRNGKeyArray, state: tuple[Array, Array], action: Array) -> Any:
        def onward(
            name: np.ndarray, facts: np.ndarray, action: np.ndarray, seed: np.ndarray
        ) -> Any:
            if facts[1]:  # never past the end
                return name, facts
            return after(name.tobytes(), own(action), seed)

        state = _on_host(onward, like, *state, action, jax.random.bits(key, (), jnp.uint32))
        return state, state[1][0], state[1][1] == _TERMINATED

    def render(state: tuple[Array, Array]) -> Array:
        frame = shrunk(whole(), smooth=smooth)
        return _on_host(lambda name: histories.frame(name.tobytes()), frame, state[0])

    return types.SimpleNamespace(
        **actions,
        **goal,
        causes=causes,
        steps_on_host=True,
        draws_lazily=is_lazy,
        has_smooth_frames=smooth,
        own_frame_shape=lambda: whole().shape,
        own_action=own,
        observations=spaces.Observations(flattened.space, read, is_custom),
        reset=reset,
        step=step,
        concepts=lambda state: {name: state[1][3 + n] > 0 for n, name in enumerate(names)},
        succeeded=lambda state: state[1][2] > 0,
        terminated=lambda state: state[1][1] == _TERMINATED,
        truncated=lambda state: state[1][1] == _TRUNCATED,
        **given(
            render=render if renders else None,
            observation=(lambda state: state[1][cost_at + has_cost :]) if observation else None,
            observation_layout=layout,
            observation_names=observation_names,
            unobserved=(lambda: again(observation=False)) if layout and renders else None,
            observing=(lambda: again(observation=flattened)) if may_observe else None,
            cost=(lambda state: state[1][cost_at]) if has_cost else None,
        ),
    )


def _maker(env: Any, options: dict[str, Any], gymnasium: Any) -> Callable[[], Any]:
    if not (callable(env) or isinstance(env, gymnasium.Env | gymnasium.vector.VectorEnv)):
        return functools.partial(_made, gymnasium, env, options)
    if options:
        raise PrescaError(
            f"from_gymnasium has no option {min(options)}. Options go to gymnasium.make, which is "
            "called only for an environment that is given by its name."
        )
    make = env if callable(env) else functools.partial(_copied, _copied(env))
    return lambda: _drawing(make())


def _made(gymnasium: Any, name: str, options: dict[str, Any]) -> Any:
    try:
        return gymnasium.make(name, **{"render_mode": "rgb_array"} | options)
    except TypeError:  # it takes no render_mode
        return gymnasium.make(name, **options)
    except (gymnasium.error.Error, ModuleNotFoundError) as error:
        raise PrescaError(f"Gymnasium cannot make {name}: {error}") from error


def _rendered(env: Any) -> np.ndarray:
    renderer = getattr(env.unwrapped, "mujoco_renderer", None)
    if renderer is None:
        return env.render()
    if not _WITHOUT_OPENGL:
        try:
            if renderer.viewer:  # each copy has its own context, and draws into the current one
                renderer.viewer.make_context_current()
            return env.render()
        except Exception as error:  # each of OpenGL's back ends fails in its own way
            _WITHOUT_OPENGL.append(str(error).partition(",")[0])
    raise PrescaError(
        f"MuJoCo cannot draw a frame here ({_WITHOUT_OPENGL[0]}). With no display, set "
        "MUJOCO_GL=egl or MUJOCO_GL=osmesa. A simulated teacher needs no frames."
    )


def _drawing(env: Any) -> Any:
    """Makes it render arrays, even if it was made with no `render_mode`."""
    if env.render_mode is None and "rgb_array" in env.metadata.get("render_modes", ()):
        env.unwrapped.render_mode = "rgb_array"
    return env


def _copied(env: Any) -> Any:
    """One that has rendered holds pygame's surfaces, clock and fonts, which deepcopy refuses."""
    memo = {
        id(each): each.copy() if hasattr(each, "copy") else each
        for value in vars(env.unwrapped).values()
        for each in (value, *gc.get_referents(value))
        if type(each).__name__ in _UNCOPIED and type(each).__module__.startswith("pygame")
    }
    try:
        return copy.deepcopy(env, memo)
    except TypeError as error:
        raise PrescaError(
            f"This Gymnasium environment cannot be copied: {error}. Give its name, or a function "
            "that makes it."
        ) from error


def _check(layers: list[Any], gymnasium: Any) -> None:
    if layers[0].render_mode not in ("rgb_array", None):
        raise PrescaError('Make the Gymnasium environment with render_mode="rgb_array".')
    kinds = [kind.__name__.lower() for layer in layers for kind in type(layer).__mro__]
    if isinstance(layers[0], gymnasium.vector.VectorEnv) or any("autoreset" in k for k in kinds):
        raise PrescaError(
            "This Gymnasium environment resets by itself, which hides the last frame of each "
            "episode. Give a single environment, without the Autoreset wrapper."
        )


def _on_host(function: Callable[..., Any], like: Any, *arguments: Array) -> Any:
    """Calls `function` for each item of any batch, with one round trip for the whole batch."""
    rank = jnp.ndim(arguments[0])

    def each(*batches: Any) -> Any:
        batches = tuple(map(np.asarray, batches))
        shape = batches[0].shape[: batches[0].ndim - rank]
        results = [function(*(batch[at] for batch in batches)) for at in np.ndindex(shape)]
        return jax.tree.map(lambda *parts: np.reshape(parts, shape + parts[0].shape), *results)

    return jax.pure_callback(each, like, *arguments, vmap_method="broadcast_all")
