"""`choose_subgoal`: one decision from an observed grid and a panorama, with no memory."""

import math
from typing import NamedTuple

import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.learning.checkpoint import Checkpoint
from presca_jax.navigation.maps.world import CELL_M
from presca_jax.navigation.onboard import ways
from presca_jax.navigation.onboard.ground import GroundMarks, panorama_projection
from presca_jax.navigation.onboard.lookout import SIDES, Lookout, Panorama
from presca_jax.navigation.onboard.occupancy import SeenGrid
from presca_jax.navigation.onboard.ways import Subgoal

_OCCUPIED_FROM, _BLIND_M = 65, 0.35
_HALF_A_WALL_M = 0.005  # so that on a 0.1 m grid, the same cells have room as in the simulator


class Decision(NamedTuple):
    subgoals: tuple[Subgoal, ...]
    chosen: int | None  # None when a known route reaches the goal
    waypoint: tuple[float, float]  # a point in known free space to drive to


def choose_subgoal(
    checkpoint: Checkpoint,
    occupancy: np.ndarray,
    panorama: np.ndarray,
    *,
    pose: tuple[float, float, float],
    goal: tuple[float, float],
    resolution: float,
    origin: tuple[float, ...] = (0.0, 0.0, 0.0),
) -> Decision:
    """Where to go next, in the conventions of a ROS OccupancyGrid. `Navigator` remembers more.

    `occupancy` is `[height, width]` with row 0 at `origin`: −1 is unknown, and 65 to 100 occupied.
    `pose` (x, y, yaw) and `goal` are in the map's frame. `panorama` is uint8 RGB, 360° by 90°, with
    the robot's heading in the middle. Every subgoal, and any floor to avoid, is judged from it.
    """
    (estimator, robot, avoid), here = checkpoint, (pose[0], pose[1])
    grid, panorama = SeenGrid(occupancy, resolution, origin, _OCCUPIED_FROM), np.asarray(panorama)
    for point in (here, goal):
        if not all(abs(value) < 1e9 for value in point):
            raise PrescaError(f"{point[0]:g},{point[1]:g} is not a place on the occupancy grid.")
    span = np.ptp([(0, 0), grid.wall.shape, *grid.cells_of([here, goal])], axis=0)
    if span.max() > SIDES[-1] - 32:
        raise PrescaError(f"The grid and the goal span more than {SIDES[-1] * CELL_M:.0f} m.")
    if grid.stand_at(here, _BLIND_M):
        raise PrescaError(f"The pose {pose[0]:g},{pose[1]:g} is not in observed free space.")
    image = _network_image(panorama, estimator.config.width, estimator.config.height)
    pose = *here, pose[2] if math.isfinite(pose[2]) else 0.0

    task = ways.Task(grid, here, goal, [robot.radius_m - _HALF_A_WALL_M])
    if avoid:
        marks = GroundMarks(dict(zip(avoid.names, avoid.classifiers, strict=True)))
        marks.see(panorama, panorama_projection(pose, panorama.shape), np.array(here), grid)
        task = task._replace(avoided=marks.points(*avoid.names))
    seen = (
        Panorama(image, pose[2] - grid.yaw + math.pi / 2) if estimator.config.has_camera else None
    )
    found = ways.find_ways(Lookout(estimator, patient=True), task, seen)
    if isinstance(found, str):
        raise PrescaError(
            f"The observed walls leave no way to the goal that keeps {robot.radius_m:g} m "
            "from them."
        )
    outlook, subgoals, chosen, end = found.outlook, (), None, found.target
    if not outlook.goal_in_reach:
        which, every = ways.shortlisted(outlook.properties), np.arange(len(outlook.properties))
        chosen = int(
            which[ways.costs_of(outlook.properties[which], outlook.distances(which)).argmin()]
        )
        subgoals = tuple(ways.described(grid, outlook, every, outlook.properties))  # type: ignore[assignment]
        end = outlook.gate(chosen)
    route = ways.until_hidden(task, outlook.route(end))
    if outlook.goal_in_reach and (route[-1] == end).all():
        return Decision((), None, goal)
    points, is_free = grid.free_points(route)
    x, y = points[np.flatnonzero(is_free)[-1] if is_free.any() else -1].tolist()
    return Decision(subgoals, chosen, (x, y))


def _network_image(panorama: np.ndarray, width: int, height: int) -> np.ndarray:
    from PIL import Image

    if panorama.dtype != np.uint8 or panorama.ndim != 3 or panorama.shape[2] != 3:
        raise PrescaError("The panorama must be a uint8 array of [height, width, 3].")
    resized = Image.fromarray(panorama).resize((width, height), Image.Resampling.BOX)
    return np.asarray(resized, np.float32)[:, ::-1] / 255
