"""Measures explanations, attribution and interventions on generated mazes.

python -m launch.explanations

The answers are timed, so the machine should be idle.
"""

import collections
import itertools
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
from absl import app

from launch import tables
from presca_jax import PrescaError
from presca_jax.explanations import answer, attribution, intervention, reference_set
from presca_jax.explanations.counterfactual import unchecked_flip
from presca_jax.explanations.question import PROPERTIES, flips, replay, size_of
from presca_jax.navigation import Checkpoint, load_checkpoint
from presca_jax.navigation.maps.maze import numbered_maze
from presca_jax.navigation.situation import Situation, decisions, inspect
from presca_jax.navigation.training.panorama import experience
from presca_jax.nn.cores import on_all_cores

_MOMENTS_A_MAZE = 4
Figures = dict[str, str]


def questions(robot: Checkpoint, count: int) -> list[tuple[Situation, int | None]]:
    """At random decisions of the robot's own runs: the runner-up, then a random other subgoal."""

    def endless() -> Iterator[tuple[Situation, int | None]]:
        random = np.random.default_rng(0)
        for index in itertools.count():
            world = numbered_maze("questions", index)
            states = [s for s in decisions(world, robot) if np.sum(s.beliefs.subgoals.valid) > 1]
            for pick in random.permutation(len(states))[:_MOMENTS_A_MAZE]:
                situation = inspect(states[pick], world)
                others = np.delete(np.arange(situation.subgoal_count), situation.chosen)
                yield from ((situation, None), (situation, int(random.choice(others))))

    return list(itertools.islice(endless(), count))


def _share(hits: np.ndarray) -> str:
    return f"{np.mean(hits):.1%} of {len(hits):,}"


def measure_answers(robot: Checkpoint, count: int) -> Figures:
    asked, estimator = questions(robot, count), robot.estimator

    def ask(situation: Situation, why_not: int | None) -> dict[str, Any]:
        began = time.perf_counter()
        gradient = answer.explain(situation, estimator, why_not)
        between = time.perf_counter()
        minimal = answer.explain(situation, None, why_not, mode="minimal")
        row: dict[str, Any] = {
            "gradient_s": between - began,
            "minimal_s": time.perf_counter() - between,
        }
        question = gradient.question
        inputs = answer.inputs_of(estimator.config, situation.world, situation.views)
        stated, row["network_flips"] = unchecked_flip(estimator, inputs, question, 4)
        row |= {"stated_flips": flips(question, stated), "found_by": gradient.found_by}
        for name, one in (("gradient", gradient), ("minimal", minimal)):
            row[f"{name}_flips"] = flips(question, one.after)
            row[f"{name}_count"] = len(one.changes)
            row[f"{name}_size"] = size_of(question, one.after)
        return row

    for warm_up in {situation.subgoal_count: (situation, k) for situation, k in asked}.values():
        ask(*warm_up)
    rows = [ask(*one) for one in asked]
    by = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    within_four = by["minimal_flips"] & (by["minimal_count"] <= 4)
    figures = {
        "Unchecked: the network's choice flips": _share(by["network_flips"]),
        "Unchecked: the stated changes flip": _share(by["stated_flips"]),
        "Unchecked: of the network's flips, the stated changes flip": _share(
            by["stated_flips"][by["network_flips"]]
        ),
        "Gradient: at most 4 changes, where search needs at most 4": _share(
            (by["gradient_flips"] & (by["gradient_count"] <= 4))[within_four]
        ),
        "Gradient: found by": str(dict(collections.Counter(by["found_by"].tolist()))),
        "Gradient over minimal: ratio of median sizes; median ratio": (
            f"{np.median(by['gradient_size']) / np.median(by['minimal_size']):.2f}; "
            f"{np.median(by['gradient_size'] / by['minimal_size']):.2f}"
        ),
    }
    for mode in ("gradient", "minimal"):
        seconds = by[f"{mode}_s"]
        figures |= {
            f"{mode}: the stated changes flip": _share(by[f"{mode}_flips"]),
            f"{mode}: mean changes; median size": (
                f"{by[f'{mode}_count'].mean():.2f}; {np.median(by[f'{mode}_size']):.1f}"
            ),
            f"{mode}: median; slowest": f"{np.median(seconds):.3f} s; {seconds.max():.2f} s",
        }
    return figures


