"""The posterior over limits on a weighted sum of a few measures, such as the height of a foot.

The weights are continuous, so it is kept by sequential Monte Carlo (Chopin, 2002): after each
answer the particles are resampled, and then moved by Metropolis steps.
"""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.special import softmax

from presca_jax.concepts.learners.frugal.observations.catalogue import Catalogue

_PARTICLES, _SLOTS, _MOVES = 1200, 7, 24
_SCALES, _SCALE_PRIOR = np.array([0, 0.12, 0.4, 1], np.float32), [0.3, 0.12, 0.23, 0.35]
"""A slot's weight is a standard normal number times one of these."""
_CUT_SCALE, _SLIP, _LATEST = 2.0, 0.02, 12
_COST = np.log((1 - _SLIP) / _SLIP)


class Limits(NamedTuple):
    """Each holds where the weighted sum of its measures exceeds its cut."""

    measures: Int[np.ndarray, "limits slots"]
    weights: Float[np.ndarray, "limits slots"]
    cuts: Float[np.ndarray, " limits"]
    prior: Float[np.ndarray, " limits"]
    """With that of the limits which each stands for."""


class WeightedSums:
    def __init__(
        self,
        catalogue: Catalogue,
        values: Float[np.ndarray, "measures rows"],
        rng: np.random.Generator,
    ) -> None:
        members = list(dict.fromkeys(each for _, group in catalogue.groups for each in group))
        number = {measure: n for n, measure in enumerate(catalogue.measures)}
        self._measures, self._rng = np.array([number[each] for each in members]), rng
        own = values[self._measures]
        self._mean, self._spread = own.mean(axis=1), own.std(axis=1) + 1e-20
        self._standard = (own - self._mean[:, None]) / self._spread[:, None]
        chances = np.array([[group.get(m, 0) for m in members] for _, group in catalogue.groups])
        self._chances = chances / chances.sum(axis=1, keepdims=True)
        self._group_prior = np.array([weight for weight, _ in catalogue.groups])
        self._group = self._draw(np.tile(self._group_prior, (_PARTICLES, 1)))
        self._slots = np.stack([self._draw_members() for _ in range(_SLOTS)], axis=1)
        self._scales = rng.choice(_SCALES, self._slots.shape, p=_SCALE_PRIOR)
        self._normals = rng.standard_normal((_PARTICLES, _SLOTS), np.float32)
        self._cuts = _CUT_SCALE * rng.standard_normal(_PARTICLES, np.float32)
        self._rows, self._signs = list[int](), np.zeros(0, np.float32)
        self._errors, self._log_evidence = np.zeros(_PARTICLES, int), 0.0

    def absorb(self, row: int, said: bool) -> None:
        self._rows.append(row)
        self._signs = np.append(self._signs, np.float32(2 * said - 1))
        asked = self._standard[:, self._rows]
        errors = self._count(_sums(self._scales * self._normals, asked[self._slots]), self._cuts)
        weight = np.exp(-_COST * (errors - self._errors))
        self._log_evidence += np.log(weight.mean())
        kept = systematic_sample(weight, _PARTICLES, self._rng)
        self._errors, self._slots, self._cuts = errors[kept], self._slots[kept], self._cuts[kept]
        self._scales, self._normals = self._scales[kept], self._normals[kept]
        log_chances = np.log(self._chances.T + 1e-30)[self._slots].sum(axis=1)
        self._group = self._draw(softmax(log_chances + np.log(self._group_prior), axis=1))
        asked = np.column_stack([asked, asked[:, -_LATEST:].mean(axis=1)])
        inputs = asked[self._slots]
        self._at_pivot = _sums(self._scales * self._normals, inputs[..., -1:])[:, 0]
        for move in range(_MOVES):
            if move % 3 == 2:
                self._replace_a_slot(inputs, asked)
            else:
                self._shift(inputs)

    def sample(self, count: int) -> Limits:
        """Less those that hold everywhere or nowhere."""
        some = slice(None, None, _PARTICLES // count)
        slots, weights = self._slots[some], (self._scales * self._normals)[some]
        cuts, errors = self._cuts[some], self._errors[some]
        tried = [*self._rows, *range(0, self._standard.shape[1], 50)]
        holds = _sums(weights, self._standard[:, tried][slots]) > cuts[:, None]
        prior = np.exp(self._log_evidence + _COST * errors) / len(cuts)
        weights = weights / self._spread[slots]
        cuts = cuts + (weights * self._mean[slots]).sum(axis=1)
        is_kept = holds.any(axis=1) & ~holds.all(axis=1)
        return Limits(*(part[is_kept] for part in (self._measures[slots], weights, cuts, prior)))

    def _count(self, sums: Float[np.ndarray, "particles asked"], cuts: np.ndarray) -> np.ndarray:
        """The answers that each particle contradicts."""
        return np.count_nonzero((sums > cuts[:, None]) != (self._signs > 0), axis=1)

    def _move(self, inputs: np.ndarray, scales: np.ndarray, normals: np.ndarray, nudge: Any) -> Any:
        """Accepts or refuses weights that were proposed in a way that keeps their prior.

        The latest questions lie near the boundary, so the cut follows the sum at their mean, which
        is the last of the `inputs`. The boundary then turns about that point.
        """
        sums = _sums(scales * normals, inputs)
        cuts = self._cuts + sums[:, -1] - self._at_pivot + nudge
        errors = self._count(sums[:, :-1], cuts)
        cost = _COST * (errors - self._errors) + (cuts**2 - self._cuts**2) / (2 * _CUT_SCALE**2)
        is_accepted = cost <= self._rng.standard_exponential(_PARTICLES)
        olds = self._errors, self._cuts, self._at_pivot, self._scales, self._normals
        for old, new in zip(olds, (errors, cuts, sums[:, -1], scales, normals), strict=True):
            np.copyto(old.T, new.T, where=is_accepted)
        return is_accepted

    def _shift(self, inputs: np.ndarray) -> None:
        """A Crank-Nicolson step (Cotter et al., 2013), by which all weights move about as far."""
        size = np.exp(-4 * self._rng.random(_PARTICLES, np.float32))
        step = size[:, None] / np.maximum(self._scales, size[:, None])
        noise = self._rng.standard_normal((_SLOTS + 1, _PARTICLES), np.float32)
        normals = np.sqrt(1 - step**2) * self._normals + step * noise[1:].T
        self._move(inputs, self._scales, normals, size * noise[0])

    def _replace_a_slot(self, inputs: np.ndarray, asked: np.ndarray) -> None:
        slot, members = self._rng.integers(_SLOTS), self._draw_members()
        scales, normals, old = self._scales.copy(), self._normals.copy(), inputs[:, slot].copy()
        scales[:, slot] = self._rng.choice(_SCALES, _PARTICLES, p=_SCALE_PRIOR)
        normals[:, slot] = self._rng.standard_normal(_PARTICLES)
        inputs[:, slot] = asked[members]
        is_accepted = self._move(inputs, scales, normals, 0)
        inputs[~is_accepted, slot] = old[~is_accepted]
        self._slots[is_accepted, slot] = members[is_accepted]

    def _draw_members(self) -> Int[np.ndarray, " particles"]:
        marks = self._group + self._rng.uniform(1e-9, 1 - 1e-9, _PARTICLES)
        return self._chances.cumsum().searchsorted(marks) % self._chances.shape[1]

    def _draw(self, chances: Float[np.ndarray, "particles n"]) -> Int[np.ndarray, " particles"]:
        totals = chances.cumsum(axis=1)
        return (totals < self._rng.random((_PARTICLES, 1)) * totals[:, -1:]).sum(axis=1)


def _sums(weights: Float[np.ndarray, "n slots"], inputs: Float[np.ndarray, "n slots rows"]) -> Any:
    return (weights[:, None] @ inputs)[:, 0]


def systematic_sample(
    weight: Float[np.ndarray, " n"], count: int, rng: np.random.Generator
) -> Int[np.ndarray, " count"]:
    totals = weight.cumsum(dtype=float)
    return totals.searchsorted(
        (np.arange(count) + rng.uniform(1e-6, 1 - 1e-6)) / count * totals[-1]
    )
