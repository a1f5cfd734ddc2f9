"""A command's answer, shown as soon as it is known, while its pictures are still to be drawn."""

import contextlib
import contextvars
from collections.abc import Callable, Iterator

_listener = contextvars.ContextVar[Callable[[str], None] | None]("listener", default=None)


@contextlib.contextmanager
def listening(show: Callable[[str], None]) -> Iterator[None]:
    token = _listener.set(show)
    try:
        yield
    finally:
        _listener.reset(token)


def answered(summary: str) -> None:
    """`summary` is lines of the one that the run will end with."""
    if show := _listener.get():
        show(summary)
