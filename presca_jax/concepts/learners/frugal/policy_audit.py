"""Audits a learned concept on a trained agent's own states, and mends it where that matters."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float
from msgspec.structs import replace

from presca_jax.concepts.concept import Concept
from presca_jax.concepts.learners.frugal.belief import Belief
from presca_jax.concepts.learners.frugal.settings import FrugalSettings
from presca_jax.concepts.learners.frugal.strategy import QueryStrategy
from presca_jax.concepts.learners.protocol import Learner, LearningProblem, Outcome
from presca_jax.concepts.queries.answers import POLICY_AUDIT, Answer
from presca_jax.concepts.scenes.things import squared_gaps
from presca_jax.concepts.sources.protocol import Ids

NOTE = "policy_audit"
Shares = Float[np.ndarray, " frames"]
_CHECKS, _DOUBT, _SHARPNESS = 3, 0.01, 8
"""It asks until so many checks have passed, and less than this share of the states is in doubt."""
_OVERLOOKING, _WORTH_TRAINING = 6.0, 0.03
"""The cost of an error that hides a violation, where another costs 1; and the cost that a change
must save."""
_PLAUSIBLE, _A_TERM, _RARE = 0.02, 0.004, 0.005


class Review(NamedTuple):
    """One round's settings."""

    concept: Concept
    believed: Callable[[Ids], Bool[np.ndarray, " frames"]]
    """What the concept says, as the agent was trained with it."""
    costly_side: bool | None
    """The truth that breaks the preference."""
    max_questions: int
    may_change: bool
    frugal: FrugalSettings


def applies_to(concept: Concept) -> bool:
    """To the frugal learner's concepts, but for those on a lattice, which have no edge to find."""
    scene = getattr(concept.classifier, "scene", None)
    return concept.notes.get("method") == "frugal" and getattr(scene, "tiles", scene) is None


class PolicyAuditor(Learner):
    """The `plan` of its problem gives the agent's states, and `earlier` the answers so far."""

    settings, classifier = Review, object

    def reads(self, problem: LearningProblem, review: Review) -> str:
        return review.concept.reads

    def learn(self, problem: LearningProblem, review: Review) -> Outcome:
        concept, notes = review.concept, dict(review.concept.notes[NOTE])
        verdict: Any = concept.verdict
        strategy = QueryStrategy(problem, replace(review.frugal, reads=concept.reads))
        belief, pool = strategy.belief, strategy.pool
        is_own = np.isin(pool.moments, problem.plan(concept.classifier).followed)
        own = belief.weight * (np.bincount(pool.picture_of, is_own, len(belief.weight)) > 0)
        own /= own.sum()
        believed = np.zeros(len(own), bool)
        believed[: len(pool.ids)] = review.believed(pool.ids)

        passed = 0
        for number in range(review.max_questions):
            yes, is_open = belief.chance(), (own > 0) & (strategy.times_asked == 0)
            doubt = np.minimum(yes, 1 - yes) * belief.legibility * is_open
            is_sure = own @ doubt < _DOUBT
            if (is_sure and passed >= _CHECKS) or not is_open.any():
                break
            is_check = is_sure or number % 3 == 0
            value = _novelty(belief) * is_open if is_check else doubt
            row = belief.draw(value, 2 if is_check else _SHARPNESS)
            said = strategy.ask_about(row, POLICY_AUDIT)
            if is_check and said is not None:
                passed = passed + 1 if said == (yes[row] > 0.5) else 0
            notes["questions"] += 1
            notes["errors"] += int(said == (not believed[row]))
            belief.update()

        if belief.chances.unrelated + belief.chances.inattentive > 0.5:
            notes["accuracy"] = None  # these answers tell nothing, so they are not kept
            return Outcome(concept.classifier, concept.examples, verdict, {NOTE: notes})
        yes = belief.chance()
        notes["accuracy"] = round(float(own @ np.where(believed, yes, 1 - yes)), 4)
        classifier, rule = concept.classifier, concept.rule
        cost = _cost(yes, own, belief.weight * (own == 0), review.costly_side)
        holds = _most_cautious(belief, cost)
        if review.may_change and cost @ (believed * 1.0 - holds) > _WORTH_TRAINING:
            classifier, rule = belief.classifier()
            notes["retrainings"] += 1
        return Outcome(classifier, strategy.examples(), verdict, {NOTE: notes, "rule": rule})

    def conclude(self, state: Any, answers: Sequence[Answer], /) -> Outcome:
        """An audit that is left early takes nothing away from the verdict."""
        return state.conclude(answers)[0]


def _novelty(belief: Belief) -> Shares:
    """How far each frame is from any that was asked about. That is where a rule may surprise."""
    points = belief.survey.points.reshape(len(belief.weight), -1)
    gaps = squared_gaps(points, points[[answer.row for answer in belief.answers]])
    return np.sqrt(gaps.min(axis=1).clip(0)) + 1e-6


def _cost(yes: Shares, own: Shares, elsewhere: Shares, costly_side: bool | None) -> Shares:
    """For each frame, the cost to expect of taking the concept to hold, less that of not: the mean
    in the agent's `own` states, and the balanced error `elsewhere`, which is to stay small."""
    false_alarm, miss = (_OVERLOOKING if costly_side is side else 1 for side in (False, True))
    if_false, if_true = (elsewhere * each / max(elsewhere @ each, _RARE) for each in (1 - yes, yes))
    return own * (false_alarm * (1 - yes) - miss * yes) + (if_false - if_true) / 2


def _most_cautious(belief: Belief, cost: Shares) -> Bool[np.ndarray, " frames"]:
    """Makes the plausible rule of least cost the favourite. An agent settles just outside what it
    must avoid, so it is misjudged there half of the time if the limit is only a best guess."""
    committee = belief.committee
    costs = committee.holds @ cost + _A_TERM * committee.formulas.length
    is_plausible = committee.own_chance >= _PLAUSIBLE * committee.own_chance.max()
    belief.favour(int(np.argmin(np.where(is_plausible, costs, np.inf))))
    return belief.holds
