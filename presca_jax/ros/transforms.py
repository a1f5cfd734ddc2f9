"""Places in the map's frame, by tf2. No lookup waits."""

from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.time import Time

from presca_jax.errors import PrescaError
from presca_jax.navigation.logs import messages


def seconds(stamp: Any) -> float:
    return stamp.sec + stamp.nanosec / 1e9


class Transforms:
    def __init__(self, node: Node, remedy: str | None) -> None:
        """`remedy` ends the refusal if tf2 is missing. With none, the node can do without it."""
        self.map_frame, self._buffer = "map", None
        try:
            import tf2_ros
        except ImportError as error:
            if remedy is not None:
                raise PrescaError(f"tf2_ros is missing. Install it{remedy}.") from error
        else:
            self._buffer, self._failure = tf2_ros.Buffer(), tf2_ros.TransformException
            self._listener = tf2_ros.TransformListener(self._buffer, node)

    def lookup(self, frame: str, stamp: Any = None) -> tuple[np.ndarray, float]:
        """At that time or else the latest, with its own time. tf2 refuses a leading slash."""
        frame, missing = (
            frame.lstrip("/"),
            f"There is no transform from {self.map_frame} to {frame}",
        )
        if self._buffer is None:
            raise PrescaError(f"{missing}, since tf2_ros is missing.")
        try:
            time = Time() if stamp is None else Time.from_msg(stamp)
            found = self._buffer.lookup_transform(self.map_frame, frame, time)
        except self._failure as error:
            raise PrescaError(f"{missing}{'' if stamp is None else ' at its time'}.") from error
        return messages.matrix_of(found.transform), seconds(found.header.stamp)

    def in_the_map(self, header: Any, matrix: np.ndarray) -> np.ndarray:
        if header.frame_id.lstrip("/") in ("", self.map_frame):
            return matrix
        return self.lookup(header.frame_id)[0] @ matrix

    def clear(self) -> None:
        """After the clock has jumped back, tf2 would drop every new transform as too old."""
        if self._buffer is not None:
            self._buffer.clear()
