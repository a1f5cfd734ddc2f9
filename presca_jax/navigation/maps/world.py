"""The true map, and the robot's fixed measurements. Cell centres lie on whole coordinates."""

import math
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int, UInt8

from presca_jax.nn.accelerator import by_platform

AnyArray = TypeVar("AnyArray", np.ndarray, Array)

CELL_M = 0.1
RADIUS_M = 0.25  # by default, the robot keeps this far from the centre of every wall cell
STEP_CELLS = 1.8
ARRIVAL_CELLS = 5.4

# What a cell is made of. Everything from WALL upward stops the robot, its laser and its sight.
FLOOR, GREEN_PATH, WALL, CLUTTER, UNMAPPED, CHARGER, UNSEEN = 0, 1, 128, 129, 130, 131, 255
# The shades of each floor of an office, from dark to light.
CARPET, WET_FLOOR, BARE_FLOOR = range(2, 62), range(62, 102), range(102, 128)


def _colours() -> np.ndarray:
    colours = np.zeros((256, 3), np.float32)
    colours[FLOOR], colours[GREEN_PATH] = (0.58, 0.56, 0.59), (0.40, 0.82, 0.36)
    colours[WALL:UNSEEN] = 0.50, 0.51, 0.53
    colours[CLUTTER], colours[CHARGER] = (0.62, 0.44, 0.28), (0.98, 0.85, 0.10)
    for shades, dark, light in (
        (CARPET, (0.48, 0.10, 0.16), (0.68, 0.24, 0.28)),
        (WET_FLOOR, (0.20, 0.42, 0.68), (0.36, 0.60, 0.86)),
        (BARE_FLOOR, (0.62, 0.60, 0.54), (0.80, 0.78, 0.74)),
    ):
        tint = np.sin(np.arange(len(shades))[:, None] * [1.0, 1.7, 2.9])
        colours[shades] = np.linspace(dark, light, len(shades)) + 0.04 * tint
    return colours


COLOURS = _colours()

# Maps are padded to one of these sides, so that most new sizes reuse a compiled program.
SIDES = (144, 192, 256, 384, 512, 768, 960, 1216, 2048, 4096)


class World(NamedTuple):
    """A map padded with walls, the rows and columns it had before, and a task on it.

    `briefing` is a `priors.briefing.Briefing`: what the robot is told of the map. The host reads
    it, and compiled code is given the world `bare`.
    """

    cells: UInt8[Array, "rows cols"]
    extent: Int[Array, "2"]
    start: Int[Array, "2"]
    goal: Int[Array, "2"]
    briefing: Any = None

    @property
    def bare(self) -> "World":
        return self._replace(briefing=None)


def make_world(
    cells: np.ndarray, start: tuple[int, int], goal: tuple[int, int], least_side: int = 0
) -> World:
    """Pads a grid of materials to the next standard size."""
    return jax.device_put(padded_world(cells, start, goal, least_side))


def padded_world(
    cells: np.ndarray, start: tuple[int, int], goal: tuple[int, int], least_side: int = 0
) -> World:
    """`make_world`, on the host."""
    shape = [next(s for s in SIDES if s >= max(side, least_side)) for side in cells.shape]
    padded: Any = np.full(shape, WALL, np.uint8)
    padded[: len(cells), : cells.shape[1]] = cells
    return World(padded, *np.array([cells.shape, start, goal], np.int32))


def nearest_cell(position: Float[Array, "*n"]) -> Int[Array, "*n"]:
    return jnp.round(position).astype(jnp.int32)


def dilate(mask: AnyArray, radius: float) -> AnyArray:
    """The cells whose centres lie within `radius` of a cell of `mask`."""
    return shifted_union(mask, disc(radius))


def without_slivers(mask: np.ndarray) -> np.ndarray:
    """Fills gaps of up to two cells."""
    return ~dilate(~dilate(mask, 1.5), 1.5)


