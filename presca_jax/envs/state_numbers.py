"""Numbers the states of a small environment that has no `state_index`."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int, PRNGKeyArray, UInt32

from presca_jax.envs.batches import joined, map_in_batches
from presca_jax.envs.protocol import (
    Environment,
    State,
    is_key,
    is_truncated,
    merged_axes,
    start_states,
    succeeded,
    take,
)
from presca_jax.envs.rollouts import successors
from presca_jax.envs.state_graph import StateGraph, is_untyped_key, store, with_new_keys

MAX_STATES, _MAX_BYTES = 131_072, 32 << 20
_STARTS, _PROBES, _BATCH = 4096, 4096, 128
_MAX_TURNS = 3000
"""A state that counts the steps would otherwise be followed for ever, a few states at a turn."""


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
    """Each number is mixed with its place, by MurmurHash3's finaliser, and all are added up.
    A random key is no part of it."""

    def words(leaf: Any) -> Array:
        leaf = jnp.ravel(jnp.where(is_untyped_key(leaf), jnp.zeros_like(leaf), leaf))
        is_float = jnp.issubdtype(leaf.dtype, jnp.floating)
        return leaf.astype(jnp.float32).view(jnp.uint32) if is_float else leaf.astype(jnp.uint32)

    x = jnp.concatenate([words(leaf) for leaf in jax.tree.leaves(state) if not is_key(leaf)])
    x = x[None] ^ np.random.default_rng(0).integers(2**32, size=(2, len(x)), dtype=np.uint32)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        x = (x ^ x >> shift) * np.uint32(factor)
    return (x ^ x >> 16).sum(axis=1)


def number_states(
    env: Environment, limit: int, samples: int = 1
) -> tuple[StateGraph, StateNumbers] | None:
    """Breadth-first search, with so many sampled outcomes of each action. It gives `None` if it
    meets too many states, or so many starts that it cannot have seen them all. A time limit of the
    environment's own ends it."""
    found, prints = jax.device_get(_starts(env, jax.random.key(0)))
    size = sum(leaf.nbytes for leaf in jax.tree.leaves(found)) // len(prints)
    limit, batch = min(limit, MAX_STATES, _MAX_BYTES // max(size, 1)), _batch_for(samples)
    rows: dict[int, int] = {}

    def numbered(prints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The row of each, and where each new one first stands."""
        known, names = len(rows), np.ascontiguousarray(prints).view(np.uint64).ravel()
        names, first, inverse = np.unique(names, return_index=True, return_inverse=True)
        index = np.array([rows.setdefault(name, len(rows)) for name in names.tolist()], np.int32)
        return index[inverse], first[index >= known]

    index, fresh = numbered(prints)
    starts = index
    if not hasattr(env, "num_levels") and (np.bincount(starts) == 1).sum() > _STARTS // 100:
        return None
    states, ends = take(found, np.zeros(limit, int)), np.zeros(len(index), bool)
    waiting, alive, edges = index[:0], [], list[Any]()
    while len(rows) <= limit and len(edges) < _MAX_TURNS:
        store(states, index[fresh], take(found, fresh))
        if not len(waiting := np.append(waiting, index[fresh[~ends[fresh]]])):
            break
        turn, waiting = np.split(waiting, [batch])
        found, prints, *ending = _expand(env, take(states, turn), turn, samples)
        (index, fresh), found, ends = numbered(prints), merged_axes(found, 3), ending[1].ravel()
        alive.append(turn)
        edges.append((index.reshape(prints.shape[:3]), *ending))
    else:
        return None

    expanded, terminal = np.concatenate(alive), np.ones(len(rows), bool)
    tables = [np.zeros((len(rows), *part.shape[1:]), part.dtype) for part in edges[0]]
    for table, part in zip(tables, joined(*edges), strict=True):
        table[expanded] = part
    terminal[expanded] = False
    tables[2][terminal] = True
    states = take(states, np.arange(len(rows)))
    graph = StateGraph(states, np.ones_like(terminal), terminal, starts, *tables)
    prints = np.array(list(rows), np.uint64).view(np.uint32).reshape(-1, 2)
    order = expanded[np.argsort(prints[expanded, 0])]
    return graph, StateNumbers(prints[order], order.astype(np.int32))


def meets_chance(env: Environment, graph: StateGraph) -> bool:
    """Whether two draws of chance lead anywhere apart."""
    alive = np.flatnonzero(~graph.terminal)
    states = take(graph.states, np.resize(alive[:: max(1, len(alive) // _PROBES)], _PROBES))
    salts = np.arange(2 * _PROBES, dtype=np.int32).reshape(2, -1)
    return not np.array_equal(*(_expand(env, states, each, 1)[1] for each in salts))


@jax.jit
def _starts(env: Environment, key: PRNGKeyArray) -> tuple[State, Array]:
    states = start_states(env, key, _STARTS)
    return states, jax.vmap(fingerprint)(states)


def _batch_for(samples: int) -> int:
    return min(_BATCH, -(-32 * _BATCH // samples))


def _expand(env: Environment, states: State, salts: np.ndarray, samples: int) -> Any:
    shared = env, np.arange(samples)
    return map_in_batches(_outcomes, shared, (states, salts), size=_batch_for(samples))


def _outcomes(shared: tuple[Environment, Array], item: tuple[State, Array]) -> tuple[Any, ...]:
    """Of each sample and action. A state that ends an episode gets another fingerprint, since a
    second episode may pass through it."""
    (env, samples), (state, salt) = shared, item

    def sample(number: Array) -> tuple[Any, ...]:
        key = jax.random.fold_in(jax.random.key(salt), number)
        after, reward, done = successors(env, key, with_new_keys(env, key, state))
        success = jax.vmap(succeeded, (None, 0, 0))(env, after, done)
        done |= jax.vmap(is_truncated, (None, 0))(env, after)
        prints = jax.vmap(fingerprint)(after) ^ done[:, None].astype(jnp.uint32)
        return after, prints, reward, done, success

    return jax.vmap(sample)(samples)
