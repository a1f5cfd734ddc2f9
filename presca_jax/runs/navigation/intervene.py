"""`presca intervene`: explain a choice, then save a checkpoint that chooses the other way."""

from pathlib import Path
from typing import Annotated

import msgspec

from presca_jax.errors import PrescaError
from presca_jax.explanations import intervention
from presca_jax.explanations.answer import inputs_of
from presca_jax.explanations.correction_outcome import correction_outcome
from presca_jax.explanations.question import PROPERTIES, replay
from presca_jax.explanations.reference_set import (
    ReferenceSet,
    gather_reference_set,
    share_changed,
    worlds_like,
)
from presca_jax.navigation.episodes.corrections import corrections_of
from presca_jax.navigation.episodes.outcome import outcome_of
from presca_jax.navigation.episodes.single import run_episode
from presca_jax.navigation.estimators.checkpoint import Checkpoint, save_checkpoint
from presca_jax.navigation.situation import decisions
from presca_jax.nn.cores import other_cores
from presca_jax.progress import progress
from presca_jax.runs.navigation import explain, task
from presca_jax.runs.navigation.default_checkpoint import former_default
from presca_jax.runs.workdir import Job, Result

_Episodes = Annotated[int, msgspec.Meta(ge=1, le=10_000)]


class InterveneConfig(explain.ExplainConfig, frozen=True, kw_only=True):
    method: intervention.Method = "anchored"
    anchor_episodes: _Episodes = intervention.ANCHOR_EPISODES  # their choices are held in place
    probe_episodes: _Episodes = intervention.PROBE_EPISODES  # others, to measure what moved


def intervene(config: InterveneConfig, workdir: Path) -> Result:
    with other_cores(is_pure=True) as submit:
        moment = explain.replay_to_the_question(config, submit, may_cite=config.why_not is not None)
        robot, _, situation, cited = moment
        if cited and not 0 <= cited.queried < situation.subgoal_count:
            raise PrescaError(
                f"Your preference rules that way out, so no belief can change it: “{cited.text}” "
                "Drop --prefer, or correct the concept."
            )
        explanation, result = explain.ask(config, moment, workdir, submit)

    def others(series: str, episodes: int) -> ReferenceSet:
        return gather_reference_set(robot, worlds_like(situation.world, series, episodes))

    def trip(driver: Checkpoint) -> Result:
        end = run_episode(
            situation.world,
            driver.estimator,
            robot=driver.robot,
            max_steps=config.max_steps,
            avoid=driver.avoid,
        )
        figures, _ = outcome_of(end, situation.world, driver.avoid)
        return {key: figures[key] for key in ("cost_m", "outcome")}

    with progress("Correcting"):
        anchors = others("anchors", config.anchor_episodes) if config.method == "anchored" else None
        corrected = intervention.intervene(
            situation, robot, explanation, method=config.method, anchors=anchors
        )
        probes = others("probes", config.probe_episodes)
        changed = share_changed(robot.estimator, corrected.estimator, probes)
    save_checkpoint(workdir, corrected)

    question, world = explanation.question, situation.world
    course = decisions(world, corrected, max_steps=config.max_steps)
    inputs = inputs_of(robot.estimator.config, situation.world, situation.views)
    beliefs = intervention.believed(corrected.estimator, inputs, question)
    return result | {
        "method": config.method,
        "chosen_after": int(replay(question, beliefs).argmin()),
        "subgoals_after": [
            dict(zip(PROPERTIES, row, strict=True))
            for row in beliefs[: question.subgoal_count].tolist()
        ],
        "other_choices": len(probes.moments),
        "other_choices_changed": changed,
        "trip_before": trip(robot),
        "trip_after": trip(corrected),
        "aftermath": correction_outcome(
            corrections_of(corrected.robot)[-1], world, course
        )._asdict(),
    }


def summarise(result: Result) -> str:
    before, after = (
        "{cost_m:.2f} m ({outcome})".format(**result[key]) for key in ("trip_before", "trip_after")
    )
    return (
        f"{explain.summarise(result)}\n"
        f"The new checkpoint chooses Subgoal {result['chosen_after']} there. It changes "
        f"{result['other_choices_changed']:.1%} of {result['other_choices']:,} other choices.\n"
        f"The whole trip was {before}, and is now {after}."
        + (f" “{result['aftermath']['text']}”" if "aftermath" in result else "")
    )


JOB = Job(
    "intervene",
    InterveneConfig,
    intervene,
    summarise,
    task.robot_inputs,
    former_defaults=former_default,
)
