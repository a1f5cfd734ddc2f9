"""The part of a frame in which a region counts, such as the ground just ahead of the wheels."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array, Bool, Float


class Zone(NamedTuple):
    sides: Float[Array, "4"]
    """Top, left, bottom and right, as shares of the frame."""
    share: Float[Array, ""]
    """How much of it the region must cover."""

    @classmethod
    def of(cls, sides: Any, share: float) -> "Zone":
        return cls(np.array(sides, np.float32), np.array(share, np.float32))  # type: ignore[arg-type]

    def covered(self, mask: Any) -> Float[Any, ""]:
        down, across = self._overlaps(*mask.shape)
        return ((mask * across).sum(axis=1) * down).sum()

    def is_met(self, mask: Any) -> Bool[Any, ""]:
        return self.covered(mask) >= self.share * 0.9999  # a whole zone may add up to just under 1

    def _overlaps(self, height: int, width: int) -> list[Any]:
        overlaps = []
        for count, start, end in zip((height, width), self.sides[:2], self.sides[2:], strict=True):
            edges = np.linspace(0, 1, count + 1, dtype=np.float32)
            reached = ((edges - start) / (end - start)).clip(0, 1)
            overlaps.append(reached[1:] - reached[:-1])
        return overlaps