def shifted_union(mask: AnyArray, offsets: np.ndarray) -> AnyArray:
    """The cells from which one of these offsets leads onto the mask."""
    reach, (rows, cols) = int(np.abs(offsets).max(initial=0)), mask.shape
    arrays: Any = mask.__array_namespace__()
    padded, union = arrays.pad(mask, reach), arrays.zeros_like(mask)
    for row, col in offsets + reach:
        union |= padded[row : row + rows, col : col + cols]
    return union


def max_pooled(values: np.ndarray, scale: float) -> np.ndarray:
    """The greatest value under each new cell, which is `scale` old ones wide."""
    for axis in (0, 1) if scale != 1 else ():
        side = values.shape[axis]
        edges = np.arange(math.ceil(side / scale - 1e-6) + 1) * scale
        first = np.floor(edges[:-1] + 1e-6).astype(int).clip(max=side - 1)
        last = np.ceil(edges[1:] - 1e-6).astype(int).clip(1, side) - 1
        pooled = values.take(last, axis)
        for step in range((last - first).max()):
            np.maximum(pooled, values.take(np.minimum(first + step, last), axis), out=pooled)
        values = pooled
    return values


def disc(radius: float) -> np.ndarray:
    """The offsets within `radius` of the origin, in reading order."""
    reach = int(radius)
    offsets = np.argwhere(np.ones((2 * reach + 1,) * 2)) - reach
    return offsets[np.hypot(*offsets.T) <= radius].astype(np.int32)


def to_cells(metres: float) -> float:
    """A length in cells, rounded so that 0.3 m is exactly 3."""
    return round(metres / CELL_M, 6)


def roomy(cells: AnyArray, radius_m: float = RADIUS_M) -> AnyArray:
    """Where the robot fits. The map's edge counts as a wall."""
    arrays: Any = cells.__array_namespace__()
    walls = arrays.pad(cells >= WALL, 1, constant_values=True)
    return ~dilate(walls, to_cells(radius_m))[1:-1, 1:-1]


def window(grid: Array, centre: Int[Array, "2"], radius: int, fill: int) -> Array:
    """The square within `radius` of `centre`, holding `fill` where it overhangs the grid."""
    side = 2 * radius + 1

    def by_copying() -> Array:
        size, corner = _overlap(grid, centre, radius)
        inside = lax.dynamic_slice(grid, corner, size)
        canvas = jnp.full((2 * side, 2 * side), fill, grid.dtype)
        canvas = lax.dynamic_update_slice(canvas, inside, corner - centre + 2 * radius)
        return canvas[radius : radius + side, radius : radius + side]

    def fused_with_its_readers() -> Array:
        return lax.dynamic_slice(jnp.pad(grid, radius, constant_values=fill), centre, (side, side))

    return by_platform(cpu=by_copying, gpu=fused_with_its_readers)


def stamp(
    grid: Bool[Array, "rows cols"], patch: Bool[Array, "side side"], centre: Int[Array, "2"]
) -> tuple[Bool[Array, "rows cols"], Bool[Array, ""]]:
    """Sets the cells of `patch`, centred on `centre`, and says whether any was new."""
    radius = len(patch) // 2
    size, corner = _overlap(grid, centre, radius)
    aligned = lax.dynamic_slice(jnp.pad(patch, radius), corner - centre + 2 * radius, size)
    before = lax.dynamic_slice(grid, corner, size)
    # Without the barrier, a GPU works the patch out twice.
    after, is_new = lax.optimization_barrier((before | aligned, jnp.any(aligned & ~before)))
    return lax.dynamic_update_slice(grid, after, corner), is_new


def _overlap(
    grid: Array, centre: Int[Array, "2"], radius: int
) -> tuple[tuple[int, ...], Int[Array, "2"]]:
    """The size and corner of a block of the grid that covers its share of a square."""
    size = tuple(min(2 * radius + 1, side) for side in grid.shape)
    return size, jnp.clip(centre - radius, 0, np.subtract(grid.shape, size, dtype=np.int32))
