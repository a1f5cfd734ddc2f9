"""Keeps traced programs beside JAX's compilation cache.

That cache is keyed by the lowered program, so every process still traces and lowers it. For the
robot's programs this takes longer than all the rest of a command. A stored program is tied to one
platform, so only those for a CPU are kept.
"""

import contextlib
import functools
import hashlib
import pickle
import re
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
from jax import export
from jax.tree_util import PyTreeDef

from presca_jax.nn import IMPORTED_AT
from presca_jax.storage.files import replacing

_PACKAGE = Path(__file__).parents[1]
_IRRELEVANT = re.compile("cache|default_device|_log")


def stored_jit(function: Callable[..., Any], static: Sequence[str] = ()) -> Callable[..., Any]:
    """`jax.jit` for a function of this package, with its `static` arguments given by keyword.

    A stored program cannot be vmapped or differentiated, so it serves only calls from the host.
    """
    plain = jax.jit(function, static_argnames=static)

    @functools.partial(jax.jit, static_argnames=static)
    @functools.wraps(function)
    def stored(*arguments: Any, **options: Any) -> Any:
        leaves, tree = jax.tree.flatten(arguments)
        if not (_is_ours(tree) and (folder := _folder())):
            return function(*arguments, **options)
        types = [jax.typeof(leaf) for leaf in leaves]
        settings = {k: v for k, v in jax.config.values.items() if not _IRRELEVANT.search(k)}
        about = (function.__module__, function.__qualname__, tree, types, sorted(options.items()))
        path = folder / hashlib.sha256(repr((settings, about)).encode()).hexdigest()
        try:
            stored_bytes, results = pickle.loads(path.read_bytes())
            program = export.deserialize(stored_bytes)
        except Exception:  # missing or damaged in any way: it is only a cache
            try:
                program, results = _trace(functools.partial(function, **options), tree, types)
            except NotImplementedError:  # it calls the host, as jax.debug.print does
                return function(*arguments, **options)
            with contextlib.suppress(OSError), replacing(path) as scratch:
                scratch.write_bytes(pickle.dumps((program.serialize(), results)))
        return jax.tree.unflatten(results, program.call(*leaves))

    @functools.wraps(plain)
    def call(*arguments: Any, **options: Any) -> Any:
        named = [value for name, value in options.items() if name not in static]
        is_traced = any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(arguments))
        return (plain if named or is_traced else stored)(*arguments, **options)

    return call


def _trace(
    function: Callable[..., Any], tree: PyTreeDef, types: list[Any]
) -> tuple[export.Exported, PyTreeDef]:
    """The program from leaves to leaves, and how its results nest."""
    nestings = []

    def flat(*leaves: Any) -> list[Any]:
        results, nesting = jax.tree.flatten(function(*jax.tree.unflatten(tree, leaves)))
        nestings.append(nesting)
        return results

    shapes = [jax.ShapeDtypeStruct(t.shape, t.dtype, weak_type=t.weak_type) for t in types]
    return export.export(jax.jit(flat))(*shapes), nestings[0]


def _is_ours(tree: PyTreeDef) -> bool:
    """A user's own pytree brings code that `_folder` does not cover."""
    kind, _ = tree.node_data() or (tuple, None)
    is_known = kind.__module__.partition(".")[0] in ("builtins", _PACKAGE.name)
    return is_known and all(map(_is_ours, tree.children()))


def _folder() -> Path | None:
    """Named after the code that is running. `None` if that is unknown, or nothing is to be kept."""
    config = jax.config.values
    cache = config["jax_compilation_cache_dir"]
    is_off = config["jax_disable_jit"] or not config["jax_enable_compilation_cache"]
    if is_off or not cache or "://" in cache or jax.default_backend() != "cpu":
        return None
    sources = sorted(_PACKAGE.rglob("*.py"))
    if max(path.stat().st_ctime for path in sources) > IMPORTED_AT:
        return None
    code = b"".join(path.read_bytes() for path in sources) + _versions().encode()
    return Path(cache, "traced", hashlib.sha256(code).hexdigest()[:16])


@functools.cache
def _versions() -> str:
    return " ".join(map(version, ("jax", "jaxlib", "flax", "optax", "numpy")))
