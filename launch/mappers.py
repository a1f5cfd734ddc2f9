"""Stand-ins for two ROS mappers: their rules for a cell, and how often they take and give data."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import logit

from presca_jax.navigation.onboard.mapper import Grid, Mapper, Scan, log_odds_rule

_MIN_PASS_THROUGH, _OCCUPANCY_THRESHOLD, _TRAVEL_M, _MAP_UPDATE_S = 2, 0.1, 0.5, 5.0
_TURN = 0.5
"""slam_toolbox's defaults."""
_HIT, _MISS, _BOUNDS, _MISSING_RAY_M, _PUBLISH_S = 0.55, 0.49, (0.1, 0.9), 3.0, 1.0
"""Cartographer's, with the length of a missing ray that a TurtleBot3 sets."""


def _counted(counts: np.ndarray, missed: np.ndarray, hit: np.ndarray) -> np.ndarray:
    """A cell is unknown until three beams have met it, and occupied if a tenth ended there."""
    cells = np.concatenate([missed, hit])
    np.add.at(
        counts[:, 0], np.concatenate([cells, hit]), np.float32(1)
    )  # Karto counts an end twice
    np.add.at(counts[:, 1], hit, np.float32(1))
    passes, hits = counts[cells].T
    return np.where(passes > _MIN_PASS_THROUGH, 100 * (hits > _OCCUPANCY_THRESHOLD * passes), -1)


class _Periodic(Mapper):
    """It gives out a copy of its map every `period_s`."""

    period_s, _given_s, _given = 0.0, -math.inf, None

    @property
    def grid(self) -> Grid:
        return self._given or super().grid

    def publish(self, time_s: float) -> None:
        if time_s >= self._given_s + self.period_s:
            values, *frame = super().grid
            self._given, self._given_s = Grid(values.copy(), *frame), time_s  # type: ignore[arg-type]


class SlamToolbox(_Periodic):
    """A beam with no return clears nothing, and only travel adds a scan: a turn does not."""

    period_s = _MAP_UPDATE_S

    def __init__(self, range_m: float) -> None:
        super().__init__(range_m=range_m, rule=_counted)
        self._offered, self._taken = np.full((2, 3), np.inf)

    def add(self, scan: Scan) -> None:
        """The node offers a scan after nearly that travel, and Karto then tests it again."""
        is_offered = math.dist(scan.pose[:2], self._offered[:2]) ** 2 >= 0.8 * _TRAVEL_M**2
        self._offered = scan.pose if is_offered else self._offered
        has_moved = math.dist(scan.pose[:2], self._taken[:2]) >= _TRAVEL_M
        if is_offered and (
            has_moved or abs(math.remainder(scan.pose[2] - self._taken[2], math.tau)) >= _TURN
        ):
            self._taken = scan.pose
            super().add(scan._replace(ranges=np.where(np.isinf(scan.ranges), np.nan, scan.ranges)))
        self.publish(scan.time_s)


class Cartographer(_Periodic):
    """Its cells creep away from 50, and a beam with no return clears a fixed length."""

    period_s = _PUBLISH_S

    def __init__(self, range_m: float) -> None:
        super().__init__(range_m=range_m, rule=log_odds_rule(*logit([_HIT, _MISS, *_BOUNDS])))

    def add(self, scan: Scan) -> None:
        ranges = np.where(np.isinf(scan.ranges), np.nan, scan.ranges)
        super().add(scan._replace(ranges=ranges))
        if (is_missing := np.isinf(scan.ranges)).any():
            angles, ranges = scan.angles[is_missing], scan.ranges[is_missing]
            super().add(scan._replace(angles=angles, ranges=ranges, reach_m=_MISSING_RAY_M))
        self.publish(scan.time_s)


MAPPERS: dict[str, Callable[[float], Mapper]] = {
    "log-odds": lambda range_m: Mapper(range_m=range_m),
    "slam_toolbox": SlamToolbox,
    "cartographer": Cartographer,
}
