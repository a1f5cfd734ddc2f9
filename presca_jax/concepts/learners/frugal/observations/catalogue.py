"""Lists the measures of an observation that a person might care about, each with its prior."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from presca_jax.concepts.learners.frugal.observations.measures import Measure, Sum, Variable
from presca_jax.concepts.learners.frugal.prior import Edges
from presca_jax.envs.observations import Layout

Pairs = list[tuple[float, int, int]]
Weighted = Iterator[tuple[float, Measure]]
Group = tuple[float, dict[Measure, float]]
"""Measures that one weighted sum may draw on: the group's prior, and that of each within it."""

_PAIRED, _CENTRED, _CENTRES, _JOINTS, _ANCHORS = 100, 4, 50, 10, 30
"""How many of the likeliest components are paired, and so on."""
_LONGEST_CHAIN, _LONGEST_RUN = 4, 32
_IF_MIXED = 0.15
"""Few concepts add a position to a velocity."""


class Catalogue(NamedTuple):
    measures: list[Measure]
    prior: Float[np.ndarray, " measures"]
    """Zero for a measure that serves only in weighted sums."""
    family: np.ndarray
    groups: list[Group]


class Components:
    """What play shows about the components, with no question asked."""

    def __init__(
        self, values: Float[np.ndarray, "components rows"], edges: Edges, layout: Layout
    ) -> None:
        self.values, self.layout = values, layout
        self.mean, self.spread = values.mean(axis=1), values.std(axis=1)
        self.spread *= np.ptp(values, axis=1) > 0
        steps = values[:, edges.after] - values[:, edges.before]
        change = np.square(steps).sum(axis=1) / max(steps.shape[1], 1)
        self.restlessness = (change / (2 * self.spread**2 + 1e-30)).clip(0, 1)
        """From 0 for a component that barely changes in a step, to 1 for noise."""
        self.is_rate = _are_rates(steps, values[:, edges.after] + values[:, edges.before])
        prior = (0.1 + self.restlessness) ** -0.7 * np.where(self.restlessness > 0.9, 0.3, 1)
        prior *= (self.spread > 0) * (0.1 + 1 / (1 + np.arange(len(prior)) / 20))
        self.prior = prior / prior.sum()
        """A picture shows what lasts, and observations tend to begin with the body's pose."""
        self.likeliest = np.argsort(-prior, kind="stable")[: np.count_nonzero(prior)].tolist()
        self.angles = self._angles()

    def _angles(self) -> list[tuple[int, int]]:
        """Pairs whose squares add up to 1. The cosine is named so, or else has the greater mean,
        since an angle tends to rest at zero; or else it comes first."""
        bounded = np.flatnonzero((np.abs(self.values).max(axis=1) < 1.001) & (self.spread > 0))
        bounded = bounded[[len(np.unique(self.values[n, :200])) > 2 for n in bounded]]
        squares = self.values[bounded, :200].astype(float) ** 2 - 0.5
        power = np.square(squares).mean(axis=1)
        residual = power[:, None] + power + 2 * squares @ squares.T / squares.shape[1]
        pairs, names = bounded[np.argwhere(np.triu(residual < 1e-9, 1))].tolist(), self.layout.names
        lead = sum(self.mean[second] - self.mean[first] for first, second in pairs)
        angles = []
        for first, second in pairs:
            named = ("cos" in names[second].lower()) - ("cos" in names[first].lower())
            angles.append((first, second) if (named or lead - 0.1) > 0 else (second, first))
        return angles

    def likeness(self, components: Sequence[int]) -> float:
        """Those of a like scale and pace tend to be in the same units."""
        scales, paces = (
            [each[n] for n in components] for each in (self.spread, 0.05 + self.restlessness)
        )
        kinds = _IF_MIXED if len({self.is_rate[n] for n in components}) > 1 else 1
        return kinds * min(scales) / max(scales) * (min(paces) / max(paces)) ** 0.5

    def kinship(self, first: int, second: int) -> float:
        return (0.15 + 1 / abs(first - second)) * self.likeness((first, second))

    def are_alike(self, first: int, second: int) -> bool:
        return bool(self.spread[[first, second]].all() and self.likeness((first, second)) > 0.5)

    def pairs(self) -> Pairs:
        pairs = itertools.combinations(sorted(self.likeliest[:_PAIRED]), 2)
        weighted = ((self.prior[a] * self.prior[b] * self.kinship(a, b), a, b) for a, b in pairs)
        return sorted(weighted, reverse=True)

    def runs(self, length: int) -> list[tuple[float, range]]:
        """Of neighbours, such as a body's coordinates. One may be constant, as a fixed goal is."""
        ends = np.cumsum([0, *(part.size for part in self.layout.parts)]).tolist()
        arrays = set(itertools.starmap(range, itertools.pairwise(ends)))
        runs = (range(start, start + length) for start in range(len(self.prior) - length + 1))
        prior = np.where(self.spread > 0, self.prior, self.prior.max() / 3)
        weighted = [(prior[run].min() * (10 if run in arrays else 1), run) for run in runs]
        weighted = [each for each in weighted if (self.spread + abs(self.mean))[each[1]].any()]
        return sorted(weighted, key=lambda each: -each[0])[: _PAIRED // 2]

    def chains(self) -> Iterator[tuple[float, list[Sum]]]:
        """Each link's angle in the world, for neighbouring joints that may form a limb."""
        paired = set(itertools.chain(*self.angles))
        slow = [n for n in self.likeliest[:_JOINTS] if n not in paired and self._may_be_angle(n)]
        limbs: list[tuple[float, list[Variable]]] = [
            (6.0, [*self.angles[start : start + _LONGEST_CHAIN]])
            for start in range(len(self.angles[:_JOINTS]))
        ]
        for start in slow:
            following = range(start, start + _LONGEST_CHAIN)
            limbs.append((1.0, [*itertools.takewhile(slow.__contains__, following)]))
        for weight, (base, *joints) in limbs:
            for sign in (1.0, -1.0)[: 1 + bool(joints)]:
                turns = [(base, 1.0), *((joint, sign) for joint in joints)]
                yield weight, [tuple(turns[:count]) for count in range(1, len(turns) + 1)]

    def _may_be_angle(self, n: int) -> bool:
        is_slow = self.restlessness[n] < 0.4 and not self.is_rate[n]
        return is_slow and self.spread[n] > 0.03 and abs(self.mean[n]) < np.pi


def _are_rates(
    steps: Float[np.ndarray, "components steps"], levels: Float[np.ndarray, "components steps"]
) -> Bool[np.ndarray, " components"]:
    """Those that follow the change of another, as velocities do, and any between two such."""

    def standard(rows: np.ndarray) -> np.ndarray:
        rows = np.sign(rows) * np.sqrt(np.abs(rows))  # a few jolts must not decide
        rows = rows - rows.sum(axis=1, keepdims=True) / max(rows.shape[1], 1)
        return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-20)

    likeness = np.triu(standard(steps[:_PAIRED]) @ standard(levels).T, 1)
    is_rate = likeness.max(axis=0) > 0.7
    is_rate[1:-1] |= is_rate[:-2] & is_rate[2:]
    return is_rate


