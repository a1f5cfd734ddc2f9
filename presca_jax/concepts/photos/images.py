"""Image files, as cameras and people save them."""

import io
import os
import re
from pathlib import Path

import numpy as np
from jaxtyping import UInt8
from PIL import Image, ImageOps

from presca_jax.errors import PrescaError

Picture = UInt8[np.ndarray, "h w 3"]
SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".png",
    ".webp",
    ".bmp",
    ".tif",
    ".tiff",
    ".ppm",
    ".pgm",
    ".avif",
    ".heic",
)
"""HEIC is listed so that such a frame is named as unreadable, and not passed over."""
MAX_PIXELS, MAX_FILES = 64_000_000, 2_000_000


class UnreadableFrameError(PrescaError):
    """One frame cannot be read, and the others may be used without it."""


def list_images(folder: Path, leave_out: Path | None = None) -> list[str]:
    """Relative paths, with `frame2` before `frame10`. Hidden files and workdirs are passed over."""
    found: list[str] = []
    visited = {folder.resolve(), leave_out and leave_out.resolve()}
    for parent, folders, names in os.walk(folder, followlinks=True):
        inner = {Path(parent, name).resolve(): name for name in sorted(folders) if name[0] != "."}
        folders[:] = [
            inner[at] for at in inner if at not in visited and not (at / "run.json").exists()
        ]
        visited.update(inner)
        inside = Path(parent).relative_to(folder).as_posix() + "/"
        found += [
            inside.removeprefix("./") + name
            for name in names
            if name.lower().endswith(SUFFIXES) and not name.startswith(".")
        ]
        if len(found) > MAX_FILES:
            raise PrescaError(f"{folder} holds over {MAX_FILES:,} images. Give a part of it.")
    return sorted(found, key=natural_order)


def natural_order(name: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda number: number[0].zfill(24), name), name


def open_upright(path: Path, at_least_px: int | None = None) -> Image.Image:
    """Turned as its EXIF tag says. Given `at_least_px`, a JPEG may be decoded smaller."""
    try:
        # Given a name, Pillow maps a plain TIFF into memory, and scrambles one that is turned.
        with path.open("rb") as file, Image.open(file) as image:
            if image.width * image.height > MAX_PIXELS:
                raise ValueError(f"it has over {MAX_PIXELS:,} pixels")
            if at_least_px:
                image.draft("RGB", (at_least_px, at_least_px))
            return ImageOps.exif_transpose(image)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        is_strange = isinstance(error, Image.UnidentifiedImageError)
        cause = (
            "it is no image of a kind that Pillow reads"
            if is_strange
            else getattr(error, "strerror", None) or error
        )
        raise UnreadableFrameError(f"{path} cannot be read: {cause}") from error


def read_picture(path: Path, at_least_px: int | None = None) -> Picture:
    image = open_upright(path, at_least_px)
    if image.mode.startswith(("I", "F")):  # Pillow would clip these at 255
        values = np.nan_to_num(np.asarray(image, np.float32)).clip(0)
        white = 1 if image.mode == "F" else 65535
        image = Image.fromarray((values * (255 / white)).round().clip(0, 255))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image.convert("RGB"))


def resized(picture: Picture, height: int, width: int) -> Picture:
    image = Image.fromarray(picture)
    return np.asarray(image.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=3))


def within(picture: Picture, side_px: int) -> Picture:
    """Shrunk, if a side is longer."""
    if (scale := side_px / max(picture.shape[:2])) >= 1:
        return picture
    return resized(picture, *(max(1, round(side * scale)) for side in picture.shape[:2]))


def encoded(picture: Picture) -> bytes:
    """As a JPEG that loses next to nothing."""
    Image.fromarray(picture).save(file := io.BytesIO(), "jpeg", quality=95, subsampling=0)
    return file.getvalue()


def decoded(content: bytes) -> Picture:
    return np.asarray(Image.open(io.BytesIO(content), formats=["jpeg"]).convert("RGB"))


def spread(total: int, count: int) -> list[int]:
    """At most `count` of the numbers below `total`, evenly apart."""
    return np.unique(np.linspace(0, total - 1, min(total, count)).round().astype(int)).tolist()
