"""An episode as a GIF: the revealed map, the frontiers with their probabilities, the panorama."""

import functools
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Array, UInt8
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont

from presca_jax.navigation.drawing import colours
from presca_jax.navigation.drawing.colours import BLUE, FRONTIER, INK, Box
from presca_jax.navigation.maps.world import CELL_M, World
from presca_jax.navigation.planning.ordering import P_SUCCESS
from presca_jax.navigation.sim.laser import RevealedMap
from presca_jax.navigation.sim.panorama import render_panorama
from presca_jax.navigation.situation import Situation
from presca_jax.nn.programs import program
from presca_jax.progress import progress
from presca_jax.storage.animations import write_gif

_FRAME_MS, _LAST_FRAME_MS = 220, 2000
# Pixels: the whole picture, then left, top, width and height of its parts.
_SIZE, _MAP, _VIEW = (576, 648), (12, 36, 552, 418), (32, 514, 512, 128)
_LEGEND_Y, _MARK, _FINER, _PIXELS_A_POINT = 472, 24, 4, 1.25
_FONT, _TITLE_FONT = (ImageFont.load_default(size * _FINER) for size in (13, 17))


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
        box, frames = colours.worth_showing(_unpacked(last := self._kept[-1])), []
        blank = _with_legend(last, box)
        with progress("Drawing", len(self._kept)) as advance:
            for situation in map(_unpacked, self._kept):
                frames.append(_draw_frame(blank.copy(), situation, box, with_beliefs))
                advance(1)
        save_gif(path, frames, _FRAME_MS)


def save_gif(path: Path, frames: list[Image.Image], frame_ms: int) -> None:
    write_gif(path, frames, [frame_ms] * (len(frames) - 1) + [_LAST_FRAME_MS])


def _unpacked(situation: Situation) -> Situation:
    seen = np.unpackbits(situation.revealed.seen, axis=1).view(bool)
    return situation._replace(revealed=situation.revealed._replace(seen=seen))  # type: ignore[arg-type]


def _draw_frame(
    frame: Image.Image, situation: Situation, box: Box, with_beliefs: bool
) -> Image.Image:
    chosen, here = situation.chosen, situation.path[-1]
    _draw_map(frame, situation, box, with_beliefs)
    travelled = np.linalg.norm(np.diff(situation.path, axis=0), axis=1).sum() * CELL_M
    aim = f"Subgoal {chosen}" if chosen >= 0 else "the goal"
    _write(frame, (_MAP[0], 19), f"Step {situation.step}, {travelled:.1f} m", INK, _TITLE_FONT, 0.0)
    doing = f"heading for {aim}" if situation.has_way else "no way to the goal"
    _write(frame, (_SIZE[0] - _MAP[0], 19), doing, BLUE, _TITLE_FONT, 1.0)

    target = situation.views.subgoal[chosen] if chosen >= 0 else np.asarray(situation.world.goal)
    heading = np.float32(np.arctan2(*(target - here)[::-1]))
    view = colours.as_seen(_render(situation.world.cells, here, heading))
    frame.paste(Image.fromarray(view), _VIEW[:2])
    caption = f"All around the robot, with {aim} in the middle"
    _write(frame, (_SIZE[0] / 2, _VIEW[1] - 11), caption, INK, _FONT)
    return frame


def prepare(world: World) -> None:
    """Compiles what drawing needs, as another core can while the robot drives."""
    _render(world.cells, np.zeros(2, np.float32), np.float32(0))


@program()
def _render(cells: Array, position: Array, heading: Array) -> UInt8[Array, "height width 3"]:
    view = render_panorama(cells, position, heading, width=_VIEW[2], height=_VIEW[3])
    return (255 * view.clip(0, 1)).round().astype(np.uint8)


