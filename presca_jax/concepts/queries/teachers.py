"""Who answers the learner's questions."""

import dataclasses
import functools
import hashlib
import types
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np
from jaxtyping import Bool, UInt8

from presca_jax import notebook
from presca_jax.concepts.queries.moments import Moment, Sheet
from presca_jax.concepts.sources.protocol import Frames, Ids
from presca_jax.errors import PrescaError
from presca_jax.storage.files import digest_array


@dataclasses.dataclass(frozen=True, eq=False)
class Question:
    """What a teacher is asked: whether the `concept` holds in the `image`, or where."""

    concept: str
    shown: UInt8[np.ndarray, "h w 3"] | Moment = dataclasses.field(repr=False)
    """The image, or the moment of play from which it is rendered when it is first read."""
    frame_id: int
    """Tells the frames of one run apart."""
    number: int = 0
    """How many questions the run asked before this one."""
    repeat: int = 0
    """How often the run has asked this very question."""
    kind: str = dataclasses.field(default="label", kw_only=True)
    """`label` asks for a yes or a no, and `box` for the part of the image that shows it."""
    purpose: str = dataclasses.field(default="", kw_only=True, repr=False)
    """The learner's note for the log."""

    @property
    def image(self) -> UInt8[np.ndarray, "h w 3"]:
        return self.shown.image if isinstance(self.shown, Moment) else self.shown

    @property
    def clip(self) -> Frames:
        """The frames of its episode that lead up to the `image`, which is the last. It is the image
        alone at an episode's start, and where the concept cannot be about motion."""
        return self.shown.clip if isinstance(self.shown, Moment) else self.shown[None]

    @property
    def observation(self) -> Any:
        """What the agent observes at that moment, as the environment gives it; or `None`."""
        return self.shown.observation if isinstance(self.shown, Moment) else None

    @functools.cached_property
    def digest(self) -> str:
        """Names the image."""
        return digest_array(self.image)

    @functools.cached_property
    def _numbers(self) -> list[float | None] | None:
        """The observation as the log holds it. JSON has no word for what is not finite."""
        if not isinstance(self.shown, Moment) or self.shown.vector is None:
            return None
        return [x if np.isfinite(x) else None for x in self.shown.vector.tolist()]

    @property
    def text(self) -> str:
        name = self.concept.replace("_", " ")
        if isinstance(self.shown, Sheet):
            return f"Show me one of these that is “{name}”, if any is."
        return f"Is this “{name}”?" if self.kind == "label" else f"Where does this show “{name}”?"

    def _repr_html_(self) -> str:
        return notebook.figure(self.clip, self.text, getattr(self, "point", None))


@dataclasses.dataclass(frozen=True, eq=False)
class PointQuestion(Question):
    """A `Question` about a photograph. `label` answers for the `point`, and `box` shows an example.

    The box lies on the concept, and its middle counts. `None` is never taken as a no. The `image`
    is at the file's own size, turned upright.
    """

    source: str = ""
    """The file's path relative to `--frames`; in a video, the frame's number."""
    point: tuple[int, int] | None = None
    """A row and a column of the `image`. There is none where an example is asked for."""


class Box(NamedTuple):
    """In pixels; `bottom` and `right` are exclusive."""

    top: int
    left: int
    bottom: int
    right: int

    def fits(self, height: int, width: int) -> bool:
        return 0 <= self.top < self.bottom <= height and 0 <= self.left < self.right <= width


class Teacher(Protocol):
    """Either method returns `None` for "can't tell"."""

    def label(self, question: Question) -> bool | None:
        """Does the concept hold in this image?"""

    def box(self, question: Question) -> Box | None:
        """The smallest part of this image that shows the concept."""


def as_teacher(teacher: Any) -> Teacher:
    """A function of a question answers both kinds."""
    if hasattr(teacher, "label"):
        return types.SimpleNamespace(
            label=teacher.label, box=getattr(teacher, "box", lambda _: None)
        )
    if not callable(teacher):
        raise PrescaError("A teacher is a function of a question, or has `label` and `box`.")
    return types.SimpleNamespace(label=teacher, box=teacher)


class Truth(Protocol):
    """What really holds in each frame. Teachers and scoring may read it; learners may not."""

    def holds(self, concept: str, ids: Ids) -> Bool[np.ndarray, " frames"]: ...

    def box(self, concept: str, frame_id: int) -> Any:
        """Top, left, bottom and right, or `None` if that is not known."""


@dataclasses.dataclass(frozen=True)
class SimulatedTeacher:
    """Reads the truth, and slips at the given rates.

    A slip depends on the seed and the question's number alone, so a resumed run meets the same.
    """

    table: Truth
    names: Mapping[str, str]
    """The table's spelling of each concept."""
    seed: int = 0
    error: float = 0.0
    unsure: float = 0.0
    box_slop_px: int = 0

    def label(self, question: Question) -> bool | None:
        rng = self._rng(question)
        if rng.random() < self.unsure or question.concept not in self.names:
            return None
        truth = self.table.holds(self.names[question.concept], np.array([question.frame_id]))[0]
        return bool(truth) != (rng.random() < self.error)

    def box(self, question: Question) -> Box | None:
        name = self.names.get(question.concept)
        if name is not None and isinstance(sheet := question.shown, Sheet):
            rng = self._rng(question)
            holds = self.table.holds(name, sheet.ids)
            if rng.random() < self.error:  # it overlooks them all, or points at any
                holds = np.full(len(holds), not holds.any())
            return Box(*sheet.sides_of(rng.choice(np.flatnonzero(holds)))) if holds.any() else None
        if name is None or (exact := self.table.box(name, question.frame_id)) is None:
            return None
        if np.shape(exact) != (4,):
            raise PrescaError("concept_box must return top, left, bottom and right, in pixels.")
        slop = self._rng(question).integers(-self.box_slop_px, self.box_slop_px + 1, 4)
        top, left, bottom, right = (np.asarray(exact, int) + slop).tolist()
        height, width, _ = question.image.shape
        top, left = min(max(top, 0), height - 1), min(max(left, 0), width - 1)
        return Box(top, left, min(max(bottom, top + 1), height), min(max(right, left + 1), width))

    def _rng(self, question: Question) -> np.random.Generator:
        digest = hashlib.sha256(f"{self.seed} {question.number}".encode()).digest()
        return np.random.default_rng(list(digest))
