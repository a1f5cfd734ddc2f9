"""The grid of cells on which things are placed: the world's own, if its agent moves in steps."""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Array, Bool, Float, Int

from presca_jax.concepts.scenes.clips import Clips

HEADINGS = np.array([[-1, 0], [0, 1], [1, 0], [0, -1]])
"""Up, right, down, left."""
_FREE_CELLS, _SAMPLES, _MAX_CELLS_A_SIDE = 4500, 14, 64
_SCROLLS_TRIED = 80


class Grid(NamedTuple):
    origin_px: Float[Array, "2"]
    cell_px: Float[Array, ""]
    rows: Int[Array, "rows samples"]
    columns: Int[Array, "columns samples"]
    """The pixels that are read in each cell."""

    def cell_of(self, centre_px: Float[Array, "*batch 2"]) -> Int[Array, "*batch 2"]:
        cell = ((centre_px + 0.5 - self.origin_px) // self.cell_px).astype(np.int32)
        return cell.clip(0, np.array([len(self.rows), len(self.columns)], np.int32) - 1)

    def centre_of(self, cell: Int[Array, "2"]) -> Float[Array, "2"]:
        return self.origin_px + (cell + 0.5) * self.cell_px - 0.5


class Lattice(NamedTuple):
    cell_px: float
    site_px: Float[np.ndarray, "2"]
    """A place at which the agent stands."""
    step_cells: tuple[int, int] = (1, 1)
    """How far a step goes, down and across."""

    def grid(self, height: int, width: int) -> Grid:
        cell, sides = self.cell_px, np.array([height, width])
        origin = (self.site_px + 0.5 - cell / 2) % cell
        is_whole = np.abs(sides / cell - np.round(sides / cell)) < 0.05
        origin = np.where(is_whole & (np.abs(origin - cell / 2) > 0.12 * cell), 0, origin)
        origin = np.where(origin > cell / 2, origin - cell, origin)
        margin = int(cell >= 9)  # where a neighbour would show, if the fit is a pixel out
        within = np.linspace(margin, int(cell) - 1 - margin, min(int(cell) - 2 * margin, _SAMPLES))
        counts = np.maximum(np.round((sides - origin) / cell), 1).astype(int)
        return _grid(origin, cell, counts, within, sides)


Stepping = tuple[Lattice, Int[np.ndarray, " steps"]]
"""With the heading of each step of the clips, or -1 where the agent did not move."""


def free_grid(height: int, width: int) -> Grid:
    """Blocks of pixels, for a world with no lattice."""
    stride, sides = math.ceil(math.sqrt(height * width / _FREE_CELLS)), np.array([height, width])
    return _grid(np.zeros(2), stride, -(-sides // stride), np.arange(stride), sides)


def _grid(
    origin: np.ndarray, cell: float, counts: np.ndarray, within: np.ndarray, sides: np.ndarray
) -> Grid:
    rows, columns = (
        np.round(start + cell * np.arange(count)[:, None] + within).clip(0, side - 1)
        for start, count, side in zip(origin, counts, sides, strict=True)
    )
    parts = origin.astype(np.float32), np.float32(cell), np.int32(rows), np.int32(columns)
    return Grid(*parts)  # type: ignore[arg-type]


def lattice_of_moves(
    centre_px: Float[np.ndarray, "frames 2"], size_px: float, clips: Clips
) -> Stepping | None:
    """If the agent moves by whole steps."""
    moves = np.nan_to_num(centre_px[clips.after] - centre_px[clips.before])
    sides, seen = clips.frames.shape[1:3], centre_px[~np.isnan(centre_px[:, 0])]
    lengths, least = np.abs(moves), max(0.7 * size_px, 0.9, max(sides) / _MAX_CELLS_A_SIDE)
    periods = {}
    for axis in (0, 1):
        if len(long := lengths[lengths[:, axis] >= least, axis]) >= 8:
            usual = np.median(long[long > 0.3 * np.quantile(long, 0.7)])
            if np.mean(np.abs(long - usual) <= 0.25 * usual) < 0.55:
                return None
            periods[axis] = _period(np.unique(seen[:, axis].round()), usual, sides[axis])
    if not periods or None in periods.values():
        return None
    cell = min(filter(None, periods.values()))
    down, across = (round((periods.get(axis) or cell) / cell) for axis in (0, 1))
    phase = np.angle(np.exp(2j * np.pi * seen / cell).mean(axis=0)) / (2 * np.pi)
    stepped = np.round(moves / (cell * np.array([down, across])))
    is_heading = (stepped[:, None] == HEADINGS).all(axis=-1)
    headings = np.where(is_heading.any(axis=1), is_heading.argmax(axis=1), -1)
    return Lattice(cell, cell * phase, (down, across)), headings


def _period(places: Float[np.ndarray, " n"], step_px: float, side: int) -> float | None:
    """Near the usual step. One that divides the frame is preferred."""
    whole = side / np.arange(1, side + 1)
    periods = np.append(whole[np.abs(whole / step_px - 1) < 0.15], step_px * np.r_[0.9:1.1:41j])
    fit = np.abs(np.exp(2j * np.pi * places / periods[:, None]).mean(axis=1))
    best = np.argmax(fit + 0.1 * np.isin(periods, whole))
    return float(periods[best]) if fit[best] > 0.55 else None


def lattice_of_scrolling(clips: Clips) -> Stepping | None:
    """If the actions shift the view by whole cells. The site is the cell that is not shifted."""
    grey = clips.frames[..., 1]  # green stands in for brightness

    def pairs(steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return grey[clips.before[steps]].astype(np.int16), grey[clips.after[steps]].astype(np.int16)

    everything = np.arange(len(clips.before))
    changed = (np.abs(np.subtract(*pairs(everything))) > 12).sum(axis=(1, 2))
    if len(busy := np.flatnonzero(changed > 0.04 * grey[0].size)) < 20:
        return None
    tried = pairs(busy[:: -(-len(busy) // _SCROLLS_TRIED)])
    distances = np.arange(2, max(3, min(grey.shape[1:]) // 3 + 1))
    matches = np.array([_headings(*tried, distance) >= 0 for distance in distances])
    best = matches.mean(axis=1).argmax()
    cell, enough = int(distances[best]), max(0.2, 0.8 * matches.any(axis=0).mean())
    if matches[best].mean() < enough or np.median(changed[busy]) < 3 * cell**2:
        return None
    headings = np.full(len(everything), -1)
    headings[busy] = _headings(*pairs(busy), cell)
    if clips.predictability(headings, everything) < 0.1:
        return None
    unshifted = [
        _mismatch(*pairs(headings == heading), cell * HEADINGS[heading]).mean(axis=0)
        for heading in range(4)
        if (headings == heading).sum() >= 5
    ]
    return Lattice(cell, _own_cell(np.min(unshifted, axis=0), cell)), headings


def _mismatch(before: np.ndarray, after: np.ndarray, move_px: np.ndarray) -> np.ndarray:
    return np.abs(np.roll(before, -move_px, axis=(1, 2)) - after) > 12


def _headings(before: np.ndarray, after: np.ndarray, distance: int) -> Int[np.ndarray, " pairs"]:
    """The move after which most of the pixels that changed are in their place again, or -1."""
    changed: Bool[np.ndarray, "pairs h w"] = np.abs(before - after) > 12
    left = [(_mismatch(before, after, distance * each) & changed).sum((1, 2)) for each in HEADINGS]
    is_shift = np.min(left, axis=0) < 0.3 * changed.sum(axis=(1, 2))
    return np.where(is_shift, np.argmin(left, axis=0), -1)


def _own_cell(unshifted: Float[np.ndarray, "h w"], cell: int) -> np.ndarray:
    """Panels and borders are not shifted either, so the middle of the frame is preferred."""
    sides = np.array(unshifted.shape)
    stride = [cell if side % cell == 0 else 1 for side in sides]
    windows = np.lib.stride_tricks.sliding_window_view(unshifted, (cell, cell))
    score = windows[:: stride[0], :: stride[1]].mean(axis=(2, 3))
    centres = np.indices(score.shape).transpose(1, 2, 0) * stride + (cell - 1) / 2
    score *= np.exp(-6 * np.square(centres / sides - 0.5) @ [1, 3])
    return centres[np.unravel_index(score.argmax(), score.shape)]
