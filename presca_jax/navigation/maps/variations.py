"""A floor plan as a robot might meet it: at any angle and scale, furnished, and raggedly mapped."""

import math

import numpy as np

from presca_jax.navigation.maps.world import CLUTTER, FLOOR, WALL

CANVAS = 1024
_MARGIN = 32  # solid cells on every side, so that the array's edge is never met
_SCALES = (0.8, 1.3)
_TURNED, _FURNISHED, _RAGGED = 0.5, 0.55, 0.3
# Least and greatest sides in cells, and how many may be tried on 100 m²: cupboards, desks, chairs.
_FURNITURE = (((4, 8), (8, 25), 12), ((7, 12), (12, 22), 12), ((3, 6), (3, 6), 16))
_AISLE = 8
_GROUNDS, _DOORS = (15, 90), (5, 9)  # in cells: how far the outdoors reaches, and half a door
_OUTER_WALL, _MOST_DOORS = 3, 12


def vary(
    floor: np.ndarray, random: np.random.Generator, least_scale: float = 0.0, outdoors: bool = False
) -> np.ndarray:
    """A square of `CANVAS` cells. Of a floor that is too large, it holds a random part."""
    scale = max(math.exp(random.uniform(*np.log(_SCALES))), least_scale)
    angle = 90 * random.integers(4) + random.uniform(0, 90) * (random.random() < _TURNED)
    cells = _turned(floor[:: random.choice([1, -1])], scale, angle)
    room = CANVAS - 2 * _MARGIN
    top, left = (random.integers(max(side - room, 0) + 1) for side in cells.shape)
    cells = cells[top : top + room, left : left + room]
    if random.random() < _FURNISHED and not (floor == CLUTTER).any():
        furnish(cells, random)
    if outdoors:
        cells = with_outdoors(cells, random, room)
    if random.random() < _RAGGED:
        roughen(cells, random)
    padding = [(_MARGIN, CANVAS - _MARGIN - side) for side in cells.shape]
    return np.pad(cells, padding, constant_values=WALL)


def furnish(cells: np.ndarray, random: np.random.Generator) -> None:
    """Puts furniture on the floor and against single walls, in place. It leaves aisles."""
    free, density = np.argwhere(cells < WALL), random.uniform(0.3, 2.5)
    for short, long, tries in _FURNITURE:
        count = int(len(free) / 1e4 * tries * density)
        places = free[random.integers(len(free), size=count)].tolist()
        sizes = np.stack([random.integers(*short, count), random.integers(*long, count)], axis=1)
        for (row, col), (tall, wide) in zip(places, random.permuted(sizes, axis=1), strict=True):
            if min(row, col) >= _AISLE:
                around = cells[
                    row - _AISLE : row + tall + _AISLE, col - _AISLE : col + wide + _AISLE
                ]
                _put(np.rot90(around, int(random.integers(4))))


def _put(around: np.ndarray) -> None:
    """A piece in the middle of `around`, or pushed up against an unbroken wall above it."""
    solid = around >= WALL
    if not solid.any():
        around[_AISLE:-_AISLE, _AISLE:-_AISLE] = CLUTTER
    elif not solid[_AISLE:].any():
        wall = np.flatnonzero(solid.any(axis=1))[-1]
        if solid[max(wall - 2, 0) : wall + 1].any(axis=0).all():
            around[wall + 1 : -_AISLE - 4, _AISLE:-_AISLE] = CLUTTER


def with_outdoors(cells: np.ndarray, random: np.random.Generator, side: int) -> np.ndarray:
    """The building in free grounds of at most `side` cells, with doors in its outer wall."""
    from scipy import ndimage

    spare = (side - np.array(cells.shape)) // 2
    cells = np.pad(
        cells, np.minimum(random.integers(*_GROUNDS, (2, 2)), spare[:, None]), constant_values=WALL
    )
    built = ndimage.maximum_filter(cells != WALL, 2 * _OUTER_WALL + 1)
    parts = ndimage.label(np.pad(~built, 1, constant_values=True))[0]
    outside = (parts == parts[0, 0])[1:-1, 1:-1]
    cells[outside] = FLOOR
    along = np.argwhere(ndimage.maximum_filter(outside, 3) & built)
    doors = random.integers(2, _MOST_DOORS + 1)
    for row, col in random.permutation(along)[:doors]:
        half = random.integers(*_DOORS)
        cells[max(row - half, 0) : row + half, max(col - half, 0) : col + half] = FLOOR
    return cells


def roughen(cells: np.ndarray, random: np.random.Generator) -> None:
    """Frays the walls and scatters specks, as mapping with a laser does, in place."""
    from scipy import ndimage

    solid = cells >= WALL
    beside = ndimage.maximum_filter(solid, 3) & ~solid
    noise = random.random(cells.shape, np.float32)
    frayed = beside & (noise < random.uniform(0.03, 0.25))
    cells[frayed | (noise > 1 - random.uniform(0, 8e-4))] = WALL


def _turned(floor: np.ndarray, scale: float, degrees: float) -> np.ndarray:
    """Cropped to its free space. A wall that is one cell thick stays closed."""
    from PIL import Image

    image = Image.fromarray(np.uint8(255) * (floor >= WALL))
    size = [max(1, round(side * scale)) for side in image.size]
    image = image.resize((size[0], size[1]), Image.Resampling.BILINEAR)
    image = image.rotate(degrees, Image.Resampling.BILINEAR, expand=True, fillcolor=255)
    solid = np.asarray(image) > 90
    rows, cols = (np.flatnonzero(~solid.all(axis=axis)) for axis in (1, 0))
    solid = solid[rows[0] : rows[-1] + 1, cols[0] : cols[-1] + 1] if len(rows) else solid
    return np.where(solid, np.uint8(WALL), np.uint8(FLOOR))
