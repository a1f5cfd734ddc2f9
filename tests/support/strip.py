"""Small worlds typed as text: `m` mud, `l` lava, `k` a key, `G` the goal, `o` a pit, `#` a wall."""

import jax
import jax.numpy as jnp
import numpy as np

ROWS, COLUMNS = 22, 8
MOVES = np.array([[0, -1], [0, 1], [-1, 0], [1, 0]])


@jax.tree_util.register_pytree_node_class
class Strip:
    """The agent starts at the top left. With chance `slip`, a step goes right instead.

    All are padded with walls to one size, and are pytrees, so that they share compiled code.
    """

    action_names, num_states = ("left", "right", "up", "down"), ROWS * COLUMNS

    def __init__(self, *rows, step=-1.0, goal=20.0, mud=None, slip=0.0):
        cells = np.array([list(row.ljust(COLUMNS, "#")) for row in (*rows, *[""] * ROWS)[:ROWS]])
        pay = np.select([cells == "G", cells == "m"], [goal, step if mud is None else mud], step)
        self.cells, self.pay = jnp.asarray(cells.view(np.int32)), jnp.float32(pay)
        self.slip = jnp.float32(slip)

    def tree_flatten(self):
        return (self.cells, self.pay, self.slip), None

    @classmethod
    def tree_unflatten(cls, _, leaves):
        env = object.__new__(cls)
        env.cells, env.pay, env.slip = leaves
        return env

    def _is(self, state, letters):
        return (self.cells[tuple(state)] == np.array(list(map(ord, letters)))).any()

    def reset(self, key):
        return jnp.zeros(2, jnp.int32)

    def step(self, key, state, action):
        action = jnp.where(jax.random.uniform(key) < self.slip, 1, action)
        to = jnp.clip(state + jnp.asarray(MOVES)[action], 0, np.array(self.cells.shape) - 1)
        to = jnp.where(self._is(to, "#"), state, to).astype(jnp.int32)
        return to, self.pay[tuple(to)], self._is(to, "Go")

    def succeeded(self, state):
        return self._is(state, "G")

    def state_index(self, state):
        return state[0] * self.cells.shape[1] + state[1]

    def observation(self, state):
        return jax.nn.one_hot(self.state_index(state), self.num_states)

    def render(self, state):
        ground = jnp.stack([self.cells == ord(letter) for letter in "mlk"], axis=-1) * np.uint8(120)
        return ground.at[tuple(state)].add(100).repeat(4, 0).repeat(4, 1)

    def concepts(self, state):
        return {name: self._is(state, name[0]) for name in ("mud", "lava", "key")}


def blocked():
    return Strip("..m.G")


def with_a_way_round():
    return Strip(".mG", "...")
