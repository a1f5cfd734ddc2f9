"""Which frames each of many candidates holds in, at one bit a frame."""

import functools
from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

Rows = Int[np.ndarray, " rows"] | Sequence[int]


class Extents:
    def __init__(self, bits: UInt8[np.ndarray, "frames/8 candidates"], frames: int) -> None:
        self.bits, self.frames = bits, frames

    def at(self, rows: Rows) -> Bool[np.ndarray, "rows candidates"]:
        byte, bit = np.divmod(np.asarray(rows, int), 8)
        return self.bits[byte] & (128 >> bit[:, None]).astype(np.uint8) != 0

    def of(self, candidates: Int[np.ndarray, "*chosen"]) -> Bool[np.ndarray, "*chosen frames"]:
        chosen = np.ascontiguousarray(np.moveaxis(self.bits[:, candidates], 0, -1))
        return np.unpackbits(chosen, axis=-1, count=self.frames).view(bool)

    def count(self, rows: Rows) -> Int[np.ndarray, " candidates"]:
        mask = np.packbits(np.isin(np.arange(self.frames), rows))
        return np.bitwise_count(self.bits & mask[:, None]).sum(axis=0, dtype=np.int32)

    @functools.cached_property
    def rate(self) -> Float[np.ndarray, " candidates"]:
        """The share of frames, never quite 0 or 1."""
        sample = np.arange(0, self.frames, max(1, self.frames // 2000))
        return (self.count(sample) + 1) / (len(sample) + 2)
