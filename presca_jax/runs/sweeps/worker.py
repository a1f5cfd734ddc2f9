"""A process that does the runs it is sent, one batch to a line, and keeps its compiled code."""

import json
import os
import queue
import signal
import sys
import threading
import traceback
from collections.abc import Sequence
from pathlib import Path

from presca_jax.errors import PrescaError
from presca_jax.runs.config import build
from presca_jax.runs.jobs import cache_compilations, find_job
from presca_jax.runs.sweeps.plan import Planned, workdir_of
from presca_jax.runs.sweeps.table import is_finished, record_failure
from presca_jax.runs.workdir import execute, execute_together

READY, RETIRING = "ready\n", "retiring\n"
_MAX_BYTES = 6 << 30  # compiled programs pile up, so a worker past this makes way for a new one


def do_runs(sweep: Path, command: str, runs: Sequence[Planned]) -> None:
    """Leaves each run with a result or a failure."""
    try:
        job = find_job(command, runs[0].settings)
        configs = [build(job.config, run.settings) for run in runs]
        workdirs = [workdir_of(sweep, run.name) for run in runs]
        if len(runs) == 1:
            execute(job, configs[0], workdirs[0])
            return
        for run, outcome in zip(runs, execute_together(job, configs, workdirs), strict=True):
            if isinstance(outcome, PrescaError):
                record_failure(sweep, run.name, str(outcome))
    except (Exception, SystemExit) as error:  # one run must not stop the rest, whatever it raises
        traceback.print_exc()
        if len(runs) == 1:
            kind = "" if isinstance(error, PrescaError) else f"{type(error).__name__}: "
            record_failure(sweep, runs[0].name, f"{kind}{error}")
            return
        for run in runs:  # alone, only the run at fault fails
            if not is_finished(sweep, run.name):
                do_runs(sweep, command, [run])


def main(sweep: str, command: str, *cores: str) -> None:
    import resource  # Unix only, and every command imports this module

    # Ctrl-C and Slurm's warning are for the parent. A worker ends when its parent does.
    for ignored in (signal.SIGINT, signal.SIGUSR2):
        signal.signal(ignored, signal.SIG_IGN)
    if cores:
        os.sched_setaffinity(0, set(map(int, cores)))
    orders, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    # A child that a run forks must not keep the pipe open, or this process's death goes unseen.
    os.register_at_fork(after_in_child=lambda: os.dup2(2, replies.fileno()))
    lines: queue.SimpleQueue[str] = queue.SimpleQueue()

    def listen() -> None:
        for line in orders:
            lines.put(line)
        os.killpg(os.getpid(), signal.SIGKILL)  # with whatever its runs have started

    threading.Thread(target=listen, daemon=True).start()
    cache_compilations()
    while True:
        runs = list(map(Planned._make, json.loads(lines.get())))
        print("Starting", *(run.name for run in runs), flush=True)
        do_runs(Path(sweep), command, runs)
        sys.stdout.flush()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        peak *= 1 if sys.platform == "darwin" else 1024
        replies.write(RETIRING if peak > _MAX_BYTES else READY)


if __name__ == "__main__":
    main(*sys.argv[1:])
