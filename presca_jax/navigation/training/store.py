"""Experience on disk, in shards that an interrupted run keeps and that runs can share."""

import collections
import contextlib
import hashlib
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import filelock
import jax
import numpy as np

from presca_jax.navigation.episodes import episode_batch
from presca_jax.nn import cores, processes
from presca_jax.progress import progress
from presca_jax.storage import files
from presca_jax.storage.checkpoints import wait_for_all

Row = TypeVar("Row")
_Shard = tuple[Path, range]


class Source(NamedTuple):
    """Numbered tasks, each of which drives the robot and yields some rows of experience."""

    tasks: int
    collect: Callable[[list[int]], Iterable[tuple[int, list[Any]]]]  # each task, with its rows
    identity: Callable[[range], bytes]  # all that these tasks' rows depend on; it names their shard
    tasks_per_shard: int
    trips_per_task: int = 1
    lanes: int = 1  # how many tasks `collect` runs side by side


def gather(source: Source, kind: type[Row], form: files.Format, folder: Path) -> Row | None:
    """All the rows, stacked, or `None` if there are none. It collects only the missing shards."""
    size, tasks = source.tasks_per_shard, range(source.tasks)
    shards = [
        (folder / f"{hashlib.sha256(source.identity(some)).hexdigest()[:16]}.npz", some)
        for some in (tasks[first : first + size] for first in tasks[::size])
    ]
    collected: dict[int, list[Row]] = {}
    writing = threading.Lock()

    def collect(share: list[int]) -> None:
        for task, rows in source.collect(share):
            path, some = shards[task // size]
            with writing:
                collected[task] = rows
                if all(each in collected for each in some):
                    found = [row for each in some for row in collected.pop(each)]
                    files.write_npz(path, form, _to_arrays(stack(found)) if found else {})
                advance(source.trips_per_task)

    enough_to_keep_busy = max(4 * source.lanes, 8 * len(cores.places()))
    with progress("Collecting", source.tasks * source.trips_per_task) as advance:
        for claimed in _each_alone(processes.my_share(shards), -(-enough_to_keep_busy // size)):
            wanted = [task for path, some in claimed if not path.exists() for task in some]
            list(episode_batch.on_every_device(collect, wanted, source.lanes))
            advance((sum(len(some) for _, some in claimed) - len(wanted)) * source.trips_per_task)
    wait_for_all()
    stored = (files.read_npz(path, form) for path, _ in shards)
    parts = [from_arrays(kind, arrays) for arrays in stored if arrays]
    return concatenate(parts) if parts else None


def stack(rows: Sequence[Row]) -> Row:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *rows)


def concatenate(parts: Sequence[Row]) -> Row:
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *parts)


def from_arrays(kind: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    """Rows are named tuples, which may nest. A shard holds each leaf under its own field's name."""
    return kind._make(
        arrays[name] if name in arrays else from_arrays(field_type, arrays)
        for name, field_type in kind.__annotations__.items()
    )


def _to_arrays(rows: Any) -> dict[str, np.ndarray]:
    return {path[-1].name: leaf for path, leaf in jax.tree.leaves_with_path(rows)}


def _each_alone(shards: Iterable[_Shard], at_once: int) -> Iterator[list[_Shard]]:
    """Locks a few missing shards at a time, leaving until last those that another run has locked.

    It waits for a lock only while it holds none, so two runs cannot wait for each other.
    """
    left = collections.deque((shard, False) for shard in shards)
    while left:
        with contextlib.ExitStack() as locks:
            claimed: list[_Shard] = []
            while left and len(claimed) < at_once and not (claimed and left[0][1]):
                (path, tasks), must_wait = left.popleft()
                lock = filelock.FileLock(path.with_name(f".{path.stem}.lock"), blocking=must_wait)
                try:
                    if not path.exists():
                        locks.enter_context(lock)
                    claimed.append((path, tasks))
                except filelock.Timeout:
                    left.append(((path, tasks), True))
            yield claimed
