"""What a person's wish and corrections changed in a trip, and taking a correction back."""

import math
from typing import Any

import numpy as np
from msgspec.structs import replace
from scipy.spatial import KDTree

from presca_jax.errors import PrescaError
from presca_jax.navigation.maps.world import CELL_M
from presca_jax.web.episode_store import EpisodeStore, Record, Trip, has_arrived

_APART_CELLS, _SAME_OPENING_CELLS = 3.0, 10.0


def course(record: Record) -> dict[str, Any]:
    return {
        "path": record.end.path[: record.end.step + 1].round(2).tolist(),
        "arrived": has_arrived(record),
        "length_m": float(record.end.cost) * CELL_M,
    }


def changes(store: EpisodeStore, trip: Trip) -> dict[str, Any]:
    """A wish is judged on the uncorrected trip, so that each comparison changes one thing."""
    alone = store.record(replace(trip, corrections=()))
    free = store.record(replace(trip, corrections=(), avoid=(), if_possible=()))
    until = trip.corrections[0][0] if trip.corrections else math.inf
    return {
        "uncorrected": course(alone) if trip.corrections else None,
        "without_wish": course(free) if trip.avoid else None,
        "wish_steps": [step for step in _partings(alone, free) if step <= until],
        "corrections": [
            {"step": step, "opening": opening, "outcome": _outcome(store, trip, number)}
            for number, (step, opening) in enumerate(trip.corrections)
        ],
    }


def _outcome(store: EpisodeStore, trip: Trip, number: int) -> dict[str, Any]:
    found = store.correction_outcome(replace(trip, corrections=trip.corrections[: number + 1]))
    for step, _ in trip.corrections[number + 1 : number + 2]:
        if step < found.step:
            return {"kind": "replaced", "step": step, "text": "I kept to it until your next one."}
    return found._asdict()


def _partings(own: Record, other: Record) -> list[int]:
    """The decisions after which one path leaves the other."""
    gaps, _ = KDTree(course(other)["path"]).query(course(own)["path"])
    is_apart = gaps > _APART_CELLS
    steps = np.array([moment["step"] for moment in own.moments])
    last_together = np.flatnonzero(is_apart[1:] & ~is_apart[:-1])
    return sorted({int(steps[steps <= step][-1]) for step in last_together})


def without_correction(store: EpisodeStore, trip: Trip, number: int) -> Trip:
    """Each later one moves to where the new trip meets its opening, and lapses if it never does."""
    if number >= len(trip.corrections):
        raise PrescaError("There is no such correction.")
    kept = replace(trip, corrections=trip.corrections[:number])
    for later in range(number + 1, len(trip.corrections)):
        step, opening = trip.corrections[later]
        store.leg(replace(trip, corrections=trip.corrections[: later + 1]))  # it must be valid
        before = store.situation(replace(trip, corrections=trip.corrections[:later]), step)
        place, since = before.views.subgoal[opening], max(kept.corrections, default=(0, 0))[0]
        offers = (
            (moment["step"], index)
            for moment in store.record(kept).moments
            for index, other in enumerate(moment["openings"])
            if moment["step"] >= since and index != moment["chosen"]
            if math.dist(place, other) <= _SAME_OPENING_CELLS
        )
        if offer := min(offers, key=lambda offer: abs(offer[0] - step), default=None):
            kept = replace(kept, corrections=(*kept.corrections, offer))
    return kept
