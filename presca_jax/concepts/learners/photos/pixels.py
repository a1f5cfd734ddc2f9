"""Describes single pixels, which are finer than the backbone's patches.

A pixel takes the mean of the patches near it, each weighted by how much of that patch has the
pixel's colour: joint bilateral upsampling (Kopf and others, 2007). Its own colour is kept beside
that, so that a leaf differs from the soil that shows through it.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from presca_jax.nn.accelerator import full_precision

CELLS = 6
"""Along a side of a patch. A mask has one value for each."""
COLOUR = 4
"""The last so many numbers of a point: its whitened colour, and a 1 if that is known."""
_SWATCHES, _REACH, _SPREAD, _COLOUR_SPREAD = 3, 2, 1.2, 0.08
"""The colours along a side of a patch; how many patches away a pixel looks, and the deviation of
their weight, in patches and in colour."""
_AROUND = np.mgrid[-_REACH : _REACH + 1, -_REACH : _REACH + 1].reshape(2, -1).T
_OPPONENTS = np.array([[1, 6, 3], [1, -6, 3], [1, 0, -6]], np.float32) / 3
"""Lightness, red against green, and yellow against blue."""
_TONE, _COLOUR_NOISE = 0.6, 0.02


class Surface(NamedTuple):
    """All that is needed of one frame. Its methods work in numpy and in JAX."""

    patches: Float[Any, "rows columns components"]
    colours: Float[Any, "cells_down cells_across 3"]
    swatches: Float[Any, "rows columns swatches 3"]
    whitening: Float[Any, "3 3"]

    def points(self, cells: Any) -> Float[Any, "groups members point"]:
        """`cells` is `[groups, members, 2]`. The members of a group lie in one patch."""
        xp, sides = self.patches.__array_namespace__(), np.array(self.patches.shape[:2])
        near = (cells[:, :1] // CELLS + _AROUND).clip(0, sides - 1)
        colours, at = self.colours[cells[..., 0], cells[..., 1]], (near[..., 0], near[..., 1])
        swatches, places = self.swatches[at][:, None], (cells + 0.5) / CELLS - 0.5
        unlike: Any = sum((colours[..., n, None, None] - swatches[..., n]) ** 2 for n in range(3))
        alike = xp.exp(-(unlike / (2 * _COLOUR_SPREAD**2)).clip(max=30)).mean(axis=-1) + 1e-3
        apart = ((places[:, :, None] - near[:, None]) ** 2).sum(axis=-1).astype(np.float32)
        mixed = unit((alike * xp.exp(-apart / (2 * _SPREAD**2))) @ self.patches[at])
        is_known = xp.ones_like(colours[..., :1])
        return xp.concat([mixed, colours @ self.whitening, is_known], axis=-1)

    def cells_at(self, places: Any) -> np.ndarray:
        """From shares of the frame's sides."""
        return np.multiply(places, self.colours.shape[:2]).astype(int)

    def all_points(self) -> Float[Any, "cells_down cells_across point"]:
        xp, (rows, columns, _) = self.patches.__array_namespace__(), self.patches.shape
        corners, within = (
            xp.indices(each).reshape(2, -1).T for each in ((rows, columns), (CELLS,) * 2)
        )
        points = self.points(CELLS * corners[:, None] + within[None])
        by_patch = points.reshape(rows, columns, CELLS, CELLS, -1)
        return by_patch.swapaxes(1, 2).reshape(rows * CELLS, columns * CELLS, -1)


@full_precision()
def surface_of(patches: Array, image: Float[Array, "h w 3"], whitening: Array) -> Surface:
    """The image has values up to 255."""
    rows, columns, _ = patches.shape
    colours = jax.image.resize(
        _colours(jnp.asarray(image)), (rows * CELLS, columns * CELLS, 3), "linear"
    )
    blocks = colours.reshape(rows, _SWATCHES, -1, columns, _SWATCHES, CELLS // _SWATCHES, 3)
    swatches = blocks.mean(axis=(2, 5)).swapaxes(1, 2).reshape(rows, columns, -1, 3)
    return Surface(patches, colours, swatches, whitening)


def fit_whitening(images: Sequence[np.ndarray]) -> Float[np.ndarray, "3 3"]:
    """Brings out the differences of colour that are rare in these frames."""
    colours = np.concatenate([_colours(each[::8, ::8]).reshape(-1, 3) for each in images])
    spread = np.cov(colours.T) + _COLOUR_NOISE**2 * np.eye(3)
    return np.linalg.cholesky(np.linalg.inv(spread)).astype(np.float32)


def unit(vectors: Any) -> Any:
    return vectors / ((vectors * vectors).sum(axis=-1, keepdims=True) + 1e-12) ** 0.5


def _colours(image: Any) -> Any:
    """The tone curve brings out edges in shadow."""
    return (image.astype(np.float32).clip(0) / 255) ** _TONE @ _OPPONENTS
