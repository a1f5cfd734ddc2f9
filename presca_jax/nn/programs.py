"""Keeps traced programs beside JAX's compilation cache.

That cache is keyed by the lowered program, so every process still traces and lowers it. For the
robot's programs this takes longer than all the rest of a command.
"""

import contextlib
import functools
import hashlib
import pickle
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
from jax import export
from jax.tree_util import PyTreeDef

from presca_jax.storage.files import replacing

_PACKAGE = Path(__file__).parents[1]


def stored_jit(function: Callable[..., Any], static: Sequence[str] = ()) -> Callable[..., Any]:
    """`jax.jit` for a function of this package, with its `static` arguments given by keyword.

    A stored program cannot be vmapped or differentiated, so it serves only calls from the host.
    """
    plain = jax.jit(function, static_argnames=static)

    @functools.partial(jax.jit, static_argnames=static)
    @functools.wraps(function)
    def stored(*arguments: Any, **options: Any) -> Any:
        leaves, tree = jax.tree.flatten(arguments)
        folder = jax.config.jax_compilation_cache_dir  # type: ignore[attr-defined]
        if not folder or not _is_ours(tree):
            return function(*arguments, **options)
        types = [jax.typeof(leaf) for leaf in leaves]
        about = (function.__module__, function.__qualname__, tree, types, sorted(options.items()))
        key = repr((_code(), jax.default_backend(), jax.config.values, about))
        path = Path(folder, "traced", hashlib.sha256(key.encode()).hexdigest())
        try:
            program, results = pickle.loads(path.read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            program, results = _trace(functools.partial(function, **options), tree, types)
            with contextlib.suppress(OSError), replacing(path) as scratch:  # it is only a cache
                scratch.write_bytes(pickle.dumps((program, results)))
        return jax.tree.unflatten(results, export.deserialize(program).call(*leaves))

    @functools.wraps(plain)
    def call(*arguments: Any, **options: Any) -> Any:
        named = [value for name, value in options.items() if name not in static]
        is_traced = any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(arguments))
        return (plain if named or is_traced else stored)(*arguments, **options)

    return call


def _trace(
    function: Callable[..., Any], tree: PyTreeDef, types: list[Any]
) -> tuple[bytearray, PyTreeDef]:
    """The program from leaves to leaves, and how its results nest."""
    nestings = []

    def flat(*leaves: Any) -> list[Any]:
        results, nesting = jax.tree.flatten(function(*jax.tree.unflatten(tree, leaves)))
        nestings.append(nesting)
        return results

    shapes = [jax.ShapeDtypeStruct(t.shape, t.dtype, weak_type=t.weak_type) for t in types]
    return export.export(jax.jit(flat))(*shapes).serialize(), nestings[0]


def _is_ours(tree: PyTreeDef) -> bool:
    """A user's own pytree brings code that `_code` does not cover."""
    kind, _ = tree.node_data() or (tuple, None)
    is_known = kind.__module__.partition(".")[0] in ("builtins", _PACKAGE.name)
    return is_known and all(map(_is_ours, tree.children()))


@functools.cache
def _code() -> tuple[str, ...]:
    source = b"".join(path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py")))
    return hashlib.sha256(source).hexdigest(), *map(version, ("jax", "jaxlib", "flax", "optax"))
