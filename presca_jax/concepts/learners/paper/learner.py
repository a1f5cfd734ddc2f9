"""The paper's method as a learner, with its augmentation or with C* classifiers throughout."""

from msgspec.structs import replace

from presca_jax.concepts.learners.paper import acquisition
from presca_jax.concepts.learners.paper.classifier import ConvClassifier
from presca_jax.concepts.learners.paper.settings import PaperSettings
from presca_jax.concepts.learners.protocol import Learner, LearningProblem, Outcome


class PaperLearner(Learner):
    settings, classifier, section, needs_cause = PaperSettings, ConvClassifier, "paper", True

    def __init__(self, *, augment: bool) -> None:
        self._augment = augment

    def learn(self, problem: LearningProblem, settings: PaperSettings) -> Outcome:
        return acquisition.learn(problem, settings, augment=self._augment)

    def expected_questions(self, settings: PaperSettings) -> int:
        return settings.positives + settings.negatives

    def limited(self, settings: PaperSettings, questions: int) -> PaperSettings:
        return settings if questions else replace(settings, repair_rounds=0)
