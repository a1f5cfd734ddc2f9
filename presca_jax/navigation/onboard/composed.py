"""Ground that a clause makes of zones and marks, such as `(aisle and not crossing)`."""

import math
from collections.abc import Sequence

import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.maps.world import CELL_M
from presca_jax.navigation.onboard.areas import Area, any_covers, points_of, raster
from presca_jax.navigation.terrain.grounds import Ground, symbols_of


class ComposedArea:
    """It is worked out again only when one of its parts has changed."""

    def __init__(self, name: str, ground: Ground) -> None:
        if ground.is_broken[0]:
            raise PrescaError(
                f"The robot cannot avoid {name}: that is all the ground that has no mark, seen or "
                "not. Name the ground to keep off, or paint it as a zone."
            )
        self.ground = ground
        self._parts: Sequence[Sequence[Area]] = ()
        self._areas: list[Area] = []

    def of(self, parts: Sequence[Sequence[Area]]) -> list[Area]:
        """Given the areas of each of its concepts: the squares of 0.1 m that hold some of it."""
        from scipy import ndimage

        if parts == self._parts:
            return self._areas
        points = points_of([area for areas in parts for area in areas])
        inside = self.ground.is_broken[symbols_of([any_covers(areas, points) for areas in parts])]
        self._parts, self._areas = parts, []
        if inside.any():
            mask, (x, y) = raster(np.floor(points[inside] / CELL_M).astype(int))
            cells = math.ceil(self.ground.margin_m / CELL_M)
            near = ndimage.distance_transform_edt(~np.pad(mask, cells)) <= cells
            self._areas = [Area(near, CELL_M, (x - cells * CELL_M, y - cells * CELL_M))]
        return self._areas
