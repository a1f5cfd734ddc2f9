"""`presca explain`: why the robot chose one subgoal and not another, in words and a picture."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Literal

import jax
import msgspec
import numpy as np

from presca_jax.explanations import answer
from presca_jax.explanations.attribution import Baseline, attribute
from presca_jax.explanations.detour import Detour, detour
from presca_jax.explanations.figure import draw_detour, draw_explanation
from presca_jax.explanations.question import MAX_COST_M, PROPERTIES, question_about
from presca_jax.navigation.checkpoint import Checkpoint
from presca_jax.navigation.maps import GridMap
from presca_jax.navigation.situation import Situation, decisions, inspect
from presca_jax.runs.navigation import task
from presca_jax.runs.workdir import Job, Result
from presca_jax.storage import files

ATTRIBUTIONS = files.Format("pixel attributions")


class ExplainConfig(task.TaskConfig, frozen=True, kw_only=True):
    step: Annotated[int, msgspec.Meta(ge=0)] = 0
    why_not: int | None = None
    properties: Annotated[int, msgspec.Meta(ge=1)] | Literal["all"] = 4
    mode: answer.Mode = "gradient"
    form: answer.Form = "full"
    baseline: Baseline = "grey"
    max_cost_m: Annotated[float, msgspec.Meta(ge=0, le=1000)] = MAX_COST_M


def ask(
    config: ExplainConfig, workdir: Path
) -> tuple[Checkpoint, Situation, answer.Explanation, Result]:
    """Answers the question, and draws the answer into the workdir."""
    robot = task.load_robot(config)
    grid, world = task.load_task(config)
    situation = answer.situation_at(world, robot, config.step, config.max_steps)
    question_about(situation, config.why_not)  # a bad question is refused before the work begins
    inputs = jax.device_get(answer.inputs_of(robot.estimator.config, world, situation.views))
    count, images = situation.subgoal_count, inputs.image[: situation.subgoal_count]
    views = [jax.tree.map(lambda x, i=index: x[i], inputs) for index in range(count)]
    with ThreadPoolExecutor(1) as pool:  # attribution goes on while we answer and draw
        pending = [
            pool.submit(attribute, robot.estimator, view, name, config.baseline)
            for name in PROPERTIES
            for view in views
        ]
        explanation = answer.explain(
            situation,
            robot.estimator,
            config.why_not,
            properties=config.properties,
            mode=config.mode,
            form=config.form,
            max_cost_m=config.max_cost_m,
        )
        drawn = [each.result() for each in pending[:count]]
        with files.replacing(workdir / "explanation.png") as scratch:
            draw_explanation(situation, explanation, images, drawn).savefig(scratch)
    found = [each.result() for each in pending]
    pixels = np.stack([one.pixels for one in found]).reshape(3, count, *images.shape[1:3])
    arrays = {"images": images, **dict(zip(PROPERTIES, pixels, strict=True))}
    files.write_npz(workdir / "attributions.npz", ATTRIBUTIONS, arrays)

    result = explanation.as_dict()
    places = grid.to_file_cells(np.asarray(situation.views.subgoal)).tolist()
    for subgoal, place in zip(result["subgoals"], places, strict=False):
        subgoal["cell"] = place
    result |= _moment(config, grid, situation)
    result["completeness_error"] = max(one.completeness_error for one in found)
    return robot, situation, explanation, result


def by_preference(config: ExplainConfig) -> tuple[GridMap, Situation, Detour] | None:
    """The answer, where a preference is what rules out the way that was asked about."""
    if not config.prefer:
        return None
    robot, (grid, world) = task.load_robot(config), task.load_task(config)
    legs = itertools.pairwise(decisions(world, robot, max_steps=config.max_steps))
    state = next((state for state, after in legs if int(after.step) > config.step), None)
    found = state and detour(state, world, robot)
    if not (state and found and config.why_not in (None, found.queried)):
        return None
    return grid, inspect(state, world), found


def explain(config: ExplainConfig, workdir: Path) -> Result:
    """Where a preference made the difference, that is the answer. Otherwise beliefs are."""
    if not (cited := by_preference(config)):
        return ask(config, workdir)[-1]
    grid, situation, found = cited
    with files.replacing(workdir / "explanation.png") as scratch:
        draw_detour(situation, found).savefig(scratch)
    ways = {"route": found.route, "route_without_preference": found.other_route}
    return (
        found.as_dict()
        | answer.describe_subgoals(situation)
        | {name: grid.to_file_cells(cells).tolist() for name, cells in ways.items()}
        | _moment(config, grid, situation)
    )


def _moment(config: ExplainConfig, grid: GridMap, situation: Situation) -> Result:
    return {
        "step": config.step,
        "decided_at_step": situation.step,
        "robot_cell": grid.to_file_cells(situation.path[-1]).tolist(),
        "figure": "explanation.png",
        "warnings": task.warnings_about(config, grid),
    }


def summarise(result: Result) -> str:
    chosen, queried = (
        f"Subgoal {result[key]}" if result[key] >= 0 else "the goal"
        for key in ("chosen", "queried")
    )
    question = "Why that way?" if chosen == queried else f"Why not {queried}?"
    lines = [
        f"At step {result['step']} the robot is heading for {chosen}. {question}",
        f"“{result['text']}”",
        f"See {result['figure']}.",
    ]
    return "\n".join(lines + [f"Warning: {note}" for note in result["warnings"]])


JOB = Job("explain", ExplainConfig, explain, summarise, task.robot_inputs)