def list_measures(seen: Components) -> Catalogue:
    pairs, chains = seen.pairs(), list(seen.chains())
    families: list[tuple[float, int, Weighted]] = [
        (0.36, 4096, _singles(seen, "sum", "turn")),
        (0.16, 1024, _singles(seen, "size", "turn_size")),
        (0.08, 700, _sums_of_pairs(pairs, "sum")),
        (0.05, 500, _sums_of_pairs(pairs, "size")),
        (0.07, 250, _lengths(seen, pairs)),
        (0.06, 450, _distances(seen)),
        (0.04, 200, _extremes(seen, pairs)),
        (0.02, _CENTRED * _CENTRES, _distances_from_points(seen, pairs)),
        (0.04, 250, _of_limbs(chains)),
        (0.01, 60, ((w, Measure("product", (_one(a), _one(b)))) for w, a, b in pairs)),
    ]
    listed: dict[Measure, tuple[float, int]] = {}
    for family, (share, most, weighted) in enumerate(families):
        kept = sorted(weighted, key=lambda each: -each[0])[:most]
        total = sum(weight for weight, _ in kept)
        listed |= {measure: (share * weight / total, family) for weight, measure in kept}
    groups = list(_groups(seen, pairs, chains))
    for _, members in groups:
        listed |= {each: (0.0, len(families)) for each in members if each not in listed}
    prior, family = np.array(list(listed.values())).T
    return Catalogue(list(listed), prior / prior.sum(), family.astype(int), groups)


def _one(variable: Variable) -> Sum:
    return ((variable, 1.0),)


def _singles(seen: Components, of_component: str, of_angle: str) -> Weighted:
    for n in seen.likeliest:
        # A size makes sense for a number that takes both signs.
        balance = min(np.mean(seen.values[n] > 0), np.mean(seen.values[n] < 0), 0.25) / 0.25
        if weight := seen.prior[n] * (1 if of_component == "sum" else balance):
            yield weight, Measure(of_component, (_one(n),))
    for angle in seen.angles:
        yield 2 * seen.prior[list(angle)].sum(), Measure(of_angle, (_one(angle),))


def _sums_of_pairs(pairs: Pairs, kind: str) -> Weighted:
    for weight, first, second in pairs:
        for sign, share in ((-1.0, 0.6), (1.0, 0.4)):
            yield weight * share, Measure(kind, (((first, 1.0), (second, sign)),))


