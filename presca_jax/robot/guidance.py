"""What a robot is told after an update, and the waypoint that takes it toward a place."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from presca_jax.navigation.maps.world import CELL_M, disc
from presca_jax.navigation.onboard import ways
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


def toward(
    task: ways.Task, found: ways.Ways, end: np.ndarray, face: Point, reason: str, least_m: float
) -> Guidance:
    """To the last free place on the way to `end` or, if that is too near, to one beside it."""
    grid, outlook = task.grid, found.outlook
    route = ways.until_hidden(task, outlook.route(end))
    around = end + disc(least_m / CELL_M + 6)
    around = around[outlook.reaches(around)]
    around = around[grid.in_sight(route[0], around)]
    cells = np.concatenate([route[::-1], around[np.argsort(np.hypot(*(around - end).T))]])
    points, is_free = grid.free_points(cells)
    usable = np.flatnonzero(is_free & (np.linalg.norm(points - task.here, axis=1) >= least_m))
    if not len(usable):
        return Guidance("waiting", "Too little is known around the robot. Turn it, to look.")
    best, way = points[usable[0]], grid.metres(outlook.route(cells[usable[0]]))
    ahead = np.subtract(face, best) if math.dist(face, best) > CELL_M / 2 else best - way[-4:][0]
    heading = math.atan2(ahead[1], ahead[0])
    return Guidance(
        "moving", reason, as_point(best), heading=heading, route=tuple(map(as_point, way))
    )


def as_point(xy: Any) -> Point:
    return float(xy[0]), float(xy[1])
