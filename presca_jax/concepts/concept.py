"""A learned concept, and what every way of learning one is given and gives back."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

import numpy as np
from jaxtyping import Array, Bool, UInt8

from presca_jax.concepts.causes import CausalModel
from presca_jax.concepts.explorer import Explorer, Frames, Ids
from presca_jax.concepts.interview import Interview
from presca_jax.envs.batches import map_in_batches


class Classifier(Protocol):
    """A pytree of arrays, so it runs inside compiled code."""

    kind: ClassVar[str]

    def __call__(self, frame: UInt8[Array, "h w 3"]) -> Bool[Array, ""]: ...


def classify(classifier: Classifier, frame: UInt8[Array, "h w 3"]) -> Bool[Array, ""]:
    return classifier(frame)


class Examples(NamedTuple):
    frames: Frames
    labels: Bool[np.ndarray, " frames"]
    is_correction: Bool[np.ndarray, " frames"]
    """Set where a person pointed at a mistake, which outweighs an ordinary answer."""

    def __or__(self, other: "Examples | None") -> "Examples":
        if other is None:
            return self
        return Examples(*map(np.concatenate, zip(self, other, strict=True)))

    def corrected_by(self, other: "Examples") -> "Examples":
        """Each correction in `other` replaces any answer here about the same frame."""
        corrections = Examples(*(part[other.is_correction] for part in other))
        replaced = {frame.tobytes() for frame in corrections.frames}
        kept = np.array([frame.tobytes() not in replaced for frame in self.frames], bool)
        return Examples(*(part[kept] for part in self)) | corrections


@dataclasses.dataclass(frozen=True, eq=False)
class Concept:
    name: str
    classifier: Classifier
    """Takes one uint8 frame; `jax.vmap` it for a batch."""
    examples: Examples
    appearance: str
    """Identifies the art that the concept was learned on."""
    causes: str
    notes: Mapping[str, Any]
    """How it was learned and how well: the method, the questions, the error rates."""

    def overruled_corrections(self) -> Frames:
        frames, labels, _ = (part[self.examples.is_correction] for part in self.examples)
        if not len(labels):
            return frames
        return frames[map_in_batches(classify, self.classifier, frames, size=8) != labels]


class Routes(NamedTuple):
    """What the agent would do under a classifier."""

    followed: Ids
    blocking: Ids
    """Frames that break the preference on the best route to a goal that has no clean route."""


class Lesson(NamedTuple):
    """All that a learner may use."""

    chain: tuple[str, ...]
    """From the target to the known concept; the target alone if there is no causal hint."""
    causes: CausalModel
    known: Callable[[Ids], Bool[np.ndarray, " frames"]] | None
    known_is_exact: bool
    """False if the known concept is itself a learned classifier."""
    explorer: Explorer
    interview: Interview
    plan: Callable[[Classifier], Routes]
    rng: np.random.Generator
    earlier: Examples | None = None
    """What an earlier version of the concept was learned from, with any corrections."""

    def examples(self, ids: Ids, labels: Any) -> Examples:
        answered = Examples(
            self.explorer.frames(ids), np.asarray(labels, bool), np.zeros(len(ids), bool)
        )
        return answered | self.earlier


Verdict = Literal[
    "learned", "undecided", "wrong_cause", "not_separable", "unreliable_teacher", "unanswered"
]


class Outcome(NamedTuple):
    classifier: Classifier
    examples: Examples
    verdict: Verdict
    notes: dict[str, Any]
    doubts: Ids = np.zeros(0, int)
    """The frames behind a verdict other than `learned`."""
