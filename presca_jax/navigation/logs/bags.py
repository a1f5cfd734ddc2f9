"""The scans, maps and camera frames of a ROS 1 or ROS 2 bag, placed by its transforms."""

import collections
import functools
import heapq
import itertools
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from presca_jax.envs.adapters.parts import require
from presca_jax.errors import PrescaError, unknown
from presca_jax.navigation.logs import messages
from presca_jax.navigation.logs.images import frame_of
from presca_jax.navigation.logs.parts import Parts
from presca_jax.navigation.logs.salvage import Raw
from presca_jax.navigation.logs.transforms import Transforms
from presca_jax.navigation.onboard.camera import Camera
from presca_jax.navigation.onboard.mapper import Grid, Scan

_TF = "tf2_msgs/msg/TFMessage"
_SENSED = ("LaserScan", "Image", "CompressedImage", "CameraInfo")
_TYPES = {
    "TFMessage": _TF,
    "tfMessage": _TF,
    **{name: f"nav_msgs/msg/{name}" for name in ("Odometry", "OccupancyGrid")},
    **{name: f"sensor_msgs/msg/{name}" for name in _SENSED},
}
_BASE_FRAMES = ("base_link", "base_footprint")
_LONGEST_PAUSE_S = 600.0  # between the parts of one drive


class Topics(NamedTuple):
    """Where one is None, the bag's most likely topic of that kind is read."""

    scan: str | None = None
    map: str | None = None
    image: str | None = None


class Shot(NamedTuple):
    """A camera's frame, with what places it."""

    time_s: float
    frame: np.ndarray  # uint8 RGB
    camera: Camera
    pose: np.ndarray  # 4×4, of the optical frame in the map


