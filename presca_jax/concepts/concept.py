"""A learned concept: its classifier, and the examples that it was learned from."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from jaxtyping import Array, Bool, UInt8

from presca_jax.concepts.sources.protocol import Frames
from presca_jax.envs.batches import map_in_batches

GLANCE = 20
"""So many frames of play are enough to tell whether a concept was learned on their art."""
RECORDED = "recorded"
"""The `appearance` of a concept that was learned from recorded episodes."""
REGION = "region"
"""The kind of classifier that is learned from photographs."""


class Classifier(Protocol):
    """A pytree of arrays, so it runs inside compiled code.

    One that a vocabulary stores also has the class method `from_arrays(tree)`, which gets its
    fields as nested dicts, or what its `to_arrays()` gave if it has that too.
    """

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
    """A learned concept, as a vocabulary stores it."""

    name: str
    classifier: Classifier
    """Takes one uint8 frame; `jax.vmap` it for a batch."""
    examples: Examples
    appearance: str
    """Identifies the art that the concept was learned on."""
    causes: str
    notes: Mapping[str, Any]
    """How it was learned and how well: the method, the questions, the error rates."""
    version: int | None = None
    """In the vocabulary that it was loaded from."""

    @property
    def is_settled(self) -> bool:
        """Whether others may use it unasked. A guess that a person has corrected in play counts."""
        verdict = self.notes.get("verdict", "learned")
        is_corrected = verdict == "undecided" and self.examples.is_correction.any()
        is_corrected &= not self.needs_backbone
        return bool(verdict in ("learned", "wrong_cause") or is_corrected)

    @property
    def needs_backbone(self) -> bool:
        """Whether it is from photographs and not distilled: slow, but fit for any frame."""
        return self.classifier.kind == REGION and "agreement" not in self.notes

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return self.examples.frames.shape[1:]

    def misfit(self, frame_shape: tuple[int, ...]) -> str:
        """Says why it does not suit some frames of this shape."""
        sizes = ["{}×{}".format(*shape) for shape in (self.frame_shape, frame_shape)]
        is_alike = self.frame_shape == frame_shape
        cause = "other art" if is_alike else "frames of {} pixels, and these are {}".format(*sizes)
        return f"The stored concept {self.name} was learned on {cause}."

    def shares_colours_with(self, frames: Frames) -> bool:
        """Whether any of these frames could be of its art, since a title screen need not be.

        Most of the frame must have colours that the examples have. It must not both lack one that
        they all have and show one that none has, as it would if an object had been recoloured.
        """
        if self.needs_backbone or frames.shape[1:] != self.frame_shape:
            return False
        own, other = (
            np.array(
                [np.bincount((frame >> 5).reshape(-1, 3) @ [64, 8, 1], None, 512) for frame in each]
            )
            for each in (self.examples.frames[:64], frames)
        )
        new = other[:, ~own.any(axis=0)].sum(axis=1) / other.sum(axis=1)
        lacks = (other[:, (own >= 4).all(axis=0)] == 0).any(axis=1)
        return bool(((new < 0.3) & ~(lacks & (new > 0))).any())

    def overruled_corrections(self) -> Frames:
        frames, labels, _ = (part[self.examples.is_correction] for part in self.examples)
        if not len(labels):
            return frames
        return frames[map_in_batches(classify, self.classifier, frames, size=8) != labels]


def with_backbone(concept: Concept, backbone: str | None) -> Concept:
    """For a concept from photographs: with the weights loaded, from `backbone` if that is given."""
    region: Any = concept.classifier
    return dataclasses.replace(concept, classifier=region.with_backbone(backbone))
