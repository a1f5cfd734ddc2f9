"""An observation, which may be a dict or a tuple of arrays, as one vector of named components."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, UInt8
from PIL import Image, ImageDraw

from presca_jax.envs.protocol import Environment
from presca_jax.errors import PrescaError

MAX_NUMBERS = 4096
"""Every state that is met keeps its observation, so a larger one is read as a frame instead."""
CHART_SHAPE, _CHARTED = (128, 256, 3), 10


class Part(NamedTuple):
    """One array of an observation."""

    path: tuple[str | int, ...]
    shape: tuple[int, ...]
    dtype: str
    classes: tuple[tuple[int, int], ...] = ()
    """Where each element is one of several classes, and so is one-hot: the first, and how many."""

    @property
    def size(self) -> int:
        return sum(count for _, count in self.classes) or math.prod(self.shape)

    @property
    def name(self) -> str:
        return ".".join(map(str, self.path)) or "observation"

    def taken_from(self, observation: Any) -> Any:
        for key in self.path:
            is_field = isinstance(key, str) and not isinstance(observation, Mapping)
            observation = getattr(observation, str(key)) if is_field else observation[key]
        return observation


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Layout:
    parts: tuple[Part, ...]
    skeleton: Any = dataclasses.field(default=0, compare=False)
    """An observation, with the number of each part in its place."""
    given_names: tuple[str, ...] = dataclasses.field(default=(), compare=False)
    """Of the first components."""

    @classmethod
    def like(cls, observation: Any) -> "Layout":
        """Its leaves need only shapes and dtypes."""
        leaves, tree = jax.tree.flatten_with_path(observation)
        parts = (Part(tuple(map(_plain, at)), leaf.shape, str(leaf.dtype)) for at, leaf in leaves)
        return cls(tuple(parts), jax.tree.unflatten(tree, range(len(leaves))))

    def named(self, names: Sequence[str] | None) -> "Layout":
        if names is None:
            return self
        if isinstance(names, str) or len(names) != self.size:
            raise PrescaError(
                f"observation_names must list a name for each of the {self.size} components of "
                f"the observation, {self}."
            )
        return dataclasses.replace(self, given_names=tuple(np.asarray(names, str).tolist()))

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)

    @property
    def names(self) -> tuple[str, ...]:
        own = (
            f"{p.name}[{n}]" if p.size > 1 else p.name for p in self.parts for n in range(p.size)
        )
        return self.given_names + tuple(own)[len(self.given_names) :]

    def __str__(self) -> str:
        each = [
            f"{part.name if part.path else 'an array'} {list(part.shape)}" for part in self.parts
        ]
        return ", ".join(each)

    def flatten(self, observation: Any, batch: tuple[int, ...] = ()) -> Any:
        """In NumPy, unless it is given JAX's arrays. One that is flat already stays as it is."""
        if isinstance(observation, list) and all(map(np.isscalar, observation)):
            observation = np.array(observation)
        is_traced = any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(observation))
        library: Any = jnp if is_traced else np
        if getattr(observation, "shape", None) == (*batch, self.size):
            return library.asarray(observation, np.float32)
        columns = []
        for part in self.parts:
            try:
                values = library.asarray(part.taken_from(observation), np.float32)
            except (LookupError, AttributeError, TypeError, ValueError):
                values = None
            if values is None or values.shape != (*batch, *part.shape):
                raise MisfitError(f"reads {self}, and not {_described(observation)}")
            values = values.reshape(*batch, -1)
            columns += [
                values[..., at, None]
                == np.arange(first, first + n, dtype=np.float32).reshape(*(1 for _ in batch), n)
                for at, (first, n) in enumerate(part.classes)
            ] or [values]
        return library.concatenate([each.astype(np.float32) for each in columns], axis=-1)

    def restore(self, vector: Any) -> Any:
        """As the environment gives it."""
        library: Any = jnp if isinstance(vector, jax.Array) else np
        arrays, start = [], 0
        for part in self.parts:
            values, start = vector[start : start + part.size], start + part.size
            if part.classes:
                firsts, counts = np.transpose(part.classes)
                hot = library.split(values, np.cumsum(counts)[:-1])
                values = firsts + library.stack([each.argmax() for each in hot])
            dtype = jax.dtypes.canonicalize_dtype(part.dtype) if library is jnp else part.dtype
            arrays.append(values.astype(dtype).reshape(part.shape)[()])
        return jax.tree.map(arrays.__getitem__, self.skeleton)


class MisfitError(PrescaError):
    """An observation has another shape. The message lacks its subject."""


def layout_of(env: Environment) -> Layout | None:
    """Of the environment's `observation`, if it has one that a concept can read."""
    observed: Any = env
    if not hasattr(env, "observation"):
        return None
    layout = getattr(env, "observation_layout", None) or Layout.like(
        jax.eval_shape(lambda: observed.observation(env.reset(jax.random.key(0))))
    )
    fits = 0 < layout.size <= MAX_NUMBERS
    return layout.named(getattr(env, "observation_names", None)) if fits else None


def _chart(
    vector: Float[np.ndarray, " components"], names: Sequence[str]
) -> UInt8[np.ndarray, "h w 3"]:
    """Stands in for a frame where none can be drawn: a bar for each of the first components."""
    (height, width, _), values = CHART_SHAPE, np.nan_to_num(vector[:_CHARTED])
    picture, pitch = Image.new("RGB", (width, height), "white"), height / len(values)
    pen, ends = ImageDraw.Draw(picture), width / 2 * (1 + np.tanh(np.arcsinh(values) / 2))
    for row, end in enumerate(ends):
        left, right = sorted((width / 2, end))
        pen.rectangle((left, row * pitch + 1, right, (row + 1) * pitch - 2), "#9ecae1")
        if names:
            pen.text(
                (2, (row + 0.5) * pitch), f"{names[row]}: {vector[row]:.3g}", "black", anchor="lm"
            )
    return np.asarray(picture)


def as_pictures(inputs: np.ndarray, names: Sequence[str] = ()) -> UInt8[np.ndarray, "n h w 3"]:
    """Frames as they are, and observations as charts."""
    if inputs.ndim != 2:
        return inputs
    return np.array([_chart(each, names) for each in inputs], np.uint8).reshape(-1, *CHART_SHAPE)


def _plain(key: Any) -> Any:
    return next(getattr(key, name) for name in ("key", "idx", "name") if hasattr(key, name))


def _described(observation: Any) -> str:
    arrays = jax.tree.map(lambda x: x if hasattr(x, "shape") else np.asarray(x), observation)
    return str(Layout.like(arrays)) or "nothing"
