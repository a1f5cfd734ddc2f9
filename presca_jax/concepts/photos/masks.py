"""A simulated teacher that reads a folder of masks."""

import collections
import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from PIL import Image

from presca_jax.concepts.photos.images import list_images, open_upright, spread
from presca_jax.concepts.photos.mask_classes import Mask, MaskReader, parse_choice
from presca_jax.concepts.queries.teachers import Box, PointQuestion
from presca_jax.errors import PrescaError

_CONSULTED = 32


class Masks:
    """A frame's mask has its path or, if that is unique, its name; with any suffix and case."""

    def __init__(
        self, folder: str, value: int | str | None, sources: Sequence[str] = (), concept: str = ""
    ) -> None:
        """`value` is the concept's number, colour or name in the masks; unset, all but background.

        `sources` are the frames, of which several may share a name.
        """
        self._folder, self._sources = Path(folder), sources
        if not self._folder.is_dir():
            raise PrescaError(f"There is no folder of masks at {folder}.")
        self._by_path: dict[str, list[str]] = collections.defaultdict(list)
        self._by_name: dict[str, list[str]] = collections.defaultdict(list)
        namesakes = collections.Counter(PurePosixPath(each.lower()).stem for each in sources)
        for source in list_images(self._folder):
            path = PurePosixPath(source.lower())
            self._by_path[str(path.with_suffix(""))].append(source)
            if namesakes[path.stem] < 2:
                self._by_name[path.stem].append(source)
        self._reader = MaskReader(parse_choice(value, concept, self._folder), self._samples)

    def locate(self, source: str) -> Path:
        path = PurePosixPath(source.lower())
        found = self._by_path.get(str(path)) or self._by_path.get(str(path.with_suffix("")))
        found = found or self._by_name.get(path.stem, [])
        if len(found) != 1:
            cause = f"both {found[0]} and {found[1]}" if found else "no mask"
            raise PrescaError(
                f"{self._folder} has {cause} for the frame {source}. Give each frame one mask of "
                f"the same name, such as {PurePosixPath(source).with_suffix('.png')}."
            )
        return self._folder / found[0]

    def read(self, source: str, height: int, width: int) -> Mask:
        image = open_upright(path := self.locate(source))
        if abs(image.width * height / (image.height * width) - 1) > 0.02:
            raise PrescaError(
                f"{path} is {image.width}×{image.height} pixels, and its frame, upright, is "
                f"{width}×{height}."
            )
        mask = Image.fromarray(self._reader(image, path))
        return np.asarray(mask.resize((width, height), Image.Resampling.NEAREST))

    def check(self, sources: Sequence[str] = ()) -> None:
        """Refuses, before any question, masks that are unclear or missing for these frames."""
        for source in sources:
            self.locate(source)
        for image, path in self._samples():
            self._reader(image, path)

    def _samples(self) -> Iterator[tuple[Image.Image, Path]]:
        sources = self._sources or list(self._by_path)
        for number in spread(len(sources), _CONSULTED):
            try:
                image = open_upright(path := self.locate(sources[number]))
            except PrescaError:  # it is named when it is asked for
                continue
            yield image, path


class MaskTeacher:
    """Points at any pixel of the concept, even at its edge, and slips at the given rates.

    A wrong pointing is at a pixel off the concept. A slip depends on the seed and the question's
    number alone, so a resumed run meets the same.
    """

    def __init__(self, masks: Masks, seed: int, error: float = 0, unsure: float = 0) -> None:
        self._masks, self._seed, self._error, self._unsure = masks, seed, error, unsure

    def label(self, question: Any) -> bool | None:
        rng, mask = self._prepare(question)
        if rng.random() < self._unsure:
            return None
        return bool(mask[question.point]) != (rng.random() < self._error)

    def box(self, question: Any) -> Box | None:
        rng, mask = self._prepare(question)
        if rng.random() < self._unsure:
            return None
        pixels = np.flatnonzero(mask != (rng.random() < self._error))
        if not len(pixels):
            return None
        row, column = divmod(int(rng.choice(pixels)), mask.shape[1])
        return Box(row, column, row + 1, column + 1)

    def _prepare(self, question: PointQuestion) -> tuple[np.random.Generator, Mask]:
        digest = hashlib.sha256(f"{self._seed} {question.concept} {question.number}".encode())
        mask = self._masks.read(question.source, *question.image.shape[:2])
        return np.random.default_rng(list(digest.digest())), mask
