"""Runs a sweep on this machine, with a worker for each core or each GPU."""

import collections
import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from presca_jax.runs.sweeps import worker
from presca_jax.runs.sweeps.plan import Planned
from presca_jax.runs.sweeps.table import is_finished, record_failure

Batch = list[Planned]
_SIGTERM_WAIT_S = 2.0


def run_batches(
    sweep: Path,
    command: str,
    batches: Sequence[Batch],
    workers: int | None,
    log: str = "worker",
    gpus: Sequence[str] = (),
) -> Iterator[int]:
    """Yields the size of each batch as it ends. Vmapped batches get the whole machine."""
    cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    is_vmapped = any(len(batch) > 1 for batch in batches)
    usual = 1 if is_vmapped else len(gpus) or len(cores) or os.cpu_count() or 1
    count = min(workers or usual, len(batches))
    waiting = collections.deque(batches)
    ended: queue.SimpleQueue[int | Exception] = queue.SimpleQueue()

    def serve(one: _Worker) -> None:
        try:
            with contextlib.suppress(IndexError):
                while batch := waiting.popleft():
                    one.do(batch)
                    ended.put(len(batch))
        except Exception as error:  # such as a full disk: raised in the caller's thread
            ended.put(error)

    team = [
        _Worker(sweep, command, f"{log}-{n}", _share(cores, n, count), _share(gpus, n, count))
        for n in range(count)
    ]
    try:
        for one in team:
            threading.Thread(target=serve, args=(one,), daemon=True).start()
        for _ in batches:
            if isinstance(size := ended.get(), Exception):
                raise size
            yield size
    finally:
        waiting.clear()
        for one in team:
            one.dismiss()


def _share(items: Sequence[Any], index: int, count: int) -> list[Any]:
    return list(items[index % len(items) :: count]) if items else []


class _Worker:
    """A worker process, started anew after it dies or retires."""

    def __init__(
        self, sweep: Path, command: str, name: str, cores: list[int], gpus: list[str]
    ) -> None:
        self._sweep, self._log = sweep, sweep / "logs" / f"{name}.log"
        self._call = [sys.executable, "-m", worker.__name__, str(sweep), command, *map(str, cores)]
        self._environment = {
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
            "OPENBLAS_NUM_THREADS": str(len(cores) or 1),
            **os.environ,
            **({"CUDA_VISIBLE_DEVICES": ",".join(gpus)} if gpus else {}),
        }
        self._process: Any = None
        self._dismissed = threading.Event()

    def do(self, batch: Batch) -> None:
        process = self._process = self._process or self._start()
        with contextlib.suppress(BrokenPipeError):
            process.stdin.write(json.dumps(batch).encode() + b"\n")
            process.stdin.flush()
        if (reply := process.stdout.readline().decode()) == worker.READY:
            return
        self._process = None
        process.communicate()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        code = process.returncode
        # Slurm sends SIGTERM to every process of a job, and this one's may come after the worker's.
        wait_s = _SIGTERM_WAIT_S if code == -signal.SIGTERM else 0
        if reply == worker.RETIRING or self._dismissed.wait(wait_s):
            return
        how = f"by {signal.Signals(-code).name}" if code < 0 else f"with status {code}"
        hint = ", perhaps for lack of memory" if code == -signal.SIGKILL else ""
        for run in batch:
            if not is_finished(self._sweep, run.name):
                message = f"Its worker was ended {how}{hint}. See the sweep's logs/ folder."
                record_failure(self._sweep, run.name, message)

    def dismiss(self) -> None:
        self._dismissed.set()
        if process := self._process:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def _start(self) -> Any:
        self._log.parent.mkdir(exist_ok=True)
        with self._log.open("ab") as log:
            pipe = subprocess.PIPE
            return subprocess.Popen(
                self._call,
                stdin=pipe,
                stdout=pipe,
                stderr=log,
                env=self._environment,
                process_group=0,
            )
