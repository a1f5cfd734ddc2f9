"""The suite's environments that run in JAX: MinAtar, through gymnax, and Craftax.

presca learn --env=launch.suite.compiled:space_invaders --concept=alien_in_column
"""

import types
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import matplotlib
import numpy as np
from jaxtyping import Array

from presca_jax import envs

Truth = dict[str, Array]
_CELL_PX = 4


def _minatar(name: str, concepts: Callable[[Any], Truth]) -> Any:
    """MinAtar has no art: a cell takes the colour of its last channel that is set."""
    import gymnax

    game = gymnax.make(f"{name}-MinAtar")[0]
    colours = np.array([(0, 0, 0), *matplotlib.colormaps["tab10"].colors])  # type: ignore[attr-defined]
    palette = jnp.asarray(255 * colours, jnp.uint8)

    def render(state: Any) -> Array:
        channels = game.get_obs(state) > 0
        top = (channels * (jnp.arange(channels.shape[-1]) + 1)).max(axis=-1)
        return palette[top].repeat(_CELL_PX, 0).repeat(_CELL_PX, 1)

    return envs.from_gymnax(game, concepts, render, has_goal=False)


def space_invaders() -> Any:
    def concepts(state: Any) -> Truth:
        return {
            "alien_in_column": (state.alien_map[:, state.pos] > 0).any(),
            "bullet_overhead": (state.e_bullet_map[:9, state.pos] > 0).any(),
        }

    return _minatar("SpaceInvaders", concepts)


def breakout() -> Any:
    def concepts(state: Any) -> Truth:
        return {
            "ball_near": 9 - state.ball_y + abs(state.ball_x - state.pos) <= 3,
            "ball_to_the_left": state.ball_x < state.pos,
            "ball_falling": state.ball_y > state.last_y,
        }

    return _minatar("Breakout", concepts)


def asterix() -> Any:
    def concepts(state: Any) -> Truth:
        x, y, _, is_gold, is_active = state.entities.T
        gold, enemy = (is_active > 0) & (is_gold > 0), (is_active > 0) & (is_gold == 0)
        return {
            "enemy_in_row": (enemy & (y == state.player_y)).any(),
            "gold_near": (gold & (abs(x - state.player_x) + abs(y - state.player_y) <= 3)).any(),
            "two_enemies": enemy.sum() >= 2,
        }

    return _minatar("Asterix", concepts)


def freeway() -> Any:
    def concepts(state: Any) -> Truth:
        across, lane = abs(state.cars[:, 0] - 4), state.cars[:, 1]
        return {
            "car_beside": ((lane == state.pos) & (across <= 2)).any(),
            "car_in_next_lane": ((lane == state.pos - 1) & (across <= 1)).any(),
            "on_the_road": state.pos < 9,
        }

    return _minatar("Freeway", concepts)


def craftax() -> Any:
    from craftax.craftax_classic.constants import DIRECTIONS, BlockType
    from craftax.craftax_classic.envs.craftax_pixels_env import CraftaxClassicPixelsEnvNoAutoReset

    game = CraftaxClassicPixelsEnvNoAutoReset()
    params = game.default_params

    def step(key: Array, state: Any, action: Array) -> Any:
        return game.step_env(key, state, action, params)[1:4]

    def concepts(state: Any) -> Truth:
        at = state.player_position
        steps = abs(np.indices(state.map.shape).transpose(1, 2, 0) - at).sum(axis=-1)
        ahead = state.map[tuple(at + DIRECTIONS[state.player_direction])]
        is_in_sight = (abs(state.cows.position - at) <= np.array([3, 4])).all(axis=1)
        return {
            "facing_tree": ahead == BlockType.TREE.value,
            "water_near": ((state.map == BlockType.WATER.value) & (steps <= 3)).any(),
            "cow_in_sight": (is_in_sight & (state.cows.mask > 0)).any(),
        }

    return types.SimpleNamespace(
        action_names=tuple(f"action_{number}" for number in range(game.num_actions)),
        has_goal=False,
        reset=lambda key: game.reset_env(key, params)[1],
        step=step,
        render=lambda state: jnp.round(255 * game.get_obs(state)).astype(jnp.uint8),
        concepts=concepts,
    )
