"""What the answers so far say: about the concept, about the teacher, and about the frames."""

import collections
import functools
import itertools
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.special import logsumexp, softmax

from presca_jax.concepts.learners.frugal import acuity, prior
from presca_jax.concepts.learners.frugal.formulas import MAX_TERMS, Committee
from presca_jax.concepts.learners.frugal.gaussian_process import GaussianProcess
from presca_jax.concepts.learners.frugal.observations.survey import ObservationSurvey
from presca_jax.concepts.learners.frugal.settings import FrugalSettings
from presca_jax.concepts.learners.frugal.survey import survey
from presca_jax.concepts.learners.frugal.teacher_model import (
    Answer,
    Control,
    log_heedless,
    log_rate_prior,
    log_unrelated,
)
from presca_jax.concepts.learners.protocol import LearningProblem

WRONG = 0.05
"""A concept is learned if its balanced error is no more than this."""
_SERIOUS, _CANDIDATES, _SLIP = 0.08, 300, 0.02
_VOTERS, _WORTH_A_VOTE = 40, 0.005
_EDGES, _BLURS_AT_THE_EDGE, _SHUNNED = 16, 1.5, 0.8
_UNRELATED_SHARES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])


class Explanations(NamedTuple):
    """The chance of each way to explain the answers."""

    rule: float = 0.89
    features: float = 0.01
    unrelated: float = 0.04
    """The teacher is consistent, about something that the frames do not show."""
    inattentive: float = 0.06


