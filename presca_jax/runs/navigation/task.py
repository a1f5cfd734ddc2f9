"""What the commands that run the robot share: which robot, and which map."""

import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.episodes.corrections import corrections_of
from presca_jax.navigation.episodes.episode import (
    MAX_STEPS,
    DecisionInterval,
    LaserRange,
    Radius,
    RobotConfig,
    SwitchMargin,
    UnknownCost,
)
from presca_jax.navigation.episodes.trips import trip_with_a_choice
from presca_jax.navigation.estimators import checkpoint
from presca_jax.navigation.estimators.checkpoint import Checkpoint
from presca_jax.navigation.maps import map_images
from presca_jax.navigation.maps.floors import list_floors
from presca_jax.navigation.maps.grid_map import Frame, GridMap
from presca_jax.navigation.maps.map_files import generated_kind, read_map, read_plan
from presca_jax.navigation.maps.world import GREEN_PATH, World
from presca_jax.runs.config import ComputeConfig
from presca_jax.runs.navigation import avoided
from presca_jax.runs.navigation.default_checkpoint import Trips, suited_to
from presca_jax.runs.workdir import Result

_IMAGE = "the map's image"


class RobotRunConfig(ComputeConfig, frozen=True, kw_only=True):
    checkpoint: str = "maze"  # unless it is given, `suited_defaults` replaces it
    resolution: Annotated[float, msgspec.Meta(gt=0)] | None = None
    max_steps: Annotated[int, msgspec.Meta(ge=1, le=MAX_STEPS)] = MAX_STEPS
    # Whose laser and size the robot has, but for those below. Unless it is given, it is "map".
    robot: Literal["map", "checkpoint"] = "checkpoint"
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
            return {"robot": "map"}
        suited = suited_to(self.trips(), self.resolution)
        # In a maze the two robots are one, and the run keeps the name that it always had.
        return {"checkpoint": suited} | ({} if suited == "maze" else {"robot": "map"})


class TaskConfig(RobotRunConfig, frozen=True, kw_only=True):
    map: str
    start: tuple[float, float] | None = None
    goal: tuple[float, float] | None = None
    frame: Frame = "cells"
    plan: str | None = None

    def trips(self) -> Iterable[Trips]:
        return [Trips(self.map, tuple(filter(None, (self.start, self.goal))), self.frame)]


def load_robot(config: RobotRunConfig, suited: str | None = None) -> Checkpoint:
    """The map's robot is that of the checkpoint `suited` to it. One with corrections keeps its own,
    whose very steps they are tied to."""
    estimator, robot, _ = checkpoint.load_checkpoint(config.checkpoint)
    if config.robot == "map" and not corrections_of(robot):
        robot = checkpoint.robot_of(suited or suited_to(config.trips(), config.resolution))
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
    briefing = briefing_for(grid, config.plan)
    if config.start and config.goal:
        world = grid.world(config.start, config.goal, config.frame)
    elif not (config.start or config.goal):
        world = grid.world(*trip_with_a_choice(grid, config.seed))
    elif grid.task and config.frame == "cells":
        world = grid.world(config.start or grid.task[0], config.goal or grid.task[1])
    else:
        raise PrescaError(
            "Give both --start and --goal, or neither to have a trip picked. "
            f"`presca map --map={config.map}` draws the map with coordinates to choose from."
        )
    return grid, world._replace(briefing=briefing)


def briefing_for(grid: GridMap, plan: str | None) -> Any:
    if not plan:
        return None
    from presca_jax.navigation.priors.briefing import Briefing  # it loads OpenCV

    return Briefing.on(grid, read_plan(plan, like=grid))


def ends_of(config: TaskConfig, grid: GridMap, world: World) -> Result:
    """As --start and --goal take them, and whether the command picked them."""
    cells = grid.to_file_cells(np.array([world.start, world.goal])).round().astype(int).tolist()
    is_picked = not (config.start or config.goal or grid.task)
    return {"start_cell": cells[0], "goal_cell": cells[1], "is_trip_picked": is_picked}


def about_the_trip(result: Result) -> list[str]:
    """Lines for a summary."""
    if not result.get("is_trip_picked"):
        return []
    start, goal = ("{},{}".format(*result[key]) for key in ("start_cell", "goal_cell"))
    return [f"It picked the trip --start={start} --goal={goal}. Another --seed picks another."]


def warnings_about(config: RobotRunConfig, grid: GridMap, *, learned: bool = True) -> list[str]:
    misplaced = learned and config.checkpoint == "maze" and not (grid.cells == GREEN_PATH).any()
    advice = "`maze` follows a green path. For a map without one, use --checkpoint=floors."
    return [*grid.warnings, *[advice] * bool(misplaced)]


def warnings_about_the_robot(config: RobotRunConfig, robot: RobotConfig) -> list[str]:
    """A user who trained for a robot of their own may expect it to drive."""
    if checkpoint.is_released(checkpoint.locate(config.checkpoint)):  # they name no robot
        return []
    own = checkpoint.robot_of(config.checkpoint)
    differing = [
        f"{name} is {getattr(robot, name):g}, and not {getattr(own, name):g} as in training"
        for name in ("radius_m", "laser_range_m")
        if getattr(config, name) is None and getattr(robot, name) != getattr(own, name)
    ]
    remedy = "All checkpoints drive one robot on a map. For this one's own, add --robot=checkpoint."
    return [f"{'; '.join(differing)}. {remedy}"] if differing else []


def map_inputs(source: str | None) -> dict[str, str | Path | None]:
    """The files whose content makes a map, so that a workdir notices when they change."""
    is_ros = source and Path(source).suffix.lower() in (".yaml", ".yml") and Path(source).is_file()
    return {
        "map": source,
        _IMAGE: map_images.image_of(Path(str(source))) if is_ros else None,
    }


def plan_inputs(plan: str | None) -> dict[str, str | Path | None]:
    if plan and not (generated_kind(plan) or Path(plan).exists()):
        raise PrescaError(f"The plan {plan} does not exist.")
    found = map_inputs(plan)
    return {"plan": plan, "the plan's image": found[_IMAGE]}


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
        **plan_inputs(getattr(config, "plan", None)),
        **concepts,
    }
