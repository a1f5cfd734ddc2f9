"""An episode as a GIF: the revealed map, the frontiers with their probabilities, the panorama."""

from pathlib import Path

import jax
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from presca_jax.navigation.drawing import plots
from presca_jax.navigation.maps.world import CELL_M
from presca_jax.navigation.planning.ordering import P_SUCCESS
from presca_jax.navigation.sim.laser import RevealedMap
from presca_jax.navigation.sim.panorama import render_panorama
from presca_jax.navigation.situation import Situation
from presca_jax.progress import progress
from presca_jax.storage.files import replacing

_render = jax.jit(render_panorama)
_FRAME_MS, _LAST_FRAME_MS = 220, 2000


class Frames:
    """Up to `most` evenly spaced situations of an episode whose length is not yet known."""

    def __init__(self, most: int) -> None:
        self._most, self._spacing = most, 1
        self._kept: list[Situation] = []

    def wants(self, step: int) -> bool:
        return not self._kept or step >= self._kept[-1].step + self._spacing

    def add(self, situation: Situation) -> None:
        """Keeps only what is drawn of the grids, since a map may have millions of cells."""
        seen, _, _, floor = situation.revealed
        floor = floor and floor._replace(clean=None)  # type: ignore[arg-type]
        packed = RevealedMap(np.packbits(seen, axis=1), None, floor=floor)  # type: ignore[arg-type]
        earlier = [each for each in self._kept if each.step < situation.step]
        if len(earlier) >= self._most:
            self._spacing, earlier = 2 * situation.step // len(earlier), earlier[::2]
        self._kept = [*earlier, situation._replace(revealed=packed)]

    def save(self, path: Path, *, with_beliefs: bool) -> None:
        """Only the learned planner has beliefs to show."""
        figure, frames = Figure(figsize=(6.4, 7.2), dpi=90), []
        box = plots.worth_showing(_unpacked(self._kept[-1]))
        with progress("Drawing", len(self._kept)) as advance:
            for situation in map(_unpacked, self._kept):
                figure.clear()
                _draw_frame(figure, situation, box, with_beliefs)
                frames.append(gif_frame(figure))
                advance(1)
        save_gif(path, frames, _FRAME_MS)


def gif_frame(figure: Figure) -> Image.Image:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    frame = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    return frame.quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)


def save_gif(path: Path, frames: list[Image.Image], frame_ms: int) -> None:
    durations = [frame_ms] * (len(frames) - 1) + [_LAST_FRAME_MS]
    with replacing(path) as scratch:
        frames[0].save(scratch, save_all=True, append_images=frames[1:], duration=durations, loop=0)


def _unpacked(situation: Situation) -> Situation:
    seen = np.unpackbits(situation.revealed.seen, axis=1).view(bool)
    return situation._replace(revealed=situation.revealed._replace(seen=seen))  # type: ignore[arg-type]


def _draw_frame(figure: Figure, situation: Situation, box: plots.Box, with_beliefs: bool) -> None:
    chosen, here = situation.chosen, situation.path[-1]
    plan = figure.add_axes((0.02, 0.3, 0.96, 0.645))
    plots.draw_situation(plan, situation, {chosen: plots.BLUE} if chosen >= 0 else {}, box)
    for subgoal in range(situation.subgoal_count):
        belief = f": {situation.properties[subgoal, P_SUCCESS]:.0%}" * with_beliefs
        colour = plots.BLUE if subgoal == chosen else plots.FRONTIER
        plots.label_subgoal(plan, situation, subgoal, f"{subgoal}{belief}", colour)

    travelled = np.linalg.norm(np.diff(situation.path, axis=0), axis=1).sum() * CELL_M
    aim = f"Subgoal {chosen}" if chosen >= 0 else "the goal"
    figure.text(0.02, 0.96, f"Step {situation.step}, {travelled:.1f} m", size=12, weight="bold")
    doing = f"heading for {aim}" if situation.has_way else "no way to the goal"
    figure.text(0.98, 0.96, doing, size=12, ha="right", color=plots.BLUE)
    entries = plots.legend_entries(situation, box)
    figure.legend(
        handles=entries, loc="center", bbox_to_anchor=(0.5, 0.275), ncols=4, frameon=False
    )

    target = situation.views.subgoal[chosen] if chosen >= 0 else np.asarray(situation.world.goal)
    heading = np.float32(np.arctan2(*(target - here)[::-1]))
    view = figure.add_axes((0.02, 0.005, 0.96, 0.215))
    view.imshow(plots.as_seen(_render(situation.world.cells, here, heading)).clip(0, 1))
    view.set_title(f"All around the robot, with {aim} in the middle", fontsize=10, pad=4)
    view.set_axis_off()
