"""Maps that are sent from the page. They are kept in the workdir, so a restart still has them."""

import itertools
import shutil
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Annotated

import msgspec
import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.maps.grid_map import GridMap
from presca_jax.navigation.maps.map_files import read_map
from presca_jax.navigation.maps.map_images import named_image
from presca_jax.storage.files import Format, read_json, scratch_beside, write_json

UPLOAD = Format("presca upload")
_ABOUT, _MOST_KEPT = "upload.json", 100
_ROS, _IMAGES = (".yaml", ".yml"), (".png", ".pgm", ".pbm", ".ppm", ".bmp", ".jpg", ".jpeg")


class File(msgspec.Struct):
    name: Annotated[
        str, msgspec.Meta(max_length=120, pattern=r"^[^./\\\x00-\x1f][^/\\\x00-\x1f]*\Z")
    ]
    content: bytes

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix.lower()


class Upload(msgspec.Struct):
    files: Annotated[list[File], msgspec.Meta(min_length=1, max_length=8)]
    resolution: Annotated[float, msgspec.Meta(gt=0)] | None = None


def keep(upload: Upload, folder: Path, radius_m: float) -> tuple[str, GridMap]:
    """Nothing is kept of a map that cannot be used."""
    folder.mkdir(parents=True, exist_ok=True)
    number = next(n for n in itertools.count(1) if not (folder / str(n)).exists())
    if number > _MOST_KEPT:
        raise PrescaError(f"This page already holds {_MOST_KEPT} maps, which is its limit.")
    main, *others = sorted(upload.files, key=lambda each: each.suffix not in _ROS)
    if len(others) != (main.suffix in _ROS) or any(
        each.suffix not in (*_ROS, *_IMAGES, ".npz", ".map") for each in upload.files
    ):
        raise PrescaError("Choose a ROS map’s YAML file and its image, or one image, .npz or .map.")
    (scratch := scratch_beside(folder / str(number))).mkdir()
    try:
        for each in upload.files:
            (scratch / each.name).write_bytes(each.content)
        if others:
            _point_at_its_own_image(scratch, main, others[0])
        resolution = None if others else upload.resolution
        about = {"map": main.name, "resolution": resolution, "name": main.name}
        write_json(scratch / _ABOUT, UPLOAD, about)
        _, grid = _read(scratch, radius_m)
        grid.world(*grid.sample_indoors(np.random.default_rng(0)))
        return _read(scratch.rename(folder / str(number)), radius_m)
    except PrescaError as error:
        message = (
            str(error).replace(f"{scratch}/", "").replace("Give --resolution", "Give its size")
        )
        raise PrescaError(message.replace("--resolution", "its size")) from error
    except OSError as error:
        raise PrescaError(f"The map could not be kept: {error.strerror}.") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def kept(folder: Path, radius_m: float) -> Iterator[tuple[str, GridMap]]:
    for about in sorted(folder.glob(f"[0-9]*/{_ABOUT}"), key=lambda path: int(path.parent.name)):
        yield _read(about.parent, radius_m)


def _read(folder: Path, radius_m: float) -> tuple[str, GridMap]:
    about = read_json(folder / _ABOUT, UPLOAD)
    return about["name"], read_map(folder / about["map"], about["resolution"], radius_m)


def _point_at_its_own_image(folder: Path, description: File, image: File) -> None:
    """A YAML file may name any path, and must not be led to a file that was not sent."""
    named = named_image(folder / description.name)
    if PureWindowsPath(named).name != image.name:
        raise PrescaError(f"{description.name} names the image {named}, and not {image.name}.")
    content = description.content.replace(named.encode(), image.name.encode())
    (folder / description.name).write_bytes(content)
    if named_image(folder / description.name) != image.name:
        raise PrescaError(f"In {description.name}, write the image’s name without its folder.")
