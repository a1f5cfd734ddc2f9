"""What the commands that run the robot share: which robot, which map, and how a run ended."""

from pathlib import Path
from typing import Annotated, Any

import jax
import msgspec
import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation import checkpoint, map_images
from presca_jax.navigation.checkpoint import Checkpoint
from presca_jax.navigation.episode import (
    MAX_STEPS,
    DecisionInterval,
    LaserRange,
    State,
    Status,
)
from presca_jax.navigation.map_files import read_map
from presca_jax.navigation.maps import Frame, GridMap
from presca_jax.navigation.world import CELL_M, GREEN_PATH, WALL, World
from presca_jax.runs.config import ComputeConfig
from presca_jax.runs.navigation import wishes

_OUTCOMES = {
    Status.RUNNING: "out of steps",
    Status.REACHED: "reached",
    Status.NO_ROUTE: "no route",
    Status.BAD_ESTIMATE: "bad estimate",
}


class RobotRunConfig(ComputeConfig, frozen=True, kw_only=True):
    checkpoint: str = "maze"
    resolution: Annotated[float, msgspec.Meta(gt=0)] | None = None
    max_steps: Annotated[int, msgspec.Meta(ge=1, le=MAX_STEPS)] = MAX_STEPS
    # By default, the robot is the one that the checkpoint was trained for.
    laser_range_m: LaserRange | None = None
    decide_every: DecisionInterval | None = None
    prefer: str | None = None
    vocabulary: str | None = None


class TaskConfig(RobotRunConfig, frozen=True, kw_only=True):
    map: str
    start: tuple[float, float] | None = None
    goal: tuple[float, float] | None = None
    frame: Frame = "cells"


def load_robot(config: RobotRunConfig) -> Checkpoint:
    estimator, robot, _ = checkpoint.load_checkpoint(config.checkpoint)
    asked = {name: getattr(config, name) for name in ("laser_range_m", "decide_every")}
    changes = {name: value for name, value in asked.items() if value is not None}
    avoid = wishes.load_aversion(config.prefer, config.vocabulary)
    return Checkpoint(estimator, msgspec.structs.replace(robot, **changes), avoid)


def load_task(config: TaskConfig) -> tuple[GridMap, World]:
    grid = read_map(config.map, config.resolution)
    if config.start and config.goal:
        return grid, grid.world(config.start, config.goal, config.frame)
    if grid.task and config.frame == "cells":
        return grid, grid.world(config.start or grid.task[0], config.goal or grid.task[1])
    raise PrescaError(
        f"--start and --goal are required. `presca map --map={config.map}` draws the map with "
        "coordinates to choose from."
    )


def warnings_about(config: RobotRunConfig, grid: GridMap, *, learned: bool = True) -> list[str]:
    misplaced = learned and config.checkpoint == "maze" and not (grid.cells == GREEN_PATH).any()
    advice = "`maze` follows a green path. For a map without one, try --checkpoint=building."
    return [*grid.warnings, *[advice] * bool(misplaced)]


def map_inputs(source: str | None) -> dict[str, str | Path | None]:
    """The files whose content makes a map, so that a workdir notices when they change."""
    is_ros = source and Path(source).suffix.lower() in (".yaml", ".yml") and Path(source).is_file()
    return {
        "map": source,
        "the map's image": map_images.image_of(Path(str(source))) if is_ros else None,
    }


def robot_inputs(config: Any) -> dict[str, str | Path | None]:
    concepts = wishes.concept_inputs(config.prefer, config.vocabulary)
    return {
        "checkpoint": checkpoint.locate(config.checkpoint),
        **map_inputs(config.map),
        **concepts,
    }


def outcome_of(state: State, world: World) -> tuple[dict[str, Any], np.ndarray]:
    """A finished run's figures, and its path in the simulator's cells."""
    step, status, cost, overflowed, path = jax.device_get(
        (state.step, state.status, state.cost, state.overflowed, state.path)
    )
    path = path[: step + 1].astype(np.float64)
    return {
        "cost_m": round(float(cost) * CELL_M, 4),
        "outcome": _OUTCOMES[Status(status)],
        "steps": int(step),
        "clearance_m": round(_clearance(np.asarray(world.cells), path) * CELL_M, 3),
        "overflowed": bool(overflowed),
    }, path


def _clearance(cells: np.ndarray, path: np.ndarray, reach: int = 5) -> float:
    """The least distance from a point of the path to a wall cell's centre, up to `reach`."""
    walls = np.pad(cells >= WALL, reach, constant_values=True)
    offsets = np.argwhere(np.ones((2 * reach + 1,) * 2)) - reach
    near = np.round(path).astype(int)[:, None] + offsets
    distance = np.linalg.norm(near - path[:, None], axis=-1)
    return float(
        distance.min(initial=reach, where=walls[near[..., 0] + reach, near[..., 1] + reach])
    )
