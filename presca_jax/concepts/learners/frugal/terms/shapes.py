"""Off a lattice: limits on where all of a thing's pixels lie, and on how they are turned.

Sums over many pixels are finer than a pixel, and need no object in one piece.
"""

import itertools
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, UInt8, UInt32

from presca_jax.concepts.learners.frugal.terms.limits import Measure, list_limits, within
from presca_jax.concepts.learners.frugal.terms.listing import Listing
from presca_jax.concepts.scenes.palette import COLOUR_LABELS
from presca_jax.concepts.scenes.scene import AGENT, FittedScene, Frame, Labels, Scene
from presca_jax.concepts.scenes.things import Thing, is_among

_OF_ONE = {
    "the middle of {0}, in pixels down from the frame's middle,": 1.0,
    "the middle of {0}, in pixels right of the frame's middle,": 1.0,
    "the spread of {0} down the frame, in pixels,": 0.3,
    "the spread of {0} across the frame, in pixels,": 0.3,
    "the clockwise tilt of {0} from level, in degrees,": 0.5,
    "the clockwise tilt of {0} from upright, in degrees,": 0.5,
    "the tilt of {0} from level, either way, in degrees,": 0.5,
    "the width of {0} across its length, in pixels,": 0.2,
}
_OF_TWO = {
    "the offset of {1} below {0}, in pixels,": 1.0,
    "the offset of {1} to the right of {0}, in pixels,": 1.0,
    "the vertical gap between {0} and {1}, in pixels,": 0.5,
    "the horizontal gap between {0} and {1}, in pixels,": 0.5,
}
_THINGS, _PAIRED, _CUTS, _LARGEST_SHARE = 32, 12, 48, 0.15


def _powers(height: int, width: int) -> Float[np.ndarray, "6 pixels"]:
    y, x = np.indices((height, width)).reshape(2, -1) - np.array([[height - 1], [width - 1]]) / 2
    return np.stack([np.ones_like(y), y, x, y * y, x * x, y * x])


def _shape(library: Any, sums: Float[Any, "6 *batch"]) -> Float[Any, "8 *batch"]:
    y, x, yy, xx, yx = sums[1:] / library.where(sums[0] > 0, sums[0], np.nan)
    tall, wide, mixed = (library.round(each, 2) for each in (yy - y * y, xx - x * x, yx - y * x))
    level, upright = (
        library.degrees(library.arctan2(sign * 2 * mixed + 1e-4, sign * (wide - tall))) / 2
        for sign in (1, -1)
    )
    thin = (tall + wide) / 2 - library.hypot((tall - wide) / 2, mixed)
    tall, wide, thin = (abs(each) ** 0.5 for each in (tall, wide, thin))
    return library.stack([y, x, tall, wide, level, upright, abs(level), thin])


def _offsets(library: Any, first: Any, second: Any) -> Float[Any, "4 *batch"]:
    offset = second[:2] - first[:2]
    return library.concatenate([offset, abs(offset)])


class ShapeLimit(NamedTuple):
    things: UInt32[Array, "2 2"]
    measure: Int[Array, ""]
    """Among those of the first thing, followed by those of the pair."""
    bounds: Float[Array, "2"]

    def __call__(self, scene: Scene, frame: Frame, labels: Labels) -> Bool[Array, ""]:
        powers = _powers(*labels.shape).astype(np.float32)
        first, second = (
            _shape(jnp, (powers * is_among(labels, thing).ravel()).sum(axis=1))
            for thing in self.things
        )
        return within(jnp.append(first, _offsets(jnp, first, second))[self.measure], self.bounds)

    def marks(self, scene: Scene, frame: Frame, labels: Labels) -> Bool[Array, "2 h w"]:
        return jnp.stack([is_among(labels, self.things[0] | self.things[1])] * 2)


def list_shapes(fitted: FittedScene, labels: UInt8[np.ndarray, "frames h w"]) -> Listing:
    sums, agent = _sums_by_label(labels), fitted.tracks[AGENT].thing._replace(name="the agent")

    def shape_of(thing: Thing) -> np.ndarray:
        return _shape(np, sums[sorted(thing.labels)].sum(axis=0))

    def is_an_object(thing: Thing) -> bool:
        area = sums[sorted(thing.labels), 0].sum(axis=0)
        is_shown = np.mean(area > 0) > 0.2 and area.mean() < _LARGEST_SHARE * labels[0].size
        return (
            is_shown
            and thing.labels != agent.labels
            and np.nanstd(shape_of(thing)[:4], 1).max() > 0.1
        )

    things = sorted(filter(is_an_object, fitted.things), key=lambda each: -each.weight)[:_THINGS]
    total = sum(each.weight for each in things)
    things = [each._replace(weight=each.weight / total) for each in things]
    things = [agent._replace(weight=0.3)] * bool(agent.labels) + things
    shapes, measures, values = list(map(shape_of, things)), [], []
    pairs = itertools.combinations_with_replacement(range(len(things)), 2)
    for subject, (a, b) in enumerate(pairs):
        first, second = things[a], things[b]
        if a == b:
            table, start, found, share = _OF_ONE, 0, shapes[a], first.weight
        elif first.labels & second.labels or (a > 0 and b >= _PAIRED):
            continue
        else:
            table, start, found = _OF_TWO, len(_OF_ONE), _offsets(np, shapes[a], shapes[b])
            share = 4 * first.weight * second.weight
        masks: Any = np.stack([first.mask(), second.mask()])
        names = [each.name.replace("something ", "what is ") for each in (first, second)]
        for index, (words, weight) in enumerate(table.items(), start):
            term = ShapeLimit(masks, np.int32(index), np.zeros(2, np.float32))  # type: ignore[arg-type]
            plainness = first.plainness * second.plainness / 20
            measures.append(
                Measure(words.format(*names), share * weight, subject, plainness, _CUTS, term)
            )
        values += list(found)
    return list_limits(measures, np.array(values, np.float32).reshape(len(values), len(labels)).T)


def _sums_by_label(labels: UInt8[np.ndarray, "frames h w"]) -> Float[np.ndarray, "labels 6 frames"]:
    """As the first frame's, and the changes from it, which are few."""
    flat, powers = labels.reshape(len(labels), -1), _powers(*labels.shape[1:])
    frame, pixel = np.nonzero(flat != flat[0])
    new, old = (
        each.astype(int) * len(flat) + frame for each in (flat[frame, pixel], flat[0, pixel])
    )
    size, sums = COLOUR_LABELS * len(flat), []
    for power in powers:
        change = np.bincount(new, power[pixel], size) - np.bincount(old, power[pixel], size)
        sums.append(
            change.reshape(-1, len(flat)) + np.bincount(flat[0], power, COLOUR_LABELS)[:, None]
        )
    return np.stack(sums, axis=1)
