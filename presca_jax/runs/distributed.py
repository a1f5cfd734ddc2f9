"""One run on several processes, through `jax.distributed`. They share a file system."""

import contextlib
import dataclasses
import enum
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import jax
import msgspec
import numpy as np
from jax.experimental import multihost_utils

from presca_jax.errors import PrescaError
from presca_jax.nn.processes import is_leader
from presca_jax.runs import gpus
from presca_jax.runs.config import C, Config
from presca_jax.runs.workdir import Job, Result, default_workdir, execute, on_its_path, read_result

_EXCHANGE_TIMEOUT_MS = 300_000


class DistributedConfig(Config, frozen=True, kw_only=True):
    """It is no part of a run's config, so a run can resume on other processes."""

    coordinator: Annotated[str, msgspec.Meta(pattern=r":\d+\Z")]
    processes: Annotated[int, msgspec.Meta(ge=1)]
    process: Annotated[int, msgspec.Meta(ge=0)]
    local_devices: tuple[Annotated[int, msgspec.Meta(ge=0)], ...] = ()


class GpuView(NamedTuple):
    """The GPUs that one process sees."""

    identity: str
    total: int
    is_assigned: bool
    """Whether the user or the launcher has already chosen this process's GPUs."""


class _Message(enum.IntEnum):
    RUN, DONE, REFUSED = range(3)


def join(job: Job[C], cluster: DistributedConfig) -> None:
    if not job.is_joint:
        raise PrescaError("Only navigation's train and evaluate run on several processes.")
    if cluster.process >= cluster.processes:
        raise PrescaError(f"--process counts from 0, so it must be below {cluster.processes}.")
    total = gpus.count_gpus()
    if total and max(cluster.local_devices, default=0) >= total:
        raise PrescaError(f"--local_devices counts from 0, and this process sees {total} GPUs.")
    is_assigned = bool(cluster.local_devices or os.environ.get("JAX_LOCAL_DEVICE_IDS"))
    view = GpuView(gpus.gpu_identity(), total, is_assigned or len(gpus.named_gpus()) == 1)
    # The service catches SIGTERM, and leaves it to the program to stop.
    jax.config.update("jax_enable_preemption_service", False)
    jax.distributed.initialize(
        cluster.coordinator,
        cluster.processes,
        cluster.process,
        local_device_ids=cluster.local_devices or None,
        cluster_detection_method="deactivate",
        coordinator_bind_address=cluster.coordinator,
    )
    if share := share_gpus(_exchange(view, cluster))[cluster.process]:
        # This is all that `local_device_ids` does. JAX reads both when it first needs a device.
        for option in ("jax_cuda_visible_devices", "jax_rocm_visible_devices"):
            jax.config.update(option, ",".join(map(str, share)))


def share_gpus(views: Sequence[GpuView]) -> list[range | None]:
    """Each process's GPUs: an equal share of those that it sees, or `None` to leave it as it is."""
    shares: list[range | None] = []
    for process, view in enumerate(views):
        peers = [other for other, seen in enumerate(views) if seen.identity == view.identity]
        if view.is_assigned or not view.total or len(peers) == 1:
            shares.append(None)
        elif size := view.total // len(peers):
            first = size * peers.index(process)
            shares.append(range(first, first + size))
        else:
            raise PrescaError(
                f"Processes {', '.join(map(str, peers))} share {view.total} "
                f"GPU{'s' * (view.total != 1)}, and each needs its own. Start fewer on that node, "
                "or set JAX_PLATFORMS=cpu."
            )
    return shares


def _exchange(view: GpuView, cluster: DistributedConfig) -> list[GpuView]:
    """Every process's view, through the coordinator. JAX's collectives would open the GPUs."""
    from jax._src.distributed import global_state

    client = global_state.client
    assert client is not None
    client.key_value_set(f"presca/gpus/{cluster.process}", msgspec.json.encode(view).decode())
    texts = (
        client.blocking_key_value_get(f"presca/gpus/{process}", _EXCHANGE_TIMEOUT_MS)
        for process in range(cluster.processes)
    )
    return [msgspec.json.decode(text, type=GpuView) for text in texts]


def execute_jointly(job: Job[C], config: C, workdir: str | Path | None) -> tuple[Path, Result]:
    """`execute` on the leader. The others run the job when it does."""
    place = Path(workdir) if workdir else default_workdir(job, config)
    if not is_leader():
        if (message := _broadcast(_Message.DONE)) == _Message.RUN:
            # The leader meets the same error, and reports it.
            with contextlib.suppress(PrescaError), on_its_path(config):
                job.run(config, place)
            message = _broadcast(_Message.DONE)
        if message == _Message.REFUSED:
            raise PrescaError("The run stopped. Process 0 says why.")
        return place, read_result(place)

    def run(config: C, workdir: Path) -> Result | None:
        _broadcast(_Message.RUN)
        return job.run(config, workdir)

    try:
        outcome = execute(dataclasses.replace(job, run=run), config, place)
    except PrescaError:
        _broadcast(_Message.REFUSED)
        raise
    _broadcast(_Message.DONE)
    return outcome


def _broadcast(message: _Message) -> int:
    """Every process hears the leader's message."""
    return int(multihost_utils.broadcast_one_to_all(np.int32(message)))
