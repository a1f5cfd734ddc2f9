"""A moment of play that a question is about. Nothing is rendered until someone looks."""

import functools
from typing import Any

import numpy as np
from jaxtyping import Float, UInt8

from presca_jax.concepts.sources.protocol import Frames, FrameSource, History, Ids

CLIP_FRAMES = 8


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


def leading_up_to(history: History, frame_id: int) -> Ids:
    """Up to `CLIP_FRAMES` successive frames of one episode, of which this is the last."""
    before, after, episode = history
    steps = np.flatnonzero(after == frame_id)
    if not len(steps):
        return np.array([frame_id])
    firsts = np.maximum(np.searchsorted(episode, episode[steps]), steps - CLIP_FRAMES + 2)
    longest = np.argmax(steps - firsts)
    return np.append(before[firsts[longest] : steps[longest] + 1], frame_id)
