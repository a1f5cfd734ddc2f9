"""Training worlds, cut from floor plans."""

from collections.abc import Sequence

import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.maps.grid_map import GridMap
from presca_jax.navigation.maps.world import RADIUS_M, WALL, World

# Pieces of one size share a compiled program, and cost a fraction of a whole floor to simulate.
PIECE_CELLS = (384, 768)
_TRIES = 100


def cut_world(
    floors: Sequence[np.ndarray],
    random: np.random.Generator,
    size: tuple[int, int] = PIECE_CELLS,
    radius_m: float = RADIUS_M,
) -> World:
    """A task on a random piece of a random floor, turned and flipped at random."""
    for _ in range(_TRIES):
        floor = np.rot90(floors[int(random.integers(len(floors)))], int(random.integers(4)))
        floor = floor[:: random.choice([1, -1])]
        floor = floor.T if size[0] < floor.shape[0] > floor.shape[1] else floor
        top, left = (random.integers(max(spare, 0) + 1) for spare in np.subtract(floor.shape, size))
        piece = floor[top : top + size[0], left : left + size[1]]
        padding = [(0, missing) for missing in np.subtract(size, piece.shape)]
        grid = GridMap(
            "a piece of a floor", np.pad(piece, padding, constant_values=WALL), radius_m=radius_m
        )
        if np.count_nonzero(grid.regions) > 1:
            world = grid.world(*grid.sample_task(random))
            return world._replace(extent=world.extent.at[:].set(np.array(piece.shape)))
    raise PrescaError("These maps have no room for the robot. Check them with `presca map`.")
