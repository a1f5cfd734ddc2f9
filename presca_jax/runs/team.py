"""One run on several processes, through `jax.distributed`. They share a file system."""

import contextlib
import dataclasses
import enum
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, TypeVar

import jax
import msgspec
import numpy as np
from jax.experimental import multihost_utils

from presca_jax.errors import PrescaError
from presca_jax.runs.config import C, Config
from presca_jax.runs.workdir import Job, Result, default_workdir, execute, read_result

T = TypeVar("T")


class Team(Config, frozen=True, kw_only=True):
    """It is no part of a run's config, so a run can resume on other processes."""

    coordinator: Annotated[str, msgspec.Meta(pattern=r":\d+\Z")]
    processes: Annotated[int, msgspec.Meta(ge=1)]
    process: Annotated[int, msgspec.Meta(ge=0)]


class _Word(enum.IntEnum):
    RUN, DONE, REFUSED = range(3)


def join(job: Job[C], team: Team) -> None:
    if not job.is_joint:
        raise PrescaError("Only navigation's train and evaluate run on several processes.")
    if team.process >= team.processes:
        raise PrescaError(f"--process counts from 0, so it must be below {team.processes}.")
    jax.distributed.initialize(
        team.coordinator,
        team.processes,
        team.process,
        cluster_detection_method="deactivate",
        coordinator_bind_address=team.coordinator,
    )


def is_leader() -> bool:
    """The leader holds the workdir, and writes whatever is written once."""
    return jax.process_index() == 0


def my_share(items: Sequence[T]) -> Sequence[T]:
    return items[jax.process_index() :: jax.process_count()]


def execute_jointly(job: Job[C], config: C, workdir: str | Path | None) -> tuple[Path, Result]:
    """`execute` on the leader. The others run the job when it does."""
    place = Path(workdir) if workdir else default_workdir(job, config)
    if not is_leader():
        if (word := _tell(_Word.DONE)) == _Word.RUN:
            with contextlib.suppress(PrescaError):  # the leader meets the same, and reports it
                job.run(config, place)
            word = _tell(_Word.DONE)
        if word == _Word.REFUSED:
            raise PrescaError("The run stopped. Process 0 says why.")
        return place, read_result(place)

    def run(config: C, workdir: Path) -> Result:
        _tell(_Word.RUN)
        return job.run(config, workdir)

    try:
        outcome = execute(dataclasses.replace(job, run=run), config, place)
    except PrescaError:
        _tell(_Word.REFUSED)
        raise
    _tell(_Word.DONE)
    return outcome


def _tell(word: _Word) -> int:
    """Every process hears the leader's word."""
    return int(multihost_utils.broadcast_one_to_all(np.int32(word)))
