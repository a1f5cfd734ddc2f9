"""The posterior over formulas of up to three terms, and a committee drawn from it.

There are too many formulas to list. The likeliest shorter ones are each joined with every term,
and the results are thinned by priority sampling (Duffield et al., 2007), which keeps the expected
probability of every set of formulas.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.special import logsumexp, softmax

from presca_jax.concepts.learners.frugal import acuity
from presca_jax.concepts.learners.frugal.assumptions import EXCEPTION_RATES, Assumptions
from presca_jax.concepts.learners.frugal.teacher_model import (
    ERROR_RATES,
    Answer,
    Control,
    log_given_truth,
    log_rate_prior,
)

MAX_TERMS = 3
_PARENTS, _CHILDREN, _COMMITTEE = (28, 10), 1500, 400
_KIN_SHARES = np.array([0.35, 0.25, 0.4])
"""The prior that a further term asks what the last one did, asks about the same thing, or is any
at all."""


class Formulas(NamedTuple):
    """Each is read from the left. A short one repeats its last term."""

    terms: Int[np.ndarray, "formulas 3"]
    is_or: Bool[np.ndarray, "formulas 3"]
    length: Int[np.ndarray, " formulas"]
    log_prior: Float[np.ndarray, " formulas"]
    log_inflation: Float[np.ndarray, " formulas"]
    """For the formulas that were passed over in sampling, and for which this one stands."""

    def take(self, rows: np.ndarray) -> "Formulas":
        return Formulas(*(part[rows] for part in self))

    def evaluate(self, holds: Bool[np.ndarray, "formulas 3 n"]) -> Bool[np.ndarray, "formulas n"]:
        result = holds[:, 0]
        for place in range(1, MAX_TERMS):
            joined = holds[:, place]
            result = result & joined | (result | joined) & self.is_or[:, place, None]
        return result

    def margin(self, margins: Float[np.ndarray, "formulas 3 n"]) -> Float[np.ndarray, "formulas n"]:
        """From those of its terms. It is positive where the formula holds."""
        result = margins[:, 0]
        for place in range(1, MAX_TERMS):
            sign = np.where(self.is_or[:, place, None], np.float32(1), np.float32(-1))
            result = sign * np.maximum(sign * result, sign * margins[:, place])
        return result


class Committee(NamedTuple):
    formulas: Formulas
    holds: Bool[np.ndarray, "members frames"]
    chance: Float[np.ndarray, " members"]
    """Sums to 1: each member's own probability, and that of those it stands for."""
    own_chance: Float[np.ndarray, " members"]
    log_evidence: float
    error_rate: float
    blur: float
    """How much of a margin the teacher is expected to misjudge."""


