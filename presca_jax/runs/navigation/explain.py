"""`presca explain`: why the robot chose one subgoal and not another, in words and a picture."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import jax
import msgspec
import numpy as np

from presca_jax.envs.protocol import take
from presca_jax.explanations import answer, attribution, counterfactual, moments
from presca_jax.explanations.attribution import Baseline
from presca_jax.explanations.detour import Detour, detour
from presca_jax.explanations.operator import APART_M
from presca_jax.explanations.question import MAX_COST_M, PROPERTIES
from presca_jax.navigation.episodes.episode import Driver
from presca_jax.navigation.episodes.single import prepare_to_move
from presca_jax.navigation.estimators.checkpoint import Checkpoint
from presca_jax.navigation.maps.grid_map import GridMap
from presca_jax.navigation.situation import Situation, decision_in_force, inspect
from presca_jax.nn.cores import Submit, other_cores
from presca_jax.runs import early
from presca_jax.runs.navigation import task
from presca_jax.runs.navigation.default_checkpoint import former_default
from presca_jax.runs.workdir import Job, Result
from presca_jax.storage import files

ATTRIBUTIONS = files.Format("pixel attributions", cure=files.AFTER_RESULT)


class ExplainConfig(task.TaskConfig, frozen=True, kw_only=True):
    # Unless it is given, it is "first". The 0 keeps that apart from older runs, in their names.
    step: Annotated[int, msgspec.Meta(ge=0)] | Literal["first"] = 0
    why_not: int | None = None
    properties: Annotated[int, msgspec.Meta(ge=1)] | Literal["all"] = 4
    mode: answer.Mode = "gradient"
    form: answer.Form = "full"  # unless it is given, it is "operator"
    baseline: Baseline = "grey"
    max_cost_m: Annotated[float, msgspec.Meta(ge=0, le=1000)] = MAX_COST_M

    def suited_defaults(self) -> dict[str, Any]:
        return super().suited_defaults() | {"step": "first", "form": "operator"}


class ExplainedDecision(NamedTuple):
    """The decision that is asked about."""

    robot: Checkpoint
    grid: GridMap
    situation: Situation
    detour: Detour | None
    """The answer, where a preference is what rules out the way that was asked about."""


def replay_to_the_question(
    config: ExplainConfig, submit: Submit, *, may_cite: bool = True
) -> ExplainedDecision:
    """Meanwhile, what is submitted compiles what an answer about beliefs needs."""
    robot = task.load_robot(config)
    grid, world = task.load_task(config, robot)
    submit(prepare_to_move, world, Driver.of("learned", *robot))
    blank = submit(answer.blank_inputs, robot.estimator.config, world).result
    if config.mode == "gradient" and not config.plan:
        submit(lambda: counterfactual.prepare(robot.estimator, blank()))
    submit(lambda: attribution.prepare(robot.estimator, take(jax.device_get(blank()), 0)))
    if isinstance(step := config.step, int):
        state = decision_in_force(world, robot, step, config.max_steps)
    else:
        apart_m = APART_M * task.ends_of(config, grid, world)["is_trip_picked"]
        state = moments.first_to_ask_about(
            world, robot, config.max_steps, may_cite=may_cite, apart_m=apart_m
        )
        step = int(state.step) if state else 0
    cited = detour(state, world, robot) if state and may_cite and config.prefer else None
    if state and cited and config.why_not in (None, cited.queried):
        return ExplainedDecision(robot, grid, inspect(state, world), cited)
    situation = moments.with_a_choice(state, world, robot, step, config.max_steps)
    return ExplainedDecision(robot, grid, situation, None)


def ask(
    config: ExplainConfig,
    moment: ExplainedDecision,
    workdir: Path,
    submit: Submit,
    on_answer: Callable[[Result], None] = lambda result: None,
) -> tuple[answer.Explanation, Result]:
    """Answers in terms of beliefs, and draws the answer into the workdir."""
    robot, grid, situation, _ = moment
    inputs = answer.inputs_of(robot.estimator.config, situation.world, situation.views)
    inputs = jax.device_get(inputs)
    count, images = situation.subgoal_count, inputs.image[: situation.subgoal_count]
    views = [take(inputs, index) for index in range(count)]
    pending = [  # attribution goes on while we answer and draw
        submit(attribution.attribute, robot.estimator, view, name, config.baseline)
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
    result = explanation.as_dict() | _when_and_where(config, grid, situation)
    on_answer(result)

    from presca_jax.explanations import figure, heat_maps

    pictures = [
        heat_maps.view_and_heat(robot.estimator.config, view, each.result().shown)
        for view, each in zip(views, pending, strict=False)
    ]
    with files.replacing(workdir / "explanation.png") as scratch:
        figure.draw_explanation(situation, explanation, pictures).savefig(scratch)
    found = [each.result() for each in pending]
    pixels = np.stack([one.pixels for one in found]).reshape(3, count, *images.shape[1:3])
    arrays = {"images": images, **dict(zip(PROPERTIES, pixels, strict=True))}
    files.write_npz(workdir / "attributions.npz", ATTRIBUTIONS, arrays)
    places = grid.to_file_cells(np.asarray(situation.views.subgoal)).tolist()
    for subgoal, place, one in zip(result["subgoals"], places, found, strict=False):
        subgoal |= {"cell": place, "attribution_passes": one.passes}
    result["trust"] = situation.trust
    result["completeness_error"] = max(one.completeness_error for one in found)
    return explanation, result


def explain(config: ExplainConfig, workdir: Path) -> Result:
    """Where a preference made the difference, that is the answer. Otherwise beliefs are."""

    def show(result: Result) -> None:
        early.answered(summarise(result))

    with other_cores(spare=0, is_pure=True) as submit:
        _, grid, situation, found = moment = replay_to_the_question(config, submit)
        if not found:
            return ask(config, moment, workdir, submit, show)[-1]
    ways = {"route": found.route, "route_without_preference": found.other_route}
    result = (
        found.as_dict()
        | answer.describe_subgoals(situation)
        | {name: grid.to_file_cells(cells).tolist() for name, cells in ways.items()}
        | _when_and_where(config, grid, situation)
    )
    show(result)

    from presca_jax.explanations.figure import draw_detour

    with files.replacing(workdir / "explanation.png") as scratch:
        draw_detour(situation, found).savefig(scratch)
    return result


def _when_and_where(config: ExplainConfig, grid: GridMap, situation: Situation) -> Result:
    notes = situation.advice.knowledge.notes() if situation.advice else []
    return task.ends_of(config, grid, situation.world) | {
        "checkpoint": config.checkpoint,
        "step": situation.step if config.step == "first" else config.step,
        "decided_at_step": situation.step,
        "robot_cell": grid.to_file_cells(situation.path[-1]).tolist(),
        "figure": "explanation.png",
        "warnings": task.warnings_about(config, grid) + notes,
    }


def summarise(result: Result) -> str:
    chosen, queried = (
        f"Subgoal {result[key]}" if result[key] >= 0 else "the goal"
        for key in ("chosen", "queried")
    )
    question = "Why that way?" if chosen == queried else f"Why not {queried}?"
    doing = f"is heading for {chosen}. {question}"
    if result.get("stopped_for"):
        doing = "gives up its goal. Why?"
    lines = [
        *task.about_the_trip(result),
        f"At step {result['step']} the robot {doing}",
        f"“{result['text']}”",
        f"See {result['figure']}.",
    ]
    return "\n".join(lines + [f"Warning: {note}" for note in result["warnings"]])


JOB = Job(
    "explain", ExplainConfig, explain, summarise, task.robot_inputs, former_defaults=former_default
)
