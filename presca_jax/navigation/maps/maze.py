"""The Guided Maze: a random spanning tree of rooms, with the route to the goal painted green."""

import functools
import zlib
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int, PRNGKeyArray, UInt8

from presca_jax.navigation.maps.world import FLOOR, GREEN_PATH, WALL, World
from presca_jax.nn.programs import program

ROOMS = (6, 8)
ROOM_FOR_M = 0.5
"""A robot of this radius fits through every corridor."""
_BORDER, _ROOM, _WALL = 10, 14, 8
_PADDED_SHAPE, _BLOCK = (144, 192), 32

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
    return jax.tree.map(jnp.asarray, _magnified(*_lattice(key)))


def _lattice(key: PRNGKeyArray) -> tuple[UInt8[Array, "rows cols"], Int[Array, "2 2"]]:
    """Its materials, and the two rooms."""
    tree_key, ends_key = jax.random.split(key)
    lattice = jnp.zeros(_LATTICE, bool).at[1::2, 1::2].set(True)
    lattice = lattice.at[_DOOR_AT[:, 0], _DOOR_AT[:, 1]].set(_spanning_tree(tree_key))
    ends = jax.random.choice(ends_key, jnp.asarray(_ROOM_AT), (2,), replace=False)
    materials = jnp.where(_route(lattice, ends), GREEN_PATH, jnp.where(lattice, FLOOR, WALL))
    return materials.astype(jnp.uint8), ends


def _magnified(materials: Any, ends: Any) -> World:
    """In JAX or in numpy."""
    rows, cols = (_lattice_index(*sizes) for sizes in zip(ROOMS, _PADDED_SHAPE, strict=True))
    start, goal = _BORDER + _ROOM // 2 + ends // 2 * (_ROOM + _WALL)
    extent: Any = 2 * _BORDER - _WALL + np.array(ROOMS, np.int32) * (_ROOM + _WALL)
    return World(materials[:, cols][rows], extent, start, goal)


def numbered_maze(series: str, index: int, seed: int = 0) -> World:
    """One maze of an endless series. Series of different names are independent."""
    return jax.device_put(maze_on_the_host(series, index, seed))


def maze_on_the_host(series: str, index: int, seed: int = 0) -> World:
    lattices, ends = _block(zlib.crc32(series.encode()), index // _BLOCK, seed)
    return _magnified(lattices[index % _BLOCK], ends[index % _BLOCK])


@functools.lru_cache(1024)
def _block(series: int, number: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """A call costs more than a maze, and those who want one mostly want the next too."""
    indices = np.arange(number * _BLOCK, (number + 1) * _BLOCK, dtype=np.uint32)
    make = _numbered_lattices if _block.cache_info().currsize > 1 else _numbered_lattices.least
    return jax.device_get(make(np.uint32(series), indices, seed))


@program()
def _numbered_lattices(series: np.uint32, indices: Array, seed: int) -> tuple[Array, Array]:
    key = jax.random.fold_in(jax.random.key(seed), series)
    return jax.vmap(lambda index: _lattice(jax.random.fold_in(key, index)))(indices)


@functools.cache
def _lattice_index(rooms: int, side: int) -> np.ndarray:
    """For each cell along one side, the lattice coordinate that it magnifies."""
    widths = [_BORDER, *[_ROOM, _WALL] * (rooms - 1), _ROOM, _BORDER]
    widths[-1] += side - sum(widths)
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
