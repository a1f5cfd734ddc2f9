"""Off a lattice: limits on where a part lies, how it is turned, and how near it is to another.

Sums over many pixels are finer than a pixel, and need no object in one piece.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from presca_jax.concepts.learners.frugal.terms.clearances import (
    Paths,
    clearances,
    paths_of,
)
from presca_jax.concepts.learners.frugal.terms.limits import within
from presca_jax.concepts.learners.frugal.terms.turns import (
    ORDERS,
    Template,
    turn_of,
)
from presca_jax.concepts.scenes.anchors import Sighting
from presca_jax.concepts.scenes.parts import SEEN_PX, Cover, Part, contrast_of, moments
from presca_jax.concepts.scenes.scene import FittedScene, Frame, Labels, Scene
from presca_jax.envs.compiling import keep
from presca_jax.envs.protocol import take
from presca_jax.nn.accelerator import full_precision

WHOLE, MAIN, REST = range(3)
"""All of a part's pixels, its main patch, and what lies outside that."""
OF_ONE = {
    "the middle of {0}, in pixels down from the frame's middle,": 1.0,
    "the middle of {0}, in pixels right of the frame's middle,": 1.0,
    "the spread of {0} down the frame, in pixels,": 0.2,
    "the spread of {0} across the frame, in pixels,": 0.2,
    "the clockwise tilt of {0} from level, in degrees,": 0.5,
    "the clockwise tilt of {0} from upright, in degrees,": 0.5,
    "the tilt of {0} from level, either way, in degrees,": 0.5,
    "the width of {0} across its length, in pixels,": 0.2,
    "the distance of {0} from the middle row, in pixels,": 0.3,
    "the distance of {0} from the middle column, in pixels,": 0.5,
    "the area of {0}, in pixels,": 0.2,
    "the clockwise turn of {0} from its usual pose, in degrees,": 0.5,
    "the turn of {0} from its usual pose, either way, in degrees,": 0.5,
}
_STRETCHES = (0.5, 0.7, 1.0, 1.4, 2.0)
OF_TWO = {
    "the offset of {1} below {0}, in pixels,": 1.0,
    "the offset of {1} to the right of {0}, in pixels,": 1.0,
    "the vertical gap between {0} and {1}, in pixels,": 0.5,
    "the horizontal gap between {0} and {1}, in pixels,": 0.5,
    "the distance between {0} and {1}, in pixels,": 0.6,
    **{
        f"the larger of the horizontal gap between {{0}} and {{1}}, and {stretch:g} times the "
        "vertical gap, in pixels,": 0.15
        for stretch in _STRETCHES
    },
    "the offset of the lower end of {1} to the right of that of {0}, in pixels,": 0.4,
    "the horizontal gap between the lower ends of {0} and {1}, in pixels,": 0.25,
    "the angle between {0} and {1}, in degrees,": 0.25,
}
"""Each measure's words, and its weight in the prior."""


class Reading(NamedTuple):
    middle_px: Float[Array, "*batch 2"]
    """Of the main patch, from the frame's middle. Both sets of moments are taken about it."""
    whole: Float[Array, "*batch 3 3"]
    main: Float[Array, "*batch 6 6"]


def _reading(part: Part, cover: Cover) -> Reading:
    middle = part.main_patch(cover)
    return Reading(
        middle - (np.array(cover.shape, np.float32) - 1) / 2,
        moments(cover, middle, jnp.full(2, max(cover.shape), jnp.float32), orders=3),
        moments(cover, middle, part.reach_px, orders=ORDERS),
    )


class Shape(NamedTuple):
    """In pixels, and NaN where it is out of sight. The last three are second moments."""

    area: Any
    y: Any
    x: Any
    tall: Any
    wide: Any
    mixed: Any


