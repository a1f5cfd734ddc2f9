"""Runs a sweep on this machine, with a worker for each core or each GPU."""

import collections
import contextlib
import multiprocessing
import os
import queue
import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent import futures
from pathlib import Path
from typing import Any

from presca_jax.runs.sweeps import worker
from presca_jax.runs.sweeps.plan import Planned
from presca_jax.runs.sweeps.table import is_finished, record_failure

Batch = list[Planned]
_SIGTERM_WAIT_S, _POLL_S = 2.0, 0.2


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

    pool = [
        _Worker(sweep, command, f"{log}-{n}", _share(cores, n, count), _share(gpus, n, count))
        for n in range(count)
    ]
    try:
        for one in pool:
            threading.Thread(target=serve, args=(one,), daemon=True).start()
        for _ in batches:
            if isinstance(size := ended.get(), Exception):
                raise size
            yield size
    finally:
        waiting.clear()
        for one in pool:
            one.dismiss()


def _share(items: Sequence[Any], index: int, count: int) -> list[Any]:
    return list(items[index % len(items) :: count]) if items else []


class _Worker:
    """A worker process, started anew after it dies or retires."""

    def __init__(
        self, sweep: Path, command: str, name: str, cores: list[int], gpus: list[str]
    ) -> None:
        self._sweep, self._command, self._cores = sweep, command, cores
        self._log = sweep / "logs" / f"{name}.log"
        self._environment = {
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
            "OPENBLAS_NUM_THREADS": str(len(cores) or 1),
            **os.environ,
            # The pool would take compiled programs for a leak. Workers retire by their own limit.
            "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",
            **({"CUDA_VISIBLE_DEVICES": ",".join(gpus)} if gpus else {}),
        }
        self._running: tuple[Any, Any] | None = None
        self._dismissed, self._changing = threading.Event(), threading.Lock()

    def do(self, batch: Batch) -> None:
        with self._changing:
            if self._dismissed.is_set():
                return
            executor, process = self._running = self._running or self._start()
        future = executor.submit(worker.work, self._sweep, self._command, batch)
        # The pool does not see a worker die while a child that it forked lives on.
        while futures.wait([future], _POLL_S).not_done and process.exitcode is None:
            pass
        if future.done() and not isinstance(future.exception(), futures.BrokenExecutor):
            if future.result():
                self._stop()
            return
        self._stop()
        code = process.exitcode
        # Slurm sends SIGTERM to every process of a job, and this one's may come after the worker's.
        if self._dismissed.wait(_SIGTERM_WAIT_S if code == -signal.SIGTERM else 0):
            return
        how = f"by {signal.Signals(-code).name}" if code < 0 else f"with status {code}"
        hint = ", perhaps for lack of memory" if code == -signal.SIGKILL else ""
        for run in batch:
            if not is_finished(self._sweep, run.name):
                message = f"Its worker was ended {how}{hint}. See the sweep's logs/ folder."
                record_failure(self._sweep, run.name, message)

    def dismiss(self) -> None:
        self._dismissed.set()
        self._stop()

    def _start(self) -> tuple[Any, Any]:
        """Each worker is a pool of one, so that its death fails no other worker's runs."""
        import loky  # unlike multiprocessing, it does not run the user's script again

        self._log.parent.mkdir(exist_ok=True)
        executor = loky.ProcessPoolExecutor(1, env=self._environment)
        pid = executor.submit(worker.begin, os.getpid(), self._log, self._cores).result()
        return executor, next(p for p in multiprocessing.active_children() if p.pid == pid)

    def _stop(self) -> None:
        with self._changing:
            if self._running:
                (executor, process), self._running = self._running, None
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                executor.shutdown(kill_workers=True)
