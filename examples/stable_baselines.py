"""Stable-Baselines3 learns to cross MiniGrid's lava field without brushing past the lava.

presca learn --env=examples.lava:in_minigrid --concept=next_to_lava --vocabulary=words
python -m examples.stable_baselines words
"""

import sys
from typing import Any

import gymnasium
import numpy as np
import stable_baselines3

from examples.lava import minigrid_concepts
from presca_jax import preferences

PREFER = "avoid next_to_lava"
TRUTH = {"next_to_lava": lambda env: minigrid_concepts(env)["next_to_lava"]}


def make(**options: Any) -> gymnasium.Env:
    """The agent turns and steps, and sees its own place and heading."""
    name = "minigrid:MiniGrid-DistShift1-v0"
    env = gymnasium.make(name, render_mode="rgb_array", tile_size=8, highlight=False, **options)
    grid: Any = env.unwrapped
    env = gymnasium.wrappers.TransformAction(env, int, gymnasium.spaces.Discrete(3))
    space = gymnasium.spaces.MultiDiscrete([grid.width, grid.height, 4])
    return gymnasium.wrappers.TransformObservation(
        env, lambda _: np.array([*grid.agent_pos, grid.agent_dir]), space
    )


def train(seed: int, steps: int = 32_000, penalty: float = 0.06, **concepts: Any) -> Any:
    """Episodes start anywhere, since from its usual corner PPO seldom finds the goal at all."""
    env = preferences.constrain(
        make(agent_start_pos=None, max_steps=60), prefer=PREFER, penalty=penalty, **concepts
    )
    settings = {"n_steps": 512, "batch_size": 128, "learning_rate": 1e-3, "ent_coef": 0.02}
    return stable_baselines3.PPO("MlpPolicy", env, seed=seed, **settings).learn(steps)


def score(agent: Any, episodes: int = 30) -> tuple[float, float]:
    """An episode's own return, and its steps next to lava, by the true concept."""
    env = preferences.constrain(make(), prefer=PREFER, known=TRUTH)
    earned = cost = 0.0
    for episode in range(episodes):
        (observation, info), is_over = env.reset(seed=episode), False
        while not is_over:
            observation, _, terminated, truncated, info = env.step(agent.predict(observation)[0])
            earned, cost = earned + info["task_reward"], cost + info["cost"]
            is_over = terminated or truncated
    return earned / episodes, cost / episodes


if __name__ == "__main__":
    print(
        "Return {:.2f}, steps next to lava {:.2f}".format(*score(train(0, vocabulary=sys.argv[1])))
    )
