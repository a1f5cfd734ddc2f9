"""What batching costs on a CPU, in CPU time: the same work side by side, and one at a time."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
from absl import flags

from launch.explanations import questions
from presca_jax.explanations import explain_many
from presca_jax.navigation import load_checkpoint, read_map, run_episode
from presca_jax.navigation.episodes.episode import MAX_STEPS
from presca_jax.navigation.episodes.episode_batch import Driver, run_episodes
from presca_jax.navigation.maps.episode_files import read_episodes
from presca_jax.navigation.maps.maze import numbered_maze
from presca_jax.navigation.maps.world import World

_LANES = 8


def _compare(work: str, alone: Callable[[], Any], batched: Callable[[], Any]) -> dict[str, Any]:
    """The lesser of two turns each, after one that compiles. Each returns figures to compare."""
    seconds, found = np.zeros((3, 2)), {}
    for turn, side in np.ndindex(seconds.shape):
        began = time.process_time()
        found[side] = np.asarray((alone, batched)[side]())
        seconds[turn, side] = time.process_time() - began
    one, many = seconds[1:].min(axis=0)
    return {
        "work": work,
        "one at a time, s": round(one, 1),
        "batched, s": round(many, 1),
        "ratio": round(many / one, 2),
        "same result": f"{np.sum(found[0] == found[1])} of {len(found[0])}",
    }


def _refilled(work: str, worlds: list[World], name: str) -> dict[str, Any]:
    driver = Driver.of("learned", *load_checkpoint(name))

    def costs(lanes: int) -> list[float]:
        runs = sorted(run_episodes(worlds, driver, MAX_STEPS, lanes))
        return [float(run.end.cost) for run in runs]

    return _compare(work, lambda: costs(1), lambda: costs(_LANES))


def measure() -> list[dict[str, Any]]:
    robot, mazes = load_checkpoint("maze"), [numbered_maze("benchmark", n) for n in range(64)]
    stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *mazes)

    def cost(world: World) -> Any:
        return run_episode(world, robot.estimator, robot=robot.robot).cost

    mapped, vmapped = jax.jit(lambda worlds: jax.lax.map(cost, worlds)), jax.jit(jax.vmap(cost))
    situations, why_not = zip(*questions(robot, 64), strict=True)

    def texts(lanes: int) -> list[str]:
        return [e.text for e in explain_many(situations, robot.estimator, why_not, lanes=lanes)]

    rows = [
        _compare("64 mazes: `lax.map`, `vmap`", lambda: mapped(stacked), lambda: vmapped(stacked)),
        _refilled(f"64 mazes, in {_LANES} refilled lanes", mazes, "maze"),
        _compare("64 explanations", lambda: texts(1), lambda: texts(64)),
    ]
    if data := flags.FLAGS.data:
        listed = read_episodes(Path(data, "buildings", "episodes.csv"))[::20]
        worlds = [read_map(row.map_source()).world(*row.task()) for row in listed]
        rows.append(_refilled("Every twentieth building episode", worlds, "building"))
    return rows
