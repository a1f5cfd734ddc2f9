"""The default learner."""

from msgspec.structs import replace

from presca_jax.concepts.learners.frugal.classifier import FormulaClassifier
from presca_jax.concepts.learners.frugal.features import FeatureClassifier
from presca_jax.concepts.learners.frugal.inquiry import Inquiry
from presca_jax.concepts.learners.frugal.settings import FrugalSettings
from presca_jax.concepts.learners.frugal.unaudited import inquiry as unaudited
from presca_jax.concepts.learners.frugal.unaudited.classifier import RuleClassifier
from presca_jax.concepts.learners.protocol import Learner, LearningProblem, Outcome

CLASSIFIERS = (FormulaClassifier, FeatureClassifier, RuleClassifier)


class FrugalLearner(Learner):
    settings, classifier, section = FrugalSettings, FormulaClassifier, "frugal"

    def learn(self, problem: LearningProblem, settings: FrugalSettings) -> Outcome:
        if not settings.audit:
            return unaudited.learn(problem, settings)
        inquiry = Inquiry(problem, settings)
        while not (verdict := inquiry.verdict()):
            inquiry.ask()
        return inquiry.outcome(verdict)

    def expected_questions(self, settings: FrugalSettings) -> int:
        return min(15, settings.max_questions)

    def limited(self, settings: FrugalSettings, questions: int) -> FrugalSettings:
        return replace(settings, max_questions=questions)
