"""Names an opening as a person beside the robot would."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from presca_jax.navigation.maps.world import CELL_M

_SECTORS = (
    (20, "ahead"),
    (65, "ahead on the {}"),
    (115, "to the {}"),
    (160, "behind on the {}"),
    (180, "behind"),
)
_DOOR_CELLS, _WIDER_CELLS = 11, 4  # of room for the robot's middle: at most, and then so much more
_ANGLES = np.arange(8) * np.pi / 8
_ACROSS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1) * np.arange(1, 21)[:, None, None]


class Viewpoint(NamedTuple):
    """Where the robot stands, and its subgoals lie. Places are rows and columns."""

    position: np.ndarray
    facing: np.ndarray  # a vector
    centres: np.ndarray
    blocked: np.ndarray
    zone_at: Callable[[np.ndarray], str] = lambda _: ""  # such as "in the kitchen"

    def apart_m(self, subgoal: int) -> np.ndarray:
        """Each subgoal's distance from this one, as the crow flies."""
        return CELL_M * np.linalg.norm(self.centres - self.centres[subgoal], axis=1)

    def name(self, subgoal: int) -> str:
        kind = "doorway" if self.is_doorway(subgoal) else "opening"
        offset, (down, across) = self.centres[subgoal] - self.position, self.facing
        degrees = math.degrees(math.atan2(offset @ (-across, down), offset @ self.facing))
        sector = next(words for most, words in _SECTORS if abs(degrees) <= most)
        metres = max(1, round(CELL_M * math.hypot(*offset)))
        where = f"{metres} m {sector.format('left' if degrees > 0 else 'right')}"
        zone = self.zone_at(self.centres[subgoal])
        return f"the {kind} {zone}, {where}" if zone else f"the {kind} {where}"

    def is_doorway(self, subgoal: int) -> bool:
        """Whether walls close in on both sides just before it, and stand wider before that."""
        centre = self.centres[subgoal]
        back = (self.position - centre) / max(math.dist(self.position, centre), 1)
        points = centre + np.arange(0, 24, 2)[:, None] * back
        reach = [self._first_wall(points[:, None, None] + side * _ACROSS) for side in (-1, 1)]
        widths = np.add(*reach).min(axis=1)[~self._is_blocked(points)]
        narrowest = int(np.argmin(widths[:6])) if len(widths) else 0
        return bool(
            len(widths)
            and widths[narrowest] <= _DOOR_CELLS
            and widths[narrowest:].max() >= widths[narrowest] + _WIDER_CELLS
        )

    def _first_wall(self, rays: np.ndarray) -> np.ndarray:
        hits = self._is_blocked(rays)
        return np.where(hits.any(axis=1), hits.argmax(axis=1), len(_ACROSS))

    def _is_blocked(self, points: np.ndarray) -> np.ndarray:
        cells = np.round(points).astype(int).clip(0, np.subtract(self.blocked.shape, 1))
        return self.blocked[cells[..., 0], cells[..., 1]]
