"""How many questions the frugal learner needs, by art and teacher, and what each idea is worth.

python -m launch.frugal [--table=art|ablations] [--seeds=20] [--workdir=runs/frugal]
"""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags

from launch import batch
from presca_jax.concepts.interview import read_answers
from presca_jax.envs.minecraft.random_art import TONES, random_sheet
from presca_jax.storage.files import replacing

TABLES: dict[str, dict[str, dict[str, Any]]] = {
    "art": {
        "plain.png": {},
        "textured.png": {"sprites": "textured"},
        "plain.png, 10% wrong answers": {"teacher_error": 0.1},
        "generated flat sheets": {"sprites": "generated-flat"},
        "generated textured sheets": {"sprites": "generated-textured"},
    },
    "ablations": {
        name: {"sprites": "textured", "unseen_maps": 20} | change
        for name, change in dict[str, dict[str, Any]](
            {
                "everything": {},
                "no clustering": {"frugal.clustering": False},
                "no causal hint": {"known": "none"},
                "random questions": {"frugal.active": False},
                "nothing learned from transitions": {"frugal.transitions": False},
            }
        ).items()
    },
}
_TABLE = flags.DEFINE_enum("table", "art", list(TABLES), "Which table to make.")
_ROWS = flags.DEFINE_multi_string("row", None, "Only the rows whose names begin like this.")
_SEEDS = flags.DEFINE_integer("seeds", 20, "Each seed has its own maps, and its own generated art.")
_WORKDIR = flags.DEFINE_string("workdir", "runs/frugal", "Holds a workdir for each run.")


def _teach(settings: batch.Settings, workdir: Path) -> dict[str, Any]:
    art, seed = settings.get("sprites", ""), settings["seed"]
    if art.startswith("generated"):
        sheet = workdir.parent / "sheets" / f"{art}-{seed}.png"
        with replacing(sheet) as scratch:
            random_sheet(seed, tone=TONES[seed % 3], textured="textured" in art).save(scratch)
        settings = {**settings, "sprites": sheet}
    result = batch.teach(settings, workdir)
    return result | {"waits_s": [entry["learner_s"] for entry in read_answers(workdir)[1:]]}


def _row(name: str, results: Sequence[dict[str, Any]]) -> dict[str, Any]:
    questions = np.array(
        [r.get("label_queries", np.nan) + r.get("patch_queries", 0) for r in results]
    )
    by_chain = np.nanmedian(questions.reshape(-1, len(batch.KNOWN_BY_CHAIN_LENGTH)), axis=0)
    aligned = np.array(
        [result.get("unseen", {}).get("preference_aligned", 0) for result in results]
    )
    errors = [max(r["classifier"].values()) for r in results if "failure" not in r]
    waits = np.concatenate([result.get("waits_s", []) for result in results])
    return {
        "Setting": name,
        "Median questions, chain 1 / 2 / 3": " / ".join(f"{median:g}" for median in by_chain),
        "Mean": f"{np.nanmean(questions):.1f}",
        "Most": f"{np.nanmax(questions):.0f}",
        "Runs aligned on 99% of unseen maps": f"{(aligned >= 0.99).sum()} of {len(results)}",
        "Worst error rate": f"{max(errors):.1%}" if errors else "",
        "Wait, median / 99th percentile": "{:.2f} / {:.2f} s".format(
            *np.percentile(waits, [50, 99])
        ),
    }


def main(_: Sequence[str]) -> None:
    wanted = tuple(_ROWS.value or [""])
    table = {name: row for name, row in TABLES[_TABLE.value].items() if name.startswith(wanted)}
    seeds = range(batch.FIRST_SEED.value, batch.FIRST_SEED.value + _SEEDS.value)
    grid = list(itertools.product(seeds, batch.KNOWN_BY_CHAIN_LENGTH.values()))
    runs = [{"seed": seed, "known": known} | row for row in table.values() for seed, known in grid]
    results = iter(batch.run_all(runs, Path(_WORKDIR.value), _teach))
    print(batch.markdown([_row(name, [next(results) for _ in grid]) for name in table]))


if __name__ == "__main__":
    app.run(main)
