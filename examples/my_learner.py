"""A learner of your own: it asks about random frames, and copies the nearest answer."""

import dataclasses
from typing import Any, ClassVar

import jax
import jax.numpy as jnp

from presca_jax import concepts


@dataclasses.dataclass(frozen=True)
class Settings:
    questions: int = 30


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class NearestFrame:
    frames: jax.Array
    labels: jax.Array

    kind: ClassVar[str] = "nearest_frame"

    def __call__(self, frame: jax.Array) -> jax.Array:
        differences = (self.frames != frame).sum(axis=(1, 2, 3))
        return jnp.asarray(self.labels)[differences.argmin()]

    @classmethod
    def from_arrays(cls, tree: dict[str, Any]) -> "NearestFrame":
        return cls(**tree)


class Nearest(concepts.Learner):
    settings, classifier = Settings, NearestFrame

    def learn(self, problem: concepts.LearningProblem, settings: Settings) -> concepts.Outcome:
        asked = problem.rng.choice(problem.source.seen, settings.questions, replace=False)
        answers = [problem.query_log.label(problem.chain[0], frame, "random") for frame in asked]
        is_sure = [answer is not None for answer in answers]
        examples = problem.examples(asked[is_sure], [a for a in answers if a is not None])
        classifier = NearestFrame(examples.frames, examples.labels)
        return concepts.Outcome(classifier, examples, "learned", notes={})


concepts.register_learner("nearest", Nearest())
