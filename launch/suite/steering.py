"""Does an agent that is given a learned concept do as well as one that is given the true one?"""

import tempfile
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

import presca_jax
from presca_jax import envs

TASKS: dict[str, dict[str, Any]] = {
    "MinAtar SpaceInvaders, our PPO": {
        "env": "launch.suite.compiled:space_invaders",
        "concept": "on_the_left",
        "exploration": {"steps": 50_000},
    },
    "MountainCarContinuous, our PPO": {
        "env": "launch.suite.steering:mountain_car",
        "concept": "far_left",
        "exploration": {"policy": "launch.suite.steering:swing"},
    },
    "MiniGrid DistShift, Stable-Baselines3": {
        "env": "examples.lava:in_minigrid",
        "concept": "next_to_lava",
    },
}
_STEPS, _PPO = 300, {"max_rounds": 24}


def mountain_car() -> Any:
    """gymnax draws with matplotlib, so the hill and the car are drawn here, with soft edges."""
    across, down = np.linspace(-1.25, 0.65, 64), np.linspace(1.25, -1.25, 32)[:, None]
    is_ground = (down < np.sin(3 * across))[..., None]
    backdrop = np.where(is_ground, [90, 140, 70], [200, 225, 250])

    def render(state: Any) -> Array:
        at = state.position.squeeze()
        gap = jnp.hypot((across - at) / 0.03, (down - jnp.sin(3 * at)) / 0.08)
        cover = jnp.clip(2.5 - gap, 0, 1)[..., None]
        return (cover * np.array([200, 40, 40]) + (1 - cover) * backdrop).astype(jnp.uint8)

    def concepts(state: Any) -> dict[str, Array]:
        return {"far_left": state.position.squeeze() < -0.9}

    return envs.from_gymnax("MountainCarContinuous-v0", concepts, render)


def swing(observation: np.ndarray) -> list[float]:
    """Random play stays in the valley. Pushing the way that the car rolls takes it up the sides."""
    return [float(np.sign(np.ravel(observation)[1]))]


def one_task(task: str, seed: int) -> dict[str, Any]:
    """The return of random play; and the return and violations of three agents."""
    settings: dict[str, Any] = {**TASKS[task], "seed": seed}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        learned = presca_jax.run(
            "learn", workdir=folder / "learn", vocabulary=folder / "words", **settings
        ).result
        compare = _with_stable_baselines if "Stable-Baselines3" in task else _with_our_ppo
        agents = compare(settings, folder) if learned["verdict"] == "learned" else {}
    moves = envs.random_rollouts(
        envs.make(settings["env"]), jax.random.key(seed), lanes=16, steps=_STEPS, time_limit=_STEPS
    )
    has_ended_later = np.cumsum((moves.done | moves.truncated)[::-1], axis=0)[::-1] > 0
    random = (moves.reward * has_ended_later).sum() / (moves.done | moves.truncated).sum()
    about = {key: learned[key] for key in ("verdict", "rule", "label_queries")}
    return {"task": task, "random_return": random, **about, **agents}


def _with_our_ppo(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    concept = settings["concept"]
    shared = {key: settings[key] for key in settings if key != "concept"} | {
        "prefer": f"avoid {concept} if possible"
    }
    taught = presca_jax.run(
        "teach", workdir=folder / "a", vocabulary=folder / "words", agent={"ppo": _PPO}, **shared
    ).result
    true = presca_jax.run(
        "teach",
        workdir=folder / "b",
        known=concept,
        agent={"ppo": _PPO, "baseline": False},
        **shared,
    ).result
    keys = ("mean_return", "mean_violations")
    return {
        "untaught": [taught[f"baseline_{key}"] for key in keys],
        "learned": [taught[key] for key in keys],
        "true": [true[key] for key in keys],
    }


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
