"""Many episodes at once, for an accelerator: vmapped lanes, each refilled when its run ends."""

import collections
import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from presca_jax.navigation import episode
from presca_jax.navigation.checkpoint import Checkpoint
from presca_jax.navigation.decision import PlannerName
from presca_jax.navigation.episode import RobotConfig, State, Status
from presca_jax.navigation.world import World

_STRETCH_STEPS, _LANE_CELLS = 24, 1 << 24


def default_lanes() -> int:
    """On a CPU, uneven episodes cost twice as much vmapped as one to a thread."""
    return 1 if jax.default_backend() == "cpu" else 512


def run_episodes(
    worlds: Sequence[World], robot: Checkpoint, planner: PlannerName, max_steps: int, lanes: int
) -> list[State]:
    """The end of an episode in each world, as `run_episode` gives it."""
    if lanes == 1:
        options: Any = {"planner": planner, "robot": robot.robot, "avoid": robot.avoid}
        return [
            episode.run_episode(world, robot.estimator, max_steps=max_steps, **options)
            for world in worlds
        ]
    by_shape = collections.defaultdict(list)
    for index, world in enumerate(worlds):
        by_shape[world.cells.shape].append(index)
    ends: dict[int, State] = {}
    for (rows, cols), indices in by_shape.items():
        count = max(1, min(lanes, len(indices), _LANE_CELLS // (rows * cols)))
        found = _run_in_lanes([worlds[i] for i in indices], robot, planner, max_steps, count)
        ends.update(zip(indices, found, strict=True))
    return [ends[index] for index in range(len(worlds))]


def _run_in_lanes(
    worlds: Sequence[World], robot: Checkpoint, planner: PlannerName, max_steps: int, count: int
) -> list[State]:
    estimator = robot.estimator if planner == "learned" else None

    def fresh(index: int) -> tuple[State, World]:
        network = estimator and estimator.config
        start = episode.begin(worlds[index], robot.avoid, robot=robot.robot, network=network)
        return start, worlds[index]

    lanes = jax.tree.map(lambda *parts: jax.numpy.stack(parts), *map(fresh, range(count)))
    held, waiting = dict(enumerate(range(count))), iter(range(count, len(worlds)))
    ends: dict[int, State] = {}
    while held:
        states = _stretch(*lanes, estimator, robot.avoid, max_steps, planner, robot.robot)
        lanes = (states, lanes[1])
        status, step = jax.device_get((states.status, states.step))
        is_over = (status != Status.RUNNING) | (step >= max_steps)
        for lane in set(np.flatnonzero(is_over).tolist()) & set(held):
            ends[held.pop(lane)] = jax.device_get(_pick(lanes[0], lane))
            if (index := next(waiting, None)) is not None:
                held[lane], lanes = index, _put(lanes, lane, fresh(index))
    return [ends[index] for index in range(len(worlds))]


@functools.partial(jax.jit, static_argnums=(5, 6))
def _stretch(
    states: State,
    worlds: World,
    estimator: Any,
    avoid: Any,
    max_steps: int,
    planner: PlannerName,
    robot: RobotConfig,
) -> State:
    def advance(state: State, world: World) -> State:
        until = jax.numpy.minimum(state.step + _STRETCH_STEPS, max_steps)
        return episode.advance(state, world, estimator, until, avoid, planner=planner, robot=robot)

    return jax.vmap(advance)(states, worlds)


@jax.jit
def _pick(states: State, lane: int) -> State:
    return jax.tree.map(lambda leaf: leaf[lane], states)


@functools.partial(jax.jit, donate_argnums=0)
def _put(lanes: Any, lane: int, new: Any) -> Any:
    return jax.tree.map(lambda leaf, one: leaf.at[lane].set(one), lanes, new)
