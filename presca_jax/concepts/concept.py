"""A learned concept: its classifier, and the examples that it was learned from."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple, Protocol, cast

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, UInt8

from presca_jax import notebook
from presca_jax.concepts.sources.protocol import Frames, FrameSource, Ids
from presca_jax.envs.batches import map_in_batches
from presca_jax.envs.frames import enlarged, shrunk
from presca_jax.envs.observations import Layout, MisfitError
from presca_jax.errors import PrescaError

ART_SAMPLE_FRAMES = 20
"""So many frames of play are enough to tell whether a concept was learned on their art."""
RECORDED = "recorded"
"""The `appearance` of a concept that was learned from recorded episodes."""
FRAMES, OBSERVATIONS = "frames", "observations"
"""What a concept may read. The second is also the `appearance` of one that reads it."""
REGION = "region"
"""The kind of classifier that is learned from photographs."""
PHOTOGRAPHS = "photographs"
"""Its `appearance`, unless it has since been fitted to an environment."""
AFTER_LEARNING, DISTILLED = "distillation", "done"
"""The note on how distilling went when its questions ended: that value, or why it could not be."""


class Classifier(Protocol):
    """A pytree of arrays, so it runs inside compiled code.

    One that a vocabulary stores also has the class method `from_arrays(tree)`, which gets its
    fields as nested dicts, or what its `to_arrays()` gave if it has that too. One that reads
    observations, and not frames, has their `layout`.
    """

    kind: ClassVar[str]

    def __call__(self, frame: UInt8[Array, "h w 3"]) -> Bool[Array, ""]: ...


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True, eq=False)
class Function:
    """A user's own classifier, which is given frames of the size that their environment draws or,
    if it has a `layout`, observations."""

    kind: ClassVar[str] = "function"
    function: Callable[[Any], Any]
    shape: tuple[int, ...]
    layout: Layout | None = None

    @classmethod
    def of(
        cls, name: str, function: Any, sample: np.ndarray, shape: Any, layout: Layout | None = None
    ) -> "Function":
        """It is tried on the `sample`, since a fault inside compiled code would be hard to read."""
        made = cls(function, shape or sample.shape, layout)
        given = f"the observation, {layout}" if layout else f"a uint8 frame {list(made.shape)}"
        try:
            said = np.asarray(function(made._as_given(sample)))
        except Exception as error:  # the user's own code may raise anything
            raise PrescaError(
                f"{name} failed on {given}: {type(error).__name__}: {error}."
            ) from error
        if said.shape or said.dtype != bool:
            raise PrescaError(f"{name} must return one bool, not {said.dtype} {list(said.shape)}.")
        return made

    def __call__(self, frame: Any) -> Bool[Array, ""]:
        """One that JAX cannot trace runs on the host, which is far slower."""
        frame = self.layout.flatten(frame) if self.layout else frame
        try:
            return jnp.asarray(self.function(self._as_given(frame)), bool)
        except (TypeError, AttributeError, IndexError):
            return jax.pure_callback(self._on_host, np.False_, frame, vmap_method="sequential")

    def _on_host(self, frame: Any) -> np.bool_:
        return np.bool_(self.function(self._as_given(np.asarray(frame))))

    def _as_given(self, frame: Any) -> Any:
        return self.layout.restore(frame) if self.layout else enlarged(frame, self.shape)


def classify(classifier: Classifier, frame: Any) -> Bool[Array, ""]:
    return classifier(frame)


_classify = jax.jit(classify)


def reads_observations(classifier: Any) -> bool:
    return getattr(getattr(classifier, "classifier", classifier), "layout", None) is not None


def holds_in(env: Any, classifier: Classifier, state: Any, frame: Any = None) -> Bool[Array, ""]:
    """It renders only for a classifier that reads frames, and only if it is given no `frame`."""
    if reads_observations(classifier):
        return classifier(env.observation(state))
    return classifier(env.render(state) if frame is None else frame)


def holds_at(source: FrameSource, classifier: Classifier, ids: Ids) -> Bool[np.ndarray, " frames"]:
    if reads_observations(classifier):
        return map_in_batches(classify, classifier, source.observations(ids), size=4096)
    return source.look(classify, classifier, ids)


class Examples(NamedTuple):
    frames: Any
    """What the concept reads: frames, or flattened observations."""
    labels: Bool[np.ndarray, " frames"]
    is_correction: Bool[np.ndarray, " frames"]
    """Set where a person pointed at a mistake, which outweighs an ordinary answer."""

    @property
    def reads(self) -> str:
        return OBSERVATIONS if self.frames.ndim == 2 else FRAMES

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
    """A learned concept. Call it on what it `reads`. It is a pytree, for `jit` and `vmap`."""

    name: str
    classifier: Classifier
    """Takes one uint8 frame, or one observation; `jax.vmap` it for a batch."""
    examples: Examples
    appearance: str
    """Identifies the art that the concept was learned on."""
    causes: str
    notes: Mapping[str, Any]
    """How it was learned and how well: the method, the questions, the error rates."""
    version: int | None = None
    """In the vocabulary that it was loaded from."""

    @property
    def reads(self) -> str:
        """What it is called on: `frames` or `observations`."""
        return OBSERVATIONS if reads_observations(self.classifier) else FRAMES

    def __call__(self, frame: Any) -> Bool[Array, ""]:
        """Whether it holds in a uint8 frame `[height, width, 3]`, as the source renders it, or in
        an observation, as the environment gives it."""
        if layout := getattr(self.classifier, "layout", None):
            if problem := self.misfit_with(frame):
                raise PrescaError(f"{problem} For a batch, use jax.vmap.")
            return _classify(self.classifier, layout.flatten(frame))
        if getattr(frame, "dtype", None) != np.uint8 or frame.shape[2:] != (3,):
            found = f"{getattr(frame, 'dtype', type(frame).__name__)} {list(np.shape(frame))}"
            raise PrescaError(
                f"{self.name} reads a uint8 frame [height, width, 3], not {found}. For a batch, "
                "use jax.vmap."
            )
        frame = self.as_learned(frame)
        if not self.is_of_photos and frame.shape != self.frame_shape:
            raise PrescaError(self.misfit(frame.shape))
        return _classify(ready(self).classifier, frame)

    def __repr__(self) -> str:
        return f"Concept({self.name}: {self.verdict}, {self.rule or 'no rule in words'})"

    def _repr_html_(self) -> str:
        sure = None if self.confidence is None else f"{self.confidence:.0%}"
        rows = {
            "Concept": self.name,
            "Verdict": self.verdict,
            "Reads": self.reads,
            "Rule": self.rule,
        }
        return notebook.table(rows | {"Confidence": sure, "Questions": self.questions})

    @property
    def verdict(self) -> str:
        """How learning ended: `learned`, `undecided`, or a reason why it failed."""
        return self.notes.get("verdict", "learned")

    @property
    def confidence(self) -> float | None:
        """The chance, by its audit, that it is accurate. `None` if its method has no audit."""
        return self.notes.get("confidence")

    @property
    def rule(self) -> str | None:
        """In words, if a rule fits."""
        return self.notes.get("rule")

    @property
    def questions(self) -> int:
        """How many were asked for this version."""
        return self.notes.get("questions", len(self.examples.labels))

    def as_learned(self, frame: Any) -> Any:
        """A concept that was learned through `from_gymnasium` saw shrunk frames."""
        if self.is_of_photos or frame.shape == self.frame_shape:
            return frame
        return shrunk(frame, smooth=self.notes.get("smooth_frames", False))

    @property
    def is_settled(self) -> bool:
        """Whether others may use it unasked. A guess that a person has corrected in play counts."""
        is_corrected = self.examples.is_correction.any() and not self.is_of_photos
        is_guess = self.verdict == "undecided"
        return bool(is_corrected) if is_guess else self.verdict in ("learned", "wrong_cause")

    @property
    def is_of_photos(self) -> bool:
        """Whether it is from photographs and fitted to no environment: it takes any frame."""
        return self.appearance == PHOTOGRAPHS

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return self.examples.frames.shape[1:]

    @property
    def subject(self) -> str:
        """Begins a message about it."""
        return f"The {'stored ' if self.version else ''}concept {self.name}"

    def misfit_with(self, observation: Any) -> str | None:
        """For a concept over observations: why it cannot read this one, if it cannot."""
        reader: Any = self.classifier
        try:
            reader.layout.flatten(observation)
        except MisfitError as error:
            return f"{self.subject} {error}."
        return None

    def misfit_in(self, layout: Layout | None) -> str | None:
        """The same, for any observation of this layout."""
        if layout is None:
            return f"{self.subject} reads observations, and there are none here."
        return self.misfit_with(layout.restore(np.zeros(layout.size, np.float32)))

    def misfit(self, frame_shape: tuple[int, ...]) -> str:
        """Says why it does not suit some frames of this shape."""
        sizes = ["{}×{}".format(*shape) for shape in (self.frame_shape, frame_shape)]
        is_alike = self.frame_shape == frame_shape
        cause = "other art" if is_alike else "frames of {} pixels, and these are {}".format(*sizes)
        return f"{self.subject} was learned on {cause}."

    def shares_colours_with(self, frames: Frames) -> bool:
        """Whether any of these frames could be of its art, since a title screen need not be.

        Most of the frame must have colours that the examples have. It must not both lack one that
        they all have and show one that none has, as it would if an object had been recoloured.
        """
        if self.is_of_photos or frames.shape[1:] != self.frame_shape:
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


class _Fixed:
    """What a concept holds beside its classifier, as a pytree's static part."""

    def __init__(self, concept: Concept) -> None:
        self.concept = concept

    def __hash__(self) -> int:
        return id(self.concept.notes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Fixed) and other.concept.notes is self.concept.notes


jax.tree_util.register_pytree_node(
    Concept,
    lambda concept: ((concept.classifier,), _Fixed(concept)),
    lambda fixed, parts: dataclasses.replace(fixed.concept, classifier=parts[0]),
)


def ready(concept: Concept, frames: Any = None, backbone: str | None = None) -> Concept:
    """One from photographs gets its backbone, unless its quick network will do for the `frames`."""
    if (region := cast(Any, concept.classifier)).kind != REGION:
        return concept
    region = region.ready(backbone) if frames is None else region.suited_to(frames, backbone)
    return dataclasses.replace(concept, classifier=region)


def with_backbone(concept: Concept, backbone: str | None) -> Concept:
    """For a concept from photographs: with the weights loaded, from `backbone` if that is given."""
    region: Any = concept.classifier
    return dataclasses.replace(concept, classifier=region.with_backbone(backbone))
