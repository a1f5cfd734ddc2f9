"""Shortest distances on an 8-connected grid, and the routes that they imply."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float, Int, Integer

from presca_jax.navigation.sim import wavefront
from presca_jax.navigation.sim.steps import (
    NEIGHBOUR_COSTS,
    NEIGHBOURS,
    STRAIGHT,
    TERRAIN_COST,
    best_offer,
    by_each_neighbour,
    far,
)
from presca_jax.nn import lanes
from presca_jax.nn.accelerator import by_platform


def in_cells(field: Integer[Array, "*shape"]) -> Float[Array, "*shape"]:
    """Field values as lengths in cells, infinite where no route arrives."""
    return jnp.where(field >= far(field.dtype), jnp.inf, field.astype(jnp.float32) / STRAIGHT)


def crossings(field: Int[Array, "*shape"]) -> Int[Array, "*shape"]:
    """How many costly cells each route enters."""
    return field // TERRAIN_COST


def without_terrain_costs(field: Int[Array, "*shape"]) -> Int[Array, "*shape"]:
    return jnp.where(field >= far(), field, field % TERRAIN_COST)


def distance_fields(
    passable: Bool[Array, "rows cols"],
    sources: Int[Array, "sources 2"],
    dtype: DTypeLike = jnp.int32,
    terrain_costs: Int[Array, "rows cols"] | None = None,
    needed: lanes.Flag = True,
) -> Integer[Array, "rows cols sources"]:
    """The distance from each source to every cell, in twelfths of a cell.

    Sweeps right, left, down and up until nothing changes, so the work grows with the number of
    turns in a route and not with its length. A source counts as passable. Distances too long for
    `dtype` read as `far`. Entering a cell adds its terrain cost, which needs int32.
    Under `vmap`, a lane where `needed` is false costs next to nothing, and its fields mean nothing.
    """
    sweeps = functools.partial(_distance_fields, dtype=dtype)
    return lanes.per_lane(sweeps, needed, passable & needed, sources, terrain_costs)


@functools.partial(jax.jit, static_argnames="dtype")
def _distance_fields(
    passable: Bool[Array, "rows cols"],
    sources: Int[Array, "sources 2"],
    terrain_costs: Int[Array, "rows cols"] | None,
    dtype: DTypeLike,
) -> Integer[Array, "rows cols sources"]:
    wanted, unreached = len(sources), jnp.asarray(far(dtype), dtype)
    count = next((size for size in (1, 4, 16) if size >= wanted), wanted)  # these vectorise well
    sources = sources[np.minimum(np.arange(count), wanted - 1)]
    # A closed border lets a row read its neighbours with plain slices.
    passable = jnp.pad(passable.at[sources[:, 0], sources[:, 1]].set(True), 1)
    floor = jnp.where(passable, jnp.zeros_like(unreached), unreached)
    field = jnp.full((*passable.shape, count), unreached)
    field = field.at[sources[:, 0] + 1, sources[:, 1] + 1, jnp.arange(count)].set(0)
    terrain_cost = None if terrain_costs is None else jnp.pad(terrain_costs, 1)
    floor_across, cost_across = jax.tree.map(jnp.transpose, (floor, terrain_cost))
    rows, cols = _span(passable.any(axis=1)), _span(passable.any(axis=0))

    def relax(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        """If the rows' sweeps gain nothing after the columns', no step in any direction can."""
        before = _sweep(carry[0].swapaxes(0, 1), floor_across, cost_across, *cols).swapaxes(0, 1)
        after = _sweep(before, floor, terrain_cost, *rows)
        return after, jnp.any(after != before)

    field, _ = lanes.while_any(lambda carry: carry[1], relax, (field, jnp.bool_(True)))
    return field[1:-1, 1:-1, :wanted]


def distance_field(
    passable: Bool[Array, "rows cols"],
    source: Int[Array, "2"],
    terrain_costs: Int[Array, "rows cols"] | None = None,
    needed: lanes.Flag = True,
) -> Int[Array, "rows cols"]:
    """The distance from one source to every cell, in twelfths of a cell."""

    def by_sweeps() -> Array:
        return distance_fields(passable, source[None], jnp.int32, terrain_costs, needed)[..., 0]

    if terrain_costs is not None:  # such uneven steps would bring cells back to a queue many times
        return by_sweeps()
    by_queue = functools.partial(lanes.packed, wavefront.distance_field, needed, passable, source)
    return by_platform(cpu=by_queue, gpu=by_sweeps)


def between(passable: Bool[Array, "rows cols"], points: Int[Array, "n 2"]) -> Float[Array, "n-1 n"]:
    """The lengths in cells from each point but the last to each point. All must be passable.

    A length beyond 2,666 cells may read as infinite.
    """

    def by_sweeps() -> Array:
        return in_cells(distance_fields(passable, points[:-1], jnp.int16)[*points.T]).T

    def by_queue() -> Array:
        return in_cells(lanes.packed(wavefront.between, True, passable, points))

    return by_platform(cpu=by_queue, gpu=by_sweeps)


def _span(used: Bool[Array, " n"]) -> tuple[Int[Array, ""], Int[Array, ""]]:
    return -lanes.largest(-jnp.argmax(used)), lanes.largest(len(used) - 1 - jnp.argmax(used[::-1]))


def _sweep(
    field: Integer[Array, "rows cols sources"],
    floor: Integer[Array, "rows cols"],
    terrain_cost: Int[Array, "rows cols"] | None,
    first: Int[Array, ""],
    last: Int[Array, ""],
) -> Integer[Array, "rows cols sources"]:
    """Relaxes each row from the one before it, from `first` to `last` and back."""
    length = last - first

    def row(array: Array, index: Array) -> Array:
        return lax.dynamic_index_in_dim(array, index, keepdims=False, allow_negative_indices=False)

    def relax_row(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        turn, field = jnp.minimum(carry[0], 2 * length), carry[1]  # a turn too many changes nothing
        index = last - jnp.abs(length - turn)
        previous = row(field, index + jnp.where(turn <= length, -1, 1))
        corner = jnp.minimum(previous[:-2], previous[2:])
        due = None if terrain_cost is None else row(terrain_cost, index)[1:-1, None]
        best = jnp.minimum(row(field, index)[1:-1], best_offer(previous[1:-1], corner, due))
        best = jnp.maximum(best, row(floor, index)[1:-1, None])
        return carry[0] + 1, lax.dynamic_update_slice(
            field, best[None], (index, 1, 0), allow_negative_indices=False
        )

    start = jnp.int32(1), field
    return lanes.while_any_briefly(lambda carry: carry[0] <= 2 * length, relax_row, start)[1]


def halve(passable: Bool[Array, "rows cols"]) -> Bool[Array, "rows/2 cols/2"]:
    """A grid of 2×2 blocks, open where any cell is: no door closes, and inflated walls hold."""
    rows = passable[::2] | passable[1::2]
    return rows[:, ::2] | rows[:, 1::2]


def read(field: Int[Array, "rows cols"], cells: Int[Array, "*n 2"]) -> Int[Array, "*n"]:
    """The field at `cells`; `far` off the grid."""
    return _read(field, cells[..., 0], cells[..., 1])


def _read(field: Int[Array, "rows cols"], row: Int[Array, "*n"], col: Int[Array, "*n"]) -> Array:
    inside = (row >= 0) & (row < field.shape[0]) & (col >= 0) & (col < field.shape[1])
    place = jnp.where(inside, row * field.shape[1] + col, 0)
    found = field.ravel().at[place].get(mode="promise_in_bounds", wrap_negative_indices=False)
    return jnp.where(inside, found, far())


def by_way_of_a_neighbour(
    field: Int[Array, "rows cols"], cells: Int[Array, "*n 2"]
) -> Int[Array, "*n"]:
    """The distance to cells that need not be passable themselves."""
    through = (
        _read(field, cells[..., 0] + down, cells[..., 1] + across) + cost
        for (down, across), cost in zip(NEIGHBOURS.tolist(), NEIGHBOUR_COSTS.tolist(), strict=True)
    )
    return functools.reduce(jnp.minimum, through)


def step_towards_source(field: Int[Array, "rows cols"], cell: Int[Array, "2"]) -> Int[Array, "2"]:
    """The neighbour through which `cell` is nearest the source."""
    neighbours = cell[None] + NEIGHBOURS
    through = by_each_neighbour(read(field, cell), read(field, neighbours), NEIGHBOUR_COSTS)
    return neighbours[jnp.argmin(through)]


def trace_route(
    field: Int[Array, "rows cols"], end: Int[Array, "2"], capacity: int, needed: lanes.Flag = True
) -> tuple[Int[Array, "capacity 2"], Int[Array, ""]]:
    """The first `capacity` cells of a shortest route from the source to `end`, and their count.

    The last cell is repeated to fill the array. `end` must be reachable.
    """
    walk = functools.partial(_walk_back, capacity=capacity)
    ring, count = lanes.per_lane(walk, needed, field, end, needed)
    kept = jnp.minimum(count, capacity)
    return ring[(count - 1 - jnp.minimum(jnp.arange(capacity), kept - 1)) % capacity], kept


@functools.partial(jax.jit, static_argnames="capacity")
def _walk_back(
    field: Int[Array, "rows cols"], end: Int[Array, "2"], needed: lanes.Flag, capacity: int
) -> tuple[Int[Array, "capacity 2"], Int[Array, ""]]:
    """The cells from `end` to the source, written round a ring, and how many there were."""

    def back(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        ring, count, cell = carry
        moves = away(carry)
        cell, count = jnp.where(moves, step_towards_source(field, cell), cell), count + moves
        return ring.at[(count - 1) % capacity].set(cell), count, cell

    def away(carry: tuple[Array, Array, Array]) -> Array:
        distance = read(field, carry[2])
        return needed & (distance > 0) & (distance < far())

    start = jnp.broadcast_to(end, (capacity, 2)), jnp.int32(1), end
    return lanes.while_any_briefly(away, back, start)[:2]
