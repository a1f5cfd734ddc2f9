"""The tree of frames that a bag recorded."""

import bisect
import collections
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from presca_jax.navigation.logs.messages import matrix_of


class Transforms:
    """As in tf2, a transform is interpolated in time. Beyond its messages, the nearest holds."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._stamped: dict[str, list[tuple[float, Any]]] = collections.defaultdict(list)

    def __contains__(self, frame: str) -> bool:
        return frame in self._parents or frame in self._parents.values()

    def add(self, parent: str, child: str, time_s: float, pose: Any) -> None:
        parent, child = parent.lstrip("/"), child.lstrip("/")
        if self._parents.setdefault(child, parent) == parent:
            bisect.insort(self._stamped[child], (time_s, pose), key=lambda each: each[0])

    def chain(self, frame: str) -> list[str]:
        """The frame, its parent, and so on to the root."""
        frames = [frame.lstrip("/")]
        while (parent := self._parents.get(frames[-1])) and parent not in frames:
            frames.append(parent)
        return frames

    def between(self, target: str, frame: str, time_s: float) -> np.ndarray | None:
        """The pose of `frame` in `target`, if one tree holds both."""
        if self.chain(target)[-1] != self.chain(frame)[-1]:
            return None
        return np.linalg.inv(self._in_root(target, time_s)) @ self._in_root(frame, time_s)

    def _in_root(self, frame: str, time_s: float) -> np.ndarray:
        matrix = np.eye(4)
        for child in self.chain(frame)[:-1]:
            stamped = self._stamped[child]
            after = bisect.bisect(stamped, time_s, key=lambda each: each[0])
            near = stamped[max(after - 1, 0) : after + 1]
            (start_s, start), (end_s, end) = near[0], near[-1]
            share = (time_s - start_s) / (end_s - start_s) if end_s > start_s else 0.0
            matrix = _blended(matrix_of(start), matrix_of(end), share) @ matrix
        return matrix


def _blended(start: np.ndarray, end: np.ndarray, share: float) -> np.ndarray:
    if share and not np.array_equal(start, end):
        turn = Rotation.from_matrix(start[:3, :3].T @ end[:3, :3]).as_rotvec()
        start[:3, :3] = start[:3, :3] @ Rotation.from_rotvec(share * turn).as_matrix()
        start[:3, 3] += share * (end[:3, 3] - start[:3, 3])
    return start
