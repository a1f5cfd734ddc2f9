"""Tests an environment against the protocol, and says what to fix."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from presca_jax.envs.observations import layout_of
from presca_jax.envs.protocol import Environment, distinct_actions, merged_axes, take, traceable
from presca_jax.envs.rollouts import random_rollouts
from presca_jax.errors import PrescaError

MAX_FRAME_SIDE = 512
_LANES, _STEPS, _SINGLES = 16, 64, 4
_UNTRACEABLE = (
    "It must work on traced arrays: use jnp.where in place of `if`, jnp in place of numpy and "
    "jnp.asarray(table)[index] for look-ups."
)


class Finding(NamedTuple):
    check: str
    problem: str | None


def check_shapes(env: Environment) -> None:
    """Traces each part once, which runs nothing, and refuses the first fault.

    Where there is an observation, `render` is left until a frame is needed.
    """
    names = env.action_names
    if not (isinstance(names, tuple | list) and names and all(isinstance(n, str) for n in names)):
        raise PrescaError("action_names must be a tuple of strings, one for each action.")
    if hasattr(env, "action_bounds"):
        _check_bounds(np.asarray(env.action_bounds, float), len(names))
    key, action = jax.random.key(0), distinct_actions(env)[0]
    state = _traced("reset(key)", env.reset, key)
    stepped = _traced("step(key, state, action)", env.step, key, state, action)
    if not (isinstance(stepped, tuple | list) and len(stepped) == 3):
        raise PrescaError("step must return three things: the state, the reward and done.")
    _check_alike("step", stepped[0], state)
    _check_array("The reward of step", stepped[1], (), jnp.number)
    _check_array("The done of step", stepped[2], (), jnp.bool_)
    if hasattr(env, "observation"):
        _traced("observation(state)", env.observation, state)
    if not layout_of(env):
        check_render(env)
    truth = _traced("concepts(state)", env.concepts, state)
    if not (isinstance(truth, dict) and all(isinstance(name, str) for name in truth)):
        raise PrescaError("concepts must return a dict from names to booleans.")
    for name, holds in truth.items():
        _check_array(f"The concept {name}", holds, (), jnp.bool_)
    _check_optional_parts(env, state, truth)


def check_render(env: Environment) -> None:
    if not hasattr(env, "render"):
        raise PrescaError(
            "This needs frames, and the environment has no render(state). Give it one."
        )
    frame = _traced("render(state)", env.render, jax.eval_shape(env.reset, jax.random.key(0)))
    if getattr(frame, "dtype", None) != jnp.uint8 or frame.shape[2:] != (3,):
        raise PrescaError(
            f"render must return uint8 [height, width, 3], not {_described(frame)}. Scale the "
            "colours to 0 to 255, and end with .astype(jnp.uint8)."
        )
    if max(frame.shape) > MAX_FRAME_SIDE:
        raise PrescaError(f"Frames are limited to {MAX_FRAME_SIDE} pixels a side. Draw smaller.")


def can_render(env: Environment) -> bool:
    """False without `render`, or where it fails, as MuJoCo's does with no OpenGL."""
    return _attempt("render", check_render, env).problem is None


def _check_bounds(bounds: np.ndarray, size: int) -> None:
    if bounds.shape != (2, size) or not (np.isfinite(bounds).all() and all(bounds[0] < bounds[1])):
        raise PrescaError(
            "action_bounds must be the least action and the greatest, each with a finite number "
            "for every one of action_names."
        )


def _check_optional_parts(env: Environment, state: Any, truth: dict[str, Any]) -> None:
    if hasattr(env, "state_index") != hasattr(env, "num_states"):
        raise PrescaError("Give both num_states and state_index(state), or neither.")
    if not isinstance(getattr(env, "causes", ""), str):
        raise PrescaError('causes must be text, such as "a -> b; b | c -> d".')
    for part, kind in {
        "state_index": jnp.integer,
        "succeeded": jnp.bool_,
        "truncated": jnp.bool_,
    }.items():
        if hasattr(env, part):
            _check_array(part, _traced(f"{part}(state)", getattr(env, part), state), (), kind)
    if hasattr(env, "num_levels"):
        level = _traced("reset(key, level)", env.reset, jax.random.key(0), jnp.int32(0))
        _check_alike("reset(key, level)", level, state)
    if hasattr(env, "concept_box") and truth:
        box = _traced("concept_box(state, name)", lambda s: env.concept_box(s, min(truth)), state)
        if np.shape(box) != (4,):
            raise PrescaError("concept_box must return top, left, bottom and right, in pixels.")


def check(env: Environment) -> Iterator[Finding]:
    """Every check, by name. Those that run the environment wait for its shapes to be right."""
    shapes = _attempt("shapes, dtypes and tracing", check_shapes, env)
    if shapes.problem is None and hasattr(env, "render"):
        shapes = _attempt(shapes.check, check_render, env)
    yield shapes
    if shapes.problem is None:
        yield _attempt("purity", _check_pure, env)
        yield _attempt("jit and vmap", _check_transforms, env)
        yield _attempt("random play", _check_play, env)


def doubt_about_success(env: Environment) -> str | None:
    """Where an adapter was not told whether the task has a goal."""
    if not getattr(env, "is_goal_unknown", False):
        return None
    return (
        "Nothing says which endings succeed, so only the return is reported. Say which do, with "
        "the adapter's succeeded=, or that none does, with has_goal=False."
    )


