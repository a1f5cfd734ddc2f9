"""An episode as a GIF: the revealed map, the frontiers with their probabilities, the panorama."""

from collections.abc import Iterable
from pathlib import Path

import jax
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from presca_jax.navigation.drawing import plots
from presca_jax.navigation.maps.world import CELL_M
from presca_jax.navigation.planning.ordering import P_SUCCESS
from presca_jax.navigation.sim.panorama import render_panorama
from presca_jax.navigation.situation import Situation
from presca_jax.storage.files import replacing

_render = jax.jit(render_panorama)
_FRAME_MS, _LAST_FRAME_MS = 220, 2000


def animate(path: Path, situations: Iterable[Situation], *, with_beliefs: bool) -> None:
    """A frame for each situation. Only the learned planner has beliefs to show."""
    figure = Figure(figsize=(6.4, 7.2), dpi=90)
    canvas = FigureCanvasAgg(figure)
    frames = []
    for situation in situations:
        figure.clear()
        _draw_frame(figure, situation, with_beliefs)
        canvas.draw()
        frame = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        frames.append(frame.quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE))
    durations = [_FRAME_MS] * (len(frames) - 1) + [_LAST_FRAME_MS]
    with replacing(path) as scratch:
        frames[0].save(scratch, save_all=True, append_images=frames[1:], duration=durations, loop=0)


def _draw_frame(figure: Figure, situation: Situation, with_beliefs: bool) -> None:
    chosen, here = situation.chosen, situation.path[-1]
    plan = figure.add_axes((0.02, 0.3, 0.96, 0.645))
    plots.draw_situation(plan, situation, {chosen: plots.BLUE} if chosen >= 0 else {})
    for subgoal in range(situation.subgoal_count):
        belief = f": {situation.properties[subgoal, P_SUCCESS]:.0%}" * with_beliefs
        colour = plots.BLUE if subgoal == chosen else plots.FRONTIER
        plots.label_subgoal(plan, situation, subgoal, f"{subgoal}{belief}", colour)

    travelled = np.linalg.norm(np.diff(situation.path, axis=0), axis=1).sum() * CELL_M
    aim = f"Subgoal {chosen}" if chosen >= 0 else "the goal"
    figure.text(0.02, 0.96, f"Step {situation.step}, {travelled:.1f} m", size=12, weight="bold")
    figure.text(0.98, 0.96, f"heading for {aim}", size=12, ha="right", color=plots.BLUE)
    entries = plots.legend_entries(situation)
    figure.legend(
        handles=entries, loc="center", bbox_to_anchor=(0.5, 0.275), ncols=4, frameon=False
    )

    target = situation.views.subgoal[chosen] if chosen >= 0 else np.asarray(situation.world.goal)
    heading = np.float32(np.arctan2(*(target - here)[::-1]))
    view = figure.add_axes((0.02, 0.005, 0.96, 0.215))
    view.imshow(plots.as_seen(_render(situation.world.cells, here, heading)).clip(0, 1))
    view.set_title(f"All around the robot, with {aim} in the middle", fontsize=10, pad=4)
    view.set_axis_off()
