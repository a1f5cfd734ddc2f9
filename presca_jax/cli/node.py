"""Starts the ROS 2 node, and the page that attaches to it."""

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
        Flag("page", 'serve the "why not?" page too', is_switch=True),
        *ADDRESS,
    ),
)


def run_node(settings: dict[str, Any], workdir: str | None, ros_arguments: Sequence[str]) -> str:
    from presca_jax.robot.controller import Controller
    from presca_jax.ros.config import NodeConfig
    from presca_jax.runs.config import build
    from presca_jax.runs.jobs import cache_compilations

    has_page = str(settings.get("page")).lower() == "true"
    address = take_address(settings) if has_page else None
    config = build(NodeConfig, settings)
    cache_compilations()
    controller = Controller(config.robot())
    try:
        from presca_jax.ros.node import spin
    except ImportError as error:
        raise PrescaError(
            f"The node needs ROS 2, and cannot import {error.name}. Source your ROS's setup.bash, "
            "and install presca_jax for the same Python."
        ) from error
    controller.navigator.prepare()
    if address:
        from presca_jax.web.live import attach

        attach(controller, address, Path(workdir or "runs/ros"))
    spin(controller, config, ros_arguments)
    return "Stopped."
