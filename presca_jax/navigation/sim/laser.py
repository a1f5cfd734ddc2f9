"""The 360° laser, and the map that it reveals."""

import functools
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int, UInt8

from presca_jax.navigation.maps.world import (
    RADIUS_M,
    WALL,
    World,
    dilate,
    stamp,
    to_cells,
    window,
)

# Out to this range the nearest of so many rays passes through every cell, and leaves no holes.
RAYS, _RANGE_OF_RAYS = 1024, 160
MAX_RANGE_CELLS = 200


class GroundCosts(NamedTuple):
    """What a preference makes of the ground. It is all that a decision hears of one."""

    costs: Int[Array, "rows cols"]  # `TERRAIN_COST` on ground to avoid, and slight next to it
    forbidden: Bool[Array, "rows cols"]  # by a hard clause
    priced: Bool[Array, "rows cols"]  # where `costs` hold the price of an `at cost` clause


class JudgedFloor(NamedTuple):
    """What the simulated robot's classifiers make of the floor that it has seen."""

    judged: Bool[Array, "rows/2 cols/2"]
    concepts: UInt8[Array, "rows/2 cols/2"]  # a bit for each concept to avoid
    clean: Bool[Array, "rows cols"]  # judged, and free of costs


class RevealedMap(NamedTuple):
    """All that the robot knows of the map."""

    seen: Bool[Array, "rows cols"]
    blocked: Bool[Array, "rows cols"]  # too near a wall that it has seen, or off the map
    ground: GroundCosts | None = None
    floor: JudgedFloor | None = None

    @property
    def barred(self) -> Bool[Array, "rows cols"]:
        """Where it cannot go, or must not."""
        return self.blocked | self.ground.forbidden if self.ground else self.blocked

    def without_preference(self) -> "RevealedMap":
        return RevealedMap(self.seen, self.blocked)


def blank_map(world: World) -> RevealedMap:
    """What the robot knows before it looks: only how large the map is."""
    rows, cols = (jnp.arange(side) for side in world.cells.shape)
    outside = (rows[:, None] >= world.extent[0]) | (cols[None] >= world.extent[1])
    return RevealedMap(seen=jnp.zeros_like(outside), blocked=outside)


def reveal(
    revealed: RevealedMap,
    cells: UInt8[Array, "rows cols"],
    at: Int[Array, "2"],
    range_cells: int,
    radius_m: float = RADIUS_M,
) -> tuple[RevealedMap, Bool[Array, ""]]:
    """Adds a scan from the cell `at`, and says whether the map changed."""
    free, walls = scan(cells, at, range_cells)
    seen, saw_more = stamp(revealed.seen, free | walls, at)
    inflated = dilate(jnp.pad(walls, int(to_cells(radius_m))), to_cells(radius_m))
    blocked, blocked_more = stamp(revealed.blocked, inflated, at)
    return revealed._replace(seen=seen, blocked=blocked), saw_more | blocked_more


def scan(
    cells: UInt8[Array, "rows cols"], at: Int[Array, "2"], range_cells: int
) -> tuple[Bool[Array, "side side"], Bool[Array, "side side"]]:
    """The free cells in sight and the walls that rays strike, in a square centred on `at`.

    The laser sits at a cell's centre, so which cells each ray crosses is a constant. A cell is
    free when the ray that passes nearest its centre gets through it.
    """
    crossed, owner, depth = _ray_tables(range_cells)
    side, length = 2 * range_cells + 1, len(crossed)
    solid = (window(cells, at, range_cells, WALL) >= WALL).ravel()
    order = np.arange(length, dtype=np.int16)[:, None]
    stop = jnp.where(_take(solid, crossed), order, np.int16(length)).min(axis=0)
    struck = jnp.asarray(crossed)[jnp.minimum(stop, length - 1), np.arange(len(stop))]
    walls = jnp.zeros_like(solid).at[struck].set(True) & solid
    return (_take(stop, owner) > depth).reshape(side, side), walls.reshape(side, side)


def _take(array: Array, index: np.ndarray) -> Array:
    return array.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


@functools.cache
def _ray_tables(range_cells: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cells along each ray `[depth, ray]`; and for each cell, its ray and its depth on it."""
    side = 2 * range_cells + 1
    rays = RAYS if range_cells <= _RANGE_OF_RAYS else RAYS * MAX_RANGE_CELLS // _RANGE_OF_RAYS
    # Half a step of offset keeps rays off the cells' corners, where the next cell is ambiguous.
    angle = 2 * np.pi * (np.arange(rays) + 0.5) / rays
    direction = np.stack([np.cos(angle), np.sin(angle)])
    crossings = (np.arange(range_cells + 1) + 0.5)[None, :, None] / np.abs(direction)[:, None]
    crosses_column = np.argsort(crossings.reshape(-1, rays), axis=0) > range_cells
    moves = np.stack([~crosses_column, crosses_column]) * np.sign(direction).astype(int)[:, None]
    offsets = np.pad(moves, ((0, 0), (1, 0), (0, 0))).cumsum(axis=1)
    counts = (np.hypot(*offsets) <= range_cells).sum(axis=0)
    # A ray that runs out of range repeats its last cell.
    kept = np.minimum(np.arange(counts.max())[:, None], counts - 1)
    rows, cols = np.take_along_axis(offsets, kept[None], axis=1) + range_cells

    grid = np.mgrid[-range_cells : range_cells + 1, -range_cells : range_cells + 1].reshape(2, -1)
    owner = np.floor(np.arctan2(grid[1], grid[0]) / (2 * np.pi) * rays).astype(np.int32) % rays
    depth = np.where(np.hypot(*grid) <= range_cells, np.abs(grid).sum(axis=0), counts.max())
    return (rows * side + cols).astype(np.int32), owner, depth.astype(np.int16)
