"""Takes patches' scores to a frame's own pixels, along its edges: the fast guided filter of He and
Sun (2015). Near each place, the score is fitted as a linear function of the colour."""

from typing import Any

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt8

from presca_jax.nn.accelerator import full_precision

_CELLS_A_PATCH, _RADIUS_CELLS, _RIDGE = 4, 1.6, 0.003
_TONE = (np.arange(256, dtype=np.float32) / 255) ** 0.6
"""Brings out edges in shadow."""


@full_precision()
def fit_colour_model(
    image: Float[Array, "h w 3"], scores: Float[Array, "rows columns"]
) -> Float[Array, "4 cells_down cells_across"]:
    """The weights of red, green and blue, and the constant. The image has values up to 255."""
    chex.assert_shape([image, scores], [(None, None, 3), (None, None)])
    shape = tuple(_CELLS_A_PATCH * side for side in scores.shape)
    toned = (image.astype(jnp.float32).clip(0).transpose(2, 0, 1) / 255) ** 0.6
    colour = jax.image.resize(toned, (3, *shape), "linear")
    score = jax.image.resize(scores, shape, "linear")
    down, across = map(_blur, shape)

    def local(values: Array) -> Array:
        return down @ values @ across.T

    mean, mean_score = local(colour), local(score)
    ridge = _RIDGE * (colour.mean(axis=0).var() + 1e-3) * jnp.eye(3)[..., None, None]
    spread = local(colour[:, None] * colour) - mean[:, None] * mean + ridge
    joint = local(colour * score) - mean * mean_score
    # By the adjugate, since a solver takes far longer over thousands of 3×3 systems.
    adjugate = jnp.cross(jnp.roll(spread, -1, 0), jnp.roll(spread, -2, 0), axis=1)
    weights = (adjugate * joint).sum(axis=1) / (adjugate[0] * spread[0]).sum(axis=0)
    return local(jnp.concatenate([weights, (mean_score - (weights * mean).sum(axis=0))[None]]))


def scores_at_pixels(model: Any, frame: UInt8[Any, "h w 3"]) -> Float[Any, "h w"]:
    """In JAX or, for frames of many sizes, in numpy."""
    tone = model.__array_namespace__().asarray(_TONE)
    height, width, _ = frame.shape

    def enlarged(cells: Any) -> Any:
        return _stretched(_stretched(cells.T, width).T, height)

    return sum((enlarged(model[n]) * tone[frame[..., n]] for n in range(3)), enlarged(model[3]))


def _blur(side: int) -> Float[np.ndarray, "side side"]:
    gaps = np.subtract.outer(np.arange(side), np.arange(side)) / _RADIUS_CELLS
    weights = np.exp(-(gaps**2) / 2) * (np.abs(gaps) < 4)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def _stretched(rows: Any, count: int) -> Any:
    at = ((np.arange(count) + 0.5) * len(rows) / count - 0.5).clip(0, len(rows) - 1)
    first, share = at.astype(int), (at % 1).astype(np.float32)[:, None]
    return rows[first] * (1 - share) + rows[np.minimum(first + 1, len(rows) - 1)] * share
