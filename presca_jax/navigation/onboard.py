"""The planner on a real robot: one decision from an observed grid, with no simulator."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial
from jaxtyping import Array, Bool, Float, Int

from presca_jax.errors import PrescaError
from presca_jax.navigation.learning.checkpoint import Checkpoint
from presca_jax.navigation.maps.grid_map import GridMap
from presca_jax.navigation.maps.world import CELL_M, FLOOR, RADIUS_M, SIDES, WALL, dilate, to_cells
from presca_jax.navigation.planning import decision
from presca_jax.navigation.planning.decision import Beliefs
from presca_jax.navigation.planning.estimator import (
    Estimator,
    Inputs,
    View,
    centred_inputs,
    heading_of,
)
from presca_jax.navigation.planning.subgoals import capacities, robot_field, survey
from presca_jax.navigation.sim import fields
from presca_jax.navigation.sim.laser import RevealedMap

_OCCUPIED_FROM = 65
# Resampling keeps the greatest value, so a wall outranks an unknown cell, and that a free one.
_UNKNOWN = FLOOR + 1
# The unknown space laid around the grid and the goal, so that routes can pass outside the grid.
_MARGIN_CELLS = 32


class Subgoal(NamedTuple):
    x: float
    y: float
    p_success: float
    success_cost_m: float  # the whole cost from the subgoal to the goal
    exploration_cost_m: float
    robot_distance_m: float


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
    origin: tuple[float, float, float] = (0.0, 0.0, 0.0),
) -> Decision:
    """Where to go next, in the conventions of a ROS OccupancyGrid.

    `occupancy` is `[height, width]` with row 0 at `origin`: −1 is unknown, and 65 to 100 occupied.
    `pose` (x, y, yaw) and `goal` are in the map's frame. `panorama` is uint8 RGB, 360° by 90°, with
    the robot's heading in the middle. Every subgoal is judged from this one panorama.
    """
    occupancy, config = np.asarray(occupancy), checkpoint.estimator.config
    if occupancy.ndim != 2 or not occupancy.size or not resolution > 0:
        raise PrescaError("Give the occupancy as [height, width], and a positive resolution.")
    if not ((occupancy >= -1) & (occupancy <= 100)).all():
        raise PrescaError("The occupancy must hold −1 (unknown) or 0 to 100.")
    materials = np.select([occupancy >= _OCCUPIED_FROM, occupancy < 0], [WALL, _UNKNOWN], FLOOR)
    grid = GridMap("the occupancy grid", materials[::-1].astype(np.uint8), resolution, origin)
    ends = [grid.file_cell(point, "world") for point in (pose[:2], goal)]
    here, there = ((np.array(ends) + 0.5) * resolution // CELL_M).astype(int)
    cells, shift = _surround(grid.simulated, np.array([here, there]))
    here, there = here + shift, there + shift
    if cells[*here] != FLOOR:
        raise PrescaError(f"The pose {pose[0]:g},{pose[1]:g} is not in observed free space.")

    image = _network_image(panorama, config.width, config.height)
    heading = pose[2] - origin[2] + math.pi / 2
    beliefs, in_reach = jax.device_get(
        _decide(checkpoint.estimator, cells, here, there, image, heading)
    )
    if in_reach:
        return Decision((), None, goal)
    found = beliefs.subgoals
    if not found.valid.any():
        raise PrescaError(
            "The observed walls leave no way to the goal that keeps 0.25 m from them."
        )

    def in_metres(cell: np.ndarray) -> tuple[float, float]:
        x, y = grid.to_metres(grid.to_file_cells(cell - shift)).tolist()
        return x, y

    p, success, exploration = beliefs.properties.T
    costs = np.stack([found.goal_distance + success, exploration, found.robot_distance], 1) * CELL_M
    subgoals = tuple(
        Subgoal(*in_metres(found.centre[slot]), float(p[slot]), *costs[slot].tolist())
        for slot in np.flatnonzero(found.valid)
    )
    return Decision(subgoals, int(beliefs.chosen), in_metres(found.gate[beliefs.chosen]))


def _surround(cells: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The grid set in unknown space of a standard size that holds `places`, and its offset."""
    before = _MARGIN_CELLS - np.minimum(places.min(axis=0), 0)
    needed = before + np.maximum(places.max(axis=0), cells.shape) + _MARGIN_CELLS
    if needed.max() > SIDES[-1]:
        raise PrescaError(f"The grid and the goal span more than {SIDES[-1] * CELL_M:.0f} m.")
    after = np.array(SIDES)[np.searchsorted(SIDES, needed)] - before - cells.shape
    return np.pad(cells, np.stack([before, after], axis=1), constant_values=_UNKNOWN), before


def _network_image(panorama: np.ndarray, width: int, height: int) -> np.ndarray:
    from PIL import Image

    panorama = np.asarray(panorama)
    if panorama.dtype != np.uint8 or panorama.ndim != 3 or panorama.shape[2] != 3:
        raise PrescaError("The panorama must be a uint8 array of [height, width, 3].")
    resized = Image.fromarray(panorama).resize((width, height), Image.Resampling.BOX)
    return np.asarray(resized, np.float32)[:, ::-1] / 255


@jax.jit
def _decide(
    estimator: Estimator,
    cells: Int[Array, "rows cols"],
    here: Int[Array, "2"],
    goal: Int[Array, "2"],
    image: Float[Array, "height width 3"],
    heading: float,
) -> tuple[Beliefs, Bool[Array, ""]]:
    revealed = RevealedMap(cells != _UNKNOWN, dilate(cells == WALL, to_cells(RADIUS_M)))
    from_robot, position = robot_field(revealed, here), here.astype(jnp.float32)

    def look(view: View) -> Inputs:
        columns = jnp.round((heading - heading_of(view)) / (2 * np.pi) * image.shape[1])
        centred = jnp.roll(image, columns.astype(jnp.int32), axis=1)
        return centred_inputs(centred, goal, view)

    blank = decision.no_beliefs(capacities(cells.shape)[0], estimator.config)
    found = survey(revealed, from_robot, goal)
    beliefs = decision.estimate(
        estimator,
        Partial(look),
        decision.carry_over(blank, found.subgoals, position, revealed, goal),
    )
    chosen = decision.least_expected_cost(beliefs, found.known_space)
    return beliefs._replace(chosen=chosen), fields.read(from_robot, goal) < fields.far()
