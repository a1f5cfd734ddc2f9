"""Is a concept right on the states of the agent that was trained with it?

python -m launch.suite.auditing [--half=design] [--seeds=N] [--first_seed=N]
"""

import tempfile
from typing import Any

import numpy as np
from absl import app, flags

import presca_jax
from launch import tables
from launch.suite import audited_tasks
from presca_jax.envs.protocol import concept_names
from presca_jax.runs.jobs import cache_compilations

_AGENT = {"baseline": False, "ppo": {"follows_others": False, "max_rounds": 40}}


def one_run(task: str, seed: int) -> dict[str, Any]:
    """With no audit and then with it. They share their answers and the first training."""
    env = getattr(audited_tasks, task)()
    (name,), result = concept_names(env), dict[str, Any](task=task)
    with tempfile.TemporaryDirectory() as workdir:
        for way, questions in (("unaudited", 0), ("audited", 20)):
            agent = presca_jax.teach(
                env,
                f"avoid {name} if possible",
                workdir=workdir,
                seed=seed,
                agent=_AGENT | {"audit_questions": questions},
                allow_unsettled=[name],
            )
            concept, scores = agent.concepts[name], agent.scores
            result[way] = scores["on_policy"][name] | {
                "rule": concept.rule,
                "verdict": concept.verdict,
                "retrainings": concept.notes.get("policy_audit", {}).get("retrainings", 0),
                **{key: scores[key] for key in ("label_queries", "mean_return", "mean_violations")},
                **{f"random_{key}": value for key, value in scores["classifier"].items()},
            }
    return result


def _row(runs: list[dict[str, Any]], way: str) -> dict[str, str]:
    def each(key: str, form: str) -> str:
        values = (run[way][key] for run in runs)
        return ", ".join("–" if value is None else format(value, form) for value in values)

    return {
        "Task": runs[0]["task"],
        "Concept": way,
        "End `learned`": str(sum(run[way]["verdict"] == "learned" for run in runs)),
        "Right in its states": each("accuracy", ".1%"),
        "The audit's estimate": each("estimated_accuracy", ".1%"),
        "More questions": each("questions", "d"),
        "Retrainings": each("retrainings", "d"),
        "True violations": each("mean_violations", ".1f"),
        "Return": each("mean_return", ".0f"),
    }


def main(_: list[str]) -> None:
    cache_compilations()
    seeds, rows = tables.FIRST_SEED.value + np.arange(tables.SEEDS.value or 3), []
    for task in audited_tasks.HALVES[flags.FLAGS.half]:
        runs = [one_run(task, seed) for seed in seeds.tolist()]
        rows += [_row(runs, way) for way in ("unaudited", "audited")]
    print(tables.markdown(rows))


if __name__ == "__main__":
    flags.DEFINE_enum("half", "report", list(audited_tasks.HALVES), "Which tasks.")
    app.run(main)
