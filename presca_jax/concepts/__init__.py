"""Learning a concept from a teacher's answers, and keeping it for the next person."""

from typing import TYPE_CHECKING

from presca_jax.lazy import on_first_use

if TYPE_CHECKING:
    from presca_jax.concepts.concept import Concept
    from presca_jax.concepts.learners.photos.classifier import RegionClassifier
    from presca_jax.concepts.learners.photos.detection import Detection, Detector
    from presca_jax.concepts.learners.protocol import Learner, LearningProblem, Outcome
    from presca_jax.concepts.learners.registry import register_learner
    from presca_jax.concepts.queries.answers import Answer
    from presca_jax.concepts.queries.teachers import Box, PointQuestion, Question, Teacher
    from presca_jax.concepts.sources.protocol import FrameSource
    from presca_jax.concepts.vocabulary import Vocabulary

__all__ = [
    "Answer",
    "Box",
    "Concept",
    "Detection",
    "Detector",
    "FrameSource",
    "Learner",
    "LearningProblem",
    "Outcome",
    "PointQuestion",
    "Question",
    "RegionClassifier",
    "Teacher",
    "Vocabulary",
    "register_learner",
]

__getattr__, __dir__ = on_first_use(
    __name__,
    {
        "concepts.concept": "Concept",
        "concepts.learners.photos.classifier": "RegionClassifier",
        "concepts.learners.photos.detection": "Detection Detector",
        "concepts.learners.protocol": "Learner LearningProblem Outcome",
        "concepts.learners.registry": "register_learner",
        "concepts.queries.answers": "Answer",
        "concepts.queries.teachers": "Box PointQuestion Question Teacher",
        "concepts.sources.protocol": "FrameSource",
        "concepts.vocabulary": "Vocabulary",
    },
)
