"""A plain log-odds map from laser scans, for drives that recorded no map."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from presca_jax.errors import PrescaError

_GROWTH_M, _MAX_SIDE_M = 5.0, 400.0


class Scan(NamedTuple):
    """A range of NaN is a beam with no reading, and an infinite one met nothing."""

    time_s: float
    pose: np.ndarray  # the robot's x, y and yaw
    laser: np.ndarray  # the x and y from which the beams leave
    angles: np.ndarray  # in the map's frame
    ranges: np.ndarray
    reach_m: float = np.inf  # how far a beam that met nothing has seen


class Grid(NamedTuple):
    """An OccupancyGrid."""

    values: np.ndarray
    resolution: float
    origin: tuple[float, ...]


Rule = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""Updates two numbers for each cell, given the cells that beams crossed and those that they ended
in. It returns the occupancy of those cells, in that order."""


def log_odds_rule(
    on_hit: float = 0.85, on_miss: float = -0.4, least: float = -2.0, most: float = 3.5
) -> Rule:
    def update(evidence: np.ndarray, missed: np.ndarray, hit: np.ndarray) -> np.ndarray:
        log_odds = evidence[:, 0]
        before = log_odds[hit]  # a cell that one beam ends in is not cleared by the next
        log_odds[missed] = np.maximum(log_odds[missed] + on_miss, least)
        log_odds[hit] = np.minimum(before + on_hit, most)
        return np.round(100 / (1 + np.exp(-log_odds[np.concatenate([missed, hit])])))

    return update


class Mapper:
    """The grid grows on every side as the scans need, so its origin moves."""

    def __init__(
        self, resolution: float = 0.05, range_m: float = 12.0, rule: Rule | None = None
    ) -> None:
        self._resolution, self._range_m, self._rule = resolution, range_m, rule or log_odds_rule()
        self._first = np.zeros(2, int)
        self._evidence, self._values = np.zeros((0, 0, 2), np.float32), np.zeros((0, 0), np.int8)

    @property
    def grid(self) -> Grid:
        """Its values change with the next scan."""
        return Grid(self._values, self._resolution, tuple(self._first[::-1] * self._resolution))

    def add(self, scan: Scan) -> None:
        is_read = scan.ranges > 0
        angles, ranges = scan.angles[is_read], scan.ranges[is_read] / self._resolution
        start = scan.laser[::-1, None] / self._resolution
        limit = min(self._range_m, scan.reach_m) / self._resolution
        headings = np.stack([np.sin(angles), np.cos(angles)])
        counts = np.maximum((np.minimum(ranges - 1, limit) / 0.8).astype(int), 0)
        beam = np.repeat(np.arange(len(counts)), counts)
        along = 0.8 * (np.arange(len(beam)) - np.repeat(np.cumsum(counts) - counts, counts))
        missed = np.floor(start + headings[:, beam] * along).astype(int)
        hit = np.floor(start + (headings * np.minimum(ranges, limit))[:, ranges <= limit]).astype(
            int
        )
        self._grow(np.hstack([missed, hit, start.astype(int)]))
        width = self._values.shape[1]
        missed, hit = (
            (c[0] - self._first[0]) * width + c[1] - self._first[1] for c in (missed, hit)
        )
        cells = np.concatenate([missed, hit])
        self._values.reshape(-1)[cells] = self._rule(self._evidence.reshape(-1, 2), missed, hit)

    def _grow(self, cells: np.ndarray) -> None:
        least, most, spare = cells.min(axis=1), cells.max(axis=1), int(_GROWTH_M / self._resolution)
        self._first = self._first if self._values.size else least
        short = np.stack([self._first - least, most + 1 - self._first - self._values.shape], axis=1)
        if (padding := np.where(short > 0, short + spare, 0)).any():
            if (padding.sum(axis=1) + self._values.shape).max() * self._resolution > _MAX_SIDE_M:
                raise PrescaError(f"The drive spans more than the limit of {_MAX_SIDE_M:.0f} m.")
            self._evidence = np.pad(self._evidence, [*padding, (0, 0)])
            self._first = self._first - padding[:, 0]
            self._values = np.pad(self._values, padding, constant_values=-1)
