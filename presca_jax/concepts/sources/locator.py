"""Finds the agent in a single frame, having learned from transitions which pixels it controls.

It is told nothing of the art. Local colour patterns are scored by how often the next frame depends
on the action there; the agent is where the score gathers. If it is always found on a lattice, its
place snaps to that lattice.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, UInt8, UInt32

from presca_jax.concepts.sources.protocol import FrameSource, Ids
from presca_jax.envs.batches import map_in_batches
from presca_jax.envs.compiling import keep
from presca_jax.nn.accelerator import full_precision

_SLOT_BITS, _MIN_COUNT = 16, 3
_TRAINING_PIXELS = 3_000_000
_LATTICE_FIT = 0.8


class Locator(NamedTuple):
    scores: UInt32[Array, "patterns=3 slots"]
    """Hash tables. An entry holds 24 bits of a pattern's hash over 8 bits of its score."""
    window_px: Int[Array, ""]
    period_px: Float[Array, "2"]
    """The lattice, by row and column; 1 where there is none."""
    phase_px: Float[Array, "2"]

    @full_precision()
    def centroid(self, frame: UInt8[Array, "h w 3"]) -> Float[Array, "2"]:
        weight = keep(self.attention(frame))
        rows, columns = (jnp.arange(side, dtype=jnp.float32) for side in weight.shape)

        def band(axis: Array) -> Array:
            return (jnp.abs(axis[:, None] - axis) <= self.window_px / 2).astype(jnp.float32)

        gathered = keep(band(rows) @ weight @ band(columns))
        row = jnp.argmax(gathered.max(axis=1))  # a plain maximum is vectorised, and argmax is not
        column = jnp.argmax(gathered[row])
        reach = 0.75 * self.window_px
        down, across = jnp.abs(rows - row) <= reach, jnp.abs(columns - column) <= reach
        moments = jnp.stack([down, down * rows]) @ weight @ jnp.stack([across, across * columns], 1)
        return jnp.stack([moments[1, 0], moments[0, 1]]) / jnp.maximum(moments[0, 0], 1e-6)

    def attention(self, frame: UInt8[Array, "h w 3"]) -> Float[Array, "h w"]:
        """The score of the most specific pattern that was met in training."""
        score = jnp.zeros(frame.shape[:2], jnp.uint32)
        for table, pattern in zip(self.scores, keep(_patterns(None, frame)), strict=True):
            entry = keep(table.at[pattern >> 32 - _SLOT_BITS].get(mode="promise_in_bounds"))
            score = jnp.where((entry ^ pattern << 8) >> 8 == 0, entry & 255, score)
        return score.astype(jnp.float32) / 255

    def __call__(self, frame: UInt8[Array, "h w 3"]) -> Float[Array, "2"]:
        if self.scores.shape[1] == 1:  # the camera follows the agent
            return jnp.asarray(self.phase_px)
        steps = jnp.round((self.centroid(frame) - self.phase_px) / self.period_px)
        return self.phase_px + steps * self.period_px

    @property
    def cell_px(self) -> int:
        """The agent's own size: a step of the lattice, if there is one."""
        period = int(np.max(self.period_px))
        return period if period > 1 else int(self.window_px)


