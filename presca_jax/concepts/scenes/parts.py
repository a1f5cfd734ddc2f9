"""Off a lattice: the bodies, and the parts of bodies, that are measured finer than a pixel.

A pixel at a soft edge is only partly covered, so it counts by its contrast with the backdrop.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, UInt8, UInt32

from presca_jax.concepts.scenes.anchors import gather, label_profiles
from presca_jax.concepts.scenes.clips import Clips
from presca_jax.concepts.scenes.palette import COLOUR_LABELS, Palette
from presca_jax.concepts.scenes.things import Thing, colour_names, groups, is_among, merged
from presca_jax.concepts.sources.protocol import Frames
from presca_jax.envs.compiling import keep
from presca_jax.nn.accelerator import full_precision

_MOST_PARTS, _FITTED_FRAMES, _BLOCK_PX = 16, 300, 4
_REACH_SHARE, _LARGEST_SHARE, _SEEN_SHARE, _SCATTERED_SHARE, _FAINTEST = 0.12, 0.15, 0.1, 0.05, 16
SEEN_PX = 0.1
"""With less area than this, a part is out of sight."""

Cover = Float[Array, "h w"]


class Part(NamedTuple):
    labels: UInt32[Array, "*parts 2"]
    backdrop: Float[Array, "*parts 3"]
    contrast: Float[Array, "*parts"]
    """That at which a pixel counts in full."""
    reach_px: Float[Array, "*parts 2"]
    """From the middle of its main patch to the edge of that, down and across."""

    def cover(self, frame: UInt8[Array, "h w 3"], labels: UInt8[Array, "h w"]) -> Cover:
        """How much of each pixel it covers."""
        return self.cover_by(contrast_of(frame, self.backdrop), labels)

    def cover_by(self, contrast: Float[Array, "h w"], labels: UInt8[Array, "h w"]) -> Cover:
        return keep(is_among(labels, self.labels) * jnp.minimum(contrast / self.contrast, 1))

    @full_precision()
    def main_patch(self, cover: Cover) -> Float[Array, "2"]:
        """The middle of the pixels around its densest blocks."""
        padded = jnp.pad(cover, [(0, -side % _BLOCK_PX) for side in cover.shape])
        rows = keep(padded.reshape(-1, _BLOCK_PX, padded.shape[1]).sum(axis=1))
        blocks = rows.reshape(len(rows), -1, _BLOCK_PX).sum(axis=2)
        down, across = (
            jnp.maximum(reach / _BLOCK_PX + 1 - jnp.abs(axis[:, None] - axis), 0)
            for axis, reach in zip(map(_axis, blocks.shape), self.reach_px, strict=True)
        )
        density = down @ blocks @ across
        densest = jnp.argmax(density >= 0.9999 * density.max())  # so that rounding breaks no tie
        start = _BLOCK_PX * (jnp.stack(jnp.divmod(densest, blocks.shape[1])) + 0.5) - 0.5
        sums = moments(cover, start, self.reach_px + _BLOCK_PX / 2, orders=2)
        return start + jnp.stack([sums[1, 0], sums[0, 1]]) / jnp.maximum(sums[0, 0], SEEN_PX)


def _axis(side: int) -> Float[Array, " side"]:
    return jnp.arange(side, dtype=jnp.float32)


def window(side: int, centre_px: Array, reach_px: Array) -> Float[Array, " side"]:
    """How much of each row, or of each column, lies within reach."""
    return jnp.clip(reach_px + 0.5 - jnp.abs(_axis(side) - centre_px), 0, 1)


@full_precision()
def moments(
    cover: Cover, centre_px: Float[Array, "2"], reach_px: Float[Array, "2"], *, orders: int
) -> Float[Array, "orders orders"]:
    """Sums of the powers of the offsets down and across, over the pixels within reach."""
    down, across = (
        jnp.stack([window(side, at, reach) * (_axis(side) - at) ** n for n in range(orders)])
        for side, at, reach in zip(cover.shape, centre_px, reach_px, strict=True)
    )
    return down @ cover @ across.T


class FittedPart(NamedTuple):
    part: Part
    thing: Thing
    """Its weight is how likely a person is to mean this part."""
    area_px: float
    """The usual one of its main patch."""
    is_scattered: bool
    """Whether some of it often lies away from that."""


def fit_parts(
    palette: Palette, things: Sequence[Thing], frames: Frames, clips: Clips | None
) -> list[FittedPart]:
    """The likeliest first. A whole body keeps its area from step to step, where one shade of its
    edge flickers; and it is in one piece. The last of the `things` is all that moves."""
    steps = np.zeros((2, 0), int)
    if clips:
        steps = np.stack([clips.before, clips.after])
        rows, steps = np.unique(steps[:, :: -(-steps.size // _FITTED_FRAMES)], return_inverse=True)
        frames, steps = clips.frames[rows], steps.reshape(2, -1)
    labels = palette(frames)
    counts = np.bincount(labels.ravel(), minlength=COLOUR_LABELS)
    sums = [np.bincount(labels.ravel(), each, COLOUR_LABELS) for each in frames.reshape(-1, 3).T]
    colours = np.stack(sums, axis=1) / counts.clip(1)[:, None]
    backdrop = colours[counts.argmax()].round().astype(np.float32)
    contrast = contrast_of(frames, backdrop)
    profiles = [label_profiles(labels, COLOUR_LABELS, axis, contrast) for axis in (1, 2)]
    reach, found = max(1, round(_REACH_SHARE * max(labels.shape[1:]))), []
    for thing in merged([*things, *_blends(things[-1], colours, counts, backdrop)]):
        members = [each for each in sorted(thing.labels) if counts[each]]
        if (full := contrast_of(colours[members], backdrop).max(initial=0)) < _FAINTEST:
            continue
        own = [each[members].sum(axis=0) / full for each in profiles]
        area = own[0].sum(axis=1)
        is_seen = area > SEEN_PX
        if is_seen.mean() < _SEEN_SHARE or area.mean() > _LARGEST_SHARE * labels[0].size:
            continue
        centre, variance, share = np.stack([gather(each[is_seen], reach) for each in own], axis=-1)
        if np.concatenate([centre, variance], axis=1).std(axis=0).max() < 0.1:
            continue
        before, after = area[steps[:, is_seen[steps].all(axis=0)]]
        flicker, gathered = np.abs(after - before).sum() / (before.sum() + 1e-6), share.prod(axis=1)
        weight = (thing.weight * is_seen.mean()) ** 0.5 * gathered.mean() / (flicker + 0.05)
        reach_px = 2.5 * np.quantile(variance, 0.75, axis=0) ** 0.5 + 1.5
        is_scattered = bool(np.mean(gathered < 0.98) > _SCATTERED_SHARE)
        reach_px = reach_px if is_scattered else np.full(2, reach_px.max())  # room to turn in
        part = Part(thing.mask(2), backdrop, np.float32(full), np.float32(reach_px))  # type: ignore[arg-type]
        usual = float(np.median(area[is_seen] * gathered))
        found.append(FittedPart(part, thing._replace(weight=weight), usual, is_scattered))
    return _distinct(found, profiles[0].sum(axis=(1, 2)))


def contrast_of(colours: Any, backdrop: Any) -> Any:
    return sum(abs(colours[..., channel] - backdrop[channel]) for channel in range(3))


def _blends(
    moving: Thing,
    colours: Float[np.ndarray, "labels 3"],
    counts: Int[np.ndarray, " labels"],
    backdrop: Float[np.ndarray, "3"],
) -> Iterator[Thing]:
    """All blends of one colour with the backdrop lie in one direction from that."""
    lengths = np.linalg.norm(colours - backdrop, axis=1)
    labels = np.intersect1d(list(moving.labels), np.flatnonzero(counts * (lengths > 12)))
    labels = labels.astype(int)
    for members, weight in groups((colours[labels] - backdrop) / lengths[labels, None]):
        own = labels[members]
        pure = own[lengths[own] >= 0.8 * lengths[own].max()]
        name = f"something {colour_names(colours[pure], counts[pure])}"
        yield Thing(frozenset(own.tolist()), weight, name)


def _distinct(found: list[FittedPart], mass: Float[np.ndarray, " labels"]) -> list[FittedPart]:
    """Each loses weight by how much it shares with those chosen before it."""

    def overlap(one: Thing, other: Thing) -> float:
        both, either = one.labels & other.labels, one.labels | other.labels
        return mass[list(both)].sum() / mass[list(either)].sum()

    chosen, left = list[FittedPart](), np.array([each.thing.weight for each in found])
    while len(chosen) < _MOST_PARTS and left.any():
        best = found[left.argmax()]
        chosen.append(best._replace(thing=best.thing._replace(weight=left.max())))
        left *= [max(0, 1 - overlap(best.thing, each.thing) ** 2 / 0.97) for each in found]
    return chosen
