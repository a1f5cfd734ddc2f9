"""Maps stored as images, with a ROS map_server YAML or without one, by nav2's rules."""

import math
import warnings
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.maps.world import FLOOR, UNMAPPED, WALL
from presca_jax.storage.files import read_text

MAX_SIDE = 10_000
_UNKNOWN_GREY = 205
_GRADED = FLOOR + 1  # while they are counted; after that, such cells are floor


class RosMap(NamedTuple):
    cells: np.ndarray
    resolution: float
    origin: tuple[float, float, float]
    warnings: tuple[str, ...]
    grades: np.ndarray | None
    """In a scale or raw map, each cell's value from 0 to 100, as map_server publishes it."""
    graded: int


class _Rule(NamedTuple):
    """How grey values become cells. The defaults are map_saver's."""

    occupied: float = 0.65
    free: float = 0.196
    negate: bool = False
    mode: str = "trinary"

    def occupancy(self, grey: np.ndarray) -> np.ndarray:
        return grey / 100 if self.mode == "raw" else (grey if self.negate else 255 - grey) / 255

    def grades(self, grey: np.ndarray) -> np.ndarray:
        """Unknown cells get 0."""
        p = self.occupancy(grey)
        scaled = (
            p * (p <= 1) if self.mode == "raw" else (p - self.free) / (self.occupied - self.free)
        )
        return np.rint(100 * scaled.clip(0, 1)).astype(np.uint8)

    def classify(self, grey: np.ndarray) -> np.ndarray:
        p = self.occupancy(grey)
        # In a scale map, the value at the upper threshold is the top of the scale and no wall.
        occupied = p > self.occupied if self.mode == "scale" else p >= self.occupied
        kinds, between = [p > 1, occupied, p <= self.free], self.mode == "trinary"
        return np.select(kinds, [UNMAPPED, WALL, FLOOR], UNMAPPED if between else _GRADED).astype(
            np.uint8
        )


def check_size(path: Path, rows: int, cols: int) -> None:
    if not (0 < rows <= MAX_SIDE and 0 < cols <= MAX_SIDE):
        raise PrescaError(
            f"{path} has {rows:,} rows and {cols:,} columns; a side must have from 1 to "
            f"{MAX_SIDE:,} cells."
        )


def read_plain(path: Path) -> np.ndarray:
    """White is free, black is occupied, and greys between are unknown.

    Rows and columns are those that a viewer shows. ROS, though, ignores a picture's orientation.
    """
    return _classify(*_read_pixels(path, is_turned=True), _Rule())


def read_ros(path: Path) -> RosMap:
    settings = _read_yaml(path)

    def number(name: str, value: Any) -> float:
        try:
            return float(value)
        except (TypeError, ValueError):
            raise PrescaError(f"{name} in {path} must be a number, not {value!r}.") from None

    occupied = number("occupied_thresh", settings.get("occupied_thresh", _Rule().occupied))
    free = number("free_thresh", settings.get("free_thresh", _Rule().free))
    if not 0 <= free < occupied <= 1:
        raise PrescaError(
            f"{path} needs 0 ≤ free_thresh < occupied_thresh ≤ 1, and has {free:g} and "
            f"{occupied:g}. Are they swapped?"
        )
    mode = str(settings.get("mode", "trinary")).lower()
    negate = str(settings.get("negate", 0)).lower()
    if mode not in ("trinary", "scale", "raw"):
        raise PrescaError(f"mode in {path} must be trinary, scale or raw, not {mode!r}.")
    if negate not in ("0", "1", "false", "true"):
        raise PrescaError(f"negate in {path} must be 0 or 1, not {negate!r}.")
    origin = settings.get("origin", [0, 0, 0])
    if not isinstance(origin, list) or len(origin) != 3:
        raise PrescaError(f"origin in {path} must be [x, y, yaw].")
    x, y, yaw = (number("origin", value) for value in origin)
    if not math.isfinite(x + y):
        raise PrescaError(f"origin in {path} must have a finite x and y.")

    rule = _Rule(occupied, free, negate in ("1", "true"), mode)
    sums, opaque = _read_pixels(_find_image(path, str(settings["image"])))
    notes = [] if "origin" in settings else [f"{path} has no origin, so [0, 0, 0] is assumed."]
    if rule.classify(np.array(_UNKNOWN_GREY)) == FLOOR and (sums == 3 * _UNKNOWN_GREY).any():
        notes.append(
            f"free_thresh is {free:g} in {path}, so the grey that usually means unknown (205) "
            "counts as free. To keep it unknown, set free_thresh to 0.196."
        )
    resolution = number("resolution", settings["resolution"])
    pose = x, y, yaw if math.isfinite(yaw) else 0.0
    cells = _classify(sums, opaque, rule)
    graded = cells == _GRADED
    cells[graded] = FLOOR
    grades = None if mode == "trinary" else rule.grades(np.arange(3 * 255 + 1) / 3)[sums] * opaque
    return RosMap(cells, resolution, pose, tuple(notes), grades, int(graded.sum()))


def _read_yaml(path: Path) -> dict[str, Any]:
    import yaml

    # OpenCV writes that first line, and ROS's parser takes a tab as a space.
    text = read_text(path, max_bytes=1 << 20).removeprefix("%YAML:1.0").replace("\t", " ")
    try:
        loaded = yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise PrescaError(f"{path} is not valid YAML: {' '.join(str(error).split())}.") from error
    settings = {str(k).lower(): v for k, v in loaded.items()} if isinstance(loaded, dict) else {}
    for name in ("image", "resolution"):
        if settings.get(name) is None:
            raise PrescaError(f"{path} has no `{name}`, which a ROS map needs.")
    return settings


def named_image(path: Path) -> str:
    """As a ROS map's YAML writes it."""
    return str(_read_yaml(path)["image"])


def image_of(path: Path) -> Path:
    """The image that a ROS map's YAML names."""
    return _find_image(path, named_image(path))


def _find_image(yaml_path: Path, name: str) -> Path:
    """A path saved on another machine is stale, and the image is then beside the YAML."""
    for path in (yaml_path.parent / name, yaml_path.parent / PureWindowsPath(name).name):
        if path.is_file():
            return path
    raise PrescaError(f"{yaml_path} names the image {name}, which is not there or beside it.")


def _read_pixels(path: Path, *, is_turned: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The sum of each pixel's red, green and blue, and whether it is opaque."""
    from PIL import Image, ImageOps

    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(path)
        with image:
            check_size(path, image.height, image.width)
            if is_turned:
                ImageOps.exif_transpose(image, in_place=True)
            if image.mode.startswith("I"):  # 16 bits, which `convert` would clip
                return (np.asarray(image) // 257 * 3).astype(np.uint16), np.array(True)
            pixels = np.asarray(image.convert("RGBA"))
    except Image.DecompressionBombError as error:
        raise PrescaError(f"{path} has more than {MAX_SIDE:,} cells a side.") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise PrescaError(f"{path} is not a whole, readable image: {error}.") from error
    return pixels[..., 0].astype(np.uint16) + pixels[..., 1] + pixels[..., 2], pixels[..., 3] == 255


def _classify(sums: np.ndarray, opaque: np.ndarray, rule: _Rule) -> np.ndarray:
    return np.where(opaque, rule.classify(np.arange(3 * 255 + 1) / 3)[sums], np.uint8(UNMAPPED))
