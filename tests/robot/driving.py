"""What the tests of `Navigator` share."""

import jax
import numpy as np

from presca_jax.navigation import Camera, load_checkpoint
from presca_jax.navigation.maps.floor_view import SIDE_PX
from presca_jax.navigation.terrain.avoidance import AvoidedTerrain
from tests.support import grids
from tests.support.blind_planner import Raster

FLOORS = load_checkpoint("floors")
CAMERA = Camera(320, 240, [300, 0, 159.5, 0, 300, -0.5, 0, 0, 1])
ALONG_X = (-0.5, 0.5, -0.5, 0.5)  # a level camera's turn


@jax.tree_util.register_static
class IsRed:
    kind = "red"

    def to_arrays(self):
        return {"nothing": np.zeros(1)}

    @classmethod
    def from_arrays(cls, _):
        return cls()

    def __call__(self, view):
        return view[SIDE_PX // 2, SIDE_PX // 2, 0] > 200


SHUNS_RED = FLOORS._replace(avoid=AvoidedTerrain((IsRed(),), ("on_rug",)))


def floor_frame(red_rows=slice(0)):
    """From 1 m up, row r shows the floor 300 / r metres ahead."""
    frame = np.random.default_rng(0).integers(80, 140, (240, 320, 3), np.uint8)
    frame[red_rows] = 255, 0, 0
    return frame


def update(robot, grid, pose=(6, 6, 0), goal=(15, 6), **more):
    return robot.update(grid, pose=pose, goal=goal, **{"resolution": grids.RESOLUTION} | more)


def zone(*boxes, size=(16, 12)):
    """Each box is a span of x and one of y."""
    mask = np.zeros_like(grids.blank(*size), bool)
    for x, y in boxes:
        grids.fill(mask, x, y, True)
    return Raster(mask, grids.RESOLUTION)


def save_zone(path, x, y):
    return zone((x, y)).save(path)


def driven(robot, grid, pose, goal, see=lambda x, y: None):
    """In straight lines to each waypoint, as a local planner that knows of no zone would."""
    path = [np.array(pose[:2], float)]
    while len(path) < 900:
        see(*path[-1])
        if (found := update(robot, grid, (*path[-1], 0), goal)).status != "moving":
            break
        step = np.subtract(found.waypoint, path[-1])
        step *= min(1, 0.3 / np.linalg.norm(step))
        path += [path[-1] + step * share for share in (1 / 3, 2 / 3, 1)]
    return found, np.array(path).T