class Belief:
    """Call `update` after any change to `answers`, `controls` or `unsure`."""

    def __init__(self, problem: LearningProblem, settings: FrugalSettings) -> None:
        self.survey = found = survey(problem, settings)
        self.answers: list[Answer] = []
        self.controls: list[Control] = []
        self.unsure: list[int] = []
        """The rows about which the teacher could not tell."""
        self.weight = np.zeros(len(found.points), np.float32)
        self.weight[: len(found.pool.ids)] = found.pool.weight
        self.known = problem.known(found.pool.ids) if problem.known else None
        self.causal, terms, self._rng = None, found.terms, problem.rng
        if self.known is not None:
            sole = [not problem.causes.rivals(*link) for link in itertools.pairwise(problem.chain)]
            self.causal = prior.follow_chain(
                terms.extents,
                found.plain,
                found.pool.edges,
                self.known,
                sole,
                cluster=settings.clustering,
            )
        hint = self.causal.factor if self.causal else lambda _: 1
        self._formulas = found.posterior(hint, problem.rng)
        self.process, self._absorbed = GaussianProcess(found.points), 0
        self._blur = functools.lru_cache(64)(lambda table, term: table.blur(term, self.weight))
        self._has_rules, self._slack = settings.rules, found.assumed.slack

    def update(self) -> None:
        for answer in self.answers[self._absorbed :]:
            self.process.absorb(answer)
        self._absorbed, answers, controls = len(self.answers), self.answers, self.controls
        self.committee = committee = self._formulas.update(answers, controls, self.unsure)
        teacher = log_rate_prior(controls)
        evidence = [
            committee.log_evidence if self._has_rules else -np.inf,
            self.process.log_evidence + logsumexp(teacher),
            logsumexp(log_unrelated(answers, _UNRELATED_SHARES) + teacher),
            log_heedless(answers, controls),
        ]
        self.chances = Explanations(*softmax(evidence + np.log(Explanations())).tolist())
        real = committee.holds.astype(np.float32)
        self._best, self.errors = _best_member(committee, real, self.weight)
        self.rule_holds = committee.holds[self._best]
        terms = set(committee.formulas.terms[self._best].tolist())
        blurs = (self._blur(self._formulas.table, term) for term in terms)
        self.is_blurred = np.any(list(blurs), axis=0) & self.has_rule
        """Frames at the best rule's very edge, which say little about whether it is right."""
        self.legibility = np.ones(len(self.weight))
        """For each frame, how likely its picture is to show which side of a limit it is on."""
        if self.has_rule and hasattr(self._formulas.table, "margins"):
            margins = self._margins(np.append(self._best, _spread_over(committee.chance, _EDGES)))
            self.is_blurred |= np.abs(margins[0]) < _BLURS_AT_THE_EDGE * committee.blur
            blur = max(committee.blur, acuity.LEAST_BLUR)
            self.legibility -= _SHUNNED * acuity.ambiguity(margins[1:], blur).mean(axis=0)
        harm = (committee.chance * self._harm()).astype(np.float32)
        self.dissent = np.abs(harm @ real - harm.sum() * self.rule_holds)
        """For each frame, the chance that the right rule differs from the best, materially."""
        if self._slack:
            self.dissent *= np.where(self.is_blurred, 0.2, 1)

    @property
    def has_rule(self) -> bool:
        return self._has_rules and self.chances.rule >= 0.05 * self.chances.features

    @property
    def holds(self) -> Bool[np.ndarray, " frames"]:
        return self.rule_holds if self.has_rule else self.process.holds()

    def chance(self) -> Float[np.ndarray, " frames"]:
        """That the concept holds."""
        rule, features = self.chances.rule + 1e-30, self.chances.features
        by_rules = self.committee.chance @ self.committee.holds
        return (rule * by_rules + features * self.process.chance()) / (rule + features)

    def favour(self, member: int) -> None:
        """Takes this member of the committee as the rule, until the next `update`."""
        self._best, self.rule_holds = member, self.committee.holds[member]

    def support(self) -> dict[int, int]:
        """For each row, the answers that agree with the favourite less those that do not."""
        holds, support = self.holds, collections.Counter[int]()
        for row, said, *_ in self.answers:
            support[row] += 1 if said == holds[row] else -1
        return support

    def dissenting(self) -> float:
        """The chance that a materially different rule is right."""
        return float(self.committee.chance @ self._harm())

    def risk(self) -> float:
        """The balanced error to expect, given that the right rule is no longer than the best."""
        is_rival = self.committee.formulas.length <= self.length
        return float(self.committee.chance @ ((self.errors - self._slack).clip(0) * is_rival))

    @property
    def length(self) -> int:
        return int(self.committee.formulas.length[self._best])

    @property
    def complexity(self) -> int:
        """A weighted sum counts as two terms, since it often only approximates the concept."""
        terms = self.committee.formulas.terms[self._best]
        is_observed = isinstance(self.survey, ObservationSurvey)
        return self.length + int(is_observed and (self._formulas.table.kin[0][terms] < 0).any())

    def chance_wrong(self) -> float:
        """Among the rules, that the best is under 95% balanced accuracy."""
        return float(self.committee.chance @ (self.errors > WRONG))

    def omission(self) -> tuple[float, Float[np.ndarray, " frames"]]:
        """The chance that the rule lacks an "or" that matters, and how likely each frame is to show
        that. The committee is too small to tell, since each such term is unlikely."""
        holds = self.rule_holds
        noes = [each.row for each in self.answers if not (each.said or holds[each.row])]
        share, terms = self.terms_left(noes, said=False)
        added = (terms & ~holds).astype(np.float32)
        missed = added @ self.weight
        is_serious = missed > 2 * _SERIOUS * (missed + self.weight @ holds)
        return self.survey.assumed.join * share * is_serious.mean(), added[is_serious].sum(axis=0)

    def near_fits(self) -> tuple[float, Float[np.ndarray, " frames"]]:
        """The same for a single term on other measures that fits the answers and yet differs much,
        as a foot's height does from the body's."""
        table, committee, holds = self._formulas.table, self.committee, self.rule_holds
        rows, said = np.array([each[:2] for each in self.answers]).T
        errors = (table.extents.at(rows) != said[:, None]) & ~self.is_blurred[rows, None]
        weight = table.weight * _SLIP ** errors.sum(axis=0)
        others = weight * ~np.isin(table.kin[0], table.kin[0][committee.formulas.terms[self._best]])
        terms = table.extents.of(_spread_over(others, _CANDIDATES))
        differs, rate = (terms != holds).astype(np.float32), terms @ self.weight
        missed, added = (differs @ (self.weight * side) for side in (~holds, holds))
        is_serious = missed / (rate + 1e-6) + added / (1 + 1e-6 - rate) > 2 * _SERIOUS
        share = committee.chance @ (committee.formulas.length == 1) * others.sum() / weight.sum()
        return share * is_serious.mean(), differs[is_serious].sum(axis=0)

    def terms_left(
        self, rows: list[int], said: bool
    ) -> tuple[float, Bool[np.ndarray, "terms frames"]]:
        """The prior of the terms that give this answer at all these rows, and a sample of them."""
        table = self._formulas.table
        weight = table.weight * _SLIP ** (table.extents.at(rows) != said).sum(axis=0)
        terms = _spread_over(weight, _CANDIDATES)
        return weight.sum() / table.weight.sum(), table.extents.of(terms)

    def draw(self, value: Float[np.ndarray, " frames"], sharpness: float) -> int:
        """A frame of high value. The very highest tend to be freaks, such as one in which the agent
        is hidden, so it is drawn among the ordinary frames that come close."""
        value = value * self.legibility
        chance = self.weight * ((value.astype(float) + 1e-12) / (value.max() + 1e-12)) ** sharpness
        chance += 1e-300 * (self.weight > 0)
        return int(self._rng.choice(len(chance), p=chance / chance.sum()))

    def _margins(self, members: np.ndarray) -> Float[np.ndarray, "members frames"]:
        formulas = self.committee.formulas.take(members)
        margins = self._formulas.table.margins(formulas.terms.ravel(), slice(None))
        return formulas.margin(margins.reshape(*formulas.terms.shape, -1))

    def _harm(self) -> Float[np.ndarray, " members"]:
        return np.clip((self.errors - self._slack) / (WRONG - self._slack), 0, 1) ** 2

    def vote(self) -> Any:
        """For observations: a vote among likely rules, if that should do clearly better than the
        best of them. Each votes by the balanced error that it would see in the other answer."""
        found, committee = self.survey, self.committee
        if not (self.has_rule and isinstance(found, ObservationSurvey)):
            return None
        voters = _spread_over(committee.chance, _VOTERS)
        rate = (committee.holds @ self.weight).clip(1e-3, 1 - 1e-3)
        votes = np.stack([-1 / (1 - rate), 1 / rate], axis=1)
        cast = np.where(committee.holds, votes[:, 1:], votes[:, :1])
        changes = (cast[voters].sum(axis=0) > 0) * 1.0 - self.rule_holds
        if (committee.chance @ cast) @ (self.weight * changes) / 2 < _WORTH_A_VOTE:
            return None
        return found.vote(self._formulas.table, committee.formulas.take(voters), votes[voters])

    def classifier(self) -> tuple[Any, str | None]:
        """With its words, if it is a rule."""
        found = self.survey
        if not self.has_rule:
            return found.smooth(found.points[self.process.rows], self.process.weights()), None
        formula = self.committee.formulas.take(np.array([self._best]))
        length = formula.length[0]
        said = [self._formulas.table.statement(term) for term in formula.terms[0, :length]]
        inputs = [
            (np.arange(1 << length) >> place & 1 > 0) ^ said[place].is_negated
            for place in np.minimum(np.arange(MAX_TERMS), length - 1)
        ]
        table: Any = formula.evaluate(np.array([inputs]))[0]
        words = said[0].words
        for place in range(1, length):
            is_or = formula.is_or[0, place]
            mixes = place > 1 and is_or != formula.is_or[0, 1]
            words = f"({words})" if mixes else words
            words += f"; {'or' if is_or else 'and'} {said[place].words}"
        return found.rule(tuple(each.term for each in said), table), words


