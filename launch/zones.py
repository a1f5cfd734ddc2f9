"""A field of coloured patches, which may overlap, and a gate. Each seed lays out another."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

SIDE = 9
COLOURS = {"red": (150, 0, 0), "green": (0, 150, 0), "blue": (0, 0, 150), "grey": (70, 70, 70)}
_MOVES = np.array([[-1, 0], [0, 1], [1, 0], [0, -1]])


class Zones(NamedTuple):
    """Each cell of the west side is a start. The agent observes only its row and its column."""

    patches: Bool[Array, "rows columns colours"]
    gate: Int[Array, "2"]

    @property
    def action_names(self) -> tuple[str, ...]:
        return "up", "right", "down", "left"

    @property
    def num_states(self) -> int:
        return SIDE * SIDE

    @property
    def num_levels(self) -> int:
        return SIDE

    def state_index(self, state: Array) -> Array:
        return state[0] * SIDE + state[1]

    def reset(self, key: Array, level: Any = None) -> Array:
        return jnp.array([jax.random.randint(key, (), 0, SIDE) if level is None else level, 0])

    def step(self, key: Array, state: Array, action: Array) -> Any:
        state = jnp.clip(state + jnp.asarray(_MOVES)[action], 0, SIDE - 1)
        done = (state == self.gate).all()
        return state, jnp.where(done, 1.0, -0.01), done

    def observation(self, state: Array) -> Array:
        return jnp.float32(state)

    def render(self, state: Array) -> Array:
        ground = jnp.uint8(jnp.int32(self.patches) @ np.array(list(COLOURS.values())))
        return ground.at[tuple(self.gate)].set(230).at[tuple(state)].add(25)

    def concepts(self, state: Array) -> dict[str, Array]:
        return dict(zip(COLOURS, self.patches[tuple(state)], strict=True))


def stands_on(colour: str, frame: Array) -> Array:
    """A concept as a function of the frame, in which the agent's cell is the lighter by 25."""
    ground = (frame * (frame % 10 == 5)).sum(axis=(0, 1), dtype=jnp.int32) - 25
    if colour == "grey":
        return ground[0] % 150 == 70
    return (ground[list(COLOURS).index(colour)] >= 150) & (ground[0] != 230)


def zones(seed: int = 0) -> Zones:
    rng, patches = np.random.default_rng(seed), np.zeros((SIDE, SIDE, len(COLOURS)), bool)
    for colour in range(len(COLOURS)):
        for height, width in (3, 2), (1, 2):
            row, column = rng.integers([0, 1], [SIDE - height + 1, SIDE - width])
            patches[row : row + height, column : column + width, colour] = True
    return Zones(jnp.asarray(patches), jnp.array([rng.integers(SIDE), SIDE - 1]))
