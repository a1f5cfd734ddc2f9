"""Tests the mask on frames that did not shape it, and says how far it can be trusted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float
from scipy.special import expit, logit, ndtr, softmax

from presca_jax.concepts.learners.photos.posterior import EDGE, Posterior

GOOD_IOU = 0.5
POINTED, INSIDE, OUTSIDE = (
    "audit: an example",
    "audit: inside the mask",
    "audit: outside, and doubtful",
)
TESTS = (POINTED, INSIDE, OUTSIDE, INSIDE, POINTED, OUTSIDE)
"""In turn. The first two kinds are random, and so measure recall and precision. The third tells
little of the mask's quality, and keeps the others from swelling it once they are learned from."""
FEWEST, MOST = 4, 6
_IOUS = np.linspace(0.025, 0.975, 20)
_INTERCEPT, _BY_SHARPNESS, _BY_CERTAINTY, _BY_SHARE, _SPREAD = 0.1, 0.26, 0.8, 0.17, 0.45
"""How the logit of the IoU, on stretches of two cameras that were left out, goes with the signs."""
_NO_REGION, _OVERRULED = 0.05, (0.05, 0.22)
"""The chance that the answers describe no region, so that the signs say nothing; and the share of
them that a mask overrules if they do, and if they do not."""
_SLIP = 0.15
"""The chance of a miss however good the mask."""
_SMALL, _NEARLY_THERE = 0.02, 0.55


class Signs(NamedTuple):
    """What a mask shows of its own quality, with no more answers."""

    sharpness: float
    """The IoU of the mask with its own soft edge."""
    certainty: float
    """The mean chance, by the posterior, that a pixel in it belongs there."""
    share: float
    """Of the frames, that it covers."""
    is_followed: Bool[np.ndarray, " answers"]
    """Which answers it agrees with."""

    @classmethod
    def of(cls, posterior: Posterior, points: Float[np.ndarray, "pixels point"]) -> "Signs":
        above, (asked, said, _) = posterior.mean(points) - EDGE, posterior.evidence
        soft, is_on = expit(above), above > 0
        chances = ndtr(above[is_on] / np.sqrt(posterior.variance(points[is_on]) + 1))
        return cls(
            float(soft @ is_on / np.maximum(soft, is_on).sum()),
            float(chances.mean()) if is_on.any() else 0.5,
            float(is_on.mean()),
            (posterior.mean(asked) > EDGE) == said,
        )


def judge(signs: Signs, passed: Sequence[bool]) -> tuple[float, float]:
    """The IoU to expect, and the chance that it is good, given how the random tests went."""
    middle = (
        _INTERCEPT
        + _BY_SHARPNESS * logit(np.clip(signs.sharpness, 0.01, 0.97))
        + _BY_CERTAINTY * logit(np.clip(signs.certainty, 0.5, 0.995))
        + _BY_SHARE * np.log(signs.share + 1e-3)
    )
    usual = softmax(-0.5 * ((logit(_IOUS) - middle) / _SPREAD) ** 2 - np.log(_IOUS * (1 - _IOUS)))
    region, no_region = (
        np.log(np.where(signs.is_followed, 1 - each, each)).sum() for each in _OVERRULED
    )
    p_no_region = expit(logit(_NO_REGION) + no_region - region)
    log_chance = np.log(
        (1 - p_no_region) * usual + p_no_region * softmax(-3 * _IOUS) + 0.02 / len(_IOUS)
    )
    dice = 2 * _IOUS / (1 + _IOUS)  # precision and recall, where they are equal
    passes = _SLIP + (1 - 2 * _SLIP) * dice
    chance = softmax(log_chance + sum(np.log(passes if each else 1 - passes) for each in passed))
    return float(chance @ _IOUS), float(chance @ (_IOUS > GOOD_IOU))


def advice(signs: Signs, expected_iou: float) -> str:
    """What to do next about a mask that is not yet trusted."""
    if (overruled := int((~signs.is_followed).sum())) > np.mean(_OVERRULED) * len(
        signs.is_followed
    ):
        return (
            f"No mask fits {overruled} of the answers. Undo any that were slips; if none was, the "
            "concept may not be told apart by its looks."
        )
    if expected_iou >= _NEARLY_THERE:
        return "It is close: about 20 more answers should settle it."
    if signs.share < _SMALL:
        return (
            f"It covers only {signs.share:.1%} of the frames, and small things are hard to tell "
            "apart. Give more answers, or frames that show it larger."
        )
    return (
        "Its edge is still wide. Give more answers, or click on its mistakes on the page. If it "
        "has several looks, teach each as a concept, and join them with `or`."
    )
