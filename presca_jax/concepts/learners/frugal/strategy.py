"""Searches for the concept with the most telling questions, and audits what it finds."""

import collections
from typing import Any

import numpy as np
from jaxtyping import Int
from msgspec.structs import replace

from presca_jax.concepts.concept import OBSERVATIONS, Examples
from presca_jax.concepts.learners.frugal.audit import Audit
from presca_jax.concepts.learners.frugal.belief import Belief
from presca_jax.concepts.learners.frugal.look_alikes import DECISIVE, LookAlikeTest
from presca_jax.concepts.learners.frugal.rare import unlike_the_rest
from presca_jax.concepts.learners.frugal.settings import FrugalSettings
from presca_jax.concepts.learners.frugal.teacher_model import Answer, Control
from presca_jax.concepts.learners.protocol import LearningProblem, Outcome, Verdict
from presca_jax.concepts.queries.moments import SHEET_FRAMES

PATIENCE, _UNANSWERED, _DOUBTS = 25, 15, 12
"""The questions after which it gives up: on a concept never met or not shown, and on silence."""
_SEEKING, _SOUGHT, _SHEETS = 4, 60, 8
"""Over observations: after so many like answers it seeks the other, in so many frames before it
gives up, and on at most so many sheets."""
_STUCK = 14
"""Without a favourite after so many, it tests whether frames show the concept at all."""
_UNSEEN = 0.1
"""Look-alikes that differ end it only if the posterior also gives that reason this chance."""
_SHARPNESS = 24
"""A frame is drawn in proportion to this power of how telling it is."""
_FAVOURITE = 0.2
"""The audit begins when rivals have less than this share of the posterior."""
_SUSPECT, _LIKELY, _CERTAIN = 0.3, 0.9, 0.998
"""On the chance that the answers do not follow from the frames: ask controls; give up once patience
is out; give up at once."""


