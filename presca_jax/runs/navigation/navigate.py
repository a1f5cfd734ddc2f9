"""`presca navigate`: one episode, with its path and an animation."""

from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from presca_jax.navigation.episodes.episode import run_episode
from presca_jax.navigation.episodes.outcome import account_for, outcome_of
from presca_jax.navigation.planning.decision import PlannerName
from presca_jax.navigation.situation import Situation, decisions, inspect
from presca_jax.runs.navigation import task
from presca_jax.runs.navigation.evaluate import PATHS
from presca_jax.runs.workdir import Job, Result
from presca_jax.storage import files


class NavigateConfig(task.TaskConfig, frozen=True, kw_only=True):
    planner: PlannerName = "learned"
    max_frames: Annotated[int, msgspec.Meta(ge=2, le=1000)] = 80


def navigate(config: NavigateConfig, workdir: Path) -> Result:
    from presca_jax.navigation.drawing.animation import animate

    robot = task.load_robot(config)
    grid, world = task.load_task(config)
    end = run_episode(
        world,
        robot.estimator,
        planner=config.planner,
        robot=robot.robot,
        max_steps=config.max_steps,
        avoid=robot.avoid,
    )
    figures, path = outcome_of(end, world)
    figures |= account_for(end, world, robot.avoid) if robot.avoid else {}
    path = grid.to_file_cells(path)
    files.write_npz(workdir / "paths.npz", PATHS, {"cells": path, "metres": grid.to_metres(path)})

    # The episode is replayed for its frames, now that it is known how far apart they must be.
    spacing, choices = max(figures["steps"], 1) / (config.max_frames - 1), []
    shown: list[Situation] = []
    for state in decisions(world, robot, config.planner, config.max_steps):
        step = int(state.step)
        if np.count_nonzero(state.beliefs.subgoals.valid) > 1:
            choices.append(step)
        if step >= spacing * len(shown) or step == figures["steps"]:
            shown.append(inspect(state, world))
    animate(workdir / "episode.gif", shown, with_beliefs=config.planner == "learned")
    return figures | {
        "planner": config.planner,
        "reached": figures["outcome"] == "reached",
        "steps_with_a_choice": choices,
        "animation": "episode.gif",
        "warnings": task.warnings_about(config, grid, learned=config.planner == "learned"),
    }


def summarise(result: Result) -> str:
    ending = "reached the goal" if result["reached"] else f"failed ({result['outcome']})"
    lines = [
        f"The {result['planner']} planner {ending} after {result['cost_m']:.2f} m and "
        f"{result['steps']} steps. See {result['animation']}."
    ]
    if "crossed_m" in result:
        lines += result["notes"] or ["By its own judgement, it kept off what it was asked to."]
    if result["overflowed"]:
        lines.append("Warning: at times there were more frontiers than there is room for.")
    return "\n".join(lines + [f"Warning: {note}" for note in result["warnings"]])


JOB = Job("navigate", NavigateConfig, navigate, summarise, task.robot_inputs)
