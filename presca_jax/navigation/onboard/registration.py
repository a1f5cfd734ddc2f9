"""How the walls of one map lie in another: after a loop closure, or after a restart."""

from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np

from presca_jax.navigation.maps.affine import moved
from presca_jax.navigation.maps.world import CELL_M, dilate
from presca_jax.navigation.onboard.layers import SIDE, Tile, middle_of
from presca_jax.navigation.onboard.occupancy import SeenGrid

STILL = np.eye(2, 3)
_REACH_M, _SEARCHED_M = SIDE * CELL_M, 3.0
"""The walls so near a tile's middle speak for it. A shift is sought up to so far."""
_FEWEST, _SAMPLED, _ROUNDS = 20, 300, 12
_IN_PLACE, _FITTING, _GAIN, _NEARLY_ALL = 0.9, 0.6, 0.08, 0.95
"""Shares of the walls that lie on walls: above which nothing moved, that a motion must reach, that
it must gain, and after which no other is tried."""
_HALF_CELLS = 0.55 * np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])
_TELLING, _CONFLICTING = 40, 0.4


def jump_between(before: Sequence[float], after: Sequence[float]) -> np.ndarray:
    """The motion that takes one pose, of x, y and yaw, to another."""
    turn = _turn(after[2] - before[2])
    return np.column_stack([turn, np.subtract(after[:2], turn @ before[:2])])


def motions_between(
    old: SeenGrid, new: SeenGrid, tiles: Iterable[Tile], guesses: Sequence[np.ndarray]
) -> dict[Tile, np.ndarray]:
    """For each tile whose walls have moved, the rigid motion that they made.

    A mapper bends its map to close a loop, so each tile is fitted by the walls around it alone.
    """
    tiles, motions, last = sorted(tiles), dict[Tile, np.ndarray](), list[np.ndarray]()
    if not tiles or old is new:
        return motions
    walls = old.metres(np.argwhere(old.wall))
    if not (lost := walls[~new.read(new.wall, new.cells_of(walls))]).size:
        return motions
    for tile in tiles:
        if len(_near(lost, tile)) < _FEWEST * (1 - _IN_PLACE):
            continue
        own = (own := _near(walls, tile))[:: 1 + len(own) // _SAMPLED]
        if len(own) < _FEWEST or (still := _share(new, own, STILL)) >= _IN_PLACE:
            continue
        best, motion = still + _GAIN, None
        for each in _fits(new, own, tile, [*last, *guesses]):
            share = _share(new, own, each)
            if share > best and (share > _FITTING or _share_beside(new, own, each) > _IN_PLACE):
                best, motion = share, each
            if best >= _NEARLY_ALL and motion is not None:
                break
        if motion is not None:
            motions[tile], last = motion, [motion]
    return motions


def are_alike(old: SeenGrid, new: SeenGrid) -> bool | None:
    """Whether each one's walls stand where the other has walls. `None` if too few overlap."""
    met = np.zeros(2)
    for one, other in ((old, new), (new, old)):
        cells = other.cells_of(one.metres(np.argwhere(one.wall)))
        on_a_wall = other.read(dilate(other.wall, 2), cells)
        met += on_a_wall.sum(), (other.read(other.free, cells) & ~on_a_wall).sum()
    return None if met.sum() < _TELLING else bool(met[1] < _CONFLICTING * met.sum())


def _near(points: np.ndarray, tile: Tile, more_m: float = 0.0) -> np.ndarray:
    x, y = np.abs(points - middle_of(tile)).T
    return points[(x < _REACH_M + more_m) & (y < _REACH_M + more_m)]


def _share(grid: SeenGrid, points: np.ndarray, motion: np.ndarray) -> float:
    return float(grid.read(grid.wall, grid.cells_of(moved(motion, points))).mean())


def _share_beside(grid: SeenGrid, points: np.ndarray, motion: np.ndarray) -> float:
    """Within half a cell. A thin wall that moves by that much falls into either of two cells."""
    cells = grid.cells_of(moved(motion, points))[:, None] + _HALF_CELLS
    return float(grid.read(grid.wall, cells).any(axis=1).mean())


def _fits(
    grid: SeenGrid, own: np.ndarray, tile: Tile, guesses: Sequence[np.ndarray]
) -> Iterator[np.ndarray]:
    """By iterated closest points, from each guess and from the shift that correlates best."""
    from scipy.spatial import KDTree

    reach = int((_REACH_M + _SEARCHED_M) / CELL_M) + 1
    for guess in (*guesses, None):
        middle = moved(STILL if guess is None else guess, middle_of(tile))
        first = np.maximum(np.round(grid.cells_of(middle)).astype(int) - reach, 0)
        walls = grid.metres(np.argwhere(grid.wall[*map(slice, first, first + 2 * reach)]) + first)
        if len(walls) < _FEWEST:
            continue
        tree, motion = KDTree(walls), _best_shift(own, walls, middle) if guess is None else guess
        for within_m in np.geomspace(0.6, CELL_M, _ROUNDS):
            gaps, nearest = tree.query(moved(motion, own), distance_upper_bound=within_m)
            if (is_paired := np.isfinite(gaps)).sum() >= _FEWEST // 2:
                motion = _rigid_fit(own[is_paired], walls[nearest[is_paired]])
        yield motion


def _best_shift(own: np.ndarray, walls: np.ndarray, middle: np.ndarray) -> np.ndarray:
    def picture(points: np.ndarray, reach_m: float) -> np.ndarray:
        edges = np.linspace(-reach_m, reach_m, round(2 * reach_m / CELL_M) + 1)
        return np.histogramdd(points - middle, [edges, edges])[0].astype(np.float32)

    around = cv2.GaussianBlur(picture(walls, _REACH_M + _SEARCHED_M), (0, 0), 1)
    scores = cv2.matchTemplate(around, picture(own, _REACH_M), cv2.TM_CCORR)
    shifts = np.indices(scores.shape).reshape(2, -1).T * CELL_M - _SEARCHED_M
    best = np.argmax(scores.ravel() * (1 - 0.02 * np.linalg.norm(shifts, axis=1)))
    return np.column_stack([np.eye(2), shifts[best]])


def _rigid_fit(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    (a, b), (c, d) = (points - points.mean(axis=0)).T @ (targets - targets.mean(axis=0))
    turn = _turn(np.arctan2(b - c, a + d))
    return np.column_stack([turn, targets.mean(axis=0) - turn @ points.mean(axis=0)])


def _turn(angle: float) -> np.ndarray:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
