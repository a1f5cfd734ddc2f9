"""What a robot with no camera is shown of a subgoal: the revealed map around it, near and far.

Each view is turned to the direction of the walls in it, so a network need not learn every rotation.
It is made of seen cells alone. What lies off the array reads as unseen, like any other unknown.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int, UInt8

from presca_jax.navigation.maps.world import CELL_M
from presca_jax.navigation.planning.subgoals import Subgoals, context_of
from presca_jax.navigation.sim.laser import RevealedMap
from presca_jax.nn import lanes

SIDE = 32
PIXEL_CELLS = (4, 16)  # 12.8 m and 51.2 m across
SHAPE = (SIDE, SIDE * len(PIXEL_CELLS))

# The columns of a view's context. Offsets are in metres from the subgoal, along the view's axes.
MEASURES, TO_GOAL, TO_ROBOT, TO_GATE = slice(0, 12), slice(12, 14), slice(14, 16), slice(16, 18)
ANGLE, TRUST, CONTEXT_SIZE = 18, 19, 20

LEVELS = 15  # a pixel holds its free share and its blocked share, in four bits each
_STEPS = np.arange(SIDE, dtype=np.float32) - (SIDE - 1) / 2
_WALL_REACH = 24  # in blocks of two cells


class _Counts(NamedTuple):
    """For squares of each pixel size, half a pixel apart: free cells + (blocked cells << 16)."""

    near: Int[Array, "rows cols"]
    far: Int[Array, "fewer_rows fewer_cols"]


def map_views(
    revealed: RevealedMap, subgoals: Subgoals, position: Float[Array, "2"], goal: Int[Array, "2"]
) -> tuple[UInt8[Array, "slots height width"], Float[Array, "slots context"]]:
    """Each subgoal's pixels, and its context."""
    counts, valid = _count(revealed), subgoals.valid
    angles = lanes.map_needed(_wall_angle, valid, counts, subgoals.centre, jnp.zeros(len(valid)))
    blank = jnp.zeros((len(valid), *SHAPE), jnp.uint8)
    pixels = lanes.map_needed(_pixels, valid, counts, (subgoals.centre, angles), blank)

    def along_axes(place: Array) -> Array:
        down, across = ((place - subgoals.centre) * CELL_M).T
        cos, sin = jnp.cos(angles), jnp.sin(angles)
        return jnp.stack([down * cos + across * sin, across * cos - down * sin], axis=1)

    offsets = (along_axes(place) for place in (goal[None], position[None], subgoals.gate))
    seen_m2 = jnp.sum(counts.far & 0xFFFF) * CELL_M**2 / 4
    parts = context_of(subgoals, goal), _standing(subgoals, seen_m2), *offsets, angles[:, None]
    context = jnp.concatenate([*parts, jnp.ones((len(valid), 1))], axis=1)
    return pixels, jnp.where(valid[:, None], context, 0.0)


def as_image(pixels: UInt8[Array, "*batch height width"]) -> Float[Array, "*batch height width 2"]:
    """The share of each pixel that is seen to be free, and seen to be blocked."""
    return jnp.stack([pixels & LEVELS, pixels >> 4], axis=-1).astype(jnp.float32) / LEVELS


def pixel_places(centre: Array, angle: Array, pixel_cells: int) -> tuple[Array, Array]:
    """The row and the column on the map of each pixel's middle."""
    down, across = _STEPS[:, None] * pixel_cells, _STEPS[None] * pixel_cells
    cos, sin = jnp.cos(angle), jnp.sin(angle)
    return centre[0] + (down * cos - across * sin), centre[1] + (down * sin + across * cos)


def _standing(subgoals: Subgoals, seen_m2: Float[Array, ""]) -> Float[Array, "slots 4"]:
    """How the trip by each subgoal compares with the shortest, and how much has been explored."""
    there = subgoals.robot_distance * CELL_M
    through = there + subgoals.goal_distance * CELL_M
    longer = jnp.maximum(through - through[0], 0)
    raw = there, longer, jnp.arange(len(there), dtype=jnp.float32), seen_m2 / 20
    return jnp.log1p(jnp.stack(jnp.broadcast_arrays(*raw), axis=1)) - 2.0


def _count(revealed: RevealedMap) -> _Counts:
    def pairs(grid: Array) -> Array:
        rows = grid[::2] + grid[1::2]
        return rows[:, ::2] + rows[:, 1::2]

    def overlapping(grid: Array) -> Array:
        """Square i is centred on the first edge of block i."""
        grid = jnp.pad(grid, 1)
        rows = grid[:-1] + grid[1:]
        return rows[:, :-1] + rows[:, 1:]

    def blocks(cells: Bool[Array, "rows cols"]) -> Array:
        return pairs(cells.astype(jnp.uint8)).astype(jnp.int32)

    seen, blocked = revealed.seen, revealed.blocked
    twos = lax.optimization_barrier(blocks(seen & ~blocked) + (blocks(seen & blocked) << 16))
    return _Counts(overlapping(twos), overlapping(pairs(pairs(twos))))


def _read(grid: Int[Array, "rows cols"], row: Int[Array, "*n"], col: Int[Array, "*n"]) -> Array:
    inside = (row >= 0) & (row < grid.shape[0]) & (col >= 0) & (col < grid.shape[1])
    place = jnp.where(inside, row * grid.shape[1] + col, 0)
    found = grid.ravel().at[place].get(mode="promise_in_bounds", wrap_negative_indices=False)
    return jnp.where(inside, found, 0)


def _wall_angle(counts: _Counts, centre: Int[Array, "2"]) -> Float[Array, ""]:
    """The direction, up to quarter turns, that most walls within 5 m follow."""
    steps = np.arange(-_WALL_REACH, _WALL_REACH + 1)
    walls = _read(counts.near, centre[0] // 2 + steps[:, None], centre[1] // 2 + steps[None]) >> 16
    walls = walls.astype(jnp.float32)
    down, across = walls[2:] - walls[:-2], walls[:, 2:] - walls[:, :-2]
    # Scharr's weights make the gradient's direction nearly independent of the grid's.
    x = 3 * (down[:, :-2] + down[:, 2:]) + 10 * down[:, 1:-1]
    y = 3 * (across[:-2] + across[2:]) + 10 * across[1:-1]
    cos2, sin2, power = x * x - y * y, 2 * x * y, jnp.maximum(x * x + y * y, 1.0)
    cos4, sin4 = jnp.sum((cos2 * cos2 - sin2 * sin2) / power), jnp.sum(2 * cos2 * sin2 / power)
    # Whole degrees, so that the order in which a device adds cannot move a pixel.
    return jnp.radians(jnp.round(jnp.degrees(jnp.arctan2(sin4, cos4 + 1.0) / 4)))


def _pixels(counts: _Counts, view: tuple[Array, Array]) -> UInt8[Array, "height width"]:
    centre, angle = view

    def level(grid: Array, pixel_cells: int) -> Array:
        stride, area = pixel_cells // 2, pixel_cells**2
        # From the nearest square, so that rounding is the same wherever the window lies.
        places = pixel_places(centre % stride, angle, pixel_cells)
        row, col = (
            centre[axis] // stride + jnp.floor((places[axis] + 0.51) / stride + 0.5).astype(int)
            for axis in (0, 1)
        )
        found = _read(grid, row, col)
        free, blocked = (-(-part * LEVELS // area) for part in (found & 0xFFFF, found >> 16))
        return (free | blocked << 4).astype(jnp.uint8)

    return jnp.concatenate(list(map(level, counts, PIXEL_CELLS)), axis=1)
