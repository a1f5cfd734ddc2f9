"""Tests the mask on frames that did not shape it, and says how far it can be trusted."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Float
from scipy.special import expit, logit, softmax

from presca_jax.concepts.learners.photos.posterior import EDGE
from presca_jax.concepts.learners.photos.selection import PatchSample

GOOD_IOU = 0.5
POINTED, INSIDE, NOVEL, OUTSIDE = TESTS = (
    "audit: an example",
    "audit: inside the mask",
    "audit: inside, and unlike the answers",
    "audit: outside, and doubtful",
)
"""In turn. The first two are random, and so measure recall and precision."""
FEWEST, MOST = len(TESTS), 2 * len(TESTS)
_IOUS = np.linspace(0.025, 0.975, 20)
_SLOPE, _INTERCEPT, _SPREAD = 0.8, 0.7, 0.7
"""How the logit of the IoU, on drives that were left out, goes with that of the `sharpness`."""
_NO_REGION, _OVERRULED = 0.05, (0.15, 0.35)
"""The chance that the answers describe no region, so that sharpness says nothing; and the share of
them that a mask overrules if they do, and if they do not."""
_SLIPS = dict(zip(TESTS, (0.05, 0.12, 0.15, 0.45), strict=True))
"""The chance of a miss however good the mask, fitted there. The last tells hardly anything."""


def preference(test: str, sample: PatchSample) -> Float[np.ndarray, " drawn"]:
    """In proportion to which a point is drawn for a test inside the mask."""
    novelty = (sample.variance / sample.variance.max()) ** 8
    return (sample.mean > EDGE) * sample.weight * (novelty if test == NOVEL else 1)


def sharpness(scores: Float[np.ndarray, " patches"]) -> float:
    """The IoU of the mask with its own soft edge. Where that edge is wide, the mask is poor."""
    soft = expit(scores - EDGE)
    return float(soft @ (soft > 0.5) / np.maximum(soft, soft > 0.5).sum())


def judge(
    sharp: float, is_followed: Bool[np.ndarray, " answers"], results: Sequence[tuple[str, bool]]
) -> tuple[float, float]:
    """The IoU to expect, and the chance that it is good.

    `is_followed` says which answers the mask agrees with; `results`, which tests it passed.
    """
    middle = _SLOPE * logit(np.clip(sharp, 0.01, 0.9)) + _INTERCEPT
    usual = softmax(-0.5 * ((logit(_IOUS) - middle) / _SPREAD) ** 2 - np.log(_IOUS * (1 - _IOUS)))
    region, no_region = (np.log(np.where(is_followed, 1 - each, each)).sum() for each in _OVERRULED)
    p_no_region = expit(logit(_NO_REGION) + no_region - region)
    log_chance = np.log(
        (1 - p_no_region) * usual + p_no_region * softmax(-3 * _IOUS) + 0.03 / len(_IOUS)
    )
    dice = 2 * _IOUS / (1 + _IOUS)  # precision and recall, where they are equal
    for test, is_passed in results:
        passes = _SLIPS[test] + (1 - 2 * _SLIPS[test]) * dice
        log_chance += np.log(passes if is_passed else 1 - passes)
    chance = softmax(log_chance)
    return float(chance @ _IOUS), float(chance @ (_IOUS > GOOD_IOU))
