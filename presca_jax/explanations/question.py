"""A "why not?" question, in the units that an answer prints, and the replay that checks answers."""

import math
from typing import NamedTuple

import jax
import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.maps.world import CELL_M
from presca_jax.navigation.planning.ordering import (
    ALWAYS_KEPT,
    MAX_SUBGOALS,
    P_SUCCESS,
    SUCCESS_COST,
    Distances,
    expected_costs_of_each,
)
from presca_jax.navigation.situation import Situation
from presca_jax.nn.programs import Program

# A table of beliefs has a row for each subgoal and these columns.
PROPERTIES = ("p_success", "success_cost_m", "exploration_cost_m")
# Sentences print whole percentages and tenths of a metre.
TICKS = np.array([100, 10, 10])
# One unit of change: 10 points of probability count as much as 1 m, as in "slightly".
UNIT = np.array([0.1, 1.0, 1.0])
MAX_COST_M = 200.0
# A flip must win by this much, far above rounding error, so that any exact replay agrees.
_WINNING_MARGIN_M = 1e-3
# Slots, and how many tables of that size are replayed in one call.
_BATCHES = {5: 64, 8: 16, 10: 8, MAX_SUBGOALS: 8}
_costs = Program(expected_costs_of_each, keeps=True, has_small_steps=True)


class WhyNotQuestion(NamedTuple):
    """Why `chosen` and not `queried`? Lengths are in metres; success costs include `goal_m`."""

    beliefs: np.ndarray
    distances: Distances
    goal_m: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    chosen: int
    queried: int

    @property
    def subgoal_count(self) -> int:
        return int(self.distances.valid.sum())


def pose_question(
    properties: np.ndarray,
    distances: Distances,
    why_not: int | None = None,
    *,
    max_cost_m: float = MAX_COST_M,
    least_p: float = 0.0,
) -> WhyNotQuestion:
    """From any estimator's P, R_S and R_E and the distances, all in cells.

    `why_not` defaults to the runner-up. No answer raises a cost beyond `max_cost_m`, or lowers
    a probability below `least_p`, except those of the subgoals that are always planned over.
    """
    spare = MAX_SUBGOALS - len(properties)
    if spare < 0:
        raise PrescaError(f"A question can be about at most {MAX_SUBGOALS} subgoals.")
    robot, goal, pair = (np.pad(np.asarray(x, float) * CELL_M, (0, spare)) for x in distances[:3])
    valid = np.pad(distances.valid, (0, spare))
    beliefs = np.pad(np.asarray(properties, float), ((0, spare), (0, 0))) * [1, CELL_M, CELL_M]
    beliefs[:, SUCCESS_COST] += goal
    lower = np.zeros_like(beliefs)
    lower[ALWAYS_KEPT:, P_SUCCESS], lower[:, SUCCESS_COST] = least_p, goal
    lower = np.where(valid[:, None], np.minimum(lower, beliefs), beliefs)
    upper = np.where(valid[:, None], np.maximum([1, max_cost_m, max_cost_m], beliefs), beliefs)
    in_metres = Distances(robot, np.zeros_like(goal), pair, valid)  # type: ignore[arg-type]
    question = WhyNotQuestion(beliefs, in_metres, goal, lower, upper, 0, 0)

    if question.subgoal_count < 2:
        raise PrescaError("A question needs at least two subgoals.")
    chosen, runner_up = np.argsort(replay(question, beliefs), kind="stable")[:2].tolist()
    others = ", ".join(str(index) for index in range(question.subgoal_count) if index != chosen)
    if why_not == chosen:
        raise PrescaError(f"Subgoal {chosen} is the one that the robot chose. Ask about: {others}.")
    if why_not is not None and not 0 <= why_not < question.subgoal_count:
        raise PrescaError(
            f"There is no Subgoal {why_not} here. The robot chose Subgoal {chosen}; ask about: "
            f"{others}."
        )
    return question._replace(chosen=chosen, queried=runner_up if why_not is None else why_not)


def question_about(
    situation: Situation, why_not: int | None = None, *, max_cost_m: float = MAX_COST_M
) -> WhyNotQuestion:
    """No answer may make a subgoal so unlikely that another takes its place among the twelve."""
    least_p = math.floor(situation.p_left_out * 100 + 1) / 100 if situation.p_left_out >= 0 else 0.0
    return pose_question(
        situation.properties, situation.distances, why_not, max_cost_m=max_cost_m, least_p=least_p
    )


def printed(values: np.ndarray) -> np.ndarray:
    return np.round(values * TICKS) / TICKS


def as_stated(question: WhyNotQuestion, values: np.ndarray) -> np.ndarray:
    """Rounds changed beliefs as a sentence prints them, within bounds; drops invisible changes."""
    before = question.beliefs
    lowest, highest = np.ceil(question.lower * TICKS), np.floor(question.upper * TICKS)
    after = np.clip(np.round(values * TICKS), lowest, highest) / TICKS
    return np.where((after - printed(before)) * (values - before) > 0, after, before)


def size_of(question: WhyNotQuestion, values: np.ndarray) -> np.ndarray:
    """The total change, in units of 10 points or 1 m."""
    return (np.abs(values - question.beliefs) / UNIT).sum(axis=(-2, -1))


def replay(question: WhyNotQuestion, values: np.ndarray) -> np.ndarray:
    """The planner's Q for each first subgoal, under each table of beliefs in `values`."""
    slots = next(slots for slots in _BATCHES if slots >= question.subgoal_count)
    tables = values.reshape(-1, MAX_SUBGOALS, 3)[:, :slots].astype(np.float32)
    batches = np.pad(tables, ((0, -len(tables) % _BATCHES[slots]), (0, 0), (0, 0)))
    distances = jax.device_put(question.distances.first(slots))
    costs = [_costs(batch, distances) for batch in batches.reshape(-1, _BATCHES[slots], slots, 3)]
    return np.concatenate(costs)[: len(tables), : question.subgoal_count].reshape(
        *values.shape[:-2], -1
    )


def deficits(question: WhyNotQuestion, values: np.ndarray) -> np.ndarray:
    """How far the queried subgoal is from beating each of the others; negative once it does."""
    costs = replay(question, values)
    rivals = np.delete(costs, question.queried, axis=-1)
    return costs[..., question.queried, None] - rivals + _WINNING_MARGIN_M


def flips(question: WhyNotQuestion, values: np.ndarray) -> np.ndarray:
    """Whether the planner, believing `values`, picks the queried subgoal."""
    return deficits(question, values).max(axis=-1) < 0
