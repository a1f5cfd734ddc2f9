"""Regions around an object that people have words for: beside it, in its column, ahead of it.

A region is a set of bins. A bin holds one offset in cells nearby, and several farther away.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from presca_jax.concepts.scenes.lattice import Lattice

ANY = 9999
LATTICE_LIMITS = np.array([0, 1, 2, 3, 4, 5, 6, 8, ANY], np.int32)
FREE_LIMITS = np.array([*range(9), 10, 12, 14, 16, 18, 21, 24, 27, 31, 36, ANY], np.int32)
"""The greatest offset in each bin."""
_SIDES = ("above", "to the right of", "below", "to the left of")
_TURNED_SIDES = ("in front of", "on the right hand of", "behind", "on the left hand of")


class Region(NamedTuple):
    bins: Bool[np.ndarray, "bins bins"]
    weight: float
    words: str
    """To be followed by the object's name."""
    opposite: Bool[np.ndarray, "bins bins"] | None = None
    """A second region that must hold the thing too."""


class Regions:
    def __init__(self, lattice: Lattice | None, cell_px: float) -> None:
        self.limits = LATTICE_LIMITS if lattice else FREE_LIMITS
        self._lattice, self._cell_px = lattice, cell_px
        offsets = np.concatenate([-self.limits[:0:-1], self.limits])
        self._down, self._across = np.meshgrid(offsets, offsets, indexing="ij")

    def around(self, *, is_turned: bool) -> list[Region]:
        """In a turned view, up is the way that the agent faces."""
        if is_turned:
            return list(self._strips(_TURNED_SIDES, favoured=8))
        found = [*self._discs(), *self._boxes(), *self._strips(_SIDES, favoured=1)]
        return found + list(self._cells(reach=2, weight=0.3, least=1))

    def in_frame(self) -> list[Region]:
        """Around the frame's middle."""
        return list(self._cells(reach=6, weight=3, least=0))

    def _discs(self) -> Iterator[Region]:
        down, across = np.abs(self._down), np.abs(self._across)
        step = self._lattice.step_cells if self._lattice else (1, 1)
        steps = down / step[0] + across / step[1]
        radii = self.limits[1:-1]
        for radius, weight in zip(radii, self._spread(radii), strict=True):
            reach = f"within {self._length(radius)} of"
            if self._lattice:
                words = "at or next to" if radius == 1 else f"within {radius} steps of"
                yield Region(steps <= radius, 5 * weight, words)
            else:
                yield Region(steps <= radius, weight, f"{reach}, down plus across,")
            yield Region(
                np.hypot(down, across) <= radius + 0.3,
                weight * (0.5 if self._lattice else 3),
                reach,
            )
            yield Region(np.maximum(down, across) <= radius, 2 * weight, f"in the square {reach}")
        if self._lattice:
            yield Region(steps == 0, 2.5, "in the cell of")
            yield Region((steps <= 1) & (steps > 0), 0.8, "next to")

    def _boxes(self) -> Iterator[Region]:
        for tall, wide in itertools.product(self.limits, repeat=2):
            bins = (np.abs(self._down) <= tall) & (np.abs(self._across) <= wide)
            thin, long = sorted((tall, wide))
            if not self._lattice:
                weight = 0.08 if long == ANY else 0.01
            elif thin == 0:
                weight = 1.5 if long == ANY else 0.3 / max(long, 1)
            else:
                weight = (0.2 if long == ANY else 0.1 / long) / thin
            parts = (self._span(tall, "row", "up or down"), self._span(wide, "column", "across"))
            if words := " and ".join(filter(None, parts)):
                yield Region(
                    bins, weight, words + (" as" if words.endswith(("row", "column")) else " of")
                )

    def _strips(self, sides: tuple[str, ...], favoured: float) -> Iterator[Region]:
        widths = {0: 1.0, 1: 0.2, 2: 0.07, ANY: 0.5}
        starts, lengths = {1: 1.0, 0: 0.15}, self.limits[1:]
        if not self._lattice:
            widths, starts = dict.fromkeys((0, 1, 2, 4, 7, ANY), 0.3), {1: 1.0, 3: 0.3}
        shares = np.append(self._spread(lengths[:-1]), 0.7 if self._lattice else 0.25)
        for width, start, (length, share) in itertools.product(
            widths, starts, zip(lengths, shares, strict=True)
        ):
            ahead = -self._down
            up = (ahead >= start) & (ahead <= length) & (np.abs(self._across) <= width)
            weight = widths[width] * starts[start] * share
            far = "" if length == ANY else f"up to {self._length(length)} "
            far = "just " if self._lattice and length == 1 else far
            far = f"level with or {far}" if start == 0 else far
            aside = {0: "straight " if length > 1 else "", ANY: "anywhere "}.get(width, "")
            slack = "" if width in (0, ANY) else f", give or take {self._length(width)} sideways,"
            for turn, side in enumerate(sides if start <= length else ()):
                words = f"{far}{aside}{side}{slack}"
                yield Region(np.rot90(up, -turn), weight * (favoured if turn == 0 else 1), words)
                if turn < 2 and start == 1 and length in (1, ANY):
                    both = np.rot90(up, -turn), np.rot90(up, 2 - turn)
                    yield Region(
                        both[0], weight / 3, f"both {words} and {sides[turn + 2]}", both[1]
                    )

    def _cells(self, reach: int, weight: float, least: int) -> Iterator[Region]:
        offsets = range(-reach, reach + 1) if self._lattice else ()
        for down, across in itertools.product(offsets, repeat=2):
            if max(abs(down), abs(across)) >= least:
                words = f"{abs(down)} {'down' if down > 0 else 'up'} and {abs(across)} "
                words += f"{'right' if across > 0 else 'left'} from"
                bins = (self._down == down) & (self._across == across)
                yield Region(bins, weight / len(offsets) ** 2, words)

    def _spread(self, lengths: Int[np.ndarray, " n"]) -> np.ndarray:
        """A prior over lengths. On a lattice, short ones are likelier."""
        shares = lengths**-1.2 if self._lattice else np.ones(len(lengths))
        return shares / shares.sum()

    def _length(self, cells: int) -> str:
        count, unit = (cells, "cell") if self._lattice else (round(cells * self._cell_px), "pixel")
        return f"{count} {unit}{'' if count == 1 else 's'}"

    def _span(self, cells: int, line: str, way: str) -> str:
        if cells == ANY:
            return ""
        return f"in the same {line}" if cells == 0 else f"within {self._length(cells)} {way}"
