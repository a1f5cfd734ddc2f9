"""Generated places that floor plans lack: warehouses, homes, open yards and mazes."""

from collections.abc import Callable

import numpy as np

from presca_jax.navigation.maps.world import CLUTTER, FLOOR, WALL


def warehouse(random: np.random.Generator) -> np.ndarray:
    """Blocks of racks with aisles between them, and pallets on the open floor."""
    cells = _hall(random.integers(180, 700, size=2))
    depth, aisle, gap = random.integers(8, 25), random.integers(14, 40), random.integers(18, 50)
    left = random.integers(0, 40)
    while left < cells.shape[1] - 60:
        length = random.integers(50, 250)
        if random.random() < 0.8:
            for top in range(random.integers(15, 50), len(cells) - depth - 15, depth + aisle):
                cells[top : top + depth, left : left + length] = CLUTTER
        left += length + gap
    return _scatter(cells, random, random.uniform(0, 2), 14)


def home(random: np.random.Generator) -> np.ndarray:
    """Rooms that open into each other, with no corridor."""

    def divide(room: np.ndarray) -> None:
        room = room if len(room) >= room.shape[1] else room.T
        if len(room) < random.integers(50, 90):
            return
        at, door = random.integers(22, len(room) - 22), random.integers(9, 15)
        divide(room[:at])
        divide(room[at + 2 :])
        beside = np.r_[room[at - 1], room[at + 2]].reshape(2, -1).max(axis=0) < WALL
        starts = np.flatnonzero(np.convolve(beside, np.ones(door), "valid") == door)
        room[at : at + 2] = WALL
        for start in random.choice(starts, 1 + (random.random() < 0.3)) if len(starts) else ():
            room[at : at + 2, start : start + door] = FLOOR

    cells = _hall(random.integers(90, 260, size=2))
    divide(cells[2:-2, 2:-2])
    return cells


def yard(random: np.random.Generator) -> np.ndarray:
    """Open ground with scattered obstacles."""
    cells = _hall(random.integers(100, 500, size=2))
    return _scatter(cells, random, random.uniform(0.5, 6), random.integers(8, 60))


def maze(random: np.random.Generator) -> np.ndarray:
    """A spanning tree of passages, with some walls taken out."""
    from scipy import sparse

    pitch, (rows, cols) = random.integers(14, 35), random.integers(5, 13, size=2)
    room = np.arange(rows * cols).reshape(rows, cols)
    ends = (
        np.r_[room[:-1].ravel(), room[:, :-1].ravel()],
        np.r_[room[1:].ravel(), room[:, 1:].ravel()],
    )
    links = sparse.coo_array((random.uniform(1, 2, len(ends[0])), ends), shape=(room.size,) * 2)
    tree = sparse.csgraph.minimum_spanning_tree(links).toarray()
    is_open = (tree[ends] > 0) | (random.random(len(ends[0])) < random.uniform(0, 0.4))
    cells = np.full((rows * pitch + 2, cols * pitch + 2), WALL, np.uint8)
    for first, second in np.transpose(ends)[is_open]:
        (top, left), (bottom, right) = divmod(first, cols), divmod(second, cols)
        cells[top * pitch + 2 : (bottom + 1) * pitch, left * pitch + 2 : (right + 1) * pitch] = (
            FLOOR
        )
    return cells


def _hall(shape: np.ndarray) -> np.ndarray:
    return np.pad(np.full(shape, FLOOR, np.uint8), 2, constant_values=WALL)


def _scatter(
    cells: np.ndarray, random: np.random.Generator, per_100_m2: float, largest: int | np.integer
) -> np.ndarray:
    for _ in range(int(cells.size / 1e4 * per_100_m2)):
        (top, left), (tall, wide) = random.integers(cells.shape), random.integers(3, largest, 2)
        cells[top : top + tall, left : left + wide] = CLUTTER
    return cells


LAYOUTS: dict[str, Callable[[np.random.Generator], np.ndarray]] = {
    layout.__name__: layout for layout in (warehouse, home, yard, maze)
}
