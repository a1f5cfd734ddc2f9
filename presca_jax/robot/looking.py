"""Under a camera's preference, the robot looks at ground before it drives onto it."""

import math
from collections.abc import Sequence

import numpy as np

from presca_jax.navigation.maps.world import CELL_M, disc
from presca_jax.navigation.onboard.ground import GroundMarks
from presca_jax.navigation.onboard.layers import squares_of
from presca_jax.navigation.onboard.occupancy import Point, SeenGrid
from presca_jax.robot.guidance import Guidance, as_point

_BY_A_WALL, _FACING, _SWEEP, _FLANK_M = disc(1.5), 0.25, 0.5, 0.15
_LOOKED_AHEAD = 60  # points of a route; no frame shows more


class Sight:
    """What the robot has seen of the ground that its body would sweep."""

    def __init__(self, marks: GroundMarks, radius_m: float, look_s: float) -> None:
        self._marks, self._look_s = marks, look_s
        self._body = disc(radius_m / CELL_M + 0.5)
        self._here, self._flank_m = (math.inf, math.inf), radius_m + _FLANK_M
        self._at: Point | None = None
        self._since = self._now = 0.0

    def stand_at(self, here: Point) -> None:
        self._here = here
        self._marks.presume_clear(squares_of(np.array(here)) + self._body)

    def unseen(self, grid: SeenGrid, points: np.ndarray) -> np.ndarray:
        """For each point and each square under a body there. The foot of a wall does not count,
        and nor do the robot's own flanks, which it would have to turn to see at each step."""
        unseen = np.full((len(points), len(self._body)), bool(self._marks.classifiers))
        squares = squares_of(points[:_LOOKED_AHEAD])[:, None] + self._body
        cells = grid.cells_of((squares + 0.5) * CELL_M)
        is_beside = np.linalg.norm((squares + 0.5) * CELL_M - self._here, axis=-1) < self._flank_m
        is_by_a_wall = grid.read(grid.wall, cells[:, :, None] + _BY_A_WALL).any(axis=-1)
        unseen[:_LOOKED_AHEAD] = ~self._marks.has_shown(squares) & ~is_by_a_wall & ~is_beside
        return unseen

    def to_look_at(self, grid: SeenGrid, way: Sequence[Point]) -> np.ndarray:
        """The middles of the first squares along the way that no frame has shown."""
        points = np.reshape(way, (-1, 2))
        if not (unseen := self.unseen(grid, points)).any():
            return points[:0]
        first = unseen.any(axis=1).argmax()
        return (squares_of(points[first]) + self._body[unseen[first]] + 0.5) * CELL_M

    def turn_to(self, places: np.ndarray, pose: Sequence[float], now: float) -> Guidance | None:
        """`None` once it has looked there for `look_s` in vain. Meanwhile it sweeps its gaze."""
        here, place = as_point(pose), as_point(places.mean(axis=0))
        is_new = self._at is None or math.dist(place, self._at) > 3 * CELL_M
        bearing = math.atan2(place[1] - here[1], place[0] - here[0])
        is_turning = abs(math.remainder(bearing - pose[2], math.tau)) > _SWEEP + _FACING
        if is_new:
            self._at, self._since = place, now
        elif is_turning:  # the time until it faces them counts for a quarter
            self._since += 0.75 * (now - self._now)
        self._now = now
        if (share := (now - self._since) / self._look_s) >= 1:
            self._at = None
            return None
        heading = bearing + _SWEEP * (0, 1, -1)[int(3 * share)]
        reason = "It is turning to look at ground that it has not seen."
        return Guidance("moving", reason, here, heading=heading, route=(here,))
