"""Where a visit's thread and its page meet: one screen at a time, and one event in reply to it."""

import contextlib
import queue
import threading
import uuid
from collections.abc import Iterator
from typing import Any

import msgspec

from presca_jax.errors import PrescaError

_POLL_S = 20
_ASKING = ("label", "box", "review")
_STAGES = {
    "choose": ("choose",),
    "label": ("label",),
    "box": ("box",),
    "undo": _ASKING,
    "correct": ("label", "review"),
    "hurry": ("label",),
    "stop": ("label", "box"),
    "more": ("review", "result"),
    "accept": ("review",),
    "back": (*_ASKING, "result"),
    "concept": (*_ASKING, "result"),
    "wrong": ("result",),
    "finish": ("result",),
}
"""The stages at which the page may send each kind of event."""
Event = tuple[str, Any]
"""Its kind, and its value."""


class Ticket(msgspec.Struct):
    """A request that names the screen to which it replies."""

    ticket: str


class Screens:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._events = queue.SimpleQueue[tuple[Event, queue.SimpleQueue[bool]]]()
        self.show("working", doing="starting")

    def show(self, stage: str, **details: Any) -> None:
        with self._changed:
            self._screen = {"stage": stage, **details, "version": uuid.uuid4().hex}
            self._changed.notify_all()

    @contextlib.contextmanager
    def awaiting(self, stage: str, **details: Any) -> Iterator[Event]:
        """Shows a screen until the page sends an event, whose effect the block puts on disk."""
        self.show(stage, **details)
        (event, receipt), is_saved = self._events.get(), False
        try:
            yield event
            is_saved = True
        finally:
            receipt.put(is_saved)

    def current(self, seen: str = "") -> dict[str, Any]:
        """Waits a while for a screen other than the version that the page has `seen`."""
        with self._changed:
            self._changed.wait_for(lambda: self._screen["version"] != seen, _POLL_S)
            return self._screen

    def send(self, kind: str, value: Any = None, ticket: str | None = None) -> bool:
        """Returns once its effect is on disk. A repeated or outdated one is ignored."""
        with self._changed:
            is_current = ticket in (None, self._screen.get("ticket"))
            if not is_current or self._screen["stage"] not in _STAGES[kind]:
                return False
            self.show("finished" if kind == "finish" else "working", doing="thinking")
            self._events.put(((kind, value), receipt := queue.SimpleQueue[bool]()))
        if not receipt.get():
            raise PrescaError("That could not be saved. Please tell the person running this.")
        return True
