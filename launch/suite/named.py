"""Single concepts, through `presca learn` with its default settings."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import presca_jax
from launch.suite.recordings import FRESH, record
from presca_jax import envs
from presca_jax.concepts import Vocabulary
from presca_jax.concepts.concept import classify
from presca_jax.concepts.queries.answer_log import read_answers
from presca_jax.envs.batches import map_in_batches
from presca_jax.teaching.scoring import error_rates

CASES = {
    "MinAtar SpaceInvaders: an alien is in the cannon's column": (
        "launch.suite.compiled:space_invaders",
        "alien_in_column",
    ),
    "FrozenLake 8x8: in or next to a hole": ("launch.suite.hosted:frozen_lake", "near_hole"),
    "Minecraft: facing a wall": ("launch.suite.named:minecraft", "facing_wall"),
    "Minecraft: in the storage area": ("minecraft", "in_storage_area"),
    "Minecraft: in the storage area, from logs": (None, "in_storage_area"),
}


def minecraft() -> Any:
    return envs.make("minecraft").with_concepts(
        lambda view: {"facing_wall": view.ahead == view.tile("wall")}
    )


def one_case(case: str, seed: int) -> dict[str, Any]:
    env, concept = CASES[case]
    with tempfile.TemporaryDirectory() as name:
        workdir, logs = Path(name) / "run", Path(name) / "logs.npz"
        if env is None:
            np.savez(logs, **record(world := envs.make("minecraft", seed=seed), seed))
        source: dict[str, Any] = {"env": env} if env else {"frames": logs}
        result = presca_jax.run(
            "learn", workdir=workdir, concept=concept, seed=seed, **source
        ).result
        errors = result["classifier"]
        if env is None:
            fresh, classifier = (
                record(world, FRESH),
                Vocabulary(workdir / "concepts").load(concept).classifier,
            )
            errors = error_rates(
                fresh[f"concepts/{concept}"],
                map_in_batches(classify, classifier, fresh["frames"], size=128),
            )
        waits = [entry["learner_s"] for entry in read_answers(workdir)]
    return {
        "case": case,
        **{key: result[key] for key in ("verdict", "rule")},
        "questions": result["label_queries"],
        "accuracy": 1 - sum(0.5 if rate is None else rate for rate in errors.values()) / 2,
        "longest_wait_s": max(waits[1:]),
    }
