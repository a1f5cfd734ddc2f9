"""Which pixels of a mask show a concept, however its labelling tool marks classes."""

import dataclasses
import functools
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool
from PIL import Image

from presca_jax.errors import PrescaError, unknown
from presca_jax.storage.files import read_text

Mask = Bool[np.ndarray, "h w"]
_ANY, _LOSSY = "any", (".jpg", ".jpeg")
_BLACK, _CLEAR, _VOID = 0, -1, 0xE0E0C0  # colours are 0xRRGGBB; VOC outlines objects with void
_WHITE, _DARK = 0xFFFFFF, 0x202020
_BACKGROUND = {_BLACK, _CLEAR, _VOID}
_MOST_COLOURS, _SHADES, _LISTED = 1024, 16, 8
NAME_FILES = ("labelmap.txt", "class_names.txt", "label_names.txt")  # CVAT's, and labelme's two


class Choice(NamedTuple):
    """A class by its number or by its colour. With neither, it is all that is not background."""

    number: int | None = None
    colour: int | None = None
    is_any: bool = False  # even if there are several classes
    is_given: bool = True  # and not looked up by the concept's name


def parse_choice(value: int | str | None, concept: str, folder: Path) -> Choice:
    """With no `value`, the tool's list of classes may name the `concept`."""
    if isinstance(value, int) or (value and value.strip().isdecimal()):
        return Choice(number=int(value))
    if value and (colour := _parse_colour(value)) is not None:
        return Choice(colour=colour)
    if value and value.lower() == _ANY:
        return Choice(is_any=True)
    named = _named_classes(folder)
    if value and _plain(value) not in named:
        raise unknown("--mask_value", value, [*named, "a number", "R,G,B", "#RRGGBB", _ANY])
    return named.get(_plain(value or concept), Choice())._replace(is_given=bool(value))


def _named_classes(folder: Path) -> dict[str, Choice]:
    places = (each / name for each in (folder, folder.resolve().parent) for name in NAME_FILES)
    if not (path := next(filter(Path.is_file, places), None)):
        return {}
    lines = (line.strip() for line in read_text(path).splitlines())
    rows = [line for line in lines if line and not line.startswith(("#", "__ignore__"))]
    if path.name != NAME_FILES[0] or not any(":" in row for row in rows):
        return {_plain(name): Choice(number=number) for number, name in enumerate(rows)}
    colours = {row: _parse_colour(f"{row}:".split(":")[1]) for row in rows}
    if odd := [row for row in rows if colours[row] is None]:
        raise PrescaError(f"In {path}, the line {odd[0]!r} is not NAME:R,G,B. Mend or remove it.")
    return {_plain(row.partition(":")[0]): Choice(colour=colours[row]) for row in rows}


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def _parse_colour(text: str) -> int | None:
    if re.fullmatch(r"#[0-9a-fA-F]{6}", text := text.strip()):
        return int(text[1:], 16)
    found = re.fullmatch(r"[(\[]?\s*(\d+)\s*,\s*(\d+)\s*,\s*(\d+)\s*[)\]]?", text, re.ASCII)
    channels = [int(each) for each in found.groups()] if found else [256]
    return int.from_bytes(bytes(channels)) if max(channels) < 256 else None


