"""The robot's programs on the accelerator path: episodes, data, training and explanations."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np

from launch.h100 import step
from launch.h100.compiler import in_lanes, lower
from launch.h100.program import Program
from presca_jax.explanations import answer, batching, descent, intervention, question, reference_set
from presca_jax.navigation import load_checkpoint
from presca_jax.navigation.episodes import episode_batch
from presca_jax.navigation.episodes.episode_batch import Driver
from presca_jax.navigation.estimators.panorama_network import new_estimator
from presca_jax.navigation.maps.maze import numbered_maze
from presca_jax.navigation.maps.pieces import PIECE_CELLS
from presca_jax.navigation.maps.world import make_world
from presca_jax.navigation.planning import windows
from presca_jax.navigation.planning.beliefs import no_beliefs
from presca_jax.navigation.planning.decision import Commitment
from presca_jax.navigation.planning.ordering import MAX_SUBGOALS, Distances
from presca_jax.navigation.planning.planners import PlannerName, make_planner
from presca_jax.navigation.planning.prior import unused_prior
from presca_jax.navigation.terrain.avoidance import AvoidedTerrain
from presca_jax.navigation.terrain.floor_env import KnownFloor
from presca_jax.navigation.training import store, trainer
from presca_jax.navigation.training.panorama import experience, objective
from presca_jax.navigation.training.run import RunState
from presca_jax.nn.accelerator import REPEATABLE
from presca_jax.runs.api import merge_settings
from presca_jax.runs.config import build
from presca_jax.runs.navigation.train import TrainConfig

_MAZE, _OFFICE, _BUILDING = (144, 192), (384, 384), (1216, 1216)
_QUESTIONS = 256


def _driver(name: str, planner: PlannerName, avoid: AvoidedTerrain | None = None) -> Driver:
    return Driver.of(planner, *load_checkpoint(name)[:2], avoid)


def _collector() -> Driver:
    estimator, robot, _ = load_checkpoint("building")
    return experience.driver_of(None, robot, estimator.config.map_side)


def _batch(driver: Driver, shape: tuple[int, int], lanes: int, with_known_map: bool) -> Any:
    world = make_world(np.zeros(shape, np.uint8), (9, 9), (99, 99))
    return episode_batch.empty_batch.eval_shape(world, driver, with_known_map, lanes)


def _episodes(
    name: str, driver: Callable[[], Driver], shape: tuple[int, int], lanes: int, most_gb: float
) -> Program:
    def lowered() -> jax.stages.Lowered:
        batch = _batch(driver(), shape, lanes, driver().planner != "learned")
        return lower(episode_batch.advance_lanes, batch, np.zeros(lanes, np.int32), 0, 32, driver())

    budget_gb = min(most_gb, _reserved_gb(shape, lanes))
    return Program(f"{name}: {lanes:,} lanes", lowered, budget_gb, is_a_loop=True, is_exact=True)


def _reserved_gb(shape: tuple[int, int], lanes: int) -> float:
    """What `run_episodes` counts on when it splits a batch."""
    return lanes * episode_batch.lane_bytes(shape) / 1e9


def _exchange() -> jax.stages.Lowered:
    driver = _driver("building", "oracle")
    batch = _batch(driver, _BUILDING, 256, True)
    worlds = jax.tree.map(lambda x: x.update(shape=(32, *x.shape[1:])), batch.worlds)
    return lower(episode_batch.exchange, batch, np.zeros(32, np.int32), worlds, driver)


def _records(recorder: Any, driver: Driver, shape: tuple[int, int]) -> jax.stages.Lowered:
    batch = _batch(driver, shape, 512, recorder.needs_known_map)
    return lower(episode_batch.record_lanes, recorder.record, batch, np.ones(512, bool))


def _decision_by_a_plan() -> jax.stages.Lowered:
    estimator, robot, _ = load_checkpoint("floors")
    world = make_world(np.zeros(_OFFICE, np.uint8), (9, 9), (99, 99))
    state = jax.eval_shape(Driver.of("learned", estimator, robot).begin, world)
    planner, window = make_planner("learned", estimator, world.cells), windows.whole(_OFFICE)
    given = state.revealed, state.position, world.goal, Commitment(state.beliefs, True, 1.0)
    told = window.mask_of(None), unused_prior(_OFFICE)
    return lower(windows.decide_in_window, window.corner, planner, *given, *told)


def _training() -> jax.stages.Lowered:
    path = Path(__file__).parents[2] / "configs" / "maze_paper.toml"
    config, world = build(TrainConfig, merge_settings("train", path, {})), numbered_maze("h100", 0)
    data = store.stack(dict(experience.collect({0: world}, None, config.robot, 6))[0])
    estimator = new_estimator.eval_shape(config.network, jax.random.key(0))
    moments = jax.eval_shape(objective.make_optimiser(config.recipe).init, estimator.params)
    maps = in_lanes(objective.Maps(world.cells, world.goal), config.data.episodes)
    return lower(
        jax.jit(trainer.train_step, compiler_options=REPEATABLE),
        RunState(estimator, moments, np.int32(0)),
        objective.draw_batch(data, config.recipe, 0, 0),
        objective.PanoramaObjective(maps, config.recipe, config.properties),
    )


@functools.cache
def _asked() -> tuple[Any, Any, Any]:
    estimator, count = load_checkpoint("building").estimator, MAX_SUBGOALS
    views = no_beliefs(count, estimator.config).views
    inputs = answer.inputs_of(estimator.config, numbered_maze("h100", 0), views)
    parts: Any = np.arange(count), np.ones(count), np.ones((count, count)), np.ones(count, bool)
    return estimator, inputs, question.pose_question(np.full((count, 3), 0.5), Distances(*parts))


def _explaining(stage: Callable[..., Any]) -> jax.stages.Lowered:
    estimator, inputs, asked = _asked()
    start, mask = descent.begin(estimator, inputs, asked), np.ones((MAX_SUBGOALS, 3), bool)
    rest: dict[Any, Any] = {
        descent.importance: (start,),
        descent.descend: (start, mask, mask, 0.1, 80),
    }
    calls = in_lanes((inputs, asked, *rest.get(stage, ())), _QUESTIONS)
    return lower(batching.together, stage, estimator, np.ones(_QUESTIONS, bool), calls)


def _replay() -> jax.stages.Lowered:
    tables = np.zeros((4, MAX_SUBGOALS, 3), np.float32)
    return lower(question._costs, tables, _asked()[2].distances)


def _correction() -> jax.stages.Lowered:
    estimator, inputs, asked = _asked()
    features = jax.eval_shape(estimator.encode, inputs)
    anchors = features.update(shape=(4096, features.shape[1]))
    return lower(intervention._fit, estimator, features, asked, asked.beliefs, anchors, 1.0)


STEP = Program("Mazes, learned, plain `vmap`: 4,096 lanes", step.lower, 8, True, is_exact=True)


def programs() -> Iterator[Program]:
    def avoiding_carpet() -> Driver:
        carpet = AvoidedTerrain((KnownFloor.named("on_carpet"),), ("on_carpet",))
        return _driver("building", "learned", carpet)

    yield STEP
    for planner in ("learned", "optimistic", "oracle"):
        driver = functools.partial(_driver, "maze", planner)
        yield _episodes(f"Mazes, {planner}", driver, _MAZE, 4096, 8)
    building = functools.partial(_driver, "building", "learned")
    yield _episodes("Buildings of 122 m, learned", building, _BUILDING, 256, 40)
    yield _episodes("Offices, avoiding carpet", avoiding_carpet, _OFFICE, 1024, 40)
    yield Program("Refilling 32 of 256 building lanes", _exchange, _reserved_gb(_BUILDING, 256))
    yield _episodes("Data collection, driving", _collector, PIECE_CELLS, 512, 40)
    yield Program(
        "Data collection, labelling: 512 lanes",
        lambda: _records(experience.recorder(6, 2), _collector(), PIECE_CELLS),
        _reserved_gb(PIECE_CELLS, 512),
        is_exact=True,
    )
    yield Program("A decision with a floor plan", _decision_by_a_plan, 0.1)
    yield Program("Training at the paper's size: a step", _training, 4)
    budget_gb = (
        _QUESTIONS * answer.question_bytes(load_checkpoint("building").estimator.config) / 1e9
    )
    stages = {
        "beliefs": descent.begin,
        "importance": descent.importance,
        "descent": descent.descend,
    }
    for name, stage in stages.items():
        lowered = functools.partial(_explaining, stage)
        yield Program(f"256 explanations: {name}", lowered, budget_gb, is_exact=True)
    yield Program("An explanation's replay", _replay, 0.1, is_exact=True)
    yield Program(
        "An intervention's anchors: 512 lanes",
        lambda: _records(reference_set.RECORDER, building(), _OFFICE),
        _reserved_gb(_OFFICE, 512),
    )
    yield Program("An intervention's fit", _correction, 1, is_a_loop=True, is_exact=True)
