"""Gymnasium's observations, as an agent reads them. Importing this imports Gymnasium."""

import dataclasses
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from presca_jax.envs.observations import MAX_NUMBERS, Layout, Part
from presca_jax.errors import PrescaError


@dataclasses.dataclass(frozen=True)
class Flattened:
    """As one vector, in which a Discrete is one-hot. Parts that are not numbers are left out."""

    space: Any

    def __call__(self, observation: Any) -> Any:
        return spaces.flatten(_numeric(self.space), observation)

    def fits(self) -> bool:
        return 0 < _size(_numeric(self.space)) <= MAX_NUMBERS

    def is_vector(self) -> bool:
        """Whether it measures something, and holds no image."""
        parts = layout_of_space(self.space).parts if self.fits() else ()
        return any(not p.classes for p in parts) and all(len(p.shape) < 3 for p in parts)


def layout_of_space(space: Any) -> Layout:
    """In the order of `Flattened`."""
    parts: list[Part] = []

    def skeleton(space: Any, *path: Any) -> Any:
        if inner := {k: skeleton(p, *path, k) for k, p in _parts(_numeric(space)).items()}:
            return tuple(inner.values()) if isinstance(space, spaces.Tuple) else inner
        counts = space.n if isinstance(space, spaces.Discrete) else getattr(space, "nvec", [])
        classes = zip(
            np.ravel(getattr(space, "start", [])).tolist(), np.ravel(counts).tolist(), strict=True
        )
        parts.append(Part(path, space.shape or (), str(space.dtype), tuple(classes)))
        return len(parts) - 1

    tree = skeleton(space)
    return Layout(tuple(parts), tree)


def documented_names(env: Any) -> tuple[str, ...]:
    """Its own `observation_names`, or those in its docstring's table, as Gymnasium's have."""
    inner = env.unwrapped
    if env.observation_space != inner.observation_space:
        return ()
    own = getattr(inner, "observation_names", None)
    if isinstance(own, list | tuple) and len(own) == _size(inner.observation_space):
        return tuple(own)
    table = re.search(r"\| *Num *\| *Observation.*(\n *\|.*)+", type(inner).__doc__ or "")
    names = re.findall(r"^ *\| *\d+ *\| *(.*?) *\|", table[0] if table else "", re.MULTILINE)
    structure = getattr(inner, "observation_structure", {})
    is_whole = inner.observation_space.shape == (len(names),)
    is_start = structure.get("qpos", 0) + structure.get("qvel", -1) == len(names)
    if not (is_whole or is_start):
        return ()
    return tuple(f"the {name.replace('`', '').lower()}" for name in names)


@dataclasses.dataclass(frozen=True)
class Observations:
    space: Any
    read: Callable[[Any], Any] | None
    """Gives what the agent acts on: a vector or a frame. `None` if an observation lacks that."""
    is_custom: bool

    def __str__(self) -> str:
        numeric = _numeric(self.space)
        described = str(numeric) if _size(numeric) else type(numeric).__name__
        return described + " through observation=" * self.is_custom

    def read_all(self, observation: Any) -> tuple[np.ndarray, bool]:
        """A row for each observation, and whether they came as a batch."""
        assert self.read is not None
        try:
            batch = _batch_shape(self.space, observation)
            items = (_item(self.space, observation, at) for at in range(sum(batch)))
            return np.stack([*map(self.read, items if batch else [observation])]), bool(batch)
        except (LookupError, TypeError, ValueError) as error:
            raise PrescaError(
                f"Give one observation of {self}, or a batch of them: {error}."
            ) from error


def _numeric(space: Any) -> Any:
    if not isinstance(space, spaces.Dict):
        return space
    return spaces.Dict([(key, part) for key, part in space.items() if _size(part)])


def _size(space: Any) -> int:
    try:
        return spaces.flatdim(space)
    except (NotImplementedError, ValueError):  # such as MiniGrid's mission, which is a sentence
        return 0


def _parts(space: Any) -> dict[Any, Any]:
    if isinstance(space, spaces.Tuple):
        return dict(enumerate(space))
    return dict(space) if isinstance(space, spaces.Dict) else {}


def _batch_shape(space: Any, observation: Any) -> tuple[int, ...]:
    if parts := _parts(_numeric(space)):
        key = next(iter(parts))
        return _batch_shape(parts[key], observation[key])
    if space.shape not in ((shape := np.shape(observation)), shape[1:]):
        raise ValueError(f"this has the shape {shape}")
    return () if shape == space.shape else shape[:1]


def _item(space: Any, batch: Any, at: int) -> Any:
    items = {key: _item(part, batch[key], at) for key, part in _parts(space).items()}
    return tuple(items.values()) if isinstance(space, spaces.Tuple) else items or batch[at]
