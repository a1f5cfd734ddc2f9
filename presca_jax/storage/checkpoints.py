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
from presca_jax.storage.files import Format, damaged, read_json, scratch_beside, write_json

Tree = TypeVar("Tree")
_DESCRIPTION = "checkpoint.json"


def save_tree(path: Path, form: Format, tree: Any, description: Mapping[str, Any]) -> None:
    """Creates the folder `path` in one rename. A checkpoint is never overwritten."""
    from orbax.checkpoint import v1 as orbax

    scratch = scratch_beside(path.absolute())
    try:
        write_json(scratch / _DESCRIPTION, form, description)
        # Host arrays carry no device layout, so any number of devices can open them.
        orbax.save(scratch / "arrays", _named(jax.tree.map(np.asarray, tree)))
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
        with _silenced():
            stored: Any = orbax.load(path.absolute() / "arrays")
    except Exception as error:  # orbax and tensorstore share no narrower base class
        raise damaged(path, "its arrays cannot be read") from error
    return {name: np.asarray(leaf) for name, leaf in stored.items()}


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
def _silenced() -> Iterator[None]:
    """Orbax logs a traceback for each array that it fails to read; one message is enough."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        yield
    finally:
        logging.disable(before)
