"""A floor plan, or the maps of earlier trips, and what is worked out from them once."""

import dataclasses
import functools
import math
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np

from presca_jax.navigation.maps.affine import moved, shift, warped
from presca_jax.navigation.maps.grid_map import GridMap
from presca_jax.navigation.maps.world import CELL_M, SIDES, UNMAPPED, WALL
from presca_jax.navigation.planning.prior import WHOLE

Source = Literal["plan", "experience"]
UNKNOWN, FREE, SOLID = range(3)
TRIPS_KEPT = 10
"""Older ones are merged into one map, in which the latest sight of each cell wins."""
_ROOM_CELLS = 2.3, 3.2  # from a wall: where no robot fits, and where one hardly does
_THICK, _BORDER = 2, 6  # cells: how thick a wall that was seen from one side is taken to be
_NEVER_SURE = 0.95  # that a door which was always shut will be so again


class Kind:
    """The bits of `KnownMap.kinds`. A `NEAR` cell lies within two of the `SURFACE`."""

    KNOWN, NEAR, SURFACE, WALL = 1, 2, 4, 8


class Sighting(NamedTuple):
    """What a robot has seen, in 0.1 m cells. Matrices act on a row, a column and 1."""

    wall: np.ndarray
    free: np.ndarray
    to_metres: np.ndarray


@dataclasses.dataclass(frozen=True, eq=False)
class KnownMap:
    """`layers` hold `UNKNOWN`, `FREE` or `SOLID`. A plan has one, and experience one a trip."""

    source: Source
    layers: np.ndarray
    to_metres: np.ndarray
    replayed_m: dict[str, float] = dataclasses.field(default_factory=dict)
    """What each planner has cost in replays of the trips. The maps that grow from this share it."""

    @classmethod
    def of_plan(cls, grid: GridMap) -> "KnownMap":
        cells = grid.simulated
        kinds = np.select([cells == UNMAPPED, cells >= WALL], [UNKNOWN, SOLID], FREE)
        return cls("plan", kinds.astype(np.uint8)[None], grid.simulated_to_metres)

    @classmethod
    def of_trip(cls, seen: Sighting) -> "KnownMap":
        empty = cls("experience", np.zeros((0, 1, 1), np.uint8), seen.to_metres)
        return empty.with_trip(seen, np.eye(3))

    def with_trip(self, seen: Sighting, to_own: np.ndarray) -> "KnownMap":
        """`to_own` takes the trip's cells to this map's."""
        corners = moved(to_own, _corners(seen.wall | seen.free, _BORDER))
        own = [(0, 0), self.layers.shape[1:]] if len(self.layers) else corners
        first, last = (f(np.vstack([corners, own]), axis=0) for f in (np.min, np.max))
        first = np.floor(first).astype(int)
        shape = np.ceil(last).astype(int) - first
        if shape.max() > SIDES[-1] and len(self.layers):
            return self
        to_old = shift(first)
        to_trip = np.linalg.inv(to_own) @ to_old
        new = np.where(seen.wall, np.uint8(SOLID), seen.free.view(np.uint8))
        layers = [
            *(warped(each, to_old, shape) for each in self.layers),
            warped(new, to_trip, shape),
        ]
        if len(layers) > TRIPS_KEPT + 1:
            layers[:2] = [np.where(layers[1] == UNKNOWN, *layers[:2])]
        return KnownMap(self.source, np.stack(layers), self.to_metres @ to_old, self.replayed_m)

    def to_arrays(self) -> dict[str, Any]:
        return {
            "layers": self.layers,
            "to_metres": self.to_metres,
            "replayed_m": {**self.replayed_m},
        }

    @classmethod
    def from_arrays(cls, source: Source, arrays: Mapping[str, Any]) -> "KnownMap":
        replayed_m = {name: float(cost) for name, cost in arrays.get("replayed_m", {}).items()}
        return cls(source, arrays["layers"], arrays["to_metres"], replayed_m)

    @functools.cached_property
    def wall(self) -> np.ndarray:
        """Where it was more often than not."""
        return (self.layers == SOLID).sum(axis=0) > (self.layers == FREE).sum(axis=0)

    @functools.cached_property
    def known(self) -> np.ndarray:
        return self.layers.max(axis=0) != UNKNOWN

    @functools.cached_property
    def surface(self) -> np.ndarray:
        """The cells of walls that a laser could strike."""
        return self.wall & grown(self.known & ~self.wall, 1)

    @functools.cached_property
    def free_cells(self) -> int:
        return int(np.count_nonzero(self.known & ~self.wall))

    @functools.cached_property
    def corners(self) -> np.ndarray:
        """Of the box around its free space."""
        return _corners(self.known & ~self.wall)

    @functools.cached_property
    def to_surface(self) -> np.ndarray:
        """Each cell's distance from the `surface`."""
        return distances_to(self.surface)

    @functools.cached_property
    def is_blank(self) -> bool:
        return not self.surface.any()

    @functools.cached_property
    def kinds(self) -> np.ndarray:
        parts = self.known, self.to_surface <= 2.3, self.surface, self.wall
        return np.packbits(np.stack(parts), axis=0, bitorder="little")[0]

    @functools.cached_property
    def expected(self) -> np.ndarray:
        """Two channels: a `Prior`'s barrier and its cover, for the 0.2 m cell that begins here."""
        shut, seen = (np.zeros(self.layers.shape[1:], np.float32) for _ in range(2))
        for layer in self.layers:
            near, far = _ROOM_CELLS
            is_behind = (
                (layer == UNKNOWN) & grown(layer == SOLID, _THICK) & ~grown(layer == FREE, 1)
            )
            room = distances_to((layer == SOLID) | is_behind)
            shut += np.where(room <= near, 1, np.where(room <= far, np.float32(0.05), 0))
            seen += (layer != UNKNOWN) | (room <= far)
        often = np.minimum(shut / np.maximum(seen, 1), _NEVER_SURE)
        barrier = (WHOLE * np.log1p(-often) / math.log1p(-_NEVER_SURE) + 0.5).astype(np.uint8)
        least = cv2.erode(barrier, np.ones((2, 2), np.uint8))
        return np.dstack([least, np.uint8(WHOLE) * (seen > 0)])

    def times_shut(self, cell: np.ndarray) -> tuple[int, int]:
        """Of the kept trips that saw this place, how many found no room there, and how many saw."""
        reach = int(_ROOM_CELLS[0])
        row, col = np.maximum(np.round(cell).astype(int) - reach, 0)
        around = self.layers[-TRIPS_KEPT:, row : row + 2 * reach + 1, col : col + 2 * reach + 1]
        return int((around == SOLID).any(axis=(1, 2)).sum()), int(around.any(axis=(1, 2)).sum())


def _corners(mask: np.ndarray, border: int = 0) -> np.ndarray:
    left, top, wide, tall = np.add(
        cv2.boundingRect(mask.view(np.uint8)), np.array([-1, -1, 2, 2]) * border
    )
    return np.array([(row, col) for row in (top, top + tall) for col in (left, left + wide)])


def grown(mask: np.ndarray, cells: int) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * cells + 1,) * 2, np.uint8)).view(bool)


def distances_to(mask: np.ndarray) -> np.ndarray:
    """In cells, up to 10 m."""
    found = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    return np.minimum(found, 10 / CELL_M)
