"""The other wrappers of a Gymnasium environment, which may repeat its steps or reset it."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import gymnasium

from presca_jax.errors import PrescaError

_KEEP_THE_LAST_INFO = ("gymnasium.", "stable_baselines3.")
"""Their wrappers that repeat an action add up its rewards, and pass on only its last `info`."""


@contextlib.contextmanager
def around_each(env: gymnasium.Env, method: str, call: Callable[..., Any]) -> Iterator[None]:
    """Meanwhile, each `step` or `reset` that reaches the unwrapped `env` is made by `call`, which
    gets it as a function of no arguments."""
    base = env.unwrapped
    inner, was_own = getattr(base, method), method in vars(base)

    @functools.wraps(inner)
    def watched(*arguments: Any, **options: Any) -> Any:
        return call(functools.partial(inner, *arguments, **options))

    setattr(base, method, watched)
    try:
        yield
    finally:
        setattr(base, method, inner) if was_own else delattr(base, method)


def calling_steps(env: gymnasium.Env) -> list[tuple[Any, FrameType]]:
    """The wrappers around `env` whose `step` is now calling its own, from the inside out.

    A wrapper has no link to those around it, so only the call stack shows them.
    """
    found: list[tuple[Any, FrameType]] = []
    frame, base = inspect.currentframe(), env.unwrapped
    while frame := frame and frame.f_back:
        owner = frame.f_locals.get("self") if frame.f_code.co_name == "step" else None
        if isinstance(owner, gymnasium.Wrapper) and owner is not env and owner.unwrapped is base:
            found.append((owner, frame))
    return found


def is_repeated(now: list[tuple[Any, FrameType]], last: list[tuple[Any, FrameType]]) -> bool:
    """Whether two steps are parts of one step of a wrapper, which will drop the first's `info`."""
    wrapper = next((wrapper for wrapper, frame in now if (wrapper, frame) in last), None)
    if wrapper is not None and not type(wrapper).step.__module__.startswith(_KEEP_THE_LAST_INFO):
        name = type(wrapper).__name__
        raise PrescaError(
            f"{name} takes several steps of the constrained environment at once, and may lose "
            f"their costs. Put it inside: constrain({name}(env), ...)."
        )
    return wrapper is not None


def is_out_of_time(callers: list[tuple[Any, FrameType]]) -> bool:
    """Whether a `TimeLimit` among them will truncate the episode after this call of its own."""
    limits = (each for each, _ in callers if isinstance(each, gymnasium.wrappers.TimeLimit))
    return any((each._elapsed_steps or 0) + 1 >= each._max_episode_steps for each in limits)
