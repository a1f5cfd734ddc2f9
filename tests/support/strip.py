"""Small worlds typed as text: `m` mud, `l` lava, `k` a key, `G` the goal, `o` a pit, `#` a wall."""

import jax
import jax.numpy as jnp
import numpy as np

MOVES = np.array([[0, -1], [0, 1], [-1, 0], [1, 0]])


class Strip:
    """The agent starts at the top left. With chance `slip`, a step goes right instead."""

    action_names = ("left", "right", "up", "down")

    def __init__(self, *rows, step=-1.0, goal=20.0, mud=None, slip=0.0):
        self.cells, self.slip = np.array([list(row) for row in rows]), slip
        self.num_states = self.cells.size
        self.pay = np.select(
            [self.cells == "G", self.cells == "m"], [goal, step if mud is None else mud], step
        )

    def _is(self, state, letters):
        return jnp.asarray(np.isin(self.cells, list(letters)))[tuple(state)]

    def reset(self, key):
        return jnp.zeros(2, jnp.int32)

    def step(self, key, state, action):
        if self.slip:
            action = jnp.where(jax.random.uniform(key) < self.slip, 1, action)
        to = jnp.clip(state + jnp.asarray(MOVES)[action], 0, np.array(self.cells.shape) - 1)
        to = jnp.where(self._is(to, "#"), state, to).astype(jnp.int32)
        return to, jnp.asarray(self.pay, jnp.float32)[tuple(to)], self._is(to, "Go")

    def succeeded(self, state):
        return self._is(state, "G")

    def state_index(self, state):
        return state[0] * self.cells.shape[1] + state[1]

    def observation(self, state):
        return jax.nn.one_hot(self.state_index(state), self.num_states)

    def render(self, state):
        ground = np.stack([self.cells == letter for letter in "mlk"], axis=-1) * np.uint8(120)
        return jnp.asarray(ground).at[tuple(state)].add(100).repeat(4, 0).repeat(4, 1)

    def concepts(self, state):
        return {name: self._is(state, name[0]) for name in ("mud", "lava", "key")}


def blocked():
    return Strip("..m.G")
