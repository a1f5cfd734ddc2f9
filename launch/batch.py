"""Runs many jobs, one worker a core. Each has its own workdir, so a stopped batch resumes."""

import concurrent.futures
import dataclasses
import hashlib
import json
import multiprocessing
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from absl import flags

import presca_jax
from presca_jax.runs.jobs import cache_compilations
from presca_jax.runs.progress import progress
from presca_jax.storage.files import Format, read_json, write_json

WORKERS = flags.DEFINE_integer("workers", None, "How many runs at once; by default, one a core.")
_FIRST_SEED = flags.DEFINE_integer("first_seed", 0, "Designs were chosen on seeds from 100 up.")
KNOWN_BY_CHAIN_LENGTH = {1: "has_broken_ladder", 2: "has_ladder", 3: "ladder_at_docker"}
_FIGURES = Format("presca figures")
Settings = Mapping[str, Any]


@dataclasses.dataclass(frozen=True)
class Remembered:
    """A job that has no workdir of its own, and keeps only its finished figures."""

    measure: Callable[[Settings], dict[str, Any]]

    def __call__(self, settings: Settings, workdir: Path) -> dict[str, Any]:
        path = workdir.with_suffix(".json")
        if not path.exists():
            cache_compilations()
            write_json(path, _FIGURES, self.measure(settings))
        return read_json(path, _FIGURES)


def seeds(count: int) -> range:
    return range(_FIRST_SEED.value, _FIRST_SEED.value + count)


def run_all(
    runs: Sequence[Settings],
    folder: Path,
    job: Callable[[Settings, Path], dict[str, Any]],
) -> list[dict[str, Any]]:
    """The results, in order. A run that is refused gives `{"failure": message}`."""
    cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    count = WORKERS.value or len(cores) or 1
    context = multiprocessing.get_context("spawn")
    shares = context.SimpleQueue()
    for worker in range(count):
        shares.put(cores[worker::count])
    with (
        concurrent.futures.ProcessPoolExecutor(count, context, _take_cores, (shares,)) as pool,
        progress("Runs", total=len(runs)) as advance,
    ):
        futures = [pool.submit(_attempt, job, each, workdir_of(each, folder)) for each in runs]
        for _ in concurrent.futures.as_completed(futures):
            advance(1)
        return [future.result() for future in futures]


def workdir_of(settings: Settings, folder: Path) -> Path:
    return folder / hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:12]


def markdown(rows: Sequence[Mapping[str, Any]]) -> str:
    header = list(rows[0])
    lines = [header, ["---"] * len(header), *([str(row[key]) for key in header] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _take_cores(shares: Any) -> None:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if cores := shares.get():
        os.sched_setaffinity(0, cores)


def _attempt(job: Callable[..., Any], settings: Settings, workdir: Path) -> dict[str, Any]:
    try:
        return job(settings, workdir)
    except presca_jax.PrescaError as error:
        return {"failure": str(error)}
