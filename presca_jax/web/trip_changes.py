"""What a person's preference and corrections changed in a trip, and taking a correction back."""

import itertools
import math
from typing import Any

from msgspec.structs import replace

from presca_jax.errors import PrescaError
from presca_jax.navigation.maps.world import CELL_M
from presca_jax.web.episode_store import EpisodeStore, Record, Trip, has_arrived

_SAME_OPENING_CELLS = 10.0


def course(record: Record) -> dict[str, Any]:
    return {
        "path": record.end.path[: record.end.step + 1].round(2).tolist(),
        "arrived": has_arrived(record),
        "length_m": float(record.end.cost) * CELL_M,
    }


def changes(store: EpisodeStore, trip: Trip) -> dict[str, Any]:
    """The trip with no preference has no corrections either, as `uncorrected` has none."""
    alone = store.record(replace(trip, corrections=()))
    free = store.record(replace(trip, corrections=(), avoid=(), if_possible=()))
    return {
        "uncorrected": course(alone) if trip.corrections else None,
        "without_preference": course(free) if trip.avoid else None,
        "detour_steps": _detour_steps(store.record(trip)),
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


def _detour_steps(record: Record) -> list[int]:
    """The first decision of each stretch in which the preference changes the robot's way."""
    steps = itertools.pairwise([None, *(moment["step"] for moment in record.moments)])
    return [step for last, step in steps if step in record.detours and last not in record.detours]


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
