"""The expected cost of trying subgoals in turn, and the best order, by dynamic programming."""

import functools
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int

MAX_SUBGOALS = 12
ALWAYS_KEPT = 2
# The work doubles with each slot, so problems are solved in the lesser of these that holds them.
SLOT_COUNTS = (5, MAX_SUBGOALS)

# The columns of a table of properties: P, R_S and R_E. Costs are in cells.
P_SUCCESS, SUCCESS_COST, EXPLORATION_COST = range(3)

T = TypeVar("T")


class Distances(NamedTuple):
    """Lengths in cells: from the robot to each subgoal, on to the goal, and between subgoals."""

    robot: Float[Array, " n"]
    goal: Float[Array, " n"]
    pair: Float[Array, "n n"]
    valid: Bool[Array, " n"]

    def first(self, count: int) -> "Distances":
        pair = self.pair[:count, :count]
        return Distances(self.robot[:count], self.goal[:count], pair, self.valid[:count])


def plan_cost(
    properties: Float[Array, "n 3"], distances: Distances, order: Int[Array, " n"]
) -> Float[Array, ""]:
    """Q of trying the subgoals in `order`, empty slots last. It is differentiable."""
    p, success, exploration = properties[order].T
    valid = distances.valid[order]
    travel = jnp.append(distances.robot[order[0]], distances.pair[order[:-1], order[1:]])
    outcome = p * (distances.goal[order] + success) + (1 - p) * exploration
    still_searching = jnp.cumprod(jnp.append(1.0, 1 - p[:-1]))
    return jnp.sum(jnp.where(valid, still_searching * (travel + outcome), 0.0))


def expected_costs(properties: Float[Array, "n 3"], distances: Distances) -> Float[Array, " n"]:
    """Q of the best plan that begins with each subgoal; infinite for an empty slot."""
    return distances.robot + _costs_on_arrival(properties, distances)[-1][0]


def best_orders(
    properties: Float[Array, "n 3"], distances: Distances
) -> tuple[Float[Array, " n"], Int[Array, "n n"]]:
    """`expected_costs`, and for each first subgoal the order that attains it."""
    n = len(properties)
    layers = _costs_on_arrival(properties, distances)
    table, row_of = jnp.concatenate(layers), jnp.asarray(_subset_tables(n)[1])

    def extend(carry: tuple[Array, Array], _: None) -> tuple[tuple[Array, Array], Array]:
        untried, here = carry
        untried = untried & ~(1 << here)
        costs = distances.pair[here] + table[row_of[untried]]
        member = (untried[:, None] >> jnp.arange(n)[None]) & 1 == 1
        # Empty slots cost infinity; the cap puts them last, yet before the slots already used.
        following = jnp.argmin(jnp.where(member, jnp.minimum(costs, 1e30), jnp.inf), axis=1)
        return (untried, following), here

    _, orders = lax.scan(extend, (jnp.full(n, 2**n - 1), jnp.arange(n)), length=n)
    return distances.robot + layers[-1][0], orders.T


def expected_costs_of_each(
    tables: Float[Array, "tables n 3"], distances: Distances
) -> Float[Array, "tables n"]:
    """`expected_costs` under `vmap`, five times as fast: the tables lie along the last axis."""
    return distances.robot[None] + _costs_on_arrival(tables.transpose(1, 2, 0), distances)[-1][0].T


def _costs_on_arrival(
    properties: Float[Array, "n 3 *tables"], distances: Distances
) -> list[Float[Array, "subsets n *tables"]]:
    """By size of the untried set S: the cost to go on reaching i, infinite unless i is in S."""
    p, success, exploration = properties.swapaxes(0, 1)
    n, *tables = p.shape
    each: Any = (..., *[None] * len(tables))
    immediate = p * (distances.goal[each] + success) + (1 - p) * exploration
    layers, onward = [], jnp.zeros((1, *p.shape), properties.dtype)
    for member, without in _subset_tables(n)[0]:
        usable, below = member & distances.valid[None], lax.collapse(onward, 0, 2)
        rest = below.at[without].get(mode="promise_in_bounds", wrap_negative_indices=False)
        arrival = jnp.where(usable[each], immediate[None] + (1 - p)[None] * rest, jnp.inf)
        layers.append(arrival)
        if tables:  # XLA vectorises these minima, where it would not a reduction
            arrival = lax.optimization_barrier(arrival)
            ways = (arrival[:, j, None] + distances.pair[None, :, j][each] for j in range(n))
            onward = lax.optimization_barrier(functools.reduce(jnp.minimum, ways))
        else:
            onward = jnp.min(arrival[:, :, None] + distances.pair.T[None], axis=1)
        onward = jnp.where(jnp.isposinf(onward), 0.0, onward)
    return layers


@functools.cache
def _subset_tables(n: int) -> tuple[list[tuple[np.ndarray, np.ndarray]], np.ndarray]:
    """Per size: each subset's members, and where (S∖i, i) lies one layer down. Then each row."""
    place, row_of = np.zeros(2**n, np.int32), np.zeros(2**n, np.int32)
    layers, rows, bit = [], 0, 1 << np.arange(n)
    for size in range(1, n + 1):
        subsets = bit[np.array(list(itertools.combinations(range(n), size)))].sum(axis=1)
        place[subsets] = np.arange(len(subsets))
        row_of[subsets] = rows + place[subsets]
        rows += len(subsets)
        member = subsets[:, None] & bit != 0
        without = np.where(member, place[subsets[:, None] & ~bit] * n + np.arange(n), 0)
        layers.append((member, without.astype(np.int32)))
    return layers, row_of


def in_fewest_slots(count: Int[Array, ""], solve: Callable[[int], T]) -> T:
    """Runs `solve(slots)` for the least of `SLOT_COUNTS` that holds `count` subgoals."""
    branch = jnp.sum(count > np.array(SLOT_COUNTS[:-1]))
    return lax.switch(branch, [functools.partial(solve, slots) for slots in SLOT_COUNTS])


def shortlist(p_success: Float[Array, " slots"], valid: Bool[Array, " slots"]) -> Int[Array, " n"]:
    """The slots to plan over, in order: the first two (the nearest), then the likeliest."""
    score = jnp.where(valid, p_success.at[:ALWAYS_KEPT].set(2.0), -1.0)
    return jnp.sort(lax.top_k(score, MAX_SUBGOALS)[1])
