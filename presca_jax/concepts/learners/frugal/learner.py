"""The default learner."""

import numpy as np
from msgspec.structs import replace

from presca_jax.concepts.concept import Examples
from presca_jax.concepts.learners.frugal.classifier import FormulaClassifier
from presca_jax.concepts.learners.frugal.features import FeatureClassifier
from presca_jax.concepts.learners.frugal.settings import FrugalSettings
from presca_jax.concepts.learners.frugal.strategy import QueryStrategy
from presca_jax.concepts.learners.protocol import Learner, LearningProblem, Outcome

CLASSIFIERS = (FormulaClassifier, FeatureClassifier)


class FrugalLearner(Learner):
    settings, classifier, section = FrugalSettings, FormulaClassifier, "frugal"

    def learn(self, problem: LearningProblem, settings: FrugalSettings) -> Outcome:
        frames, labels, questions = problem.query_log.given(problem.chain[0])
        if labels:
            given = Examples(np.stack(frames), np.array(labels), np.zeros(len(labels), bool))
            problem = problem._replace(earlier=given | problem.earlier)
            settings = self.limited(settings, max(0, settings.max_questions - questions))
        strategy = QueryStrategy(problem, settings)
        while not (verdict := strategy.verdict()):
            strategy.ask()
        return strategy.outcome(verdict)

    def expected_questions(self, settings: FrugalSettings) -> int:
        return min(15, settings.max_questions)

    def limited(self, settings: FrugalSettings, questions: int) -> FrugalSettings:
        return replace(settings, max_questions=questions)
