"""Single objects that can be followed from frame to frame. The agent is the one whose motion the
actions predict."""

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, UInt8, UInt32

from presca_jax.concepts.scenes.clips import Clips
from presca_jax.concepts.scenes.things import Thing, is_among
from presca_jax.envs.compiling import keep
from presca_jax.nn.accelerator import full_precision

_REACH_SHARE, _LARGEST_SHARE, _SEEN_SHARE, _GATHERED = 0.12, 0.08, 0.25, 0.7


class Sighting(NamedTuple):
    is_seen: Bool[Array, ""]
    centre_px: Float[Array, "2"]
    pixels: Bool[Array, "h w"]


class Anchor(NamedTuple):
    """The densest patch of some colours. With no colours, it is a fixed place."""

    labels: UInt32[Array, "*anchors 2"]
    reach_px: Float[Array, "*anchors"]
    home_px: Float[Array, "*anchors 2"]

    @full_precision()
    def locate(self, labels: UInt8[Array, "h w"]) -> Sighting:
        weight = keep(is_among(labels, self.labels).astype(jnp.float32))
        rows, columns = (jnp.arange(side, dtype=jnp.float32) for side in labels.shape)

        def densest(profile: Array, axis: Array) -> Array:
            near = jnp.maximum(self.reach_px + 1 - jnp.abs(axis[:, None] - axis), 0)
            return jnp.abs(axis - jnp.argmax(near @ profile)) <= self.reach_px

        down = densest(weight.sum(axis=1), rows)
        by_column = (weight * down[:, None]).sum(axis=0)
        across = densest(by_column, columns)
        by_row = (weight * across).sum(axis=1) * down
        area = by_row.sum()
        moments = jnp.stack([by_row @ rows, (by_column * across) @ columns])
        centre = jnp.where(area > 0, moments / jnp.maximum(area, 1), self.home_px)
        return Sighting(
            (area > 0) | ~self.labels.any(), centre, (weight > 0) & down[:, None] & across
        )


class Track(NamedTuple):
    """An anchor, as it was seen in the clips."""

    anchor: Anchor
    thing: Thing
    centre_px: Float[np.ndarray, "frames 2"]
    """NaN where it is not seen."""
    size_px: float
    """Its longer side."""
    sides_px: Float[np.ndarray, "2"]
    steadiness: float
    """Near 1 if it is always there, and in one piece."""
    control: float
    """How well the actions predict its changes of place or of shape, in nats."""
    mobility: float = 0.0
    """The share of steps in which it moves."""

    @property
    def as_agent(self) -> float:
        """Where actions predict nothing at once, the steadiest object is the best guess."""
        return (self.control + 0.03) * self.steadiness * self.size_px**0.1


def fixed_track(centre_px: Sequence[float] | np.ndarray, size_px: float) -> Track:
    anchor = Anchor(np.zeros(2, np.uint32), np.float32(0), np.array(centre_px, np.float32))  # type: ignore[arg-type]
    nothing = Thing(frozenset(), 0, "")
    return Track(anchor, nothing, np.array([centre_px]), size_px, np.full(2, size_px), 1, 0)


