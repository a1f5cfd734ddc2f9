"""`presca explain`: why the robot chose one subgoal and not another, in words and a picture."""

from pathlib import Path
from typing import Annotated, Literal

import jax
import msgspec
import numpy as np

from presca_jax.explanations import answer
from presca_jax.explanations.attribution import Baseline, attribute
from presca_jax.explanations.figure import draw_explanation
from presca_jax.explanations.question import MAX_COST_M, PROPERTIES
from presca_jax.navigation.checkpoint import Checkpoint
from presca_jax.navigation.parallel import on_all_cores
from presca_jax.navigation.situation import Situation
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
    explanation = answer.explain(
        situation,
        robot.estimator,
        config.why_not,
        properties=config.properties,
        mode=config.mode,
        form=config.form,
        max_cost_m=config.max_cost_m,
    )
    inputs = jax.device_get(answer.inputs_of(robot.estimator.config, world, situation.views))
    count, images = situation.subgoal_count, inputs.image[: situation.subgoal_count]
    views = [jax.tree.map(lambda x, i=index: x[i], inputs) for index in range(count)]
    wanted = [(view, name) for name in PROPERTIES for view in views]
    found = list(
        on_all_cores(lambda w: attribute(robot.estimator, w[0], w[1], config.baseline), wanted)
    )
    pixels = np.stack([one.pixels for one in found]).reshape(3, count, *images.shape[1:3])
    arrays = {"images": images, **dict(zip(PROPERTIES, pixels, strict=True))}
    files.write_npz(workdir / "attributions.npz", ATTRIBUTIONS, arrays)
    with files.replacing(workdir / "explanation.png") as scratch:
        draw_explanation(situation, explanation, images, found[:count]).savefig(scratch)

    result = explanation.as_dict()
    places = grid.to_file_cells(np.asarray(situation.views.subgoal)).tolist()
    for subgoal, place in zip(result["subgoals"], places, strict=False):
        subgoal["cell"] = place
    result |= {
        "step": config.step,
        "decided_at_step": situation.step,
        "robot_cell": grid.to_file_cells(situation.path[-1]).tolist(),
        "completeness_error": max(one.completeness_error for one in found),
        "figure": "explanation.png",
        "warnings": task.warnings_about(config, grid),
    }
    return robot, situation, explanation, result


def summarise(result: Result) -> str:
    lines = [
        f"At step {result['step']} the robot is heading for Subgoal {result['chosen']}, one of "
        f"{len(result['subgoals'])}. Why not Subgoal {result['queried']}?",
        f"“{result['text']}”",
        f"See {result['figure']}.",
    ]
    return "\n".join(lines + [f"Warning: {note}" for note in result["warnings"]])


JOB = Job("explain", ExplainConfig, lambda *args: ask(*args)[-1], summarise, task.robot_inputs)