class FormulaPosterior:
    def __init__(
        self,
        table: Any,
        plain: np.ndarray,
        prior: np.ndarray,
        assumed: Assumptions,
        rng: np.random.Generator,
    ) -> None:
        """The `table` has the terms' `extents` and `kin`, and may have their `margins`. A formula's
        first term has the `prior`, with any causal hint; the others the `plain`."""
        self.table, self._assumed, count = table, assumed, len(plain)
        terms = np.repeat(np.arange(count)[:, None], MAX_TERMS, axis=1)
        log_prior = np.log(prior / prior.sum() * (1 - 2 * assumed.join)).astype(np.float32)
        zeros = np.zeros(count, np.float32)
        self._terms = Formulas(terms, terms < 0, np.ones(count, int), log_prior, zeros)
        self._plain = (plain / plain.sum()).astype(np.float32)
        self._log_any = np.log(self._plain * _KIN_SHARES[2] * assumed.join).astype(np.float32)
        # The same luck at every question, so that the sample changes only with the answers.
        luck = rng.standard_exponential((max(_PARENTS) + 1, max(count, 2 * _CHILDREN)), np.float32)
        self._luck, self._kept = luck, self._terms.take(np.zeros(0, int))

    def update(
        self, answers: Sequence[Answer], controls: Sequence[Control], unsure: Sequence[int] = ()
    ) -> Committee:
        """At the rows that are `unsure`, the teacher could not tell."""
        rows = [answer.row for answer in answers]
        holds = self.table.extents.at(np.unique(rows))
        base, gains = _likelihoods(answers, controls, self._assumed.exceptions)
        real = holds.astype(np.float32)

        def at_answers(formulas: Formulas) -> np.ndarray:
            return formulas.evaluate(holds.T[formulas.terms]).T.astype(np.float32)

        levels, predicted = [self._terms], [real]
        # Proposals are scored for a middling teacher, and then weighed exactly.
        gain = gains[len(gains) // 4 + 1] if answers else np.zeros(0, np.float32)
        for count in _PARENTS:
            children = self._extend(levels[-1], predicted[-1], real, gain, count)
            kept = self._kept.take(self._kept.length == len(levels) + 1)
            levels.append(_without_repeats(kept, children))
            predicted.append(at_answers(levels[-1]))
        everyone = Formulas(*map(np.concatenate, zip(*levels, strict=True)))
        joint = np.concatenate([gains @ each for each in predicted], axis=1)
        joint += base[:, None].astype(np.float32)
        if hasattr(self.table, "margins"):
            margins = self.table.margins(slice(None), np.array([*rows, *unsure], int))
            blurred = acuity.log_likelihoods(everyone.margin(margins[everyone.terms]), answers)
            joint = np.concatenate(
                [joint, blurred + np.float32(logsumexp(log_rate_prior(controls)))]
            )
        joint += everyone.log_prior + everyone.log_inflation
        top = joint.max()
        joint = np.exp(np.maximum(joint - top, -60))
        chance = joint.sum(axis=0)
        by_rate, by_blur = np.split(joint.sum(axis=1) / chance.sum(), [len(base)])
        log_chance = np.log(chance / chance.sum())

        own = log_chance - everyone.log_inflation
        longer = len(self._plain) + np.argsort(-own[len(self._plain) :], kind="stable")[:200]
        self._kept = everyone.take(longer)._replace(log_inflation=np.zeros(len(longer), np.float32))
        luck = np.resize(self._luck[-1], len(own))
        members, inflation = _priority_sample(log_chance, luck, _COMMITTEE)
        chosen = everyone.take(members)
        return Committee(
            chosen,
            chosen.evaluate(self.table.extents.of(chosen.terms)),
            softmax(log_chance[members] + inflation),
            np.exp(own[members]),
            float(top + np.log(chance.sum())),
            float(by_rate @ np.repeat(ERROR_RATES, len(EXCEPTION_RATES))),
            float(by_blur @ acuity.BLURS[: len(by_blur)]),
        )

    def _extend(
        self,
        parents: Formulas,
        predicted: Float[np.ndarray, "rows parents"],
        terms: Float[np.ndarray, "rows terms"],
        gain: Float[np.ndarray, " rows"],
        count: int,
    ) -> Formulas:
        """A parent is promising if it errs only where one more term could put it right."""
        mended = np.logaddexp(gain, 0) - np.float32(np.log(2))
        promise = np.concatenate([mended @ predicted, (gain - mended) @ predicted + mended.sum()])
        promise += np.tile(parents.log_prior + parents.log_inflation, 2)
        picked, inflation = _priority_sample(
            promise, self._luck[-2:].ravel()[: len(promise)], count
        )
        is_or, picked = np.divmod(picked, len(parents.length))
        parents, own = parents.take(picked), predicted[:, picked].T
        inflation += parents.log_inflation

        log_prior = np.stack([self._log_partner(last) for last in parents.terms[:, -1]])
        log_prior += parents.log_prior[:, None]
        score = (gain * np.abs(is_or[:, None] - own)).astype(np.float32) @ terms
        score += log_prior + (inflation + is_or * (own @ gain))[:, None].astype(np.float32)
        luck = self._luck[: len(score), : score.shape[1]]
        chosen, more = _priority_sample(score.ravel(), luck.ravel(), _CHILDREN)
        parent, partner = np.divmod(chosen, score.shape[1])
        old = parents.take(parent)
        is_new = np.arange(MAX_TERMS) >= old.length[:, None]
        return Formulas(
            np.where(is_new, partner[:, None], old.terms),
            np.where(is_new, is_or[parent, None] > 0, old.is_or),
            old.length + 1,
            log_prior.ravel()[chosen],
            (inflation[parent] + more).astype(np.float32),
        )

    def _log_partner(self, term: int) -> Float[np.ndarray, " terms"]:
        log_prior = self._log_any.copy()
        for kin, share in zip(self.table.kin, _KIN_SHARES[:2], strict=True):
            rows = np.flatnonzero(kin == kin[term])
            weight = (
                self._assumed.join * share * self._plain[rows] / (self._plain[rows].sum() + 1e-3)
            )
            log_prior[rows] = np.logaddexp(log_prior[rows], np.log(weight))
        log_prior[term] = -60
        return log_prior


def _likelihoods(
    answers: Sequence[Answer], controls: Sequence[Control], exception_prior: np.ndarray
) -> tuple[Float[np.ndarray, " teachers"], Float[np.ndarray, "teachers rows"]]:
    """For each error rate with each rate of exceptions: the log probability of the answers under a
    formula that never holds, and what holding at each row adds to that."""
    rows = np.array([answer.row for answer in answers], int)
    given = log_given_truth(answers, rows)[:, :, None]
    is_corrected = np.isin(np.unique(rows), rows[[answer.is_correction for answer in answers]])
    rate = np.where(is_corrected, 1e-9, EXCEPTION_RATES[:, None])
    if_false, if_true = np.logaddexp(np.log1p(-rate) + given, np.log(rate) + given[::-1])
    base = if_false.sum(axis=-1) + log_rate_prior(controls)[:, None] + np.log(exception_prior)
    return base.ravel(), (if_true - if_false).reshape(base.size, -1).astype(np.float32)


def _priority_sample(
    log_weight: Float[np.ndarray, " n"], luck: Float[np.ndarray, " n"], count: int
) -> tuple[Int[np.ndarray, " count"], Float[np.ndarray, " count"]]:
    """Which are kept, and by how much each one's log weight grows. `luck` is exponential."""
    if len(log_weight) <= count:
        return np.arange(len(log_weight)), np.zeros(len(log_weight), np.float32)
    priority = log_weight + luck
    threshold = np.partition(priority, -count - 1)[-count - 1]
    kept = np.flatnonzero(priority > threshold)
    return kept, np.maximum(threshold - log_weight[kept], 0)


def _without_repeats(first: Formulas, second: Formulas) -> Formulas:
    both = Formulas(*map(np.concatenate, zip(first, second, strict=True)))
    codes = (both.terms * 2 + both.is_or) @ (1 << 20) ** np.arange(MAX_TERMS)
    return both.take(np.unique(codes, return_index=True)[1])
