"""Chooses which measures of a scene's parts are worth a term, and gives each its prior."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy
from jaxtyping import Float

from presca_jax.concepts.learners.frugal.terms.clearances import clearance_columns
from presca_jax.concepts.learners.frugal.terms.limits import Measure, list_limits
from presca_jax.concepts.learners.frugal.terms.listing import Listing
from presca_jax.concepts.learners.frugal.terms.shapes import (
    MAIN,
    OF_ONE,
    OF_TWO,
    REST,
    WHOLE,
    Reading,
    Shape,
    ShapeLimit,
    of_one,
    of_two,
    shape_of,
)
from presca_jax.concepts.learners.frugal.terms.turns import (
    NO_TEMPLATE,
    Template,
    fit_template,
    turn_of,
)
from presca_jax.concepts.scenes.parts import Part
from presca_jax.concepts.scenes.scene import FittedScene
from presca_jax.envs.protocol import take

_PLACES, _BUT_TURNS = (0, 1, 8, 9), range(11)
_IF_APART, _IF_JOINED = range(10), (0, 1, 3, 10, 11, 12)
"""Some of `OF_ONE`, and some of `OF_TWO`."""
_SHARES = (0.4, 0.45, 0.15)
"""The prior of the measures of one part, of two, and of clearances."""
_PAIRS, _MEASURES, _CUTS = 80, 560, 48
_SAME, _SMALLEST_POSED_PX = 0.9995, 6

Column = tuple[Measure, Float[np.ndarray, " frames"]]


class _Subject(NamedTuple):
    number: int
    view: int
    name: str
    weight: float
    shape: Shape


def _subjects(fitted: FittedScene, readings: Reading) -> Iterator[_Subject]:
    """A part that is always in one piece has only its main patch."""
    for number, each in enumerate(fitted.parts):
        name, reading = fitted.name_of_part(number), take(readings, np.s_[:, number])
        views = {MAIN: (name, 1.0)}
        if each.is_scattered:
            views = {
                MAIN: (f"the main patch of {name}", 0.7),
                WHOLE: (f"all of {name}", 0.3),
                REST: (f"the rest of {name}", 0.3),
            }
        for view, (words, share) in views.items():
            weight = share * each.thing.weight**0.5
            yield _Subject(number, view, words, weight, shape_of(np, reading, view))


def _limits_on(
    fitted: FittedScene, first: _Subject, second: _Subject, template: Template, subject: int
) -> list[Measure]:
    """In the order of `ShapeLimit.measure`, and at the weights of the tables."""
    pair = [fitted.parts[each.number] for each in (first, second)]
    parts = Part(*map(np.stack, zip(pair[0].part, pair[1].part, strict=True)))  # type: ignore[arg-type]
    plainness = pair[0].thing.plainness * pair[1].thing.plainness / 20
    views, unset = np.int32([first.view, second.view]), np.zeros(2, np.float32)  # type: ignore[arg-type]
    return [
        Measure(
            words.format(first.name, second.name),
            weight,
            subject,
            plainness,
            _CUTS,
            ShapeLimit(parts, views, template, np.int32(index), unset),  # type: ignore[arg-type]
        )
        for index, (words, weight) in enumerate((OF_ONE | OF_TWO).items())
    ]


def _of_each(fitted: FittedScene, subjects: list[_Subject], readings: Reading) -> Iterator[Column]:
    for subject, each in enumerate(subjects):
        main, template, turn = np.asarray(readings.main[:, each.number]), NO_TEMPLATE, 0
        indices = _PLACES if each.view == REST else _BUT_TURNS
        if each.view == MAIN and fitted.parts[each.number].area_px > _SMALLEST_POSED_PX:
            template = fit_template(main[each.shape.area > 0])
            turn, indices = turn_of(np, main, template), range(len(OF_ONE))
        measures = _limits_on(fitted, each, each, template, subject)
        values = of_one(np, each.shape, turn)
        yield from ((_times(measures[n], each.weight), values[n]) for n in indices)


def _of_pairs(fitted: FittedScene, subjects: list[_Subject]) -> Iterator[Column]:
    pairs = [
        (first, second, _are_joined(first.shape, second.shape))
        for first, second in itertools.combinations(subjects, 2)
        if MAIN in (views := (first.view, second.view))
        and (first.number != second.number or REST in views)
    ]
    weights = np.array([one.weight * other.weight * (1 + joined) for one, other, joined in pairs])
    for subject, pair in enumerate(np.argsort(-weights, kind="stable")[:_PAIRS], len(subjects)):
        first, second, are_joined = pairs[pair]
        measures = _limits_on(fitted, first, second, NO_TEMPLATE, subject)[len(OF_ONE) :]
        values = of_two(np, first.shape, second.shape)
        for index in _IF_JOINED if are_joined else _IF_APART:
            yield _times(measures[index], weights[pair]), values[index]


def _are_joined(first: Shape, second: Shape) -> bool:
    """Whether they are two limbs of one body: always within each other's reach."""
    apart = np.hypot(first.y - second.y, first.x - second.x)
    if not (is_seen := ~np.isnan(apart)).any():
        return False
    lengths = [
        np.median(np.abs(12 * (each.tall + each.wide))[is_seen]) ** 0.5 for each in (first, second)
    ]
    return bool(min(lengths) > 3 and np.quantile(apart[is_seen], 0.95) < sum(lengths))


def _times(measure: Measure, factor: float) -> Measure:
    return measure._replace(weight=measure.weight * factor)


def list_shapes(
    fitted: FittedScene, readings: Reading, cleared: Float[np.ndarray, "frames parts paths"]
) -> Listing:
    subjects, columns = list(_subjects(fitted, readings)), list[Column]()
    kinds = (
        _of_each(fitted, subjects, readings),
        _of_pairs(fitted, subjects),
        clearance_columns(fitted, cleared, len(subjects) + _PAIRS),
    )
    for share, kind in zip(_SHARES, map(list, kinds), strict=True):
        total = sum(measure.weight for measure, _ in kind)
        columns += [(_times(measure, share / total), values) for measure, values in kind]
    measures, values = zip(*_distinct(columns), strict=True)
    return list_limits(measures, np.array(values, np.float32).T)


def _distinct(columns: list[Column]) -> list[Column]:
    """The likeliest. One that says nearly the same as a likelier one adds its weight to that. The
    likelier a measure, the more finely it is cut."""
    columns = sorted(columns, key=lambda column: -column[0].weight)
    sample = np.array([values[:: 1 + len(values) // 600] for _, values in columns])
    is_seen = ~np.isnan(sample)
    ranks = scipy.stats.rankdata(np.where(is_seen, sample, np.inf), axis=1)
    ranks = is_seen * (ranks - (is_seen.sum(axis=1, keepdims=True) + 1) / 2).astype(np.float32)
    ranks /= np.linalg.norm(ranks, axis=1, keepdims=True) + 1e-6
    is_same = (np.abs(ranks @ ranks.T) > _SAME) | np.eye(len(ranks), dtype=bool)
    weights = np.bincount(is_same.argmax(axis=1), [measure.weight for measure, _ in columns])
    kept = np.argsort(-weights, kind="stable")[: min(_MEASURES, np.count_nonzero(weights))]
    cuts = np.clip(_CUTS * np.sqrt(weights * _MEASURES * 0.7), _CUTS * 2 / 3, _CUTS * 2).astype(int)
    return [(columns[n][0]._replace(weight=weights[n], cuts=cuts[n]), columns[n][1]) for n in kept]
