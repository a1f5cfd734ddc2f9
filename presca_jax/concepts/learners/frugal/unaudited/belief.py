"""The joint posterior over what the concept is and how far the teacher can be trusted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float
from scipy.special import logsumexp

from presca_jax.concepts.learners.frugal.colours.arithmetic import Library, compute, padded
from presca_jax.concepts.learners.frugal.teacher_model import (
    ERROR_RATES,
    Answer,
    Control,
    log_chances,
    log_heedless,
    log_rate_prior,
    log_unrelated,
)

_HEEDLESS_PRIOR, _UNLISTED_PRIOR = 0.15, 0.02
_UNLISTED_RATES = np.array([0.1, 0.5])


class Belief(NamedTuple):
    candidates: Float[np.ndarray, " candidates"]
    """Given that the teacher heeds the image and that the concept is a candidate."""
    heedless: float
    unlisted: float
    """The chance that the teacher is consistent about something that no candidate captures."""
    error_rate: float


class Evidence(NamedTuple):
    """The answers, as what they add to a candidate's log likelihood at each error rate."""

    said: Bool[np.ndarray, " answers"]
    miss: Float[np.ndarray, "rates answers"]
    """For contradicting an answer."""
    base: Float[np.ndarray, " rates"]
    """For agreeing with all of them. It includes the prior of each rate."""

    @classmethod
    def of(cls, answers: Sequence[Answer], controls: Sequence[Control]) -> "Evidence":
        said = np.array([answer.said for answer in answers], bool)
        wrong, right = log_chances(answers)
        base = right.sum(axis=1) + log_rate_prior(controls)
        return cls(padded(said, 0), padded(wrong - right, 1), base)

    def log_likelihood(
        self, predicted: Bool[np.ndarray, "answers candidates"]
    ) -> Float[np.ndarray, "rates candidates"]:
        misses = (predicted != self.said[:, None]).astype(np.float32)
        return self.miss @ misses + self.base[:, None]


def posterior(
    library: Library,
    log_prior: Float[np.ndarray, " candidates"],
    predicted: Bool[np.ndarray, "answers candidates"],
    evidence: Evidence,
) -> tuple[Float[np.ndarray, " candidates"], Float[np.ndarray, " rates"]]:
    """Each candidate's probability, and the log evidence for each error rate."""
    joint = evidence.log_likelihood(predicted) + log_prior
    chances = library.np.exp(joint - library.logsumexp(joint)).sum(axis=0)
    return chances, library.logsumexp(joint, axis=1)


def infer(
    log_prior: Float[np.ndarray, " candidates"],
    predicted: Bool[np.ndarray, "answers candidates"],
    answers: Sequence[Answer],
    controls: Sequence[Control],
) -> Belief:
    arrays = padded(log_prior, 0, fill=-np.inf), padded(predicted, 0, 1)
    chances, listed = compute(posterior, *arrays, Evidence.of(answers, controls))
    unlisted = (
        log_unrelated(answers, _UNLISTED_RATES) + log_rate_prior(controls) + np.log(_UNLISTED_PRIOR)
    )
    by_rate = np.logaddexp(listed, unlisted)

    heedless = log_heedless(answers, controls) + np.log(_HEEDLESS_PRIOR)
    total = np.logaddexp(logsumexp(by_rate), heedless)
    return Belief(
        candidates=chances[: len(log_prior)],
        heedless=float(np.exp(heedless - total)),
        unlisted=float(np.exp(logsumexp(unlisted) - total)),
        error_rate=float(np.exp(by_rate - total) @ ERROR_RATES + np.exp(heedless - total) / 2),
    )
