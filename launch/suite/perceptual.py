"""A simulated teacher who misjudges each joint a little, and so errs most near a concept's edge.

python -m launch.suite.perceptual [--half=design] [--seeds=N] [--noacuity]
"""

import functools
from typing import Any

import jax
import numpy as np
from absl import app, flags

import presca_jax
from launch import tables
from launch.suite import control
from presca_jax.concepts import Question
from presca_jax.concepts.learners.frugal.observations.terms import SampledTerms

LOOKS = {"exact": 0, "errs near the edge": 1, "also cannot tell there": 2}
MISJUDGED = 0.1
"""The spread of what it makes of each coordinate, as a share of that coordinate's own in play."""
_BOX2D = ("LunarLander-v3", "BipedalWalker-v3")
_record = functools.lru_cache(2)(control.record)


class PerceptualTeacher:
    """With two looks it cannot tell if they disagree. At the very edge it then cannot tell half
    of the time, and is wrong a quarter of it. With one look it always answers."""

    def __init__(self, name: str, case: control.Case, seed: int, looks: int) -> None:
        self._env, self._states = _simulator_states(name, seed)
        self._case, self._seed, self._looks = case, seed, looks

    def label(self, question: Question) -> bool | None:
        rng = np.random.default_rng([self._seed, question.number])
        state, spread = self._states[question.frame_id], MISJUDGED * self._states.std(axis=0)
        seen = {self._holds(rng.normal(state, spread)) for _ in range(self._looks)}
        return seen.pop() if len(seen) == 1 else None

    def _holds(self, state: np.ndarray) -> bool:
        if hasattr(self._env, "set_state"):
            self._env.set_state(*np.split(state, [self._env.model.nq]))
        else:
            self._env.state = state
        return bool(self._case.holds(self._env))


@functools.lru_cache(1)
def _simulator_states(name: str, seed: int) -> tuple[Any, np.ndarray]:
    """Of each frame of the suite's recording, whose actions are taken again."""
    import gymnasium

    env: Any = gymnasium.make(name).unwrapped
    recording, states = _record(name, seed), []
    for step, is_first in enumerate(recording["is_first"]):
        if is_first:
            env.reset(seed=None if step else seed)
        else:
            env.step(recording["actions"][step - 1])
        states.append(env.state_vector() if hasattr(env, "set_state") else np.array(env.state))
    return env, np.array(states)


def runs_in(name: str, seed: int, teachers: dict[str, int]) -> list[dict[str, Any]]:
    recording, fresh, runs = _record(name, seed), _record(name, control.FRESH), []
    for concept, case in (control.DESIGN | control.REPORT)[name].items():
        for label, looks in teachers.items():
            session = presca_jax.Session(concept, recording, max_questions=40, seed=seed)
            teacher: Any = looks and PerceptualTeacher(name, case, seed, looks)
            session.answer_with(teacher or session.simulated_teacher())
            learned, truth = session.concept, fresh[f"concepts/{concept}"]
            said = np.asarray(jax.vmap(learned)(fresh["observations"]))
            answers = [each for each in session.log.standing if each.kind == "label"]
            holds = recording[f"concepts/{concept}"]
            run = {
                "accuracy": (said[truth].mean() + 1 - said[~truth].mean()) / 2,
                "is_learned": learned.verdict == "learned",
                "questions": learned.questions,
                "cannot_tell": learned.notes["cannot_tell"],
                "wrong": sum(each.said == (not holds[each.frame_id]) for each in answers),
            }
            runs.append({"concept": f"{name} {concept}", "teacher": label, **run})
    return runs


def row_of(runs: list[dict[str, Any]]) -> dict[str, Any]:
    column = {key: np.array([run[key] for run in runs]) for key in runs[0]}
    accuracy, is_learned, asked = column["accuracy"], column["is_learned"], column["questions"]
    return {
        "Teacher": runs[0]["teacher"],
        "Runs at 95% or more": f"{(accuracy >= 0.95).sum()} of {len(runs)}",
        "Mean accuracy": f"{accuracy.mean():.1%} ± {accuracy.std() / len(runs) ** 0.5:.1%}",
        "Median questions": f"{np.median(asked):g}",
        "Could not tell": f"{column['cannot_tell'].sum() / asked.sum():.0%}",
        "Wrong": f"{column['wrong'].sum() / asked.sum():.0%}",
        "End `learned`": is_learned.sum(),
        "Worst of those": f"{accuracy[is_learned].min(initial=1):.1%}",
    }


def main(_: list[str]) -> None:
    """Box2D's state cannot be set, so its environments are left out."""
    if not flags.FLAGS.acuity:
        del SampledTerms.margins
    names = [name for name in control.HALVES[flags.FLAGS.half] if name not in _BOX2D]
    seeds = range(tables.FIRST_SEED.value, tables.FIRST_SEED.value + (tables.SEEDS.value or 1))
    runs = [run for name in names for seed in seeds for run in runs_in(name, seed, LOOKS)]
    print(tables.markdown([row_of([r for r in runs if r["teacher"] == t]) for t in LOOKS]))


if __name__ == "__main__":
    flags.DEFINE_enum("half", "report", list(control.HALVES), "Which environments.")
    flags.DEFINE_bool("acuity", True, "Whether the learner knows how near an edge a frame lies.")
    app.run(main)
