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


def train(seed: int, steps: int = 24_000, **options: Any) -> Any:
    """Episodes start anywhere, since from its usual corner chance seldom finds the goal."""
    env = preferences.constrain(make(agent_start_pos=None, max_steps=60), PREFER, **options)
    exploring: dict[str, Any] = {"exploration_fraction": 0.7, "learning_starts": 2000}
    learning: dict[str, Any] = {"batch_size": 128, "target_update_interval": 200}
    learning["learning_rate"] = lambda share_left: 2e-3 * share_left
    agent = stable_baselines3.DQN("MlpPolicy", env, gamma=0.9, seed=seed, **exploring | learning)
    return agent.learn(steps)


def score(agent: Any) -> tuple[float, float]:
    """From the usual corner: the task's own return, and the steps that are truly next to lava."""
    env = preferences.constrain(make(), prefer=PREFER, known=TRUTH)
    (observation, _), is_over, earned, cost = env.reset(seed=0), False, 0.0, 0.0
    while not is_over:
        action = agent.predict(observation, deterministic=True)[0]
        observation, _, terminated, truncated, info = env.step(action)
        earned, cost = earned + info["task_reward"], cost + info["cost"]
        is_over = terminated or truncated
    return earned, cost


if __name__ == "__main__":
    print(
        "Return {:.2f}, steps next to lava {:.2f}".format(*score(train(0, vocabulary=sys.argv[1])))
    )
