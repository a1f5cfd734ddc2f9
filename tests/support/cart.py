"""Worlds in which one step of look-ahead is not enough."""

import jax
import jax.numpy as jnp
import numpy as np


class Cart:
    """It needs up to 30 steps to stop. A cliff lies beyond 3, and the goal is back at -3."""

    action_names = ("push",)
    action_bounds = ([-1.0], [1.0])

    def __init__(self, noise=0.0):
        self.noise = noise

    def reset(self, key):
        return {"at": jax.random.uniform(key), "speed": jnp.float32(0)}

    def step(self, key, state, action):
        push = action[0] + self.noise * jax.random.normal(key)
        speed = (state["speed"] + 0.005 * push).clip(-0.15, 0.15)
        at = state["at"] + speed
        return {"at": at, "speed": speed}, speed + 10 * (at < -3), at < -3

    def observation(self, state):
        return state

    def concepts(self, state):
        return {"over_the_cliff": state["at"] > 3}


class Maze:
    """Any small graph: `moves[state, action]` is the next state. The last state is the goal."""

    def __init__(self, moves, mud, key, is_numbered=True):
        self.moves, self.mud, self.key = map(jnp.asarray, (moves, mud, key))
        self.action_names = tuple(f"way_{n}" for n in range(np.shape(moves)[1]))
        if is_numbered:
            self.num_states, self.state_index = len(moves), lambda state: state

    def reset(self, key):
        return jnp.int32(0)

    def step(self, key, state, action):
        state = self.moves[state, action]
        return state, jnp.float32(state == len(self.moves) - 1), state == len(self.moves) - 1

    def observation(self, state):
        return state

    def concepts(self, state):
        return {"mud": self.mud[state], "key": self.key[state]}
