"""Progress on standard error: bars at a terminal or in Jupyter, and a command's lines to a log."""

import contextlib
import contextvars
import html
import importlib
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator

import rich.console
import rich.markup
import rich.progress

from presca_jax.errors import PrescaWarning

_LINE_EVERY_S, _REDRAW_S = 10.0, 0.2
_writes_lines = contextvars.ContextVar("writes_lines", default=False)
_is_hidden = contextvars.ContextVar("is_hidden", default=False)
Advance = Callable[[int], None]


@contextlib.contextmanager
def lines_to_pipes() -> Iterator[None]:
    token = _writes_lines.set(True)
    try:
        yield
    finally:
        _writes_lines.reset(token)


def hide_in_this_thread() -> None:
    """For work that many people wait for at once, each on a page."""
    _is_hidden.set(True)


def announce(text: str) -> None:
    """A line for whoever typed the command."""
    if _writes_lines.get():
        print(text, file=sys.stderr, flush=True)


def warn(messages: Iterable[str]) -> None:
    """At once, before long work: as lines of a command, or else as Python's warnings."""
    for text in messages:
        if _writes_lines.get():
            announce(f"Warning: {text}")
        else:
            warnings.warn(text, PrescaWarning, stacklevel=3)


def progress(
    description: str, total: int | None = None
) -> contextlib.AbstractContextManager[Advance]:
    """Yields a function that takes the amount of work just done."""
    console = rich.console.Console(stderr=True)
    if console.is_jupyter and not _is_hidden.get():
        return _notebook_bar(description, total)
    if _writes_lines.get() and not console.is_terminal:
        return _lines(description, total)
    return _bar(console, description, total)


@contextlib.contextmanager
def _bar(console: rich.console.Console, description: str, total: int | None) -> Iterator[Advance]:
    with rich.progress.Progress(
        rich.progress.TextColumn("{task.description}"),
        rich.progress.BarColumn(),
        rich.progress.MofNCompleteColumn() if total else rich.progress.TextColumn(""),
        rich.progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal or _is_hidden.get(),
    ) as bar:
        task = bar.add_task(rich.markup.escape(description), total=total)
        yield lambda amount: bar.advance(task, amount)


@contextlib.contextmanager
def _notebook_bar(description: str, total: int | None) -> Iterator[Advance]:
    """The browser's own. rich's need ipywidgets, and two of them at once stop nbclient."""
    handle = importlib.import_module("IPython.display").DisplayHandle()
    done, drawn_at = 0, time.monotonic()

    def bar() -> dict[str, str]:
        share = f'value="{done}" max="{total}"' if total else ""
        return {
            "text/html": f"{html.escape(description)} <progress {share}></progress> {done or ''}"
        }

    def advance(amount: int) -> None:
        nonlocal done, drawn_at
        done += amount
        if time.monotonic() - drawn_at > _REDRAW_S:
            drawn_at = time.monotonic()
            handle.update(bar(), raw=True)

    handle.display(bar(), raw=True)
    try:
        yield advance
    finally:
        handle.update({"text/html": "<!-- progress -->"}, raw=True)


@contextlib.contextmanager
def _lines(description: str, total: int | None) -> Iterator[Advance]:
    """One when the first piece of work is done, and one every ten seconds."""
    began, done, ended = time.monotonic(), 0, threading.Event()

    def write() -> None:
        count = f"{done} of {total}, " if total else f"{done} so far, " if done else ""
        print(
            f"{description}: {count}{time.monotonic() - began:.0f} s", file=sys.stderr, flush=True
        )

    def advance(amount: int) -> None:
        nonlocal done
        done += amount
        if amount and done == amount:
            write()

    def keep_writing() -> None:
        while not ended.wait(_LINE_EVERY_S):
            write()

    threading.Thread(target=keep_writing, daemon=True).start()
    try:
        yield advance
    finally:
        ended.set()
