"""Frontiers: the unknown cells beside reachable free space, grouped when within 0.25 m."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int, UInt32

from presca_jax.navigation.world import dilate, disc

GROUPING_CELLS = 2.5


class FrontierCells(NamedTuple):
    """Frontier cells in reading order. A cell's label is the index of its frontier's first cell."""

    cells: Int[Array, "capacity 2"]
    label: Int[Array, " capacity"]
    valid: Bool[Array, " capacity"]
    overflow: Bool[Array, ""]


def find_frontiers(
    reachable: Bool[Array, "rows cols"], unknown: Bool[Array, "rows cols"], capacity: int
) -> FrontierCells:
    """Lists and groups the first `capacity` cells of `unknown` that touch `reachable`.

    The grid is packed into bits, where counting finds both the k-th cell and a cell's place in
    the list. The grouping then works on the list alone, however large the map.
    """
    rows, cols = unknown.shape
    words = _pack((dilate(reachable, 1.5) & unknown).ravel())
    counts = lax.population_count(words).astype(jnp.int32)
    ends = jnp.cumsum(counts)
    starts = ends - counts

    index = jnp.arange(capacity)
    valid = index < ends[-1]
    word = jnp.minimum(jnp.searchsorted(ends, index, side="right"), len(words) - 1)
    flat = 32 * word + _nth_set_bit(words[word], index - starts[word])
    cells = jnp.where(valid[:, None], jnp.stack(jnp.divmod(flat, cols), axis=-1), 0)

    # Each link is listed once, from the later cell to the earlier.
    earlier = np.array_split(disc(GROUPING_CELLS), 2)[0][:-1]
    row, col = cells[None, :, 0] + earlier[:, :1], cells[None, :, 1] + earlier[:, 1:]
    inside = valid[None] & (row >= 0) & (col >= 0) & (col < cols)
    at = jnp.clip(row * cols + col, 0, rows * cols - 1)
    bits, bit = words[at >> 5], (at & 31).astype(jnp.uint32)
    place = starts[at >> 5] + _count_below(bits, bit)
    linked = jnp.where(inside & ((bits >> bit) & 1 == 1), place, index[None])
    return FrontierCells(cells, _components(linked), valid, overflow=ends[-1] > capacity)


def _pack(mask: Bool[Array, " n"]) -> UInt32[Array, " words"]:
    bits = jnp.pad(mask, (0, -len(mask) % 32)).reshape(-1, 32).astype(jnp.uint32)
    return (bits << np.arange(32, dtype=np.uint32)[None]).sum(axis=1)


def _count_below(words: UInt32[Array, "*n"], bit: UInt32[Array, "*n"]) -> Int[Array, "*n"]:
    return lax.population_count(words & ((jnp.uint32(1) << bit) - 1)).astype(jnp.int32)


def _nth_set_bit(words: UInt32[Array, " n"], nth: Int[Array, " n"]) -> Int[Array, " n"]:
    bit = jnp.zeros_like(words)
    for stride in (16, 8, 4, 2, 1):
        bit = jnp.where(_count_below(words, bit + stride) <= nth, bit + stride, bit)
    return bit.astype(jnp.int32)


def _components(linked: Int[Array, "links n"]) -> Int[Array, " n"]:
    """The least index in each node's component, by hooking roots and jumping pointers."""

    def flatten(label: Array) -> Array:
        return lax.while_loop(lambda x: jnp.any(x[x] != x), lambda x: x[x], label)

    def extremes(label: Array) -> tuple[Array, Array]:
        around = label[linked]
        return jnp.minimum(around.min(axis=0), label), jnp.maximum(around.max(axis=0), label)

    def hook(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        label, least, most = carry
        label = flatten(label.at[most].min(least))
        return label, *extremes(label)

    label = flatten(linked.min(axis=0))
    return lax.while_loop(lambda c: jnp.any(c[1] != c[2]), hook, (label, *extremes(label)))[0]