def _draw_map(frame: Image.Image, situation: Situation, box: Box, with_beliefs: bool) -> None:
    pen, chosen, (rows, cols) = ImageDraw.Draw(frame), situation.chosen, box
    image = colours.revealed_image(situation, {chosen: BLUE} if chosen >= 0 else {}, box)
    zoom = min(_MAP[2] / image.shape[1], _MAP[3] / image.shape[0])
    width, height = (max(1, round(zoom * side)) for side in image.shape[1::-1])
    corner = _MAP[0] + (_MAP[2] - width) // 2, _MAP[1] + (_MAP[3] - height) // 2
    sampling = Image.Resampling.NEAREST if zoom >= 1 else Image.Resampling.BOX
    frame.paste(Image.fromarray(image).resize((width, height), sampling), corner)
    if (marked := colours.marked_cells(situation, box)) is not None:
        inside = Image.fromarray(marked).convert("L").resize((width, height), sampling)
        outline = ImageChops.subtract(inside.filter(ImageFilter.MaxFilter(3)), inside)
        frame.paste(colours.MARKED, corner, outline)

    def place(cells: np.ndarray) -> np.ndarray:
        return (np.asarray(cells)[..., ::-1] - [cols.start, rows.start] + 0.5) * zoom + corner

    pen.line(place(situation.path).ravel().tolist(), colours.MUTED, 2)
    _stamp(frame, "goal", place(np.asarray(situation.world.goal)))
    for subgoal in sorted(range(situation.subgoal_count), key=lambda each: each == chosen):
        text = f"{subgoal}" + f": {situation.properties[subgoal, P_SUCCESS]:.0%}" * with_beliefs
        cell, half = (
            np.asarray(situation.views.subgoal[subgoal]),
            _lettering(text, _FONT).width / 2 + 4,
        )
        x, y = place(cell) + _PIXELS_A_POINT * colours.tag_offset(situation, cell, text)
        x = np.clip(x, half, _SIZE[0] - half - 1)
        colour = BLUE if subgoal == chosen else FRONTIER
        pen.rounded_rectangle((x - half, y - 10, x + half, y + 9), 4, colour, "white")
        _write(frame, (x, y), text, "white", _FONT)
    _stamp(frame, "robot", place(situation.path[-1]))


def _with_legend(situation: Situation, box: Box) -> Image.Image:
    """What every frame has. A long legend takes two rows."""
    frame = Image.new("RGB", _SIZE, "white")
    entries = {"robot": "", "goal": "", "not seen yet": colours.UNSEEN}
    entries |= {"marked to avoid": colours.MARKED} if situation.revealed.floor else {}
    entries |= colours.floors_in(np.asarray(situation.world.cells)[box])
    rows, pen = np.array_split(list(entries), -(-len(entries) // 4)), ImageDraw.Draw(frame)
    for number, names in enumerate(rows):
        widths = [_lettering(name, _FONT).width + 2 * _MARK for name in names]
        x, y = (_SIZE[0] - sum(widths)) / 2 + _MARK, _LEGEND_Y + 18 * number - 7 * (len(rows) - 1)
        for name, width in zip(names, widths, strict=True):
            if colour := entries[name]:
                fill = None if colour == colours.MARKED else colour
                pen.rectangle((x - 10, y - 5, x + 10, y + 5), fill, colour)
            else:
                _stamp(frame, name, np.array([x, y]))
            _write(frame, (x + 16, y), name, INK, _FONT, 0.0)
            x += width
    return frame


def _write(
    frame: Image.Image, at: tuple[float, float], text: str, ink: str, font: Any, before: float = 0.5
) -> None:
    """`before` is the share of the text that lies to the left of `at`."""
    mask = _lettering(text, font)
    frame.paste(ink, (round(at[0] - before * mask.width), round(at[1] - mask.height / 2)), mask)


@functools.lru_cache(1024)
def _lettering(text: str, font: Any) -> Image.Image:
    """Written large and then reduced, since the small letters are unevenly spaced."""
    mask = Image.new("L", (round(font.getlength(text)) + _FINER, font.size + 6 * _FINER))
    ImageDraw.Draw(mask).text((0, mask.height / 2), text, 255, font, "lm")
    return mask.reduce(_FINER)


def _stamp(frame: Image.Image, name: str, centre: np.ndarray) -> None:
    frame.paste(_mark(name), tuple(np.round(centre - _MARK / 2).astype(int)), _mark(name))


@functools.cache
def _mark(name: str) -> Image.Image:
    """The robot's dot or the goal's star, drawn large and then reduced for smooth edges."""
    mark, middle = Image.new("RGBA", (_MARK * _FINER,) * 2), _MARK * _FINER / 2
    pen = ImageDraw.Draw(mark)
    if name == "robot":
        pen.circle((middle, middle), 6.5 * _FINER, INK, "white", _FINER)
    else:
        tips = np.resize([11, 4.4], 10) * _FINER * np.exp(1j * np.pi * (np.arange(10) / 5 - 0.5))
        pen.polygon([(middle + z.real, middle + z.imag) for z in tips], colours.GOAL, INK, _FINER)
    return mark.resize((_MARK, _MARK), Image.Resampling.BOX)
