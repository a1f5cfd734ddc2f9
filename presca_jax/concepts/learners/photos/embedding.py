"""Turns a backbone's tokens into unit vectors, among which a few answers reach far.

It is fitted without labels. Each patch is drawn toward its look-alikes, first in its own frame and
then over all frames, so that the patches of one kind of thing gather.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from scipy import sparse
from scipy.special import softmax

from presca_jax.concepts.learners.photos.pixels import Surface, fit_whitening, surface_of, unit
from presca_jax.nn.accelerator import full_precision

_COMPONENTS, _WHITENING, _CLUSTERS, _ROUNDS, _FITTED = 128, 0.15, 512, 4, 12_000
_IN_FRAME, _OVER_FRAMES, _DIFFUSION_STEPS = 0.1, 0.05, 3
"""The two temperatures, on cosines; and the steps of a random walk between clusters."""
_PULLS = np.array([0.3, 0.6], np.float32)


class Embedding(NamedTuple):
    mean: Float[Array, " width"]
    axes: Float[Array, "width components"]
    clusters: Float[Array, "clusters components"]
    diffused: Float[Array, "clusters components"]
    """Where a random walk from each cluster ends, on average."""
    pulls: Float[Array, "2"]
    """How far a patch is drawn in its own frame, and over all frames."""
    whitening: Float[Array, "3 3"]
    """Of colours."""

    @full_precision()
    def __call__(self, tokens: Float[Array, "rows columns width"], image: Array) -> Surface:
        chex.assert_shape(tokens, (None, None, len(self.mean)))
        points = _projected(self.mean, self.axes, tokens, self.pulls[0])
        pull = jax.nn.softmax(points @ self.clusters.T / _OVER_FRAMES) @ self.diffused
        patches = unit(points + self.pulls[1] * unit(pull)).reshape(*tokens.shape[:2], -1)
        return surface_of(patches, image, self.whitening)


embed = jax.jit(Embedding.__call__)


def fit_embedding(
    frames: Sequence[Float[np.ndarray, "rows columns width"]], images: Sequence[np.ndarray]
) -> Embedding:
    rng = np.random.default_rng(0)
    tokens = np.concatenate([each.reshape(-1, each.shape[-1]) for each in frames])
    tokens = unit(rng.permutation(tokens)[:_FITTED].astype(np.float32))
    mean = tokens.mean(axis=0)
    variance, axes = np.linalg.eigh((tokens - mean).T @ (tokens - mean) / len(tokens))
    axes = axes[:, -_COMPONENTS:] / variance[-_COMPONENTS:].clip(1e-6) ** _WHITENING
    points = np.concatenate([_projected(mean, axes, each, _PULLS[0]) for each in frames])
    points = rng.permutation(points)[:_FITTED]
    clusters = points[:_CLUSTERS]
    for _ in range(_ROUNDS):
        members = (points @ clusters.T).argmax(axis=1), np.arange(len(points))
        ones = np.ones(len(points), np.float32)
        sums = sparse.coo_array((ones, members), (len(clusters), len(points))) @ points
        clusters = unit(sums + 1e-3 * clusters)
    # Denormal numbers would make the next product many times slower.
    shares = softmax(points @ clusters.T / _OVER_FRAMES, axis=1).clip(1e-12)
    walk = shares.T @ shares
    walk = np.linalg.matrix_power(np.float64(walk / walk.sum(axis=1)[:, None]), _DIFFUSION_STEPS)
    diffused, whitening = np.float32(walk @ clusters), fit_whitening(images)
    return Embedding(mean, axes, clusters, diffused, _PULLS, whitening)  # type: ignore[arg-type]


@jax.jit
@full_precision()
def _projected(mean: Any, axes: Any, tokens: Any, pull: Any) -> Float[Array, "patches components"]:
    points = unit((unit(tokens.reshape(-1, len(mean)).astype(jnp.float32)) - mean) @ axes)
    others = ~jnp.eye(len(points), dtype=bool)
    return unit(
        points + pull * jax.nn.softmax(points @ points.T / _IN_FRAME, where=others) @ points
    )
