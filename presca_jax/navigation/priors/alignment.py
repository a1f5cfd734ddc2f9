"""Registers a known map against what the robot has seen, and says how well the two agree."""

import functools
from typing import NamedTuple

import cv2
import numpy as np

from presca_jax.navigation.maps.affine import moved, shift, warped
from presca_jax.navigation.maps.world import CELL_M
from presca_jax.navigation.priors.known_map import Kind, KnownMap, Sighting, grown

BLOCK = 16
"""The side in cells of the squares in which trust is judged."""
# By how much the seen walls must grow: to fit a trusted map, an ignored one, and to search.
_REFIT_AT, _RETRY_AT, _SEARCH_AT = 1.04, 1.15, 1.5
_BESIDE_CELLS = 150  # a map that nothing bears out yet is believed only so near
_FITTED, _SEARCHED, _FEWEST = 1000, 200, 30  # points
_SEARCH_CELLS, _SEARCH_DEGREES, _CANDIDATES = 36, (0, -2.5, 2.5, -5, 5), 3
# How far a plan is expected to be off: turned, scaled, stretched, sheared, and shifted in cells.
_SPREADS = np.array([0.05, 0.04, 0.015, 0.015, 15, 15])
_MOST_SPREADS = 3.0
_GENERATORS = np.array([[[0, -1], [1, 0]], [[1, 0], [0, 1]], [[1, 0], [0, -1]], [[0, 1], [1, 0]]])
_ALIKE_CELLS = 10  # so many cells of one wall tell no more than one
# The shares at which trust begins and is whole: of its walls that were found, where the robot
# could tell, and of the seen walls that it shows. Furniture lowers only the second.
_CONFIRMED, _SHOWN = (0.7, 0.85), (0.08, 0.18)
_LOCALLY_CONFIRMED, _LOCAL_M, _LOCAL_CELLS = (0.4, 0.7), 2.5, 0.6
_UNCOVERED_MERIT = 0.6  # so that a partial map is not drawn over walls that it does not show
_LEAST_TRUST, _SURE_AT, _ALL_OF_IT = 0.4, 0.95, 0.98


class Alignment(NamedTuple):
    """What is carried from one decision to the next."""

    correction: np.ndarray = np.eye(3)  # from the known map's cells as given, to those that fit
    fitted_at: int = 0  # how many cells of wall had been seen
    searched_at: int = 0
    confirmed: float = 1.0
    shown: float = 1.0
    trust: float = 1.0
    local: np.ndarray = np.ones((1, 1), np.float32)  # for each block, a factor on the trust
    local_to_metres: np.ndarray = np.eye(3)
    offset_m: float = 0.0  # how far the correction moves the middle of what has been seen
    adds: bool = True  # whether it shows unseen floor: a mapper may have kept it all

    def to_known(self, known: KnownMap, to_metres: np.ndarray) -> np.ndarray:
        """From the cells of a grid to the known map's."""
        return self.correction @ np.linalg.inv(known.to_metres) @ to_metres


def align(known: KnownMap, seen: Sighting, before: Alignment) -> Alignment:
    """Fits again once enough has changed, and then judges the agreement anew."""
    count = cv2.countNonZero(seen.wall.view(np.uint8))
    growth = _REFIT_AT if before.trust else _RETRY_AT
    if count < _FEWEST or known.is_blank or 1 / growth < count / max(before.fitted_at, 1) < growth:
        return before
    has_grown = not 1 / _SEARCH_AT < count / max(before.searched_at, 1) < _SEARCH_AT
    as_given = Alignment().to_known(known, seen.to_metres)
    walls, free = (moved(as_given, _some_of(mask)) for mask in seen[:2])
    judge = functools.partial(_judged, known, seen, walls)
    found = judge(
        before._replace(correction=_fit(known, walls, before.correction), fitted_at=count)
    )
    if not has_grown and (found.trust or not before.trust):
        return found
    if found.confirmed < _SURE_AT or found.shown < _SURE_AT * 0.8:
        fits = [found.correction, *(_fit(known, walls, g) for g in _search(known, walls, free))]
        best = max(fits, key=lambda each: _score(known, walls, free, each))
        found = found if best is found.correction else judge(found._replace(correction=best))
    return found._replace(searched_at=count)


def has_walls(seen: Sighting) -> bool:
    """Enough to tell one building from another."""
    return bool(np.count_nonzero(seen.wall) >= _FEWEST)


