"""Writes a short drive along a corridor, as each kind of recorder would."""

import numpy as np
from rosbags import rosbag1, rosbag2
from scipy.spatial.transform import Rotation

from presca_jax.navigation.logs import bags

ANGLES = np.linspace(-np.pi / 2, np.pi / 2, 181)
RANGES = np.minimum(1 / np.maximum(np.abs(np.sin(ANGLES)), 1e-6), 15.0)
XS = np.arange(0, 6, 0.2)
_TILTED = Rotation.from_euler("xz", [-120, -90], degrees=True).as_quat()  # an optical frame


def write_carmen(path, xs=XS, ranges=RANGES):
    ranges = " ".join(f"{each:.3f}" for each in ranges)
    lines = [f"FLASER 181 {ranges} {x + 0.2} 0 0 0 0 0 {x} host {x}" for x in xs]
    path.write_text("\n".join(["# a drive", "ODOM 0 0 0 0 0 0 0 host 0", *lines]))
    return path


def write_bag(path, kind, *, with_map=False, paint=None, xs=XS, change=None, compression=None):
    """The laser is 0.2 m ahead of the base, and the map's frame is 1 m behind the odometry's.

    The robot is at each of `xs` at that many seconds. With `paint(x)`, which gives an RGB frame, it
    has a calibrated camera: 0.5 m up, 30° down and 90° wide. `change(x, topic, message)` gives the
    pairs of topic and message to write in the place of one.
    """
    store = bags._types(kind == "ros1")

    def make(name, **fields):
        return store.types[name.replace("/", "/msg/")](**fields)

    def header(frame, time_s):
        stamp = make("builtin_interfaces/Time", sec=int(time_s), nanosec=int(time_s % 1 * 1e9))
        return make(
            "std_msgs/Header", stamp=stamp, frame_id=frame, **{"seq": 0} if kind == "ros1" else {}
        )

    level = make("geometry_msgs/Quaternion", x=0, y=0, z=0, w=1)

    def link(parent, child, x, time_s, z=0, turn=level):
        at = make("geometry_msgs/Vector3", x=x, y=0, z=z)
        step = make("geometry_msgs/Transform", translation=at, rotation=turn)
        return make(
            "geometry_msgs/TransformStamped",
            header=header(parent, time_s),
            child_frame_id=child,
            transform=step,
        )

    def calibration(x, height, width):
        k = np.array([[width / 2, 0, (width - 1) / 2], [0, width / 2, (height - 1) / 2], [0, 0, 1]])
        matrices = {"d": np.zeros(5), "k": k, "r": np.eye(3), "p": np.pad(k, ((0, 0), (0, 1)))}
        whole = {"x_offset": 0, "y_offset": 0, "height": 0, "width": 0, "do_rectify": False}
        return make(
            "sensor_msgs/CameraInfo",
            header=header("camera", x),
            height=height,
            width=width,
            distortion_model="plumb_bob",
            binning_x=0,
            binning_y=0,
            roi=make("sensor_msgs/RegionOfInterest", **whole),
            **{n.upper() if kind == "ros1" else n: each.ravel() for n, each in matrices.items()},
        )

    def at_one_time(x):
        links = [
            link("map", "odom", 1, x),
            link("odom", "base_link", x - 1, x),
            link("base_link", "laser", 0.2, x),
        ]
        if paint:
            turn = make("geometry_msgs/Quaternion", **dict(zip("xyzw", _TILTED, strict=True)))
            links.append(link("base_link", "camera", 0, x, 0.5, turn))
        yield "/tf", make("tf2_msgs/TFMessage", transforms=links)
        if with_map:
            corner = make(
                "geometry_msgs/Pose",
                position=make("geometry_msgs/Point", x=-2, y=-1, z=0),
                orientation=level,
            )
            info = make(
                "nav_msgs/MapMetaData",
                map_load_time=header("", 0).stamp,
                resolution=0.5,
                width=20,
                height=4,
                origin=corner,
            )
            yield (
                "/map",
                make(
                    "nav_msgs/OccupancyGrid",
                    header=header("map", x),
                    info=info,
                    data=np.zeros(80, np.int8),
                ),
            )
        sweep = {"angle_min": ANGLES[0], "angle_max": ANGLES[-1], "angle_increment": np.pi / 180}
        limits = {"time_increment": 0, "scan_time": 0, "range_min": 0.1, "range_max": 30}
        readings = {"ranges": np.float32(RANGES), "intensities": np.zeros(0, np.float32)}
        yield (
            "/scan",
            make("sensor_msgs/LaserScan", header=header("laser", x), **sweep, **limits, **readings),
        )
        frame = paint(x) if paint else np.full((16, 16, 3), (0, 0, 250), np.uint8)
        height, width, _ = frame.shape
        if paint:
            yield "/camera/camera_info", calibration(x, height, width)
        size = {"height": height, "width": width, "step": 3 * width, "is_bigendian": 0}
        bgr = frame[..., ::-1].ravel()
        yield (
            "/camera/image",
            make(
                "sensor_msgs/Image", header=header("camera", x), encoding="bgr8", data=bgr, **size
            ),
        )

    if kind == "ros1":
        writer, serialise = rosbag1.Writer(path), store.serialize_ros1
    else:
        plugin = rosbag2.StoragePlugin.MCAP if kind == "mcap" else rosbag2.StoragePlugin.SQLITE3
        writer, serialise = (
            rosbag2.Writer(path, version=9, storage_plugin=plugin),
            store.serialize_cdr,
        )
    if compression:
        mode = rosbag2.CompressionMode[compression]
        writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for x, received in zip(xs, sorted(xs), strict=True):
            pairs = at_one_time(x)
            pairs = [new for pair in pairs for new in change(x, *pair)] if change else pairs
            for order, (topic, message) in enumerate(pairs):
                name = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, name, typestore=store)
                writer.write(
                    connections[topic], int(received * 1e9) + order, serialise(message, name)
                )
    return path
