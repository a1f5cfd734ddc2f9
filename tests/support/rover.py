"""A rover with a vector observation. Only its frames show whether a lamp is lit."""

from typing import NamedTuple

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces

MOVES = np.float32([[1, 0], [-1, 0], [0, 1], [0, -1]]) * 0.11


class State(NamedTuple):
    place: jax.Array
    goal: jax.Array
    lamp: jax.Array


class Rover:
    """It has no `render`."""

    action_names = ("east", "west", "north", "south")
    observation_names = ("the goal's x", "the goal's y", "x", "y")

    def reset(self, key):
        place, goal, lamp = jax.random.uniform(key, (3, 2), minval=-1)
        return State(place, goal, lamp[0] > 0)

    def step(self, key, state, action):
        place = jnp.clip(state.place + jnp.asarray(MOVES)[action], -1, 1)
        done = jnp.linalg.norm(place - state.goal) < 0.15
        return state._replace(place=place), jnp.float32(done), done

    def observation(self, state):
        return {"place": state.place, "goal": state.goal}

    def concepts(self, state):
        return {
            "off_centre": jnp.abs(state.place[0]) > 0.7,
            "near_goal": jnp.linalg.norm(state.place - state.goal) < 0.6,
            "lit": state.lamp,
        }


class DrawnRover(Rover):
    def render(self, state):
        cell = jnp.round((state.place + 1) * 3.5)
        is_rover = (jnp.arange(8)[:, None] == cell[1]) & (jnp.arange(8) == cell[0])
        floor = jnp.where(state.lamp, jnp.uint8([200, 200, 90]), jnp.uint8([30, 30, 60]))
        return (
            jnp.where(is_rover[..., None], jnp.uint8([220, 0, 0]), floor).repeat(3, 0).repeat(3, 1)
        )


class GymRover(gymnasium.Env):
    """Its Dict is not in alphabetical order, and has a Discrete. It notes each frame in `drawn`."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 1}  # noqa: RUF012
    drawn: list = []  # noqa: RUF012
    action_space = spaces.Discrete(4)
    observation_space = spaces.Dict(
        [("place", spaces.Box(-1, 1, (2,))), ("gear", spaces.Discrete(3, start=1))]
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.uniform(-1, 1, 2).astype(np.float32)
        self.gear = int(self.np_random.integers(1, 4))
        return {"place": self.place, "gear": self.gear}, {}

    def step(self, action):
        self.place = np.clip(self.place + MOVES[action], -1, 1)
        return {"place": self.place, "gear": self.gear}, 0.0, bool(self.place[1] > 0.95), False, {}

    def render(self):
        self.drawn.append(self.place)
        return np.full((4, 4, 3), 127 * (self.place[0] + 1), np.uint8)
