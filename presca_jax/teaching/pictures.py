"""The before-and-after animation, and sheets of captioned frames."""

import functools
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont, ImageOps

from presca_jax.concepts.concept import Concept, classify
from presca_jax.concepts.photos.images import within
from presca_jax.concepts.queries.answer_log import image_path
from presca_jax.concepts.queries.answers import place_of
from presca_jax.envs.batches import map_in_batches
from presca_jax.envs.observations import as_pictures
from presca_jax.storage.animations import write_gif
from presca_jax.storage.files import replacing
from presca_jax.teaching.behaviour import EpisodeFrames
from presca_jax.teaching.overlays import ringed

_PAPER, _INK, _GREY, _BLUE, _ORANGE = "#ffffff", "#1b1b1f", "#6b6b73", "#0072b2", "#d55e00"
_MAGENTA = "#ff00d4"
_GAP, _LINE, _PHOTO_PX = 12, 18, 168
_MAX_CARDS, _ANIMATED_EPISODES, _JUDGED, _EACH_SIDE = 800, 3, 32, 4
_FONT, _TITLE_FONT = ImageFont.load_default(13), ImageFont.load_default(18)


class Card(NamedTuple):
    frame: np.ndarray
    caption: str
    note: str = ""
    colour: str = _GREY
    box: Sequence[int] | None = None
    found: np.ndarray | None = None
    """Pixels to outline."""


