"""What a robot is told after an update."""

from typing import Any, Literal, NamedTuple

from presca_jax.navigation.onboard.occupancy import Point


class TrackedSubgoal(NamedTuple):
    x: float
    y: float
    p_success: float
    success_cost_m: float  # the whole cost from the subgoal to the goal
    exploration_cost_m: float
    robot_distance_m: float
    id: int  # stays the same from update to update


class Guidance(NamedTuple):
    """What `Navigator.update` decided. Places are x and y in the map's frame."""

    status: Literal["moving", "arrived", "waiting", "no_way"]
    reason: str
    waypoint: Point | None = None  # in known free space; None unless it is moving or has arrived
    chosen: int | None = None  # None when a known route reaches the goal
    subgoals: tuple[TrackedSubgoal, ...] = ()  # the twelve or fewer that it planned over
    heading: float = 0.0  # the yaw in which to face at the waypoint
    route: tuple[Point, ...] = ()  # a way to the waypoint that has room for the robot


def as_point(xy: Any) -> Point:
    return float(xy[0]), float(xy[1])