@dataclasses.dataclass(frozen=True)
class MaskReader:
    """One mask may lack a class, or the background, so others of its folder are consulted."""

    choice: Choice
    samples: Callable[[], Iterable[tuple[Image.Image, Path]]]

    def __call__(self, image: Image.Image, path: Path) -> Mask:
        number, colour, _, is_given = self.choice
        if not is_given and self._classes - _BACKGROUND == {_WHITE}:
            number = colour = None  # these are masks of that class alone
        if path.suffix.lower() in _LOSSY:
            if number is not None or colour is not None:
                raise PrescaError(f"{path} is a JPEG, which blurs classes. Save it as a PNG.")
            brightness = np.asarray(image.convert("RGB")).max(axis=-1)
            return brightness > max(brightness.max() // 2, 31)
        if image.mode.startswith(("I", "F", "1")) and colour is None:
            values = np.asarray(image)
            is_flag = number is None or (image.mode == "1" and number == 255)
            return values != 0 if is_flag else values == number
        if image.mode == "L" and number is not None:
            return np.asarray(image) == number
        colours = _colours(image)
        if colour is not None:
            return colours == colour
        if number is not None:
            return self._numbered(image, colours, number, path)
        return self._foreground(image, colours, path)

    @functools.cached_property
    def _classes(self) -> set[int]:
        exact = (image for image, path in self.samples() if path.suffix.lower() not in _LOSSY)
        return set().union(*(_classes_in(_colours(image)) for image in exact))

    def _numbered(self, image: Image.Image, colours: np.ndarray, number: int, path: Path) -> Mask:
        own, grey = set(np.unique(colours).tolist()) - {_CLEAR}, number * 0x010101
        known = (self._classes | own) - {_CLEAR}
        if image.mode == "P" and _has_class_indices(image, known, number):
            return np.asarray(image) == number
        if not all(map(_is_grey, known)) and known <= set(_voc_colours()):
            return colours == dict(enumerate(_voc_colours())).get(number, _CLEAR - 1)
        if not all(map(_is_grey, own)):
            raise PrescaError(
                f"{path} is in colour, and has no class numbers. {_ask_for(known - {_BLACK})}"
            )
        return np.maximum(colours, 0) == grey

    def _foreground(self, image: Image.Image, colours: np.ndarray, path: Path) -> Mask:
        """All but black, clear and void pixels. At a soft edge, the nearer side counts."""
        rgba, own = np.asarray(image.convert("RGBA")), _classes_in(colours) - _BACKGROUND
        cover = rgba[..., 3] / max(rgba[..., 3].max(), 1)
        if _CLEAR in colours and not own:  # black paint, or a cut-out photograph
            return cover > 0.5
        known = (self._classes | own) - _BACKGROUND
        may_be_void = _WHITE in own and any(
            _is_grey(c) and c < _DARK for c in known
        )  # 255 beside class numbers
        is_unclear = may_be_void or (len(known) > 1 and not all(map(_is_grey, own)))
        if is_unclear and not self.choice.is_any:
            raise PrescaError(
                f"{path} and the masks beside it mark several classes. {_ask_for(known)} "
                f"--mask_value={_ANY} takes all but black."
            )
        is_marked = (colours > _BLACK) & (colours != _VOID)
        strength = rgba[..., :3].max(axis=-1) * cover
        if len(own) == 1 and len(np.unique(strength)) > _SHADES:
            return is_marked & (strength > strength[colours == min(own)].max() / 2)
        return is_marked


def _has_class_indices(image: Image.Image, known: set[int], number: int) -> bool:
    """As against a palette that an image editor made, in any order, of the colours `known`."""
    if all(map(_is_grey, known)):
        is_faint = (np.diff(sorted(known)) <= 3 * 0x010101).any()
        if is_faint or number * 0x010101 in known:
            return False
    is_black_later = _BLACK in known and any((image.getpalette() or [])[:3])
    return not (is_black_later and (len(known) <= 2 or known <= set(_voc_colours())))


def _colours(image: Image.Image) -> np.ndarray:
    """As they are seen, so that a palette's order does not matter."""
    red, green, blue, alpha = np.moveaxis(np.asarray(image.convert("RGBA"), np.int32), -1, 0)
    return np.where(alpha > 0, red << 16 | green << 8 | blue, _CLEAR)


def _classes_in(colours: np.ndarray) -> set[int]:
    """Those that fill a square of 3×3 pixels, as no shade of a soft edge does. A photo has none."""
    if len(np.unique(colours)) > _MOST_COLOURS or min(colours.shape) < 3:
        return set()
    middle, is_filled = colours[1:-1, 1:-1], True
    for row, column in np.ndindex(3, 3):
        is_filled &= colours[row:, column:][: len(middle), : middle.shape[1]] == middle
    return set(np.unique(middle[is_filled]).tolist())


def _is_grey(colour: int) -> bool:
    return colour % 0x010101 == 0


@functools.cache
def _voc_colours() -> list[int]:
    """PASCAL VOC's, as in labelme and CVAT: a number's bits are dealt to red, green and blue."""
    return [
        sum(1 << (23 - 8 * (bit % 3) - bit // 3) for bit in range(8) if number >> bit & 1)
        for number in range(256)
    ]


def _ask_for(colours: set[int]) -> str:
    listed = [
        ",".join(map(str, each.to_bytes(3)[: 1 if all(map(_is_grey, colours)) else 3]))
        for each in sorted(colours)[:_LISTED]
    ]
    return (
        f"Say which is the concept, as in --mask_value={listed[0]}. They hold "
        f"{'; '.join(listed)}{' and more' * (len(colours) > _LISTED)}."
    )
