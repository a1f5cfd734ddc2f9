"""The Minecraft domain behind the Environment protocol."""

import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt8

from presca_jax.envs.compiling import IN_BOUNDS, call_apart
from presca_jax.envs.draws import random_index
from presca_jax.envs.minecraft import rules, sprites
from presca_jax.envs.minecraft.generator import generate_maps
from presca_jax.envs.minecraft.maps import MAX_MAPS, Map, parse_maps
from presca_jax.envs.minecraft.rules import MinecraftState, Tile
from presca_jax.errors import PrescaError
from presca_jax.storage.files import digest_array, read_text

_MAX_PICTURE_BYTES = 2 << 30
Concepts = Callable[[rules.View], dict[str, Bool[Array, ""]]]


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Minecraft:
    """A pytree, so that other maps or art of the same size need no new compilation."""

    boards: rules.Boards
    starts: MinecraftState
    sheet: UInt8[Array, "12 tile tile 4"]
    backgrounds: UInt8[Array, "levels scenes rows bytes"]
    agent_strips: UInt8[Array, "strips bytes"]
    more_concepts: Concepts | None = dataclasses.field(default=None, metadata={"static": True})

    action_names: ClassVar[tuple[str, ...]] = rules.ACTION_NAMES
    causes: ClassVar[str] = rules.CAUSES

    @property
    def num_levels(self) -> int:
        return len(self.boards)

    @property
    def num_states(self) -> int:
        levels, rows, columns = self.boards.shape
        return levels * (rows - 2) * (columns - 2) * 4 * (1 + 3 * self._items)

    @property
    def appearance(self) -> str:
        return digest_array(self.sheet)

    @property
    def legend(self) -> dict[str, UInt8[np.ndarray, "tile tile 3"]]:
        return sprites.legend(np.asarray(self.sheet))

    @property
    def _items(self) -> int:
        return self.backgrounds.shape[1] // 2

    def reset(self, key: PRNGKeyArray, level: int | Int[Array, ""] | None = None) -> MinecraftState:
        if level is None:
            level = random_index(key, self.num_levels)
        return jax.tree.map(lambda leaf: leaf[level], self.starts)

    def step(
        self, key: PRNGKeyArray, state: MinecraftState, action: Int[Array, ""]
    ) -> tuple[MinecraftState, Float[Array, ""], Bool[Array, ""]]:
        return rules.step(self.boards, state, action)

    def concepts(self, state: MinecraftState) -> dict[str, Bool[Array, ""]]:
        more = self.more_concepts(self.view(state)) if self.more_concepts else {}
        return rules.concepts(self.boards, state) | more

    def view(self, state: MinecraftState) -> rules.View:
        return rules.view(self.boards, state)

    def with_concepts(self, concepts: Concepts) -> "Minecraft":
        """The same world, which also defines what `concepts` returns for a `view`."""
        return dataclasses.replace(self, more_concepts=concepts)

    def state_index(self, state: MinecraftState) -> Int[Array, ""]:
        _, rows, columns = self.boards.shape
        row, column = rules.position(self.boards, state)
        cell = (state.level * (rows - 2) + row) * (columns - 2) + column
        stage = jnp.maximum(state.holding - rules.BROKEN_LADDER, 0)
        phase = jnp.where(state.taken == 0, 0, 3 * state.taken - 2 + stage)
        return (cell * 4 + state.facing) * (1 + 3 * self._items) + phase

    def render(self, state: MinecraftState) -> UInt8[Array, "h w 3"]:
        is_docked = state.holding == rules.DOCKED
        scene = state.taken + jnp.where(is_docked, self._items, 0)
        floor = rules.in_storage(self.boards, state).astype(jnp.int32)
        pose = (floor * 4 + jnp.where(is_docked, 0, state.holding)) * 4 + state.facing
        row, column = rules.position(self.boards, state)
        rows, columns = (side - 2 for side in self.boards.shape[1:])
        strip = jnp.where(jnp.arange(rows) == row, 1 + pose * columns + column, 0)
        # Fused with the reshape, the copy would go three bytes at a time, and take half again.
        strips = call_apart(Minecraft._strips, self, state.level, scene, strip)
        return strips.reshape(rows * self.sheet.shape[1], -1, 3)

    def _strips(self, level: Array, scene: Array, strip: Array) -> UInt8[Array, "rows bytes"]:
        """Each byte is written once: pasting the agent in afterwards takes a third longer."""
        strips = self.backgrounds.at[level, scene].get(**IN_BOUNDS)
        return strips ^ self.agent_strips.at[strip].get(**IN_BOUNDS)

    def concept_box(self, state: MinecraftState, name: str) -> Int[Array, "4"]:
        """Top, left, bottom and right of the agent's tile; the last two are exclusive."""
        row, column = rules.position(self.boards, state)
        return jnp.stack([row, column, row + 1, column + 1]) * self.sheet.shape[1]


def make(maps: int | str | Path = 10, sprites: str | Path = "plain", seed: int = 0) -> Minecraft:
    """`maps` is a text file, or how many to generate from `seed`."""
    if not isinstance(maps, int):
        return from_maps(parse_maps(read_text(Path(maps)), str(maps)), sprites)
    if not 1 <= maps <= MAX_MAPS:
        raise PrescaError(f"The number of maps must be between 1 and {MAX_MAPS:,}, not {maps}.")
    return from_maps(generate_maps(maps, seed), sprites)


def from_maps(maps: Sequence[Map], sheet_name: str | Path = "plain") -> Minecraft:
    sheet = sprites.read_sheet(sheet_name)
    tiles = np.stack([level.tiles for level in maps])
    is_item = (tiles == Tile.PLANK) | (tiles == Tile.BROKEN_LADDER)
    numbers = is_item.reshape(len(maps), -1).cumsum(axis=1).reshape(tiles.shape) * is_item
    items = int(numbers.max())
    if tiles.size * (1 + 2 * items) * sheet[0, ..., :3].size > _MAX_PICTURE_BYTES:
        raise PrescaError("These maps need over 2 GiB of pictures. Use fewer, or smaller tiles.")
    codes = tiles | numbers << rules.ITEM_SHIFT
    boards = np.pad(codes, ((0, 0), (1, 1), (1, 1)), constant_values=Tile.WALL).astype(np.int32)
    levels = np.arange(len(maps), dtype=np.int32)
    rows, columns = np.transpose([level.start for level in maps]) + 1
    cells = np.ravel_multi_index((levels, rows, columns), boards.shape).astype(np.int32)
    facings = np.array([level.facing for level in maps], np.int32)
    starts = MinecraftState(levels, cells, facings, 0 * levels, 0 * levels)  # type: ignore[arg-type]
    parts = (
        boards,
        starts,
        sheet,
        sprites.backgrounds(sheet, codes, items),
        sprites.agent_strips(sheet, tiles.shape[2]),
    )
    return Minecraft(*jax.device_put(parts))
