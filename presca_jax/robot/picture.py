"""A live decision as a picture: the map, the subgoals, the robot's way and another."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb, to_rgba
from matplotlib.transforms import Affine2D

from presca_jax.navigation.drawing.colours import BLUE, FRONTIER, INK, ORANGE, UNSEEN
from presca_jax.navigation.drawing.plots import mark_ends
from presca_jax.navigation.maps.world import max_pooled
from presca_jax.navigation.onboard.mapper import Grid
from presca_jax.navigation.planning.ordering import MAX_SUBGOALS
from presca_jax.robot.answers import Answer
from presca_jax.robot.guidance import Guidance

_MOST_PIXELS, _AVOIDED = 900, "#c0392b"


def draw_avoided(
    axes: Axes, values: np.ndarray, resolution: float, origin: Sequence[float]
) -> None:
    """Tints the ground of `Navigator.keep_out`, over the map."""
    if values.any():
        (left, low), (height, width) = origin, np.multiply(values.shape, resolution)
        tint = (values[..., None] > 0) * np.array(to_rgba(_AVOIDED, 0.35), np.float32)
        axes.imshow(tint, origin="lower", extent=(left, left + width, low, low + height), zorder=1)
        axes.fill([], [], color=_AVOIDED, alpha=0.35, label="to avoid")


def draw_guidance(
    axes: Axes,
    grid: Grid | None,
    ends: tuple[Sequence[float], Sequence[float]],
    decision: Guidance,
    answer: Answer | None,
    names: Sequence[int] = range(MAX_SUBGOALS),
) -> None:
    """`ends` are the robot's place and the goal. The axes are x and y in metres."""
    axes.set(facecolor=UNSEEN, aspect=1)
    if grid is not None and grid.values.size:
        stride = -(-max(grid.values.shape) // _MOST_PIXELS)
        values = max_pooled(grid.values, stride)
        colours = np.array([to_rgb(UNSEEN), to_rgb("white"), to_rgb(INK)])
        yaw = (*grid.origin, 0.0)[2]
        height, width = np.multiply(values.shape, stride * grid.resolution)
        placed = Affine2D().rotate(yaw).translate(*grid.origin[:2]) + axes.transData
        image = colours[np.digitize(values, [0, 51])]
        axes.imshow(image, origin="lower", extent=(0, width, 0, height), transform=placed)
    if answer:
        axes.plot(*answer.route.T, "--", color=ORANGE, linewidth=2, label="the other way")
    if decision.route:
        axes.plot(*np.transpose(decision.route), color=BLUE, linewidth=2.5, label="its way")
    for index, subgoal in enumerate(decision.subgoals):
        colour = BLUE if index == decision.chosen else FRONTIER
        tag = {"boxstyle": "round,pad=0.2", "facecolor": colour, "edgecolor": "white"}
        style: Any = {"color": "white", "size": 8, "weight": "bold", "zorder": 5 + (colour == BLUE)}
        axes.annotate(str(names[index]), subgoal[:2], ha="center", va="center", bbox=tag, **style)
    mark_ends(axes, *(np.array(end[1::-1]) for end in ends))
