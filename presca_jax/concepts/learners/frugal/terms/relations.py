"""Terms of the form "this thing lies in that region around that object"."""

import itertools
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int, UInt8, UInt32

from presca_jax.concepts.learners.frugal.terms.listing import Listing, Wording, packed
from presca_jax.concepts.learners.frugal.terms.regions import Region, Regions
from presca_jax.concepts.scenes.anchors import Sighting
from presca_jax.concepts.scenes.scene import AGENT, FittedScene, Frame, Labels, Scene
from presca_jax.concepts.scenes.things import WORD

FRAME = -1
"""In place of an anchor: the middle of the frame."""
_LISTED, _IF_UNSEEN = 100_000, 0.2


class View(NamedTuple):
    anchor: int
    is_turned: bool
    weight: float


def views_of(scene: Scene) -> list[View]:
    count = len(scene.anchors.reach_px)
    views = [View(anchor, False, 0.2 / anchor if anchor else 1.0) for anchor in range(count)]
    views += [View(AGENT, True, 0.5)] * (scene.compass is not None)
    return views + [View(FRAME, False, 0.15)] * (scene.tiles is not None)


class Relation(NamedTuple):
    anchor: Int[Array, ""]
    is_turned: Bool[Array, ""]
    limits: Int[Array, " limits"]
    regions: Bool[Array, "2 bins bins"]
    """The thing must lie in both. They are the same, unless the object must lie between."""
    thing: UInt32[Array, " words"]
    if_unseen: Bool[Array, ""]

    def __call__(self, scene: Scene, frame: Frame, labels: Labels) -> Bool[Array, ""]:
        is_seen, inside, found = self._look(scene, frame, labels)
        return jnp.where(is_seen, (inside & found).any(axis=(1, 2)).all(), self.if_unseen)

    def marks(self, scene: Scene, frame: Frame, labels: Labels) -> Bool[Array, "2 h w"]:
        is_seen, inside, found = self._look(scene, frame, labels)
        return scene.in_pixels(jnp.stack([is_seen & inside.any(axis=0), found]))

    def _look(self, scene: Scene, frame: Frame, labels: Labels) -> tuple[Array, Array, Array]:
        sighting = scene.sight(labels, jnp.maximum(self.anchor, 0))
        turns = self.is_turned * scene.heading(frame, sighting)
        regions = jnp.stack([jnp.rot90(self.regions, -turn, (1, 2)) for turn in range(4)])[turns]
        rows, columns = _bins(scene, self.anchor, sighting, self.limits)
        found = scene.find(frame, labels, self.thing)
        return sighting.is_seen | (self.anchor == FRAME), regions[:, rows][..., columns], found


