"""Lists every rule that tells some explored frames from others, and groups those that agree."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

from presca_jax.concepts.learners.frugal.colours.matching import match
from presca_jax.concepts.learners.frugal.colours.probes import PLACE_PROBES, Layout
from presca_jax.concepts.learners.frugal.colours.rules import VOTERS, Rules

MAX_COLOURS, MAX_TERMS_LISTED = 1024, 6000
_SHADE_TOLERANCES, _SHADES = (6, 16, 40), 48
_NEGATION_WEIGHT, _PLACE_WEIGHT = 0.2, 0.003

Probes = UInt8[np.ndarray, "frames probes 3"]


class _Listed(NamedTuple):
    bits: UInt8[np.ndarray, "rules frames/8"]
    region: Int[np.ndarray, " rules"]
    """A probe's number or, past the last probe, one of the layout's regions."""
    colour: UInt8[np.ndarray, "rules 3"]
    tolerance: Int[np.ndarray, " rules"]
    weight: Float[np.ndarray, " rules"]


class Catalogue(NamedTuple):
    """A term is a set of frames, and stands for all the rules that pick out exactly that set."""

    extent: Bool[np.ndarray, "frames terms"]
    weight: Float[np.ndarray, " terms"]
    """Sums to 1: simple rules, near the agent, in many equivalent forms weigh most."""
    listed: _Listed
    term_of: Int[np.ndarray, " 2*rules"]
    """For each rule, and then for each rule's negation."""
    regions: Bool[np.ndarray, "regions probes"]

    def voters(self, term: int) -> tuple[Rules, Float[np.ndarray, " voters"]]:
        listed, members = self.listed, np.flatnonzero(self.term_of == term)
        negated, rule = np.divmod(members, len(listed.weight))
        weight = listed.weight[rule] * np.where(negated, -_NEGATION_WEIGHT, 1)
        best = np.resize(np.argsort(-abs(weight), kind="stable")[:VOTERS], VOTERS)
        rule = rule[best]
        parts = self.regions[listed.region[rule]], listed.colour[rule], listed.tolerance[rule]
        return Rules(*parts), (weight[best] / abs(weight[best]).sum()).astype(np.float32)  # type: ignore[arg-type]


def colour_mask(probes: Probes, most: int = MAX_COLOURS) -> np.uint8:
    """Keeps as many bits of each channel as leave at most so many colours."""
    colours = np.unique(_packed(probes[:, :-PLACE_PROBES]))
    masks = (255 << dropped & 255 for dropped in range(8))
    return np.uint8(next(m for m in masks if len(np.unique(colours & m * 0x10101)) <= most))


def list_terms(probes: Probes, layout: Layout) -> Catalogue:
    frames, count, _ = probes.shape
    listed = _Listed(*map(np.concatenate, zip(*_rules(probes, layout), strict=True)))
    size = np.bitwise_count(listed.bits).sum(axis=1)
    listed = _Listed(*(part[(size > 0) & (size < frames)] for part in listed))
    listed = listed._replace(tolerance=listed.tolerance.astype(np.uint8))

    bits = np.concatenate([listed.bits, listed.bits ^ np.packbits(np.ones(frames, bool))])
    numbers: dict[bytes, int] = {}
    group = np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in bits], int)
    weight = np.bincount(group, np.append(listed.weight, _NEGATION_WEIGHT * listed.weight))
    kept = np.argsort(-weight, kind="stable")[:MAX_TERMS_LISTED]
    term_of_group = np.full(len(weight), -1)
    term_of_group[kept] = np.arange(len(kept))
    packed = np.ascontiguousarray(bits[np.unique(group, return_index=True)[1][kept]].T)
    regions = np.pad(layout.regions, ((0, 0), (0, PLACE_PROBES)))
    return Catalogue(
        extent=np.unpackbits(packed, axis=0, count=frames).view(bool),
        weight=weight[kept] / weight[kept].sum(),
        listed=listed._replace(bits=listed.bits[:, :0]),
        term_of=term_of_group[group],
        regions=np.concatenate([np.eye(count, dtype=bool), regions]),
    )


def _rules(probes: Probes, layout: Layout) -> Iterator[_Listed]:
    count = probes.shape[1]

    def listed(
        bits: np.ndarray,
        region: int,
        colours: np.ndarray,
        tolerance: np.ndarray | int,
        weight: float,
    ) -> _Listed:
        ones = np.ones(len(bits), int)
        return _Listed(bits, region * ones, colours, tolerance * ones, weight / len(bits) * ones)

    columns = np.ascontiguousarray(_packed(probes[:, :-PLACE_PROBES]).T)
    present = [np.unique(column) for column in columns]
    palette = np.unique(np.concatenate(present))
    rgb = (palette[:, None] >> np.array([16, 8, 0])).astype(np.uint8)
    gap = abs(rgb[:, None].astype(int) - rgb).max(axis=-1)
    shades = _spread_out(gap, _SHADES)
    sizes, indices = list(map(len, present)), [palette.searchsorted(each) for each in present]
    pairs = np.repeat(np.arange(len(present)), sizes), np.concatenate(indices)
    alike = np.concatenate([gap[shades] <= tolerance for tolerance in _SHADE_TOLERANCES])
    found = match(columns, *pairs, palette, layout.regions, alike)

    for probe, bits in enumerate(np.split(found.at_probe, np.cumsum(sizes)[:-1])):
        yield listed(bits, probe, rgb[indices[probe]], 0, layout.probe_weight[probe])

    for region, weight in enumerate(layout.region_weight):
        yield listed(found.in_region[region], count + region, rgb, 0, weight / 2)
        by_tolerance = np.split(found.near_shade[region], len(_SHADE_TOLERANCES))
        for tolerance, near in zip(_SHADE_TOLERANCES, by_tolerance, strict=True):
            yield listed(near, count + region, rgb[shades], tolerance, weight / 6)

    for probe in range(count - PLACE_PROBES, count):
        limits = np.unique(probes[:, probe, 0])
        bits = np.packbits(probes[:, probe, 0] <= limits[:, None], axis=1)
        yield listed(bits, probe, np.zeros((len(limits), 3), np.uint8), limits, _PLACE_WEIGHT)


def _spread_out(gap: Int[np.ndarray, "colours colours"], count: int) -> list[int]:
    chosen = [0]
    for _ in range(min(count, len(gap)) - 1):
        chosen.append(int(gap[chosen].min(axis=0).argmax()))
    return chosen


def _packed(colours: np.ndarray) -> np.ndarray:
    red, green, blue = (colours[..., channel].astype(np.int32) for channel in range(3))
    return red << 16 | green << 8 | blue
