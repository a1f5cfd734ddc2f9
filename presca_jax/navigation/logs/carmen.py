"""The laser scans of a CARMEN log."""

import contextlib
import functools
from pathlib import Path

import numpy as np

from presca_jax.navigation.logs.messages import ranges_of
from presca_jax.navigation.onboard.mapper import Scan
from presca_jax.storage.files import read_text

_FLASER_RANGE_M = 50.0  # those lines state no range, and such lasers give about 81 m for no return
_STEPS_DEG = {
    **dict.fromkeys((180, 181), 1.0),
    **dict.fromkeys((360, 361, 540, 541), 0.5),
    **dict.fromkeys((400, 401), 0.25),
    **dict.fromkeys((682, 683, 769), 360 / 1024),
}
"""By the number of beams, for the lasers that CARMEN and GMapping know."""


def read_carmen(path: Path) -> tuple[list[Scan], list[str]]:
    """Its scans by time, and warnings. Of a log with each scan in both forms, the newer is read."""
    lines = [line.split() for line in read_text(path, max_bytes=1 << 30).splitlines()]
    flaser = functools.partial(_flaser, parameters=_parameters(lines))
    for kind, read in (("ROBOTLASER1", _robot_laser), ("FLASER", flaser)):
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


def _parameters(lines: list[list[str]]) -> dict[str, float]:
    """Those that are positive numbers."""
    found = {}
    for words in lines:
        with contextlib.suppress(ValueError, IndexError):
            if words[0].upper() == "PARAM" and float(words[2]) > 0:
                found[words[1]] = float(words[2])
    return found


def _flaser(words: list[str], parameters: dict[str, float]) -> Scan:
    """A count, the ranges, the laser's pose, the odometry, and the time."""
    count = int(words[1])
    ranges, (x, y, yaw, *_, time_s) = _numbers(words, 2, count), _numbers(words, 2 + count, 7)
    gaps = max(count - count % 2, 1)  # an even count lacks the last beam
    step_deg = _STEPS_DEG.get(count) or parameters.get("laser_front_laser_resolution", 180 / gaps)
    angles = np.radians(step_deg) * (np.arange(count) - gaps / 2)
    reach_m = min(parameters.get("robot_front_laser_max", np.inf), _FLASER_RANGE_M)
    ranges, pose = ranges_of(ranges, 0, reach_m), np.array([x, y, yaw])
    return Scan(time_s, pose, pose[:2], yaw + angles, ranges, reach_m)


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
