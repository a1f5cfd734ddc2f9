"""The messages that the node publishes."""

import array
import math
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, PoseStamped
from matplotlib.colors import to_rgba
from nav_msgs.msg import OccupancyGrid
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from presca_jax.navigation.drawing.colours import BLUE, FRONTIER, INK, ORANGE
from presca_jax.robot.answers import Answer
from presca_jax.robot.guidance import Guidance


def waypoint(header: Header, place: Any, heading: float) -> PoseStamped:
    message = PoseStamped(header=header)
    message.pose.position = _point(place)
    turn = message.pose.orientation
    turn.z, turn.w = math.sin(heading / 2), math.cos(heading / 2)
    return message


def markers(header: Header, decision: Guidance, answer: Answer | None) -> MarkerArray:
    """The subgoals with their ids and chances, the robot's way, and the one last asked about."""
    listed = [Marker(header=header, action=Marker.DELETEALL)]

    def add(name: str, number: int, kind: int, colour: str, size: float) -> Marker:
        rgba = ColorRGBA(**dict(zip("rgba", map(float, to_rgba(colour)), strict=True)))
        listed.append(marker := Marker(header=header, ns=name, id=number, type=kind, color=rgba))
        marker.scale.x = marker.scale.y = marker.scale.z = size
        marker.pose.orientation.w = 1.0
        return marker

    for index, subgoal in enumerate(decision.subgoals):
        colour = BLUE if index == decision.chosen else FRONTIER
        add("subgoals", subgoal.id, Marker.SPHERE, colour, 0.3).pose.position = _point(subgoal)
        label = add("labels", subgoal.id, Marker.TEXT_VIEW_FACING, INK, 0.4)
        label.pose.position, label.text = (
            _point(subgoal, 0.5),
            f"{subgoal.id}:{subgoal.p_success:.0%}",
        )
    for name, colour, route in (
        ("plan", BLUE, decision.route),
        ("other_plan", ORANGE, answer.route if answer else ()),
    ):
        if len(route) > 1:
            add(name, 0, Marker.LINE_STRIP, colour, 0.06).points = list(map(_point, route))
    return MarkerArray(markers=listed)


def mask(header: Header, values: np.ndarray, resolution: float, origin: Any) -> OccupancyGrid:
    message = OccupancyGrid(header=header, data=array.array("b", values.tobytes()))
    message.info.height, message.info.width = values.shape
    message.info.resolution, message.info.origin.position = resolution, _point(origin)
    message.info.origin.orientation.w = 1.0
    return message


def _point(place: Any, z: float = 0.0) -> Point:
    return Point(x=float(place[0]), y=float(place[1]), z=z)
