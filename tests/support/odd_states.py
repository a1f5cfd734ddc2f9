"""A small field with mud on the short way, whose state holds every kind of leaf that JAX allows."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np

MOVES = np.array([[-1, 0], [0, 1], [1, 0], [0, -1]])


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class State:
    key: jax.Array
    at: jax.Array
    is_dirty: bool = False
    extras: dict = dataclasses.field(default_factory=dict)
    nothing: None = None
    title: str = dataclasses.field(default="field", metadata={"static": True})


class Field:
    """A step slips by the chance that the state's own key gives."""

    action_names, causes = ("up", "right", "down", "left"), "in_mud -> dirty"

    def __init__(self, slip=0.0, is_typed=True):
        self.slip, self.is_typed = slip, is_typed

    def reset(self, key):
        extras = {"count": 0, "scale": 1.5, "wide": np.zeros(2), "empty": jnp.zeros((0, 2))}
        extras |= {"keys": jax.random.split(key), "half": jnp.bfloat16(1), "list": []}
        key = key if self.is_typed else jax.random.key_data(key)
        return State(key, np.array([1, 0]), extras=extras)

    def step(self, key, state, action):
        kept, used = jax.random.split(state.key)
        move = jnp.asarray(MOVES)[action] * (jax.random.uniform(used) >= self.slip)
        at = jnp.clip(state.at + move, 0, jnp.array([2, 4]))
        is_dirty = state.is_dirty | self.concepts(state)["in_mud"]
        done = (at == np.array([1, 4])).all()
        after = dataclasses.replace(state, key=kept, at=at, is_dirty=is_dirty)
        return after, jnp.where(done, 1.0, -0.01), done

    def render(self, state):
        frame = jnp.full((3, 5, 3), 200, jnp.uint8).at[1, 2].set(np.uint8([90, 50, 10]))
        frame = frame.repeat(4, 0).repeat(4, 1)
        coat = jnp.where(state.is_dirty, np.uint8([250, 0, 0]), np.uint8([0, 0, 250]))
        return jax.lax.dynamic_update_slice(
            frame, jnp.tile(coat, (2, 2, 1)), (*4 * state.at + 1, 0)
        )

    def concepts(self, state):
        return {"in_mud": jnp.all(state.at == np.array([1, 2])), "dirty": jnp.bool_(state.is_dirty)}


class Table(Field):
    num_states = 30

    def state_index(self, state):
        return (state.at[0] * 5 + state.at[1]) * 2 + state.is_dirty
