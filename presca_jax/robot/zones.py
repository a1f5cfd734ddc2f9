"""A zone from a mask in ROS's map format: its black cells, and those of each grade of grey."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.maps.map_files import read_map
from presca_jax.navigation.maps.map_images import read_ros
from presca_jax.navigation.maps.world import WALL
from presca_jax.navigation.onboard.areas import Area

BLACK, FULL_PRICE = 100, 4.0
"""The grade of a keep-out cell; and the metres that a metre adds just short of that grade, which is
how nav2's NavFn weighs it."""
_MOST_GRADES = 12


class ZonePart(NamedTuple):
    area: Area
    grade: int = BLACK


def read_zone(path: str | Path) -> list[ZonePart]:
    """As nav2's keep-out filter reads it. A mask of many greys is rounded up to tens."""
    grid = read_map(path)
    is_ros = Path(path).suffix.lower() in (".yaml", ".yml")
    grades = read_ros(Path(path)).grades if is_ros and grid.graded else None
    grades = np.uint8(BLACK) * (grid.cells == WALL) if grades is None else grades
    if np.count_nonzero(np.bincount(grades.ravel())) > _MOST_GRADES:
        grades = np.where(grades < BLACK, np.minimum((grades + 9) // 10 * 10, BLACK - 1), grades)
    if not (found := np.flatnonzero(np.bincount(grades.ravel())[1:]) + 1).size:
        raise PrescaError(f"The zone {path} has no occupied cell. Paint the zone black.")
    return [
        ZonePart(Area(grades[::-1] == grade, grid.resolution, grid.origin), grade)
        for grade in found.tolist()
    ]
