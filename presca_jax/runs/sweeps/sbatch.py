"""What `sbatch` is given: the flags that `[slurm]` asks for, and the environment."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from presca_jax.errors import PrescaError
from presca_jax.runs.sweeps.spec import Slurm

# A sweep finds its jobs by name on one cluster, and each is one task that can be requeued.
_RESERVED = (
    *("array", "clusters", "error", "job-name", "no-requeue", "nodes", "ntasks", "ntasks-per-node"),
    *("open-mode", "output", "parsable", "quiet", "signal", "test-only", "wait", "wrap"),
)
_FIELD_OF_FLAG = {"time": "minutes", "cpus-per-task": "cpus", "mem": "memory_gb"}
_OF_A_JOB = ("SLURM_", "SLURMD_", "SRUN_", "CUDA_VISIBLE_DEVICES")
_OF_THE_CLUSTER = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT")


def flags_for(sweep: Path, slurm: Slurm) -> dict[str, str | bool]:
    """Values by long flag name. A switch has `True`."""
    own = {
        "partition": slurm.partition,
        "account": slurm.account,
        "qos": slurm.qos,
        "constraint": slurm.constraint,
        "time": slurm.minutes,
        "cpus-per-task": slurm.cpus,
        "mem": slurm.memory_gb and f"{slurm.memory_gb}G",
    }
    given = {name: str(value) for name, value in own.items() if value}
    extra = dict(map(_parse_flag, slurm.flags))
    if repeated := [name for name in given if name in extra]:
        field = _FIELD_OF_FLAG.get(repeated[0], repeated[0])
        raise PrescaError(f"slurm.{field} sets --{repeated[0]}. Drop it from slurm.flags.")
    flags = given | extra | {"requeue": True}
    if slurm.gpus:
        if not re.fullmatch(r"([\w.+-]+:)?[1-9]\d*", str(slurm.gpus)):
            raise PrescaError(
                f'slurm.gpus cannot be {slurm.gpus!r}: give a count, or TYPE:COUNT as in "a100:1".'
            )
        flags["gres"] = f"gpu:{slurm.gpus}" + (f",{extra['gres']}" if "gres" in extra else "")
    # submitit quotes each value, but on a #SBATCH comment, which a line break would end.
    for text in map(str, (*flags.values(), sweep.resolve())):
        if re.search(r"[\x00-\x1f]", text):
            raise PrescaError(f"Slurm cannot be given {text!r}. Remove its control characters.")
    return flags


def _parse_flag(flag: str) -> tuple[str, str | bool]:
    if not (match := re.fullmatch(r"--([a-z][a-z0-9-]*)(?:=(.+))?", flag, re.DOTALL)):
        raise PrescaError(
            f"slurm.flags cannot hold {flag!r}: write each as --name=value or --name."
        )
    if any(name.startswith(match[1]) for name in _RESERVED):  # sbatch accepts abbreviations
        raise PrescaError(
            f"A sweep cannot run its jobs with --{match[1]}. Drop it from slurm.flags."
        )
    return match[1], match[2] or True


@contextlib.contextmanager
def without_enclosing_job() -> Iterator[None]:
    """Hides the settings of the job that this process runs in, which new jobs would inherit.

    submitit's `clean_env` also hides `SLURM_CONF`, and a user's defaults such as `SBATCH_ACCOUNT`.
    """
    names = list(os.environ) if "SLURM_JOB_ID" in os.environ else []
    hidden = {
        name: os.environ.pop(name)
        for name in names
        if name.startswith(_OF_A_JOB) and name not in _OF_THE_CLUSTER
    }
    try:
        yield
    finally:
        os.environ.update(hidden)
