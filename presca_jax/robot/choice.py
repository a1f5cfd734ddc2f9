"""One choice among live subgoals: what is believed of them, with any correction, and which wins."""

from typing import NamedTuple

import numpy as np

from presca_jax.navigation.maps.world import CELL_M
from presca_jax.navigation.onboard import ways
from presca_jax.navigation.onboard.windowed_planner import SubgoalEstimates
from presca_jax.navigation.planning.ordering import P_SUCCESS, SUCCESS_COST, Distances

_CONVICTIONS = (0.25, 0.5, 0.7, 0.85, 0.95, 1.0)
_TIE_CELLS = 1.0


class Choice(NamedTuple):
    """`distances` favour the subgoal that the robot is keeping to, so they give its very rule."""

    which: np.ndarray  # of the estimates's subgoals
    properties: np.ndarray
    distances: Distances
    chosen: int  # among `which`
    is_told: bool


def choose(estimates: SubgoalEstimates, kept: int | None, switch_m: float, is_told: bool) -> Choice:
    """`kept` is the subgoal that it has been heading for or, if it `is_told`, was sent to."""
    which = ways.shortlisted(estimates.properties, [] if kept is None else [kept])
    properties, distances = estimates.properties[which], estimates.distances(which)
    place = None if kept is None else int(np.searchsorted(which, kept))
    if place is not None:
        favour = (np.arange(len(distances.robot)) == place) * (switch_m / CELL_M + _TIE_CELLS)
        distances = distances._replace(robot=np.float32(distances.robot - favour))  # type: ignore[arg-type]
    for conviction in _CONVICTIONS if is_told and place is not None else (0.0,):
        believed = (
            override_p_success(properties, place, conviction) if place is not None else properties
        )
        if (chosen := int(ways.costs_of(believed, distances).argmin())) == place:
            break
    return Choice(which, believed, distances, chosen, is_told)


def override_p_success(properties: np.ndarray, subgoal: int, conviction: float) -> np.ndarray:
    """Beliefs moved so far toward "this one leads straight to the goal, and no other does"."""
    told = properties.copy()
    told[:, P_SUCCESS] = np.arange(len(told)) == subgoal
    told[subgoal, SUCCESS_COST] = 0
    return properties + np.float32(conviction) * (told - properties)
