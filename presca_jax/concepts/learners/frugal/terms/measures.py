"""Terms that set a limit on a number: a count, a place, a distance, a tilt."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, UInt32
from scipy import sparse

from presca_jax.concepts.learners.frugal.terms.limits import Measure, list_limits, within
from presca_jax.concepts.learners.frugal.terms.listing import Listing
from presca_jax.concepts.scenes.anchors import Sighting
from presca_jax.concepts.scenes.scene import AGENT, FittedScene, Frame, Labels, Scene
from presca_jax.envs.protocol import take
from presca_jax.nn.accelerator import full_precision

_OF_THINGS = {
    "the number of cells with {0}": 3.0,
    "the top row with {0}": 0.4,
    "the bottom row with {0}": 0.4,
    "the leftmost column with {0}": 0.3,
    "the rightmost column with {0}": 0.3,
}
_OF_ANCHORS = {
    "whether {0} is in sight (1) or not (0)": 0.3,
    "the distance of {0} from the top, in pixels,": 1.5,
    "the distance of {0} from the left, in pixels,": 1.5,
    "the distance of {0} from the middle row, in pixels,": 0.3,
    "the distance of {0} from the middle column, in pixels,": 0.6,
    "the area of {0}, in pixels,": 0.3,
    "the spread of {0} down the frame, in pixels,": 0.3,
    "the spread of {0} across the frame, in pixels,": 0.3,
    "the clockwise tilt of {0} from level, in degrees,": 0.4,
    "the clockwise tilt of {0} from upright, in degrees,": 0.4,
    "the tilt of {0} from level, either way, in degrees,": 0.4,
    **{f"whether {{0}} faces {way} (1) or not (0)": 0.5 for way in ("up", "right", "down", "left")},
}
_OF_PAIRS = {
    "the offset of {1} below {0}, in pixels,": 1.0,
    "the offset of {1} to the right of {0}, in pixels,": 1.0,
    "the vertical gap between {0} and {1}, in pixels,": 0.5,
    "the horizontal gap between {0} and {1}, in pixels,": 0.5,
    "the distance between {0} and {1}, in pixels,": 0.8,
}
"""Each measure's words, and its weight in the prior."""
PLACE = (1, 2)
"""Where the agent's row and column stand among the measures."""
_THING_CUTS, _ANCHOR_CUTS = 20, 80


def of_thing(found: Bool[Array, "rows columns"]) -> Float[Array, "5"]:
    lines = found.any(axis=1), found.any(axis=0)
    ends = [end for each in lines for end in (each.argmax(), len(each) - 1 - each[::-1].argmax())]
    count = found.sum(dtype=jnp.float32)
    return jnp.append(count, jnp.where(count > 0, jnp.stack(ends), jnp.nan))


@full_precision()
def of_anchor(scene: Scene, sighting: Sighting, heading: Int[Array, ""]) -> Float[Array, "15"]:
    weight, place = sighting.pixels.astype(jnp.float32), scene.place(sighting)
    down, across = (jnp.arange(side) - sighting.centre_px[n] for n, side in enumerate(weight.shape))
    by_row, by_column = weight.sum(axis=1), weight.sum(axis=0)
    area = by_row.sum()
    moments = jnp.stack([by_row @ down**2, by_column @ across**2, (weight * across).sum(1) @ down])
    tall, wide, mixed = jnp.round(moments / jnp.maximum(area, 1), 3)
    level, upright = (
        jnp.degrees(jnp.arctan2(sign * 2 * mixed + 1e-6, sign * (wide - tall))) / 2
        for sign in (1, -1)
    )
    shape = jnp.stack([area, tall**0.5, wide**0.5, level, upright, jnp.abs(level)])
    from_middle = jnp.abs(place - (np.array(weight.shape) - 1) / 2)
    values = jnp.concatenate([place, from_middle, shape, heading == jnp.arange(4)])
    return jnp.append(sighting.is_seen, jnp.where(sighting.is_seen, values, jnp.nan))


def of_pair(scene: Scene, first: Sighting, second: Sighting) -> Float[Array, "5"]:
    offset = scene.place(second) - scene.place(first)
    values = jnp.concatenate([offset, jnp.abs(offset), jnp.hypot(*offset)[None]])
    return jnp.where(first.is_seen & second.is_seen, values, jnp.nan)


def of_anchors(scene: Scene, sightings: Sighting, heading: Array) -> Float[Array, " measures"]:
    """Of each anchor, and then of each pair. Only the agent has a heading."""
    count = len(sightings.is_seen)
    own = jax.vmap(of_anchor, (None, 0, 0))(
        scene, sightings, heading * (jnp.arange(count) == AGENT)
    )
    pairs = (take(sightings, side) for side in np.triu_indices(count, 1))
    return jnp.append(own, jax.vmap(of_pair, (None, 0, 0))(scene, *pairs))


