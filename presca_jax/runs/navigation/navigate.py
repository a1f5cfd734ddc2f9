"""`presca navigate`: one episode, with its path and an animation."""

from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from presca_jax.navigation.drawing import animation
from presca_jax.navigation.episodes.episode import Driver
from presca_jax.navigation.episodes.outcome import account_for, has_stopped, outcome_of
from presca_jax.navigation.episodes.single import prepare_to_move
from presca_jax.navigation.maps.world import CELL_M
from presca_jax.navigation.planning.planners import PlannerName
from presca_jax.navigation.situation import for_drawing, with_decisions
from presca_jax.nn.cores import other_cores
from presca_jax.progress import progress
from presca_jax.runs import early
from presca_jax.runs.navigation import task
from presca_jax.runs.navigation.default_checkpoint import former_default
from presca_jax.runs.navigation.evaluate import PATHS
from presca_jax.runs.workdir import Job, Result
from presca_jax.storage import files


class NavigateConfig(task.TaskConfig, frozen=True, kw_only=True):
    planner: PlannerName = "learned"
    max_frames: Annotated[int, msgspec.Meta(ge=2, le=1000)] = 80


def navigate(config: NavigateConfig, workdir: Path) -> Result:
    robot = task.load_robot(config)
    grid, world = task.load_task(config, robot)
    frames, choices, metres = animation.Frames(config.max_frames), [], 0
    with progress("Metres travelled") as advance, other_cores(is_pure=True) as submit:
        submit(prepare_to_move, world, Driver.of(config.planner, *robot))
        submit(animation.prepare, world)
        for end, decision in with_decisions(world, robot, config.planner, config.max_steps):
            if np.count_nonzero(end.beliefs.subgoals.valid) > 1:
                choices.append(int(end.step))
            if frames.wants(int(end.step)) or not decision:
                frames.add(for_drawing(end, world, decision))
            advance(-metres + (metres := int(float(end.cost) * CELL_M)))
    figures, path = outcome_of(end, world, robot.avoid)
    figures |= account_for(end, world, robot.avoid, robot.robot.radius_m) if robot.avoid else {}
    path = grid.to_file_cells(path)
    files.write_npz(workdir / "paths.npz", PATHS, {"cells": path, "metres": grid.to_metres(path)})

    warnings = task.warnings_about(config, grid, learned=config.planner == "learned")
    warnings += task.warnings_about_the_robot(config, robot.robot)
    if config.plan and "plan_trust" not in figures and figures["steps"]:
        warnings.append(f"The {config.planner} planner reads no plan. Use --planner=learned.")
    result = (
        figures
        | task.ends_of(config, grid, world)
        | {
            "planner": config.planner,
            "checkpoint": config.checkpoint,
            "reached": figures["outcome"] == "reached",
            "steps_with_a_choice": choices,
            "animation": "episode.gif",
            "warnings": warnings,
        }
    )
    early.answered(summarise(result))
    frames.save(workdir / "episode.gif", with_beliefs=config.planner == "learned")
    return result


def summarise(result: Result) -> str:
    failure = "stopped" if has_stopped(result["outcome"]) else "failed"
    ending = "reached the goal" if result["reached"] else f"{failure} ({result['outcome']})"
    lines = [
        *task.about_the_trip(result),
        f"The {result['planner']} planner {ending} after {result['cost_m']:.2f} m and "
        f"{result['steps']} steps. See {result['animation']}.",
    ]
    if "plan_trust" in result:
        lines.append(
            result["plan_note"] or f"Its trust in the plan ended at {result['plan_trust']:.0%}."
        )
    if "crossed_m" in result:
        lines += result["notes"] or ["By its own judgement, it kept off what it was asked to."]
    if result.get("stopped_for"):
        lines.append(
            "To let it cross where there is no other way, end that clause in `if possible`."
        )
    if result["overflowed"]:
        lines.append("Warning: at times there were more frontiers than there is room for.")
    return "\n".join(lines + [f"Warning: {note}" for note in result["warnings"]])


JOB = Job(
    "navigate",
    NavigateConfig,
    navigate,
    summarise,
    task.robot_inputs,
    former_defaults=former_default,
)
