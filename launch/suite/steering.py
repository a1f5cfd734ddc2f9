"""Does another library's agent do as well with a learned concept as with the true one?

Our own PPO is measured by `launch.constraints`.
"""

import tempfile
from pathlib import Path
from typing import Any

import jax
import numpy as np

import presca_jax
from presca_jax import envs

TASKS: dict[str, dict[str, Any]] = {
    "MiniGrid DistShift, Stable-Baselines3": {
        "env": "examples.lava:in_minigrid",
        "concept": "next_to_lava",
    },
}
_STEPS = 300


def one_task(task: str, seed: int) -> dict[str, Any]:
    """The return of random play; and the return and violations of three agents."""
    settings: dict[str, Any] = {**TASKS[task], "seed": seed}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        learned = presca_jax.run(
            "learn", workdir=folder / "learn", vocabulary=folder / "words", **settings
        ).result
        agents = _with_stable_baselines(settings, folder) if learned["verdict"] == "learned" else {}
    moves = envs.random_rollouts(
        envs.make(settings["env"]), jax.random.key(seed), lanes=16, steps=_STEPS, time_limit=_STEPS
    )
    has_ended_later = np.cumsum((moves.done | moves.truncated)[::-1], axis=0)[::-1] > 0
    random = (moves.reward * has_ended_later).sum() / (moves.done | moves.truncated).sum()
    about = {key: learned[key] for key in ("verdict", "rule", "label_queries")}
    return {"task": task, "random_return": random, **about, **agents}


def _with_stable_baselines(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    from examples import stable_baselines as example

    ways: dict[str, Any] = {
        "untaught": {"known": example.TRUTH, "penalty": 0},
        "learned": {"vocabulary": folder / "words"},
        "true": {"known": example.TRUTH},
    }
    return {
        name: example.score(example.train(settings["seed"], **way)) for name, way in ways.items()
    }
