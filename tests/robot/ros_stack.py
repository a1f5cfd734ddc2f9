"""Plays a robot's whole stack to a node that it starts by the launch file's own command line.

The mapper, the laser and the camera are real topics. TF and nav2 are the stand-ins in
tests/support/ros. test_node.py runs it in a network namespace: python ros_stack.py FOLDER
"""

import json
import math
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import rclpy
import tf2_ros
from action_msgs.msg import GoalStatus, GoalStatusArray
from geometry_msgs.msg import PoseStamped, TransformStamped
from nav_msgs.msg import OccupancyGrid
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, LaserScan
from std_msgs.msg import Header, String

from presca_jax.navigation.onboard.camera import as_matrix
from presca_jax.ros import outgoing
from presca_jax.ros.qos import LATCHED
from tests.robot.driving import WIDE, eye_at, view_of
from tests.support import grids

LAUNCH = Path(__file__).parents[2] / "ros/presca_ros/launch/presca.launch.xml"
STEP_S, LAG_STEPS, RUG = 0.1, 7, ((6, 7), (5.4, 6.6))
EYE = eye_at(0, 0, 0)


def command_line(**given):
    """As launch's ExecuteProcess makes it: the text is split, and a substitution never is."""
    root = ElementTree.parse(LAUNCH).getroot()
    values = {arg.get("name"): arg.get("default") for arg in root.iter("arg")} | given
    words = shlex.split(re.sub(r"\$\(var (\w+)\)", r"{\1}", root.find("executable").get("cmd")))
    assert words[0] == "presca"
    return [word.format(**values) for word in words[1:]]


class Stack:
    def __init__(self):
        self.node = node = rclpy.create_node("stack", namespace="robot1")
        self.time_s, self.pose, self.poses, self.dead = 500.0, np.array([4.0, 6, 0]), [], set()
        self.statuses, self.goals, self.cancelled, self.mask, self.info = [""], [], [], None, None
        self.active, self.aborts, self.path, self.process = None, 0, [], None
        kinds = {"/clock": Clock, "tf": TransformStamped, "scan": LaserScan, "cam/raw": Image}
        kinds |= {"camera_info": CameraInfo, "presca/goal": PoseStamped}
        kinds |= {"navigate_to_pose/replies": String}
        self.out = {topic: node.create_publisher(kind, topic, 50) for topic, kind in kinds.items()}
        self.out["map"] = node.create_publisher(OccupancyGrid, "map", LATCHED)
        self.out["map"].publish(outgoing.mask(Header(frame_id="map"), grids.room(), 0.05, (0, 0)))
        self.out["status"] = node.create_publisher(
            GoalStatusArray, "navigate_to_pose/_action/status", LATCHED
        )
        self.out["static"] = node.create_publisher(TransformStamped, "tf_static", tf2_ros.STATIC)
        self.out["static"].publish(tf2_ros.stamped("base_link", "eye", EYE, 0))
        node.create_subscription(
            String, "presca/status", lambda m: self.statuses.append(m.data), LATCHED
        )
        node.create_subscription(String, "presca/costmap_filter_info", self.on_info, LATCHED)
        self.start_nav2()

    def start_nav2(self):
        self.nav2 = self.node.create_subscription(
            String, "navigate_to_pose/requests", self.on_request, 50
        )

    def on_info(self, message):
        """As nav2's KeepoutFilter, it learns of the mask only here."""
        self.info = json.loads(message.data)
        topic = self.info["filter_mask_topic"]
        self.node.create_subscription(
            OccupancyGrid, topic, lambda m: setattr(self, "mask", m), LATCHED
        )

    def on_request(self, message):
        """As nav2's action server, it aborts the goal that a new one replaces."""
        if "goal" not in (request := json.loads(message.data)):
            if self.active and self.active["name"] == request["name"]:
                self.cancelled.append(request["name"])
                self.end(GoalStatus.STATUS_CANCELED)
            return
        self.end(GoalStatus.STATUS_ABORTED)
        self.active = request
        self.goals.append(request["goal"])
        self.reply(accepted=True)
        status = GoalStatus(status=GoalStatus.STATUS_EXECUTING)
        status.goal_info.goal_id.uuid = list(bytes.fromhex(request["name"]))
        self.out["status"].publish(GoalStatusArray(status_list=[status]))

    def reply(self, **fields):
        content = json.dumps({"name": self.active["name"], **fields})
        self.out["navigate_to_pose/replies"].publish(String(data=content))

    def end(self, status):
        if self.active:
            self.reply(status=status)
        self.active = None

    def drive(self):
        if self.active and self.aborts:
            self.aborts -= 1
            self.end(GoalStatus.STATUS_ABORTED)
        if not self.active or "wheels" in self.dead:
            return
        x, y, z, w = self.active["goal"]
        gap = math.dist(self.pose[:2], (x, y))
        aim = math.atan2(y - self.pose[1], x - self.pose[0]) if gap > 0.05 else 2 * math.atan2(z, w)
        turn = math.remainder(aim - self.pose[2], math.tau)
        step = min(0.06, gap) * (abs(turn) < 0.3 and gap > 0.05)
        self.pose = self.pose + np.array(
            [step * math.cos(aim), step * math.sin(aim), np.clip(turn, -0.3, 0.3)]
        )
        self.path.append(self.pose[:2].tolist())
        if gap <= 0.05 and abs(turn) < 0.05:
            self.end(GoalStatus.STATUS_SUCCEEDED)

    def sense(self):
        (x, y, yaw), header = (
            self.pose,
            Header(stamp=Time(seconds=self.time_s).to_msg(), frame_id="eye"),
        )
        base = as_matrix((x, y, 0, 0, 0, math.sin(yaw / 2), math.cos(yaw / 2)))
        self.poses = [
            *self.poses[-LAG_STEPS:],
            tf2_ros.stamped("map", "base_link", base, self.time_s),
        ]
        content = cv2.cvtColor(view_of(self.pose, RUG), cv2.COLOR_RGB2YUV_YUY2).tobytes()
        messages = {
            "/clock": Clock(clock=header.stamp),
            "tf": self.poses[0],
            "scan": LaserScan(header=header),
            "camera_info": CameraInfo(width=160, height=120, k=WIDE.k, d=[0.0] * 14),
            "cam/raw": Image(
                header=header, width=160, height=120, step=320, encoding="yuv422_yuy2", data=content
            ),
        }
        for topic in messages.keys() - self.dead:
            self.out[topic].publish(messages[topic])

    def until(self, wanted):
        """Words of the status, or a condition."""
        is_met = (lambda: wanted in self.statuses[-1]) if isinstance(wanted, str) else wanted
        deadline = time.monotonic() + 120
        while not is_met():
            assert time.monotonic() < deadline, (wanted, self.statuses[-8:], self.pose)
            self.time_s, due = self.time_s + STEP_S, time.monotonic() + STEP_S / 2
            self.drive(), self.sense()
            while time.monotonic() < due:
                rclpy.spin_once(self.node, timeout_sec=0.01)

    def launch(self, folder):
        flags = f"--prefer='avoid rug' --vocabulary={folder}/words --workdir={folder}/run"
        given = {
            "namespace": "robot1",
            "image_topic": "cam/raw",
            "use_sim_time": "true",
            "flags": flags,
        }
        words = command_line(params_file=f"{folder}/presca.yaml", **given)
        self.process = subprocess.Popen(
            [sys.executable, "-c", WITH_A_RED_RUG, *words], stdout=sys.stderr
        )

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        self.until(lambda: self.process.poll() is not None)
        return self.process.returncode

    def marks(self):
        return int((np.array(self.mask.data) == 100).sum()) if self.mask else 0


