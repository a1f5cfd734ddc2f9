"""What a preference changed: the same decision, made again by a robot that has none."""

from typing import Any, NamedTuple

import numpy as np

from presca_jax.navigation.episodes import episode
from presca_jax.navigation.episodes.episode import EpisodeState
from presca_jax.navigation.estimators.checkpoint import Checkpoint
from presca_jax.navigation.maps.world import CELL_M, World
from presca_jax.navigation.situation import Situation, decisions, inspect, known_route
from presca_jax.navigation.terrain.avoidance import (
    floors_in_the_way,
    marked_cells,
    metres_on,
    spoken,
)

_LEAST_M = 0.05  # a shorter crossing would print as none


class Detour(NamedTuple):
    text: str
    chosen: int
    queried: int
    """Where it would have headed: -1 for the goal, or a number past its own subgoals."""
    crosses_m: dict[str, float]
    longer_m: float | None
    """By the optimistic distance to the goal; `None` if it has no way there."""
    route: np.ndarray
    other_route: np.ndarray
    stopped_for: tuple[str, ...] = ()

    def as_dict(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "chosen": self.chosen,
            "queried": self.queried,
            "changes": [],
            "found_by": "replay without the preference",
            "crosses_m": self.crosses_m,
            "longer_m": self.longer_m,
            "stopped_for": list(self.stopped_for),
        }


def detour(state: EpisodeState, world: World, robot: Checkpoint) -> Detour | None:
    """For a state that `decisions` yields. `None` if the preference made no difference there."""
    judged = state.revealed.floor
    if robot.avoid is None or judged is None or int(state.status) != episode.Status.RUNNING:
        return None
    own = inspect(state, world)
    unmarked = episode.reconsider(state._replace(revealed=state.revealed.without_preference()))
    free = inspect(next(decisions(world, robot._replace(avoid=None), start=unmarked)), world)
    if not free.has_way:
        return None
    other_route, other_length_m = _heading(free)
    planned = np.asarray(state.route.cells)[: int(state.route.length)]
    route, length_m = _heading(own) if own.has_way else (planned, 0.0)
    crosses_m = {}
    for bit, name in enumerate(robot.avoid.names):
        floor = marked_cells(judged, bit)
        if (metres := metres_on(floor, other_route)) >= metres_on(floor, route) + _LEAST_M:
            crosses_m[name] = round(metres, 1)
    queried, longer_m = _number_of(free, own), round(length_m - other_length_m, 1)
    if not own.has_way:
        floors = floors_in_the_way(
            state.revealed, robot.avoid, own.path[-1], np.asarray(world.goal)
        )
        text = _stopping(queried, floors or robot.avoid.hard, is_leaving=len(route) > 1)
        return Detour(text, own.chosen, queried, crosses_m, None, route, other_route, floors)
    # Without news the robot keeps its choice, so a fresh decision may differ for that reason alone.
    if not crosses_m and (queried == own.chosen or not state.map_changed):
        return None
    text = _sentence(own.chosen, queried, robot.avoid.names, crosses_m, longer_m)
    return Detour(text, own.chosen, queried, crosses_m, longer_m, route, other_route)


def _heading(situation: Situation) -> tuple[np.ndarray, float]:
    """The known way to where the robot is heading, and the optimistic metres to the goal."""
    chosen = situation.chosen
    end = situation.gates[chosen] if chosen >= 0 else np.asarray(situation.world.goal)
    route = known_route(situation.revealed, situation.path[-1], end)
    beyond = float(situation.distances.goal[chosen]) if chosen >= 0 else 0.0
    return route, float(np.linalg.norm(np.diff(route, axis=0), axis=1).sum() + beyond) * CELL_M


def _number_of(free: Situation, own: Situation) -> int:
    """The robot's own subgoal that the other way leaves through, or else a new number."""
    if free.chosen < 0:
        return -1
    is_at_gate = np.abs(own.frontier_cells - free.gates[free.chosen]).max(axis=1, initial=0) <= 1
    shared = own.frontier_subgoal[is_at_gate & (own.frontier_subgoal >= 0)]
    return int(shared[0]) if len(shared) else own.subgoal_count


def _stopping(queried: int, floors: tuple[str, ...], *, is_leaving: bool) -> str:
    deed = "gone straight to the goal" if queried < 0 else f"gone on through Subgoal {queried}"
    ending = "I take the nearest way off, and stop" if is_leaving else "I stop"
    words = " and ".join(map(spoken, floors))
    return (
        f"I would have {deed} if you had not asked me to avoid {words}: "
        f"no way to the goal keeps off {'it' if len(floors) == 1 else 'them'}, so {ending}."
    )


def _sentence(
    chosen: int, queried: int, names: tuple[str, ...], crosses_m: dict[str, float], longer_m: float
) -> str:
    place = "the goal" if queried < 0 else f"Subgoal {queried}"
    if queried == chosen:
        deed = f"taken another way to {place}"
    else:
        deed = f"gone {'straight to' if queried < 0 else 'through'} {place}"
    crossed = " and ".join(
        f"{metres:g} m of {'it' if len(names) == 1 else spoken(name)}"
        for name, metres in crosses_m.items()
    )
    cause = f"that way crosses {crossed}" if crossed else "keeping off it changes the ways onward"
    mine = f"{abs(longer_m):g} m {'longer' if longer_m > 0 else 'shorter'}"
    return (
        f"I would have {deed} if you had not asked me to avoid {' and '.join(map(spoken, names))}: "
        f"{cause}, and mine is {mine if longer_m else 'just as short'}."
    )
