"""The frames of a folder or of a video, by number."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from presca_jax.concepts.photos.images import (
    SUFFIXES,
    Picture,
    UnreadableFrameError,
    list_images,
    read_picture,
    spread,
)
from presca_jax.concepts.photos.video import Video
from presca_jax.errors import PrescaError
from presca_jax.storage.files import Digest

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts"),
    *(".wmv", ".flv", ".ogv", ".3gp"),
)
_DIGESTED_BYTES, _DIGESTED_FILES, _PREVIEWED_BYTES = 64 << 20, 4096, 96 << 20
_FEWEST_PREVIEWS = 32


class Photos(Protocol):
    @property
    def sources(self) -> Sequence[str]:
        """A name for each frame: its file's relative path or, in a video, its number."""

    def read(self, number: int, at_least_px: int | None = None) -> Picture:
        """At its own size, unless `at_least_px` allows less. May raise `UnreadableFrameError`."""

    def sample(self, count: int) -> list[int]:
        """At most so many frames, spread over all, that can be read within seconds."""


def holds_photos(name: str) -> bool:
    """As against recorded episodes."""
    path = Path(name)
    if path.is_dir():
        is_minari = any((each / "metadata.json").is_file() for each in (path, path / "data"))
        return not is_minari or bool(list_images(path))
    return path.suffix.lower() in (*SUFFIXES, *VIDEO_SUFFIXES)


def open_photos(name: str, leave_out: str | None = None) -> Photos:
    """`leave_out` is a folder within it that holds no frames, such as that of the masks."""
    path = Path(name)
    if not path.exists():
        raise PrescaError(f"{name} does not exist. Give a folder of images, or a video.")
    if path.is_dir():
        if not (sources := list_images(path, Path(leave_out) if leave_out else None)):
            raise PrescaError(
                f"{name} holds no images ({', '.join(SUFFIXES[:4])}, ...). Give a folder of them, "
                "a video, an .npz of recorded episodes, or a Minari data set."
            )
        return Folder(path, sources)
    return Folder(path.parent, [path.name]) if path.suffix.lower() in SUFFIXES else Video(path)


def digest_photos(name: str, leave_out: str | None = None) -> Digest:
    """Of every file's name and size and, within a bound on the reading, of their content."""
    path = Path(name)
    sources = list_images(path, Path(leave_out) if leave_out else None) if path.is_dir() else [""]
    each_bytes = _DIGESTED_BYTES // max(len(sources), 1) * (len(sources) <= _DIGESTED_FILES)
    digest = hashlib.sha256()
    for source in sources:
        try:
            digest.update(repr((source, (path / source).stat().st_size)).encode())
            if each_bytes:
                with (path / source).open("rb") as file:
                    digest.update(file.read(each_bytes))
        except OSError:  # it is named when it is read
            continue
    return Digest(digest.hexdigest()[:16])


class Folder:
    def __init__(self, folder: Path, sources: Sequence[str]) -> None:
        self.folder, self.sources = folder, sources

    def read(self, number: int, at_least_px: int | None = None) -> Picture:
        if re.search("[\ud800-\udfff]", source := self.sources[number]):
            raise UnreadableFrameError(f"{source!a} has a name that is not UTF-8")
        return read_picture(self.folder / source, at_least_px)

    def sample(self, count: int) -> list[int]:
        paths = [self.folder / self.sources[each] for each in spread(len(self.sources), 16)]
        usual_bytes = max([1, *(path.stat().st_size for path in paths if path.exists())])
        affordable = max(_FEWEST_PREVIEWS, _PREVIEWED_BYTES // usual_bytes)
        return spread(len(self.sources), min(count, affordable))


class InMemory:
    def __init__(self, frames: Sequence[Picture]) -> None:
        self._frames, self.sources = frames, [str(number) for number in range(len(frames))]

    def read(self, number: int, at_least_px: int | None = None) -> Picture:
        return self._frames[number]

    def sample(self, count: int) -> list[int]:
        return spread(len(self.sources), count)
