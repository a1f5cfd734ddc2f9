"""Shortest distances on an 8-connected grid, and the routes that they imply."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float, Int, Integer

# 17/12 is within 0.2% of the square root of two, and whole numbers make ties exact.
STRAIGHT, DIAGONAL = 12, 17
# The toll of a costly cell counts as 2 km. A field then orders routes by how many such cells they
# cross, and by length among equals.
TOLL = 1 << 18

NEIGHBOURS = np.array([(-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1)])
_NEIGHBOUR_COSTS = np.array([STRAIGHT] * 4 + [DIAGONAL] * 4, np.int32)


def far(dtype: DTypeLike = jnp.int32) -> int:
    """What a field holds where no route arrives; one more step cannot overflow it."""
    return int(jnp.iinfo(dtype).max) - DIAGONAL


def in_cells(field: Integer[Array, "*shape"]) -> Float[Array, "*shape"]:
    """Field values as lengths in cells, infinite where no route arrives."""
    return jnp.where(field >= far(field.dtype), jnp.inf, field.astype(jnp.float32) / STRAIGHT)


def crossings(field: Int[Array, "*shape"]) -> Int[Array, "*shape"]:
    """How many costly cells each route enters."""
    return field // TOLL


def without_tolls(field: Int[Array, "*shape"]) -> Int[Array, "*shape"]:
    return jnp.where(field >= far(), field, field % TOLL)


def distance_fields(
    passable: Bool[Array, "rows cols"],
    sources: Int[Array, "lanes 2"],
    dtype: DTypeLike = jnp.int32,
    tolls: Int[Array, "rows cols"] | None = None,
) -> Integer[Array, "rows cols lanes"]:
    """The distance from each source to every cell, in twelfths of a cell.

    Sweeps down, up, right and left until nothing changes, so the work grows with the number of
    turns in a route and not with its length. A source counts as passable. Distances too long for
    `dtype` read as `far`. Entering a cell adds its toll, which needs int32.
    """
    lanes, unreached = len(sources), jnp.asarray(far(dtype), dtype)
    # A closed border lets a row read its neighbours with plain slices.
    passable = jnp.pad(passable.at[sources[:, 0], sources[:, 1]].set(True), 1)
    floor = jnp.where(passable, jnp.zeros_like(unreached), unreached)
    field = jnp.full((*passable.shape, lanes), unreached)
    field = field.at[sources[:, 0] + 1, sources[:, 1] + 1, jnp.arange(lanes)].set(0)
    toll = None if tolls is None else jnp.pad(tolls, 1)
    floor_across, toll_across = jax.tree.map(jnp.transpose, (floor, toll))
    rows, cols = _span(passable.any(axis=1)), _span(passable.any(axis=0))

    def relax(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        before, _ = carry
        across = _sweep(before, floor, toll, *rows).swapaxes(0, 1)
        after = _sweep(across, floor_across, toll_across, *cols).swapaxes(0, 1)
        return after, jnp.any(after != before)

    field, _ = lax.while_loop(lambda carry: carry[1], relax, (field, jnp.bool_(True)))
    return field[1:-1, 1:-1]


def distance_field(
    passable: Bool[Array, "rows cols"],
    source: Int[Array, "2"],
    tolls: Int[Array, "rows cols"] | None = None,
) -> Int[Array, "rows cols"]:
    """The distance from one source to every cell, in twelfths of a cell."""
    return distance_fields(passable, source[None], tolls=tolls)[..., 0]


def _span(used: Bool[Array, " n"]) -> tuple[Int[Array, ""], Int[Array, ""]]:
    return jnp.argmax(used), len(used) - 1 - jnp.argmax(used[::-1])


def _sweep(
    field: Integer[Array, "rows cols lanes"],
    floor: Integer[Array, "rows cols"],
    toll: Int[Array, "rows cols"] | None,
    first: Int[Array, ""],
    last: Int[Array, ""],
) -> Integer[Array, "rows cols lanes"]:
    """Relaxes each row from the one before it, from `first` to `last` and back."""
    length = last - first

    def row(array: Array, index: Array) -> Array:
        return lax.dynamic_index_in_dim(array, index, keepdims=False, allow_negative_indices=False)

    def relax_row(turn: Array, field: Array) -> Array:
        index = last - jnp.abs(length - turn)
        previous = row(field, index + jnp.where(turn <= length, -1, 1))
        corner = jnp.minimum(previous[:-2], previous[2:])
        offer = jnp.minimum(previous[1:-1] + STRAIGHT, corner + DIAGONAL)
        if toll is not None:
            due = row(toll, index)[1:-1, None]
            offer = jnp.minimum(offer, far() - due) + due
        best = jnp.minimum(row(field, index)[1:-1], offer)
        best = jnp.maximum(best, row(floor, index)[1:-1, None])
        return lax.dynamic_update_slice(
            field, best[None], (index, 1, 0), allow_negative_indices=False
        )

    return lax.fori_loop(jnp.int32(1), 2 * length + 1, relax_row, field)


def halve(passable: Bool[Array, "rows cols"]) -> Bool[Array, "rows/2 cols/2"]:
    """A grid of 2×2 blocks, open where any cell is: no door closes, and inflated walls hold."""
    rows = passable[::2] | passable[1::2]
    return rows[:, ::2] | rows[:, 1::2]


def read(field: Int[Array, "rows cols"], cells: Int[Array, "*n 2"]) -> Int[Array, "*n"]:
    """The field at `cells`; `far` off the grid."""
    return field.at[cells[..., 0], cells[..., 1]].get(
        mode="fill", fill_value=far(), wrap_negative_indices=False
    )


def step_towards_source(
    field: Int[Array, "rows cols"], cell: Int[Array, "2"]
) -> tuple[Int[Array, "2"], Int[Array, ""]]:
    """The neighbour through which `cell` is nearest the source, and its distance that way."""
    neighbours = cell[None] + NEIGHBOURS
    through = read(field, neighbours) + _NEIGHBOUR_COSTS
    return neighbours[jnp.argmin(through)], through.min()


def trace_route(
    field: Int[Array, "rows cols"], end: Int[Array, "2"], capacity: int
) -> tuple[Int[Array, "capacity 2"], Int[Array, ""]]:
    """The first `capacity` cells of a shortest route from the source to `end`, and their count.

    The last cell is repeated to fill the array. `end` must be reachable.
    """

    def back(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        ring, count, cell = carry
        cell, _ = step_towards_source(field, cell)
        return ring.at[count % capacity].set(cell), count + 1, cell

    def away(carry: tuple[Array, Array, Array]) -> Array:
        distance = read(field, carry[2])
        return (distance > 0) & (distance < far())

    start = jnp.broadcast_to(end, (capacity, 2)), jnp.int32(1), end
    ring, count, _ = lax.while_loop(away, back, start)
    kept = jnp.minimum(count, capacity)
    return ring[(count - 1 - jnp.minimum(jnp.arange(capacity), kept - 1)) % capacity], kept
