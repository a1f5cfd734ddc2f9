"""Numbers the states of a small, deterministic environment that has no `state_index`."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int, PRNGKeyArray, UInt32

from presca_jax.envs.batches import joined, map_in_batches
from presca_jax.envs.protocol import (
    Environment,
    State,
    is_truncated,
    merged_axes,
    start_states,
    succeeded,
    take,
)
from presca_jax.envs.rollouts import successors
from presca_jax.envs.state_graph import StateGraph

MAX_STATES, _MAX_BYTES = 131_072, 32 << 20
_STARTS, _BATCH, _TRIES = 4096, 128, 4


class StateNumbers(NamedTuple):
    """Finds a state's row by its fingerprint, or -1 for one that the search never met."""

    fingerprints: UInt32[np.ndarray, "states 2"]
    """Sorted by their first word."""
    rows: Int[np.ndarray, " states"]

    def __call__(self, state: State) -> Int[Array, ""]:
        own = fingerprint(state)
        at = jnp.searchsorted(self.fingerprints[:, 0], own[0], method="scan_unrolled")
        near = jnp.minimum(at + np.arange(2), len(self.rows) - 1)  # two may share a first word
        return jnp.where((self.fingerprints[near] == own[None]).all(1), self.rows[near], -1).max()


def fingerprint(state: State) -> UInt32[Array, "2"]:
    """Each number is mixed with its place, by MurmurHash3's finaliser, and all are added up."""

    def words(leaf: Any) -> Array:
        leaf = jnp.ravel(leaf)
        is_float = jnp.issubdtype(leaf.dtype, jnp.floating)
        return leaf.astype(jnp.float32).view(jnp.uint32) if is_float else leaf.astype(jnp.uint32)

    x = jnp.concatenate([words(leaf) for leaf in jax.tree.leaves(state)])
    x = x[None] ^ np.random.default_rng(0).integers(2**32, size=(2, len(x)), dtype=np.uint32)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        x = (x ^ x >> shift) * np.uint32(factor)
    return (x ^ x >> 16).sum(axis=1)


def number_states(env: Environment, limit: int) -> tuple[StateGraph, StateNumbers] | None:
    """Breadth-first search. It gives `None` as soon as it meets chance, too many states, or so
    many starts that it cannot have seen them all. A time limit of the environment's own ends it."""
    leaves = jax.tree.leaves(jax.eval_shape(env.reset, jax.random.key(0)))
    if any(jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key) for leaf in leaves):
        return None
    size = sum(leaf.size * leaf.dtype.itemsize for leaf in leaves)
    limit = min(limit, MAX_STATES, _MAX_BYTES // max(size, 1))
    found, prints = jax.device_get(_starts(env, jax.random.key(0)))
    rows: dict[int, int] = {}

    def numbered(prints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The row of each, and where each new one first stands."""
        known, names = len(rows), np.ascontiguousarray(prints).view(np.uint64).ravel().tolist()
        index = np.array([rows.setdefault(name, len(rows)) for name in names], np.int32)
        distinct, first = np.unique(index, return_index=True)
        return index, first[distinct >= known]

    starts, fresh = numbered(prints)
    if not hasattr(env, "num_levels") and (np.bincount(starts) == 1).sum() > _STARTS // 100:
        return None
    layer = take(found, fresh)
    layers, alive, edges = [layer], [np.arange(len(rows))], []
    while len(alive[-1]):
        found, prints, *ending, is_same = map_in_batches(
            _outcomes, env, (layer, alive[-1]), size=_BATCH
        )
        index, fresh = numbered(prints)
        if len(rows) > limit or not is_same.all():
            return None
        edges.append((index.reshape(prints.shape[:2]), *ending))
        layers.append(take(merged_axes(found), fresh))
        goes_on = ~ending[1].ravel()[fresh]
        layer = take(layers[-1], goes_on)
        alive.append(index[fresh[goes_on]])

    terminal = np.ones(len(rows), bool)
    terminal[np.concatenate(alive)] = False
    tables = [np.zeros((len(rows), 1, *part.shape[1:]), part.dtype) for part in edges[0]]
    for table, part in zip(tables, joined(*edges), strict=True):
        table[~terminal, 0] = part
    tables[2][terminal] = True
    graph = StateGraph(joined(*layers), np.ones_like(terminal), terminal, starts, *tables)
    prints = np.array(list(rows), np.uint64).view(np.uint32).reshape(-1, 2)
    order = np.flatnonzero(~terminal)[np.argsort(prints[~terminal, 0])]
    return graph, StateNumbers(prints[order], order.astype(np.int32))


@jax.jit
def _starts(env: Environment, key: PRNGKeyArray) -> tuple[State, Array]:
    states = start_states(env, key, _STARTS)
    return states, jax.vmap(fingerprint)(states)


def _outcomes(env: Environment, item: tuple[State, Array]) -> tuple[Any, ...]:
    """Of each action, and whether other chance gives the same. A state that ends an episode gets
    another fingerprint, since a second episode may pass through it."""

    def sample(key: PRNGKeyArray) -> tuple[Any, ...]:
        after, reward, done = successors(env, key, item[0])
        success = jax.vmap(succeeded, (None, 0, 0))(env, after, done)
        done |= jax.vmap(is_truncated, (None, 0))(env, after)
        prints = jax.vmap(fingerprint)(after) ^ done[:, None].astype(jnp.uint32)
        return after, prints, reward, done, success

    each = jax.vmap(sample)(jax.random.split(jax.random.key(item[1]), _TRIES))
    return *take(each, 0), (each[1] == each[1][:1]).all()
