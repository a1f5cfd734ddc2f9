"""Writes a short drive along a corridor, as each kind of recorder would."""

import numpy as np
from rosbags import rosbag1, rosbag2

from presca_jax.navigation.onboard.logs import bags

ANGLES = np.linspace(-np.pi / 2, np.pi / 2, 181)
RANGES = np.minimum(1 / np.maximum(np.abs(np.sin(ANGLES)), 1e-6), 15.0)
XS = np.arange(0, 6, 0.2)


def write_carmen(path):
    ranges = " ".join(f"{each:.3f}" for each in RANGES)
    lines = [f"FLASER 181 {ranges} {x + 0.2} 0 0 0 0 0 {x} host {x}" for x in XS]
    path.write_text("\n".join(["# a drive", "ODOM 0 0 0 0 0 0 0 host 0", *lines]))
    return path


def write_bag(path, kind, *, with_map=False):
    """The laser is 0.2 m ahead of the base, and the map's frame is 1 m behind the odometry's."""
    store = bags._types(kind == "ros1")

    def make(name, **fields):
        return store.types[name.replace("/", "/msg/")](**fields)

    def header(frame, time_s):
        stamp = make("builtin_interfaces/Time", sec=int(time_s), nanosec=int(time_s % 1 * 1e9))
        return make(
            "std_msgs/Header", stamp=stamp, frame_id=frame, **{"seq": 0} if kind == "ros1" else {}
        )

    level = make("geometry_msgs/Quaternion", x=0, y=0, z=0, w=1)

    def link(parent, child, x, time_s):
        at = make("geometry_msgs/Vector3", x=x, y=0, z=0)
        step = make("geometry_msgs/Transform", translation=at, rotation=level)
        return make(
            "geometry_msgs/TransformStamped",
            header=header(parent, time_s),
            child_frame_id=child,
            transform=step,
        )

    def at_one_time(x):
        links = [
            link("map", "odom", 1, x),
            link("odom", "base_link", x - 1, x),
            link("base_link", "laser", 0.2, x),
        ]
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
        size = {"height": 16, "width": 16, "step": 48, "is_bigendian": 0}
        blue = np.tile(np.uint8([250, 0, 0]), 256)
        yield (
            "/camera/image",
            make(
                "sensor_msgs/Image", header=header("camera", x), encoding="bgr8", data=blue, **size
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
    connections = {}
    with writer:
        for x in XS:
            for order, (topic, message) in enumerate(at_one_time(x)):
                name = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, name, typestore=store)
                writer.write(connections[topic], int(x * 1e9) + order, serialise(message, name))
    return path
