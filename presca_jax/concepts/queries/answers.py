"""An answer, as a learner reads it."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from jaxtyping import Float, UInt8

from presca_jax.concepts.queries.moments import SHEET_PX, Sheet
from presca_jax.concepts.queries.teachers import Box, Question
from presca_jax.errors import PrescaError

CORRECTION = "correction"
"""The purpose of an answer that nobody asked for. It counts against no limit."""
POLICY_AUDIT = "policy audit"
"""The purpose of a question about a state that the trained agent went through."""
Entry = Mapping[str, Any]


@dataclasses.dataclass(frozen=True, eq=False)
class Answer:
    """A line of the answer log."""

    entry: Mapping[str, Any]
    picture: Callable[[], UInt8[np.ndarray, "h w 3"]]
    """Reads the frame that was shown. A photograph is at most 640 pixels a side. Where nobody
    looked, `entry["image"]` is `None`, and there is only the `observation`."""

    @property
    def observation(self) -> Float[np.ndarray, " components"] | None:
        """As one vector."""
        numbers = self.entry.get("observation")
        return None if numbers is None else np.array(numbers, np.float32)

    @property
    def number(self) -> int:
        return self.entry["number"]

    @property
    def concept(self) -> str:
        return self.entry["concept"]

    @property
    def kind(self) -> str:
        return self.entry["kind"]

    @property
    def purpose(self) -> str:
        return self.entry["purpose"]

    @property
    def frame_id(self) -> int:
        return self.entry["frame_id"]

    @property
    def value(self) -> bool | Box | None:
        """`None` is "can't tell"."""
        value = self.entry["answer"]
        return Box(*value) if isinstance(value, list) else value

    @property
    def said(self) -> bool | None:
        """A box counts as a yes."""
        return None if self.entry["answer"] is None else bool(self.entry["answer"])

    @property
    def source(self) -> str:
        """The photograph's name."""
        return self.entry["source"]

    @property
    def place(self) -> tuple[float, float] | None:
        return place_of(self.entry)


def place_of(entry: Mapping[str, Any]) -> tuple[float, float] | None:
    """Where an answer about a photograph lies: down and across, as shares of its sides."""
    if entry["kind"] == "label":
        middle = np.add(entry["point"], 0.5)
    elif entry["answer"]:
        middle = np.reshape(entry["answer"], (2, 2)).mean(axis=0)
    else:
        return None
    down, across = (middle / entry["size"]).tolist()
    return down, across


def asked(answers: Iterable[Answer]) -> list[Answer]:
    return [each for each in answers if each.purpose != CORRECTION]


def answers_to(question: Question, entries: Iterable[Entry]) -> list[Entry]:
    """Those that were given to this very question, whichever run asked it and whenever.

    All that an entry recorded must agree: the observation, and the image if that was looked at.
    """

    def is_about_it(entry: Entry) -> bool:
        is_alike = (entry["kind"], entry["concept"]) == (question.kind, question.concept)
        if not is_alike or entry["purpose"] == CORRECTION:
            return False
        if "observation" in entry and entry["observation"] != question._numbers:
            return False
        return entry["image"] is None or entry["image"] == question.digest

    return list(filter(is_about_it, entries))


def checked(question: Question, answer: Any) -> bool | list[int] | None:
    """As the log holds it."""
    if answer is None:
        return None
    is_numeric = isinstance(answer, bool | list | tuple) or hasattr(answer, "dtype")
    given = np.asarray(answer if is_numeric else "")
    if question.kind == "label":
        if given.shape or given.dtype != bool:
            raise PrescaError(f"A teacher's label must be True, False or None, not {answer!r}.")
        return bool(given)
    is_box = given.shape == (4,) and given.dtype.kind in "iuf"
    size = (SHEET_PX,) * 2 if isinstance(question.shown, Sheet) else question.image.shape[:2]
    if not (is_box and Box(*given).fits(*size)):
        raise PrescaError(
            "This question asks for a box: top, left, bottom and right, inside the image, or None. "
            f"A teacher's box cannot be {answer!r}."
        )
    return [int(side) for side in given]
