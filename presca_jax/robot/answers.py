"""Answers "why not?" about a live decision: by beliefs, or by the preference that ruled it out."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from presca_jax.explanations import grammar, operator
from presca_jax.explanations.answer import Form, explain_minimally
from presca_jax.explanations.grammar import Change
from presca_jax.explanations.operator import Account
from presca_jax.explanations.places import Viewpoint
from presca_jax.explanations.question import pose_question
from presca_jax.explanations.reasons import BY_LOOKS_FROM, Grounds
from presca_jax.navigation.maps.world import CELL_M
from presca_jax.navigation.onboard.task import NoWay, Task, find_way
from presca_jax.navigation.onboard.windowed_planner import GridDecision, WindowedPlanner
from presca_jax.navigation.terrain.avoidance import metres_on, spoken
from presca_jax.robot.trip import Moment

_SAME_FRONTIER_CELLS = 3
_BY_REPLAY = (
    " In replays of my trips here, going by distance alone did better than judging openings by "
    "their looks, so I take each to lead on."
)


class Answer(NamedTuple):
    """Subgoals are numbered by their place in the decision."""

    text: str
    queried: int | None  # None where the other way leads through no subgoal of the robot's
    changes: tuple[Change, ...]  # empty where the preference decided, or no beliefs would do
    route: np.ndarray  # x and y along the other way
    account: Account | None = None  # the places, the detour and the reasons that the text gives

    def with_names(self, names: Sequence[object]) -> str:
        return re.sub(r"(?<=Subgoal )\d+", lambda number: str(names[int(number[0])]), self.text)


def by_beliefs(
    moment: Moment, why_not: int | None, form: Form, zone_at: Callable[[np.ndarray], str]
) -> Answer:
    """`zone_at` words where an x and y lie among the zones."""
    found, beliefs = moment.found, moment.found.beliefs
    properties = np.asarray(beliefs.properties)[found.planned]
    question = pose_question(properties, found.distances(), why_not)
    grounds = grounds_of(moment, zone_at)
    if form == "operator" and why_not is None:
        question = operator.about_another_way(question, grounds)
    answer = explain_minimally(question, form=form, grounds=grounds)
    route = found.grid.metres(found.route(found.gate(found.planned[question.queried])))
    caveat = grammar.doubt_sentence(beliefs.views.trust) * (found.advice is None)
    caveat = _BY_REPLAY if moment.task.acts_as != "learned" and not found.advice else caveat
    text = answer.text + (grammar.AS_TOLD if grounds.is_corrected else caveat)
    return Answer(text, question.queried, answer.changes, route, answer.account)


def grounds_of(moment: Moment, zone_at: Callable[[np.ndarray], str]) -> Grounds:
    task, found, _, yaw = moment
    grid, beliefs = task.grid, found.beliefs
    here, ahead = grid.cells_of(np.add(task.here, [(0, 0), (math.cos(yaw), math.sin(yaw))]))
    places = np.asarray(beliefs.subgoals.centre)[found.slots], np.asarray(found.revealed.blocked)
    viewpoint = Viewpoint(here, ahead - here, *places, lambda cell: zone_at(grid.metres(cell)))
    told = found.advice, found.slots, beliefs.views.is_of_the_map, bool(beliefs.is_behind.any())
    by_looks = task.acts_as == "learned" and beliefs.views.trust >= BY_LOOKS_FROM
    return Grounds(viewpoint, CELL_M * np.asarray(beliefs.bonus)[found.slots], *told, by_looks)


def by_preference(planner: WindowedPlanner, moment: Moment) -> Answer | None:
    """The same decision with no ground to avoid, if its way would have crossed more of that."""
    task, own, aim, _ = moment
    if not task.avoided or isinstance(free := find_way(planner, task._replace(avoided=())), NoWay):
        return None
    theirs, ours = _metres_on(task, free), _metres_on(task, own)
    crossed = {name: metres for name, metres in theirs.items() if metres > ours[name] + 0.05}
    if not crossed:
        return None
    if free.decision.goal_in_reach:
        queried, place = None, aim
    else:
        queried, (x, y) = _subgoal_at(free.end, own), task.grid.metres(free.end)
        place = f"the opening at {x:.1f}, {y:.1f}" if queried is None else f"Subgoal {queried}"
    kept = {name: ours[name] for name in crossed if ours[name] > 0.05}
    text = (
        f"I would have taken the shortest way to {place} if you had not asked me to avoid "
        f"{' and '.join(map(spoken, crossed))}: that way crosses {_amounts(crossed)}. Mine is "
        f"{_longer(own, free)}, and crosses {f'only {_amounts(kept)}' if kept else 'none of that'}."
    )
    return Answer(text, queried, (), task.grid.metres(free.route(free.end)))


def by_price(planner: WindowedPlanner, moment: Moment) -> Answer | None:
    """If its way crosses ground that has a cost: the way round, and why that is not worth it."""
    task, own, *_ = moment
    priced = [each for each in task.avoided if each.price is not None]
    crossed = {n: m for n, m in _metres_on(task._replace(avoided=priced), own).items() if m > 0.05}
    if not crossed:
        return None
    shut = [
        each._replace(is_hard=True, price=None) if each.name in crossed else each
        for each in task.avoided
    ]
    crossing, route = f"My way crosses {_amounts(crossed)}", own.route(own.end)
    if isinstance(around := find_way(planner, task._replace(avoided=shut)), NoWay):
        return Answer(f"{crossing}, and no way keeps off that.", None, (), np.zeros((0, 2)))
    cost_m = sum(
        (e.price or 0) * metres_on(task.grid.painted(e.area.points), route) for e in priced
    )
    text = (
        f"{crossing}, which counts as {cost_m:.1f} m more. The way round is {_longer(around, own)}."
    )
    return Answer(text, None, (), task.grid.metres(around.route(around.end)))


def _metres_on(task: Task, found: GridDecision) -> dict[str, float]:
    route, floors = found.route(found.end), dict[str, np.ndarray]()
    for name, area, *_ in task.avoided:
        floors[name] = task.grid.painted(area.points) | floors.get(name, False)
    return {name: metres_on(floor, route) for name, floor in floors.items()}


def _amounts(metres: Mapping[str, float]) -> str:
    return " and ".join(f"{each:.1f} m of {spoken(name)}" for name, each in metres.items())


def _longer(one: GridDecision, other: GridDecision) -> str:
    """Beyond an opening, a way is taken to run as straight as the known walls allow."""

    def length_m(found: GridDecision) -> float:
        known = np.linalg.norm(np.diff(found.route(found.end), axis=0), axis=1).sum()
        beyond = found.beliefs.subgoals.goal_distance[found.beliefs.chosen]
        return CELL_M * float(known + (0 if found.decision.goal_in_reach else beyond))

    is_known = one.decision.goal_in_reach and other.decision.goal_in_reach
    extra_m = length_m(one) - length_m(other)
    return (
        f"{'' if is_known else 'about '}{extra_m:.1f} m longer" if extra_m >= 0.05 else "no longer"
    )


def _subgoal_at(cell: np.ndarray, found: GridDecision) -> int | None:
    gaps = [np.abs(found.frontier(slot) - cell).max(axis=1).min() for slot in found.planned]
    return int(np.argmin(gaps)) if gaps and min(gaps) <= _SAME_FRONTIER_CELLS else None
