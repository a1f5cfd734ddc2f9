"""A video's frames, by number."""

import itertools
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from presca_jax.concepts.photos.images import Picture, UnreadableFrameError, spread
from presca_jax.envs.adapters.parts import require
from presca_jax.errors import PrescaError

_ENOUGH_KEYFRAMES = 16


class Video:
    """Reading in order decodes each frame once. A jump decodes from the keyframe before it."""

    def __init__(self, path: Path) -> None:
        self._path, self._av = path, require("av", "photos")
        try:
            # Given a file and not a name, FFmpeg reads no protocol into it.
            self._container = self._av.open(path.open("rb"), options={"protocol_whitelist": "none"})
            self._stream = self._container.streams.video[0]
            packets = [
                (packet.dts if packet.pts is None else packet.pts, packet.is_keyframe)
                for packet in self._container.demux(self._stream)
                if packet.size and not packet.is_discard
            ]
        except (self._av.FFmpegError, IndexError) as error:
            raise PrescaError(
                f"{path} is not a video that can be read, or is cut short."
            ) from error
        if not packets or any(time is None for time, _ in packets):
            raise PrescaError(f"{path} has no frames with time stamps. Save it as an .mp4.")
        self._times, is_key = np.array(sorted(packets)).T
        self._keyframe = np.maximum.accumulate(np.arange(len(is_key)) * is_key)
        self.sources = [f"{number:06}" for number in range(len(packets))]
        self._lock, self._next = threading.Lock(), -1
        self._decoded: Iterator[Any] = iter(())

    def read(self, number: int, at_least_px: int | None = None) -> Picture:
        with self._lock:
            try:
                frame = self._decode(number)
            except (self._av.FFmpegError, StopIteration) as error:
                self._next = -1
                raise UnreadableFrameError(
                    f"Frame {number} of {self._path} cannot be read"
                ) from error
            turns = round(frame.rotation / 90)
            return np.ascontiguousarray(np.rot90(frame.to_ndarray(format="rgb24"), turns))

    def sample(self, count: int) -> list[int]:
        keyframes = len(np.unique(self._keyframe))
        reach = -(-count // keyframes) if keyframes >= _ENOUGH_KEYFRAMES else len(self._times)
        quick = np.flatnonzero(np.arange(len(self._times)) - self._keyframe < reach)
        return quick[spread(len(quick), count)].tolist()

    def _decode(self, number: int) -> Any:
        if not self._keyframe[number] <= self._next <= number:
            self._decoded = self._from_keyframe(int(self._keyframe[number]))
        self._next = number + 1
        return next(frame for time, frame in self._decoded if time >= self._times[number])

    def _from_keyframe(self, number: int) -> Iterator[tuple[int, Any]]:
        """Some containers seek past the keyframe, so earlier ones are tried in turn."""
        while True:
            self._container.seek(int(self._times[number]) if number else 0, stream=self._stream)
            frames = self._container.decode(self._stream)
            first = next(frames, None)
            if number == 0 or (first and _time_of(first) <= self._times[number]):
                break
            number = int(self._keyframe[number - 1])
        return (
            (_time_of(each), each) for each in itertools.chain([first] if first else [], frames)
        )


def _time_of(frame: Any) -> int:
    return frame.dts if frame.pts is None else frame.pts
