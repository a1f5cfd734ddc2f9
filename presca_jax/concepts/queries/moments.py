"""A moment of play that a question is about. Nothing is rendered until someone looks."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float, UInt8
from PIL import Image, ImageOps

from presca_jax.concepts.sources.protocol import Frames, FrameSource, History, Ids

CLIP_FRAMES = 8
_SHEET_SIDE, _TILE_PX = 5, 132
SHEET_FRAMES, SHEET_PX = _SHEET_SIDE**2, _SHEET_SIDE * _TILE_PX


class Moment:
    def __init__(self, source: FrameSource, frame_id: int) -> None:
        self._source, self._ids = source, np.array([frame_id])

    @functools.cached_property
    def image(self) -> UInt8[np.ndarray, "h w 3"]:
        return self._source.frames(self._ids)[0]

    @functools.cached_property
    def vector(self) -> Float[np.ndarray, " components"] | None:
        """The observation, flattened."""
        return self._source.observations(self._ids)[0] if self._source.layout else None

    @functools.cached_property
    def observation(self) -> Any:
        layout = self._source.layout
        return None if layout is None or self.vector is None else layout.restore(self.vector)

    @functools.cached_property
    def clip(self) -> Frames:
        """Only a concept over observations can be about motion: any other reads one frame."""
        if self.observation is None:
            return self.image[None]
        frames = self._source.frames(leading_up_to(self._source.history, self._ids[0]))
        self.image = frames[-1]
        return frames

    @property
    def is_rendered(self) -> bool:
        return "image" in vars(self)


class Sheet(Moment):
    """Many moments side by side, for a teacher to point at one. A log knows it by the first."""

    def __init__(self, source: FrameSource, ids: Ids) -> None:
        super().__init__(source, ids[0])
        self.ids = ids

    @functools.cached_property
    def image(self) -> UInt8[np.ndarray, "h w 3"]:
        sheet = Image.new("RGB", (SHEET_PX, SHEET_PX), "white")
        for place, frame in enumerate(self._source.frames(self.ids)):
            top, left, _, _ = self.sides_of(place)
            size, nearest = (_TILE_PX - 4,) * 2, Image.Resampling.NEAREST
            sheet.paste(
                ImageOps.pad(Image.fromarray(frame), size, nearest, "grey"), (left + 2, top + 2)
            )
        return np.asarray(sheet)

    @functools.cached_property
    def clip(self) -> Frames:
        return self.image[None]

    def sides_of(self, place: int) -> tuple[int, int, int, int]:
        top, left = (_TILE_PX * int(each) for each in divmod(place, _SHEET_SIDE))
        return top, left, top + _TILE_PX, left + _TILE_PX

    def place_of(self, sides: Sequence[int]) -> int | None:
        """Of the frame under the middle of a box."""
        row, column = np.reshape(sides, (2, 2)).sum(axis=0) // (2 * _TILE_PX)
        return place if (place := int(row * _SHEET_SIDE + column)) < len(self.ids) else None


def leading_up_to(history: History, frame_id: int) -> Ids:
    """Up to `CLIP_FRAMES` successive frames of one episode, of which this is the last."""
    before, after, episode = history
    steps = np.flatnonzero(after == frame_id)
    if not len(steps):
        return np.array([frame_id])
    firsts = np.maximum(np.searchsorted(episode, episode[steps]), steps - CLIP_FRAMES + 2)
    longest = np.argmax(steps - firsts)
    return np.append(before[firsts[longest] : steps[longest] + 1], frame_id)
