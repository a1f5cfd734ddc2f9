"""Asks the question that best splits the candidates, until more answers would change nothing."""

import functools

import numpy as np
from jaxtyping import Bool, Float, Int

from presca_jax.concepts.learners.frugal.settings import FrugalSettings
from presca_jax.concepts.learners.frugal.teacher_model import Answer, Control
from presca_jax.concepts.learners.frugal.unaudited.belief import Belief, infer
from presca_jax.concepts.learners.frugal.unaudited.rule_space import survey
from presca_jax.concepts.learners.protocol import LearningProblem, Outcome, Verdict

_CONTROLS, _PATIENCE, _RIVALS, _DOUBTS = 2, 15, 400, 12
_TRUST, _DISTRUST = 0.006, 0.998
"""On the chance of a heedless teacher or an unlisted concept: accept below, give up above."""
_SUSPECT_ERROR_RATE = 0.15
"""Above it, every other question is a control, to tell a poor teacher from a hard concept."""
_IMMATERIAL = 0.005
"""A rival that differs on fewer of the positives, and nowhere on the plan, is harmless."""
_DECISIVE = 0.5
"""A rival that differs on this share of the positives is sure to change the behaviour."""


class _Inquiry:
    def __init__(self, problem: LearningProblem, settings: FrugalSettings) -> None:
        self.problem, self.settings = problem, settings
        self.ids, self.known, self.probing, self.candidates, self.causal = survey(problem, settings)
        self.answers: list[Answer] = []
        self.controls: list[Control] = []
        self.times_asked = np.zeros(len(self.ids))
        self.questions = self.checks = 0
        self.on_plan = functools.cache(self._on_plan)
        if problem.earlier is not None:
            _, labels, is_correction = problem.earlier
            rows = len(self.ids) + np.arange(len(labels))
            self.answers += map(Answer, rows.tolist(), labels.tolist(), is_correction.tolist())
            self.checks = _CONTROLS
        self._update()
        self.on_plan(self.best)  # compiles the planner now, and not while a person waits

    def verdict(self) -> Verdict | None:
        belief = self.belief
        if not self.answers and self.questions >= min(_PATIENCE, self.settings.max_questions):
            return "unanswered"
        if belief.heedless > _DISTRUST:
            return "unreliable_teacher"
        if belief.unlisted > _DISTRUST:
            return "not_separable"
        if self._is_settled():
            return "wrong_cause" if len(self._uncovered_seeds()) else "learned"
        if self.questions < self.settings.max_questions:
            return None
        if belief.heedless + belief.unlisted > 0.8:
            return "unreliable_teacher" if belief.heedless > belief.unlisted else "not_separable"
        return "undecided"

    def ask(self) -> None:
        # Controls come second and fourth: with no known concept, they repeat an earlier question.
        is_due = self.checks < _CONTROLS and self.questions >= 2 * self.checks + 1
        is_suspect = self.belief.error_rate > _SUSPECT_ERROR_RATE or self.belief.unlisted > 0.5
        if is_due or (is_suspect and self.questions % 2):
            self._ask_control()
        else:
            self._ask_target(self._most_telling_row(), "tells candidates apart")
        self.questions += 1
        self._update()

    def outcome(self, verdict: Verdict) -> Outcome:
        asked = [answer for answer in self.answers if answer.row < len(self.ids)]
        rows = np.array([answer.row for answer in asked], int)
        said = np.array([answer.said for answer in asked], bool)
        doubts = {
            "learned": rows[:0],
            "wrong_cause": self._uncovered_seeds(),
            "undecided": np.argsort(-self._disagreement(), kind="stable"),
        }.get(verdict, rows[said != self.best_extent[rows]])
        notes = {
            "teacher_reliability": round(1 - self.belief.error_rate, 3),
            "confidence": round(self._confidence(), 4),
            "answers_overruled": int((~self._agreed()).sum()),
        }
        return Outcome(
            self.candidates.classifier(self.best, self.probing),
            self.problem.examples(self.ids[rows], said),
            verdict,
            notes,
            self.ids[list(dict.fromkeys(doubts.tolist()))[:_DOUBTS]],
        )

    def _infer(self) -> Belief:
        predicted = self.candidates.at([answer.row for answer in self.answers])
        return infer(self.candidates.log_prior, predicted, self.answers, self.controls)

    def _update(self) -> None:
        self.candidates.grow(self._infer(), self.answers, self.controls)
        self.belief = self._infer()
        leaders = np.argsort(-self.belief.candidates, kind="stable")[:_RIVALS]
        extents = self.candidates.extent(leaders)[:, : len(self.ids)]
        self.best, self.best_extent = int(leaders[0]), extents[0]
        self.leaders_weight = self.belief.candidates[leaders].astype(np.float32)
        self.differs = extents != extents[0]

    def _disagreement(self) -> Float[np.ndarray, " frames"]:
        """The chance, for each frame, that the best candidate is wrong about it."""
        return self.leaders_weight @ self.differs

    def _on_plan(self, candidate: int) -> Bool[np.ndarray, " frames"]:
        routes = self.problem.plan(self.candidates.classifier(candidate, self.probing))
        return np.isin(self.ids, np.concatenate(routes))

    def _confidence(self) -> float:
        """The chance that the right concept would lead to the same behaviour as the best one."""
        differing, positives = self.differs.sum(axis=1), self.best_extent.sum()
        alike = (differing <= _IMMATERIAL * positives).astype(np.float32)
        if self.leaders_weight @ alike > 0.9:  # planning waits until there is a favourite
            if (plan := self.on_plan(self.best)).any():
                alike *= ~self.differs[:, plan].any(axis=1)
            else:  # no plan to check: weigh each rival by the share of frames where it differs
                alike = np.maximum(alike, 1 - differing / max(_DECISIVE * positives, 1))
        return min(1.0, float(self.leaders_weight @ alike))

    def _agreed(self) -> Bool[np.ndarray, " answers"]:
        predicted = self.candidates.at([answer.row for answer in self.answers])[:, self.best]
        return predicted == np.array([answer.said for answer in self.answers], bool)

    def _confirmed(self, label: bool) -> bool:
        """Whether the teacher, and not the causal model alone, vouches for this side."""
        return sum(self._agreed() & np.array([a.said == label for a in self.answers], bool)) >= 2

    def _is_settled(self) -> bool:
        return (
            self.checks >= _CONTROLS
            and self.belief.heedless + self.belief.unlisted < _TRUST
            and self._confirmed(True)
            and self._confirmed(False)
            and self._confidence() > 1 - self.settings.risk
        )

    def _most_telling_row(self) -> int:
        if not self.settings.active:
            return int(self.problem.rng.integers(len(self.ids)))
        wrong = self._disagreement()
        value = wrong * (1 - wrong) + 1e-9 * self.problem.rng.random(len(wrong))
        if self.leaders_weight[0] > 0.9:
            value *= np.where(self.on_plan(self.best), 1.5, 1.0)
            for label in (True, False):
                if not self._confirmed(label):
                    value *= np.where(self.best_extent == label, 1.0, 1e-3)
                    break
        # A fresh frame that is as telling also tests candidates that nobody has listed.
        return int(np.argmax(value * 0.7**self.times_asked))

    def _ask_target(self, row: int, purpose: str) -> None:
        said = self.problem.query_log.label(self.problem.chain[0], self.ids[row], purpose)
        self.times_asked[row] += 1 if said is not None else np.inf
        if said is not None:
            self.answers.append(Answer(row, said))

    def _ask_control(self) -> None:
        self.checks += 1
        truth = bool(self.checks % 2)
        if self.known is not None and (self.known == truth).any():
            frame = self.problem.rng.choice(self.ids[self.known == truth])
            said = self.problem.query_log.label(self.problem.chain[-1], frame, "control")
            self.controls += [] if said is None else [Control(truth, said)]
        else:
            times = np.where(self.times_asked > 0, self.times_asked, np.inf)
            self._ask_target(int(np.argmin(times)), "control")

    def _uncovered_seeds(self) -> Int[np.ndarray, " seeds"]:
        return self.causal.uncovered(self.best_extent) if self.causal else np.zeros(0, int)


def learn(problem: LearningProblem, settings: FrugalSettings) -> Outcome:
    inquiry = _Inquiry(problem, settings)
    while not (verdict := inquiry.verdict()):
        inquiry.ask()
    return inquiry.outcome(verdict)
