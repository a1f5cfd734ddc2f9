"""Runs a per-item function over any number of items with one compilation."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from presca_jax.envs.compiling import jit_keeping
from presca_jax.envs.protocol import take


def map_in_batches(function: Callable[..., Any], shared: Any, items: Any, *, size: int) -> Any:
    """`function(shared, item)` for each item along the leading axis, gathered on the host.

    `function` must be the same object from call to call, or it is compiled again.
    """
    items = jax.tree.map(_on_host, items)
    count = len(jax.tree.leaves(items)[0])
    if count == 0:  # one blank item gives the results their shapes
        items = jax.tree.map(lambda leaf: jnp.zeros((1, *leaf.shape[1:]), leaf.dtype), items)
    parts = []
    for start in range(0, max(count, 1), size):
        index = np.minimum(np.arange(start, start + size), max(count - 1, 0))
        parts.append(_mapped(function, shared, take(items, index)))
    return jax.tree.map(lambda *leaves: np.concatenate(leaves)[:count], *parts)


def _on_host(leaf: Any) -> Any:
    return leaf if jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key) else np.asarray(leaf)


@functools.partial(jit_keeping, static_argnums=0)
def _mapped(function: Callable[..., Any], shared: Any, items: Any) -> Any:
    return jax.vmap(function, in_axes=(None, 0))(shared, items)
