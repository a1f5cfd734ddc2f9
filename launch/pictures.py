"""Draws the pictures in docs/images/, but for the pages' screenshots and the plot of questions.

python -m launch.pictures
"""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absl import app
from PIL import Image, ImageDraw, ImageFont, ImageOps, ImageSequence

import presca_jax
from launch import tables
from presca_jax import navigation
from presca_jax.explanations.detour import detour
from presca_jax.navigation.situation import decisions
from presca_jax.runs.navigation.avoided import load_avoided

IMAGES = Path(__file__).parents[1] / "docs" / "images"
OFFICE, PREFER = "office:1", "avoid on_carpet"
_SIZE, _CAPTION_PX = (600, 560), 40


def _run(command: str, name: str, **settings: Any) -> Path:
    workdir = Path(tables.WORKDIR.value) / "pictures" / name
    return presca_jax.run(command, workdir=workdir, **settings).workdir


def _telling_step(taught: Path) -> int:
    """The decision at which the preference keeps the robot off the most carpet."""
    grid = navigation.read_map(OFFICE)
    assert grid.task is not None
    world = grid.world(*grid.task)
    robot = navigation.load_checkpoint("building")._replace(avoid=load_avoided(PREFER, taught))
    found = ((int(state.step), detour(state, world, robot)) for state in decisions(world, robot))
    return max((sum(one.crosses_m.values()), step) for step, one in found if one)[1]


def _story(scenes: Sequence[tuple[str, Path]]) -> None:
    frames, durations = [], []
    for caption, path in scenes:
        for picture in ImageSequence.Iterator(Image.open(path)):
            frame = Image.new("RGB", (_SIZE[0], _SIZE[1] + _CAPTION_PX), "white")
            fitted = ImageOps.pad(picture.convert("RGB"), _SIZE, color="white")
            frame.paste(fitted, (0, _CAPTION_PX))
            ImageDraw.Draw(frame).text((12, 8), caption, "#0072b2", ImageFont.load_default(21))
            frames.append(frame.quantize(160, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE))
            durations.append(260)
        durations[-1] = 1500 if path.suffix == ".gif" else 5000
    frames[0].save(
        IMAGES / "story.gif", save_all=True, append_images=frames[1:], duration=durations, loop=0
    )


def main(_: Sequence[str]) -> None:
    IMAGES.mkdir(exist_ok=True)
    taught = _run("teach", "teach", unseen_maps=0)
    floors = _run("teach", "floors", env="office", prefer=PREFER, agent={"episodes": 12})
    contrast = _run("explain", "contrast", checkpoint=taught, why_not="has_broken_ladder")
    copies = {
        "teach.gif": taught / "behaviour.gif",
        "contrast.png": contrast / "explanation.png",
        "routes.png": floors / "routes.png",
        "navigation.gif": _run("navigate", "maze", map="maze:3", max_frames=30) / "episode.gif",
        "explanation.png": _run("explain", "why", map="maze:3", step=20) / "explanation.png",
    }
    for name, source in copies.items():
        shutil.copyfile(source, IMAGES / name)
    trip = {"checkpoint": "building", "map": OFFICE}
    avoiding = trip | {"prefer": PREFER, "vocabulary": str(floors)}
    before = _run("navigate", "before", max_frames=12, **trip)
    after = _run("navigate", "after", max_frames=12, **avoiding)
    why = _run("explain", "wish", step=_telling_step(floors), **avoiding)
    _story(
        [
            ("1. The robot drives over the carpet", before / "episode.gif"),
            ('2. Say "avoid on_carpet", and answer a few questions', floors / "questions.png"),
            ("3. It keeps off", after / "episode.gif"),
            ("4. Ask why, and it answers in your words", why / "explanation.png"),
        ]
    )


if __name__ == "__main__":
    app.run(main)
