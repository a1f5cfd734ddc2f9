"""What the tests of `Navigator` share."""

import jax
import numpy as np

from presca_jax.concepts.concept import RECORDED, Concept, Examples
from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.navigation import Camera, load_checkpoint
from presca_jax.navigation.maps.floor_view import SIDE_PX
from presca_jax.navigation.onboard.camera import as_matrix
from presca_jax.navigation.terrain.avoidance import AvoidedTerrain
from tests.support import grids
from tests.support.blind_planner import Raster

FLOORS = load_checkpoint("floors")
CAMERA = Camera(320, 240, [300, 0, 159.5, 0, 300, -0.5, 0, 0, 1])
WIDE = Camera(160, 120, [60.0, 0, 79.5, 0, 60, -0.5, 0, 0, 1])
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


def save_red_concept(folder, name):
    examples = Examples(np.zeros((1, SIDE_PX, SIDE_PX, 3), np.uint8), *np.zeros((2, 1), bool))
    Vocabulary(folder).add(Concept(name, IsRed(), examples, RECORDED, "", {}))


def floor_frame(red_rows=slice(0)):
    """From 1 m up, row r shows the floor 300 / r metres ahead."""
    frame = np.random.default_rng(0).integers(80, 140, (240, 320, 3), np.uint8)
    frame[red_rows] = 255, 0, 0
    return frame


def eye_at(x, y, yaw):
    """A level camera, 1 m up."""
    base = as_matrix((x, y, 0, 0, 0, np.sin(yaw / 2), np.cos(yaw / 2)))
    return base @ as_matrix((0, 0, 1, *ALONG_X))


def view_of(pose, rug=((0, 0), (0, 0))):
    """What `WIDE` shows from there, of a floor with a red rug over these spans of x and y."""
    rows, columns = np.indices((120, 160))
    ahead, (cos, sin) = 60 / (rows + 0.5), (np.cos(pose[2]), np.sin(pose[2]))
    floor = np.dstack([ahead, ahead * (79.5 - columns) / 60]) @ [[cos, sin], [-sin, cos]] + pose[:2]
    frame, (low, high) = floor_frame()[:120, :160], np.transpose(rug)
    frame[((floor > low) & (floor < high)).all(axis=-1)] = 255, 0, 0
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
