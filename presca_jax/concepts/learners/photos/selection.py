"""Picks the point whose answer is expected to mend the most other pixels."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.special import expit, ndtr

from presca_jax.concepts.learners.photos.pixels import COLOUR
from presca_jax.concepts.learners.photos.pool import Pixels
from presca_jax.concepts.learners.photos.posterior import (
    EDGE,
    PRIOR_VARIANCE,
    SLIP,
    Posterior,
    probit_update,
)

_DRAWN, _CANDIDATES, _UNIFORM_SHARE = 1024, 64, 0.4
_HOMOGENEITY, _UNSURE_REACH = 2.0, 0.1


class PixelSample(NamedTuple):
    """Pixels that stand for all. Likely ones are drawn more often: a concept may be small."""

    rows: Int[np.ndarray, " drawn"]
    weight: Float[np.ndarray, " drawn"]
    mean: Float[np.ndarray, " drawn"]
    variance: Float[np.ndarray, " drawn"]
    """Of the score, with an answer's noise."""

    @property
    def chance(self) -> Float[np.ndarray, " drawn"]:
        """That it belongs in the mask."""
        return ndtr((self.mean - EDGE) / np.sqrt(self.variance))


def sample_pixels(posterior: Posterior, pixels: Pixels, rng: np.random.Generator) -> PixelSample:
    mean = posterior.mean(pixels.points)
    likely = ndtr(mean / np.sqrt(1 + 0.4 * PRIOR_VARIANCE)).astype(float) + 1e-9
    chance = (1 - _UNIFORM_SHARE) * likely / likely.sum() + _UNIFORM_SHARE / len(likely)
    rows = rng.choice(len(chance), _DRAWN, p=chance)
    variance = posterior.variance(pixels.points[rows]) + 1
    return PixelSample(rows, (1 / chance[rows]).astype(np.float32), mean[rows], variance)


def answerable(
    pixels: Pixels, rows: np.ndarray, asked: np.ndarray, unsure: np.ndarray
) -> Float[np.ndarray, " rows"]:
    """Low on edges and near points that got "not sure"; nearly zero at points already asked."""
    points, asked, unsure = (each[:, :-COLOUR] for each in (pixels.points[rows], asked, unsure))
    is_new = (points @ asked.T).max(axis=1, initial=0) < 1 - 1e-5
    like_unsure = np.exp(((points @ unsure.T).max(axis=1, initial=-1) - 1) / _UNSURE_REACH)
    off_edges = np.exp(_HOMOGENEITY * pixels.homogeneity[rows])
    return off_edges * is_new * (1 - like_unsure).clip(0) + 1e-9


def most_informative(
    posterior: Posterior,
    pixels: Pixels,
    sample: PixelSample,
    utility: np.ndarray,
    rng: np.random.Generator,
) -> int:
    """By expected error reduction (Roy and McCallum, 2001), among the doubtful drawn pixels."""
    doubt = sample.chance * (1 - sample.chance) * utility * rng.random(len(utility)) ** 0.5
    best = np.argsort(-doubt, kind="stable")[:_CANDIDATES]
    points, candidates = pixels.points[sample.rows], (sample.mean[best], sample.variance[best])
    covariance, errors = posterior.covariance(points[best], points), np.zeros(len(best))
    for sign in (1, -1):
        chance, slope, curvature = probit_update(*candidates, sign, SLIP)
        mean = sample.mean + covariance * slope[:, None]
        variance = (sample.variance - covariance**2 * curvature[:, None]).clip(1)
        errors += chance * (expit(-1.7 * np.abs(mean - EDGE) / np.sqrt(variance)) @ sample.weight)
    return int(sample.rows[best[np.argmax((errors.max() - errors + 1e-9) * utility[best])]])
