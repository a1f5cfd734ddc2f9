"""What the commands that run the robot share: which robot, and which map."""

import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import msgspec

from presca_jax.errors import PrescaError
from presca_jax.navigation.episodes.episode import (
    MAX_STEPS,
    DecisionInterval,
    LaserRange,
    Radius,
    RobotConfig,
    SwitchMargin,
    UnknownCost,
)
from presca_jax.navigation.estimators import checkpoint
from presca_jax.navigation.estimators.checkpoint import Checkpoint
from presca_jax.navigation.maps import map_images
from presca_jax.navigation.maps.floors import list_floors
from presca_jax.navigation.maps.grid_map import Frame, GridMap
from presca_jax.navigation.maps.map_files import read_map
from presca_jax.navigation.maps.world import GREEN_PATH, World
from presca_jax.runs.config import ComputeConfig
from presca_jax.runs.navigation import avoided
from presca_jax.runs.navigation.default_checkpoint import Trips, suited_to

_IMAGE = "the map's image"


class RobotRunConfig(ComputeConfig, frozen=True, kw_only=True):
    checkpoint: str = "maze"  # unless it is given, `suited_defaults` replaces it
    resolution: Annotated[float, msgspec.Meta(gt=0)] | None = None
    max_steps: Annotated[int, msgspec.Meta(ge=1, le=MAX_STEPS)] = MAX_STEPS
    # By default, the robot is the one that the checkpoint was trained for.
    laser_range_m: LaserRange | None = None
    decide_every: DecisionInterval | None = None
    radius_m: Radius | None = None
    unknown_cost: UnknownCost | None = None
    switch_m: SwitchMargin | None = None
    prefer: str | None = None
    vocabulary: str | None = None
    allow_unsettled: tuple[str, ...] = ()

    @property
    def generated(self) -> str:
        """The kind of map that it gets if it names none. Only offices have floors to avoid."""
        return "office" if self.prefer else "maze"

    def trips(self) -> Iterable[Trips]:
        return [Trips(self.generated)]

    def suited_defaults(self) -> dict[str, Any]:
        if self.checkpoint != "maze":  # it was given, so no map need be read
            return {}
        return {"checkpoint": suited_to(self.trips(), self.resolution)}


class TaskConfig(RobotRunConfig, frozen=True, kw_only=True):
    map: str
    start: tuple[float, float] | None = None
    goal: tuple[float, float] | None = None
    frame: Frame = "cells"

    def trips(self) -> Iterable[Trips]:
        return [Trips(self.map, tuple(filter(None, (self.start, self.goal))), self.frame)]


def load_robot(config: RobotRunConfig) -> Checkpoint:
    estimator, robot, _ = checkpoint.load_checkpoint(config.checkpoint)
    asked = {name: getattr(config, name) for name in RobotConfig.__struct_fields__}
    changes = {name: value for name, value in asked.items() if value is not None}
    avoid = avoided.load_avoided(config.prefer, config.vocabulary, config.allow_unsettled)
    return Checkpoint(estimator, msgspec.structs.replace(robot, **changes), avoid)


def load_task(config: TaskConfig, robot: Checkpoint) -> tuple[GridMap, World]:
    grid = read_map(config.map, config.resolution, robot.robot.radius_m)
    for role, place in (("start", config.start), ("goal", config.goal)):
        if place and config.frame == "cells" and any(value % 1 for value in place):
            raise PrescaError(
                f"--{role}={place[0]:g},{place[1]:g} is no row and column, which are whole "
                "numbers. For x and y in metres, add --frame=world."
            )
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
    advice = "`maze` follows a green path. For a map without one, use --checkpoint=floors."
    return [*grid.warnings, *[advice] * bool(misplaced)]


def map_inputs(source: str | None) -> dict[str, str | Path | None]:
    """The files whose content makes a map, so that a workdir notices when they change."""
    is_ros = source and Path(source).suffix.lower() in (".yaml", ".yml") and Path(source).is_file()
    return {
        "map": source,
        _IMAGE: map_images.image_of(Path(str(source))) if is_ros else None,
    }


def images_of(folder: str) -> dict[str, str | Path | None]:
    """Those of the ROS maps in a folder, which may lie outside it."""
    found: dict[str, str | Path | None] = {}
    for path in list_floors(Path(folder)) if Path(folder).is_dir() else ():
        with contextlib.suppress(PrescaError):  # the run says why it cannot be read
            found[f"the image of {path.relative_to(folder)}"] = map_inputs(str(path))[_IMAGE]
    return found


def robot_inputs(config: Any) -> dict[str, str | Path | None]:
    concepts = avoided.concept_inputs(config.prefer, config.vocabulary)
    return {
        "checkpoint": checkpoint.locate(config.checkpoint),
        **map_inputs(config.map),
        **concepts,
    }
