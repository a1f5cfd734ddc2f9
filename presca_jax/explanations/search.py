"""The fewest and smallest changes that flip a choice, by direct search. It needs no weights."""

from collections.abc import Callable

import numpy as np

from presca_jax.explanations.question import (
    UNIT,
    WhyNotQuestion,
    as_stated,
    deficits,
    flips,
    size_of,
)
from presca_jax.navigation.planning.ordering import P_SUCCESS

# The beam is wide up to this many changes, and nearly greedy after.
_CAREFUL_UP_TO = 4
_WIDE_BEAM, _NARROW_BEAM = 6, 2
_SETS_SHRUNK, _SETS_REFINED, _TRADES = 40, 3, 10
_HALVINGS = 11


def minimal_flip(question: WhyNotQuestion) -> np.ndarray | None:
    """The stated beliefs with the fewest changes found, and among those the smallest."""
    found = fewest_changes(question)
    return None if found is None else _smallest(question, found)


def fewest_changes(question: WhyNotQuestion) -> np.ndarray | None:
    """Tables that flip the choice with the same, least number of changes, by beam search.

    Every belief is tried alone, in both directions. The beam then adds one large change at a time.
    """
    row, column, value = _moves(question)
    beam = question.beliefs[None]
    for changes in range(1, 2 * question.subgoal_count + 1):
        parent, move = np.nonzero(beam[:, row, column] == question.beliefs[row, column])
        tables = beam[parent]
        tables[np.arange(len(move)), row[move], column[move]] = value[move]
        if not len(tables):
            break
        tables = np.unique(tables, axis=0)
        behind = deficits(question, tables)
        if (won := behind.max(axis=1) < 0).any():
            return tables[won]
        # Roots reward beating one more rival above gaining a little on all of them.
        ranked = tables[np.argsort(np.sqrt(behind.clip(min=0)).sum(axis=1), kind="stable")]
        beam = _one_per_set(question, ranked)[
            : _WIDE_BEAM if changes < _CAREFUL_UP_TO else _NARROW_BEAM
        ]
    utmost = most_favourable(question)
    return abridge(question, utmost)[None] if flips(question, utmost) else None


def most_favourable(question: WhyNotQuestion) -> np.ndarray:
    """The queried subgoal certain and direct, and every other as costly as is allowed."""
    values = question.upper.copy()
    values[:, P_SUCCESS] = question.beliefs[:, P_SUCCESS]
    values[question.queried] = 1.0, *question.lower[question.queried, 1:]
    return as_stated(question, values)


def abridge(question: WhyNotQuestion, values: np.ndarray) -> np.ndarray:
    """Drops changes, the largest first, until the flip needs every one that is left."""
    while True:
        fewer = without_each(question, values)
        fewer = fewer[flips(question, fewer)] if len(fewer) > 1 else fewer[:0]
        if not len(fewer):
            return values
        values = fewer[np.argmin(size_of(question, fewer))]


def drop_unhelpful(question: WhyNotQuestion, values: np.ndarray) -> np.ndarray:
    """Undoes changes that work against the flip: shared weights drag some beliefs the wrong way."""
    while len(fewer := without_each(question, values)) > 1:
        *behind, now = deficits(question, np.concatenate([fewer, values[None]])).max(axis=1)
        if min(behind) > now:
            break
        values = fewer[np.argmin(behind)]
    return values


def without_each(question: WhyNotQuestion, values: np.ndarray) -> np.ndarray:
    """For each change in reading order, the table with that one undone."""
    row, column = np.nonzero(values != question.beliefs)
    tables = np.repeat(values[None], len(row), axis=0)
    tables[np.arange(len(row)), row, column] = question.beliefs[row, column]
    return tables


def scale_back(
    question: WhyNotQuestion, values: np.ndarray, which: np.ndarray | bool = True
) -> np.ndarray:
    """Shrinks the changes `which` of a flipping table by one factor, for as long as it flips."""
    change = values - question.beliefs
    return _bisect(question, values[None], lambda share: np.where(which, share, 1.0) * change)[0]


def _moves(question: WhyNotQuestion) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row, column and new value of each change that the beam tries."""
    before, lower, upper = question.beliefs, question.lower, question.upper
    near = np.where([True, False, False], (before + upper) / 2, before + 3.0)
    far = np.where([True, False, False], (before + lower) / 2, before + 15.0)
    options = as_stated(question, np.stack([lower, near, far, upper]))
    option, row, column = np.nonzero(options != before)
    return row, column, options[option, row, column]


def _one_per_set(question: WhyNotQuestion, tables: np.ndarray) -> np.ndarray:
    """The first table of each kind: which beliefs change, and which way."""
    kinds = np.sign(tables - question.beliefs).reshape(len(tables), -1)
    return tables[np.sort(np.unique(kinds, axis=0, return_index=True)[1])]


def _smallest(question: WhyNotQuestion, tables: np.ndarray) -> np.ndarray:
    """Shrinks each set of changes evenly, then trades size between the changes of the best."""

    def by_size(tables: np.ndarray) -> np.ndarray:
        return tables[np.argsort(size_of(question, tables), kind="stable")]

    def fill(limits: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Every change grows at its weight's pace until it meets its limit."""
        change = (limits - question.beliefs) / UNIT
        full = (np.abs(change) / weights).max(axis=(1, 2), keepdims=True)
        return _bisect(
            question,
            limits,
            lambda share: np.clip(change, -(level := share**2 * full * weights), level) * UNIT,
        )

    limits = _one_per_set(question, by_size(tables))[:_SETS_SHRUNK]
    shrunk = fill(limits, np.ones_like(limits))
    best = np.argsort(size_of(question, shrunk), kind="stable")[:_SETS_REFINED]
    winner, random = shrunk[best[0]], np.random.default_rng(0)
    if np.count_nonzero(limits[0] != question.beliefs) > 1:
        limits = np.repeat(limits[best], _TRADES, axis=0)
        traded = fill(limits, np.exp(1.5 * random.normal(size=limits.shape)))
        winner = by_size(np.concatenate([winner[None], traded]))[0]
    for index in np.flatnonzero(winner != question.beliefs):
        winner = scale_back(question, winner, np.arange(winner.size).reshape(-1, 3) == index)
    return abridge(question, winner)


def _bisect(
    question: WhyNotQuestion, flipping: np.ndarray, change_at: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """The least stated flips found on paths from no change (share 0) to `flipping` (share 1)."""
    low, high = np.zeros((len(flipping), 1, 1)), np.ones((len(flipping), 1, 1))
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        tables = as_stated(question, question.beliefs + change_at(middle))
        won = flips(question, tables)[:, None, None]
        low, high = np.where(won, low, middle), np.where(won, middle, high)
        flipping = np.where(won, tables, flipping)
    return flipping
