"""`see` and `update` together on one core, with 100 m by 100 m known, and memory over an hour."""

import itertools
import math
import os
import resource
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from absl import flags

import presca_jax
from launch.benchmark_robot import rooms_of_100_m
from presca_jax.concepts.photos.images import read_picture
from presca_jax.navigation import Camera, Navigator
from presca_jax.navigation.onboard.camera import as_matrix

_CAMERA = Camera(480, 360, [400, 0, 239.5, 0, 400, 179.5, 0, 0, 1], [-0.1, 0.02, 0, 0, 0])
_MOUNT = as_matrix((0, 0, 0.6, -0.5, 0.5, -0.5, 0.5))
_TIMED_S, _HOUR_STEP_S, _SPEED, _MAP_EVERY_S = 40, 6, 0.5, 5


def measure() -> list[dict[str, Any]]:
    """Street frames stand for the robot's own, with `car` as the ground to avoid."""
    train = Path(flags.FLAGS.data or "") / "photos" / "train"
    if not train.is_dir():
        raise SystemExit("The part `camera` needs --data, the folder that holds photos/.")
    with tempfile.TemporaryDirectory() as folder:
        given: Any = {"frames": train / "frames", "masks": train / "masks", "mask_value": 8}
        presca_jax.run("learn", workdir=folder, concept="car", max_questions=40, **given)
        robot = Navigator(
            prefer="avoid car if possible", vocabulary=folder, allow_unsettled=["car"], frame_s=100
        )
    return timed(robot, list(map(read_picture, sorted((train / "frames").iterdir())[::4])))


def timed(robot: Navigator, pictures: list[np.ndarray]) -> list[dict[str, Any]]:
    floor, frames, cores = rooms_of_100_m(), itertools.cycle(pictures), os.sched_getaffinity(0)
    floor[-60:], floor[:, -60:] = -1, -1

    def step(time_s: float, *, decides: bool) -> tuple[float, float]:
        """It drives up and down the rows of rooms, and the mapper changes a cell now and then."""
        row, along = divmod(_SPEED * time_s, 90)
        pose = 2.5 + (90 - along if row % 2 else along), 2.5 + 5 * min(row, 18), math.pi * (row % 2)
        floor[0, 0] = 100 * (time_s // _MAP_EVERY_S % 2)
        eye = as_matrix((*pose[:2], 0, 0, 0, math.sin(pose[2] / 2), math.cos(pose[2] / 2))) @ _MOUNT
        began = time.process_time()
        robot.see(next(frames), _CAMERA, eye, time_s=time_s)
        seen = time.process_time()
        if decides:
            found = robot.update(
                floor, pose=pose, goal=(99.5, 99.5), resolution=0.05, time_s=time_s
            )
            assert found.status == "moving", found.reason
        return seen - began, time.process_time() - seen

    def memory_mb() -> int:
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        return pages * resource.getpagesize() >> 20

    step(0, decides=True)
    time.sleep(20)  # the next window compiles meanwhile
    threads = list(map(int, os.listdir("/proc/self/task")))  # noqa: PTH208
    for thread in threads:
        os.sched_setaffinity(thread, {min(cores)})
    seeing, deciding = np.transpose(
        [step(n / 10, decides=n % 5 == 0) for n in range(1, 10 * _TIMED_S + 1)]
    )
    for thread in threads:
        os.sched_setaffinity(thread, cores)
    memory = {}
    for time_s in range(_TIMED_S + 2, 3601, _HOUR_STEP_S):
        step(time_s, decides=True)
        if time_s % 900 == 0:
            memory[f"MB after {time_s // 60} min"] = memory_mb()
    speeds = {"see_s": np.median(seeing), "update_s": np.median(deciding[4::5])}
    speeds["share of a core, at 10 frames and 2 updates a second"] = (
        seeing + deciding
    ).sum() / _TIMED_S
    return [{name: round(float(value), 3) for name, value in speeds.items()}, memory]
