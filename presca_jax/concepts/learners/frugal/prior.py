"""What costs no question: concepts last through transitions, and causes precede their effects."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from presca_jax.concepts.learners.frugal.extents import Extents

Weights = Float[np.ndarray, " candidates"]

WRONG_CAUSE = 0.03
_SAMPLED_EDGES, _CLUSTERS, _SEEDS = 3000, 24, 64
_MISS_COST = 15.0


class Edges(NamedTuple):
    """The distinct transitions that change the frame, in random order."""

    before: Int[np.ndarray, " edges"]
    after: Int[np.ndarray, " edges"]

    def seeds(self, effect: Bool[np.ndarray, " frames"]) -> Int[np.ndarray, " seeds"]:
        """Section 4.1: frames just before the effect turns true."""
        return self.before[effect[self.after] & ~effect[self.before]][:_SEEDS]


class Cluster(NamedTuple):
    """The seeds that follow from one reading of what the concept's effect looks like."""

    weight: float
    seeds: Int[np.ndarray, " seeds"]


def plausibility(extent: Extents, edges: Edges | None, strength: float | Weights = 1.5) -> Weights:
    """Section 3.2 as a prior: concepts are local in time, and seldom true of most frames."""
    rate = extent.rate
    rarity = np.where(rate > 0.6, 0.2, 1.0)
    if edges is None:
        return rarity
    before, after = (extent.at(rows[:_SAMPLED_EDGES]) for rows in edges)
    flips = (before ^ after).sum(axis=0, dtype=np.int32)
    restlessness = (flips + 0.5) / len(before) / (2 * rate * (1 - rate))
    return rarity * np.where(flips == 0, 1.0, (0.05 + restlessness) ** -strength)


def coverage(extent: Extents, cluster: Cluster) -> Weights:
    return extent.at(cluster.seeds).mean(axis=0)


def causal_fit(
    extent: Extents, clusters: Sequence[Cluster], *, is_sole_cause: bool
) -> Float[np.ndarray, "clusters candidates"]:
    """A sole cause covers all the seeds. One cause among several covers a part of them."""
    covered = np.stack([coverage(extent, cluster) for cluster in clusters])
    if is_sole_cause:
        fit = np.exp(-_MISS_COST * (1 - covered))
    else:
        fit = np.select([covered < 0.1, covered > 0.9], [1e-3, 0.2], 1.0)
    return fit / np.sqrt(extent.rate)


class CausalPrior(NamedTuple):
    """Turns candidates' plain prior into their prior as the cause of the next concept."""

    clusters: Sequence[Cluster]
    is_sole_cause: bool
    scale: Float[np.ndarray, " clusters"]

    @classmethod
    def create(
        cls, extent: Extents, plain: Weights, clusters: Sequence[Cluster], *, is_sole_cause: bool
    ) -> "CausalPrior":
        totals = causal_fit(extent, clusters, is_sole_cause=is_sole_cause) @ plain
        weights = np.array([cluster.weight for cluster in clusters])
        return cls(clusters, is_sole_cause, weights / weights.sum() / np.maximum(totals, 1e-3))

    def factor(self, extent: Extents) -> Weights:
        fit = self.scale @ causal_fit(extent, self.clusters, is_sole_cause=self.is_sole_cause)
        return (1 - WRONG_CAUSE) * fit + WRONG_CAUSE

    def uncovered(self, holds: Bool[np.ndarray, " frames"]) -> Int[np.ndarray, " seeds"]:
        """Frames before the effect that lack the concept, if too many for the cause to be right."""
        seeds = max((each.seeds for each in self.clusters), key=lambda seeds: holds[seeds].mean())
        is_enough = holds[seeds].mean() >= (0.8 if self.is_sole_cause else 0.02)
        return seeds[:0] if is_enough else seeds[~holds[seeds]]


def follow_chain(
    extent: Extents,
    plain: Weights,
    edges: Edges,
    known: Bool[np.ndarray, " frames"],
    sole_causes: Sequence[bool],
    *,
    cluster: bool,
) -> CausalPrior | None:
    """Walks from the known concept back to the target, asking about no concept in between.

    Each likely reading of an intermediate concept yields its own cluster of seeds for the concept
    before it. Without `cluster`, only the likeliest reading is kept.
    """
    clusters, prior = [Cluster(1.0, edges.seeds(known))], None
    for is_sole_cause in reversed(sole_causes):
        if prior is not None:
            belief = plain * prior.factor(extent)
            best = np.argsort(-belief, kind="stable")[: _CLUSTERS if cluster else 1]
            clusters = [Cluster(belief[each], edges.seeds(extent.of(each))) for each in best]
        if not (clusters := [each for each in clusters if len(each.seeds)]):
            return None
        prior = CausalPrior.create(extent, plain, clusters, is_sole_cause=is_sole_cause)
    return prior