def _attempt(name: str, test: Callable[[Any], None], env: Environment) -> Finding:
    try:
        test(env)
    except PrescaError as error:
        return Finding(name, str(error))
    except Exception as error:  # the user's own code may raise anything
        return Finding(name, f"It raised {_first_line(error)}")
    return Finding(name, None)


def _one_step(env: Environment, key: jax.Array, action: jax.Array) -> dict[str, Any]:
    state = env.reset(key)
    after = env.step(key, jax.tree.map(lambda leaf: leaf, state), action)
    parts = (part for part in ("render", "observation", "concepts") if hasattr(env, part))
    shown = {part: getattr(env, part)(after[0]) for part in parts}
    return {"reset": state, "step": after, **shown}


def _singles(env: Environment) -> tuple[jax.Array, jax.Array]:
    actions = distinct_actions(env)
    return jax.random.split(jax.random.key(0), _SINGLES), actions[
        np.arange(_SINGLES) % len(actions)
    ]


def _check_pure(env: Environment) -> None:
    for key, action in zip(*_singles(env), strict=True):
        if part := _differing(_one_step(env, key, action), _one_step(env, key, action)):
            raise PrescaError(
                f"{part} gave two results for the same arguments. Draw all chance from the key, "
                "and keep all that changes in the state, not in self."
            )
        state = env.reset(key)
        before = jax.tree.map(lambda leaf: leaf.copy() if hasattr(leaf, "copy") else leaf, state)
        env.step(key, state, action)
        if _differing({"state": before}, {"state": state}):
            raise PrescaError("step changed the state that it was given. Return a new one.")


def _check_transforms(env: Environment) -> None:
    keys, actions = _singles(env)
    batch = jax.jit(jax.vmap(lambda key, action: _one_step(env, key, action)))(keys, actions)
    for row in range(_SINGLES):
        if part := _differing(take(batch, row), _one_step(env, keys[row], actions[row])):
            raise PrescaError(
                f"{part} gives another result under jit and vmap than alone. It must depend on "
                "nothing but its arguments."
            )


def _check_play(env: Environment) -> None:
    moves = random_rollouts(env, jax.random.key(0), lanes=_LANES, steps=_STEPS)
    states = merged_axes(moves.next_state)
    layout, shown = layout_of(env), traceable(env)
    show = getattr(
        shown, "render", lambda state: layout and layout.flatten(shown.observation(state))
    )
    frames = np.asarray(jax.jit(jax.vmap(show))(take(states, slice(None, None, 4))))
    if not np.isfinite(moves.reward).all():
        raise PrescaError("step gave a reward that is NaN or infinite.")
    if (frames == frames[0]).all():
        raise PrescaError("Every frame looks the same. render must show what the actions change.")
    if hasattr(env, "state_index"):
        index = np.asarray(jax.jit(jax.vmap(env.state_index))(states))[::4]
        if index.min() < 0 or index.max() >= getattr(env, "num_states", 0):
            raise PrescaError("state_index must lie between 0 and num_states - 1.")
        _, first, inverse = np.unique(index, return_index=True, return_inverse=True)
        if (frames != frames[first[inverse]]).any():
            raise PrescaError("Two states that look different share a state_index.")


def _traced(part: str, function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return jax.eval_shape(function, *arguments)
    except PrescaError:
        raise
    except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
        raise PrescaError(
            f"{part} cannot be traced: {_first_line(error)} {_UNTRACEABLE}"
        ) from error
    except Exception as error:  # the user's own code may raise anything
        raise PrescaError(f"{part} failed: {_first_line(error)}") from error


def _check_array(what: str, value: Any, shape: tuple[int, ...], kind: Any) -> None:
    if getattr(value, "shape", None) != shape or not jnp.issubdtype(value.dtype, kind):
        raise PrescaError(f"{what} must be a single {kind.__name__}, not {_described(value)}.")


def _check_alike(part: str, state: Any, start: Any) -> None:
    fields: Any = jax.tree.structure(state)
    if fields != jax.tree.structure(start):
        raise PrescaError(f"{part} must return a state with the same fields as reset(key) does.")
    for (at, new), old in zip(
        jax.tree.leaves_with_path(state), jax.tree.leaves(start), strict=True
    ):
        if (new.shape, new.dtype) != (old.shape, old.dtype):
            raise PrescaError(
                f"state{jax.tree_util.keystr(at)} is {_described(old)} after reset(key) and "
                f"{_described(new)} after {part}. Keep each field's shape and dtype."
            )


def _differing(first: dict[str, Any], second: dict[str, Any]) -> str | None:
    def is_close(a: Any, b: Any) -> bool:
        if jax.dtypes.issubdtype(jnp.asarray(a).dtype, jnp.floating):
            return bool(jnp.allclose(a, b, 1e-4, 1e-5, equal_nan=True))
        return bool(jnp.all(a == b))

    alike = {
        part: jax.tree.all(jax.tree.map(is_close, first[part], second[part])) for part in second
    }
    return next((part for part in alike if not alike[part]), None)


def _described(value: Any) -> str:
    is_array = hasattr(value, "dtype")
    return f"{value.dtype} {list(value.shape)}" if is_array else f"a {type(value).__name__}"


def _first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).partition(chr(10))[0].rstrip('.')}."
