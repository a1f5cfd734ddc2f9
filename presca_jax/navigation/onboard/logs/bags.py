"""The scans, maps and camera frames of a ROS 1 or ROS 2 bag, placed by its transforms."""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from presca_jax.envs.adapters.parts import require
from presca_jax.errors import PrescaError, unknown
from presca_jax.navigation.onboard.logs import messages
from presca_jax.navigation.onboard.logs.salvage import Raw, salvage
from presca_jax.navigation.onboard.logs.transforms import Transforms
from presca_jax.navigation.onboard.mapper import Grid, Scan

_TF = "tf2_msgs/msg/TFMessage"
_TYPES = {
    "TFMessage": _TF,
    "tfMessage": _TF,
    **{name: f"nav_msgs/msg/{name}" for name in ("Odometry", "OccupancyGrid")},
    **{name: f"sensor_msgs/msg/{name}" for name in ("LaserScan", "Image", "CompressedImage")},
}
_BASE_FRAMES = ("base_link", "base_footprint")


class Topics(NamedTuple):
    """Where one is None, the bag's most likely topic of that kind is read."""

    scan: str | None = None
    map: str | None = None
    image: str | None = None


class Bag:
    """Opening it reads the transforms. Its maps and frames are read as they are needed."""

    def __init__(self, path: Path, wanted: Topics) -> None:
        self._path, self.warnings, self._transforms = path, list[str](), Transforms()
        kinds: dict[str, str] = {}
        frames, odometry = dict[str, str](), []
        for raw in self._raw():
            kind = raw.kind.rpartition("/")[2]
            is_new = raw.topic not in kinds
            kinds[raw.topic] = kind
            if _TYPES.get(kind) == _TF:
                for each in _decoded(raw).transforms:
                    self._place(each, each.transform)
            elif kind == "Odometry":
                odometry.append(raw)
            elif kind in ("LaserScan", "OccupancyGrid") and is_new:
                frames[raw.topic] = _decoded(raw).header.frame_id.lstrip("/")
        if {self._transforms.chain(base)[-1] for base in _BASE_FRAMES} <= set(_BASE_FRAMES):
            for message in map(_decoded, odometry):
                self._place(message, message.pose.pose)
        self.topics = Topics(
            _pick(wanted.scan, kinds, "LaserScan"),
            _pick(
                wanted.map,
                {t: k for t, k in kinds.items() if wanted.map or _is_map(t)},
                "OccupancyGrid",
            ),
            _pick(
                wanted.image, {t: k for t, k in kinds.items() if "depth" not in t.lower()}, "Image"
            ),
        )
        laser = frames.get(self.topics.scan or "", "")
        self._base = next((base for base in _BASE_FRAMES if base in self._transforms), laser)
        self._world = frames.get(self.topics.map or "") or self._transforms.chain(self._base)[-1]
        if not kinds:
            raise PrescaError(f"{path} holds no message that can be read.")
        if (
            self._world == self._base
            or self._transforms.between(self._world, self._base, 0) is None
        ):
            raise PrescaError(
                f"{path} does not say where the robot is: it needs /tf or odometry that leads from "
                "the map's frame to the robot's."
            )

    def events(self, *, maps: bool = True) -> Iterator[Scan | Grid]:
        """A bag with no laser gives an empty scan after each map, for the pose."""
        for raw in self._raw():
            if raw.topic == self.topics.scan:
                yield self._scan(_decoded(raw))
            elif raw.topic == self.topics.map and (maps or not self.topics.scan):
                message = _decoded(raw)
                yield messages.grid_of(message)
                if not self.topics.scan:
                    pose = self._pose(_seconds(message))
                    yield Scan(_seconds(message), pose, pose[:2], np.zeros(0), np.zeros(0))

    def frames(self, every_s: float) -> Iterator[np.ndarray]:
        due_s = -np.inf
        for raw in self._raw() if self.topics.image else ():
            if raw.topic == self.topics.image and _seconds(message := _decoded(raw)) >= due_s:
                due_s = _seconds(message) + every_s
                yield messages.frame_of(message)

    def _pose(self, time_s: float) -> np.ndarray:
        matrix = self._transforms.between(self._world, self._base, time_s)
        assert matrix is not None
        return np.array(messages.planar(matrix))

    def _scan(self, scan: Any) -> Scan:
        time_s, frame = _seconds(scan), scan.header.frame_id
        if (laser := self._transforms.between(self._world, frame, time_s)) is None:
            self._warn(
                f"No transform places the laser's frame, {frame}. It is taken as the robot's."
            )
            laser = self._transforms.between(self._world, self._base, time_s)
        assert laser is not None
        ranges = np.asarray(scan.ranges, float)
        own = scan.angle_min + scan.angle_increment * np.arange(len(ranges))
        x, y = laser[:2, :2] @ np.stack([np.cos(own), np.sin(own)])  # it may hang upside down
        ranges = np.where((ranges >= scan.range_min) & (ranges < scan.range_max), ranges, np.nan)
        return Scan(time_s, self._pose(time_s), laser[:2, 3], np.arctan2(y, x), ranges)

    def _place(self, message: Any, pose: Any) -> None:
        self._transforms.add(
            message.header.frame_id, message.child_frame_id, _seconds(message), pose
        )

    def _warn(self, warning: str) -> None:
        self.warnings += [warning] * (warning not in self.warnings)

    def _raw(self) -> Iterator[Raw]:
        is_ros1, count = self._path.suffix.lower() == ".bag", 0
        reader = require("rosbags.rosbag1" if is_ros1 else "rosbags.rosbag2", "ros").Reader
        try:
            with reader(self._path) as bag:
                for connection, _, data in bag.messages():
                    count += 1
                    yield Raw(connection.topic, connection.msgtype, data, is_ros1)
        except Exception:  # rosbags, SQLite and the decompressors share no narrower base class
            self._warn(f"{self._path} is cut short or has no index. It was read as far as it goes.")
            yield from (raw for number, raw in enumerate(salvage(self._path)) if number >= count)


def _pick(wanted: str | None, kinds: dict[str, str], kind: str) -> str | None:
    """The topic with the shortest name is the one that the others are derived from."""
    topics = [topic for topic, own in kinds.items() if own.endswith(kind)]
    if wanted and wanted not in topics:
        raise unknown(f"{kind} topic", wanted, topics)
    return wanted or min(topics, key=len, default=None)


def _is_map(topic: str) -> bool:
    return topic.rpartition("/")[2] == "map"


def _seconds(message: Any) -> float:
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9


def _decoded(raw: Raw) -> Any:
    types, kind = _types(raw.is_ros1), _TYPES[raw.kind.rpartition("/")[2]]
    try:
        return (types.deserialize_ros1 if raw.is_ros1 else types.deserialize_cdr)(raw.data, kind)
    except Exception as error:  # rosbags raises whatever the bytes lead it to
        raise PrescaError(f"A message on {raw.topic} is not a whole {kind}.") from error


@functools.cache
def _types(is_ros1: bool) -> Any:
    typesys = require("rosbags.typesys", "ros")
    types = typesys.get_typestore(typesys.Stores.ROS1_NOETIC if is_ros1 else typesys.Stores.LATEST)
    if _TF not in types.types:
        types.register(
            typesys.get_types_from_msg("geometry_msgs/TransformStamped[] transforms", _TF)
        )
    return types
