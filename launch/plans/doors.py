"""One building from day to day, as its doors open and close."""

from collections.abc import Iterator

import numpy as np

from launch.plans.outdated import doors_of
from presca_jax.navigation.maps.grid_map import GridMap
from presca_jax.navigation.maps.world import WALL, World

# The share of the doors that have each habit, and how often those are shut.
_HABITS = {0.0: 0.6, 0.2: 0.2, 0.8: 0.2}


def days(
    cells: np.ndarray, random: np.random.Generator, count: int
) -> Iterator[tuple[GridMap, World]]:
    """Each day has a new crossing, within the largest region that the doors leave."""
    doors = doors_of(cells >= WALL)
    habits = random.choice(list(_HABITS), len(doors), p=list(_HABITS.values()))
    for _ in range(count):
        shut = np.zeros(cells.shape, bool)
        for number in np.flatnonzero(random.random(len(doors)) < habits):
            doors[number].shut(shut)
        grid = GridMap("a day", np.where(shut, np.uint8(WALL), cells))
        yield grid, grid.world(*grid.sample_crossing(random))
