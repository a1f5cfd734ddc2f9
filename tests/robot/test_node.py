"""The node as its own process, over real middleware. Discovery stays in a namespace's loopback."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from presca_jax.cli import main as cli
from presca_jax.cli import node
from presca_jax.ros.liveness import Heartbeat
from tests.robot.driving import save_red_concept
from tests.support import bags

ROS = Path(os.environ.get("PRESCA_ROS", Path(sys.prefix, "ros")))
ROOT = Path(__file__).parents[2]
ISOLATED = [
    "unshare",
    "--net",
    "--map-root-user",
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "-",
]


def played(peer, tmp_path, *arguments, stand_ins=()):
    if not (packages := next(ROS.glob("lib/*/site-packages"), None)):
        pytest.skip(f"no ROS 2 in {ROS}; `make test-slow` installs it")
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("no network namespace can be made here")
    variables = {
        "PYTHONPATH": os.pathsep.join(map(str, [packages, ROOT, *stand_ins])),
        "LD_LIBRARY_PATH": os.pathsep.join(map(str, [*packages.glob("*.libs"), *ROS.glob("lib*")])),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "AMENT_PREFIX_PATH": str(ROS),
        "ROS_HOME": str(tmp_path),
    }
    command = [*ISOLATED, sys.executable, Path(__file__).with_name(peer), *arguments]
    done = subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, cwd=tmp_path
    )
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return json.loads(done.stdout)


@pytest.mark.slow
def test_it_steers_another_local_planner_answers_and_stops(tmp_path):
    real = Path(os.environ.get("PRESCA_DATA", ROOT.parent / "shared/data"), "logs/intel.gfs.log")
    log = real.absolute() if real.exists() else bags.write_carmen(tmp_path / "drive.log")
    heard = played("ros_peer.py", tmp_path, log, "-5", "-15")
    assert len(heard["waypoints"]) >= 3 and heard["exit"] == 0
    assert ["", "labels", "other_plan", "plan", "subgoals"] in heard["markers"]
    assert heard["why_not"][1].startswith("I chose the ")
    assert all(heard[service][0] for service in ("why_not", "correct", "stop"))
    assert not any("It failed" in status for status in heard["status"])


@pytest.mark.slow
def test_from_its_launch_file_it_drives_nav2_through_faults_and_a_restart(tmp_path):
    save_red_concept(tmp_path / "words", "rug")
    example = (ROOT / "ros/presca_ros/config/presca.yaml").read_text()
    settings = "      frame_s: 2.5\n      patience_s: 200\n    stale_s: 2\n    period_s: 0.15\n"
    (tmp_path / "presca.yaml").write_text(example + settings)
    heard = played("ros_stack.py", tmp_path, tmp_path, stand_ins=[ROOT / "tests/support/ros"])
    topic = "/robot1/presca/keepout_mask"
    assert heard["info"] == {"type": 0, "filter_mask_topic": topic, "base": 0, "multiplier": 1}
    assert set(heard["mask"]) <= {-1, 100} and "over 2.5 s" in heard["stops"]["cam/raw"]
    assert heard["exit"] == 0 and not heard["left_driving"] and heard["another_client_drives"]
    assert heard["marks_after_a_restart"] >= heard["marks"] > 20
    x, y = np.transpose(heard["path"])
    assert x[-1] > 8.4 and not ((abs(x - 6.5) < 0.6) & (abs(y - 6) < 0.7)).any()
    assert 1 < heard["tries"] < 14 and not any("It failed" in each for each in heard["statuses"])


def test_a_launch_file_s_arguments_come_whole_and_may_be_empty():
    given = ["ros", "--checkpoint=", "", "--flags=--prefer='avoid a' --ros-args -r a:=b"]
    assert node.split_arguments([*given, "--ros-args", "-r", "a:=c"]) == (
        ["ros", "--prefer=avoid a"],
        ["--ros-args", "-r", "a:=b", "--ros-args", "-r", "a:=c"],
    )


def test_a_topic_is_missed_only_if_it_came_regularly():
    once, regular = Heartbeat(5, may_rest=False), Heartbeat(5, may_rest=False)
    for time_s in range(0, 25, 5):
        once.hear(time_s, "one stamp"), regular.hear(time_s)
    assert not once.silence_s(1000, True) and not regular.silence_s(39, False)
    assert regular.silence_s(41, False) == regular.silence_s(1000, False) == 20


def test_a_pose_is_stale_only_while_driving_and_is_tried_again():
    (poses := Heartbeat(5, may_rest=True, is_needed=True)).hear(0)
    moments = (100, False), (104, True), (106, True), (120, False), (140, False)
    assert [poses.silence_s(*each) for each in moments] == [0, 0, 5, 5, 0]


def test_without_ros_it_says_what_to_do(monkeypatch):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    with pytest.raises(SystemExit, match="Source your ROS"):
        cli.main(["ros", "--ros-args", "-r", "map:=other"])
