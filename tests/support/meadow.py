"""A Gymnasium environment: cross a meadow, past a puddle, with a flower in the far corner."""

import gymnasium
import numpy as np
from gymnasium import spaces

MOVES = np.array([[0, -1], [0, 1], [-1, 0], [1, 0]])
PUDDLE, FLOWER, GOAL = (0, 1), (2, 0), (0, 2)
SPACES = {
    "number": (spaces.Discrete(9), lambda at: 3 * at[0] + at[1]),
    "place": (spaces.Box(0, 2, (2,), np.float32), np.float32),
    "column": (spaces.Discrete(3), lambda at: at[1]),
}


class Meadow(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(self, sees="number", actions=None):
        self.observation_space, self.observe = SPACES[sees]
        self.action_space = actions or spaces.Discrete(4)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.at, self.steps = (0, 0), 0
        return self.observe(self.at), {}

    def step(self, action):
        move = np.round(action).astype(int) if np.ndim(action) else MOVES[action]
        self.at, self.steps = tuple(np.clip(self.at + move, 0, 2).tolist()), self.steps + 1
        is_home = self.at == GOAL
        ending = is_home, self.steps >= 20, {"is_success": is_home}
        return self.observe(self.at), 1.0 if is_home else -0.02, *ending

    def render(self):
        cells = np.zeros((3, 3, 3), np.uint8)
        cells[PUDDLE][2] = cells[FLOWER][1] = 200
        cells[self.at][0] = 250
        return cells.repeat(4, 0).repeat(4, 1)


def standing_on(cell):
    return lambda frame: frame[4 * cell[0], 4 * cell[1], 0] > 0


def evaluated(agent, envs, steps=20):
    """Calls `predict` as Stable-Baselines3's `evaluate_policy` does. Gives each finished route."""
    seen, state = np.stack([env.reset(seed=0)[0] for env in envs]), None
    starts, routes, finished = np.ones(len(envs), bool), [[] for _ in envs], []
    for _ in range(steps):
        actions, state = agent.predict(seen, state=state, episode_start=starts, deterministic=True)
        for at, env in enumerate(envs):
            seen[at], _, terminated, truncated, _ = env.step(actions[at])
            routes[at].append(env.at)
            starts[at] = terminated or truncated
            if starts[at]:
                finished.append(routes[at])
                seen[at], routes[at] = env.reset()[0], []
    return finished