def _some_of(mask: np.ndarray) -> np.ndarray:
    places = np.flatnonzero(mask)
    places = places[:: 1 + len(places) // _FITTED] if len(places) else np.zeros(1, int)
    return np.stack(np.divmod(places, mask.shape[1]), axis=1).astype(float)


def _read(image: np.ndarray, points: np.ndarray, beyond: float = 0.0) -> np.ndarray:
    """Bilinear, at points that are laid out in rows."""
    at = np.ascontiguousarray(points[..., ::-1], np.float32)
    return cv2.remap(image, at, None, cv2.INTER_LINEAR, borderValue=beyond)


def _covers(known: KnownMap, points: np.ndarray) -> np.ndarray:
    """A plan says that there is no building beyond its edge. Experience says nothing."""
    return _read(known.known.view(np.uint8), points, known.source == "plan") > 0


def _parameters(correction: np.ndarray, middle: np.ndarray) -> np.ndarray:
    linear = (_GENERATORS * (correction[:2, :2] - np.eye(2))).sum(axis=(1, 2)) / 2
    return np.append(linear, moved(correction, middle) - middle)


def _correction(parameters: np.ndarray, middle: np.ndarray) -> np.ndarray:
    linear = np.eye(3)
    linear[:2, :2] += np.tensordot(parameters[:4], _GENERATORS, 1)
    return shift(middle + parameters[4:]) @ linear @ shift(-middle)


def _fit(known: KnownMap, walls: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """Chamfer matching, by Gauss–Newton with Geman and McClure's weights, which ignore furniture.

    A direction that the walls leave open, as along a corridor, stays as the plan was given.
    """
    middle, around = walls.mean(axis=0), np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])
    pulls = np.einsum("gab,nb->nga", _GENERATORS, walls - middle)
    parameters = _parameters(guess, middle)
    for scale in (5, 4, 3, 2, 2, 1.5, 1.5):
        at = moved(_correction(parameters, middle), walls)
        gap, down, up, right, left = _read(
            known.to_surface, at + around[:, None] / 2, 1 / CELL_M**2
        )
        slope = np.stack([down - up, right - left], axis=1).clip(-1, 1)
        jacobian = np.hstack([np.einsum("nga,na->ng", pulls, slope), slope])
        is_paired = gap < np.where(_covers(known, at[None])[0], 4 * scale, scale)
        weighted = jacobian.T * is_paired / (1 + (gap / scale) ** 2) ** 2 / _ALIKE_CELLS
        normal = weighted @ jacobian + np.diag(_SPREADS**-2)
        parameters -= np.linalg.solve(normal, weighted @ gap + parameters / _SPREADS**2)
        parameters = parameters.clip(-_MOST_SPREADS * _SPREADS, _MOST_SPREADS * _SPREADS)
    return _correction(parameters, middle)


def _merit(known: KnownMap, walls: np.ndarray, free: np.ndarray) -> np.ndarray:
    """For each row of points: walls that lie on walls, less free space that lies in them."""
    on_walls = 1 / (1 + (_read(known.to_surface, walls, 1 / CELL_M**2) / 1.5) ** 2)
    on_walls[~_covers(known, walls)] = _UNCOVERED_MERIT
    return on_walls.mean(axis=1) - 2 * _read(known.wall.view(np.uint8), free).mean(axis=1)


def _score(known: KnownMap, walls: np.ndarray, free: np.ndarray, correction: np.ndarray) -> float:
    off = _parameters(correction, walls.mean(axis=0)) / _SPREADS
    merit = _merit(known, moved(correction, walls)[None], moved(correction, free)[None])
    return float(merit[0] - 0.015 * off @ off)


def _search(known: KnownMap, walls: np.ndarray, free: np.ndarray) -> list[np.ndarray]:
    """The best few of a grid of shifts and turns."""
    steps = np.arange(-_SEARCH_CELLS, _SEARCH_CELLS + 1, 3, dtype=np.float32)
    shifts = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    middle, found = walls.mean(axis=0), []
    walls, free = (each[:: 1 + len(each) // _SEARCHED] for each in (walls, free))
    for turn in np.radians(_SEARCH_DEGREES):
        turned = _correction(np.array([turn, 0, 0, 0, 0, 0]), middle)
        tried = (np.float32(moved(turned, each)) + shifts[:, None] for each in (walls, free))
        merits = _merit(known, *tried) - 0.015 * np.sum((shifts / _SPREADS[4:]) ** 2, axis=1)
        found.append((merits.max(), shift(shifts[merits.argmax()]) @ turned))
    return [each for _, each in sorted(found, key=lambda each: -each[0])[:_CANDIDATES]]


def _judged(known: KnownMap, seen: Sighting, walls: np.ndarray, fit: Alignment) -> Alignment:
    kinds = warped(known.kinds, fit.to_known(known, seen.to_metres), seen.wall.shape)
    clear = kinds * ~grown(~seen.free, 2)
    found = _in_blocks(kinds * seen.wall, Kind.NEAR)
    # A solid outdoors has no walls to count, so its area is.
    missing = _in_blocks(clear, Kind.SURFACE) + _in_blocks(clear, Kind.WALL) / 8
    middle = walls.mean(axis=0)
    there = moved(fit.correction, middle)
    in_reach = (
        np.count_nonzero(seen.wall) * _covers(known, moved(fit.correction, walls)[None]).mean()
    )
    is_beside = abs(there - there.clip(*known.corners[[0, -1]])).max() <= _BESIDE_CELLS
    confirmed = (found.sum() + _FEWEST) / (found.sum() + missing.sum() + _FEWEST)
    shown = min(found.sum() / in_reach, 1) if in_reach >= _FEWEST else float(is_beside)
    trust = np.interp(confirmed, _CONFIRMED, (0, 1)) * np.interp(shown, _SHOWN, (0, 1))
    found, missing = (
        cv2.GaussianBlur(each, (0, 0), _LOCAL_M / CELL_M / BLOCK) for each in (found, missing)
    )
    near = (found + _LOCAL_CELLS) / (found + missing + _LOCAL_CELLS)
    return fit._replace(
        confirmed=float(confirmed),
        shown=float(shown),
        trust=float(trust) * (float(trust) >= _LEAST_TRUST),
        adds=cv2.countNonZero((kinds * seen.free) & Kind.KNOWN) < _ALL_OF_IT * known.free_cells,
        local=np.interp(near, _LOCALLY_CONFIRMED, (0, 1)).astype(np.float32),
        local_to_metres=seen.to_metres @ shift(((BLOCK - 1) / 2,) * 2, BLOCK),
        offset_m=CELL_M * float(np.linalg.norm(there - middle)),
    )


def _in_blocks(kinds: np.ndarray, bit: int) -> np.ndarray:
    sums = cv2.integral((kinds & bit).clip(max=1))
    rows, cols = (np.append(np.arange(0, side, BLOCK), side) for side in kinds.shape)
    return np.diff(np.diff(sums[rows][:, cols], axis=0), axis=1).astype(np.float32)
