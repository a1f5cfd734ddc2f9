"""A stand-in for tf2_ros, after geometry2's buffer: no extrapolation, ten seconds of history, and
no transform from before that. Each message is one TransformStamped, as tf2_msgs is missing."""

import threading

from geometry_msgs.msg import TransformStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from scipy.spatial.transform import Rotation

from presca_jax.navigation.logs.transforms import Transforms

STATIC = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class TransformException(Exception):
    pass


class Buffer:
    def __init__(self):
        self._static, self._lock = [], threading.RLock()
        self.clear()

    def clear(self):
        with self._lock:
            self._tree, self._spans = Transforms(), {}
            for each in self._static:
                self._tree.add(each.header.frame_id, each.child_frame_id, 0.0, each.transform)

    def add(self, message, is_static):
        with self._lock:
            time_s = Time.from_msg(message.header.stamp).nanoseconds / 1e9
            first, last = self._spans.get(child := message.child_frame_id, (time_s, time_s))
            if is_static:
                self._static.append(message)
            elif time_s < last - 10:
                return
            else:
                self._spans[child] = max(first, last - 10), max(last, time_s)
            self._tree.add(message.header.frame_id, child, time_s, message.transform)

    def lookup_transform(self, target, source, time):
        with self._lock:
            spans = [self._spans[each] for each in self._tree.chain(source) if each in self._spans]
            time_s = time.nanoseconds / 1e9 or min((last for _, last in spans), default=0.0)
            is_within = all(first <= time_s <= last for first, last in spans)
            matrix = self._tree.between(target, source, time_s)
            if matrix is None or not is_within or source.startswith("/"):
                raise TransformException(f"{target} to {source} at {time_s}")
        return stamped(target, source, matrix, time_s)


class TransformListener:
    def __init__(self, buffer, node):
        node.create_subscription(TransformStamped, "/tf", lambda m: buffer.add(m, False), 100)
        node.create_subscription(
            TransformStamped, "/tf_static", lambda m: buffer.add(m, True), STATIC
        )


def stamped(parent, child, matrix, time_s):
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id, message.header.stamp = parent, Time(seconds=time_s).to_msg()
    at, turn = message.transform.translation, message.transform.rotation
    at.x, at.y, at.z = map(float, matrix[:3, 3])
    turn.x, turn.y, turn.z, turn.w = map(float, Rotation.from_matrix(matrix[:3, :3]).as_quat())
    return message
