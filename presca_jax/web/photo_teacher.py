"""The page as a teacher of photographs: it answers, shows what is believed, and corrects that."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Bool

from presca_jax.concepts.learners.photos import audit
from presca_jax.concepts.learners.photos.classifier import colour_model, probabilities_at_pixels
from presca_jax.concepts.learners.photos.inquiry import CORRECTION, Inquiry, Query
from presca_jax.concepts.learners.photos.learner import Pace, question_for
from presca_jax.concepts.learners.photos.zone import Zone
from presca_jax.concepts.photos.images import Picture, within
from presca_jax.concepts.queries.points import PointLog, Reconsider
from presca_jax.errors import PrescaError
from presca_jax.web.page_teacher import PageTeacher, Rewind

_SHOWN_PX, _TINTED_PX = 1600, 800


@dataclasses.dataclass(frozen=True)
class _Learning:
    inquiry: Inquiry
    log: PointLog


class PhotoTeacher(PageTeacher):
    def __init__(self, folder: Path, concept: str) -> None:
        super().__init__(folder)
        self._concept = concept
        self._pace: Pace = "go on"
        self._learning: _Learning | None = None

    # The learner's side.

    def attend(self, inquiry: Inquiry, log: PointLog) -> None:
        self._learning = _Learning(inquiry, log)
        self.believed(0)  # it compiles now, and not under the first answer

    def pace(self) -> Pace:
        return self._pace if any(each.said for each in self._at().log.marks()) else "go on"

    def review_zone(self, zone: Zone) -> Zone:
        offered = {"zone": zone.sides.tolist(), "zone_share": float(zone.share)}
        position = self._at().inquiry.pool.position_of[self._at().log.marks()[-1].source]
        chosen = self._await(
            "review", "review", position=position, is_stopped=self._pace == "stop", **offered
        )
        self.show("working", doing="saving")
        self.answered()
        return Zone.of(*chosen)

    def _put(self, kind: str, question: Any) -> Any:
        height, width, _ = question.image.shape
        is_audit = self._at().log.open_purpose in audit.TESTS
        answer = self._await(
            kind,
            f"{kind}-{question.number}-{question.frame_id}-{question.point}",
            position=self._at().inquiry.pool.position_of[question.source],
            point=question.point,
            height=height,
            width=width,
            is_audit=is_audit,
        )
        self._pace = "go on"  # an audit that has begun goes on by itself
        return answer

    def _await(self, stage: str, ticket: str, **details: Any) -> Any:
        inquiry = self._at().inquiry
        details |= {"concept": self._concept, "expected": inquiry.first_round}
        try:
            return self.await_reply(stage, ticket, frames=len(inquiry.pool), **details)
        except Rewind:
            raise Reconsider from None

    # The page's side.

    def picture(self, position: int, side_px: int = _SHOWN_PX) -> Picture:
        pool = self._at(position).inquiry.pool
        return within(pool.photos.read(pool.numbers[position], side_px), side_px)

    def believed(self, position: int) -> Bool[np.ndarray, "h w"]:
        learning, picture = self._at(position), self.picture(position, _TINTED_PX)
        pool = learning.inquiry.pool
        grid, posterior = pool.grid(position), learning.inquiry.posterior(learning.log.marks())
        scores = posterior.mean(grid.reshape(-1, grid.shape[-1])).reshape(grid.shape[:2])
        model = colour_model(pool.features.fitted(picture), scores)
        return probabilities_at_pixels(np.asarray(model), picture) > 0.5

    def correct(self, position: int, place: tuple[float, float], label: bool) -> None:
        """The open question stays, so that the person sees what the click did."""
        with self._one_request, self._changed:
            if self._screen["stage"] not in ("label", "review") or self._must_rewind:
                raise PrescaError("The mask can be corrected while a question is showing.")
            learning, query = self._at(position), Query(position, place, CORRECTION)
            learning.log.correct(question_for(learning.inquiry, self._concept, query), label)
            self.show(**self._screen)

    def change_pace(self, ticket: str, pace: Pace) -> None:
        with self._one_request, self._changed:
            if pace != "go on" and not any(each.said for each in self._at().log.marks()):
                raise PrescaError("It needs an example first.")
            if self._screen.get("ticket") == ticket and self._screen["stage"] != "result":
                self._pace, self._must_rewind = pace, True
                self._changed.notify_all()

    def _at(self, position: int = 0) -> _Learning:
        if self._learning is None or not 0 <= position < len(self._learning.inquiry.pool):
            raise PrescaError("There is no such picture.")
        return self._learning