def shape_of(library: Any, reading: Reading, view: Any) -> Shape:
    whole, main = reading.whole, reading.main[..., :3, :3]
    sums = library.where(view == MAIN, main, library.where(view == REST, whole - main, whole))
    area = library.where(sums[..., 0, 0] > SEEN_PX, sums[..., 0, 0], np.nan)
    y, x, yy, xx, yx = (sums[..., a, b] / area for a, b in ((1, 0), (0, 1), (2, 0), (0, 2), (1, 1)))
    second = (library.round(each, 2) for each in (yy - y * y, xx - x * x, yx - y * x))
    return Shape(area, y + reading.middle_px[..., 0], x + reading.middle_px[..., 1], *second)


def _tilt(library: Any, shape: Shape, sign: int = 1) -> Any:
    """From level or, with a negative sign, from upright."""
    lean = sign * 2 * shape.mixed + 1e-4
    return library.degrees(library.arctan2(lean, sign * (shape.wide - shape.tall))) / 2


def of_one(library: Any, shape: Shape, turn: Any) -> Float[Any, " measures *batch"]:
    area, y, x, tall, wide, mixed = shape
    level, upright, turn = _tilt(library, shape), _tilt(library, shape, -1), turn + 0 * area
    thin = (tall + wide) / 2 - library.hypot((tall - wide) / 2, mixed)
    tall, wide, thin = (abs(each) ** 0.5 for each in (tall, wide, thin))
    return library.stack(
        [y, x, tall, wide, level, upright, abs(level), thin, abs(y), abs(x), area, turn, abs(turn)]
    )


def of_two(library: Any, first: Shape, second: Shape) -> Float[Any, " measures *batch"]:
    def lower_end(shape: Shape) -> Any:
        """Of an even bar with these moments."""
        return shape.x + 3**0.5 * shape.mixed / (abs(shape.tall) ** 0.5 + 0.1)

    down, across, feet = (
        second.y - first.y,
        second.x - first.x,
        lower_end(second) - lower_end(first),
    )
    boxes = [library.maximum(abs(across), stretch * abs(down)) for stretch in _STRETCHES]
    angle = 90 - abs(90 - abs(_tilt(library, second) - _tilt(library, first)))
    gaps = abs(down), abs(across), library.hypot(down, across)
    return library.stack([down, across, *gaps, *boxes, feet, abs(feet), angle])


class ShapeLimit(NamedTuple):
    parts: Part
    views: Int[Array, "2"]
    template: Template
    measure: Int[Array, ""]
    """Among those of the first part, followed by those of the pair."""
    bounds: Float[Array, "2"]

    @full_precision()
    def __call__(self, scene: Scene, frame: Frame, labels: Labels) -> Bool[Array, ""]:
        parts = [take(self.parts, number) for number in range(2)]
        readings = [_reading(part, part.cover(frame, labels)) for part in parts]
        first, second = (shape_of(jnp, *each) for each in zip(readings, self.views, strict=True))
        own = of_one(jnp, first, turn_of(jnp, readings[0].main, self.template))
        return within(jnp.append(own, of_two(jnp, first, second))[self.measure], self.bounds)

    def marks(self, scene: Scene, frame: Frame, labels: Labels) -> Bool[Array, "2 h w"]:
        covers = jax.vmap(Part.cover, (0, None, None))(self.parts, frame, labels)
        return jnp.stack([covers.any(axis=0)] * 2)


class PartReader(NamedTuple):
    """Reads every part of a scene."""

    parts: Part
    paths: Paths

    @classmethod
    def of(cls, fitted: FittedScene) -> "PartReader | None":
        each = [
            cls(one.part, paths) for one, paths in zip(fitted.parts, paths_of(fitted), strict=True)
        ]
        return jax.tree.map(lambda *leaves: np.stack(leaves), *each) if each else None

    def __call__(self, frame: Frame, labels: Labels, agent: Sighting) -> tuple[Reading, Array]:
        """One after another, which keeps a batch of frames in a core's cache."""
        contrast = keep(contrast_of(frame, self.parts.backdrop[0]))

        def read(one: PartReader) -> tuple[Reading, Array]:
            cover = one.parts.cover_by(contrast, labels)
            return _reading(one.parts, cover), clearances(cover, agent, one.paths)

        return jax.lax.map(read, self)
