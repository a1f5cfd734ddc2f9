"""A Gaussian process over embedded pixels, fitted to yes and no by expectation propagation.

An answer is yes where the latent score, plus noise, is positive; unless the teacher slips. The
algorithm is that of Rasmussen and Williams, section 3.6, with all sites updated at once.
"""

from typing import Any, NamedTuple

import chex
import numpy as np
from jaxtyping import Bool, Float
from scipy.special import log_ndtr

from presca_jax.concepts.learners.photos.pixels import COLOUR

PRIOR_MEAN, SLIP = -2.0, 0.08
EDGE = -0.75
"""The score at which a mask begins. IoU is highest where doubtful patches are counted in."""
_AMPLITUDE, _CONSTANT, _COLOUR_AMPLITUDE, _COLOUR_REACH = 16.0, 0.3, 2.4, 3.0
PRIOR_VARIANCE = _AMPLITUDE + _CONSTANT + _COLOUR_AMPLITUDE
_SWEEPS, _DAMPING = 16, 0.3
_CORRECTION_SLIP, _CORRECTION_NOISE, _CORRECTION_MARGIN = 1e-300, 0.05, 1.5


class Evidence(NamedTuple):
    points: Float[np.ndarray, "answers point"]
    said: Bool[np.ndarray, " answers"]
    is_correction: Bool[np.ndarray, " answers"]
    """These are taken to be right, and the mask must follow them."""

    def __or__(self, other: "Evidence") -> "Evidence":
        return Evidence(*map(np.concatenate, zip(self, other, strict=True)))


def kernel(first: Any, second: Any) -> Any:
    """Between two sets of points, in numpy or in JAX: a term for looks, and one for colour."""
    cosines = first[..., :-COLOUR] @ second[:, :-COLOUR].T
    exp = cosines.__array_namespace__().exp
    unlike = sum((first[..., n, None] - second[:, n]) ** 2 for n in range(-COLOUR, -1))
    alike = exp((0.1**0.5 - (unlike + 0.1) ** 0.5) / _COLOUR_REACH)
    are_known = first[..., -1:] * second[:, -1]
    return _AMPLITUDE * exp(cosines - 1) + _COLOUR_AMPLITUDE * are_known * alike + _CONSTANT


class Posterior(NamedTuple):
    evidence: Evidence
    weights: Float[np.ndarray, " answers"]
    precision: Float[np.ndarray, "answers answers"]
    """What the answers take from the prior's covariance is this, between two rows of the kernel."""

    def mean(self, points: np.ndarray) -> Float[np.ndarray, " points"]:
        return kernel(points, self.evidence.points) @ self.weights + np.float32(PRIOR_MEAN)

    def variance(self, points: np.ndarray) -> Float[np.ndarray, " points"]:
        near = kernel(points, self.evidence.points)
        return (PRIOR_VARIANCE - (near @ self.precision * near).sum(axis=1)).clip(1e-4)

    def covariance(
        self, first: np.ndarray, second: np.ndarray
    ) -> Float[np.ndarray, "first second"]:
        left, right = (kernel(each, self.evidence.points) for each in (first, second))
        return kernel(first, second) - left @ self.precision @ right.T


def fit_posterior(evidence: Evidence) -> Posterior:
    points, said, is_correction = evidence
    chex.assert_shape([said, is_correction], (len(points),))
    prior, sign = kernel(np.float64(points), np.float64(points)), 2.0 * said - 1
    slip = np.where(is_correction, _CORRECTION_SLIP, SLIP)
    noise = np.where(is_correction, _CORRECTION_NOISE, 1)
    offset = PRIOR_MEAN - is_correction * (EDGE + sign * _CORRECTION_MARGIN)
    site_precision, site_shift = np.zeros((2, len(said)))

    def solved() -> tuple[np.ndarray, np.ndarray]:
        root = np.sqrt(site_precision)
        inner = np.linalg.inv(np.eye(len(said)) + root[:, None] * prior * root)
        precision = root[:, None] * inner * root
        return site_shift - precision @ (prior @ site_shift), precision

    for _ in range(_SWEEPS):
        weights, precision = solved()
        variance = prior.diagonal() - (prior @ precision * prior).sum(axis=1)
        cavity_variance = 1 / (1 / variance - site_precision)
        cavity_mean = cavity_variance * (prior @ weights / variance - site_shift)
        _, slope, curvature = probit_update(
            cavity_mean + offset, cavity_variance + noise, sign, slip
        )
        curvature = np.clip(curvature, 1e-5, 1 / (cavity_variance + noise))
        new_precision = curvature / (1 - cavity_variance * curvature)
        new_shift = slope * (1 + cavity_variance * new_precision) + cavity_mean * new_precision
        site_precision = _DAMPING * site_precision + (1 - _DAMPING) * new_precision
        site_shift = _DAMPING * site_shift + (1 - _DAMPING) * new_shift
    return Posterior(evidence, *(each.astype(np.float32) for each in solved()))


def probit_update(mean: Any, variance: Any, sign: Any, slip: Any) -> tuple[Any, Any, Any]:
    """The chance of an answer about a noisy score; and its logarithm's slope and downward curvature
    in that score's mean."""
    spread = np.sqrt(variance)
    z = sign * mean / spread
    log_honest = np.log1p(-2 * slip)
    log_chance = np.logaddexp(np.log(slip), log_honest + log_ndtr(z))
    chance, ratio = (
        np.exp(log_chance),
        np.exp(log_honest - z * z / 2 - log_chance) / (2 * np.pi) ** 0.5,
    )
    return chance, sign * ratio / spread, ratio * (z + ratio) / variance
