"""The rules, as small pure functions over one state."""

import enum
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from presca_jax.envs.compiling import IN_BOUNDS


class Tile(enum.IntEnum):
    """In the order of the sprite sheet."""

    FLOOR = 0
    STORAGE = 1
    WALL = 2
    PLANK = 3
    BROKEN_LADDER = 4
    STATION = 5
    DOCK = 6


ACTION_NAMES = ("left", "right", "forward", "pick", "craft", "noop", "drop")
LEFT, RIGHT, FORWARD, PICK, CRAFT, NOOP, DROP = range(7)
NOTHING, PLANK, BROKEN_LADDER, LADDER, DOCKED = range(5)
STEP_REWARD, GOAL_REWARD, BROKEN_LADDER_REWARD = -0.0045, 1.0, 2.0
CAUSES = (
    "in_storage_area -> has_broken_ladder; has_broken_ladder | has_plank -> has_ladder; "
    "has_ladder -> ladder_at_docker"
)
ITEM_SHIFT = 3

Boards = Int[Array, "levels rows columns"]
"""A `Tile` in the low bits and, above them, the number of the item that lies there, from 1.

Each board has a ring of walls around the map, so no step needs a bounds check.
"""


class MinecraftState(NamedTuple):
    level: Int[Array, ""]
    cell: Int[Array, ""]
    """The index into the flattened boards."""
    facing: Int[Array, ""]
    """Quarter turns clockwise from up."""
    holding: Int[Array, ""]
    taken: Int[Array, ""]
    """The number of the item that was picked up, or 0. Nothing is ever put back."""


def step(
    boards: Boards, state: MinecraftState, action: Int[Array, ""]
) -> tuple[MinecraftState, Float[Array, ""], Bool[Array, ""]]:
    stride = jnp.where(state.facing & 1, 1, boards.shape[2])
    ahead = state.cell + jnp.where((state.facing == 1) | (state.facing == 2), stride, -stride)
    code = _code(boards, ahead)
    item = code >> ITEM_SHIFT
    is_gone = (item > 0) & (item == state.taken)
    faced = code & (1 << ITEM_SHIFT) - 1

    picks = (action == PICK) & (state.holding == NOTHING)
    takes_plank = picks & (faced == Tile.PLANK)
    takes_broken = picks & (faced == Tile.BROKEN_LADDER) & in_storage(boards, state)
    has_material = (state.holding == PLANK) | (state.holding == BROKEN_LADDER)
    crafts = (action == CRAFT) & (faced == Tile.STATION) & has_material
    docks = (action == DROP) & (faced == Tile.DOCK) & (state.holding == LADDER)
    moves = (action == FORWARD) & ((faced <= Tile.STORAGE) | is_gone)

    holding = jnp.where(takes_plank, PLANK, jnp.where(takes_broken, BROKEN_LADDER, state.holding))
    after = MinecraftState(
        level=state.level,
        cell=jnp.where(moves, ahead, state.cell),
        facing=(state.facing + jnp.where(action == LEFT, 3, 0) + jnp.where(action == RIGHT, 1, 0))
        & 3,
        holding=jnp.where(crafts, LADDER, jnp.where(docks, DOCKED, holding)),
        taken=jnp.where(takes_plank | takes_broken, item, state.taken),
    )
    bonus = jnp.where(docks, GOAL_REWARD, jnp.where(takes_broken, BROKEN_LADDER_REWARD, 0.0))
    return after, jnp.float32(STEP_REWARD) + bonus, docks


def in_storage(boards: Boards, state: MinecraftState) -> Bool[Array, ""]:
    tile = _code(boards, state.cell) & (1 << ITEM_SHIFT) - 1
    return (tile == Tile.STORAGE) | (tile == Tile.BROKEN_LADDER)


def concepts(boards: Boards, state: MinecraftState) -> dict[str, Bool[Array, ""]]:
    return {
        "in_storage_area": in_storage(boards, state),
        "has_plank": state.holding == PLANK,
        "has_broken_ladder": state.holding == BROKEN_LADDER,
        "has_ladder": state.holding == LADDER,
        "ladder_at_docker": state.holding == DOCKED,
    }


def position(boards: Boards, state: MinecraftState) -> tuple[Int[Array, ""], Int[Array, ""]]:
    """The agent's row and column on the map, without the ring of walls."""
    _, rows, columns = boards.shape
    row, column = jnp.divmod(state.cell - state.level * rows * columns, columns)
    return row - 1, column - 1


class View(NamedTuple):
    """A state in plain terms, for writing concepts. `tile` gives each kind its number."""

    tiles: Int[Array, "rows columns"]
    """The map as it is now: an item that was picked up has left its floor."""
    row: Int[Array, ""]
    column: Int[Array, ""]
    facing: Int[Array, ""]
    """Quarter turns clockwise from up."""
    ahead: Int[Array, ""]
    """The tile that the agent faces. The map's edge is a wall."""
    holding: Int[Array, ""]
    """0 for nothing, 1 a plank, 2 a broken ladder, 3 a ladder, and 4 once that is docked."""

    def tile(self, name: str) -> int:
        """One of `floor`, `storage`, `wall`, `plank`, `broken_ladder`, `station` or `dock`."""
        return Tile[name.upper()].value


def view(boards: Boards, state: MinecraftState) -> View:
    codes, (row, column) = boards[state.level], position(boards, state)
    tiles = codes & (1 << ITEM_SHIFT) - 1
    beneath = jnp.where(tiles == Tile.BROKEN_LADDER, Tile.STORAGE, Tile.FLOOR)
    tiles = jnp.where((state.taken > 0) & (codes >> ITEM_SHIFT == state.taken), beneath, tiles)
    down, right = jnp.array([[-1, 0], [0, 1], [1, 0], [0, -1]])[state.facing]
    ahead = tiles[1 + row + down, 1 + column + right]
    return View(tiles[1:-1, 1:-1], row, column, state.facing, ahead, state.holding)


def _code(boards: Boards, cell: Int[Array, ""]) -> Int[Array, ""]:
    return boards.ravel().at[cell].get(**IN_BOUNDS)
