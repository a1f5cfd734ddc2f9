"""The stopwatch that every benchmark shares."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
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


def start_command(cache: Path, *words: object, tree: Path | None = None) -> subprocess.Popen[bytes]:
    """`presca` in a process group of its own, with this compilation cache. It runs in `tree`, and
    so is the package that lies there, if any does."""
    return subprocess.Popen(
        [sys.executable, "-m", "presca_jax", *map(str, words)],
        env=os.environ | {"JAX_COMPILATION_CACHE_DIR": str(cache)},
        cwd=tree,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    )


def time_command(cache: Path, *words: object, tree: Path | None = None) -> tuple[float, float]:
    """Its seconds, and the peak memory of its largest process in GB."""
    began, process = time.perf_counter(), start_command(cache, *words, tree=tree)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"presca {' '.join(map(str, words))} failed.")
    return round(time.perf_counter() - began, 2), round(usage.ru_maxrss / 2**20, 2)
