"""Maps and the robot's situation as pixels. The palette is safe for colour-blind readers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL.ImageColor import getrgb

from presca_jax.navigation.maps.floor_view import in_cells
from presca_jax.navigation.maps.world import (
    CARPET,
    CHARGER,
    CLUTTER,
    GREEN_PATH,
    UNMAPPED,
    WALL,
    WET_FLOOR,
)
from presca_jax.navigation.planning.windows import known_box
from presca_jax.navigation.situation import Situation

Box = tuple[slice, slice]
_SHOWN_WHOLE = 600  # cells a side

BLUE, ORANGE, INK, MUTED = "#0072B2", "#D55E00", "#1A1A1A", "#6B6B6B"
UNSEEN, FRONTIER = "#CDD1D6", "#8E6BB0"
GOAL, MARKED, _WALL = "#F0C929", "#8C1D40", "#30343A"
_FLOORS: dict[str, tuple[Any, str]] = {
    "green path": (GREEN_PATH, "#C4E8C0"),
    "carpet": (CARPET, "#E8B4BE"),
    "wet floor": (WET_FLOOR, "#B5DDF5"),
    "charger": (CHARGER, "#E6B800"),
}

_PALETTE = np.full((256, 3), 255, np.uint8)
for _materials, _colour in (*_FLOORS.values(), (WALL, _WALL), (CLUTTER, "#8A6A48")):
    _PALETTE[_materials] = getrgb(_colour)
_PALETTE[UNMAPPED] = getrgb(UNSEEN)


def colour_cells(cells: np.ndarray) -> np.ndarray:
    return _PALETTE[cells]


def worth_showing(situation: Situation) -> Box:
    """The whole map or, of a large one, what the robot has seen and its goal."""
    extent = np.asarray(situation.world.extent)
    first, last = known_box(situation.revealed.seen, situation.world.goal)
    if extent.max() <= _SHOWN_WHOLE:
        first, last = np.zeros(2, int), extent
    rows, cols = map(slice, np.maximum(first - 20, 0), np.minimum(last + 20, extent))
    return rows, cols


def revealed_image(situation: Situation, colours: Mapping[int, str], box: Box) -> np.ndarray:
    """The revealed map and its frontiers; those in `colours` stand out."""
    (rows, cols), cells = box, np.asarray(situation.world.cells)[box]
    known = np.where(cells == UNMAPPED, WALL, cells)
    image = colour_cells(np.where(situation.revealed.seen[box], known, UNMAPPED))
    for subgoal in set(situation.frontier_subgoal.tolist()):
        row, col = situation.frontier_cells[situation.frontier_subgoal == subgoal].T
        image[row - rows.start, col - cols.start] = getrgb(colours.get(subgoal, FRONTIER))
    return image


def marked_cells(situation: Situation, box: Box) -> np.ndarray | None:
    """Those that the robot has marked to avoid, if there are any."""
    floor = situation.revealed.floor
    marked = in_cells(np.asarray(floor.concepts))[box] > 0 if floor else np.False_
    return np.asarray(marked) if marked.any() else None


def floors_in(cells: np.ndarray) -> dict[str, str]:
    """The colour of each, by its name."""
    counts = np.bincount(np.ravel(cells), minlength=256)
    return {name: colour for name, (kinds, colour) in _FLOORS.items() if counts[kinds].any()}


def tag_offset(situation: Situation, cell: np.ndarray, text: str) -> np.ndarray:
    """Right and down, in points, for a tag just beyond a cell as seen from the robot."""
    away = (cell - situation.path[-1])[::-1]
    return away / max(np.hypot(*away), 1e-6) * [9 + 2 * len(text), 12]


def as_seen(panorama: np.ndarray) -> np.ndarray:
    """The network's columns run to the robot's left; a person expects them to run to the right."""
    return np.asarray(panorama)[:, ::-1]