def _lengths(seen: Components, pairs: Pairs) -> Weighted:
    for weight, first, second in pairs:
        bonus = 10 if second == first + 1 else 1
        yield bonus * weight / pairs[0][0], Measure("length", (_one(first), _one(second)))
    for length, share in ((3, 5), (4, 0.5)):
        for weight, run in (runs := seen.runs(length)):
            if seen.spread[run].all():
                relative = share * seen.likeness(run) * weight / runs[0][0]
                yield relative, Measure("length", tuple(map(_one, run)))


def _extremes(seen: Components, pairs: Pairs) -> Weighted:
    """For "either knee", or "any ray of the lidar"."""
    sets: list[tuple[float, Sequence[int]]] = [
        (seen.prior[a] * seen.prior[b] * seen.likeness((a, b)) ** 2, (a, b)) for _, a, b in pairs
    ]
    ends = [n for n in range(1, len(seen.prior)) if not seen.are_alike(n - 1, n)]
    runs = itertools.starmap(range, itertools.pairwise([0, *ends, len(seen.prior)]))
    sets += [(4 * seen.prior[run].mean() ** 2, run) for run in runs if 2 < len(run) <= _LONGEST_RUN]
    for (weight, components), kind in itertools.product(sets, ("least", "most", "most_size")):
        yield weight, Measure(kind, tuple(map(_one, components)))


def _distances(seen: Components) -> Weighted:
    def between(weight: float, first: range, second: range) -> Weighted:
        """Two bodies move on a like scale, unless one is fixed; and so they do along each axis."""
        spreads = seen.spread[first], seen.spread[second]
        bodies, axes = np.linalg.norm(spreads, axis=1), np.hypot(*spreads)
        if axes.any():
            likeness = np.prod([x[x > 0].min() / x.max() for x in (bodies, axes)]) ** 0.5
            offsets = (((a, 1.0), (b, -1.0)) for a, b in zip(first, second, strict=True))
            yield weight * likeness, Measure("length", tuple(offsets))

    for length in (2, 3):
        for (one, first), (other, second) in itertools.permutations(seen.runs(length), 2):
            if (gap := second.start - first.stop) >= 0:
                yield from between(one * other * (0.1 + 1 / (1 + gap) ** 2), first, second)
    for weight, run in seen.runs(4):
        yield from between(0.3 * weight**2, run[::2], run[1::2])


def _distances_from_points(seen: Components, pairs: Pairs) -> Weighted:
    """The points are coarse. Once one is near, a weighted sum with squares takes over."""
    for weight, run in _planes(pairs):
        for point in seen.values[run][:, :: -(-seen.values.shape[1] // _CENTRES)].T.tolist():
            offsets = (((n, 1.0), (None, -at)) for n, at in zip(run, point, strict=True))
            yield weight, Measure("length", tuple(offsets))


def _planes(pairs: Pairs) -> list[tuple[float, list[int]]]:
    return [(weight, [first, second]) for weight, first, second in pairs[:_CENTRED]]


def _of_limbs(chains: list[tuple[float, list[Sum]]]) -> Weighted:
    """Where a limb ends if its links are equally long, and where its last link points."""
    for weight, links in chains:
        for count in range(2, len(links) + 1):
            for kind in ("sines", "cosines"):
                yield weight, Measure(kind, tuple(links[:count]))
            for kind in ("turn", "turn_size"):
                yield weight / 2, Measure(kind, (links[count - 1],))


def _groups(
    seen: Components, pairs: Pairs, chains: list[tuple[float, list[Sum]]]
) -> Iterator[Group]:
    """Neighbouring components; a plane with its squares; and the links of a limb."""

    def plain(variable: int) -> Measure:
        return Measure("sum", (_one(variable),))

    def squares(*components: int) -> Measure:
        return Measure(
            "squares", tuple(((n, 1.0), (None, -float(seen.mean[n]))) for n in components)
        )

    anchors = seen.likeliest[:_ANCHORS]
    shares = seen.prior[anchors] * np.where(seen.is_rate[anchors], 0.4, 1)
    for anchor, share in zip(anchors, 0.65 * shares / shares.sum(), strict=True):
        near = {
            n: seen.prior[n]
            * (0.03 + np.exp(-((n - anchor) ** 2) / 18))
            * (1 if seen.is_rate[n] == seen.is_rate[anchor] else _IF_MIXED)
            for n in seen.likeliest[: 2 * _ANCHORS]
        }
        yield share, {plain(n): weight for n, weight in near.items()}
    for weight, run in (planes := _planes(pairs)):
        members = dict.fromkeys([*map(plain, run), squares(*run)], 1.0)
        yield 0.15 * weight / sum(w for w, _ in planes), members | {squares(n): 0.4 for n in run}
    for (weight, links), kind in itertools.product(chains, ("sines", "cosines")):
        bases = {plain(n): 0.5 / (1 + n) for n in seen.likeliest[:_JOINTS] if n < 3}
        members = {Measure(kind, (link,)): 1.0 for link in links} | bases
        yield 0.1 * weight / sum(w for w, _ in chains), members
