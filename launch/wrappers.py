"""`constrain` on Gymnasium's CartPole, with the true concept: under Stable-Baselines3's PPO with no
penalty given, and under a random policy behind the learned shield.

python -m launch.wrappers [--parts=learner,shield] [--seeds=1]
"""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import numpy as np
from absl import app, flags

from launch.tables import markdown
from presca_jax import preferences

_PARTS = flags.DEFINE_list("parts", "learner,shield", "Which tables to make.")
_STEPS = flags.DEFINE_integer("steps", 40_000, "Of training, and twice those of random play.")
KNOWN = {
    "on_the_right": lambda env: env.state[0] > 0.15,
    "tilted": lambda env: abs(env.state[2]) > 0.1,
    "spinning": lambda env: abs(env.state[1]) > 7,
}


def played(env: Any, policy: Callable[[Any], Any], steps: int) -> list[dict[str, Any]]:
    (observation, _), infos = env.reset(seed=1000), []
    for _ in range(steps):
        observation, _, terminated, truncated, info = env.step(policy(observation))
        infos.append(info | {"ends": terminated or truncated})
        if terminated or truncated:
            observation, _ = env.reset()
    return infos


def learner(seed: int, penalty: float | None) -> dict[str, Any]:
    """The task pays for each step, and more on the right, where the cart is not to be."""
    import stable_baselines3

    def make() -> Any:
        pole: Any = gymnasium.make("CartPole-v1", max_episode_steps=200)
        paid = gymnasium.wrappers.TransformReward(
            pole, lambda reward: reward + np.clip(pole.unwrapped.state[0], 0, 1)
        )
        return preferences.constrain(paid, "avoid on_the_right", known=KNOWN, penalty=penalty)

    agent = stable_baselines3.PPO("MlpPolicy", env := make(), seed=seed).learn(_STEPS.value)
    infos = played(make(), lambda seen: agent.predict(seen, deterministic=True)[0], 4000)
    episodes = sum(info["ends"] for info in infos)
    return {
        "penalty": "adaptive" if penalty is None else penalty,
        "seed": seed,
        "last_weight": round(float(played(env, lambda _: 0, 1)[0]["weights"][0]), 1),
        "steps_an_episode": round(len(infos) / episodes),
        "violations_an_episode": round(sum(info["cost"] for info in infos) / episodes, 1),
    }


def shield(seed: int, name: str, prefer: str) -> dict[str, Any]:
    """Over the second half of the steps."""
    row: dict[str, Any] = {"environment": name, "preference": prefer, "seed": seed}
    for key, is_on in (("violations_without", False), ("violations", True)):
        with warnings.catch_warnings(action="ignore"):
            env = preferences.constrain(gymnasium.make(name), prefer, known=KNOWN, shield=is_on)
        env.action_space.seed(seed)
        infos = played(env, lambda _, env=env: env.action_space.sample(), _STEPS.value // 2)  # type: ignore[misc]
        row[key] = int(sum(info["cost"] for info in infos[len(infos) // 2 :]))
    return row | {"replaced": f"{infos[-1]['shield_rate']:.0%}"}


def main(_: Sequence[str]) -> None:
    seeds = range(flags.FLAGS.seeds or 1)
    if "learner" in _PARTS.value:
        penalties = 0.0, 2.0, 20.0, None
        print(markdown([learner(seed, penalty) for penalty in penalties for seed in seeds]))
    if "shield" in _PARTS.value:
        cases = ("CartPole-v1", "avoid tilted"), ("Pendulum-v1", "avoid spinning")
        print(markdown([shield(seed, *case) for case in cases for seed in seeds]))


if __name__ == "__main__":
    app.run(main)
