"""Maps and the robot's situation, on matplotlib's axes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from PIL import Image

from presca_jax.navigation.drawing.colours import (
    FRONTIER,
    GOAL,
    INK,
    MARKED,
    MUTED,
    UNSEEN,
    Box,
    floors_in,
    marked_cells,
    revealed_image,
    tag_offset,
    worth_showing,
)
from presca_jax.navigation.maps.world import CELL_M
from presca_jax.navigation.planning.windows import known_box
from presca_jax.navigation.situation import Situation

_ROBOT: dict[str, Any] = {"marker": "o", "markersize": 9, "color": INK, "mec": "white", "ls": ""}
_GOAL: dict[str, Any] = {"marker": "*", "markersize": 15, "color": GOAL, "mec": INK, "ls": ""}


def draw_situation(
    axes: Axes, situation: Situation, colours: Mapping[int, str], box: Box | None = None
) -> None:
    """The revealed map, the way so far, and the frontiers; those in `colours` stand out."""
    rows, cols = box = box or worth_showing(situation)
    image = revealed_image(situation, colours, box)
    edges = cols.start - 0.5, cols.stop - 0.5, rows.stop - 0.5, rows.start - 0.5
    axes.imshow(image, extent=edges, interpolation="auto" if max(image.shape) > 400 else "nearest")
    axes.plot(*situation.path[:, ::-1].T, color=MUTED, linewidth=1.3)
    if (marked := marked_cells(situation, box)) is not None:
        axes.contour(np.r_[cols], np.r_[rows], marked, [0.5], colors=MARKED, linewidths=1)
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
    axes.annotate(
        text,
        (col, row),
        xytext=tuple(tag_offset(situation, cell, text) * [1, -1]),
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
        entries.append(Patch(fill=False, color=MARKED, label="marked to avoid"))
    return entries + floor_entries(
        np.asarray(situation.world.cells)[box or worth_showing(situation)]
    )


def floor_entries(cells: Any) -> list[Patch]:
    return [Patch(color=colour, label=name) for name, colour in floors_in(cells).items()]


def gif_frame(figure: Figure) -> Image.Image:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    frame = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    return frame.quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