def balanced_error(truth: np.ndarray, holds: np.ndarray, weight: np.ndarray) -> float:
    sides = (
        weight @ (side & (holds != truth)) / max(weight @ side, 1e-9) for side in (truth, ~truth)
    )
    return float(sum(sides) / 2)


def _spread_over(weight: Float[np.ndarray, " n"], count: int) -> Int[np.ndarray, " count"]:
    """So many places, each as often as its weight asks."""
    totals = weight.cumsum()
    return totals.searchsorted((np.arange(count) + 0.5) / count * totals[-1])


def _best_member(
    committee: Committee, holds: Float[np.ndarray, "members frames"], weight: np.ndarray
) -> tuple[int, Float[np.ndarray, " members"]]:
    """Of the likeliest, and the likeliest single terms, the one with the least expected balanced
    error; and its error if each member were the truth."""
    likely = np.argsort(-committee.own_chance, kind="stable")[:16]
    likely = likely[committee.own_chance[likely] >= 0.25 * committee.own_chance.max()]
    single = np.argsort(-committee.own_chance * (committee.formulas.length == 1), kind="stable")[
        :24
    ]
    is_fit = committee.own_chance[single] >= 1e-4 * committee.own_chance.max()
    likely = np.append(likely, single[is_fit & (committee.formulas.length[single] == 1)])
    rate, both = holds @ weight, holds @ (holds[likely] * weight).T
    missed = (rate[:, None] - both) / np.maximum(rate, 1e-4)[:, None]
    errors = (missed + (rate[likely] - both) / np.maximum(1 - rate, 1e-4)[:, None]) / 2
    best = np.argmin(
        (committee.chance @ errors + 0.004 * committee.formulas.length[likely]).round(3)
    )
    return int(likely[best]), errors[:, best]
