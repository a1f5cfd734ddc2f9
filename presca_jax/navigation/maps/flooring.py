"""Offices with carpets, wet floor and chargers, in shades that vary between buildings."""

import zlib
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np

from presca_jax.navigation.maps.floor_view import BLOCK_CELLS, in_cells
from presca_jax.navigation.maps.office import numbered_office
from presca_jax.navigation.maps.world import (
    BARE_FLOOR,
    CARPET,
    CHARGER,
    FLOOR,
    RADIUS_M,
    WALL,
    WET_FLOOR,
    World,
    roomy,
)

FLOORS = {"on_carpet": CARPET, "on_wet_floor": WET_FLOOR}
"""The ground truth, for the simulated teacher and for scoring."""
CHARGER_REACH_BLOCKS = 3
# Sides are in blocks. A charger's carpet reaches past every place that is at the charger.
_CHARGER_CARPET, _SHORT_SIDES, _LONG_SIDES = 12, (3, 10), (5, 18)
_BLOCKS_A_TRY = {"charger": 700, "carpet": 110, "wet": 330}
_MAX_CHARGERS, _KEPT_CLEAR_BLOCKS = 4, 4


def floored_office(series: str, index: int, seed: int = 0) -> World:
    """`numbered_office` with its floors laid. The start and the goal may lie on any of them."""
    world = numbered_office(series, index, seed)
    random = np.random.default_rng([seed, zlib.crc32(series.encode()), index, 1])
    cells = np.asarray(world.cells)
    blocks = cells.reshape(len(cells) // BLOCK_CELLS, BLOCK_CELLS, -1, BLOCK_CELLS).max(axis=(1, 3))
    free = np.argwhere(blocks == FLOOR)
    bare, carpet, wet = (random.choice(shades) for shades in (BARE_FLOOR, CARPET, WET_FLOOR))
    ends = np.stack([world.start, world.goal]) // BLOCK_CELLS

    def empty_spots(kind: str) -> list[np.ndarray]:
        return free[random.integers(len(free), size=len(free) // _BLOCKS_A_TRY[kind])].tolist()

    def lay(corner: np.ndarray, size: Sequence[int], material: int) -> bool:
        spot = blocks[corner[0] : corner[0] + size[0], corner[1] : corner[1] + size[1]]
        if fits := spot.shape == tuple(size) and (spot == FLOOR).all():
            spot[:] = material
        return bool(fits)

    chargers = 0
    for corner in empty_spots("charger"):
        row, col = middle = np.add(corner, _CHARGER_CARPET // 2)
        is_clear = np.abs(ends - middle).max(axis=1).min() > _KEPT_CLEAR_BLOCKS
        if chargers < _MAX_CHARGERS and is_clear and lay(corner, [_CHARGER_CARPET] * 2, carpet):
            blocks[row - 1 : row + 1, col - 1 : col + 1] = CHARGER
            chargers += 1
    for kind, material in (("carpet", carpet), ("wet", wet)):
        for corner in empty_spots(kind):
            size = random.permutation([random.integers(*s) for s in (_SHORT_SIDES, _LONG_SIDES)])
            lay(corner, size.tolist(), material)
    laid = in_cells(
        np.where((blocks == FLOOR) | np.isin(blocks, cells[cells >= WALL]), bare, blocks)
    )
    return world._replace(cells=jnp.asarray(np.where(cells == FLOOR, laid, cells), jnp.uint8))


def true_floor(world: World, names: Sequence[str]) -> np.ndarray | None:
    """The cells where any of these concepts holds; `None` if one is no kind of floor."""
    if not set(names) <= set(FLOORS):
        return None
    return np.isin(world.cells, [shade for name in names for shade in FLOORS[name]])


def can_keep_off(world: World, floor: np.ndarray, radius_m: float = RADIUS_M) -> bool:
    """Whether some way from the start to the goal has room for the robot and touches none of it."""
    from scipy import ndimage

    regions = ndimage.label(np.asarray(roomy(world.cells, radius_m)) & ~floor)[0]
    return bool(regions[*np.asarray(world.start)] == regions[*np.asarray(world.goal)] != 0)
