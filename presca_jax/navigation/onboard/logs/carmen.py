"""The laser scans of a CARMEN log."""

from pathlib import Path

import numpy as np

from presca_jax.navigation.onboard.logs.messages import ranges_of
from presca_jax.navigation.onboard.mapper import Scan
from presca_jax.storage.files import read_text

_FLASER_RANGE_M = 50.0  # those lines state no range, and such lasers give about 81 m for no return


def read_carmen(path: Path) -> tuple[list[Scan], list[str]]:
    """Its scans by time, and warnings. Of a log with each scan in both forms, the newer is read."""
    lines = [line.split() for line in read_text(path, max_bytes=1 << 30).splitlines()]
    for kind, read in (("ROBOTLASER1", _robot_laser), ("FLASER", _flaser)):
        own, scans = [words for words in lines if words and words[0].upper() == kind], []
        for words in own:
            try:
                scan = read(words)
            except (ValueError, IndexError):
                continue
            if np.isfinite([scan.time_s, *scan.pose, *scan.laser, *scan.angles]).all():
                scans.append(scan)
        if scans:
            warning = (
                f"{len(own) - len(scans)} of the {kind} lines in {path} are cut short or damaged."
            )
            return sorted(scans, key=lambda scan: scan.time_s), [warning] * (len(scans) < len(own))
    return [], []


def _flaser(words: list[str]) -> Scan:
    """A count, the ranges over 180°, the laser's pose, the odometry, and the time."""
    count = int(words[1])
    ranges, (x, y, yaw, *_, time_s) = _numbers(words, 2, count), _numbers(words, 2 + count, 7)
    angles = np.linspace(-np.pi / 2, np.pi / 2, count, endpoint=bool(count % 2))
    ranges, pose = ranges_of(ranges, 0, _FLASER_RANGE_M), np.array([x, y, yaw])
    return Scan(time_s, pose, pose[:2], yaw + angles, ranges, _FLASER_RANGE_M)


def _robot_laser(words: list[str]) -> Scan:
    """The laser's settings, ranges and remissions; its pose and the robot's; speeds; the time."""
    first, _, step, most, _, _, count = _numbers(words, 2, 7)
    ranges, after = _numbers(words, 9, int(count)), 9 + int(count)
    rest = _numbers(words, after + 1 + int(words[after]), 12)
    angles = rest[2] + first + step * np.arange(len(ranges))
    return Scan(rest[11], rest[3:6], rest[:2], angles, ranges_of(ranges, 0, most), most)


def _numbers(words: list[str], first: int, count: int) -> np.ndarray:
    if not 0 < count <= len(words) - first:
        raise ValueError
    return np.array(words[first : first + count], float)
