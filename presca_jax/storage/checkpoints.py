"""Pytrees of arrays in orbax checkpoints, with a format version and a JSON description."""

import contextlib
import logging
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.storage.files import (
    DamagedError,
    Format,
    damaged,
    read_json,
    scratch_beside,
    write_json,
)

Tree = TypeVar("Tree")
_DESCRIPTION = "checkpoint.json"


def save_tree(path: Path, form: Format, tree: Any, description: Mapping[str, Any]) -> None:
    """Creates the folder `path` in one rename. A checkpoint is never overwritten."""
    from orbax.checkpoint import v1 as orbax

    scratch = scratch_beside(path.absolute())
    try:
        write_json(scratch / _DESCRIPTION, form, description)
        # Host arrays carry no device layout, so any number of devices can open them.
        arrays = _named(jax.tree.map(np.asarray, tree))
        try:
            with _on_its_own():
                orbax.save(scratch / "arrays", arrays)
        except Exception as error:  # tensorstore reports a full disk as a ValueError
            cause = str(error).partition(" [")[0].splitlines()[0]
            raise PrescaError(f"Cannot write {path} ({cause}). Is the disk full?") from error
        scratch.rename(path)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def read_description(path: Path, form: Format) -> dict[str, Any]:
    return read_json(path / _DESCRIPTION, form)


def load_arrays(path: Path, form: Format) -> dict[str, np.ndarray]:
    """The stored leaves, by their dotted paths in the tree."""
    from orbax.checkpoint import v1 as orbax

    read_description(path, form)
    try:
        with _on_its_own():
            stored: Any = orbax.load(path.absolute() / "arrays")
    except Exception as error:  # orbax and tensorstore share no narrower base class
        raise damaged(path, "its arrays cannot be read") from error
    return {name: np.asarray(leaf) for name, leaf in stored.items()}


def is_whole(path: Path, form: Format) -> bool:
    """False for a checkpoint that was cut short. One from a newer release is refused."""
    try:
        load_arrays(path, form)
    except DamagedError:
        return False
    return True


def load_tree(path: Path, form: Format, like: Tree) -> Tree:
    """Restores into the structure of `like`, whose leaves need only shapes and dtypes."""
    stored, wanted = load_arrays(path, form), _named(like)
    for name, leaf in wanted.items():
        if name not in stored or stored[name].shape != np.shape(leaf):
            raise PrescaError(
                f"{path} does not fit this model: it has no {name} of shape {np.shape(leaf)}."
            )
    return jax.tree.unflatten(jax.tree.structure(like), [jnp.asarray(stored[n]) for n in wanted])


def _named(tree: Any) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(at, simple=True, separator="."): leaf for at, leaf in leaves}


@contextlib.contextmanager
def _on_its_own() -> Iterator[None]:
    """Keeps orbax from waiting for other processes, and from logging a traceback an array."""
    from orbax.checkpoint import v1 as orbax

    context, before = orbax.Context(), logging.root.manager.disable
    if jax.distributed.is_initialized():
        context.multiprocessing.primary_host = jax.process_index()
        context.multiprocessing.active_processes = {jax.process_index()}
        context.multiprocessing.barrier_sync_key_prefix = f"process{jax.process_index()}"
    logging.disable(logging.ERROR)
    try:
        with context:
            yield
    finally:
        logging.disable(before)
