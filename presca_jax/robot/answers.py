"""Answers "why not?" about a live decision: by beliefs, or by the preference that ruled it out."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from presca_jax.explanations import grammar
from presca_jax.explanations.answer import explain_minimally
from presca_jax.explanations.grammar import Change
from presca_jax.explanations.question import pose_question
from presca_jax.navigation.onboard.task import NoWay, find_way
from presca_jax.navigation.onboard.windowed_planner import GridDecision, WindowedPlanner
from presca_jax.navigation.terrain.avoidance import metres_on, spoken
from presca_jax.robot.trip import Moment

_SAME_FRONTIER_CELLS = 3


class Answer(NamedTuple):
    """Subgoals are numbered by their place in the decision."""

    text: str
    queried: int | None  # None where the other way leads through no subgoal of the robot's
    changes: tuple[Change, ...]  # empty where the preference decided, or no beliefs would do
    route: np.ndarray  # x and y along the other way

    def with_names(self, names: Sequence[object]) -> str:
        return re.sub(r"(?<=Subgoal )\d+", lambda number: str(names[int(number[0])]), self.text)


def by_beliefs(found: GridDecision, why_not: int | None) -> Answer:
    beliefs = found.beliefs
    properties = np.asarray(beliefs.properties)[found.planned]
    answer = explain_minimally(pose_question(properties, found.distances(), why_not))
    queried, is_told = answer.question.queried, beliefs.is_behind.any()
    route = found.grid.metres(found.route(found.gate(found.planned[queried])))
    grounds = grammar.AS_TOLD if is_told else grammar.doubt_sentence(beliefs.views.trust)
    return Answer(answer.text + grounds, queried, answer.changes, route)


def by_preference(planner: WindowedPlanner, moment: Moment) -> Answer | None:
    """The same decision with no ground to avoid, if its way would have crossed more of that."""
    task, own, aim = moment
    if not task.avoided or isinstance(free := find_way(planner, task._replace(avoided=())), NoWay):
        return None
    route, own_route, grid = free.route(free.end), own.route(own.end), task.grid
    floors: dict[str, np.ndarray] = {}
    for name, area, *_ in task.avoided:
        floors[name] = grid.painted(area.points) | floors.get(name, False)
    crossed = {
        name: metres
        for name, floor in floors.items()
        if (metres := metres_on(floor, route)) > metres_on(floor, own_route) + 0.05
    }
    if not crossed:
        return None
    if free.decision.goal_in_reach:
        queried, place = None, aim
    else:
        queried, (x, y) = _subgoal_at(free.end, own), grid.metres(free.end)
        place = f"the opening at {x:.1f}, {y:.1f}" if queried is None else f"Subgoal {queried}"
    amounts = " and ".join(f"{metres:.1f} m of {spoken(name)}" for name, metres in crossed.items())
    text = (
        f"I would have taken the shortest way to {place} if you had not asked me to avoid "
        f"{' and '.join(map(spoken, crossed))}: that way crosses {amounts}."
    )
    return Answer(text, queried, (), grid.metres(route))


def _subgoal_at(cell: np.ndarray, found: GridDecision) -> int | None:
    gaps = [np.abs(found.frontier(slot) - cell).max(axis=1).min() for slot in found.planned]
    return int(np.argmin(gaps)) if gaps and min(gaps) <= _SAME_FRONTIER_CELLS else None