def of_things(
    cells: UInt32[np.ndarray, "frames rows columns words"],
    things: UInt32[np.ndarray, "things words"],
) -> Float[np.ndarray, "frames measures"]:
    """`of_thing`, for many frames and things at once."""
    sets, masks = cells.view(np.uint64), things.view(np.uint64)
    values = np.empty((len(things), 5, len(cells)), np.float32)
    for word in range(masks.shape[1]):
        own = np.flatnonzero(masks[:, word])  # a thing is all colours, or all kinds of tile
        values[own, 0] = _counts(sets[..., word].reshape(len(sets), -1), masks[own, word])
        for first, axis in ((1, 2), (3, 1)):
            lines = np.bitwise_or.reduce(sets[..., word], axis=axis)
            for thing in own:
                found = lines & masks[thing, word] != 0
                values[thing, first] = found.argmax(axis=1)
                values[thing, first + 1] = found.shape[1] - 1 - found[:, ::-1].argmax(axis=1)
    values[:, 1:] = np.where(values[:, :1] > 0, values[:, 1:], np.nan)
    return values.reshape(-1, len(cells)).T


def _counts(sets: np.ndarray, masks: np.ndarray) -> Float[np.ndarray, "things frames"]:
    """As the first frame's, and the changes from it, which are few and of few kinds."""
    frame, cell = np.nonzero(sets != sets[0])
    kinds = np.union1d(sets[frame, cell], sets[0])
    new, old = kinds.searchsorted(sets[frame, cell]), kinds.searchsorted(sets[0])
    signs = np.repeat(np.array([1, -1], np.float32), len(frame))
    places = np.tile(frame, 2), np.append(new, old[cell])
    has = (kinds[:, None] & masks != 0).astype(np.float32)
    return (
        sparse.coo_array((signs, places), (len(sets), len(kinds))).tocsr() @ has + has[old].sum(0)
    ).T


class ThingLimit(NamedTuple):
    thing: UInt32[Array, " words"]
    measure: Int[Array, ""]
    bounds: Float[Array, "2"]

    def __call__(self, scene: Scene, frame: Frame, labels: Labels) -> Bool[Array, ""]:
        return within(of_thing(scene.find(frame, labels, self.thing))[self.measure], self.bounds)

    def marks(self, scene: Scene, frame: Frame, labels: Labels) -> Bool[Array, "2 h w"]:
        found = scene.find(frame, labels, self.thing)
        return scene.in_pixels(jnp.stack([found, found]))


class AnchorLimit(NamedTuple):
    anchors: Int[Array, "2"]
    measure: Int[Array, ""]
    """Among those of the first anchor, followed by those of the pair."""
    bounds: Float[Array, "2"]

    def __call__(self, scene: Scene, frame: Frame, labels: Labels) -> Bool[Array, ""]:
        first, second = (scene.sight(labels, anchor) for anchor in self.anchors)
        own = of_anchor(scene, first, scene.heading(frame, first))
        return within(jnp.append(own, of_pair(scene, first, second))[self.measure], self.bounds)

    def marks(self, scene: Scene, frame: Frame, labels: Labels) -> Bool[Array, "2 h w"]:
        first, second = (scene.sight(labels, anchor).pixels for anchor in self.anchors)
        return jnp.stack([first | second] * 2)


def _measures(fitted: FittedScene) -> Iterator[Measure]:
    """In the order of `of_anchors`, and then of `of_things`."""
    count, unset = len(fitted.tracks), np.zeros(2, np.float32)
    pairs = [*((each, each) for each in range(count)), *itertools.combinations(range(count), 2)]
    term: Any
    for number, pair in enumerate(pairs):
        table, first = (_OF_ANCHORS, 0) if number < count else (_OF_PAIRS, len(_OF_ANCHORS))
        share = np.prod([1.0 if each == AGENT else 0.45 / each**0.5 for each in set(pair)])
        for index, (words, weight) in enumerate(table.items(), first):
            term = AnchorLimit(np.int32(pair), np.int32(index), unset)  # type: ignore[arg-type]
            yield Measure(
                words.format(*map(fitted.name_of, pair)),
                share * weight,
                number,
                0.1,
                _ANCHOR_CUTS,
                term,
            )
    total = sum(thing.weight for thing in fitted.things)
    for number, thing in enumerate(fitted.things, len(pairs)):
        for index, (words, weight) in enumerate(_OF_THINGS.items()):
            term = ThingLimit(thing.mask(), np.int32(index), unset)  # type: ignore[arg-type]
            yield Measure(
                words.format(thing.name),
                2 * weight * thing.weight / total,
                number,
                thing.plainness / 50,
                _THING_CUTS,
                term,
            )


def list_measures(fitted: FittedScene, values: Float[np.ndarray, "frames measures"]) -> Listing:
    return list_limits(list(_measures(fitted)), values)
