"""Runs a sweep as one Slurm job array, through submitit."""

import dataclasses
import hashlib
import importlib.util
import itertools
import os
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from presca_jax.errors import PrescaError
from presca_jax.runs.sweeps import local, sbatch
from presca_jax.runs.sweeps.local import Batch
from presca_jax.runs.sweeps.preemption import requeuing_on_sigterm
from presca_jax.runs.sweeps.spec import Slurm
from presca_jax.runs.sweeps.table import failure_path, is_finished, record_failure

_POLL_S = (1.0, 30.0)


@dataclasses.dataclass
class _Task:
    """One job's share of the runs. Each run resumes from its workdir, so a requeue repeats it."""

    sweep: Path
    command: str
    batches: Sequence[Batch]

    def __call__(self) -> None:
        from submitit import JobEnvironment

        # An array's last task has the array's own SLURM_JOB_ID, which would requeue all of them.
        with requeuing_on_sigterm(JobEnvironment().job_id):
            left = [[r for r in b if not is_finished(self.sweep, r.name)] for b in self.batches]
            for run in itertools.chain(*left):  # SIGTERM may have failed it, by ending its children
                failure_path(self.sweep, run.name).unlink(missing_ok=True)
            log = f"job-{os.environ['SLURM_JOB_ID']}"
            list(local.run_batches(self.sweep, self.command, list(filter(None, left)), 1, log))

    def checkpoint(self) -> Any:
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def check_available() -> None:
    if not importlib.util.find_spec("submitit"):
        raise PrescaError('Slurm needs the slurm extra. In the repository: pip install ".[slurm]"')
    if not shutil.which("sbatch"):
        raise PrescaError("--executor=slurm needs sbatch. Run this on a cluster's login node.")


def wait_for_jobs(sweep: Path) -> Iterator[None]:
    """Yields now and then while jobs of this sweep are queued or running."""
    query = ["squeue", "--noheader", "--me", f"--name={_job_name(sweep)}", "--format=%i"]
    pause_s, misses = _POLL_S[0], 0
    while True:
        answer = subprocess.run(query, capture_output=True, text=True, check=False)
        misses = misses + 1 if answer.returncode else 0
        if misses == 3:
            raise PrescaError(f"squeue fails: {answer.stderr.strip()}. Repeat the command later.")
        if not (misses or answer.stdout.strip()):
            return
        yield
        time.sleep(pause_s)
        pause_s = min(1.05 * pause_s, _POLL_S[1])


def run_batches(sweep: Path, command: str, batches: Sequence[Batch], slurm: Slurm) -> Iterator[int]:
    """Yields how many more runs have ended. The jobs carry on if this process stops."""
    _submit(sweep, command, batches, slurm)
    left = {run.name for batch in batches for run in batch}

    def newly_ended() -> int:
        ended = {n for n in left if is_finished(sweep, n) or failure_path(sweep, n).exists()}
        left.difference_update(ended)
        return len(ended)

    for _ in wait_for_jobs(sweep):
        yield newly_ended()
    yield newly_ended()
    for name in left:
        message = "Its Slurm job was cancelled, or ran out of time or memory. See slurm/."
        record_failure(sweep, name, message)


def _submit(sweep: Path, command: str, batches: Sequence[Batch], slurm: Slurm) -> None:
    import submitit

    executor = submitit.SlurmExecutor(sweep / "slurm", max_num_timeout=slurm.requeues)
    flags = sbatch.flags_for(sweep, slurm)
    executor.update_parameters(
        job_name=_job_name(sweep),
        time=slurm.minutes,
        signal_delay_s=slurm.warning_s,
        array_parallelism=slurm.at_once,
        setup=list(slurm.setup),
        additional_parameters=flags,
        srun_args=[f"--cpus-per-task={slurm.cpus}"],  # Slurm 22.05's srun does not inherit it
    )
    jobs = min(slurm.max_jobs, len(batches))
    tasks = [_Task(sweep.resolve(), command, batches[n::jobs]) for n in range(jobs)]
    try:
        with sbatch.without_enclosing_job():
            executor.submit_array(tasks)
    except submitit.core.utils.FailedJobError as error:
        raise PrescaError(f"Slurm refused the jobs: {' '.join(str(error).split())}") from error


def _job_name(sweep: Path) -> str:
    return f"presca-{hashlib.sha256(os.fsencode(sweep.resolve())).hexdigest()[:10]}"
