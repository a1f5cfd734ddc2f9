"""Keeps traced programs between commands, as StableHLO from `jax.export`.

None can be stale. Its name is a digest of this package's source, the libraries' versions, JAX's
settings, and all that its arguments hold but the values of arrays. A program that is given any
class or function from outside this package is never kept, and none is kept or read once a user's
module has been loaded, since that could have changed ours.
"""

import contextlib
import functools
import hashlib
import importlib
import json
import operator
import re
import sys
import zipfile
from collections.abc import Callable, Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

import jax
import msgspec

from presca_jax.nn.accelerator import emulating_gpu
from presca_jax.storage import cache, files
from presca_jax.user_code import has_loaded

_LIBRARIES = ("jax", "jaxlib", "flax", "optax", "chex", "numpy", "scipy")
_NOT_OF_TRACING = re.compile("cache|dump|default_device")
_PLAIN = (type(None), bool, int, float, str)
_CONTAINERS = (type(None), tuple, list, dict, jax.tree_util.Partial)


class _ForeignError(Exception):
    """The digest cannot vouch for this value."""


def are_kept() -> bool:
    return cache.traces() is not None and jax.device_count() == 1


def stored(function: Callable[..., Any], static: tuple[int, ...]) -> Callable[..., Any]:
    """`function`, for a `jax.jit` at the top level: what is read back has no rule for `vmap`."""

    @functools.wraps(function)
    def traced(*arguments: Any) -> Any:
        folder = cache.traces()
        if not folder or has_loaded():
            return function(*arguments)
        fixed = {number: arguments[number] for number in static if number < len(arguments)}
        moving = [None if number in fixed else each for number, each in enumerate(arguments)]
        leaves, tree = jax.tree.flatten(moving)
        types = [jax.typeof(leaf) for leaf in leaves]

        def flat(*leaves: Any) -> Any:
            moving = jax.tree.unflatten(tree, leaves)
            return function(*(fixed.get(n, each) for n, each in enumerate(moving)))

        try:
            name = _digest(_describe((function, fixed, tree)), list(map(repr, types)))
            path = folder / f"{name}{cache.TRACED}"
            exported, outline = _read(path) or _export(flat, types, path)
        except (_ForeignError, NotImplementedError, ValueError):  # the others are jax.export's
            return function(*arguments)
        return _filled(outline, iter(exported.call(*leaves)))

    return traced


def _read(path: Path) -> tuple[jax.export.Exported, Any] | None:
    """The archive's checksums tell a damaged one."""
    with contextlib.suppress(Exception), zipfile.ZipFile(path) as archive:
        outline = json.loads(archive.read("outline.json"))
        return jax.export.deserialize(bytearray(archive.read("program"))), outline
    return None


def _export(flat: Callable[..., Any], types: list[Any], path: Path) -> tuple[Any, Any]:
    outlines = []

    def leaves_of_result(*leaves: Any) -> list[Any]:
        outlines.append(_outline(result := flat(*leaves)))
        return jax.tree.leaves(result)

    shapes = (jax.ShapeDtypeStruct(t.shape, t.dtype, weak_type=t.weak_type) for t in types)
    program = jax.export.export(jax.jit(leaves_of_result))(*shapes).serialize()
    if all(file.stat().st_ctime < cache.STARTED_AT for file in _sources()):
        with contextlib.suppress(OSError), files.replacing(path) as scratch:  # noqa: SIM117
            with zipfile.ZipFile(scratch, "w") as archive:
                archive.writestr("outline.json", json.dumps(outlines[0]))
                archive.writestr("program", program)
    # As it is read back, or the next command would miss what this one compiles.
    return jax.export.deserialize(program), outlines[0]


def _outline(result: Any) -> Any:
    """Results are arrays, in tuples, named tuples, lists and dictionaries."""
    if result is None or jax.tree_util.all_leaves([result]):
        return None if result is None else "array"
    if type(result) is dict:
        return {key: _outline(result[key]) for key in sorted(result)}
    if not isinstance(result, tuple | list):
        raise _ForeignError
    return [_describe(type(result)), *map(_outline, result)]


def _filled(outline: Any, leaves: Iterator[Any]) -> Any:
    if not isinstance(outline, list | dict):
        return outline and next(leaves)
    if isinstance(outline, dict):
        return {key: _filled(part, leaves) for key, part in outline.items()}
    module, name = outline[0].split(":")
    kind = getattr(importlib.import_module(module), name)
    return getattr(kind, "_make", kind)(_filled(part, leaves) for part in outline[1:])


def _describe(value: Any) -> Any:
    if type(value) in _PLAIN:
        return repr(value)
    if isinstance(value, jax.tree_util.PyTreeDef):
        return [_describe(value.node_data()), *map(_describe, value.children())]
    if isinstance(value, tuple | list):
        return [_describe(type(value)), *map(_describe, value)]
    if isinstance(value, msgspec.Struct):
        return [_describe(type(value)), _describe(msgspec.structs.astuple(value))]
    if type(value) is dict:
        return ["dict", *map(_describe, value.items())]
    module, name = getattr(value, "__module__", None), getattr(value, "__qualname__", "<")
    if any(value is kind for kind in _CONTAINERS):
        return f"{module}:{name}"
    if str(module).partition(".")[0] == "presca_jax" and "<" not in name:
        found = operator.attrgetter(name)(sys.modules[str(module)])
        if value is found or value is getattr(found, "__wrapped__", None):
            return f"{module}:{name}"
    raise _ForeignError


def _digest(*parts: Any) -> str:
    settings = {k: v for k, v in jax.config.values.items() if not _NOT_OF_TRACING.search(k)}
    described = [_software(), settings, emulating_gpu.value, *parts]
    return hashlib.sha256(json.dumps(described, sort_keys=True, default=str).encode()).hexdigest()


@functools.cache
def _sources() -> list[Path]:
    return sorted(Path(__file__).parents[1].rglob("*.py"))


@functools.cache
def _software() -> list[str]:
    source = hashlib.sha256(b"\0".join(map(Path.read_bytes, _sources()))).hexdigest()
    return [source, sys.version, *map(metadata.version, _LIBRARIES)]
