"""Answers "why not?" about a live decision: by beliefs, or by the wish that ruled a way out."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from presca_jax.explanations import grammar
from presca_jax.explanations.answer import explain_minimally
from presca_jax.explanations.grammar import Change
from presca_jax.explanations.question import pose_question
from presca_jax.navigation.maps.world import CELL_M
from presca_jax.navigation.onboard import ways
from presca_jax.navigation.onboard.windowed_planner import WindowedPlanner
from presca_jax.navigation.terrain.avoidance import spoken
from presca_jax.robot.choice import Choice, choose

_SAME_FRONTIER_CELLS = 3


class Answer(NamedTuple):
    """Subgoals are numbered by their place in the decision."""

    text: str
    queried: int | None  # None where the other way leads through no subgoal of the robot's
    changes: tuple[Change, ...]  # empty where a wish decided, or no beliefs would do
    route: np.ndarray  # x and y along the other way

    def with_names(self, names: Sequence[object]) -> str:
        return re.sub(r"(?<=Subgoal )\d+", lambda number: str(names[int(number[0])]), self.text)


def by_beliefs(
    task: ways.Task, found: ways.ReachableSubgoals, choice: Choice, why_not: int | None
) -> Answer:
    distances = choice.distances.first(len(choice.which))
    answer = explain_minimally(pose_question(choice.properties, distances, why_not))
    queried, estimates = answer.question.queried, found.estimates
    route = task.grid.metres(estimates.route(estimates.gate(choice.which[queried])))
    grounds = grammar.AS_TOLD if choice.is_told else grammar.doubt_sentence(estimates.trust)
    return Answer(answer.text + grounds, queried, answer.changes, route)


def by_a_wish(
    planner: WindowedPlanner,
    task: ways.Task,
    found: ways.ReachableSubgoals,
    choice: Choice | None,
    aim: str,
) -> Answer | None:
    """The same decision with no ground to avoid, if its way would have crossed some.

    `aim` is what to call the task's goal.
    """
    if not task.avoided or found.must_cross:
        return None
    free = ways.find_ways(planner, task._replace(avoided=()))
    if isinstance(free, ways.NoWay):
        return None
    end = free.target
    if not free.estimates.goal_in_reach:
        other = choose(free.estimates, None, 0.0, is_told=False)
        end = free.estimates.gate(other.which[other.chosen])
    route, grid = free.estimates.route(end), task.grid
    steps_m = np.linalg.norm(np.diff(route, axis=0, prepend=route[:1]), axis=1) * CELL_M
    on: dict[str, np.ndarray] = {}
    for name, area, _ in task.avoided:
        on[name] = grid.painted(area.points)[*route.T] | on.get(name, False)
    if not (crossed := {name: steps_m @ cells for name, cells in on.items() if cells.any()}):
        return None
    queried = (
        _subgoal_at(end, found, choice) if choice and not free.estimates.goal_in_reach else None
    )
    x, y = grid.metres(end)
    place = f"to {aim}" if free.estimates.goal_in_reach else f"to the opening at {x:.1f}, {y:.1f}"
    place = place if queried is None else f"to Subgoal {queried}"
    amounts = " and ".join(f"{metres:.1f} m of {spoken(name)}" for name, metres in crossed.items())
    text = (
        f"I would have taken the shortest way {place} if you had not asked me to avoid "
        f"{' and '.join(map(spoken, crossed))}: that way crosses {amounts}."
    )
    return Answer(text, queried, (), grid.metres(route))


def _subgoal_at(cell: np.ndarray, found: ways.ReachableSubgoals, choice: Choice) -> int | None:
    gaps = [np.abs(found.estimates.frontiers[n] - cell).max(axis=1).min() for n in choice.which]
    return int(np.argmin(gaps)) if min(gaps) <= _SAME_FRONTIER_CELLS else None
