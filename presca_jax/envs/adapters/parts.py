"""What the adapters share."""

import importlib
import os
from types import ModuleType
from typing import Any

import numpy as np

from presca_jax.errors import PrescaError


def require(package: str, extra: str = "") -> ModuleType:
    """Imports a package that comes with an extra, by default of the same name."""
    try:
        return importlib.import_module(package)
    except ModuleNotFoundError as error:
        extra = extra or package
        raise PrescaError(
            f'This needs the {extra} extra. In the repository: pip install ".[{extra}]"'
        ) from error


def quieten_pygame() -> None:
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # else pygame.init() catches SIGTERM
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")  # else it seeks a sound card for each copy


def actions_of(space: Any) -> dict[str, Any]:
    """The protocol's `action_names` and, for a Box, its `action_bounds`.

    Gymnasium and gymnax each have classes of these names. MultiBinary has an `n` too.
    """
    kinds = {kind.__name__ for kind in type(space).__mro__}
    if "Discrete" in kinds:
        return {"action_names": tuple(f"action_{number}" for number in range(int(space.n)))}
    if "Box" not in kinds:
        raise PrescaError(
            f"The actions must be Discrete or a Box, and these are {type(space).__name__}."
        )
    low, high = (
        np.broadcast_to(np.asarray(bound, np.float32), space.shape).ravel()
        for bound in (space.low, space.high)
    )
    if not np.isfinite([low, high]).all():
        raise PrescaError("Continuous actions need finite bounds, for random play to draw from.")
    names = tuple(f"action_{number}" for number in range(len(low)))
    return {"action_names": names, "action_bounds": (low, high)}


def goal_parts(has_goal: bool | None, *, is_told: bool, is_score: bool) -> dict[str, bool]:
    """The protocol's `has_goal`. Success is never guessed: untold, only the return is reported.

    `is_told` if something says which endings succeed, and `is_score` if it is known that none do.
    """
    if has_goal and not is_told:
        raise PrescaError(
            "Nothing says which endings of this environment reach a goal. Give the adapter "
            "succeeded=, or leave has_goal out."
        )
    is_unknown = has_goal is None and not (is_told or is_score)
    return {"has_goal": is_told if has_goal is None else has_goal, "is_goal_unknown": is_unknown}


def given(**parts: Any) -> dict[str, Any]:
    """An optional part that is not given must be absent, since callers ask `hasattr`."""
    return {name: part for name, part in parts.items() if part is not None}
