"""A stopwatch that splits its time into imports, tracing, compiling and work.

A moment counts for the first of those that any thread is in. Tracing includes lowering, and
compiling includes reading from the cache. Import this before JAX.
"""

import contextlib
import importlib
import time
from collections.abc import Iterator
from typing import Any

STAGES = ("imports", "tracing", "compiling")
_TICKS_A_SECOND = 1000
_spans: list[tuple[str, float, float]] = []
rows: dict[str, dict[str, float]] = {}


def watch() -> None:
    machinery: Any = importlib.import_module("importlib._bootstrap")
    find_and_load = machinery._find_and_load

    def timed_import(*arguments: Any) -> Any:
        began = time.time()
        try:
            return find_and_load(*arguments)
        finally:
            _spans.append(("imports", began, time.time()))
            if arguments[0] == "jax":
                _listen()

    machinery._find_and_load = timed_import


def _listen() -> None:
    def note(event: str, start_time: float, end_time: float, **_: Any) -> None:
        _spans.append((STAGES[1 + ("backend_compile" in event)], start_time, end_time))

    importlib.import_module("jax.monitoring").register_event_time_span_listener(note)


@contextlib.contextmanager
def timed(name: str) -> Iterator[None]:
    """Of several waits with one name, the longest counts."""
    began = time.time()
    yield
    total = time.time() - began
    ticks = bytearray(round(total * _TICKS_A_SECOND))
    for stage, *ends in sorted(_spans, key=lambda span: -STAGES.index(span[0])):
        first, last = (round(min(max(end - began, 0), total) * _TICKS_A_SECOND) for end in ends)
        ticks[first:last] = bytes([1 + STAGES.index(stage)]) * (last - first)
    if total > rows.get(name, {}).get("total", 0):
        parts = {stage: ticks.count(n) / _TICKS_A_SECOND for n, stage in enumerate(STAGES, 1)}
        rows[name] = {"total": total, **parts}
