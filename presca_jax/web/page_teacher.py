"""Where the learner's thread and the page meet: one screen at a time, and one reply to it."""

import contextlib
import threading
import uuid
from pathlib import Path
from typing import Any

from presca_jax.concepts.queries import query_log
from presca_jax.concepts.queries.teachers import Box, Question
from presca_jax.errors import PrescaError
from presca_jax.runs.workdir import Job, Result, execute
from presca_jax.storage.files import digest_array

_POLL_S = 20


class Rewind(Exception):
    """An answer was taken back, so the learner must start again without it."""


class GoBack(Exception):
    """The person left the questions: to change their wish, or to drop a correction."""


def execute_with_undo(job: Job[Any], config: Any, folder: Path) -> tuple[Path, Result]:
    while True:
        with contextlib.suppress(Rewind):
            return execute(job, config, folder)


class PageTeacher:
    """A teacher whose answers come from the page. `folder` is where they are being logged."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._changed = threading.Condition()
        self._one_request = threading.Lock()
        self._screen: dict[str, Any] = {"stage": "working", "doing": "starting"}
        self._version = uuid.uuid4().hex
        self._reply: list[Any] = []
        self._is_unsaved = self._must_rewind = False

    # The learner's side.

    def show(self, stage: str, **details: Any) -> None:
        with self._changed:
            self._screen, self._version = {"stage": stage, **details}, uuid.uuid4().hex
            self._changed.notify_all()

    def await_reply(self, stage: str, ticket: str, **details: Any) -> Any:
        """Shows a screen until the page replies. Call `answered` once the reply is on disk."""
        with self._changed:
            self.show(stage, ticket=ticket, **details)
            self._changed.wait_for(lambda: self._reply or self._must_rewind)
            self.show("working", doing="thinking")
            if self._must_rewind:
                self._must_rewind = False
                raise Rewind
            if (reply := self._reply.pop()) is GoBack:
                raise GoBack
            return reply

    def answered(self) -> None:
        with self._changed:
            self._is_unsaved = False
            self._changed.notify_all()

    def label(self, question: Question) -> bool | None:
        return self._put("label", question)

    def box(self, question: Question) -> Box | None:
        return self._put("box", question)

    def review(self) -> None:
        if answers := query_log.read_answers(self.folder):
            self.await_reply("review", f"review-{len(answers)}")
        self.show("working", doing="training")
        self.answered()

    def _put(self, kind: str, question: Question) -> Any:
        image, (height, width, _) = digest_array(question.image), question.image.shape
        ticket = f"{kind}-{question.number}-{question.concept}-{image}"
        details = {"concept": question.concept, "image": image, "width": width, "height": height}
        return self.await_reply(kind, ticket, is_check=question.repeat > 0, **details)

    # The page's side.

    def screen(self, seen: str = "") -> dict[str, Any]:
        """Waits a while for a screen other than the one that the page has `seen`."""
        with self._changed:
            self._changed.wait_for(lambda: self._version != seen, _POLL_S)
            return self._screen | {"version": self._version}

    def reply(self, ticket: str, stage: str, value: Any) -> bool:
        """Returns once the reply is on disk. A repeated or outdated one is ignored."""
        with self._one_request, self._changed:
            is_current = (self._screen.get("ticket"), self._screen["stage"]) == (ticket, stage)
            if not is_current or self._must_rewind:
                return False
            self._reply, self._is_unsaved = [value], True
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._is_unsaved or self._screen["stage"] == "error")
            if self._is_unsaved:
                raise PrescaError("That could not be saved. Please tell the person running this.")
            return True

    def undo(self, number: int) -> None:
        with self._one_request, self._changed:
            if self._screen["stage"] not in ("label", "box", "review"):
                raise PrescaError("An answer can be taken back while a question is showing.")
            if query_log.retract(self.folder, number):
                self._must_rewind = True
                self._changed.notify_all()
