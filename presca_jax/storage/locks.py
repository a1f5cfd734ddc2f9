"""A workdir is held by one process at a time. The system frees it when that process dies."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import filelock

from presca_jax.errors import PrescaError

_PATIENCE_S = 1.0  # `presca status` holds a lock for an instant, and so does a dying process


@contextlib.contextmanager
def claimed(workdir: Path) -> Iterator[bool]:
    """It nests, and yields whether this is the outermost claim."""
    workdir.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(workdir.resolve() / ".lock", is_singleton=True)
    try:
        holding = lock.acquire(timeout=_PATIENCE_S)
    except filelock.Timeout:
        raise PrescaError(
            f"Another process is using {workdir}. Wait for it, or choose another --workdir."
        ) from None
    with holding:
        yield lock.lock_counter == 1


def is_in_use(workdir: Path) -> bool:
    if not (workdir / ".lock").exists():
        return False
    try:
        with filelock.FileLock(workdir / ".lock", blocking=False):
            return False
    except filelock.Timeout:
        return True
