"""On a lattice: the kind of tile in each cell, and which way the agent faces."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, UInt8

from presca_jax.concepts.scenes.lattice import Grid
from presca_jax.concepts.scenes.palette import COLOUR_LABELS
from presca_jax.concepts.scenes.things import (
    WORD,
    Thing,
    colour_name,
    groups,
    prototypes,
    squared_gaps,
)
from presca_jax.concepts.sources.protocol import Frames

_SIDE, _FITTED_CELLS = 8, 30_000


def patches_of(grid: Grid, frame: Any) -> UInt8[Any, "*batch rows columns side side 3"]:
    stride = -(-grid.rows.shape[1] // _SIDE)
    picked = frame[..., grid.rows[:, ::stride], :, :][..., grid.columns[:, ::stride], :]
    return picked.swapaxes(-4, -3)


def looks_of(patches: Any) -> tuple[Any, Any]:
    """A patch's colours; and its pattern, which is the same in any light."""
    colours = patches.astype(np.float32) / 255
    grey = colours.sum(axis=-1).reshape(*patches.shape[:-3], -1)
    grey = grey - grey.mean(axis=-1, keepdims=True)
    pattern = grey / ((grey**2).sum(axis=-1, keepdims=True) + 1e-4 * grey.shape[-1]) ** 0.5
    return colours.reshape(*patches.shape[:-3], -1) / grey.shape[-1] ** 0.5, pattern


class Tiles(NamedTuple):
    """A prototype for each kind of tile, in each of the two looks."""

    colours: Float[Array, "kinds features"]
    patterns: Float[Array, "kinds features"]

    def __call__(self, patches: UInt8[Array, "rows columns side side 3"]) -> Array:
        """Two words for each cell, with one bit set in each."""
        kinds = [
            squared_gaps(look.reshape(-1, look.shape[-1]), known).argmin(axis=1)  # type: ignore[arg-type]
            for look, known in zip(looks_of(patches), self, strict=True)
        ]
        return (jnp.uint32(1) << jnp.stack(kinds).astype(jnp.uint32)).reshape(2, *patches.shape[:2])


def fit_tiles(grid: Grid, frames: Frames, rng: np.random.Generator) -> tuple[Tiles, list[Thing]]:
    patches = patches_of(grid, frames[: _FITTED_CELLS // (len(grid.rows) * len(grid.columns))])
    patches = np.ascontiguousarray(patches.reshape(-1, *patches.shape[3:]))
    flat = patches.reshape(len(patches), -1)
    _, first, counts = np.unique(flat.view(f"V{flat.shape[1]}"), True, return_counts=True)
    known, things = [], []
    for word, look in enumerate(looks_of(patches[first])):
        chosen = prototypes(look, counts, most=WORD, close=(0.03, 0.3)[word], rng=rng)
        known.append(look[chosen])
        colours = patches[first[chosen]].mean(axis=(1, 2))
        for members, weight in groups(look[chosen]):
            labels = COLOUR_LABELS + WORD * word + np.flatnonzero(members)
            name = f"a kind of {colour_name(colours[members][0])} tile"
            things.append(Thing(frozenset(labels.tolist()), weight, name))
    return Tiles(*known), things


def pose_of(patch: Any) -> Any:
    """What the agent's heading is read from."""
    colours, pattern = looks_of(patch)
    return (np if isinstance(patch, np.ndarray) else jnp).concatenate([colours, pattern], axis=-1)


class Compass(NamedTuple):
    """The agent faces the way in which it has just moved whenever it looked like this."""

    weights: Float[Array, "features 4"]
    bias: Float[Array, "4"]

    def __call__(self, patch: Any) -> Int[Array, "*batch"]:
        return (pose_of(patch) @ self.weights + self.bias).argmax(axis=-1)


def fit_compass(
    patches: UInt8[np.ndarray, "moves side side 3"], headings: Int[np.ndarray, " moves"]
) -> Compass | None:
    """By ridge regression. `None` unless it foretells the moves that it was not fitted to."""

    def fitted(rows: Any) -> Compass:
        x, y = pose_of(patches[rows]), np.eye(4, dtype=np.float32)[headings[rows]]
        centred = x - x.mean(axis=0)
        ridge = 0.05 * np.eye(x.shape[1], dtype=np.float32)
        weights = np.linalg.solve(centred.T @ centred + ridge, centred.T @ y)
        return Compass(weights, y.mean(axis=0) - x.mean(axis=0) @ weights)  # type: ignore[arg-type]

    if (np.bincount(headings, minlength=4) >= 4).sum() < 3:
        return None
    is_held_out = np.arange(len(headings)) % 4 == 0
    foretold = fitted(~is_held_out)(patches[is_held_out]) == headings[is_held_out]
    return fitted(slice(None)) if foretold.mean() >= 0.8 else None
