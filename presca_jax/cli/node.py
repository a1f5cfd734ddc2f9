"""Starts the ROS 2 node, and the page that attaches to it."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from presca_jax.cli.command import ADDRESS, Command, Flag
from presca_jax.cli.navigation import ON_BOARD
from presca_jax.cli.pages import take_address
from presca_jax.errors import PrescaError

ROS = Command(
    "ros",
    "steer a real robot, as a ROS 2 node beside nav2; ROS's own flags follow --ros-args",
    (
        *ON_BOARD,
        Flag("pose_topic", "a PoseWithCovarianceStamped to read in place of TF"),
        Flag("namespace", "the node's, with or without a slash"),
        Flag("params_file", "a ROS parameters file, which may hold any setting"),
        Flag("use_sim_time", "true or false: ROS's parameter"),
        Flag("flags", "more flags in one string, as a launch file passes them"),
        Flag("page", 'serve the "why not?" page too', is_switch=True),
        *ADDRESS,
    ),
)


def split_arguments(argv: Sequence[str]) -> tuple[list[str], list[str]]:
    """Ours and ROS's. A launch file passes each of its arguments whole, and even if it is empty."""

    def split(words: Sequence[str]) -> tuple[list[str], list[str]]:
        at = words.index("--ros-args") if "--ros-args" in words else len(words)
        return list(words[:at]), list(words[at:])

    given, for_ros = split(argv)
    own = list[str]()
    for word in (each for each in given if each and not re.fullmatch(r"--\w+=", each)):
        try:
            more = split(shlex.split(word[8:])) if word.startswith("--flags=") else ([word], [])
        except ValueError as error:
            raise PrescaError(f"Cannot read {word}: {error}.") from error
        own, for_ros = own + more[0], more[1] + for_ros  # of two remappings, the first holds
    return own, for_ros


def run_node(settings: dict[str, Any], workdir: str | None, ros_arguments: Sequence[str]) -> str:
    from presca_jax.robot.controller import Controller
    from presca_jax.ros.config import NodeConfig
    from presca_jax.runs.config import build
    from presca_jax.runs.jobs import cache_compilations

    try:
        from presca_jax.ros import node as ros
    except ImportError as error:
        own = {key: value for key, value in settings.items() if key in NodeConfig.__struct_fields__}
        build(NodeConfig, own).robot()  # so that the settings can be checked where there is no ROS
        raise PrescaError(
            f"The node needs ROS 2, and cannot import {error.name}. Source your ROS's setup.bash, "
            "and install presca_jax for the same Python."
        ) from error
    with ros.started([*_ros_flags(settings), *ros_arguments]) as node:
        settings = ros.settings_of(node) | settings
        address = take_address(settings) if str(settings.get("page")).lower() == "true" else None
        config = build(NodeConfig, settings)
        cache_compilations()
        controller = Controller(config.robot())
        controller.navigator.prepare()
        folder = Path(workdir or f"runs/ros{node.get_namespace()}")
        running = ros.PrescaNode(node, controller, config, folder / "navigator")
        if address:
            from presca_jax.web.live import attach

            attach(controller, address, folder)
        running.spin()
    return "Stopped."


def _ros_flags(settings: dict[str, Any]) -> list[str]:
    """Takes them out of the settings."""
    flags = ["--ros-args"]
    if namespace := str(settings.pop("namespace", "")).strip("/"):
        flags += ["-r", f"__ns:=/{namespace}"]
    if path := settings.pop("params_file", None):
        if not Path(path).is_file():
            raise PrescaError(f"The parameters file {path} does not exist.")
        flags += ["--params-file", str(path)]
    if is_simulated := settings.pop("use_sim_time", None):
        flags += ["-p", f"use_sim_time:={str(is_simulated).lower()}"]
    return flags
