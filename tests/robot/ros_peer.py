"""Plays a mapper, nav2 and an operator to a node of its own, and prints what it heard as JSON.

test_node.py runs it in a network namespace: python ros_peer.py LOG GOAL_X GOAL_Y
"""

import json
import signal
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path

import rclpy
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import OccupancyGrid
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from presca_jax.navigation.logs.drive import open_drive
from presca_jax.navigation.onboard.mapper import Mapper
from presca_jax.ros import outgoing

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
HEADER = Header(frame_id="map")


def main(log, goal):
    rclpy.init()
    peer, heard = rclpy.create_node("peer"), {"waypoints": [], "markers": [], "status": []}
    for kind, topic, key, part in (
        (PoseStamped, "goal_pose", "waypoints", lambda m: (m.pose.position.x, m.pose.position.y)),
        (
            MarkerArray,
            "presca/markers",
            "markers",
            lambda m: sorted({each.ns for each in m.markers}),
        ),
        (String, "presca/status", "status", lambda m: m.data),
    ):

        def keep(message, *, key=key, part=part):
            heard[key].append(part(message))

        peer.create_subscription(
            kind,
            topic,
            lambda message, /, keep=keep: keep(message),
            LATCHED if kind is String else 10,
        )
    maps = peer.create_publisher(OccupancyGrid, "slam_map", LATCHED)
    poses = peer.create_publisher(PoseWithCovarianceStamped, "pose", LATCHED)
    goals = peer.create_publisher(PoseStamped, "presca/goal", 1)

    def until(condition, repeat=lambda: None):
        deadline = time.monotonic() + 150
        while not condition():
            assert time.monotonic() < deadline and node.poll() is None, heard
            repeat()
            rclpy.spin_once(peer, timeout_sec=0.05)

    def says(words):
        return lambda: heard["status"] and words in heard["status"][-1]

    def call(name):
        until((client := peer.create_client(Trigger, f"presca/{name}")).service_is_ready)
        until((reply := client.call_async(Trigger.Request())).done)
        heard[name] = reply.result().success, reply.result().message

    with open_drive(log) as drive:
        moments = [
            (outgoing.mask(HEADER, *grid), scan.pose)
            for scan, grid in islice(drive.updates(Mapper()), 9, 30, 10)
        ]
    target, here = PoseStamped(header=HEADER), PoseWithCovarianceStamped(header=HEADER)
    target.pose.position, here.pose.pose.position = map(outgoing._point, (goal, moments[0][1]))
    maps.publish(moments[0][0]), poses.publish(here)  # before the node exists
    flags = [
        "--pose_topic=pose",
        "--set=period_s=0.2",
        "--set=stale_s=100",
        "--ros-args",
        "-r",
        "map:=slam_map",
    ]
    node = subprocess.Popen([sys.executable, "-m", "presca_jax", "ros", *flags], stdout=sys.stderr)
    try:
        until(says("No goal"))
        until(goals.get_subscription_count)
        goals.publish(target)
        for grid, pose in moments:
            here.pose.pose.position, count = outgoing._point(pose), len(heard["waypoints"])
            maps.publish(grid)
            until(lambda count=count: len(heard["waypoints"]) > count, lambda: poses.publish(here))
        call("why_not")
        until(lambda: "other_plan" in heard["markers"][-1])
        call("correct")
        until(says("sent to"))
        maps.publish(OccupancyGrid(header=HEADER))
        until(lambda: says("The map is empty")() and heard["waypoints"][-1] == tuple(pose[:2]))
        call("stop")
    finally:
        node.send_signal(signal.SIGINT)
        heard["exit"] = node.wait(60)
    print(json.dumps(heard))


if __name__ == "__main__":
    main(Path(sys.argv[1]), tuple(map(float, sys.argv[2:])))
