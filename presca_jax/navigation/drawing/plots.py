"""Pictures of maps and of the robot's situation. The palette is safe for colour-blind readers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from presca_jax.navigation.maps.floor_view import in_cells
from presca_jax.navigation.maps.world import (
    CARPET,
    CELL_M,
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
_WALL, _MARKED = "#30343A", "#8C1D40"
_FLOORS: dict[str, tuple[Any, str]] = {
    "green path": (GREEN_PATH, "#C4E8C0"),
    "carpet": (CARPET, "#E8B4BE"),
    "wet floor": (WET_FLOOR, "#B5DDF5"),
    "charger": (CHARGER, "#E6B800"),
}

_PALETTE = np.ones((256, 3))
for _materials, _colour in _FLOORS.values():
    _PALETTE[_materials] = to_rgb(_colour)
_PALETTE[WALL] = to_rgb(_WALL)
_PALETTE[CLUTTER] = to_rgb("#8A6A48")
_PALETTE[UNMAPPED] = to_rgb(UNSEEN)
_PALETTE = np.round(255 * _PALETTE).astype(np.uint8)

_ROBOT: dict[str, Any] = {"marker": "o", "markersize": 9, "color": INK, "mec": "white", "ls": ""}
_GOAL: dict[str, Any] = {"marker": "*", "markersize": 15, "color": "#F0C929", "mec": INK, "ls": ""}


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


def draw_situation(
    axes: Axes, situation: Situation, colours: Mapping[int, str], box: Box | None = None
) -> None:
    """The revealed map, the way so far, and the frontiers; those in `colours` stand out."""
    rows, cols = box = box or worth_showing(situation)
    cells = np.asarray(situation.world.cells)[box]
    known = np.where(cells == UNMAPPED, WALL, cells)
    image = colour_cells(np.where(situation.revealed.seen[box], known, UNMAPPED))
    for subgoal in set(situation.frontier_subgoal.tolist()):
        row, col = situation.frontier_cells[situation.frontier_subgoal == subgoal].T
        colour = np.round(255 * np.array(to_rgb(colours.get(subgoal, FRONTIER))))
        image[row - rows.start, col - cols.start] = colour
    edges = cols.start - 0.5, cols.stop - 0.5, rows.stop - 0.5, rows.start - 0.5
    axes.imshow(image, extent=edges, interpolation="auto" if max(cells.shape) > 400 else "nearest")
    axes.plot(*situation.path[:, ::-1].T, color=MUTED, linewidth=1.3)
    if floor := situation.revealed.floor:
        marked = np.asarray(in_cells(floor.concepts))[box] > 0
        if marked.any():
            axes.contour(np.r_[cols], np.r_[rows], marked, [0.5], colors=_MARKED, linewidths=1)
    mark_ends(axes, situation.path[-1], np.asarray(situation.world.goal))
    axes.set_axis_off()


def mark_ends(axes: Axes, robot: np.ndarray, goal: np.ndarray) -> None:
    axes.plot(*goal[::-1], zorder=5, **_GOAL)
    axes.plot(*robot[::-1], zorder=7, **_ROBOT)


def label_subgoal(axes: Axes, situation: Situation, subgoal: int, text: str, colour: str) -> None:
    label_place(axes, situation, np.asarray(situation.views.subgoal[subgoal]), text, colour)


def label_place(axes: Axes, situation: Situation, cell: np.ndarray, text: str, colour: str) -> None:
    """A tag just beyond a cell, as seen from the robot."""
    row, col = cell
    away = np.array([col, row]) - situation.path[-1, ::-1]
    away = away / max(np.hypot(*away), 1e-6) * [1, -1]
    axes.annotate(
        text,
        (col, row),
        xytext=tuple(away * [9 + 2 * len(text), 12]),
        textcoords="offset points",
        ha="center",
        va="center",
        color="white",
        fontsize=10,
        fontweight="bold",
        bbox={"boxstyle": "round,pad=0.25", "facecolor": colour, "edgecolor": "white"},
        zorder=6 if colour == FRONTIER else 8,
    )


def zoom_to_known(axes: Axes, situation: Situation, margin: int = 14) -> None:
    """Shows only what the robot has seen and its goal, with a scale bar."""
    first, last = known_box(situation.revealed.seen, situation.world.goal)
    (top, left), (bottom, right) = first - margin, last + margin
    axes.add_patch(Rectangle((left, top), right - left, bottom - top, color=UNSEEN, zorder=-1))
    axes.set(xlim=(left, right), ylim=(bottom, top))
    metres = 1 if right - left < 250 else 5
    axes.plot([left + 3, left + 3 + metres / CELL_M], [bottom - 3] * 2, color=INK, linewidth=2)
    axes.annotate(f"{metres} m", (left + 3, bottom - 3), (0, 4), textcoords="offset points")


def legend_entries(situation: Situation, box: Box | None = None) -> list[Any]:
    entries = [
        Line2D([], [], label="robot", **_ROBOT),
        Line2D([], [], label="goal", **_GOAL),
        Patch(color=UNSEEN, label="not seen yet"),
    ]
    if situation.revealed.floor:
        entries.append(Patch(fill=False, color=_MARKED, label="marked to avoid"))
    return entries + floor_entries(
        np.asarray(situation.world.cells)[box or worth_showing(situation)]
    )


def floor_entries(cells: Any) -> list[Patch]:
    present = [name for name, (materials, _) in _FLOORS.items() if np.isin(cells, materials).any()]
    return [Patch(color=_FLOORS[name][1], label=name) for name in present]


def as_seen(panorama: np.ndarray) -> np.ndarray:
    """The network's columns run to the robot's left; a person expects them to run to the right."""
    return np.asarray(panorama)[:, ::-1]
