"""What a worker process does: one batch of runs after another, keeping its compiled code."""

import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Sequence
from pathlib import Path

from presca_jax.errors import PrescaError
from presca_jax.runs.config import build
from presca_jax.runs.jobs import cache_compilations, find_job
from presca_jax.runs.sweeps.plan import Planned, workdir_of
from presca_jax.runs.sweeps.table import is_finished, record_failure
from presca_jax.runs.workdir import execute, execute_together

_WATCH_EVERY_S = 0.2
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


def begin(parent: int, log: Path, cores: Sequence[int]) -> int:
    """Makes this process a worker, and returns its id, which is also that of its group."""
    # Ctrl-C and Slurm's warning are for the parent. A worker ends when its parent does.
    os.setpgid(0, 0)
    for ignored in (signal.SIGINT, signal.SIGUSR2):
        signal.signal(ignored, signal.SIG_IGN)
    for thread in Path("/proc/self/task").iterdir() if cores else ():
        os.sched_setaffinity(int(thread.name), cores)
    with Path(os.devnull).open() as nothing, log.open("ab") as file:
        for source, target in ((nothing, 0), (file, 1), (file, 2)):
            os.dup2(source.fileno(), target)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_EVERY_S)
        os.killpg(os.getpid(), signal.SIGKILL)  # with whatever its runs have started

    threading.Thread(target=watch, daemon=True).start()
    return os.getpid()


def work(sweep: Path, command: str, runs: Sequence[Planned]) -> bool:
    """Does a batch, and says whether this worker has grown enough to retire."""
    import resource  # Unix only, and every command imports this module

    cache_compilations()
    print("Starting", *(run.name for run in runs), flush=True)
    do_runs(sweep, command, runs)
    sys.stdout.flush()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak * (1 if sys.platform == "darwin" else 1024) > _MAX_BYTES
