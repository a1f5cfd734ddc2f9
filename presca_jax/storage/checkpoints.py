"""Pytrees of arrays in orbax checkpoints, with a format version and a JSON description."""

import contextlib
import logging
import shutil
import threading
import traceback
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import multihost_utils

from presca_jax.errors import PrescaError
from presca_jax.storage.files import (
    DamagedError,
    Format,
    damaged,
    digest_path,
    read_json,
    reading,
    scratch_beside,
    write_json,
)

Tree = TypeVar("Tree")
_DESCRIPTION = "checkpoint.json"
_ORBAX = threading.Lock()


def save_tree(path: Path, form: Format, tree: Any, description: Mapping[str, Any]) -> None:
    """Creates the folder `path` in one rename. A checkpoint is never overwritten.

    Under `jax.distributed`, orbax needs every process to save, and to load, together.
    """
    from orbax.checkpoint import v1 as orbax

    scratch, is_writer = scratch_beside(path.absolute()), jax.process_index() == 0
    if jax.process_count() > 1:
        name = multihost_utils.broadcast_one_to_all(np.frombuffer(scratch.name.encode(), np.uint8))
        scratch = scratch.with_name(bytes(name.tolist()).decode())
    try:
        if is_writer:
            write_json(scratch / _DESCRIPTION, form, description)
        # Host arrays carry no device layout, so any number of devices can open them.
        arrays = named_leaves(jax.tree.map(np.asarray, tree))
        try:
            with _orbax_lock():
                orbax.save(scratch / "arrays", arrays)
        except Exception as error:  # tensorstore reports a full disk as a ValueError
            cause = str(error).partition(" [")[0].splitlines()[0]
            raise PrescaError(f"Cannot write {path} ({cause}). Is the disk full?") from error
        wait_for_all()
        if is_writer:
            scratch.rename(path)
    finally:
        if is_writer:
            shutil.rmtree(scratch, ignore_errors=True)
    wait_for_all()


def is_checkpoint(path: Path, form: Format) -> bool:
    """Whether `save_tree` wrote this folder, which may have been damaged since."""
    description = path / _DESCRIPTION
    with reading(description, form):
        if (path / "arrays" / "state" / "_METADATA").is_file():  # as orbax lays out ours
            return True
        return description.is_file() and f'"{form.name}"'.encode() in description.read_bytes()


def remove(path: Path) -> None:
    """Deletes what `save_tree` wrote. The folder stays if someone has put more into it."""
    if (path / "arrays").is_dir():
        shutil.rmtree((path / "arrays").rename(scratch_beside(path / "arrays")))
    (path / _DESCRIPTION).unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        path.rmdir()


def wait_for_all() -> None:
    if jax.process_count() > 1:
        multihost_utils.sync_global_devices("presca")


def read_description(path: Path, form: Format) -> dict[str, Any]:
    return read_json(path / _DESCRIPTION, form)


def digest_description(path: Path) -> str:
    """Empty if it is missing."""
    return digest_path(path / _DESCRIPTION) if (path / _DESCRIPTION).is_file() else ""


def load_arrays(path: Path, form: Format) -> dict[str, np.ndarray]:
    """The stored leaves, by their dotted paths in the tree."""
    read_description(path, form)
    try:
        return _load(path)
    except Exception:  # orbax and tensorstore share no narrower base class
        # Neither tells a fault of the system from damage, so read the bytes, and then try again.
        with reading(path, form):
            digest_path(path)
    try:
        return _load(path)
    except Exception as error:
        raise damaged(path, "its arrays cannot be read", form) from error


def _load(path: Path) -> dict[str, np.ndarray]:
    from orbax.checkpoint import v1 as orbax

    with _orbax_lock():
        stored: Any = orbax.load(path.absolute() / "arrays")
    return {name: np.asarray(leaf) for name, leaf in stored.items()}


def is_whole(path: Path, form: Format) -> bool:
    """False for a damaged checkpoint. One that is newer, or unreadable just now, is refused."""
    try:
        load_arrays(path, form)
    except DamagedError:
        return False
    return True


def load_tree(path: Path, form: Format, like: Tree) -> Tree:
    """Restores into the structure of `like`, whose leaves need only shapes and dtypes."""
    stored, wanted = load_arrays(path, form), named_leaves(like)
    for name, leaf in wanted.items():
        if name not in stored or stored[name].shape != np.shape(leaf):
            raise PrescaError(
                f"{path} does not fit this model: it has no {name} of shape {np.shape(leaf)}."
            )
    return jax.tree.unflatten(jax.tree.structure(like), [jnp.asarray(stored[n]) for n in wanted])


def named_leaves(tree: Any) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(at, simple=True, separator="."): leaf for at, leaf in leaves}


@contextlib.contextmanager
def _orbax_lock() -> Iterator[None]:
    """Orbax fails when threads save at once, and logs a traceback for each damaged array."""
    loggers = [logging.getLogger(name) for name in ("absl", "asyncio")]

    def is_not_orbax(record: logging.LogRecord) -> bool:
        failure = record.exc_info and traceback.format_exception(*record.exc_info)
        return "orbax" not in f"{record.pathname}{failure}"

    with _ORBAX:
        for logger in loggers:
            logger.addFilter(is_not_orbax)
        try:
            yield
        finally:
            for logger in loggers:
                logger.removeFilter(is_not_orbax)
