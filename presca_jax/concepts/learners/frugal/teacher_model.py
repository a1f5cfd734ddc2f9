"""How answers come about: from a teacher who slips at some rate, or from one who does not look."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.special import logsumexp

ERROR_RATES = np.array([0.002, 0.04, 0.1, 0.2])
ERROR_PRIOR = np.array([0.55, 0.17, 0.2, 0.08])
_CORRECTION_ERROR = 1e-6
_HEEDLESS_YES_RATES = np.array([0.02, 0.5, 0.98])
"""Teachers who answer without looking: always no, at random, always yes."""


class Answer(NamedTuple):
    row: int
    said: bool
    is_correction: bool = False
    frame_id: int = 0
    """Tells apart moments of play that look exactly alike, and so share a row."""


class Control(NamedTuple):
    """An answer about another concept, where the truth is known."""

    truth: bool
    said: bool


def log_chances(answers: Sequence[Answer]) -> tuple[np.ndarray, np.ndarray]:
    """Of each answer being wrong and being right, by error rate."""
    is_correction = np.array([answer.is_correction for answer in answers], bool)
    error = np.where(is_correction, _CORRECTION_ERROR, ERROR_RATES[:, None])
    return np.log(error), np.log1p(-error)


def log_given_truth(
    answers: Sequence[Answer], group: Sequence[int] | np.ndarray
) -> Float[np.ndarray, "2 rates groups"]:
    """Of each group's answers, if the concept is false there and if it is true. Groups ascend."""
    said = np.array([answer.said for answer in answers], bool)
    wrong, right = log_chances(answers)
    member = np.array(group, int)[:, None] == np.unique(group)
    return np.stack([np.where(said == truth, right, wrong) @ member for truth in (False, True)])


def log_rate_prior(controls: Sequence[Control]) -> Float[np.ndarray, " rates"]:
    failed = sum(control.truth != control.said for control in controls)
    passed = len(controls) - failed
    return np.log(ERROR_PRIOR) + failed * np.log(ERROR_RATES) + passed * np.log1p(-ERROR_RATES)


def log_unrelated(answers: Sequence[Answer], shares: np.ndarray) -> Float[np.ndarray, " rates"]:
    """Each moment has a truth of its own, drawn at one of the `shares`: only repeats must agree."""
    moments = [each.row << 32 | each.frame_id for each in answers]
    if_false, if_true = log_given_truth(answers, moments)
    share = shares[:, None, None]
    frames = np.logaddexp(np.log(share) + if_true, np.log1p(-share) + if_false)
    return logsumexp(frames.sum(axis=2), axis=0, b=1 / len(shares))


def log_heedless(answers: Sequence[Answer], controls: Sequence[Control]) -> float:
    yes = sum(answer.said for answer in answers) + sum(control.said for control in controls)
    no = len(answers) + len(controls) - yes
    each = yes * np.log(_HEEDLESS_YES_RATES) + no * np.log1p(-_HEEDLESS_YES_RATES)
    return logsumexp(each, b=1 / len(each))
