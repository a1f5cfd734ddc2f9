"""Which frames may mark the ground, and whether the robot sees well enough to move."""

import math
from typing import Any

import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.onboard.camera import (
    RANGE_M,
    Camera,
    as_matrix,
    by_depth,
    on_a_level_floor,
)
from presca_jax.navigation.onboard.ground import GroundMarks, Sight
from presca_jax.navigation.onboard.occupancy import Point, SeenGrid
from presca_jax.navigation.terrain.avoidance import spoken

_MOUNTED_WITHIN_M = 2.0  # of the robot's latest pose, which may be an update old
_TOP_SPEED = 1.5  # in metres a second, for a frame that was taken at another time than that pose


class CameraFeed:
    def __init__(self, marks: GroundMarks, frame_s: float, tilt_deg: float) -> None:
        self._marks, self._frame_s, self._tilt = marks, frame_s, math.radians(tilt_deg)
        self._here: Point | None = None
        self._here_s, self._now = 0.0, math.nan
        # Where and when the latest frame that showed something was taken.
        self._eye: np.ndarray | None = None
        self._seen_s = math.nan
        self.sight: Sight | None = None
        """What the latest frame that was not refused came to."""
        self._refusal = ""

    def see(
        self,
        frame: Any,
        camera: Camera,
        pose: Any,
        depth_m: Any,
        time_s: float | None,
        offset_s: float,
        grid: SeenGrid | None,
    ) -> None:
        try:
            frame, matrix = np.asarray(frame), as_matrix(pose)
            if frame.dtype != np.uint8 or frame.shape[2:] != (3,) or not frame.size:
                raise PrescaError("A frame must be a uint8 array of [height, width, 3].")
            if time_s is not None and not math.isfinite(time_s):
                raise PrescaError("A frame's time must be finite.")
            time_s = self._now if time_s is None else time_s + offset_s
            if fault := self._misplaced(matrix[:3, 3], time_s):
                raise PrescaError(fault)
            view = on_a_level_floor(camera, matrix, frame.shape, self._tilt)
            if not len(view.squares):
                raise PrescaError(
                    f"The frame shows no floor within {RANGE_M:g} m. Its pose must be that of the "
                    "camera's optical frame, with z ahead and y down."
                )
            if depth_m is not None and ((depth_m := _checked(depth_m)) > 0).any():
                view = by_depth(camera, matrix, frame.shape, depth_m)
            self.sight = self._marks.see(frame, view, matrix[:2, 3], grid)
        except PrescaError as error:
            self._refusal = str(error)
            raise
        except (TypeError, ValueError, AttributeError) as error:
            self._refusal = f"Give `see` arrays, a Camera and plain numbers ({error})."
            raise PrescaError(self._refusal) from error
        self._refusal = ""
        if self.sight in ("shown", "walled"):
            self._eye, self._seen_s = matrix[:3, 3], time_s

    def follow(self, here: Point | None, now: float) -> None:
        """Frames that came before the first update get its time, and are checked by its pose."""
        self._now, self._seen_s = now, now if math.isnan(self._seen_s) else self._seen_s
        if here is None:
            return
        is_first, self._here, self._here_s = self._here is None, here, now
        if (
            is_first
            and self._eye is not None
            and (fault := self._misplaced(self._eye, self._seen_s))
        ):
            self._marks.forget()
            self._eye, self._refusal = None, fault

    def check(self) -> None:
        """Raises why the robot must wait for its camera, if it must."""
        if self._marks.classifiers and (cause := self._blindness()):
            names = " or ".join(map(spoken, self._marks.classifiers))
            raise PrescaError(f"{cause}, so it cannot see {names}. {self._refusal}".strip())

    def _blindness(self) -> str:
        age_s = self._now - self._seen_s
        if self._refusal:
            return "The latest camera frame was refused"
        if self._eye is not None and abs(age_s) <= self._frame_s:
            gap_m = math.dist(self._eye[:2], self._here or self._eye[:2])
            return f"The latest camera frame is from {gap_m:.1f} m away" * (gap_m > RANGE_M)
        if self.sight == "blank":
            return "The camera's frames are blank: black, white or of one colour"
        if self.sight == "unfamiliar":
            return (
                "The camera's frames are unlike those that it was taught on, as at night or in fog"
            )
        if self._eye is None:
            return "No camera frame has come"
        if age_s < 0:
            return f"The camera's frames are stamped over {self._frame_s:g} s ahead of the updates"
        return f"No camera frame has come for over {self._frame_s:g} s"

    def _misplaced(self, eye: np.ndarray, time_s: float) -> str:
        remedy = "Give the pose of its optical frame in the map's frame, in metres."
        if not 0 < eye[2] <= RANGE_M:
            return f"The camera's pose is at a height of {eye[2]:.2f} m over the floor. {remedy}"
        if self._here is None:
            return ""
        gap_m = math.dist(eye[:2], self._here)
        moved_m = _TOP_SPEED * abs(time_s - self._here_s)
        if gap_m > _MOUNTED_WITHIN_M + moved_m:
            return f"The camera's pose is {gap_m:.1f} m from the robot. {remedy}"
        return ""


def _checked(depth_m: Any) -> np.ndarray:
    if (depth_m := np.asarray(depth_m)).ndim != 2 or depth_m.dtype.kind != "f" or not depth_m.size:
        raise PrescaError("A depth image must be a float array of [height, width], in metres.")
    if (read := depth_m[::8, ::8][np.isfinite(depth_m[::8, ::8])]).any() and read[
        read != 0
    ].min() > 100:
        raise PrescaError("Nothing in the depth image is nearer than 100. Give it in metres.")
    return depth_m