def draw_sheet(title: str, cards: Sequence[Card], *, columns: int, side_px: int) -> Image.Image:
    """Frames of other shapes than the first are padded."""
    height, width, _ = cards[0].frame.shape
    zoom = side_px / max(height, width)
    zoom = int(zoom) or zoom
    size = (round(width * zoom), round(height * zoom))
    pitch = (max(size[0], side_px) + _GAP, size[1] + 2 * _LINE + _GAP + 4)
    columns, top = min(columns, len(cards)), 2 * _LINE + 4
    across = max(columns * pitch[0], round(_TITLE_FONT.getlength(title)) + _GAP) + _GAP
    sheet = Image.new("RGB", (across, top + -(-len(cards) // columns) * pitch[1]), _PAPER)
    pen = ImageDraw.Draw(sheet)
    pen.text((_GAP, 10), title, _INK, _TITLE_FONT)
    for place, card in enumerate(cards):
        x, y = _GAP + place % columns * pitch[0], top + place // columns * pitch[1]
        sheet.paste(
            ImageOps.pad(Image.fromarray(card.frame), size, Image.Resampling.NEAREST, _PAPER),
            (x, y),
        )
        pen.rectangle((x - 3, y - 3, x + size[0] + 2, y + size[1] + 2), None, card.colour, 3)
        if card.found is not None:
            inside = Image.fromarray(card.found).convert("L").resize(size, Image.Resampling.NEAREST)
            outline = ImageChops.subtract(inside.filter(ImageFilter.MaxFilter(5)), inside)
            sheet.paste(_MAGENTA, (x, y), outline)
        if card.box:
            y0, x0, y1, x1 = (side * zoom for side in card.box)
            pen.rectangle((x + x0, y + y0, x + x1, y + y1), None, _BLUE, 2)
        pen.text((x, y + size[1] + 5), card.caption, _INK, _FONT)
        pen.text((x, y + size[1] + 3 + _LINE), card.note, card.colour, _FONT)
    return sheet


def save_picture(path: Path, picture: Image.Image, **options: Any) -> None:
    with replacing(path) as scratch:
        picture.save(scratch, **options)


def draw_questions(workdir: Path, answers: Sequence[Mapping[str, Any]]) -> Image.Image:
    def card(number: int, entry: Mapping[str, Any]) -> Card:
        if entry["image"]:
            with Image.open(image_path(workdir, entry)) as image:
                frame = np.asarray(image)
        else:  # nobody looked, so none was drawn
            frame = as_pictures(np.array([entry["observation"]], np.float32))[0]
        answer, caption = entry["answer"], f"{entry['concept']}?"
        purpose = entry["purpose"].partition(":")[0]
        if "source" in entry and (place := place_of(entry)):
            frame = ringed(within(frame, _PHOTO_PX), place)
            if isinstance(answer, list):
                return Card(
                    frame, caption, f"{number}. example" + " (audit)" * (purpose == "audit"), _BLUE
                )
        if isinstance(answer, list):
            return Card(frame, caption, f"{number}. box", _BLUE, answer)
        word, colour = {True: ("yes", _BLUE), False: ("no", _ORANGE)}.get(
            answer, ("can't tell", _GREY)
        )
        aside = f" ({purpose})" if purpose in ("audit", "control", "correction") else ""
        aside = " (undone)" if entry["undone"] else aside
        return Card(frame, caption, f"{number}. {word}{aside}", colour)

    cards = [card(number, entry) for number, entry in enumerate(answers[:_MAX_CARDS], start=1)]
    shown = f"The first {len(cards)} of " if len(cards) < len(answers) else ""
    columns, side = (5, 168) if len(cards) <= 40 else (16, 120)
    return draw_sheet(f"{shown}{len(answers)} questions", cards, columns=columns, side_px=side)


def draw_episode(title: str, episode: EpisodeFrames) -> Image.Image:
    cards = [_moment(episode, step, f"step {step}") for step in range(len(episode.frames))]
    return draw_sheet(title, cards, columns=10, side_px=112)


def save_animation(
    path: Path, preference: str, behaviour: Mapping[str, Sequence[EpisodeFrames]]
) -> None:
    pictures, durations = [], []
    for number, pair in enumerate(zip(*behaviour.values(), strict=False)):
        if number == _ANIMATED_EPISODES:
            break
        for step in range(max(len(episode.frames) for episode in pair)):
            cards = [
                _moment(episode, min(step, len(episode.frames) - 1), f"{label.title()} teaching")
                for label, episode in zip(behaviour, pair, strict=True)
            ]
            pictures.append(draw_sheet(f'"{preference}"', cards, columns=2, side_px=280))
            durations.append(160)
        durations[-1] = 1200
    write_gif(path, pictures, durations)


def _moment(episode: EpisodeFrames, step: int, caption: str) -> Card:
    seen = [name for name, believed in episode.believed.items() if believed[step]]
    return Card(episode.frames[step], caption, ", ".join(seen), _ORANGE if seen else _PAPER)


def highlighted(frame: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    return np.where(pixels[..., None], frame, frame // 5 + 200)


def draw_rule(concept: Concept) -> Image.Image:
    """A rule in words, and on frames that were asked about: where it looks, and what it finds."""
    classifier: Any = concept.classifier
    frames = concept.examples.frames[::-1][:_JUDGED]
    look = functools.partial(map_in_batches, is_brief=True)
    believed = look(classify, classifier, frames, size=_JUDGED)
    sides = (np.flatnonzero(believed == side) for side in (True, False))
    shown = [rows[:: max(1, len(rows) // _EACH_SIDE)][:_EACH_SIDE] for rows in sides]
    marks = look(
        type(classifier).marks, classifier, frames[np.concatenate(shown)], size=2 * _EACH_SIDE
    )
    cards = []
    for row, (where, what) in zip(np.concatenate(shown), marks.swapaxes(1, 2), strict=True):
        frame = np.where(where.any(axis=0)[..., None], frames[row], frames[row] // 3 + 110)
        word, colour = ("holds", _BLUE) if believed[row] else ("does not hold", _ORANGE)
        cards.append(Card(frame, "", word, colour, found=(where & what).any(axis=0)))
    title = "Outside the haze: where the rule looks. Outlined: what it finds."
    sheet = draw_sheet(title, cards, columns=_EACH_SIDE, side_px=256)
    return _headed(f"{concept.name} holds when {concept.notes['rule']}.", [sheet], sheet.width)


def draw_contrast(
    text: str,
    title: str,
    episode: EpisodeFrames,
    first: int,
    objections: Sequence[Mapping[str, Any]],
    pixels: np.ndarray,
) -> Image.Image:
    """The answer, the plan that it speaks of, and what the classifier objected to in it."""
    steps = range(first, min(len(episode.frames), first + 40))
    cards = [_moment(episode, step, f"step {step}") for step in steps]
    sheets = [draw_sheet(title, cards, columns=8, side_px=112)]
    if objections:
        cards = []
        for one, mask in zip(objections, pixels, strict=True):
            frame = episode.frames[one["step"]]
            cards.append(Card(frame, f"step {one['step']}", one["concept"], _ORANGE))
            cards.append(Card(highlighted(frame, mask), "by these pixels", colour=_PAPER))
        sheets.append(draw_sheet("What it objects to", cards, columns=8, side_px=112))
    return _headed(f'"{text}"', sheets, 8 * (112 + _GAP) + _GAP)


def _headed(text: str, sheets: Sequence[Image.Image], width: int) -> Image.Image:
    lines = textwrap.wrap(text, width * 108 // 1004)
    heading = Image.new("RGB", (width, 2 * _GAP + 24 * len(lines)), _PAPER)
    ImageDraw.Draw(heading).multiline_text(
        (_GAP, _GAP), "\n".join(lines), _INK, _TITLE_FONT, spacing=6
    )
    return stacked([heading, *sheets])


def stacked(sheets: Sequence[Image.Image]) -> Image.Image:
    tops = np.cumsum([0, *(sheet.height for sheet in sheets)]).tolist()
    page = Image.new("RGB", (max(sheet.width for sheet in sheets), tops[-1]), _PAPER)
    for sheet, top in zip(sheets, tops, strict=False):
        page.paste(sheet, (0, top))
    return page
