"""All families of terms in one table. Terms that hold in the same frames are merged."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

from presca_jax.concepts.learners.frugal.extents import Extents
from presca_jax.concepts.learners.frugal.terms.listing import Listing, packed

_NEGATION = 0.2
_KIN, _NEARLY_EQUAL = 600, 0.025


class Statement(NamedTuple):
    term: Any
    is_negated: bool
    words: str


class TermTable:
    def __init__(
        self, listings: Sequence[Listing], shares: Sequence[float], frames: int, most: int
    ) -> None:
        """`shares` is the prior of each family. Of merged terms, a likely, plain one is kept."""
        everywhere = packed(np.ones(frames, bool))
        whole = _fingerprints(everywhere[None])
        prints = [_fingerprints(each.bits) for each in listings]
        weights = [
            each.weight * (own != 0) * (own != whole)
            for each, own in zip(listings, prints, strict=True)
        ]
        weight = np.concatenate(
            [s * w / (w.sum() or 1) for s, w in zip(shares, weights, strict=True)]
        )
        weight, count = np.append(weight, _NEGATION * weight), len(weight)
        _, group = np.unique(
            np.concatenate([*prints, *(whole - p for p in prints)]), return_inverse=True
        )
        total, heaviest = np.bincount(group, weight), np.zeros(group.max(initial=0) + 1, int)
        plainness = np.concatenate([each.plainness for each in listings])
        order = np.argsort(weight * np.tile(plainness, 2), kind="stable")
        heaviest[group[order]] = order
        kept = np.argsort(-total, kind="stable")[: min(most, np.count_nonzero(total))]

        self._listings = [each._replace(bits=each.bits[:0]) for each in listings]
        self._is_negated, flat = np.divmod(heaviest[kept], count)
        starts = np.cumsum([0, *map(len, weights)])
        self.family = np.searchsorted(starts, flat, "right") - 1
        self._index = flat - starts[self.family]
        self.weight: Float[np.ndarray, " terms"] = total[kept] / total[kept].sum()
        bits = np.empty((len(kept), len(everywhere)), np.uint8)
        for number, listing in enumerate(listings):
            bits[self.family == number] = listing.bits[self._index[self.family == number]]
        bits[self._is_negated > 0] ^= everywhere
        self.extents = Extents(np.ascontiguousarray(bits.T), frames)
        self.kin: Int[np.ndarray, "2 terms"] = np.stack(
            [
                np.concatenate([getattr(each, part) for each in listings])[flat] * 4 + self.family
                for part in ("question", "subject")
            ]
        ).astype(np.int32)
        """Numbers that terms share if they ask the same, and if they ask about the same thing."""

    def blur(self, term: int, weight: Float[np.ndarray, " frames"]) -> Bool[np.ndarray, " frames"]:
        """The frames at a term's very edge: those on which many of its near equals differ."""
        kin = np.flatnonzero((self.kin == self.kin[:, term, None]).any(axis=0))[:_KIN]
        own = self.extents.of(np.array(term))
        differs = (self.extents.of(kin) != own).astype(np.float32)
        errors = differs @ (weight / np.where(own, weight @ own, weight @ ~own).clip(1e-6)) / 2
        near = differs[(errors > 0) & (errors <= _NEARLY_EQUAL)]
        return near.sum(axis=0) > 0.2 * len(near)

    def statement(self, term: int) -> Statement:
        built, wording = self._listings[self.family[term]].build(self._index[term])
        is_negated = bool(self._is_negated[term])
        return Statement(built, is_negated, wording[is_negated])


def _fingerprints(bits: UInt8[np.ndarray, "terms bytes"]) -> np.ndarray:
    """Linear in the bits, so that of a complement is the whole's less one's own."""
    factors = np.random.default_rng(0).integers(2**63, size=bits.shape[1] // 4 + 3, dtype=np.uint64)
    split = bits.shape[1] // 4 * 4
    whole_words = np.einsum("tw,w->t", bits[:, :split].view(np.uint32), factors[: split // 4])
    return whole_words + bits[:, split:] @ factors[::-1][: bits.shape[1] - split]
