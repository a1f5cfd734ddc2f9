"""Gymnasium environments. They step on the host, called from inside compiled code."""

import copy
import enum
import functools
import gc
import os
import types
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from presca_jax.envs.adapters.histories import Histories, Move, Sight
from presca_jax.envs.adapters.parts import actions_of, given, goal_parts, require
from presca_jax.envs.frames import shrunk
from presca_jax.errors import PrescaError

_KEPT_SCENES = 4096
_TERMINATED, _TRUNCATED = 1, -1
_UNCOPIED = ("Surface", "Clock", "Font")


def from_gymnasium(
    env: Any,
    concepts: Callable[[Any], Mapping[str, bool]],
    *,
    causes: str = "",
    succeeded: Callable[[Any], bool] | None = None,
    observation: Callable[[Any], Any] | None = None,
    scene: Callable[[Any], Hashable] | None = None,
    has_goal: bool | None = None,
    smooth: bool = False,
    **options: Any,
) -> Any:
    """`env` is a name, made with `options`; an environment, which is copied; or a function that
    makes one. It must render RGB arrays.

    `concepts`, `succeeded` and `scene` take the unwrapped environment. Without `succeeded`, success
    is what `info["is_success"]` says, or reaching the goal of one of Gymnasium's or MiniGrid's own
    tasks; any other task has only a return, as with `has_goal=False`. `scene` returns all that
    decides the frame, which is then drawn once. `observation` turns Gymnasium's observation into
    an array for the agent. Without it, the commands' agent sees pixels, and that of
    `presca_jax.teach` sees the observation, flattened. Frames are shrunk to 128 pixels a side by
    taking every nth pixel, or with `smooth` by averaging, which keeps thin lines. A cost of the
    environment's own, as Safety-Gymnasium gives, is `cost(state)`.
    """
    gymnasium = require("gymnasium")
    from presca_jax.envs.adapters import gymnasium_endings as endings
    from presca_jax.envs.adapters.gymnasium_spaces import Flattened, Observations

    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # else pygame.init() catches SIGTERM
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")  # else it seeks a sound card for each copy
    make = _maker(env, options, gymnasium)
    _check(endings.layers_of(first := endings.recorded(make())), gymnasium)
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
            return shrunk(env.render(), smooth=smooth)
        if (key := scene(env.unwrapped)) not in drawn:
            if len(drawn) >= _KEPT_SCENES:
                drawn.clear()
            drawn[key] = shrunk(env.render(), smooth=smooth)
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

    def look(env: Any, outcome: tuple) -> Sight:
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
        return Sight(draw(env), shared(np.append(facts, seen).astype(np.float32).tobytes()))

    outcome = first.reset(seed=0)
    names = tuple(concepts(first.unwrapped))
    frame, facts = look(first, outcome)
    whole, flattened = first.render(), Flattened(getattr(first, "observation_space", None))
    is_frame = isinstance(outcome[0], np.ndarray) and np.array_equal(outcome[0], whole)
    read = observation or (functools.partial(shrunk, smooth=smooth) if is_frame else None)
    is_custom = bool(observation) and not isinstance(observation, Flattened)
    kept: dict[str, Any] = {"succeeded": succeeded, "scene": scene, "has_goal": has_goal}
    again = functools.partial(from_gymnasium, make, concepts, causes=causes, smooth=smooth, **kept)
    may_observe = not observation and flattened.fits()
    histories = Histories(lambda: endings.recorded(make()), look)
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

    return types.SimpleNamespace(
        **actions,
        **goal,
        causes=causes,
        steps_on_host=True,
        has_smooth_frames=smooth,
        own_frame_shape=whole.shape,
        own_action=own,
        observations=Observations(flattened.space, read, is_custom),
        reset=reset,
        step=step,
        render=lambda state: _on_host(
            lambda name: histories.frame(name.tobytes()), frame, state[0]
        ),
        concepts=lambda state: {name: state[1][3 + n] > 0 for n, name in enumerate(names)},
        succeeded=lambda state: state[1][2] > 0,
        terminated=lambda state: state[1][1] == _TERMINATED,
        truncated=lambda state: state[1][1] == _TRUNCATED,
        **given(
            observation=observation and (lambda state: state[1][cost_at + has_cost :]),
            observing=(lambda: again(observation=flattened)) if may_observe else None,
            cost=(lambda state: state[1][cost_at]) if has_cost else None,
        ),
    )


def _maker(env: Any, options: dict[str, Any], gymnasium: Any) -> Callable[[], Any]:
    if not (callable(env) or isinstance(env, gymnasium.Env | gymnasium.vector.VectorEnv)):
        return functools.partial(gymnasium.make, env, **{"render_mode": "rgb_array"} | options)
    if options:
        raise PrescaError(
            f"from_gymnasium has no option {min(options)}. Options go to gymnasium.make, which is "
            "called only for an environment that is given by its name."
        )
    return env if callable(env) else functools.partial(_copied, _copied(env))


def drawing(env: Any) -> Any:
    """A copy that renders arrays, even if `env` was made with no `render_mode`."""
    env = _copied(env)
    if env.render_mode is None and "rgb_array" in env.metadata.get("render_modes", ()):
        env.unwrapped.render_mode = "rgb_array"
    return env


def _copied(env: Any) -> Any:
    """One that has rendered holds pygame's surfaces, clock and fonts, which deepcopy refuses."""
    memo = {
        id(each): each.copy() if hasattr(each, "copy") else each
        for value in vars(env.unwrapped).values()
        for each in (value, *gc.get_referents(value))
        if type(each).__module__.startswith("pygame") and type(each).__name__ in _UNCOPIED
    }
    try:
        return copy.deepcopy(env, memo)
    except TypeError as error:
        raise PrescaError(
            f"This Gymnasium environment cannot be copied: {error}. Give its name, or a function "
            "that makes it."
        ) from error


def _check(layers: list[Any], gymnasium: Any) -> None:
    if layers[0].render_mode != "rgb_array":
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
