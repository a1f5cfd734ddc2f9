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
from presca_jax.navigation.onboard.lookout import Lookout
from presca_jax.navigation.terrain.avoidance import spoken
from presca_jax.robot.choice import Choice, choose
from presca_jax.robot.wishes import Wishes

_SAME_FRONTIER_CELLS = 3


class Answer(NamedTuple):
    """Subgoals are numbered by their place in the decision."""

    text: str
    queried: int | None  # None where the other way leads through no subgoal of the robot's
    changes: tuple[Change, ...]  # empty where a wish decided, or no beliefs would do
    route: np.ndarray  # x and y along the other way

    def with_names(self, names: Sequence[object]) -> str:
        return re.sub(r"(?<=Subgoal )\d+", lambda number: str(names[int(number[0])]), self.text)


def by_beliefs(task: ways.Task, found: ways.Ways, choice: Choice, why_not: int | None) -> Answer:
    distances = choice.distances.first(len(choice.which))
    answer = explain_minimally(pose_question(choice.properties, distances, why_not))
    queried, outlook = answer.question.queried, found.outlook
    route = task.grid.metres(outlook.route(outlook.gate(choice.which[queried])))
    grounds = grammar.AS_TOLD if choice.is_told else grammar.doubt_sentence(outlook.trust)
    return Answer(answer.text + grounds, queried, answer.changes, route)


def by_a_wish(
    lookout: Lookout, task: ways.Task, found: ways.Ways, choice: Choice | None, wishes: Wishes
) -> Answer | None:
    """The same decision with no ground to avoid, if its way would have crossed some."""
    if not len(task.avoided) or found.crosses_marks:
        return None
    free = ways.find_ways(lookout, task._replace(avoided=task.avoided[:0]))
    if isinstance(free, str):
        return None
    end = free.target
    if not free.outlook.goal_in_reach:
        other = choose(free.outlook, None, 0.0, is_told=False)
        end = free.outlook.gate(other.which[other.chosen])
    route, grid = free.outlook.route(end), task.grid
    steps_m = np.linalg.norm(np.diff(route, axis=0, prepend=route[:1]), axis=1) * CELL_M
    crossed = {n: steps_m @ grid.painted(wishes.marks.points(n))[*route.T] for n in wishes.avoided}
    if not (crossed := {name: metres for name, metres in crossed.items() if metres > 0}):
        return None
    queried = _subgoal_at(end, found, choice) if choice and not free.outlook.goal_in_reach else None
    x, y = grid.metres(end)
    aim = spoken(visit[0]) if (visit := wishes.next_visit(task.here)) else "the goal"
    place = f"to {aim}" if free.outlook.goal_in_reach else f"to the opening at {x:.1f}, {y:.1f}"
    place = place if queried is None else f"to Subgoal {queried}"
    amounts = " and ".join(f"{metres:.1f} m of {spoken(name)}" for name, metres in crossed.items())
    text = (
        f"I would have taken the shortest way {place} if you had not asked me to avoid "
        f"{' and '.join(map(spoken, crossed))}: that way crosses {amounts}."
    )
    return Answer(text, queried, (), grid.metres(route))


def _subgoal_at(cell: np.ndarray, found: ways.Ways, choice: Choice) -> int | None:
    gaps = [np.abs(found.outlook.frontiers[n] - cell).max(axis=1).min() for n in choice.which]
    return int(np.argmin(gaps)) if min(gaps) <= _SAME_FRONTIER_CELLS else None
