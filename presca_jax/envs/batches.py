"""Runs a per-item function over any number of items with one compilation."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from presca_jax.envs.protocol import is_key, take
from presca_jax.nn.cores import on_all_cores
from presca_jax.nn.programs import program

_IN_CACHE = 16
"""Frames whose intermediate pictures fit a core's cache together."""


def map_in_batches(
    function: Callable[..., Any],
    shared: Any,
    items: Any,
    *,
    size: int,
    by_core: bool = False,
    is_brief: bool = False,
) -> Any:
    """`function(shared, item)` for each item along the leading axis, gathered on the host.

    `function` must be the same object from call to call, or it is compiled again. `by_core` is for
    long, pure work on frames: each core of a CPU takes its own batches, a few frames at a time.
    `is_brief` is for work that takes less time than compiling it well.
    """
    items = jax.tree.map(_on_host, items)
    count = len(jax.tree.leaves(items)[0])
    if count == 0:
        shapes = jax.eval_shape(jax.vmap(function, (None, 0)), shared, items)
        return jax.tree.map(lambda leaf: _on_host(jnp.zeros(leaf.shape, leaf.dtype)), shapes)
    shared, by_core = jax.device_put(shared), by_core and jax.default_backend() == "cpu"

    def batch(start: int) -> Any:
        index = np.minimum(np.arange(start, start + size), count - 1)
        part = (_mapped.least if is_brief else _mapped)(
            function, by_core, shared, take(items, index)
        )
        return jax.device_get(part) if by_core else part

    first, *rest = range(0, count, size)
    parts = [batch(first), *(on_all_cores if by_core else map)(batch, rest)]
    return take(joined(*parts), slice(count))


def joined(*batches: Any) -> Any:
    """End to end, on the host. numpy cannot hold random keys, so those stay JAX's."""
    return jax.tree.map(
        lambda *parts: (jnp if is_key(parts[0]) else np).concatenate(parts), *batches
    )


def _on_host(leaf: Any) -> Any:
    return leaf if is_key(leaf) else np.asarray(leaf)


@program(keeps=True, has_small_steps=True, static_argnums=(0, 1))
def _mapped(function: Callable[..., Any], by_core: bool, shared: Any, items: Any) -> Any:
    one = functools.partial(function, shared)
    return jax.lax.map(one, items, batch_size=_IN_CACHE) if by_core else jax.vmap(one)(items)
