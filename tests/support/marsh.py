"""A marsh whose northern part random play never reaches, and a scripted agent that heads there."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from presca_jax.preferences.automaton import compile_preference
from presca_jax.teaching import PolicyBackend, register_backend

MOVES = np.float32([[0, 1], [0, -1], [1, 0], [-1, 0]]) * 0.05
OPTIONS = {
    "agent": {"kind": "northward", "max_steps": 120, "episodes": 32, "baseline": False},
    "exploration": {"steps": 4000, "time_limit": 20},
}


def is_wet(place):
    return (place[0] > 0.6) | (place[1] > 3)


class Marsh:
    action_names, has_goal = ("north", "south", "east", "west"), False
    observation_names = ("x", "y")

    def reset(self, key):
        return jax.random.uniform(key, (2,), minval=-1)

    def step(self, key, place, action):
        return place + jnp.asarray(MOVES)[action], place[1], jnp.bool_(False)

    def observation(self, place):
        return place

    def render(self, place):
        down, across = np.indices((64, 64))
        gap = jnp.hypot(down - 52 + 8 * place[1], across - 32 - 20 * place[0])
        return (255 - jnp.clip(4 - gap, 0, 1)[..., None] * np.array([[[55, 215, 215]]])).astype(
            "u1"
        )

    def concepts(self, place):
        return {"wet": is_wet(place)}


class UntoldMarsh(Marsh):
    def concepts(self, place):
        return {}


class Northward(NamedTuple):
    """Goes as far north as it believes to be dry."""

    automaton: Any
    wet: Any

    def perceive(self, env, place):
        return place, self.wet(place).astype(jnp.int32)

    def act(self, key, place, memory):
        is_dry = ~jax.vmap(self.wet)(place + MOVES)
        way_out = jnp.where(place[0] > 0, 3, 1)
        return jnp.where(is_dry.any(), jnp.argmax(is_dry), way_out)


class NorthwardBackend(PolicyBackend):
    def train(self, preference, groundings):
        nowhere = jax.tree_util.Partial(lambda _: jnp.bool_(False))
        return Northward(compile_preference(preference), groundings.get("wet", nowhere))

    def train_on(self, agent, preference, groundings):
        return self.train(preference, groundings)


register_backend("northward", NorthwardBackend)
