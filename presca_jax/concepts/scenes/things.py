"""A thing is a set of labels: colours, or kinds of tile, that may belong to one sort of object."""

import colorsys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, UInt8, UInt32
from scipy.cluster import hierarchy

WORD = 32
"""Sets of labels are bit masks, in words of so many bits."""
_CANDIDATES, _POINTS = 500, 6000
_HUES = {14: "red", 42: "orange", 70: "yellow", 165: "green", 200: "cyan", 255: "blue"}
_HUES |= {295: "purple", 342: "pink", 360: "red"}


class Thing(NamedTuple):
    labels: frozenset[int]
    weight: float
    """How likely it is to be something that a person would name."""
    name: str

    @property
    def plainness(self) -> float:
        """A single colour is easier to name than several, and than a kind of tile."""
        return (0.1 if "tile" in self.name else 1) / (1 + self.name.count(" or ")) ** 3

    def mask(self, words: int = 0) -> UInt32[np.ndarray, " words"]:
        """By default in as few pairs of words as will do."""
        words = words or 2 + 2 * (max(self.labels) // (2 * WORD))
        bits = sum(1 << label for label in self.labels)
        return np.array([bits >> WORD * word & (1 << WORD) - 1 for word in range(words)], np.uint32)


def is_among(labels: UInt8[Array, "h w"], colours: UInt32[Array, "2"]) -> Bool[Array, "h w"]:
    word = jnp.where(labels < WORD, colours[0], colours[1])
    return word >> (labels % WORD).astype(jnp.uint32) & 1 > 0


def merged(things: Sequence[Thing]) -> list[Thing]:
    """One for each set of labels, under the name that came first."""
    found: dict[frozenset[int], Thing] = {}
    for thing in filter(lambda thing: thing.labels, things):
        first = found.get(thing.labels, thing._replace(weight=0.0))
        found[thing.labels] = first._replace(weight=first.weight + thing.weight)
    return list(found.values())


def prototypes(
    points: Float[np.ndarray, "points features"],
    counts: Int[np.ndarray, " points"],
    *,
    most: int,
    close: float,
    rng: np.random.Generator,
) -> Int[np.ndarray, " chosen"]:
    """Greedy k-medoids, until every point is `close` to one. A rare look counts nearly as much as
    a common one, so that a small object gets a prototype of its own."""
    rows = np.argsort(-counts * rng.random(len(counts)), kind="stable")[:_POINTS]
    sample, weight = points[rows].astype(np.float32), counts[rows].astype(np.float32) ** 0.3
    offered = np.union1d(np.arange(len(rows))[:150], rng.permutation(len(rows))[:_CANDIDATES])
    gaps = squared_gaps(sample[offered], sample)
    chosen = [int(np.argmax(counts[rows][offered]))]
    nearest = gaps[chosen[0]]
    while len(chosen) < most:
        gain = np.maximum(nearest - gaps, 0) @ weight * (nearest[offered] > close**2)
        if gain.max() <= 0:
            break
        chosen.append(int(gain.argmax()))
        nearest = np.minimum(nearest, gaps[chosen[-1]])
    return rows[offered[chosen]]


def squared_gaps(first: np.ndarray, second: np.ndarray) -> Float[np.ndarray, "first second"]:
    return (first**2).sum(axis=1)[:, None] - 2 * first @ second.T + (second**2).sum(axis=1)


def groups(
    features: Float[np.ndarray, "items features"],
) -> Iterator[tuple[Bool[np.ndarray, " items"], float]]:
    """Each item and each cluster of them, weighted by how far it stands apart."""
    if len(features) < 2:
        return
    joins = hierarchy.linkage(features, "average")
    members, heights = list(np.eye(len(features), dtype=bool)), [0.0] * len(features)
    lives: dict[int, float] = {}
    for first, second, height, _ in joins:
        lives |= {int(part): height - heights[int(part)] + 1e-6 for part in (first, second)}
        members.append(members[int(first)] | members[int(second)])
        heights.append(height)
    for part, life in lives.items():
        yield members[part], life / sum(lives.values())


def colour_name(rgb: Sequence[float] | np.ndarray) -> str:
    hue, saturation, value = colorsys.rgb_to_hsv(*(float(channel) / 255 for channel in rgb))
    if value < 0.14:
        return "black"
    if saturation < 0.16:
        return "white" if value > 0.86 else "dark grey" if value < 0.36 else "grey"
    name = next(name for limit, name in _HUES.items() if 360 * hue <= limit)
    if name in ("orange", "red") and value < 0.62 and 0.02 < hue < 0.5:
        return "brown"
    return "dark " * (value < 0.42) + "light " * (saturation < 0.42 and value > 0.8) + name


def colour_names(colours: Float[np.ndarray, "n 3"], counts: np.ndarray) -> str:
    names = list(dict.fromkeys(map(colour_name, colours[np.argsort(-counts, kind="stable")])))
    return " or ".join(names[:3]) + " or the like" * (len(names) > 3)
