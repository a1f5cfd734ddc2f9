"""The Guided Maze: a random spanning tree of rooms, with the route to the goal painted green."""

import zlib

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from presca_jax.navigation.maps.world import FLOOR, GREEN_PATH, WALL, World
from presca_jax.nn.programs import program

ROOMS = (6, 8)
_BORDER, _ROOM, _WALL = 10, 14, 8
_PADDED_SHAPE = (144, 192)

# The maze is planned on a lattice: rooms at odd coordinates, doors between them.
_LATTICE = (2 * ROOMS[0] + 1, 2 * ROOMS[1] + 1)
_ROOM_ID = np.arange(ROOMS[0] * ROOMS[1]).reshape(ROOMS)
_ROOM_AT = 2 * np.argwhere(_ROOM_ID >= 0) + 1
_DOORS = np.concatenate(
    [
        np.stack([_ROOM_ID[:-1].ravel(), _ROOM_ID[1:].ravel()], axis=1),
        np.stack([_ROOM_ID[:, :-1].ravel(), _ROOM_ID[:, 1:].ravel()], axis=1),
    ]
)
_DOOR_AT = _ROOM_AT[_DOORS].sum(axis=1) // 2


def generate_maze(key: PRNGKeyArray) -> World:
    """A maze of 6×8 rooms and 144×188 cells, with a start and a goal in two different rooms."""
    tree_key, ends_key = jax.random.split(key)
    lattice = jnp.zeros(_LATTICE, bool).at[1::2, 1::2].set(True)
    lattice = lattice.at[_DOOR_AT[:, 0], _DOOR_AT[:, 1]].set(_spanning_tree(tree_key))
    ends = jax.random.choice(ends_key, jnp.asarray(_ROOM_AT), (2,), replace=False)
    materials = jnp.where(_route(lattice, ends), GREEN_PATH, jnp.where(lattice, FLOOR, WALL))

    rows, cols = (_lattice_index(rooms) for rooms in ROOMS)
    padded_cols = np.pad(cols, (0, _PADDED_SHAPE[1] - len(cols)), mode="edge")
    start, goal = _BORDER + _ROOM // 2 + ends // 2 * (_ROOM + _WALL)
    extent = jnp.array([len(rows), len(cols)], jnp.int32)
    return World(materials.astype(jnp.uint8)[rows][:, padded_cols], extent, start, goal)


def numbered_maze(series: str, index: int, seed: int = 0) -> World:
    """One maze of an endless series. Series of different names are independent."""
    return _numbered_maze(np.uint32(zlib.crc32(series.encode())), index, seed)


@program(effort="least")
def _numbered_maze(series: np.uint32, index: int, seed: int) -> World:
    key = jax.random.fold_in(jax.random.key(seed), series)
    return generate_maze(jax.random.fold_in(key, index))


def _lattice_index(rooms: int) -> np.ndarray:
    """For each cell along one side, the lattice coordinate that it magnifies."""
    widths = [_BORDER, *[_ROOM, _WALL] * (rooms - 1), _ROOM, _BORDER]
    return np.repeat(np.arange(len(widths)), widths)


def _spanning_tree(key: PRNGKeyArray) -> Bool[Array, " doors"]:
    """Kruskal's algorithm: opens the doors in random order, skipping those that close a loop."""
    order = jax.random.permutation(key, len(_DOORS))

    def try_door(group: Array, rooms: Array) -> tuple[Array, Array]:
        first, second = group[rooms]
        return jnp.where(group == second, first, group), first != second

    _, opened = lax.scan(try_door, jnp.arange(_ROOM_ID.size), jnp.asarray(_DOORS)[order])
    return jnp.zeros(len(_DOORS), bool).at[order].set(opened)


def _route(lattice: Bool[Array, "rows cols"], ends: Int[Array, "2 2"]) -> Bool[Array, "rows cols"]:
    """The one route between `ends`: what is left of the tree once every dead end is filled."""
    keep = jnp.zeros_like(lattice).at[ends[:, 0], ends[:, 1]].set(True)

    def fill_dead_ends(_: int, open_: Array) -> Array:
        around = jnp.pad(open_, 1).astype(jnp.int32)
        exits = around[:-2, 1:-1] + around[2:, 1:-1] + around[1:-1, :-2] + around[1:-1, 2:]
        return keep | (open_ & (exits > 1))

    return lax.fori_loop(0, 2 * _ROOM_ID.size, fill_dead_ends, lattice)
