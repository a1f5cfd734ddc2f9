"""The stopwatch that every benchmark shares."""

import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax


class Timing(NamedTuple):
    first_s: float
    """The first call, which compiles."""
    best_s: float


def race(runners: Mapping[str, Callable[[], Any]], rounds: int = 5) -> dict[str, Timing]:
    """Times the runners in turn, round after round, so that a busy spell slows all of them."""
    times: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(rounds + 1):
        for name, runner in runners.items():
            start = time.perf_counter()
            jax.block_until_ready(runner())
            times[name].append(time.perf_counter() - start)
    return {name: Timing(first, min(rest)) for name, (first, *rest) in times.items()}
