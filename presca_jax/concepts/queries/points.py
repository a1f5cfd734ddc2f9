"""Questions about single points of photographs, and the log of their answers."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import UInt8
from PIL import Image

from presca_jax.concepts.queries.query_log import (
    checked_box,
    checked_label,
    image_path,
    read_answers,
    record,
)
from presca_jax.storage.files import digest_array, replacing

KEPT_SIDE_PX = 640


class PointQuestion(NamedTuple):
    """A `Question` about a photograph. `label` answers for the `point`, and `box` shows an example.

    The box lies on the concept, and its middle counts. `None` is never taken as a no.
    """

    concept: str
    image: UInt8[np.ndarray, "h w 3"]
    """At the file's own size, turned upright."""
    frame_id: int
    number: int
    repeat: int = 0
    source: str = ""
    """The file's path relative to `--frames`; in a video, the frame's number."""
    point: tuple[int, int] | None = None
    """A row and a column of the `image`. There is none where an example is asked for."""


class Reconsider(Exception):
    """A person took an answer back, or asked to move on: the open question is dropped."""


class Mark(NamedTuple):
    """An answer that stands."""

    source: str
    purpose: str
    is_pointing: bool
    place: tuple[float, float] | None
    """Down and across, as shares of the frame's sides."""
    said: bool | None
    image: str = ""
    """Names the log's copy of the picture."""


class PointLog:
    """The learner reads its whole state from `marks`, so an undo loses no other answer."""

    def __init__(self, teacher: Any, folder: Path, on_answer: Callable[[], None]) -> None:
        self._teacher, self.folder, self._on_answer = teacher, folder, on_answer
        self._answered_at, self.open_purpose = time.monotonic(), ""

    def marks(self) -> list[Mark]:
        return [_mark(entry) for entry in read_answers(self.folder) if not entry["undone"]]

    def picture(self, mark: Mark) -> UInt8[np.ndarray, "h w 3"]:
        with Image.open(image_path(self.folder, {"image": mark.image})) as image:
            return np.asarray(image)

    def ask(self, question: PointQuestion, purpose: str) -> None:
        """For a label if the question has a point, and otherwise for an example."""
        question = question._replace(number=len(read_answers(self.folder)))
        key, asked_at = self._key(question, purpose), time.monotonic()
        self.open_purpose = purpose
        if question.point:
            answer: Any = checked_label(self._teacher.label(question))
        else:
            answer = checked_box(self._teacher.box(question), question.image)
        self._record(key | {"answer": answer}, asked_at)

    def correct(self, question: PointQuestion, label: bool) -> None:
        """Records an answer that nobody asked for."""
        self._record(self._key(question, "correction") | {"answer": label}, time.monotonic())

    def _record(self, entry: dict[str, Any], asked_at: float) -> None:
        number = len(read_answers(self.folder))
        record(self.folder, entry | {"number": number}, self._answered_at, asked_at)
        self._answered_at = time.monotonic()
        self._on_answer()

    def _key(self, question: PointQuestion, purpose: str) -> dict[str, Any]:
        """Also keeps a small copy of the picture."""
        picture = Image.fromarray(question.image)
        picture.thumbnail((KEPT_SIDE_PX, KEPT_SIDE_PX))
        key = {
            "kind": "label" if question.point else "box",
            "concept": question.concept,
            "image": digest_array(picture),
            "source": question.source,
            "size": question.image.shape[:2],
            "point": question.point,
            "purpose": purpose,
        }
        if not (path := image_path(self.folder, key)).exists():
            with replacing(path) as scratch:
                picture.save(scratch, compress_level=1)
        return key


def place_of(entry: Mapping[str, Any]) -> tuple[float, float] | None:
    """Where a logged answer lies, as shares of its frame's sides."""
    if entry["kind"] == "label":
        middle = np.add(entry["point"], 0.5)
    elif entry["answer"]:
        middle = np.reshape(entry["answer"], (2, 2)).mean(axis=0)
    else:
        return None
    down, across = (middle / entry["size"]).tolist()
    return down, across


def _mark(entry: dict[str, Any]) -> Mark:
    said = None if entry["answer"] is None else bool(entry["answer"])
    return Mark(
        entry["source"],
        entry["purpose"],
        entry["kind"] == "box",
        place_of(entry),
        said,
        entry["image"],
    )
