"""Two generators of out-of-date plans, and the doors of a floor. Grids are true on walls."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage

from presca_jax.navigation.maps.world import CELL_M

_WAYS = np.array([(1, 0), (1, 1), (0, 1), (-1, 1)]) / np.sqrt([[1], [2], [1], [2]])
_FURNITURE_M = 3.0


class Door(NamedTuple):
    middle: np.ndarray
    along: np.ndarray  # from the middle to a little way into one post

    def shut(self, walls: np.ndarray) -> None:
        posts = self.middle + np.outer([-1, 1], self.along)
        first, last = posts.round().astype(int)[:, ::-1].tolist()
        cv2.line(walls.view(np.uint8), first, last, 1, 2)


def doors_of(walls: np.ndarray) -> list[Door]:
    """Gaps of 0.6 to 1.6 m, with more room on both sides."""
    room = ndimage.distance_transform_edt(~walls)
    cells = np.argwhere((room >= 3) & (room <= 8))
    own, found = room[*cells.T], np.full(walls.shape, -1)

    def at(offset: np.ndarray) -> np.ndarray:
        return ndimage.map_coordinates(room, (cells + offset).T, order=1)

    for number, (through, along) in enumerate(zip(_WAYS, np.roll(_WAYS, 2, axis=0), strict=True)):
        opens = np.minimum(at(6 * through), at(-6 * through)) >= own + 1.2
        reach = own[:, None] * along
        found[*cells[opens & (np.maximum(at(reach), at(-reach)) < 1.2)].T] = number
    labels, count = ndimage.label(ndimage.maximum_filter(found >= 0, 7))
    middles = ndimage.maximum_position(room * (found >= 0), labels, range(1, count + 1))
    return [Door(np.array(at), (room[at] + 2) * _WAYS[found[at] - 2]) for at in middles]


def for_design(walls: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Doors come and go, and the plan is shifted, turned and scaled. Designs were chosen on these.

    It is given the floor before that was furnished.
    """
    plan, doors = walls.copy(), doors_of(walls)
    changes = max(2, round(0.12 * len(doors)))
    for row, col in _in_thin_walls(walls, random, changes):
        plan[max(row - 5, 0) : row + 5, max(col - 5, 0) : col + 5] = False
    for number in random.permutation(len(doors))[:changes]:
        doors[number].shut(plan)
    turn, scale = np.radians(random.uniform(-3, 3)), 1 + random.uniform(-0.03, 0.03)
    linear = scale * np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    return _redrawn(plan, linear, random.uniform(-4, 4, (2, 1, 1)))


def for_scoring(walls: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Free-standing furniture goes, as do stretches of wall. Partitions and shut doors are added,
    and the sheet is stretched unevenly and bent, like a photograph of one."""
    labels, _ = ndimage.label(walls, np.ones((3, 3)))
    sides = [max(s.stop - s.start for s in box) for box in ndimage.find_objects(labels)]
    plan = np.append(False, np.array(sides) * CELL_M > _FURNITURE_M)[labels]
    doors, thin = doors_of(plan), plan & ~ndimage.binary_opening(plan, np.ones((7, 7)))
    changes = max(2, round(0.1 * len(doors)))
    for row, col in _in_thin_walls(plan, random, changes):
        half = random.integers(5, 13)
        box = slice(max(row - half, 0), row + half), slice(max(col - half, 0), col + half)
        plan[box] &= ~thin[box]
    for door in doors:
        if random.random() < 0.08:
            door.shut(plan)
    for place in random.choice(np.argwhere(~plan), changes // 3 + 1):
        Door(place, random.uniform(10, 25) * _WAYS[2 * random.integers(2)]).shut(plan)
    turn = np.radians(random.normal(0, 2))
    linear = np.diag(1 + random.normal(0, 0.015) + random.normal(0, 0.01, 2))
    linear = linear @ [[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]
    knots = random.normal(0, 1.2, (2, *(np.array(walls.shape) // 250 + 2)))
    bends = [cv2.resize(each, walls.shape[::-1], interpolation=cv2.INTER_CUBIC) for each in knots]
    return _redrawn(plan, linear, np.array(bends) + random.normal(0, 3, (2, 1, 1)))


def _in_thin_walls(walls: np.ndarray, random: np.random.Generator, count: int) -> np.ndarray:
    """Cells of walls that have free space on both sides."""
    between = [~np.roll(walls, 4, axis) & ~np.roll(walls, -4, axis) for axis in (0, 1)]
    return random.permutation(np.argwhere(walls & (between[0] ^ between[1])))[:count]


def _redrawn(plan: np.ndarray, linear: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """About the middle of the building."""
    middle = np.argwhere(~plan).mean(axis=0)[:, None, None]
    places = np.tensordot(linear, np.indices(plan.shape) - middle, 1) + middle + offsets
    return ndimage.map_coordinates(plan.astype(np.float32), places, order=1, cval=1.0) > 0.4
