"""Generated offices: corridors, rooms with doors, and clutter. They need no download."""

import zlib

import numpy as np

from presca_jax.navigation.maps.pieces import cut_world
from presca_jax.navigation.maps.world import CLUTTER, FLOOR, WALL, World

_BLOCK_SIDES = (70, 130)  # a block with a longer side than these is split by a corridor
_CORRIDOR_WIDTHS, _ROOM_WIDTHS, _DOOR = (16, 28), (28, 60), 9
_DESK = (9, 15)
# Clutter keeps this far from walls and from other clutter, so that it never closes a way.
_AISLE = 8


def numbered_office(series: str, index: int, seed: int = 0) -> World:
    """A task in one office of an endless series. Series of different names are independent."""
    random = np.random.default_rng([seed, zlib.crc32(series.encode()), index])
    return cut_world([generate_office(random)], random, (384, 384))


def generate_office(random: np.random.Generator) -> np.ndarray:
    """A floor of 18 to 38 m a side, as a grid of materials, in which every room can be reached."""
    cells = np.full(random.integers(180, 381, size=2), WALL, np.uint8)
    inside = cells[2:-2, 2:-2]
    inside[:] = FLOOR
    rooms = _lay_out(inside, random, (False, False, False, False))
    for room in rooms:
        add_clutter(room, random, int(random.integers(room.size // 500 + 1)))
    return cells


def add_clutter(area: np.ndarray, random: np.random.Generator, tries: int) -> None:
    """Puts desks on open floor, in place."""
    for _ in range(tries):
        size = random.permutation(_DESK) + 2 * _AISLE
        if (size <= area.shape).all():
            top, left = random.integers(area.shape - size + 1)
            spot = area[top : top + size[0], left : left + size[1]]
            if (spot < WALL).all():
                spot[_AISLE:-_AISLE, _AISLE:-_AISLE] = CLUTTER


def _lay_out(
    block: np.ndarray, random: np.random.Generator, corridors: tuple[bool, bool, bool, bool]
) -> list[np.ndarray]:
    """Splits a block by corridors, then into rooms. `corridors`: above, below, left and right."""
    above, below, left, right = corridors
    rows, cols = block.shape
    # A new corridor runs along the rows, so it must meet an old one at its left or right end.
    can_split = rows > random.integers(*_BLOCK_SIDES) + _CORRIDOR_WIDTHS[1] and (
        left or right or not any(corridors)
    )
    if can_split:
        width = random.integers(*_CORRIDOR_WIDTHS)
        at = random.integers(_ROOM_WIDTHS[0], rows - width - _ROOM_WIDTHS[0])
        first = _lay_out(block[:at].T, random, (left, right, above, True))
        return first + _lay_out(block[at + width :].T, random, (left, right, True, below))
    if not (above or below) or cols > sum(_BLOCK_SIDES):
        return _lay_out(block.T, random, (left, right, above, below))
    if above and below and rows > 2 * _ROOM_WIDTHS[0]:
        return _rooms(block[: rows // 2], random) + _rooms(block[rows // 2 :][::-1], random)
    return _rooms(block if above else block[::-1], random)


def _rooms(strip: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
    """A row of rooms, each with a door to the corridor above, and some with one to a neighbour."""
    rows, cols = strip.shape
    strip[[0, -1]] = strip[:, [0, -1]] = WALL
    edges = [0]
    while cols - edges[-1] > sum(_ROOM_WIDTHS):
        edges.append(edges[-1] + int(random.integers(*_ROOM_WIDTHS)))
    rooms = []
    for left, right in zip(edges, [*edges[1:], cols - 1], strict=True):
        strip[:, left] = WALL
        door = random.integers(left + 2, right - _DOOR - 1)
        strip[0, door : door + _DOOR] = FLOOR
        if left and random.random() < 0.2:
            door = random.integers(2, rows - _DOOR - 2)
            strip[door : door + _DOOR, left] = FLOOR
        rooms.append(strip[1:-1, left + 1 : right])
    return rooms
