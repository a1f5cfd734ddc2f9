"""Frontiers: the unknown cells beside reachable free space, grouped when within 0.25 m."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int, UInt32

from presca_jax.navigation.maps.world import dilate, disc
from presca_jax.nn.lanes import Flag, per_lane, while_any

GROUPING_CELLS = 2.5
# Each link is listed once, from the later cell to the earlier.
_EARLIER = np.array_split(disc(GROUPING_CELLS), 2)[0][:-1]


class FrontierCells(NamedTuple):
    """Frontier cells in reading order. A cell's label is the index of its frontier's first cell."""

    cells: Int[Array, "capacity 2"]
    label: Int[Array, " capacity"]
    valid: Bool[Array, " capacity"]
    overflow: Bool[Array, ""]


def find_frontiers(
    reachable: Bool[Array, "rows cols"],
    unknown: Bool[Array, "rows cols"],
    capacity: int,
    needed: Flag = True,
) -> FrontierCells:
    """Lists and groups the first `capacity` cells of `unknown` that touch `reachable`.

    The grid is packed into bits, where counting finds both the k-th cell and a cell's place in
    the list. The grouping then works on the list alone, however large the map.
    """
    cols = unknown.shape[1]
    words = _pack((dilate(reachable, 1.5) & unknown).ravel())
    ends = jnp.cumsum(lax.population_count(words).astype(jnp.int32))
    grouped = functools.partial(_list_and_group, cols=cols, capacity=capacity)
    flat, label = per_lane(grouped, needed, words, ends)
    cells = jnp.where(
        np.array([[True, False]]), lax.div(flat, cols)[:, None], lax.rem(flat, cols)[:, None]
    )
    return FrontierCells(cells, label, jnp.arange(capacity) < ends[-1], ends[-1] > capacity)


@functools.partial(jax.jit, static_argnames=("cols", "capacity"))
def _list_and_group(
    words: UInt32[Array, " words"], ends: Int[Array, " words"], cols: int, capacity: int
) -> tuple[Int[Array, " capacity"], Int[Array, " capacity"]]:
    """Each listed cell's place in the flattened grid, and its label."""
    starts = ends - lax.population_count(words).astype(jnp.int32)
    index = jnp.arange(capacity)
    valid = index < ends[-1]
    word = jnp.minimum(jnp.searchsorted(ends, index, side="right"), len(words) - 1)
    flat = jnp.where(valid, 32 * word + _nth_set_bit(words[word], index - starts[word]), 0)

    row, col = (flat // cols)[None] + _EARLIER[:, :1], (flat % cols)[None] + _EARLIER[:, 1:]
    inside = valid[None] & (row >= 0) & (col >= 0) & (col < cols)
    at = jnp.clip(row * cols + col, 0, 32 * len(words) - 1)
    bits, bit = words[at >> 5], (at & 31).astype(jnp.uint32)
    place = starts[at >> 5] + _count_below(bits, bit)
    return flat, _components(jnp.where(inside & ((bits >> bit) & 1 == 1), place, index[None]))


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
        return while_any(lambda x: jnp.any(x[x] != x), lambda x: x[x], label)

    def extremes(label: Array) -> tuple[Array, Array]:
        around = label[linked]
        return jnp.minimum(around.min(axis=0), label), jnp.maximum(around.max(axis=0), label)

    def hook(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        label, least, most = carry
        label = flatten(label.at[most].min(least))
        return label, *extremes(label)

    label = flatten(linked.min(axis=0))
    return while_any(lambda c: jnp.any(c[1] != c[2]), hook, (label, *extremes(label)))[0]
