"""The joint posterior over what the concept is and how far the teacher can be trusted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float
from scipy.special import logsumexp

from presca_jax.concepts.learners.frugal.arithmetic import Library, compute, padded

ERROR_RATES = np.array([0.002, 0.04, 0.1, 0.2])
ERROR_PRIOR = np.array([0.55, 0.17, 0.2, 0.08])
_CORRECTION_ERROR = 1e-6
_HEEDLESS_YES_RATES = np.array([0.02, 0.5, 0.98])
"""Teachers who answer without looking: always no, at random, always yes."""
_UNLISTED_RATES = np.array([0.1, 0.5])
_HEEDLESS_PRIOR, _UNLISTED_PRIOR = 0.15, 0.02


class Answer(NamedTuple):
    row: int
    said: bool
    is_correction: bool = False


class Control(NamedTuple):
    """An answer about another concept, where the truth is known."""

    truth: bool
    said: bool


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
        wrong, right = _log_chances(answers)
        base = right.sum(axis=1) + _log_rate_prior(controls)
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
    unlisted = _log_unlisted(answers) + _log_rate_prior(controls) + np.log(_UNLISTED_PRIOR)
    by_rate = np.logaddexp(listed, unlisted)

    yes = sum(answer.said for answer in answers) + sum(control.said for control in controls)
    no = len(answers) + len(controls) - yes
    heedless = logsumexp(
        yes * np.log(_HEEDLESS_YES_RATES) + no * np.log1p(-_HEEDLESS_YES_RATES),
        b=_HEEDLESS_PRIOR / len(_HEEDLESS_YES_RATES),
    )
    total = np.logaddexp(logsumexp(by_rate), heedless)
    return Belief(
        candidates=chances[: len(log_prior)],
        heedless=float(np.exp(heedless - total)),
        unlisted=float(np.exp(logsumexp(unlisted) - total)),
        error_rate=float(np.exp(by_rate - total) @ ERROR_RATES + np.exp(heedless - total) / 2),
    )


def _log_chances(answers: Sequence[Answer]) -> tuple[np.ndarray, np.ndarray]:
    """Of each answer being wrong and being right, by error rate."""
    is_correction = np.array([answer.is_correction for answer in answers], bool)
    error = np.where(is_correction, _CORRECTION_ERROR, ERROR_RATES[:, None])
    return np.log(error), np.log1p(-error)


def _log_rate_prior(controls: Sequence[Control]) -> Float[np.ndarray, " rates"]:
    failed = sum(control.truth != control.said for control in controls)
    passed = len(controls) - failed
    return np.log(ERROR_PRIOR) + failed * np.log(ERROR_RATES) + passed * np.log1p(-ERROR_RATES)


def _log_unlisted(answers: Sequence[Answer]) -> Float[np.ndarray, " rates"]:
    """Each frame has a truth of its own, drawn by chance, so only repeats must agree."""
    rows, said = np.array([(each.row, each.said) for each in answers], int).reshape(-1, 2).T
    wrong, right = _log_chances(answers)
    same_frame = rows[:, None] == np.unique(rows)
    if_true, if_false = (np.where(said == truth, right, wrong) @ same_frame for truth in (1, 0))
    rate = _UNLISTED_RATES[:, None, None]
    frames = np.logaddexp(np.log(rate) + if_true, np.log1p(-rate) + if_false)
    return logsumexp(frames.sum(axis=2), axis=0, b=1 / len(_UNLISTED_RATES))