def measure_attribution(robot: Checkpoint, count: int) -> Figures:
    estimator = robot.estimator

    def views() -> Iterator[tuple[Any, np.ndarray, bool]]:
        random = np.random.default_rng(0)
        for index in itertools.count():
            world = numbered_maze("questions", index)
            found = dict(experience.collect({index: world}, estimator, robot.robot, every=9))[index]
            for moment in (found[pick] for pick in random.permutation(len(found))[:2]):
                inputs = jax.device_get(answer.inputs_of(estimator.config, world, moment.views))
                for slot in np.flatnonzero(moment.distances.valid):
                    view = type(inputs)(*(part[slot] for part in inputs))
                    if (green := view.image[..., 1] - view.image[..., 0] > 0.1).any():
                        yield view, green, bool(moment.leads_to_goal[slot])

    seen = list(itertools.islice(views(), count))
    found = list(on_all_cores(lambda one: attribution.attribute(estimator, one[0]), seen))
    on_path = np.array(
        [a.pixels[green].sum() for a, (_, green, _) in zip(found, seen, strict=True)]
    )
    toward = np.array([leads for _, _, leads in seen])
    figures = {
        "The path leads to the subgoal: its attribution is positive": _share(on_path[toward] > 0),
        "The path leads elsewhere: its attribution is negative": _share(on_path[~toward] < 0),
    }
    some = [(view, name) for view, _, _ in seen[::10] for name in PROPERTIES[1:]]
    costs = list(on_all_cores(lambda one: attribution.attribute(estimator, *one), some))
    for name, group in (("probabilities", found), ("costs", costs)):
        errors = [one.completeness_error for one in group]
        figures[f"Completeness error of {len(group):,} {name}: median; worst"] = (
            f"{np.median(errors):.2%}; {max(errors):.2%}"
        )
    return figures


def measure_interventions(robot: Checkpoint, count: int, method: Any) -> Figures:
    anchors, probes = (
        reference_set.gather_reference_set(
            robot, [numbered_maze(series, i) for i in range(episodes)]
        )
        for series, episodes in (
            ("anchors", intervention.ANCHOR_EPISODES),
            ("probes", intervention.PROBE_EPISODES),
        )
    )

    def correct(job: tuple[Situation, int | None]) -> float:
        situation, why_not = job
        said = answer.explain(situation, robot.estimator, why_not)
        try:
            new = intervention.intervene(situation, robot, said, method=method, anchors=anchors)
        except PrescaError:
            return np.nan
        inputs = answer.inputs_of(new.estimator.config, situation.world, situation.views)
        costs = replay(said.question, intervention.believed(new.estimator, inputs, said.question))
        flipped = costs.argmin() == said.question.queried
        return (
            reference_set.share_changed(robot.estimator, new.estimator, probes)
            if flipped
            else np.nan
        )

    changed = np.array(list(on_all_cores(correct, questions(robot, count))))
    flipped, changed = np.isfinite(changed), changed[np.isfinite(changed)]
    return {
        f"{method}: flips its own decision": _share(flipped),
        f"{method}: of {len(probes.moments)} other choices, changes: mean; worst": (
            f"{changed.mean():.2%}; {changed.max():.2%}"
        ),
        f"{method}: changes under 2%": _share(changed < 0.02),
    }


def measure(part: str, count: int, checkpoint: str = "maze") -> Figures:
    robot = load_checkpoint(checkpoint)
    if part in ("anchored", "plain"):
        return measure_interventions(robot, count, part)
    return {"answers": measure_answers, "attribution": measure_attribution}[part](robot, count)


def table(**settings: Any) -> str:
    rows = tables.run_sweep("explanations", Path(tables.WORKDIR.value), **settings)
    figures = (figure for row in rows for figure in row.result.items())
    return tables.markdown([{"Measure": key, "Figure": value} for key, value in figures])


if __name__ == "__main__":
    app.run(lambda _: print(table()))