def find_tracks(
    labels: UInt8[np.ndarray, "frames h w"], things: Sequence[Thing], clips: Clips
) -> list[Track]:
    """The likeliest agent first."""
    _, height, width = labels.shape
    if not things:
        return []
    count = 1 + max(int(labels.max()), *(max(thing.labels) for thing in things))
    profiles = [label_profiles(labels, count, axis) for axis in (1, 2)]
    reach, found = max(1, round(_REACH_SHARE * max(height, width))), []
    areas = profiles[0].sum(axis=2)
    for thing in things:
        area = areas[members := sorted(thing.labels)].sum(axis=0)
        is_seen = area > 0
        if (
            is_seen.mean() < _SEEN_SHARE
            or np.median(area[is_seen]) > _LARGEST_SHARE * height * width
        ):
            continue
        axes = [gather(profile[members].sum(axis=0), reach) for profile in profiles]
        centre, spread, gathered = np.stack(axes, axis=-1)
        in_one_piece = gathered[is_seen].min(axis=1).mean()
        is_still = np.ptp(np.concatenate([centre, spread], axis=1)[is_seen], axis=0).max() < 0.2
        if in_one_piece < _GATHERED or is_still:
            continue
        sides = np.sqrt(12 * spread[is_seen] + 1)
        size, sides = float(np.median(sides.max(axis=1))), np.median(sides, axis=0)
        centre[~is_seen] = np.nan
        home = np.nanmedian(centre, axis=0).astype(np.float32)
        anchor = Anchor(thing.mask(2), np.float32(min(reach, np.ceil(size))), home)  # type: ignore[arg-type]
        steadiness = is_seen.mean() ** 2 * in_one_piece**4
        control = max(_control(each, size, clips) for each in (centre, spread + 0 * centre))
        mobility = np.mean(np.abs(centre[clips.after] - centre[clips.before]).max(axis=1) > 0.4)
        found.append(Track(anchor, thing, centre, size, sides, steadiness, control, mobility))
    return sorted(found, key=lambda track: -track.as_agent)


def distinct_tracks(
    agent: Track, tracks: Sequence[Track], *, most: int, within_px: float
) -> list[Track]:
    """The steadiest others, less those that only ever move as part of one already chosen."""

    def is_part(one: Track, other: Track) -> bool:
        if one.thing.labels <= other.thing.labels:
            return True
        offset = one.centre_px - other.centre_px
        if not len(offset := offset[~np.isnan(offset[:, 0])]):
            return False
        slack = np.abs(offset - np.median(offset, axis=0)).max(axis=1)
        is_inside = np.quantile(np.abs(offset).max(axis=1), 0.8) <= 0.45 * other.size_px
        return bool(is_inside or np.quantile(slack, 0.8) <= within_px)

    chosen = [agent]
    for track in sorted(
        tracks, key=lambda t: -t.steadiness * t.mobility**0.5 * t.thing.weight**0.2
    ):
        if len(chosen) < most and not any(is_part(track, other) for other in chosen):
            chosen.append(track)
    return chosen


def label_profiles(
    labels: np.ndarray, count: int, axis: int, weights: np.ndarray | None = None
) -> Float[np.ndarray, "labels frames side"]:
    """How many pixels of each label lie in each row, or in each column."""
    side = labels.shape[axis]
    place = np.expand_dims(np.arange(side), 2 - axis)
    counted = [
        np.bincount(
            (each * np.intp(side) + place).ravel(),
            None if weights is None else weights[frame].ravel(),
            count * side,
        )
        for frame, each in enumerate(labels)
    ]
    return np.array(counted, np.float32).reshape(len(labels), -1, side).swapaxes(0, 1).copy()


def gather(profile: Float[np.ndarray, "frames side"], reach: int) -> np.ndarray:
    """The mean and the variance around each profile's densest part, and the share that is there."""
    axis = np.arange(profile.shape[1], dtype=np.float32)
    apart = np.abs(axis[:, None] - axis)
    near = (
        profile * (apart <= reach)[(profile @ np.maximum(reach / 2 + 1 - apart, 0)).argmax(axis=1)]
    )
    mass = np.maximum(near.sum(axis=1), 1)
    mean = near @ axis / mass
    variance = np.maximum(near @ axis**2 / mass - mean**2, 0)
    return np.stack([mean, variance, mass / np.maximum(profile.sum(axis=1), 1)])


def _control(centre: Float[np.ndarray, "frames 2"], size_px: float, clips: Clips) -> float:
    """An action may set the velocity, set it a step late, or change it."""
    move = centre[clips.after] - centre[clips.before]
    later = np.where(np.roll(clips.goes_on, -1)[:, None], np.roll(move, -1, axis=0), np.nan)
    earlier = np.where(clips.goes_on[:, None], np.roll(move, 1, axis=0), np.nan)
    limits = np.array([-size_px / 2, -0.05, 0.05, size_px / 2])
    return max(
        sum(clips.predictability(np.digitize(axis, limits), ~np.isnan(axis)) for axis in change.T)
        for change in (move, later, move - earlier, later - earlier)
    )
