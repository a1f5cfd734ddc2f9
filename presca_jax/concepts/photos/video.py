"""A video's frames by number, as a player shows them."""

import collections
import contextlib
import itertools
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from presca_jax.concepts.photos.images import Picture, UnreadableFrameError, resized, spread
from presca_jax.envs.adapters.parts import require
from presca_jax.errors import PrescaError

_ENOUGH_KEYFRAMES, _TRIED_FRAMES = 16, 32


class _Packet(NamedTuple):
    pts: int | None
    dts: int | None
    place: tuple[int | None, int]  # its position in the file, and its size
    is_keyframe: bool
    is_discard: bool  # cut out by an edit list


class Video:
    """Reading in order decodes each frame once. A jump decodes from the keyframe before it.

    A frame is known by the number of its packet, since time stamps may be missing or wrong.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._av = path, require("av", "photos")
        try:
            self._packets = [
                _Packet(each.pts, each.dts, _place(each), each.is_keyframe, each.is_discard)
                for each in self._reopened()
            ]
            self._shown = self._in_order_shown()
        except self._av.FFmpegError as error:
            raise self._refusal() from error
        if not self._shown:
            raise self._refusal()
        self._number_of = {packet: number for number, packet in enumerate(self._shown)}
        is_key = [self._packets[each].is_keyframe for each in self._shown]
        self._keyframe = np.maximum.accumulate(np.arange(len(is_key)) * is_key)
        repeats = collections.Counter(each.place for each in self._packets)
        self._keyframe_at = {
            each.place: number
            for number, each in enumerate(self._packets)
            if each.is_keyframe and each.place[0] is not None and repeats[each.place] == 1
        }
        self.sources = [f"{number:06}" for number in range(len(self._shown))]
        self._lock, self._next = threading.Lock(), -1
        self._decoded: Iterator[Any] = iter(())

    def read(self, number: int, at_least_px: int | None = None) -> Picture:
        with self._lock:
            start, frame = int(self._keyframe[number]), None
            with contextlib.suppress(self._av.FFmpegError):
                if not start <= self._next <= number:
                    self._decoded = self._from_keyframe(start)
                if not (frame := self._decode_to(number)) and start:
                    # Under intra refresh, a picture is whole only some time after its keyframe.
                    self._decoded = self._from_keyframe(int(self._keyframe[start - 1]))
                    frame = self._decode_to(number)
            self._next = number + 1 if frame else -1
            if not frame:
                raise UnreadableFrameError(f"Frame {number} of {self._path} cannot be read")
            return _as_shown(frame, float(self._stream.sample_aspect_ratio or 1))

    def sample(self, count: int) -> list[int]:
        keyframes = len(np.unique(self._keyframe))
        reach = -(-count // keyframes) if keyframes >= _ENOUGH_KEYFRAMES else len(self._shown)
        quick = np.flatnonzero(np.arange(len(self._shown)) - self._keyframe < reach)
        return quick[spread(len(quick), count)].tolist()

    def _in_order_shown(self) -> list[int]:
        """By the time stamps, if the first frames bear them out; or else by decoding them all.

        AVI has no stamps for reordered frames, and those of joined recordings start again.
        """
        is_avi = self._container.format.name == "avi"
        is_guessed = is_avi and self._stream.codec_context.reorder_depth
        decoded = (frame.pts for frame in self._frames(self._reopened(), 0))
        first = list(itertools.islice(decoded, _TRIED_FRAMES))
        kept = [number for number, each in enumerate(self._packets) if not each.is_discard]
        by_time = {self._packets[number].pts: number for number in kept}
        clock = [each.dts for each in self._packets if each.dts is not None]
        if len(by_time.keys() - {None}) == len(kept) and clock == sorted(clock) and not is_guessed:
            stamped = [by_time[time] for time in sorted(by_time)]  # type: ignore[type-var]
            if stamped[:_TRIED_FRAMES] == first:
                return stamped
        return list(dict.fromkeys([*first, *decoded]))

    def _decode_to(self, number: int) -> Any:
        for frame in self._decoded:
            if (found := self._number_of.get(frame.pts, -1)) >= number:
                return frame if found == number else None
        return None

    def _from_keyframe(self, number: int) -> Iterator[Any]:
        """Some containers seek past the keyframe, so ever earlier ones are tried."""
        wanted, back = self._shown[number], 1
        while number > 0:
            packet = self._packets[self._shown[number]]
            with contextlib.suppress(self._av.FFmpegError):
                time = packet.pts if packet.dts is None else packet.dts
                self._container.seek(time or 0, stream=self._stream)
                packets = self._demuxed()
                first = next((each for each in packets if _place(each) in self._keyframe_at), None)
                if first and (at := self._keyframe_at[_place(first)]) <= wanted:
                    onward = itertools.islice(itertools.chain([first], packets), wanted - at, None)
                    return self._frames(onward, wanted)
            number, back = int(self._keyframe[max(number - back, 0)]), 8 * back
        skipped = wanted if wanted != self._shown[0] else 0
        return self._frames(itertools.islice(self._reopened(), skipped, None), skipped)

    def _frames(self, packets: Iterator[Any], first: int) -> Iterator[Any]:
        """The `pts` of each is the number of its packet. A player passes over a damaged one."""
        for number, packet in enumerate(packets, first):
            packet.pts, packet.dts = number, None
            with contextlib.suppress(self._av.InvalidDataError):
                yield from self._stream.codec_context.decode(packet)
        yield from self._stream.codec_context.decode(None)

    def _reopened(self) -> Iterator[Any]:
        # Given a file and not a name, FFmpeg reads no protocol into it.
        self._container = self._av.open(
            self._path.open("rb"), options={"protocol_whitelist": "none"}
        )
        self._stream = self._container.streams.best("video")  # which is not the cover's picture
        if self._stream is None or self._stream.codec_context is None:
            raise self._refusal()
        return self._demuxed()

    def _demuxed(self) -> Iterator[Any]:
        return (packet for packet in self._container.demux(self._stream) if packet.size)

    def _refusal(self) -> PrescaError:
        return PrescaError(f"{self._path} is not a video that can be read, or is cut short.")


def _place(packet: Any) -> tuple[int | None, int]:
    """After a seek, the tail of the packet before may come with the same position."""
    return packet.pos, packet.size


def _as_shown(frame: Any, pixel_aspect: float) -> Picture:
    """With square pixels, and turned or mirrored by its display matrix."""
    picture = frame.to_ndarray(format="rgb24")
    if (width := round(frame.width * pixel_aspect)) != frame.width:
        picture = resized(picture, frame.height, max(width, 1))
    if matrix := frame.side_data.get("DISPLAYMATRIX"):
        # The pixel at x, y is shown at ax + cy, bx + dy.
        a, b, _, c, d, *_ = np.frombuffer(bytes(matrix), np.int32).tolist()
        if abs(b) > abs(a):
            picture, a, d = picture.swapaxes(0, 1), c, b
        picture = picture[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
    return np.ascontiguousarray(picture)
