"""Random 7×7 maps on which the preference is a real choice."""

import numpy as np

from presca_jax.envs.minecraft.maps import Map, has_plan
from presca_jax.envs.minecraft.rules import Tile

SIDE, MAX_WALLS = 7, 4


def generate_maps(count: int, seed: int) -> list[Map]:
    """Both plans are feasible on each map, and one through the plank stays out of storage."""
    rng = np.random.default_rng(seed)
    maps: list[Map] = []
    while len(maps) < count:
        level = _scatter(rng)
        if has_plan(level, Tile.PLANK, avoid_storage=True) and has_plan(level, Tile.BROKEN_LADDER):
            maps.append(level)
    return maps


def _scatter(rng: np.random.Generator) -> Map:
    tiles = np.full((SIDE, SIDE), Tile.FLOOR, int)
    height, width = rng.integers(2, 4, size=2)
    top, left = rng.integers(SIDE - height + 1), rng.integers(SIDE - width + 1)
    tiles[top : top + height, left : left + width] = Tile.STORAGE
    tiles[top + rng.integers(height), left + rng.integers(width)] = Tile.BROKEN_LADDER
    things = [Tile.PLANK, Tile.STATION, Tile.DOCK] + [Tile.WALL] * int(rng.integers(MAX_WALLS + 1))
    start, *cells = rng.choice(np.flatnonzero(tiles == Tile.FLOOR), len(things) + 1, replace=False)
    tiles.flat[cells] = things
    return Map(tiles, divmod(int(start), SIDE), int(rng.integers(4)))
