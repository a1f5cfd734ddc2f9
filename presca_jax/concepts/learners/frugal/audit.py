"""Tests the favourite on frames that did not choose it, and says how far it can be trusted."""

import numpy as np
from jaxtyping import Bool, Float
from scipy.special import logsumexp, softmax

from presca_jax.concepts.learners.frugal.assumptions import ERRORS
from presca_jax.concepts.learners.frugal.belief import WRONG, Belief, balanced_error
from presca_jax.concepts.learners.frugal.teacher_model import log_given_truth, log_rate_prior
from presca_jax.concepts.scenes.things import squared_gaps

_SHARPNESS = 5
_LEAST_QUESTIONS = {True: 4, False: 8}
"""By whether a causal hint bears the favourite out, which is a test in itself."""
_OF_FEATURES = np.array([0.03, 0.04, 0.07, 0.09, 0.17, 0.2, 0.2, 0.2])
"""The prior over `ERRORS` for the model over features."""
_OMISSION, _NEAR_FIT, _PROBE_SHARPNESS = 0.003, 0.001, 30
"""Probes go on until an "or" that matters, and a quite different term, are less likely than so."""
_PICKED = 2.0
"""A frame that was picked for being in doubt is so many times likelier to show an error."""
_AT_THE_EDGE = 0.2
"""The chance of a miss on a frame at the rule's very edge, however good the rule."""


class Audit:
    def __init__(self, belief: Belief) -> None:
        self._belief = belief
        self.questions = self.errors = self._probes = 0
        self.rows: dict[int, bool] = {}
        """Those put to the present favourite, and whether each was drawn at random."""
        self._audited: Bool[np.ndarray, " frames"] | None = None

    @property
    def is_open(self) -> bool:
        return self._audited is not None

    def open(self) -> None:
        self._audited = self._belief.holds

    def close_if_outdated(self) -> None:
        """Once the favourite changes, the frames put to it have helped to choose the next."""
        belief = self._belief
        if (
            self._audited is not None
            and balanced_error(belief.holds, self._audited, belief.weight) > WRONG
        ):
            self._audited, self.rows = None, {}

    def next_row(self, is_fresh: Bool[np.ndarray, " frames"]) -> tuple[int, bool]:
        """First where another term may fit, or an "or" be lacking. Then in turn: where longer rules
        dissent; at random on each side; and on each side where the model over features disagrees,
        or nothing like it has been asked.

        Returns the row, and whether it was drawn at random.
        """
        belief, turn = self._belief, (self.questions - self._probes) % 8
        if (suspects := self._suspects()) is not None and (suspects * is_fresh).any():
            self._probes += 1
            return belief.draw(suspects * is_fresh, _PROBE_SHARPNESS), False
        dissent = belief.dissent * is_fresh * belief.has_rule
        if turn % 2 == 0 and dissent.max() > 1e-4:
            return belief.draw(dissent, _SHARPNESS), False
        side = belief.holds == (turn in (0, 1, 5, 6))
        value = (side if (side & is_fresh).any() else ~side) * is_fresh * 1.0
        if is_picked := turn not in (1, 3):
            points = belief.survey.points.reshape(len(side), -1)
            gaps = squared_gaps(points, points[[answer.row for answer in belief.answers]])
            doubt = np.abs(belief.process.chance() - belief.holds) * ~belief.is_blurred
            value *= doubt * gaps.min(axis=1).clip(0) ** 0.5 + 1e-4
        return belief.draw(value, _SHARPNESS), not is_picked

    def _suspects(self) -> Float[np.ndarray, " frames"] | None:
        if self._probes >= self._belief.survey.assumed.probes or not self._belief.has_rule:
            return None
        for seek, least in (
            (self._belief.near_fits, _NEAR_FIT),
            (self._belief.omission, _OMISSION),
        ):
            chance, suspects = seek()
            if chance > least:
                return suspects
        return None

    def record(self, row: int, *, is_random: bool, is_right: bool) -> None:
        self.rows[row] = is_random
        self.questions += 1
        self.errors += not is_right

    def is_passed(self, confidence: float) -> bool:
        is_long = len(self.rows) >= _LEAST_QUESTIONS[self._is_borne_out()]
        is_varied = self.questions - self._probes >= _LEAST_QUESTIONS[True]
        is_over = is_long and is_varied and self.confidence() >= confidence
        return is_over and self._suspects() is None

    def confidence(self) -> float:
        """The chance that the favourite has 95% balanced accuracy.

        No listed rival may be right, and the favourite's own error, which is inferred together with
        the teacher's, must be small. Answers that chose it are weak evidence for it.
        """
        belief = self._belief
        is_seen = belief.chances.rule + belief.chances.features
        if self.is_exhaustive():
            return is_seen
        asked = [answer.row for answer in belief.answers]
        rows = np.unique(asked).astype(int)
        given = log_given_truth(belief.answers, asked)
        right, wrong = np.where(belief.holds[rows], given[::-1], given)[:, :, None]
        is_random = np.array([self.rows.get(row, False) for row in rows.tolist()], bool)
        exposure = np.where(is_random, 1, _PICKED)
        if_chosen = belief.survey.assumed.if_chosen / belief.complexity**2 * belief.has_rule
        strength = np.where(np.isin(rows, list(self.rows)), 1, if_chosen)
        miss = np.minimum(exposure * ERRORS[:, None], 0.5)
        miss = np.where(belief.is_blurred[rows], np.maximum(miss, _AT_THE_EDGE), miss)
        # Weak evidence makes a pass count for less. A miss counts in full.
        each = np.logaddexp(strength * np.log1p(-miss) + right, np.log(miss) + wrong)
        joint = each.sum(axis=-1) + log_rate_prior(belief.controls)[:, None] + np.log(self._prior())
        is_small = softmax(logsumexp(joint, axis=0)) @ (ERRORS <= WRONG)
        return float(is_seen * (1 - belief.chance_wrong() * belief.has_rule) * is_small)

    def is_exhaustive(self) -> bool:
        """Whether, for every picture there is, two more answers agree with the rule than not."""
        support = self._belief.support()
        return all(support.get(row, 0) >= 2 for row in range(len(self._belief.survey.pool.ids)))

    def _prior(self) -> Float[np.ndarray, " errors"]:
        """A longer rule is likelier to be a fluke, and one that a causal hint bears out less so."""
        belief = self._belief
        if not belief.has_rule:
            return _OF_FEATURES
        flawed = belief.complexity * (0.2 if self._is_borne_out() else 1)
        return np.where(ERRORS > WRONG, flawed, 1) * belief.survey.assumed.errors

    def _is_borne_out(self) -> bool:
        """A hint says little of the frames in which the agent was not found."""
        belief = self._belief
        is_followed = belief.weight @ belief.survey.shows_agent > 0.9
        return bool(
            is_followed and belief.causal and not len(belief.causal.uncovered(belief.holds))
        )
