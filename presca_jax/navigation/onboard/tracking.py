"""Gives each frontier the identity of the one that it continues, as the map grows or moves."""

import itertools
from collections.abc import Sequence

import numpy as np

_SAMPLES, _SAME_WITHIN_M = 16, 2.0
_JUMP_PENALTY_M = 0.2  # a frontier must fit so much better before the map is taken to have moved


class Tracker:
    def __init__(self) -> None:
        self._ids: list[int] = []
        self._points, self._pose = np.zeros((0, _SAMPLES, 2)), np.zeros(3)
        self._fresh = itertools.count()

    def update(
        self, frontiers: Sequence[np.ndarray], pose: Sequence[float]
    ) -> tuple[list[int], bool]:
        """The identity of each frontier, given as x and y of its cells, and whether the map moved.

        Closing a loop moves the robot and the map around it together. So the old frontiers are
        tried where they were, and also carried along by the robot's step and its turn.
        """
        rows = (np.linspace(0, len(each) - 1, _SAMPLES).round().astype(int) for each in frontiers)
        points = np.reshape([f[r] for f, r in zip(frontiers, rows, strict=True)], (-1, _SAMPLES, 2))
        now = np.nan_to_num(np.asarray(pose, float))
        cos, sin = np.cos(now[2] - self._pose[2]), np.sin(now[2] - self._pose[2])
        around = self._points - self._pose[:2]
        stayed, *carried = (
            _match(old, points)
            for old in (
                self._points,
                around + now[:2],
                around @ [[cos, sin], [-sin, cos]] + now[:2],
            )
        )
        moved = min(carried, key=lambda fit: fit[0])
        has_jumped = moved[0] + _JUMP_PENALTY_M < stayed[0]
        _, source = moved if has_jumped else stayed
        ids = [
            self._ids[source[n]] if n in source else next(self._fresh) for n in range(len(points))
        ]
        self._ids, self._points, self._pose = ids, points, now
        return ids, has_jumped


def _match(old: np.ndarray, new: np.ndarray) -> tuple[float, dict[int, int]]:
    """The mean misfit in metres, and for each new frontier that has one, its old one."""
    from scipy.optimize import linear_sum_assignment

    gaps = np.full((len(new), len(old)), _SAME_WITHIN_M)
    apart = np.linalg.norm(new.mean(axis=1)[:, None] - old.mean(axis=1)[None], axis=-1)
    spreads = [np.linalg.norm(np.ptp(each, axis=1), axis=-1) for each in (new, old)]
    rows, cols = np.nonzero(apart < _SAME_WITHIN_M + (spreads[0][:, None] + spreads[1][None]) / 2)
    pairs = np.linalg.norm(new[rows, :, None] - old[cols, None], axis=-1)
    # A frontier that has shrunk lies on its old self, so the nearer direction counts for more.
    both = np.sort([pairs.min(axis=axis).mean(axis=1) for axis in (1, 2)], axis=0)
    gaps[rows, cols] = np.minimum(0.8 * both[0] + 0.2 * np.minimum(both[1], 4.0), _SAME_WITHIN_M)
    rows, cols = linear_sum_assignment(gaps)
    same = {int(r): int(c) for r, c in zip(rows, cols, strict=True) if gaps[r, c] < _SAME_WITHIN_M}
    return (float(gaps[rows, cols].mean()) if len(rows) else 0.0), same
