"""Picks a trip on a user's map, for a first try."""

import math

import numpy as np

from presca_jax.navigation.maps.grid_map import Cell, GridMap
from presca_jax.navigation.planning.planners import known_map_field
from presca_jax.navigation.sim.steps import STRAIGHT

_TRIED, _LONG_CELLS = 12, 600


def trip_with_a_choice(grid: GridMap, seed: int = 0) -> tuple[Cell, Cell]:
    """The map's own trip, or else one on which walls force a detour, so that openings compete.

    It depends on no checkpoint. Length beyond 60 m counts against a trip, since it takes time.
    """

    def merit(ends: tuple[Cell, Cell]) -> float:
        world = grid.world(*ends)
        start, goal = np.asarray(world.start), np.asarray(world.goal)
        length = np.asarray(known_map_field(world, grid.radius_m))[*start] / STRAIGHT
        detour = min(length - math.dist(start, goal), length / 3)
        return float(detour - max(length - _LONG_CELLS, 0))

    random = np.random.default_rng(seed)
    draws = (grid.sample_indoors, grid.sample_task) * (_TRIED // 2)
    return grid.task or max((draw(random) for draw in draws), key=merit)
