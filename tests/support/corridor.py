"""A long corridor whose far end random play never reaches, with discrete or continuous steps."""

import jax.numpy as jnp
import numpy as np

LENGTH = 30


class Corridor:
    """Any step but forward goes back to the start."""

    action_names = ("back", "forward")

    def reset(self, key):
        return jnp.int32(0)

    def step(self, key, state, action):
        state = jnp.where(action == 1, state + 1, 0)
        return state, jnp.float32(state == LENGTH - 1), state == LENGTH - 1

    def observation(self, state):
        return state

    def render(self, state):
        is_here = (jnp.arange(2 * LENGTH) // 2 == state)[None, :, None] & (jnp.arange(8) // 2 == 1)[
            :, None, None
        ]
        return jnp.where(is_here, np.uint8([220, 40, 40]), np.uint8([20, 20, 20]))

    def concepts(self, state):
        return {"far": state >= 20, "started": state > 0}


def forward(observation):
    return 1


def lost(observation):
    return 2


class Slider:
    """No goal: the return grows to the right, and the last stretch is to be kept out of."""

    action_names, action_bounds, has_goal = ("push",), ([-2.0], [2.0]), False

    def reset(self, key):
        return jnp.float32(2)

    def step(self, key, state, action):
        state = jnp.clip(state + action[0], 0, LENGTH - 1)
        return state, state / LENGTH, jnp.bool_(False)

    def render(self, state):
        return Corridor().render(jnp.int32(state))

    observation, concepts = Corridor.observation, Corridor.concepts