def _bins(scene: Scene, anchor: Any, sighting: Sighting, limits: Any) -> list[Array]:
    """Of each row and of each column."""
    sides = np.array([len(scene.grid.rows), len(scene.grid.columns)], np.int32)
    cell = jnp.where(anchor == FRAME, sides // 2, scene.grid.cell_of(sighting.centre_px))
    return [_bin_of(jnp.arange(side) - cell[axis], limits) for axis, side in enumerate(sides)]


def _bin_of(offset: Any, limits: Any) -> Any:
    return len(limits) - 1 + offset.clip(-1, 1) * (abs(offset)[:, None] > limits).sum(axis=1)


class Sights(NamedTuple):
    """What was read from many frames."""

    cells: UInt32[np.ndarray, "frames rows columns words"]
    is_seen: Bool[np.ndarray, "frames anchors"]
    cell: Int[np.ndarray, "frames anchors 2"]
    heading: Int[np.ndarray, " frames"]


def _surroundings(
    sights: Sights, view: View, limits: Int[np.ndarray, " limits"]
) -> UInt32[np.ndarray, "bins bins words frames"]:
    """The set of labels in each bin. It is empty where the anchor is not seen."""
    around = sights.cells
    for axis, side in enumerate(around.shape[1:3]):
        places = np.where(view.anchor == FRAME, side // 2, sights.cell[:, view.anchor, axis])
        pooled = np.zeros((len(around), 2 * len(limits) - 1, *around.shape[2:]), np.uint32)
        for place in np.unique(places):
            frames, bins = np.flatnonzero(places == place), _bin_of(np.arange(side) - place, limits)
            chosen = around[frames]
            for one, first, count in zip(*np.unique(bins, True, return_counts=True), strict=True):
                pooled[frames, one] = np.bitwise_or.reduce(chosen[:, first : first + count], axis=1)
        around = _pairs_swapped(pooled)
    for turn in range(1, 4 if view.is_turned else 0):
        around[sights.heading == turn] = np.rot90(around[sights.heading == turn], turn, (1, 2))
    around[~sights.is_seen[:, view.anchor] & (view.anchor != FRAME)] = 0
    return around.transpose(1, 2, 3, 0)


def _pairs_swapped(
    sets: UInt32[np.ndarray, "frames a b words"],
) -> UInt32[np.ndarray, "frames b a words"]:
    """Moving two words as one is several times quicker."""
    return np.ascontiguousarray(sets.view(np.uint64).swapaxes(1, 2)).view(np.uint32)


def list_relations(fitted: FittedScene, sights: Sights, regions: Regions) -> Listing:
    """The likeliest, since all would be millions."""
    views, things = views_of(fitted.scene), fitted.things
    places = [
        regions.in_frame() if view.anchor == FRAME else regions.around(is_turned=view.is_turned)
        for view in views
    ]
    weights = [
        view.weight * np.outer([each.weight for each in things], [each.weight for each in place])
        for view, place in zip(views, places, strict=True)
    ]
    floor = np.sort(np.concatenate(weights, axis=None))[-_LISTED:][0]

    labels = np.arange(WORD * fitted.scene.words)
    members = np.array([np.isin(labels, list(thing.labels)) for thing in things])

    def terms(number: int) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        view, weight, (masks, second) = views[number], weights[number], _masks(places[number])
        planes = _planes(_surroundings(sights, view, regions.limits))
        by_label = np.ascontiguousarray(_unions(masks, planes).swapaxes(0, 1))
        found = _unions(members, by_label)
        thing, row = np.nonzero(weight >= floor)
        bits = found[thing, row] & found[thing, second[row]]
        holds = bits.any(axis=1)
        thing, row, bits = thing[holds], row[holds], bits[holds]
        spec, weight = np.stack(np.broadcast_arrays(number, row, thing, 0), 1), weight[thing, row]
        listed = [(bits, weight, spec)]
        if view.anchor == AGENT and (is_unseen := ~sights.is_seen[:, AGENT]).any():
            likely = weight * _IF_UNSEEN >= floor
            either = spec[likely] + np.array([0, 0, 0, 1])
            listed.append((bits[likely] | packed(is_unseen), _IF_UNSEEN * weight[likely], either))
        return listed

    by_view = map(terms, range(len(views)))
    bits, weight, spec = map(np.concatenate, zip(*itertools.chain(*by_view), strict=True))

    def build(term: int) -> tuple[Relation, Wording]:
        number, row, index, if_unseen = spec[term]
        (anchor, is_turned, _), region, thing = views[number], places[number][row], things[index]
        both = np.stack([region.bins, region.bins if region.opposite is None else region.opposite])
        parts: Any = (np.int32(anchor), np.bool_(is_turned), regions.limits, both)
        relation = Relation(*parts, thing.mask(), np.bool_(if_unseen))  # type: ignore[call-arg]
        name = "the middle of the frame" if anchor == FRAME else fitted.name_of(anchor)
        words = f"{thing.name} is {region.words} {name}"
        words += f" (or {name} is out of sight)" if if_unseen else ""
        return relation, Wording(words, f"it is not so that {words}")

    return Listing(
        bits,
        weight,
        spec[:, 0] * 10_000 + spec[:, 1],
        spec[:, 2] * 10 + spec[:, 0],
        np.array([thing.plainness for thing in things])[spec[:, 2]],
        build,
    )


def _masks(
    regions: list[Region],
) -> tuple[Bool[np.ndarray, "masks bins"], Int[np.ndarray, " regions"]]:
    """The regions and then their opposites; and for each region, the second mask that it needs."""
    opposites = {
        row: each.opposite for row, each in enumerate(regions) if each.opposite is not None
    }
    second = np.arange(len(regions))
    second[list(opposites)] = len(regions) + np.arange(len(opposites))
    masks = np.array([*(each.bins for each in regions), *opposites.values()])
    return masks.reshape(len(masks), -1), second


def _unions(
    members: Bool[np.ndarray, "sets items"], bits: UInt8[np.ndarray, "items ..."]
) -> UInt8[np.ndarray, "sets ..."]:
    """Each is the largest set inside it, which is done already, and the few items that it adds."""
    members = members & bits.reshape(len(bits), -1).any(axis=1)
    sizes, real = members.sum(axis=1), members.astype(np.float32)
    is_inside = (1 - real) @ real.T == 0
    found, done = np.zeros((len(members), *bits.shape[1:]), np.uint8), np.zeros(len(members), bool)
    for row in np.argsort(sizes, kind="stable"):
        added, usable = members[row], is_inside[row] & done
        if usable[inner := np.argmax((sizes + 1) * usable)]:
            found[row], added = found[inner], added & ~members[inner]
        for item in np.flatnonzero(added):
            found[row] |= bits[item]
        done[row] = True
    return found


def _planes(
    sets: UInt32[np.ndarray, "bins bins words frames"],
) -> UInt8[np.ndarray, "bins labels _"]:
    """For each bin and label, the frames that have it there."""
    _, side, words, frames = sets.shape
    planes = np.zeros((side * side, words * WORD, -(-frames // 8)), np.uint8)
    ever = np.bitwise_or.reduce(sets, axis=-1).reshape(-1, words)
    for word in range(words):
        used = np.flatnonzero(ever[:, word])
        by_bin = np.ascontiguousarray(sets[:, :, word].reshape(-1, frames)[used])
        for byte in range(4):
            part = (by_bin >> 8 * byte).astype(np.uint8)
            for bit in range(8):
                rows = np.flatnonzero(ever[used, word] >> 8 * byte + bit & 1)
                planes[used[rows], word * WORD + 8 * byte + bit] = packed(part[rows] & 1 << bit)
    return planes
