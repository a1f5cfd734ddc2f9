"""The distinct pictures that can be asked about, and how often play shows each."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, UInt8

from presca_jax.concepts.learners.frugal.prior import Edges
from presca_jax.concepts.learners.protocol import LearningProblem
from presca_jax.concepts.sources.protocol import Ids

MAX_PICTURES, _HASHED, _RISES = 5000, 15_000, 200


class Pool(NamedTuple):
    ids: Ids
    """A frame for each picture."""
    weight: Float[np.ndarray, " pictures"]
    """Half by how often play shows it, and half evenly, since an agent will play otherwise."""
    edges: Edges
    moments: Ids
    picture_of: Int[np.ndarray, " moments"]
    episode_of: Int[np.ndarray, " moments"]
    """Every frame that shows one of the pictures, with which one, and an episode that it is in."""


def sample_pool(
    problem: LearningProblem,
    rng: np.random.Generator,
    fingerprints: Callable[[Ids], np.ndarray] | None = None,
    wanted: Ids | None = None,
) -> Pool:
    """The frames of random distinct transitions. Those that are `wanted`, or reach the known
    concept, go first. Frames with equal `fingerprints`, by default of pixels, are one picture.
    """
    source = problem.source
    before, after, episode = source.history
    size = source.seen[-1] + 1
    pairs = np.stack(np.divmod(rng.permutation(np.unique(before * size + after)), size), axis=1)
    if problem.known is not None:
        known: Bool[np.ndarray, " ids"] = np.zeros(size, bool)
        known[source.seen] = problem.known(source.seen)
        pairs = np.concatenate([pairs[known[pairs[:, 1]] & ~known[pairs[:, 0]]][:_RISES], pairs])
    ids = _in_order(pairs.ravel() if wanted is None else np.append(wanted, pairs))[0][:_HASHED]
    prints = fingerprints(ids) if fingerprints else source.look(_fingerprint, None, ids)
    _, first, picture = _in_order(prints.view(np.uint64).ravel())
    moments, picture = ids[picture < MAX_PICTURES], picture[picture < MAX_PICTURES]
    row_of = np.full(size, -1)
    row_of[moments] = picture
    visits = np.bincount(picture, np.bincount(np.append(before, after), minlength=size)[moments])
    ends = row_of[pairs]
    ends = ends[(ends >= 0).all(axis=1) & (ends[:, 0] != ends[:, 1])]
    ends = ends[_in_order(ends[:, 0] * MAX_PICTURES + ends[:, 1])[1]]
    weight = (visits / visits.sum() + 1 / len(visits)) / 2
    episode_of = np.zeros(size, int)
    episode_of[before] = episode_of[after] = episode
    return Pool(
        ids[first[:MAX_PICTURES]], weight, Edges(*ends.T), moments, picture, episode_of[moments]
    )


def _in_order(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `np.unique` with indices and inverse, but in the order of first appearance."""
    _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return values[first[order]], first[order], np.argsort(order)[inverse]


def _fingerprint(_: None, frame: UInt8[Array, "h w 3"]) -> Array:
    factors = np.random.default_rng(0).integers(2**32, size=(2, frame.size), dtype=np.uint32)
    return jnp.stack([(frame.ravel() * each).sum(dtype=jnp.uint32) for each in factors])