WITH_A_RED_RUG = """
from presca_jax.cli.main import main
from presca_jax.concepts.learners.registry import CLASSIFIERS
from tests.robot.driving import IsRed
CLASSIFIERS.add("red", IsRed)
main()
"""


def main(folder):
    rclpy.init()
    stack, heard = Stack(), {}
    stack.dead = {"wheels", "camera_info"}
    stack.launch(folder)
    try:
        stack.until("No goal")
        stack.until(stack.out["presca/goal"].get_subscription_count)
        goal = outgoing.waypoint(Header(frame_id="base_link"), (5, 0), 0)  # 9, 6 in the map
        stack.out["presca/goal"].publish(goal)
        stack.until("no camera_info")
        stack.dead = {"wheels"}
        stack.until(lambda: stack.active and stack.marks())
        heard |= {"info": stack.info, "mask": sorted(set(stack.mask.data)), "stops": {}}
        for part, words in {"cam/raw": "camera", "scan": "laser", "tf": "transform"}.items():
            stack.dead = {"wheels", part}
            stack.until(lambda words=words: words in stack.statuses[-1] and not stack.active)
            heard["stops"][part], stack.dead = stack.statuses[-1], {"wheels"}
            stack.until(lambda: stack.active)
        stack.node.destroy_subscription(stack.nav2)
        stack.until("nav2")
        stack.active = None
        stack.start_nav2()
        stack.until(lambda: stack.active)

        stack.time_s, stack.poses, before = 20.0, [], len(stack.goals)
        stack.aborts, stack.dead = 1, set()
        stack.until(lambda: len(stack.goals) > before and stack.pose[0] > 4.7)
        heard["exit"], heard["left_driving"] = stack.interrupt(), bool(stack.active)

        heard["marks"], stack.mask, stack.dead = stack.marks(), None, {"cam/raw"}
        stack.statuses.append("")
        stack.launch(folder)
        stack.until(lambda: "No camera frame" in stack.statuses[-1] and stack.mask)
        heard["marks_after_a_restart"], stack.dead = stack.marks(), set()
        stack.until(lambda: any("arrived" in each for each in stack.statuses) and not stack.active)
        heard["path"] = list(stack.path)

        far = outgoing.waypoint(Header(frame_id="map"), (11, 6), 0)
        stack.dead = {"wheels"}
        stack.out["presca/goal"].publish(far)
        stack.until(lambda: stack.active)
        stack.on_request(String(data=json.dumps({"name": "ab" * 16, "goal": [9, 9, 0, 1]})))
        stack.until("No goal")
        heard["another_client_drives"] = stack.active["name"] == "ab" * 16

        stack.active, stack.dead = None, set()
        stack.aborts, before = 99, len(stack.goals)
        stack.out["presca/goal"].publish(far)
        stack.until("It is stuck")
        heard |= {"tries": len(stack.goals) - before, "statuses": stack.statuses}
    finally:
        stack.process.kill()
    print(json.dumps(heard))


if __name__ == "__main__":
    main(sys.argv[1])
