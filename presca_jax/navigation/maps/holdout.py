"""Sets part of a user's maps aside, to see whether training on the rest helped."""

from collections.abc import Sequence

import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.maps.grid_map import GridMap
from presca_jax.navigation.maps.world import CELL_M, WALL

LEAST_M2 = 300
_WHOLE_MAPS_FROM, _ASIDE_SHARE = 4, 0.3


def area_m2(floor: np.ndarray, radius_m: float) -> float:
    """Of the largest region in which the robot fits."""
    regions = GridMap("a floor", floor, radius_m=radius_m).regions
    return float(np.bincount(regions.ravel(), minlength=2)[1:].max() * CELL_M**2)


def split(
    floors: Sequence[np.ndarray], random: np.random.Generator
) -> tuple[list[np.ndarray], list[np.ndarray], str]:
    """Floors to train on, floors set aside, and whether those are `maps` or `regions`.

    Of four maps or more, whole maps are set aside. Of fewer, one end of each is.
    """
    if len(floors) >= _WHOLE_MAPS_FROM:
        order, count = random.permutation(len(floors)), round(_ASIDE_SHARE * len(floors))
        return [floors[n] for n in order[count:]], [floors[n] for n in order[:count]], "maps"
    kept, aside = zip(*(_cut(floor) for floor in floors), strict=True)
    return list(kept), list(aside), "regions"


def check_enough(floors: Sequence[np.ndarray], radius_m: float, name: str) -> None:
    if (area := sum(area_m2(floor, radius_m) for floor in floors)) < LEAST_M2:
        raise PrescaError(
            f"The maps in {name} have {area:,.0f} m² of floor that the robot can reach, and "
            f"training needs at least {LEAST_M2} m². Add maps, or use --checkpoint=floors as it is."
        )


def _cut(floor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    floor = floor if len(floor) >= floor.shape[1] else floor.T
    free = np.cumsum(np.count_nonzero(floor < WALL, axis=1))
    at = max(1, int(np.searchsorted(free, (1 - _ASIDE_SHARE) * free[-1])))
    return floor[:at], floor[min(at, len(floor) - 1) :]
