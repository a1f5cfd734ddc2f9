"""Shortest distances on a CPU, by a queue of cells: the work follows the cells that are reached."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int

from presca_jax.navigation.sim.steps import NEIGHBOUR_COSTS, NEIGHBOURS, far

_FAR, _CLOSED = far(), -1  # no offer improves on a closed cell
_COSTS, _BITS = np.zeros((2, 3, 3), np.int32)
_COSTS[*(NEIGHBOURS + 1).T], _BITS[*(NEIGHBOURS + 1).T] = NEIGHBOUR_COSTS, 1 << np.arange(8)
# A cell is queued as row << 16 | column. For each set of neighbours, their offsets come first.
_OFFSETS = (
    (NEIGHBOURS @ [1 << 16, 1])
    .astype(np.int32)[
        np.argsort(~np.arange(256)[:, None] >> np.arange(8) & 1, axis=1, kind="stable")
    ]
    .ravel()
)


@jax.jit
def distance_field(
    passable: Bool[Array, "rows cols"], source: Int[Array, "2"], limit: Int[Array, ""] | int = _FAR
) -> Int[Array, "rows cols"]:
    """As `fields.distance_field`. Cells are not expanded once they are `limit` away."""
    field = _search(_unreached(passable), source, limit)[1:-1, 1:-1]
    return jnp.where(field == _CLOSED, far(), field)


@jax.jit
def between(passable: Bool[Array, "rows cols"], points: Int[Array, "n 2"]) -> Int[Array, "n-1 n"]:
    """The distance from each point but the last to each point. All count as passable."""
    rows, cols = (points + 1).T
    blank = _unreached(passable).at[rows, cols].set(far())
    return lax.map(lambda point: _search(blank, point, far())[rows, cols], points[:-1])


def _unreached(passable: Bool[Array, "rows cols"]) -> Int[Array, "rows+2 cols+2"]:
    return jnp.where(jnp.pad(passable, 1), jnp.int32(far()), jnp.int32(_CLOSED))


def _search(
    field: Int[Array, "rows cols"], source: Int[Array, "2"], limit: Int[Array, ""] | int
) -> Int[Array, "rows cols"]:
    """Bellman–Ford with a first-in, first-out queue, which takes few cells more than once.

    XLA compiles a loop with so small a body into one native function. It updates the arrays in
    place only because each turn writes what the turn before it read, and reads after that.
    """
    ring = field.size // 4 + 64  # several times the longest wavefront

    def read(array: Array, start: tuple[Array, ...], size: tuple[int, ...]) -> Array:
        return lax.dynamic_slice(array, start, size, allow_negative_indices=False)

    def write(array: Array, start: tuple[Array, ...], values: Array) -> Array:
        return lax.dynamic_update_slice(array, values, start, allow_negative_indices=False)

    def expand(carry: Any) -> Any:
        field, queue, head, tail, end, waiting, cell, block = carry
        offer = jnp.where(block[1, 1] < limit, block[1, 1] + _COSTS, far())
        improved = jnp.where(offer < block, _BITS, 0).sum()
        field = write(field, (cell >> 16, cell & 0xFFFF), jnp.minimum(offer, block))
        queue = write(queue, (tail,), cell + read(jnp.asarray(_OFFSETS), (8 * improved,), (8,)))
        added = lax.population_count(improved)
        # Entries are written eight at a time, so the ring ends wherever the last write did.
        wraps = tail + added >= ring
        end, tail = jnp.where(wraps, tail + added, end), jnp.where(wraps, 0, tail + added)
        cell = read(queue, (head,), (1,))[0]
        head = jnp.where((head + 1 == end) & (tail <= head), 0, head + 1)
        block = read(field, (cell >> 16, cell & 0xFFFF), (3, 3))
        return field, queue, head, tail, end, waiting + added - 1, cell, block

    row, col = source.astype(jnp.int32)
    field, zero = field.at[row + 1, col + 1].set(0), jnp.int32(0)
    first = (row << 16) + col, read(field, (row, col), (3, 3))
    start = field, jnp.zeros(ring + 16, jnp.int32), zero, zero, zero, jnp.int32(1), *first
    return lax.while_loop(lambda carry: carry[5] > 0, expand, start)[0]
