"""Gaussian process classifiers over the learned features, one for each kernel.

Each answer is absorbed by assumed density filtering (Csató and Opper, 2002).
"""

import numpy as np
from jaxtyping import Float
from scipy.special import logsumexp, ndtr, softmax

from presca_jax.concepts.learners.frugal.features import similarity
from presca_jax.concepts.learners.frugal.teacher_model import Answer

_AMPLITUDE, _SLIP = 12.0, 0.03
"""The latent function's variance, where the probit's noise is 1; and the chance of a slip."""


class GaussianProcess:
    def __init__(self, points: Float[np.ndarray, "frames blocks components"]) -> None:
        self.points, self.rows = points, list[int]()
        own = _AMPLITUDE * similarity(points[0], points[0])
        self._log_evidence = np.full(len(own), -np.log(len(own)))
        self._mean = np.zeros((len(own), len(points)), np.float32)
        self._variance = self._mean + own[:, None]
        # The mean is `columns @ weights`, and the covariance the prior's less a form in `columns`.
        self._columns = np.zeros((len(own), 0, len(points)), np.float32)
        self._weights, self._form = np.zeros((len(own), 0)), np.zeros((len(own), 0, 0))

    def absorb(self, answer: Answer) -> None:
        row, sign = answer.row, 1 if answer.said else -1
        for _ in range(4 if answer.is_correction else 1):
            self._absorb(row, sign, 1e-6 if answer.is_correction else _SLIP)

    def _absorb(self, row: int, sign: int, slip: float) -> None:
        spread = self._variance[:, row].clip(0) + 1
        margin = sign * self._mean[:, row] / np.sqrt(spread)
        chance = slip + (1 - 2 * slip) * ndtr(margin)
        pull = (
            sign * (1 - 2 * slip) * np.exp(-(margin**2) / 2) / np.sqrt(2 * np.pi * spread) / chance
        )
        shrink = (pull * (pull + self._mean[:, row] / spread)).clip(0)
        explained = np.einsum("kab,kb->ka", self._form, self._columns[..., row])
        direction = np.pad(-explained, ((0, 0), (0, 1)), constant_values=1)
        column = _AMPLITUDE * similarity(self.points, self.points[row]).T
        self._columns = np.concatenate([self._columns, column[:, None]], axis=1)
        covariance = (direction[:, None].astype(np.float32) @ self._columns)[:, 0]
        self._mean += pull[:, None] * covariance
        self._variance -= shrink[:, None] * covariance**2
        self._weights = np.pad(self._weights, ((0, 0), (0, 1))) + pull[:, None] * direction
        outer = shrink[:, None, None] * direction[..., None] * direction[:, None]
        self._form = np.pad(self._form, ((0, 0), (0, 1), (0, 1))) + outer
        self._log_evidence += np.log(chance)
        self.rows.append(row)

    @property
    def log_evidence(self) -> float:
        return logsumexp(self._log_evidence)

    def chance(self) -> Float[np.ndarray, " frames"]:
        """That the concept holds."""
        return softmax(self._log_evidence) @ ndtr(self._mean / np.sqrt(self._variance.clip(0) + 1))

    def holds(self) -> np.ndarray:
        return softmax(self._log_evidence) @ self._mean > 0

    def weights(self) -> Float[np.ndarray, "examples kernels"]:
        """With these, the kernels at `rows` add up to a score that is positive where it holds."""
        return (softmax(self._log_evidence)[:, None] * self._weights).T.astype(np.float32)
