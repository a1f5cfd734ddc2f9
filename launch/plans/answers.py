"""Operators' answers on public ROS maps, with each cited reason checked from outside the answer."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np

from launch.plans import outdated
from launch.plans.trips import FLOORS, kept
from presca_jax.explanations import Explanation, explain
from presca_jax.explanations.answer import inputs_of
from presca_jax.explanations.attribution import attribute
from presca_jax.explanations.operator import APART_M
from presca_jax.explanations.reasons import BY_LOOKS_FROM
from presca_jax.navigation import Distances, expected_costs, read_map
from presca_jax.navigation.episodes import episode
from presca_jax.navigation.episodes.trips import trip_with_a_choice
from presca_jax.navigation.maps.grid_map import GridMap
from presca_jax.navigation.maps.world import CELL_M, WALL, nearest_cell
from presca_jax.navigation.planning.beliefs import Beliefs
from presca_jax.navigation.planning.subgoals import robot_field
from presca_jax.navigation.priors.briefing import Briefing
from presca_jax.navigation.sim import fields
from presca_jax.navigation.situation import Situation, decisions, inspect

_MAPS = ("willow", "mit_building31", "nav2_warehouse", "nav2_depot", "mir_maze")
_A_MAP, _A_TRIP, _EVERY = 40, 10, 4


def answers(data: Path, folder: Path) -> list[dict[str, Any]]:
    """Every other trip has a plan."""

    def on(name: str) -> list[dict[str, Any]]:
        grid = read_map(next((data / "ros" / name).rglob("*.yaml")))
        return list(itertools.islice(_asked_on(GridMap(name, grid.simulated)), _A_MAP))

    found = [each for some in kept(folder / "answers.json", on, _MAPS) for each in some]
    cited = [each for each in found if each["kinds"]]
    counts = {
        "Answers": len(found),
        "About a way 5 m or more apart": sum(each["apart_m"] >= APART_M for each in found),
        "Nearer, and say so": sum(
            e["apart_m"] < APART_M and "same way" in e["text"] for e in found
        ),
        "Say that the two are tied": sum("all but tied" in each["text"] for each in found),
        "Cite reasons": len(cited),
        "Whose reasons pass the check": sum(each["passes"] for each in cited),
        **{
            f"Cite: {kind}": sum(kind in each["kinds"] for each in cited)
            for kind in ("plan", "appearance", "distance")
        },
        "Attribution passes the deletion test": sum(each["heat"] for each in found),
    }
    return [{"Of the answers": name, "Count": count} for name, count in counts.items()]


def _asked_on(grid: GridMap) -> Iterator[dict[str, Any]]:
    for seed in itertools.count():
        world = grid.world(*trip_with_a_choice(grid, seed))
        if seed % 2:
            plan = outdated.for_scoring(grid.cells >= WALL, np.random.default_rng(seed))
            world = world._replace(briefing=Briefing.on(grid, GridMap("", np.uint8(WALL) * plan)))
        states = itertools.islice(decisions(world, FLOORS), 0, None, _EVERY)
        with_a_choice = (each for each in states if np.sum(each.beliefs.subgoals.valid) > 1)
        for state in itertools.islice(with_a_choice, _A_TRIP):
            situation = inspect(state, world)
            answer = explain(situation, mode="minimal", form="operator")
            assert answer.account
            pair = situation.views.subgoal[
                np.array([answer.question.chosen, answer.question.queried])
            ]
            inputs = jax.device_get(inputs_of(FLOORS.estimator.config, world, situation.views))
            view = jax.tree.map(lambda leaf, at=answer.question.queried: leaf[at], inputs)
            kinds = [reason.kind for reason in answer.account.reasons]
            yield {
                "text": answer.text,
                "kinds": kinds,
                "apart_m": CELL_M * float(np.linalg.norm(pair[0] - pair[1])),
                "passes": _lead_without(kinds, answer, state, situation) <= 0.02,
                "heat": attribute(FLOORS.estimator, view).passes,
            }


def _lead_without(
    kinds: list[Any], answer: Explanation, state: episode.EpisodeState, situation: Situation
) -> float:
    """In cells. Without the plan, the episode is resumed by a robot that has none."""
    chosen, queried = answer.question.chosen, answer.question.queried
    properties, distances = situation.properties, situation.distances
    if "plan" in kinds:
        unaided = episode.reconsider(state._replace(advice=None))
        again = next(decisions(situation.world.bare, FLOORS, start=unaided))
        properties, distances = _in_slots(again, situation)
    properties, (robot, goal, pair, valid) = np.array(properties), map(np.array, distances)
    is_by_distance = situation.trust < BY_LOOKS_FROM and (
        "plan" in kinds or situation.has_own_beliefs
    )
    if "appearance" in kinds or ("distance" in kinds and is_by_distance):
        properties[queried] = properties[chosen]
    if "distance" in kinds:
        between = pair[chosen, queried]
        robot[queried], goal[queried] = robot[chosen], goal[chosen]
        pair[queried] = pair[:, queried] = pair[chosen].copy()
        pair[chosen, queried] = pair[queried, chosen] = between
    costs = _costs(properties, Distances(robot, goal, pair, valid))  # type: ignore[arg-type]
    return float(costs[queried] - costs[chosen])


def _in_slots(state: episode.EpisodeState, situation: Situation) -> tuple[Any, Distances]:
    known_space = fields.halve(
        robot_field(state.revealed, nearest_cell(state.position)) < fields.far()
    )
    which: Any = situation.slots
    return state.beliefs.properties[which], _distances(state.beliefs, which, known_space)


_costs, _distances = jax.jit(expected_costs), jax.jit(Beliefs.distances)
