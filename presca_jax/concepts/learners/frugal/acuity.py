"""Teachers who cannot see exactly where a limit lies, and so err or cannot tell near it.

A margin is how far a frame lies on the true side of a limit, and a blur how much of that the
teacher misjudges. Both are in units of the spread that play gives the measure.
"""

import itertools
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from scipy.special import logsumexp, ndtr

from presca_jax.concepts.learners.frugal.teacher_model import Answer

LEAST_BLUR = 0.02
"""No picture shows a margin as small as this, whatever the answers so far say of the teacher."""
BLURS, _HESITATIONS = np.array(list(itertools.product((0.04, 0.1, 0.25), (0, 0.5)))).T
"""For each such teacher: the blur, and the chance of "can't tell" at the very edge."""
_PRIOR, _SLIP = 0.15 / len(BLURS), 0.004
_UNSURE_RATES, _UNSURE_PRIOR = np.array([0.004, 0.2]), np.array([0.9, 0.1])
"""How often a teacher cannot tell for reasons that have nothing to do with the margin."""
_REACH, _STEPS = 1.0, 200
_MARGINS = np.linspace(-_REACH, _REACH, 2 * _STEPS)


def ambiguity(margin: np.ndarray, blur: np.ndarray | float) -> np.ndarray:
    """From 1 at the very edge to 0 far from it: twice the chance that two looks disagree."""
    yes = ndtr(margin / blur)
    return 4 * yes * (1 - yes)


def log_likelihoods(
    margins: Float[np.ndarray, "formulas answers+unsure"], answers: Sequence[Answer]
) -> Float[np.ndarray, "teachers formulas"]:
    """With each teacher's prior. The columns after the `answers` are frames that got "can't tell".

    The other explanations of the answers leave those out, so these are divided by the chance of
    so many at any margin.
    """
    unsure = margins.shape[1] - len(answers)
    kinds = np.array([each.said + 2 * each.is_correction for each in answers] + [4] * unsure, int)
    steps = ((margins / _REACH + 1) * _STEPS).clip(0, 2 * _STEPS - 1).astype(np.intp)
    cells = steps + 2 * _STEPS * kinds
    anywhere = unsure * np.log(_UNSURE_RATES) + len(answers) * np.log1p(-_UNSURE_RATES)
    offset = np.float32(np.log(_PRIOR) - logsumexp(anywhere, b=_UNSURE_PRIOR))
    return np.stack([each[cells].sum(axis=1) for each in _LOG_CHANCES]) + offset


def _log_chances(blur: float, hesitation: float) -> Float[np.ndarray, " 5*margins"]:
    """Of a no, a yes, each as a correction, and "can't tell"."""
    yes = _SLIP + (1 - 2 * _SLIP) * ndtr(_MARGINS / blur)
    unsure = _UNSURE_RATES[0] + hesitation * ambiguity(_MARGINS, blur)
    corrected = np.where([_MARGINS < 0, _MARGINS > 0], 1, 1e-6)
    chances = [(1 - unsure) * (1 - yes), (1 - unsure) * yes, *corrected, unsure]
    return np.log(chances, dtype=np.float32).ravel()


_LOG_CHANCES = list(map(_log_chances, BLURS, _HESITATIONS))
