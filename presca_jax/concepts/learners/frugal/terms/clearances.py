"""Off a lattice: how far the agent is from the first of many like things that lies in its path."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from presca_jax.concepts.learners.frugal.terms.limits import Measure, within
from presca_jax.concepts.scenes.anchors import Sighting
from presca_jax.concepts.scenes.parts import Cover, Part, window
from presca_jax.concepts.scenes.scene import AGENT, FittedScene, Frame, Labels, Scene
from presca_jax.nn.accelerator import full_precision

_WAYS = ("down", "up", "right", "left")
_WIDTHS = np.array([1, 2, 4], np.float32)
"""Of the paths, in the agent's own widths. At 2, it would touch a body of its size."""
_MOST_PARTS, _CUTS = 5, 48


class Paths(NamedTuple):
    reach_px: Float[Array, "*parts 2 widths"]
    """To either side of the agent, of the paths down the frame and of those across it."""
    enough_px: Float[Array, "*parts"]
    """The area of a part that must lie in a path to count. With 0, it is not looked for."""


def _weights(fitted: FittedScene) -> Float[np.ndarray, " parts"]:
    """In the prior. Only a few parts have any: those of which there are often several."""
    own = fitted.tracks[AGENT].thing.labels
    weights = np.array(
        [
            each.thing.weight**0.5 * (0.1 + each.is_scattered) * own.isdisjoint(each.thing.labels)
            for each in fitted.parts
        ]
    )
    weights[np.argsort(-weights, kind="stable")[_MOST_PARTS:]] = 0
    return weights


def paths_of(fitted: FittedScene) -> list[Paths]:
    sides = fitted.tracks[AGENT].sides_px
    reach: Any = np.outer(sides[::-1] / 2, _WIDTHS).astype(np.float32)
    return [
        Paths(reach, np.float32(0.4 * min(each.area_px, sides.prod()) * (weight > 0)))  # type: ignore[arg-type]
        for each, weight in zip(fitted.parts, _weights(fitted), strict=True)
    ]


def clearances(cover: Cover, agent: Sighting, paths: Paths) -> Float[Array, " paths"]:
    """Each way and each width. NaN where a path is clear as far as the frame's edge."""
    none = jnp.full(len(_WAYS) * len(_WIDTHS), jnp.nan)
    found = jax.lax.cond(paths.enough_px > 0, lambda: _walk(cover, agent, paths), lambda: none)
    return jnp.where(agent.is_seen, found, none)


@full_precision()
def _walk(cover: Cover, agent: Sighting, paths: Paths) -> Float[Array, " paths"]:
    found = []
    for axis, side in enumerate(cover.shape):
        at, aside = agent.centre_px[axis], agent.centre_px[1 - axis]
        inside = jax.vmap(window, (None, None, 0))(
            cover.shape[1 - axis], aside, paths.reach_px[axis]
        )
        profile = inside @ cover if axis else (cover @ inside.T).T
        offset = jnp.arange(side, dtype=jnp.float32) - at
        for area, far in ((profile, offset), (profile[:, ::-1], -offset[::-1])):
            ahead = area * jnp.clip(far + 0.5, 0, 1)[None]
            total = jnp.cumsum(ahead, axis=1)
            passed = jnp.clip((paths.enough_px - total + ahead) / (ahead + 1e-6), 0, 1).sum(axis=1)
            found.append(jnp.where(total[:, -1] > paths.enough_px, far[0] - 0.5 + passed, jnp.nan))
    return jnp.concatenate(found)


class ClearanceLimit(NamedTuple):
    part: Part
    paths: Paths
    measure: Int[Array, ""]
    bounds: Float[Array, "2"]

    def __call__(self, scene: Scene, frame: Frame, labels: Labels) -> Bool[Array, ""]:
        found = clearances(self.part.cover(frame, labels), scene.sight(labels), self.paths)
        return within(found[self.measure], self.bounds)

    def marks(self, scene: Scene, frame: Frame, labels: Labels) -> Bool[Array, "2 h w"]:
        return jnp.stack([scene.sight(labels).pixels | (self.part.cover(frame, labels) > 0)] * 2)


def clearance_columns(
    fitted: FittedScene, values: Float[np.ndarray, "frames parts paths"], first_subject: int
) -> Iterator[tuple[Measure, Float[np.ndarray, " frames"]]]:
    weights, paths, unset = _weights(fitted), paths_of(fitted), np.zeros(2, np.float32)
    for number in np.flatnonzero(weights).tolist():
        each, name = fitted.parts[number], fitted.name_of_part(number)
        for index, (way, width) in enumerate(np.ndindex(len(_WAYS), len(_WIDTHS))):
            words = f"the distance {_WAYS[way]} from the agent to {name}, give or take "
            words += f"{paths[number].reach_px[way // 2, width]:.2g} sideways, in pixels,"
            term = ClearanceLimit(each.part, paths[number], np.int32(index), unset)  # type: ignore[arg-type]
            subject, plainness = first_subject + number, each.thing.plainness / 20
            measure = Measure(words, weights[number], subject, plainness, _CUTS, term)
            yield measure, values[:, number, index]
