"""Runs a learner that is written as one function, as a paper prints it, a question at a time."""

import dataclasses
import itertools
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from presca_jax.concepts.learners.coroutine import Coroutine
from presca_jax.concepts.queries.answers import CORRECTION, Answer, answers_to, asked
from presca_jax.concepts.queries.moments import Moment, Sheet
from presca_jax.concepts.queries.teachers import Box, Question
from presca_jax.concepts.sources.protocol import Frames, FrameSource, Ids

T = TypeVar("T")


class QueryLog:
    """Through which such a function asks. Each call returns `None` for "not sure"."""

    def __init__(self, source: FrameSource, pause: Callable[[Question], None]) -> None:
        self._source, self._pause = source, pause
        self._heard: set[int] = set()
        self.used: set[int] = set()
        self.is_cut_short = False

    def offer(self, answers: Sequence[Answer]) -> None:
        self.answers = answers

    def label(self, concept: str, frame_id: int, purpose: str) -> bool | None:
        return self._answer("label", concept, frame_id, purpose)

    def box(self, concept: str, frame_id: int) -> Box | None:
        sides = self._answer("box", concept, frame_id, "patch")
        return None if sides is None else Box(*sides)

    def example(self, concept: str, ids: Ids) -> int | None:
        """The place among `ids` of a frame in which it holds, if the teacher sees one."""
        sheet = Sheet(self._source, ids)
        sides = self._answer("box", concept, ids[0], "sheet", sheet)
        return sides and sheet.place_of(sides)

    def given(self, concept: str) -> tuple[list[Frames], list[bool], int]:
        """The frames and labels that another learner asked for, and the questions that it took."""
        given = [each for each in asked(self.answers) if each.entry.get("given")]
        self.used |= {each.number for each in given}
        own = [each for each in given if each.concept == concept and each.said is not None]
        return [each.picture() for each in own], [bool(each.said) for each in own], len(given)

    def is_of_frames_alone(self, concept: str) -> bool:
        """Whether the answers so far were given where, or when, no observation could be read."""
        own = (each for each in asked(self.answers) if each.concept == concept)
        return any(each.observation is None for each in itertools.islice(own, 1))

    def _answer(
        self, kind: str, concept: str, frame_id: int, purpose: str, sheet: Sheet | None = None
    ) -> Any:
        if self.is_cut_short:
            return None
        moment = sheet or Moment(self._source, frame_id)
        question = Question(concept, moment, int(frame_id), kind=kind, purpose=purpose)
        while not self.is_cut_short:
            found = answers_to(question, (each.entry for each in self.answers))
            if fresh := [entry for entry in found if entry["number"] not in self._heard]:
                self._heard.add(fresh[0]["number"])
                self.used.add(fresh[0]["number"])
                return fresh[0]["answer"]
            self._pause(dataclasses.replace(question, repeat=len(found)))
        return None


class Sequential(Generic[T]):
    """`learn` is paused at the first question that has no answer. That is only a cache: it starts
    again, and is told the answers that stand, after a correction, or if one that it used is undone.
    """

    def __init__(self, learn: Callable[[QueryLog], T], source: FrameSource) -> None:
        self._learn, self._source = learn, source
        self._log: QueryLog | None = None
        self._corrections: list[int] = []

    def ask(self, answers: Sequence[Answer]) -> Question | None:
        log, corrections = self._log, [a.number for a in answers if a.purpose == CORRECTION]
        is_corrected = corrections != self._corrections
        if (
            log is None
            or log.is_cut_short
            or is_corrected
            or not log.used <= {each.number for each in answers}
        ):
            self._corrections = corrections
            self._running = Coroutine(self._learn)
            log = QueryLog(self._source, self._running.pause)
        log.offer(answers)
        self._resume(log)
        return None if self._running.is_done else self._running.value

    def conclude(self, answers: Sequence[Answer]) -> tuple[T, bool]:
        """Its outcome, and whether that came early, with "not sure" for the questions left."""
        if is_early := self.ask(answers) is not None:
            assert self._log is not None
            self._log.is_cut_short = True
            self._resume(self._log)
        return self._running.value, is_early

    def _resume(self, log: QueryLog) -> None:
        self._log = None  # if it raises or is interrupted, it starts again
        self._running.resume(log)
        self._log = log
