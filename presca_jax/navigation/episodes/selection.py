"""Which planner suits a building, by replaying each on the map that is known after a trip.

This is Paudel and Stein's selection by offline replay. Unknown cells count as walls, and every
planner meets the same ones.
"""

import threading
from collections.abc import Mapping
from typing import NamedTuple

import msgspec
import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.episodes import single
from presca_jax.navigation.episodes.episode import Driver, EpisodeState, RobotConfig
from presca_jax.navigation.maps.affine import moved
from presca_jax.navigation.maps.grid_map import GridMap
from presca_jax.navigation.maps.world import CELL_M, FLOOR, WALL, without_slivers
from presca_jax.navigation.planning.decision import Status
from presca_jax.navigation.planning.estimator import Estimator
from presca_jax.navigation.planning.planners import PlannerName
from presca_jax.navigation.priors.known_map import KnownMap

CANDIDATES: tuple[PlannerName, ...] = ("learned", "weighted", "optimistic")
# Another planner takes over once it has saved this share and these metres, so that luck does not.
_SHARE, _METRES = 0.02, 10.0
_DECIDE_EVERY, _MOST_STEPS, _NEAR_CELLS = 10, 4000, 15


class PastTrip(NamedTuple):
    """The ends are x and y in the known map's frame."""

    known: KnownMap
    ends: np.ndarray


def best_of(replayed_m: Mapping[str, float]) -> PlannerName:
    if not replayed_m:
        return "learned"
    best = min(CANDIDATES, key=replayed_m.__getitem__)
    is_clear = replayed_m[best] < (1 - _SHARE) * replayed_m["learned"] - _METRES
    return best if is_clear else "learned"


def replay(trip: PastTrip, estimator: Estimator, robot: RobotConfig) -> dict[str, float]:
    """Each candidate's cost; nothing, if the known map has no way between the trip's ends."""
    known = trip.known
    free = without_slivers(known.known) & ~known.wall  # gaps between beams are no walls
    grid = GridMap(
        "the known map", np.where(free, np.uint8(FLOOR), np.uint8(WALL)), radius_m=robot.radius_m
    )
    roomy = np.argwhere(grid.regions)
    gaps = np.abs(roomy[:, None] - moved(np.linalg.inv(known.to_metres), trip.ends)).max(axis=2)
    if not len(roomy) or gaps.min(axis=0).max() > _NEAR_CELLS:
        return {}
    start, goal = roomy[gaps.argmin(axis=0)].tolist()
    try:
        world = grid.world(start, goal)
    except PrescaError:
        return {}
    robot, costs = msgspec.structs.replace(robot, decide_every=_DECIDE_EVERY), dict[str, float]()
    for name in CANDIDATES:
        driver = Driver.of(name, estimator, robot)
        for end in single.legs(driver.begin(world), world, driver, _MOST_STEPS):  # noqa: B007
            if not threading.main_thread().is_alive():  # the program is waiting to exit
                return {}
        assert isinstance(end, EpisodeState)
        if int(end.status) not in (Status.REACHED, Status.RUNNING):
            return {}
        costs[name] = CELL_M * float(end.cost)
    return costs
