"""Picks the point whose answer is expected to mend the most other patches."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.special import expit, ndtr

from presca_jax.concepts.learners.photos.pool import Patches
from presca_jax.concepts.learners.photos.posterior import (
    EDGE,
    PRIOR_VARIANCE,
    SLIP,
    Posterior,
    probit_update,
)

_DRAWN, _CANDIDATES, _UNIFORM_SHARE = 1024, 64, 0.4
_HOMOGENEITY, _UNSURE_REACH = 4.0, 0.1


class PatchSample(NamedTuple):
    """Patches that stand for all. Likely ones are drawn more often: a concept may be small."""

    rows: Int[np.ndarray, " drawn"]
    weight: Float[np.ndarray, " drawn"]
    mean: Float[np.ndarray, " drawn"]
    variance: Float[np.ndarray, " drawn"]
    """Of the score, with an answer's noise."""

    @property
    def chance(self) -> Float[np.ndarray, " drawn"]:
        return ndtr(self.mean / np.sqrt(self.variance))


def sample_patches(posterior: Posterior, patches: Patches, rng: np.random.Generator) -> PatchSample:
    mean = posterior.mean(patches.points)
    likely = ndtr(mean / np.sqrt(1 + 0.4 * PRIOR_VARIANCE)).astype(float) + 1e-9
    chance = (1 - _UNIFORM_SHARE) * likely / likely.sum() + _UNIFORM_SHARE / len(likely)
    rows = rng.choice(len(chance), _DRAWN, p=chance)
    variance = posterior.variance(patches.points[rows]) + 1
    return PatchSample(rows, (1 / chance[rows]).astype(np.float32), mean[rows], variance)


def answerable(
    patches: Patches, rows: np.ndarray, asked: np.ndarray, unsure: np.ndarray
) -> Float[np.ndarray, " rows"]:
    """Low on edges and near points that got "not sure"; nearly zero at points already asked."""
    points = patches.points[rows]
    is_new = (points @ asked.T).max(axis=1, initial=0) < 1 - 1e-5
    like_unsure = np.exp(((points @ unsure.T).max(axis=1, initial=-1) - 1) / _UNSURE_REACH)
    off_edges = np.exp(_HOMOGENEITY * patches.homogeneity[rows])
    return off_edges * is_new * (1 - like_unsure).clip(0) + 1e-9


def most_informative(
    posterior: Posterior,
    patches: Patches,
    sample: PatchSample,
    utility: np.ndarray,
    rng: np.random.Generator,
) -> int:
    """By expected error reduction (Roy and McCallum, 2001), among the doubtful drawn patches."""
    doubt = sample.chance * (1 - sample.chance) * utility * rng.random(len(utility)) ** 0.5
    best = np.argsort(-doubt, kind="stable")[:_CANDIDATES]
    points, candidates = patches.points[sample.rows], (sample.mean[best], sample.variance[best])
    covariance, errors = posterior.covariance(points[best], points), np.zeros(len(best))
    for sign in (1, -1):
        chance, slope, curvature = probit_update(*candidates, sign, SLIP)
        mean = sample.mean + covariance * slope[:, None]
        variance = (sample.variance - covariance**2 * curvature[:, None]).clip(1)
        errors += chance * (expit(-1.7 * np.abs(mean - EDGE) / np.sqrt(variance)) @ sample.weight)
    return int(sample.rows[best[np.argmax((errors.max() - errors + 1e-9) * utility[best])]])