class Bag:
    """Opening it reads the transforms. Its scans, maps and frames are read as they are needed."""

    def __init__(self, parts: Parts, wanted: Topics) -> None:
        self._parts, self.warnings, self._transforms = parts, parts.warnings, Transforms()
        self._first: dict[str, Raw] = {}
        self._clock_offset_s = 0.0
        links, received = [], collections.defaultdict(list)
        for part, raw in parts.messages():
            self._first.setdefault(raw.topic, raw)
            received[raw.topic, part].append(raw.received_ns / 1e9)
            if _TYPES.get(_kind(raw)) == _TF:
                links += [(raw.received_ns / 1e9, each) for each in _decoded(raw).transforms]
        if not self._first:
            raise PrescaError(f"{parts.names[0]} holds no message that can be read.")
        self.topics = Topics(
            self._pick(wanted.scan, "LaserScan"),
            self._pick(wanted.map, "OccupancyGrid"),
            self._pick(wanted.image, "Image"),
        )
        sensed = self.topics.scan or self.topics.map
        if not parts.is_listed:
            _check_one_drive(
                {parts.names[n]: at for (on, n), at in received.items() if on == sensed}
            )
        self._place_links(links)
        laser, world = self._frame_of(self.topics.scan), self._frame_of(self.topics.map)
        self._place_odometry()
        self._base = self._base_above(laser)
        self._world = world or self._transforms.chain(self._base)[-1]
        if (
            self._world == self._base
            or _is_base(self._world)
            or self._transforms.between(self._world, self._base, 0) is None
        ):
            raise PrescaError(
                f"{parts.names[0]} does not say where the robot is: it needs /tf or odometry that "
                "leads from the map's frame to the robot's."
            )

    def events(self, *, maps: bool = True) -> Iterator[Scan | Grid]:
        """In time order. A bag with no laser gives an empty scan after each map, for the pose."""
        grids = self._stamped(self.topics.map if maps or not self.topics.scan else None)
        both = heapq.merge(grids, self._stamped(self.topics.scan), key=lambda each: each[0])
        for time_s, raw in both:
            if raw.topic == self.topics.scan:
                yield self._scan(time_s, _decoded(raw))
                continue
            yield messages.grid_of(_decoded(raw))
            if not self.topics.scan:
                pose = self._pose(time_s)
                yield Scan(time_s, pose, pose[:2], np.zeros(0), np.zeros(0))

    def frames(self, every_s: float) -> Iterator[np.ndarray]:
        return (frame_of(image) for _, image in self._images(every_s))

    def shots(self, every_s: float) -> Iterator[Shot]:
        camera = self._camera()
        for time_s, image in self._images(every_s):
            frame = image.header.frame_id
            if (pose := self._transforms.between(self._world, frame, time_s)) is None:
                raise PrescaError(
                    f"No transform places the camera's frame, {frame}, so its images cannot mark "
                    "the ground. Record /tf and /tf_static with them."
                )
            yield Shot(time_s, frame_of(image), camera, pose)

    def _images(self, every_s: float) -> Iterator[tuple[float, Any]]:
        due_s = -np.inf
        for time_s, raw in self._stamped(self.topics.image):
            if time_s >= due_s:
                due_s = time_s + every_s
                yield time_s, _decoded(raw)

    def _camera(self) -> Camera:
        """By ROS's convention, the calibration is in the namespace of the images."""
        if not (images := self.topics.image):
            raise PrescaError("The bag holds no camera images. Record them, with camera_info.")
        beside = [
            topic
            for topic in self._topics("CameraInfo")
            if f"/{images.lstrip('/')}".startswith(f"/{topic.lstrip('/')}".rpartition("/")[0] + "/")
        ]
        if not beside:
            raise PrescaError(
                f"The bag holds no CameraInfo beside {images}, so its images cannot mark the "
                "ground. Record camera_info with them, or name another image_topic."
            )
        info = _decoded(self._first[max(beside, key=len)])
        return messages.camera_of(info, is_rectified="_rect" in images or "/rect" in images)

    def _stamped(self, topic: str | None) -> Iterator[tuple[float, Raw]]:
        """A topic's messages, each once and by its stamp. Only those that came early are held."""
        if topic is None:
            return
        stamps, received, firsts = [], [], dict[tuple[float, int], int]()
        for number, (_, raw) in enumerate(self._parts.messages(topic)):
            stamps.append(_seconds(_decoded(raw)))
            received.append(raw.received_ns / 1e9 + self._clock_offset_s)
            # A latched message is written again at the head of each part.
            firsts.setdefault((stamps[-1] or received[-1], zlib.crc32(raw.data)), number)
        times = stamps if any(stamps) else received
        wanted, held = set(firsts.values()), dict[int, Raw]()
        coming = (each for each in enumerate(self._parts.messages(topic)) if each[0] in wanted)
        for number in sorted(firsts.values(), key=times.__getitem__):
            while number not in held:
                read, (_, raw) = next(coming)
                held[read] = raw
            yield times[number], held.pop(number)

    def _pose(self, time_s: float) -> np.ndarray:
        matrix = self._transforms.between(self._world, self._base, time_s)
        assert matrix is not None
        return np.array(messages.planar(matrix))

    def _scan(self, time_s: float, scan: Any) -> Scan:
        frame = scan.header.frame_id
        if (laser := self._transforms.between(self._world, frame, time_s)) is None:
            warning = f"No transform places the laser's frame, {frame}. It is taken as the robot's."
            self.warnings += [warning] * (warning not in self.warnings)
            laser = self._transforms.between(self._world, self._base, time_s)
        assert laser is not None
        ranges = messages.ranges_of(scan.ranges, scan.range_min, scan.range_max)
        own = scan.angle_min + scan.angle_increment * np.arange(len(ranges))
        x, y = laser[:2, :2] @ np.stack([np.cos(own), np.sin(own)])  # it may hang upside down
        angles = np.arctan2(y, x)
        return Scan(time_s, self._pose(time_s), laser[:2, 3], angles, ranges, scan.range_max)

    def _place_links(self, links: list[tuple[float, Any]]) -> None:
        """Where a publisher never stamps, the time of arrival stands in, on the stamps' clock."""
        if offsets := [_seconds(link) - at_s for at_s, link in links if _seconds(link)]:
            self._clock_offset_s = float(np.median(offsets))
        stamped = {link.child_frame_id for _, link in links if _seconds(link)}
        for at_s, link in links:
            child = link.child_frame_id
            time_s = _seconds(link) if child in stamped else at_s + self._clock_offset_s
            self._transforms.add(link.header.frame_id, child, time_s, link.transform)

    def _place_odometry(self) -> None:
        """One topic of it, unless the transforms already place its frame."""
        if topic := self._pick(None, "Odometry"):
            child = _decoded(self._first[topic]).child_frame_id or _BASE_FRAMES[0]
            for time_s, raw in self._stamped(
                topic if len(self._transforms.chain(child)) == 1 else None
            ):
                message = _decoded(raw)
                self._transforms.add(message.header.frame_id, child, time_s, message.pose.pose)

    def _base_above(self, laser: str) -> str:
        carrying = filter(_is_base, self._transforms.chain(laser))
        named = (base for base in _BASE_FRAMES if base in self._transforms)
        return next(itertools.chain(carrying, named), laser)

    def _frame_of(self, topic: str | None) -> str:
        return _decoded(self._first[topic]).header.frame_id.lstrip("/") if topic else ""

    def _topics(self, kind: str) -> list[str]:
        return [
            topic for topic, raw in self._first.items() if _TYPES.get(_kind(raw), "").endswith(kind)
        ]

    def _pick(self, wanted: str | None, kind: str) -> str | None:
        """The topic with the shortest name is the one that the others are derived from."""
        topics = self._topics(kind)
        if wanted and wanted not in topics:
            raise unknown(f"{kind} topic", wanted, topics)
        if kind == "OccupancyGrid":
            topics = [topic for topic in topics if topic.rpartition("/")[2] == "map"]
        elif kind == "Image" and not wanted:
            topics = [topic for topic in topics if "depth" not in topic.lower()]
            topics = [topic for topic in topics if _is_in_colour(self._first[topic])] or topics
        return wanted or min(topics, key=len, default=None)


def _check_one_drive(received_s: dict[str, list[float]]) -> None:
    """The parts of a drive follow one another. Files of several drives would mix their maps."""
    spans = sorted((min(times), max(times), name) for name, times in received_s.items())
    for (start_s, end_s, name), (next_s, last_s, other) in itertools.pairwise(spans):
        overlap_s = min(end_s, last_s) - next_s
        is_beside = overlap_s > max(1.0, min(end_s - start_s, last_s - next_s) / 2)
        if is_beside or next_s - end_s > _LONGEST_PAUSE_S:
            raise PrescaError(
                f"{name} and {other} are not parts of one drive: they were recorded "
                f"{'at the same time' if is_beside else 'far apart in time'}. Name one, or put "
                "each drive in a folder of its own."
            )


def _is_base(frame: str) -> bool:
    return frame.endswith(_BASE_FRAMES)


def _is_in_colour(raw: Raw) -> bool:
    image = _decoded(raw)
    encoding = image.encoding if hasattr(image, "encoding") else image.format
    return not encoding.startswith(("mono", "8UC1", "16UC", "32FC", "bayer", "yuv"))


def _kind(raw: Raw) -> str:
    return raw.kind.rpartition("/")[2]


def _seconds(message: Any) -> float:
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9


def _decoded(raw: Raw) -> Any:
    types, kind = _types(raw.is_ros1), _TYPES[_kind(raw)]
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
