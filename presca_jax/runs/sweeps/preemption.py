"""Inside a Slurm job: tells pre-emption from cancellation, which both arrive as SIGTERM."""

import contextlib
import re
import signal
import subprocess
import sys
from collections.abc import Iterator
from types import FrameType


class _Terminated(BaseException):
    """Unwinds the job's work, which stops its worker."""


@contextlib.contextmanager
def requeuing_on_sigterm(job_id: str) -> Iterator[None]:
    """SIGTERM ends the block and the process, and requeues the job unless Slurm is ending it."""

    def stop(number: int, frame: FrameType | None) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # Slurm sends several
        raise _Terminated

    previous = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    except _Terminated:
        if _should_requeue(job_id):
            subprocess.run(["scontrol", "requeue", job_id], check=False)
        sys.exit(128 + signal.SIGTERM)
    finally:
        signal.signal(signal.SIGTERM, previous)


def _should_requeue(job_id: str) -> bool:
    """A job that still runs has been given notice, and one with a `PreemptTime` is pre-empted.

    Any other was cancelled or ran out of time, and `scontrol requeue` would revive it.
    """
    query = ["scontrol", "show", "job", job_id]
    shown = subprocess.run(query, capture_output=True, text=True, check=False).stdout
    return bool(re.search(r"^\s*JobState=RUNNING|\sPreemptTime=(?!None)", shown, re.MULTILINE))
