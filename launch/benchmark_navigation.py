"""The robot's CPU time, in units of one scikit-image distance field timed in the same run."""

import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import msgspec
import numpy as np
from absl import flags

import presca_jax
from presca_jax.explanations import answer, descent
from presca_jax.explanations.question import question_about
from presca_jax.navigation import Checkpoint, load_checkpoint, read_map, run_episode
from presca_jax.navigation.estimators.panorama_network import NetworkEstimator
from presca_jax.navigation.maps.episode_files import read_episodes
from presca_jax.navigation.maps.flooring import floored_office
from presca_jax.navigation.maps.maze import numbered_maze
from presca_jax.navigation.maps.office import numbered_office
from presca_jax.navigation.maps.world import CELL_M, World
from presca_jax.navigation.situation import decisions, inspect
from presca_jax.navigation.terrain.avoidance import AvoidedTerrain
from presca_jax.navigation.training import store, trainer
from presca_jax.navigation.training.panorama import experience, objective
from presca_jax.navigation.training.run import RunState
from presca_jax.runs.navigation.avoided import load_avoided

_RECORDED = {"maze": 71, "building": 191, "training": 95, "descent": 34}
"""Recorded once, not timed in this run: the paper's code, in the same units.

The source is RAIL-group/xai-nav-under-uncertainty-neurips2021, run without Unity on one core of
a machine where the unit took 8.2 ms. Training and descent are with the paper's full-size network.
"""


def _cpu_seconds(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The CPU time of all threads for one call, after a first call that compiles."""
    jax.block_until_ready(work())
    began = time.process_time()
    for _ in range(repeats):
        result = jax.block_until_ready(work())
    return (time.process_time() - began) / repeats, result


def unit_seconds() -> float:
    from skimage.graph import MCP_Geometric

    def field() -> None:
        MCP_Geometric(np.ones((144, 188)), fully_connected=True).find_costs([(70, 90)])

    return _cpu_seconds(field, 40)[0]


def _per_metre(worlds: list[World], robot: Checkpoint, planner: Any = "learned") -> float:
    seconds, costs = _cpu_seconds(
        lambda: [
            run_episode(
                world, robot.estimator, planner=planner, robot=robot.robot, avoid=robot.avoid
            ).cost
            for world in worlds
        ]
    )
    return seconds / (float(np.sum(costs)) * CELL_M)


def _per_comparison(worlds: list[World], robot: Checkpoint) -> float:
    runs = dict(experience.collect(dict(enumerate(worlds[:5])), None, robot.robot, 6)).values()
    data = store.stack([one for run in runs for one in run if one.distances.valid.all()])
    recipe, estimator = objective.Recipe(), robot.estimator
    assert isinstance(estimator, NetworkEstimator)
    optimiser = objective.make_optimiser(recipe)
    learner = RunState(estimator, optimiser.init(estimator.params), np.int32(0))
    stacked = jax.tree.map(lambda *parts: jax.numpy.stack(parts), *worlds)
    losses = objective.PanoramaObjective(objective.Maps(stacked.cells, stacked.goal), recipe, 4)
    step = jax.jit(trainer.train_step)
    seconds, _ = _cpu_seconds(
        lambda: step(learner, objective.draw_batch(data, recipe, 0, 0), losses), repeats=20
    )
    return seconds / recipe.batch


def _per_descent_step(worlds: list[World], robot: Checkpoint) -> float:
    """Through every property of six subgoals, which is the dearest kind of step."""
    world, state = next(
        (world, state)
        for world in worlds
        for state in decisions(world, robot)
        if np.sum(state.beliefs.subgoals.valid) == 6
    )
    situation, estimator = inspect(state, world), robot.estimator
    question = question_about(situation)
    inputs = answer.inputs_of(estimator.config, world, situation.views)
    mask = np.repeat(question.distances.valid[:, None], 3, axis=1)
    start = descent.begin(estimator, inputs, question)
    seconds, (_, steps) = _cpu_seconds(
        lambda: descent.descend(estimator, inputs, question, start, mask, mask, 50.0, 80), 3
    )
    return seconds / int(steps)


def _taught_carpet() -> AvoidedTerrain | None:
    with tempfile.TemporaryDirectory() as folder:
        settings: Any = {"env": "office", "prefer": "avoid on_carpet", "agent": {"episodes": 1}}
        presca_jax.run("teach", workdir=folder, **settings)
        return load_avoided(settings["prefer"], folder)


def _real_floors(robot: Checkpoint) -> list[tuple[str, float, Any]]:
    """Every twentieth of the paper's episodes, if `--data` has them."""
    if not (data := flags.FLAGS.data):
        return []
    rows = read_episodes(Path(data, "buildings", "episodes.csv"))[::20]
    worlds = [read_map(row.map_source()).world(*row.task()) for row in rows]
    seconds = _per_metre(worlds, robot)
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return [
        (f"a metre of the paper's buildings, in {peak_gb:.1f} GB", seconds, _RECORDED["building"]),
        ("the same, with floors", _per_metre(worlds, load_checkpoint("floors")), ""),
    ]


def measure() -> list[dict[str, Any]]:
    robot, unit = load_checkpoint("maze"), unit_seconds()
    mazes = [numbered_maze("benchmark", index) for index in range(20)]
    eager = robot._replace(robot=msgspec.structs.replace(robot.robot, decide_every=1))
    building = load_checkpoint("building")
    offices = [numbered_office("benchmark", index) for index in range(5)]
    floored = [floored_office("benchmark", index) for index in range(5)]
    taught = _taught_carpet()
    timed = [
        ("the unit", unit, ""),
        ("a metre of maze, learned", _per_metre(mazes, robot), _RECORDED["maze"]),
        ("the same, deciding at every step", _per_metre(mazes, eager), _RECORDED["maze"]),
        ("a metre of maze, optimistic", _per_metre(mazes, robot, "optimistic"), ""),
        *_real_floors(building),
        ("a metre of a 38 m office, learned", _per_metre(offices, building), ""),
        ("the same, with floors laid", _per_metre(floored, building), ""),
        ("the same, avoiding carpet", _per_metre(floored, building._replace(avoid=taught)), ""),
        (
            "training, for each comparison of six subgoals",
            _per_comparison(mazes, robot),
            _RECORDED["training"],
        ),
        (
            "a descent step of an explanation, six subgoals",
            _per_descent_step(mazes, robot),
            _RECORDED["descent"],
        ),
    ]
    return [
        {
            "work": work,
            "CPU ms": round(1e3 * seconds, 1),
            "units": round(seconds / unit, 2),
            "the paper's code, units (recorded, not timed here)": released,
        }
        for work, seconds, released in timed
    ]