def fixed_locator(height: int, width: int) -> Locator:
    """Always answers with the frame's centre."""
    centre = np.array([height - 1, width - 1], np.float32) / 2
    side = max(2, min(height, width) // 5)
    scores = np.zeros((3, 1 << _SLOT_BITS), np.uint32)
    return Locator(scores, np.int32(side), 4 * centre + 4, centre)  # type: ignore[arg-type]


def centred_locator(height: int, width: int, side_px: int) -> Locator:
    """For frames that are centred on an agent of this size. It has nothing to look up."""
    size = {"window_px": np.int32(side_px), "period_px": np.ones(2, np.float32)}
    return fixed_locator(height, width)._replace(scores=np.zeros((3, 1), np.uint32), **size)  # type: ignore[arg-type]


def fit_locator(source: FrameSource, shuffled: Ids) -> Locator:
    height, width, _ = source.frames(shuffled[:1])[0].shape
    if source.centred_agent_px:
        return centred_locator(height, width, source.centred_agent_px)
    ids = shuffled[: max(256, _TRAINING_PIXELS // (height * width))]
    frames, controlled = source.frames(ids), source.controlled_pixels(ids)
    patterns = map_in_batches(_patterns, None, frames, size=64)
    scores = _score_tables(patterns, controlled)
    locator = fixed_locator(height, width)._replace(scores=scores)  # type: ignore[arg-type]
    attention = map_in_batches(Locator.attention, locator, frames[:64], size=64)
    area = np.median((attention > 0.25).sum(axis=(1, 2)))
    locator = locator._replace(window_px=np.int32(max(2, round(1.25 * np.sqrt(area)))))  # type: ignore[arg-type]
    centroids = map_in_batches(Locator.centroid, locator, frames, size=64)
    lattice = np.array([_lattice(axis, int(locator.window_px)) for axis in centroids.T], np.float32)
    return locator._replace(period_px=lattice[:, 0], phase_px=lattice[:, 1])  # type: ignore[arg-type]


def _patterns(_: None, frame: UInt8[Array, "h w 3"]) -> tuple[UInt32[Array, "h w"], ...]:
    """Hashes, from general to specific: a pixel's rough colour, its colour, its 3×3 block."""
    red, green, blue = (frame[..., channel].astype(jnp.uint32) for channel in range(3))
    colour = keep(red << 16 | green << 8 | blue)
    exact = _mix(colour)
    block = keep(jnp.pad(exact, 1))
    block = block[:-2] * 0x2545F491 + block[1:-1] * 0x5851F42D + block[2:] * 0x14057B7F
    block = block[:, :-2] * 0x27D4EB2F + block[:, 1:-1] * 0x165667B1 + block[:, 2:] * 0x61C88647
    return _mix(colour & 0xE0E0E0), exact, _mix(block)


def _mix(x: UInt32[Array, "h w"]) -> UInt32[Array, "h w"]:
    x = (x + 0x3C6EF372) * 0x7FEB352D
    return (x ^ x >> 15) * 0x2C1B3C6D


def _score_tables(
    patterns: tuple[np.ndarray, ...], controlled: Bool[np.ndarray, "frames h w"]
) -> UInt32[np.ndarray, "patterns slots"]:
    found = []
    for pattern in patterns:
        hashes, counts = np.unique(pattern, return_counts=True)
        hits = np.bincount(np.searchsorted(hashes, pattern[controlled]), minlength=len(hashes))
        order = np.argsort(counts, kind="stable")  # the commoner pattern wins a shared slot
        order = order[counts[order] >= _MIN_COUNT]
        found.append((hashes[order], hits[order] / counts[order], hits[order]))
    # The places that the agent could step to are controlled too, but far less often than its own.
    top = max(
        np.max(rate[hits >= 0.1 * len(controlled)], initial=1e-6) for _, rate, hits in found[:2]
    )
    tables = np.zeros((len(patterns), 1 << _SLOT_BITS), np.uint32)
    for table, (hashes, rate, _) in zip(tables, found, strict=True):
        score = np.clip(2 * rate / top - 0.6, 0, 1)
        table[hashes >> 32 - _SLOT_BITS] = hashes << 8 | (255 * score).astype(np.uint32)
    return tables


def _lattice(places: Float[np.ndarray, " frames"], window_px: int) -> tuple[float, float]:
    """The period and phase on which the places gather, or a period of 1."""
    periods = np.arange(max(2, round(0.6 * window_px)), 3 * window_px + 1)
    mean = np.exp(2j * np.pi * places / periods[:, None]).mean(axis=1)
    best = np.argmax(np.abs(mean) + 1e-4 * periods)  # a period beats its own divisors
    if np.abs(mean[best]) < _LATTICE_FIT:
        return 1.0, 0.0
    period = float(periods[best])
    phase = np.angle(mean[best]) / (2 * np.pi) * period
    middle = (period - 1) / 2
    return period, round(phase - middle) + middle
