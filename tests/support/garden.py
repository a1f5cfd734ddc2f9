"""A user's environment: a plain class, other frame size, random starts, a wandering cat."""

import jax
import jax.numpy as jnp
import numpy as np

ROWS, COLUMNS, TILE = 5, 8, 6
MOVES = np.array([[-1, 0], [0, 1], [1, 0], [0, -1], [0, 0]])
GATE, PUMP = np.array([2, 7]), np.array([2, 4])
MUD = np.zeros((ROWS, COLUMNS), bool)
MUD[1:4, 3:6] = True


class Garden:
    action_names = ("up", "right", "down", "left", "wait")
    causes = "In_Mud -> wet"
    num_states = ROWS * COLUMNS * 2 * COLUMNS * 2

    def __init__(self, noise=0):
        self.noise = noise

    def reset(self, key):
        row, cat, coin = jax.random.randint(key, (3,), 0, jnp.array([ROWS, COLUMNS, 2]))
        return {"at": jnp.array([row, 0]), "wet": jnp.array(False), "cat": cat, "coin": coin}

    def step(self, key, state, action):
        at = jnp.clip(state["at"] + jnp.asarray(MOVES)[action], 0, jnp.array([ROWS, COLUMNS]) - 1)
        cat = (state["cat"] + jax.random.randint(key, (), -1, 2)) % COLUMNS
        done = jnp.all(at == GATE)
        wet = state["wet"] | jnp.all(at == PUMP)
        return state | {"at": at, "wet": wet, "cat": cat}, jnp.where(done, 10.0, -0.1), done

    def state_index(self, state):
        cell = state["at"][0] * COLUMNS + state["at"][1]
        return ((cell * 2 + state["wet"]) * COLUMNS + state["cat"]) * 2 + state["coin"]

    def render(self, state):
        cells = np.where(MUD[..., None], [90, 60, 30], [70, 140, 80])
        cells[tuple(GATE)] = (230, 230, 230)
        frame = jnp.asarray(cells.repeat(TILE, 0).repeat(TILE, 1))
        body = jnp.where(state["wet"], jnp.array([40, 90, 240]), jnp.array([240, 200, 40]))
        sprites = (
            (jnp.array([4, state["cat"]]), jnp.array([20, 20, 20]), 2),
            (state["at"], body, 4),
        )
        for cell, colour, side in sprites:
            corner = cell * TILE + (TILE - side) // 2
            frame = jax.lax.dynamic_update_slice(
                frame, jnp.tile(colour, (side, side, 1)), (*corner, 0)
            )
        if self.noise:
            key = jax.random.key(self.state_index(state))
            frame += jax.random.randint(key, frame.shape, -self.noise, self.noise + 1)
        return frame.astype(jnp.uint8)

    def concepts(self, state):
        return {
            "In_Mud": jnp.asarray(MUD)[tuple(state["at"])],
            "wet": state["wet"],
            "next_to_cat": jnp.abs(state["at"] - jnp.array([4, state["cat"]])).sum() == 1,
            "lucky": (self.state_index(state) // 2 * 7919 + 13) % 11 % 2 == state["coin"],
            "flying": jnp.array(False),
        }


def noisy():
    return Garden(noise=5)
