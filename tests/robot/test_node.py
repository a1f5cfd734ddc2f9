"""The node as its own process, over real middleware. Discovery stays in a namespace's loopback."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from presca_jax.cli import main as cli
from tests.support import bags

ROS = Path(os.environ.get("PRESCA_ROS", Path(sys.prefix, "ros")))
ISOLATED = [
    "unshare",
    "--net",
    "--map-root-user",
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "-",
]


@pytest.mark.slow
def test_it_steers_answers_and_stops(tmp_path):
    if not (packages := next(ROS.glob("lib/*/site-packages"), None)):
        pytest.skip(f"no ROS 2 in {ROS}; `make test-slow` installs it")
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("no network namespace can be made here")
    real = Path(
        os.environ.get("PRESCA_DATA", Path(__file__).parents[3] / "shared/data"),
        "logs/intel.gfs.log",
    )
    log = real if real.exists() else bags.write_carmen(tmp_path / "drive.log")
    variables = {
        "PYTHONPATH": str(packages),
        "LD_LIBRARY_PATH": os.pathsep.join(map(str, [*packages.glob("*.libs"), *ROS.glob("lib*")])),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "AMENT_PREFIX_PATH": str(ROS),
        "ROS_HOME": str(tmp_path),
    }
    command = [*ISOLATED, sys.executable, Path(__file__).with_name("ros_peer.py"), log, "-5", "-15"]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    heard = json.loads(done.stdout)
    assert len(heard["waypoints"]) >= 3 and heard["exit"] == 0
    assert ["", "labels", "other_plan", "plan", "subgoals"] in heard["markers"]
    assert heard["why_not"][1].startswith("I would have preferred Subgoal")
    assert all(heard[service][0] for service in ("why_not", "correct", "stop"))
    assert not any("It failed" in status for status in heard["status"])


def test_without_ros_it_says_what_to_do(monkeypatch):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    with pytest.raises(SystemExit, match="Source your ROS"):
        cli.main(["ros", "--ros-args", "-r", "map:=other"])
