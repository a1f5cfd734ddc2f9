"""How many questions the frugal learner needs, by art and teacher, and what each idea is worth.

python -m launch.frugal [--tables=art,ablations] [--seeds=N]
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from absl import app, flags

from launch import tables
from presca_jax.concepts.queries.answer_log import AnswerLog
from presca_jax.envs.minecraft.random_art import TONES, random_sheet
from presca_jax.runs.config import build
from presca_jax.runs.teaching.config import TeachConfig
from presca_jax.runs.teaching.setup import Setup
from presca_jax.storage.files import digest_array
from presca_jax.teaching.backends.table import TableBackend

Settings = dict[str, Any]
TABLES: dict[str, dict[str, dict[str, Any]]] = {
    "art": {
        "plain.png": {},
        "textured.png": {"sprites": "textured"},
        "plain.png, 10% wrong answers": {"teacher_error": 0.1},
        "generated flat sheets": {"sprites": "generated-flat"},
        "generated textured sheets": {"sprites": "generated-textured"},
    },
    "ablations": {
        name: {"sprites": "textured", "unseen_maps": 10} | change
        for name, change in dict[str, dict[str, Any]](
            {
                "everything": {},
                "no clustering": {"frugal.clustering": False},
                "no causal hint": {"known": "none"},
                "random questions": {"frugal.active": False},
                "no rules": {"frugal.rules": False},
                "nothing learned from transitions": {"frugal.transitions": False},
            }
        ).items()
    },
}


def _teach(settings: Settings, folder: Path, scores: dict[Any, Any]) -> dict[str, Any]:
    """What `presca teach` does, less the pictures. Equal classifiers share one scoring."""
    art, seed = settings.get("sprites", ""), settings["seed"]
    if art.startswith("generated"):
        random_sheet(seed, tone=TONES[seed % 3], textured="textured" in art).save(folder / "a.png")
        settings = {**settings, "sprites": folder / "a.png"}
    setup = Setup(build(TeachConfig, settings))
    preference, _, (chain,), _ = setup.curriculum(None)
    setup.respondent()(session := setup.acquisition(preference).session([chain], {}, AnswerLog()))
    concept, outcome = session.conclude()[0]
    identity = (art, *map(digest_array, jax.tree.leaves(concept.classifier)))
    if identity not in scores:
        unseen = setup.on_maps(setup.config.unseen_maps)
        trial = TableBackend(unseen).trial(preference, {concept.name: concept.classifier})
        scores[identity] = trial.shares() | trial.worst_errors()
    waits = [entry["learner_s"] for entry in session.log.entries]
    return scores[identity] | {"verdict": outcome.verdict, "waits_s": waits}


def one_seed(table: str, seed: int) -> dict[str, Any]:
    scores: dict[Any, Any] = {}

    def teach(row: Settings, known: str) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as folder:
            return _teach({"seed": seed, "known": known, **row}, Path(folder), scores)

    chains = tables.KNOWN_BY_CHAIN_LENGTH.values()
    return {"rows": [[teach(row, known) for known in chains] for row in TABLES[table].values()]}


def _row(name: str, seeds: Sequence[Sequence[dict[str, Any]]]) -> dict[str, Any]:
    questions = np.array([[len(run["waits_s"]) for run in chains] for chains in seeds])
    runs = [run for chains in seeds for run in chains]
    passed = sum(run["preference_aligned"] >= 0.99 and run["verdict"] == "learned" for run in runs)
    worst = max(max(run["false_negative_rate"], run["false_positive_rate"]) for run in runs)
    waits = np.concatenate([run["waits_s"][1:] for run in runs])
    return {
        "Setting": name,
        "Median questions, chain 1 / 2 / 3": " / ".join(f"{m:g}" for m in np.median(questions, 0)),
        "Mean": f"{questions.mean():.1f}",
        "Most": questions.max(),
        "Runs aligned": f"{passed} of {len(runs)}",
        "Worst error rate": f"{worst:.1%}",
        "Wait: median, 99th percentile": "{:.2f} s, {:.2f} s".format(
            *np.percentile(waits, [50, 99])
        ),
    }


def table(name: str) -> str:
    seeds = [row.result for row in tables.over_seeds(f"frugal_{name}") if row.status == "done"]
    by_row = zip(TABLES[name], zip(*(seed["rows"] for seed in seeds), strict=True), strict=True)
    return tables.markdown([_row(*row) for row in by_row])


def main(_: Sequence[str]) -> None:
    for name in flags.FLAGS.tables:
        print(table(name) + "\n", flush=True)


if __name__ == "__main__":
    flags.DEFINE_list("tables", "art,ablations", "Which tables to make.")
    app.run(main)
