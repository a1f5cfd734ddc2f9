"""A Pallas kernel that lists and groups frontier cells. Its plain twin is in `frontiers.py`."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int, UInt32

from presca_jax.nn import kernels

_WORDS, _CELLS, _LINKS = 64, 128, 16  # taken at a time


def list_and_group(
    needed: Bool[Array, "1"],
    words: UInt32[Array, " words"],
    ends: Int[Array, " words"],
    *,
    cols: int,
    capacity: int,
    earlier: np.ndarray,
) -> tuple[Int[Array, " capacity"], Int[Array, " capacity"]]:
    offsets = np.pad(earlier.T, ((0, 0), (0, _LINKS - len(earlier))))  # a cell links to itself
    shape = jax.ShapeDtypeStruct((capacity,), jnp.int32)
    kernel = functools.partial(_kernel, cols=cols)
    return kernels.call(kernel, (shape, shape), warps=4, name="frontiers")(
        needed, lax.bitcast_convert_type(words, jnp.int32), ends, offsets
    )


def _kernel(
    needed: Any, words: Any, ends: Any, offsets: Any, flat: Any, label: Any, *, cols: int
) -> None:
    (capacity,), (word_count,) = flat.shape, words.shape
    count = needed[0] * jnp.minimum(ends[word_count - 1], capacity)
    blocks = lax.div(count + _CELLS - 1, _CELLS)

    def cells_of(block: Array) -> Array:
        return block * _CELLS + jnp.arange(_CELLS)

    def place_of(at: Array, inside: Array) -> tuple[Array, Array]:
        """Where a cell of the grid is in the list, and whether it is there at all."""
        from_here = lax.shift_right_logical(kernels.load(words, at >> 5, inside, 0), at & 31)
        place = kernels.load(ends, at >> 5, inside, 0) - lax.population_count(from_here)
        return place, ((from_here & 1) == 1) & (place < count)

    def reset(block: Array, _: None) -> None:
        index = cells_of(block)
        kernels.store(flat, index, jnp.zeros_like(index), index < capacity)
        kernels.store(label, index, index, index < capacity)

    def list_cells(block: Array, _: None) -> None:
        at = 32 * _WORDS * block + jnp.arange(32 * _WORDS)
        place, is_listed = place_of(at, at < 32 * word_count)
        kernels.store(flat, place, at, is_listed)

    def hook(block: Array, hooked: Array) -> Array:
        """Where linked cells differ, the greater label takes the lesser. Any of several will do."""
        index = cells_of(block)
        own = kernels.load(label, index, index < count, 0)
        at = kernels.load(flat, index, index < count, 0)
        row = lax.div(at, cols)[:, None] + offsets[0, :][None]
        col = lax.rem(at, cols)[:, None] + offsets[1, :][None]
        inside = (index < count)[:, None] & (row >= 0) & (col >= 0) & (col < cols)
        around = kernels.load(label, *place_of(row * cols + col, inside), own[:, None])
        least, most = around.min(axis=1), around.max(axis=1)
        kernels.store(label, most, least, least < most)
        return hooked | kernels.any_of(least < most)

    def flatten(block: Array, _: None) -> None:
        index = cells_of(block)

        def jump(_: Array) -> Array:
            parent = kernels.load(label, index, index < count, 0)
            above = kernels.load(label, parent, index < count, 0)
            moves = kernels.any_of(above != parent)
            kernels.store(label, index, above, above != parent)
            return moves

        lax.while_loop(lambda moves: moves, jump, jnp.bool_(True))

    def merge(_: Array) -> Array:
        hooked = lax.fori_loop(0, blocks, hook, jnp.bool_(False))
        lax.fori_loop(0, blocks, flatten, None)
        return hooked

    lax.fori_loop(0, -(-capacity // _CELLS), reset, None)
    lax.fori_loop(0, -(-word_count // _WORDS), list_cells, None)
    lax.while_loop(lambda hooked: hooked, merge, count > 0)
