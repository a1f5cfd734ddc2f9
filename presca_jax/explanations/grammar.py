"""The sentences of appendix A.3, and a relational form that speaks of the plans."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from presca_jax.explanations.question import PROPERTIES, TICKS, WhyNotQuestion, printed
from presca_jax.navigation.planning.ordering import EXPLORATION_COST

# The most that is "slightly" and the least that is "significantly", in points or tenths of a metre.
_SLIGHT, _SIGNIFICANT = (10, 10, 10), (40, 50, 50)
_QUALITIES = ("likely to lead to the goal", "costly as a route to the goal", "costly to explore")
# A subgoal is on the way when going by it adds no more than this.
_ON_THE_WAY_M = 1.5
_WORTH_SAYING = 0.95  # the trust under which an answer admits to doubt
AS_TOLD = " Since your correction, I believe that the goal lies through the opening you sent me to."


class Change(NamedTuple):
    """One belief that would have to differ. The numbers are those that the sentence prints."""

    subgoal: int
    property: str
    before: float
    after: float


def list_changes(
    question: WhyNotQuestion, values: np.ndarray, importance: np.ndarray
) -> list[Change]:
    """By subgoal, in order of each one's most important change; within one, by importance."""
    changed = values != question.beliefs
    leading = np.where(changed, importance, -np.inf).max(axis=1)
    places = sorted(
        np.argwhere(changed).tolist(), key=lambda at: (-leading[at[0]], at[0], -importance[*at])
    )
    before = printed(question.beliefs)
    return [
        Change(row, PROPERTIES[column], float(before[row, column]), float(values[row, column]))
        for row, column in places
    ]


def show(name: str, value: float) -> str:
    return f"{value:.0%}" if name == PROPERTIES[0] else f"{value:.1f} m"


def counterfactual_sentence(chosen: int, queried: int, changes: Sequence[Change]) -> str:
    return (
        f"I would have preferred Subgoal {queried} over Subgoal {chosen} if I instead believed "
        f"{_supposing(changes)}."
    )


def switching_sentence(changes: Sequence[Change]) -> str:
    return f"I would switch if I believed {_supposing(changes)}."


def _supposing(changes: Sequence[Change]) -> str:
    clauses = [
        f"Subgoal {subgoal} were {_listed([_predicate(change) for change in group])}"
        for subgoal, group in itertools.groupby(changes, key=lambda change: change.subgoal)
    ]
    if len(clauses) > 1:
        clauses = [f"that {clause}" for clause in clauses]
        clauses = [
            "; ".join(clauses[:-1]) + ("; and " if len(clauses) > 2 else ", and ") + clauses[-1]
        ]
    return clauses[0]


def _predicate(change: Change) -> str:
    column = PROPERTIES.index(change.property)
    ticks = round(abs(change.after - change.before) * TICKS[column])
    degree = "slightly " * (ticks <= _SLIGHT[column]) + "significantly " * (
        ticks >= _SIGNIFICANT[column]
    )
    amount, way = ("more", "up") if change.after > change.before else ("less", "down")
    after, before = (show(change.property, value) for value in (change.after, change.before))
    return f"{degree}{amount} {_QUALITIES[column]} ({after}, {way} from {before})"


def _listed(parts: Sequence[str]) -> str:
    return " and ".join(parts) if len(parts) < 3 else f"{', '.join(parts[:-1])}, and {parts[-1]}"


def doubt_sentence(trust: float) -> str:
    if trust > _WORTH_SAYING:
        return ""
    return (
        f" This place is unlike those I was trained in, so my beliefs lean {1 - trust:.0%} of the "
        "way toward a plain guess: that every subgoal leads on, by twice the shortest way."
    )


def more_than_asked(allowed: int, used: int) -> str:
    beliefs = "one belief" if allowed == 1 else f"{allowed} beliefs"
    return f"I found no way to get there by changing only {beliefs}, so this changes {used}."


def no_flip_sentence(question: WhyNotQuestion, costs: np.ndarray) -> str:
    """`costs` are the plans' under the beliefs most favourable to the queried subgoal."""
    queried = question.queried
    rival = int(np.argmin(np.where(np.arange(len(costs)) == queried, np.inf, costs)))
    return (
        f"I found no beliefs that would make me prefer Subgoal {queried}. Even if I were certain "
        f"that it leads straight to the goal, that way would take {costs[queried]:.1f} m; and even "
        f"with every other subgoal as costly as I may believe, beginning with Subgoal {rival} "
        f"would take {costs[rival]:.1f} m."
    )


def plan_sentences(question: WhyNotQuestion, costs: np.ndarray, orders: np.ndarray) -> str:
    """What the robot expects of its own plan and of the queried one, and where each goes next."""
    chosen, queried = question.chosen, question.queried
    return (
        f"By way of Subgoal {chosen}, I expect to travel {costs[chosen]:.1f} m. "
        f"{_fallback(question, *orders[chosen, :2])} "
        f"By way of Subgoal {queried}, I expect {costs[queried]:.1f} m. "
        f"{_fallback(question, *orders[queried, :2])}"
    )


def _fallback(question: WhyNotQuestion, first: int, second: int) -> str:
    """A dead end costs the exploring, and the detour over going straight to the next subgoal."""
    robot, between = question.distances.robot, question.distances.pair[first, second]
    detour = max(float(robot[first] + between - robot[second]), 0.0)
    wasted = detour + question.beliefs[first, EXPLORATION_COST]
    if detour <= _ON_THE_WAY_M:
        only = "only " * bool(wasted * TICKS[1] < _SIGNIFICANT[1])
        return (
            f"It lies on the way to Subgoal {second}, which I would try next, so a dead end costs "
            f"{only}{wasted:.1f} m."
        )
    if robot[second] + between - robot[first] <= _ON_THE_WAY_M:
        return (
            f"That way also passes Subgoal {second}, which I would come back to, so a dead end "
            f"costs {wasted:.1f} m."
        )
    return (
        f"If it is a dead end, I try Subgoal {second}, {between:.1f} m from it, and have lost "
        f"{wasted:.1f} m."
    )
