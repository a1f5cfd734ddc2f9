"""The default learner."""

import numpy as np
from msgspec.structs import replace

from presca_jax.concepts.concept import FRAMES, OBSERVATIONS, Examples
from presca_jax.concepts.learners.frugal.classifier import FormulaClassifier
from presca_jax.concepts.learners.frugal.features import FeatureClassifier
from presca_jax.concepts.learners.frugal.observations.classifier import (
    ObservationModel,
    ObservationRule,
)
from presca_jax.concepts.learners.frugal.observations.survey import most_values
from presca_jax.concepts.learners.frugal.settings import FrugalSettings
from presca_jax.concepts.learners.frugal.strategy import QueryStrategy
from presca_jax.concepts.learners.protocol import Learner, LearningProblem, Outcome
from presca_jax.errors import PrescaError

CLASSIFIERS = (FormulaClassifier, FeatureClassifier, ObservationRule, ObservationModel)
_GRID_VALUES = 64
"""In a world on a grid, no component of the observation takes more values than this."""


class FrugalLearner(Learner):
    settings, classifier, section = FrugalSettings, FormulaClassifier, "frugal"

    def reads(self, problem: LearningProblem, settings: FrugalSettings) -> str:
        """Observations that measure something. Flags and images say no more than the frames, and
        on a grid a causal hint does most with the frames."""
        source = problem.source
        if settings.reads == OBSERVATIONS and not source.layout:
            raise PrescaError('There are no observations to read here. Leave `reads` at "auto".')
        if settings.reads != "auto":
            return settings.reads
        if problem.earlier is not None:
            return problem.earlier.reads
        if not source.layout or problem.query_log.is_of_frames_alone(problem.chain[0]):
            return FRAMES
        is_measured = most_values(source) > (_GRID_VALUES if problem.known else 2)
        return OBSERVATIONS if is_measured or not source.has_frames else FRAMES

    def learn(self, problem: LearningProblem, settings: FrugalSettings) -> Outcome:
        source, reads = problem.source, self.reads(problem, settings)
        frames, labels, questions = problem.query_log.given(problem.chain[0])
        if labels and reads == FRAMES:
            given = Examples(np.stack(frames), np.array(labels), np.zeros(len(labels), bool))
            problem = problem._replace(earlier=given | problem.earlier)
            settings = self.limited(settings, max(0, settings.max_questions - questions))
        strategy = QueryStrategy(problem, replace(settings, reads=reads))
        may_switch = settings.reads == "auto" and source.layout is not None
        is_grid = may_switch and reads == OBSERVATIONS and most_values(source) <= _GRID_VALUES
        while True:
            verdict = strategy.verdict()
            is_cut_short = problem.query_log.is_cut_short and strategy.belief.answers
            if is_cut_short and strategy.settings.reads == OBSERVATIONS:
                return strategy.outcome(verdict or "undecided")
            is_hopeless = verdict == "not_separable" or (
                is_grid and not verdict and strategy.is_stuck()
            )
            if may_switch and is_hopeless and source.has_frames:
                strategy, may_switch = (
                    strategy.reading(FRAMES if reads == OBSERVATIONS else OBSERVATIONS),
                    False,
                )
            elif verdict:
                return strategy.outcome(verdict)
            else:
                strategy.ask()

    def expected_questions(self, settings: FrugalSettings) -> int:
        return min(15, settings.max_questions)

    def limited(self, settings: FrugalSettings, questions: int) -> FrugalSettings:
        return replace(settings, max_questions=questions)