class QueryStrategy:
    def __init__(self, problem: LearningProblem, settings: FrugalSettings) -> None:
        self.problem, self.settings, self.rng = problem, settings, problem.rng
        self.belief = belief = Belief(problem, settings)
        self.pool, self.audit = belief.survey.pool, Audit(belief)
        self.times_asked = np.where(belief.weight > 0, 0, np.inf)
        self.look_alikes, self.questions = LookAlikeTest(belief, self.ask_about, problem.rng), 0
        self._audits = settings.active and settings.rules
        self._seeks = self._audits and settings.reads == OBSERVATIONS
        self._passed_over: list[int] = []
        if problem.earlier is not None:
            _, labels, is_correction = problem.earlier
            rows = len(self.pool.ids) + np.arange(len(labels))
            belief.answers += map(Answer, rows.tolist(), labels.tolist(), is_correction.tolist())
        belief.update()

    def verdict(self) -> Verdict | None:
        belief, chances = self.belief, self.belief.chances
        is_over = self.questions >= self.settings.max_questions
        is_late = self.questions >= PATIENCE
        if not belief.answers and (is_over or self.questions >= _UNANSWERED):
            return "unanswered"
        has_failed_controls = sum(each.said != each.truth for each in belief.controls) >= 2
        if self._is_one_sided():
            if has_failed_controls and chances.inattentive > _CERTAIN:
                return "unreliable_teacher"
            has_sought = not self._seeks or self.questions + len(self._passed_over) >= _SOUGHT
            is_hopeless = is_late and (has_sought or is_over)
            return "never_met" if is_hopeless else "undecided" if is_over else None
        doubt = chances.unrelated + chances.inattentive
        if self._is_unseen():
            return "not_separable"
        if doubt > (_LIKELY if is_late else _CERTAIN):
            return (
                "unreliable_teacher" if chances.inattentive > chances.unrelated else "not_separable"
            )
        if self._is_settled():
            return "wrong_cause" if len(self._uncovered_seeds()) else "learned"
        return "undecided" if is_over else None

    def ask(self) -> None:
        belief = self.belief
        self.audit.close_if_outdated()
        if not self.audit.is_open and self._has_favourite():
            self.audit.open()
        if self._is_control_due():
            self._ask_control()
        elif self._may_be_unseen() and self.look_alikes.ask(is_urgent=self._is_lost()):
            pass
        elif (row := self._unsettled_row()) is not None:
            self.ask_about(row, "repeat")
        elif self.audit.is_open and (is_fresh := self.times_asked == 0).any():
            row, is_random = self.audit.next_row(is_fresh)
            if (said := self.ask_about(row, "audit")) is not None:
                self.audit.record(row, is_random=is_random, is_right=said == belief.holds[row])
        elif self._seeks and self._is_one_sided() and self._seek():
            pass
        elif (self.times_asked == 0).any():
            self.ask_about(self._most_telling_row(), "tells candidates apart")
        else:  # in so small a world, only another moment with the same picture can tell more
            row = int(np.argmin(self.times_asked))
            twins = self.pool.moments[self.pool.picture_of == row]
            self.ask_about(row, "look-alike", int(self.rng.choice(twins)))
        self.questions += 1
        belief.update()
        self.audit.close_if_outdated()

    def outcome(self, verdict: Verdict) -> Outcome:
        belief = self.belief
        asked = [answer for answer in belief.answers if answer.row < len(self.pool.ids)]
        rows = np.array([answer.row for answer in asked], int)
        said = np.array([answer.said for answer in asked], bool)
        doubts = {
            "learned": rows[:0],
            "never_met": rows[:0],
            "wrong_cause": self._uncovered_seeds(),
            "undecided": np.argsort(-belief.dissent[: len(self.pool.ids)], kind="stable"),
        }.get(verdict, rows[said != belief.holds[rows]])
        vote = belief.vote() if verdict == "undecided" else None
        classifier, words = (vote, None) if vote else belief.classifier()
        confidence = 0.0 if self._is_one_sided() else self.audit.confidence()
        inattentive = belief.chances.inattentive
        notes = {
            "rule": words,
            "confidence": round(confidence, 3),
            "audit": {"questions": self.audit.questions, "errors": self.audit.errors},
            "teacher_reliability": round(
                1 - inattentive / 2 - (1 - inattentive) * belief.committee.error_rate, 3
            ),
            "answers_overruled": sum(int(a.said != belief.holds[a.row]) for a in belief.answers),
        }
        doubted = self.pool.ids[list(dict.fromkeys(doubts[:_DOUBTS].tolist()))]
        if verdict == "not_separable" and self.look_alikes.doubts:
            doubted = np.array(self.look_alikes.doubts)
        return Outcome(classifier, self.examples(), verdict, notes, doubted)

    def examples(self) -> Examples:
        asked = [answer for answer in self.belief.answers if answer.row < len(self.pool.ids)]
        ids = self.pool.ids[[answer.row for answer in asked]]
        return self.problem.examples(ids, [answer.said for answer in asked], self.settings.reads)

    def reading(self, reads: str) -> "QueryStrategy":
        """One that reads the other of frames and observations, and goes on from these answers."""
        asked = [answer for answer in self.belief.answers if answer.row < len(self.pool.ids)]
        ids, said = np.array([each.frame_id for each in asked], int), [each.said for each in asked]
        problem = self.problem._replace(earlier=None)
        problem = problem._replace(earlier=problem.examples(ids, said, reads))
        other = QueryStrategy(problem, replace(self.settings, reads=reads))
        other.questions = self.questions
        return other

    def is_stuck(self) -> bool:
        """Whether both answers have been met, and yet no rule leads."""
        is_lost = not (self.audit.is_open and self.belief.has_rule)
        return self.questions >= _STUCK and is_lost and not self._is_one_sided()

    def _is_one_sided(self) -> bool:
        """Whether, with repeats put to a vote, all frames got the same answer."""
        votes: collections.Counter[Any] = collections.Counter()
        for row, said, _, frame_id in self.belief.answers:
            votes[row, frame_id] += 1 if said else -1
        return not min(votes.values(), default=0) < 0 < max(votes.values(), default=0)

    def _is_confirmed(self, side: bool) -> bool:
        """Whether the teacher, and not the prior alone, vouches for this side."""
        holds = self.belief.holds
        agreeing = {
            each.row for each in self.belief.answers if holds[each.row] == each.said == side
        }
        return len(agreeing) >= min(2, np.sum(holds == side)) > 0

    def _has_favourite(self) -> bool:
        belief = self.belief
        if not (self._audits and self._is_confirmed(True) and self._is_confirmed(False)):
            return False
        if belief.has_rule:
            return belief.dissenting() < _FAVOURITE
        chance, holds = belief.process.chance(), belief.holds
        sides = (belief.weight * side for side in (holds, ~holds))
        return all(side @ np.abs(chance - holds) < 0.1 * side.sum() for side in sides)

    def _is_settled(self) -> bool:
        belief = self.belief
        can_audit = self._audits and (self.times_asked == 0).any()
        is_tested = (
            self.audit.is_passed(self.settings.confidence)
            if can_audit
            else self.audit.confidence() >= self.settings.confidence
        )
        is_alone = not belief.has_rule or belief.risk() < self.settings.risk
        is_alone = is_alone or self.audit.is_exhaustive()
        return is_tested and is_alone and self._unsettled_row() is None

    def _unsettled_row(self) -> int | None:
        """An answer against the favourite may be a slip, and is asked again. If it came in the
        audit, that goes on until one side leads."""
        for row, support in self.belief.support().items() if self.audit.is_open else ():
            is_open = support == -1 or (support == 0 and row in self.audit.rows)
            if is_open and self.times_asked[row] < 3 and not self.belief.is_blurred[row]:
                return row
        return None

    def _most_telling_row(self) -> int:
        belief, is_fresh = self.belief, self.times_asked == 0
        # Until both answers are met, some frames are random, in case the prior misleads.
        if not self.settings.active or (self._is_one_sided() and self.questions % 4 == 3):
            return belief.draw(0.01**self.times_asked, 1)
        is_feature_turn = belief.chances.features > belief.chances.rule and self.questions % 3 > 0
        if is_feature_turn or not self.settings.rules:
            yes = belief.process.chance()
            return belief.draw(yes * (1 - yes) * is_fresh, _SHARPNESS)
        value = belief.dissent * (1 - belief.dissent) + 1e-9
        value *= np.where(belief.survey.shows_agent, 1, 0.8)
        if belief.dissenting() < _FAVOURITE:
            unconfirmed = [side for side in (True, False) if not self._is_confirmed(side)]
            value *= np.where(np.isin(belief.holds, unconfirmed[:1]), 1.0, 1e-3)
        # A fresh frame that is as telling also tests candidates that nobody has listed.
        return belief.draw(value * 0.7**self.times_asked, _SHARPNESS)

    def _seek(self) -> bool:
        """Asks for the answer that has not been met, if it is time to."""
        belief, name = self.belief, self.problem.chain[0]
        if len(belief.answers) < _SEEKING:
            return False
        has_sheets = self.problem.shows_sheets and len(self._passed_over) < _SHEETS * SHEET_FRAMES
        is_sheet = has_sheets and self.questions % 2 == 0 and not belief.answers[-1].said
        count = SHEET_FRAMES if is_sheet else 1
        rows = unlike_the_rest(belief, self.times_asked == 0, count, self._passed_over)
        if len(rows) == 1:
            self.ask_about(int(rows[0]), "seeks the other answer")
        elif len(rows):
            place = self.problem.query_log.example(name, ids := self.pool.ids[rows])
            if place is None:
                self._passed_over += rows.tolist()
            else:
                self.times_asked[rows[place]] += 1
                belief.answers.append(Answer(int(rows[place]), True, frame_id=int(ids[place])))
        return len(rows) > 0

    def _is_control_due(self) -> bool:
        """With no known concept a control is a repeat, which one-sided answers always pass."""
        belief = self.belief
        can_tell = belief.known is not None or not self._is_one_sided()
        enough = (
            min(_SUSPECT, belief.chances.unrelated / 4) if self.look_alikes.differed else _SUSPECT
        )
        return (
            can_tell and belief.chances.inattentive > max(enough, 0.02) and self.questions % 2 == 1
        )

    def _is_unseen(self) -> bool:
        """Once patience is out with nothing found, one pair of look-alikes that differ will do."""
        chances, yeses = self.belief.chances, {a.row for a in self.belief.answers if a.said}
        has_tried = self.questions >= PATIENCE and self._is_lost() and len(yeses) > 2
        is_likely = chances.unrelated > max(_UNSEEN, 4 * chances.inattentive)
        return is_likely and self.look_alikes.differed >= DECISIVE - has_tried

    def _is_lost(self) -> bool:
        return self.questions >= PATIENCE - 5 and not self.audit.is_open

    def _may_be_unseen(self) -> bool:
        if self._is_one_sided() or not self._audits:
            return False
        is_stuck = not self.audit.is_open or (self.audit.errors and self.audit.confidence() < 0.7)
        is_stuck = is_stuck and self.belief.chances.unrelated >= self.belief.survey.assumed.unseen
        return self.questions >= _STUCK and bool(is_stuck or self.look_alikes.differed > 0)

    def _ask_control(self) -> None:
        belief = self.belief
        truth = len(belief.controls) % 2 == 0
        if belief.known is not None and (belief.known == truth).any():
            frame = self.rng.choice(self.pool.ids[belief.known == truth])
            said = self.problem.query_log.label(self.problem.chain[-1], frame, "control")
            belief.controls += [] if said is None else [Control(truth, said)]
        else:
            times = np.where(self.times_asked > 0, self.times_asked, np.inf)
            self.ask_about(int(np.argmin(times)), "control")

    def ask_about(self, row: int, purpose: str, frame_id: int | None = None) -> bool | None:
        frame_id = int(self.pool.ids[row]) if frame_id is None else frame_id
        said = self.problem.query_log.label(self.problem.chain[0], frame_id, purpose)
        self.times_asked[row] += 1 if said is not None else np.inf
        if said is not None:
            self.belief.answers.append(Answer(row, said, frame_id=frame_id))
        elif not self.problem.query_log.is_cut_short:
            self.belief.unsure.append(row)
        return said

    def _uncovered_seeds(self) -> Int[np.ndarray, " seeds"]:
        causal = self.belief.causal
        return causal.uncovered(self.belief.holds) if causal else np.zeros(0, int)
