"""Keeps a driving robot's state on disk, and takes it up again after a restart."""

import time
import uuid
from pathlib import Path

from presca_jax.errors import PrescaError
from presca_jax.robot.controller import Controller
from presca_jax.robot.saving import STATE_FILE


class Autosave:
    """A state that cannot be read is left as it is, and `fault` says so until it can be."""

    def __init__(
        self, controller: Controller, folder: Path, every_s: float, resume_s: float
    ) -> None:
        self._controller, self._folder = controller, folder
        self._every_s, self._resume_s = every_s, resume_s
        self._saved_s, self._goal = time.monotonic(), controller.goal
        self.fault = self._restore()

    def keep(self, *, at_once: bool = False) -> None:
        """It saves every so often, and whenever the goal has changed."""
        controller = self._controller
        is_due = time.monotonic() - self._saved_s >= self._every_s
        with controller.lock:
            if not (at_once or is_due or controller.goal != self._goal):
                return
            self._saved_s, self._goal = time.monotonic(), controller.goal
            self.fault = self.fault and self._restore()
            if not self.fault:
                controller.navigator.save(self._folder)

    def forget(self) -> str:
        with self._controller.lock:
            kept = self._folder.with_name(f"{self._folder.name}-{uuid.uuid4().hex[:6]}")
            said = (
                f" What it had saved is now in {self._folder.rename(kept)}."
                if self._folder.exists()
                else ""
            )
            self._controller.stop()
            self._controller.navigator.forget()
            self.fault = ""
        return f"It has forgotten its marks, its experience and its trip.{said}"

    def _restore(self) -> str:
        """A robot that was off for long keeps its marks, but does not drive away by itself."""
        if not (path := self._folder / STATE_FILE).exists():
            return ""
        try:
            self._controller.navigator.restore(self._folder)
        except PrescaError as error:
            return f"The saved state cannot be read. {error}"
        if time.time() - path.stat().st_mtime <= self._resume_s:
            self._controller.goal = self._controller.goal or self._controller.navigator.goal
        if not (self._controller.goal or self._controller.navigator.has_marks):
            self._controller.navigator.forget(keep_experience=True)  # then any map will do
        return ""
