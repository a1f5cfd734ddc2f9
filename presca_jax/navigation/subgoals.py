"""From a revealed map to the subgoals on offer, and the distances that the planner weighs."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax, vmap
from jaxtyping import Array, Bool, Float, Int, UInt32

from presca_jax.navigation import fields
from presca_jax.navigation.frontiers import FrontierCells, find_frontiers
from presca_jax.navigation.laser import RevealedMap
from presca_jax.navigation.ordering import Distances


class Subgoals(NamedTuple):
    """Frontiers from which the goal may be reached, shortest optimistic route first."""

    valid: Bool[Array, " slots"]
    centre: Int[Array, "slots 2"]  # the cell nearest the frontier's middle
    gate: Int[Array, "slots 2"]  # the known cell from which the optimistic route leaves
    robot_distance: Float[Array, " slots"]
    goal_distance: Float[Array, " slots"]
    fingerprint: UInt32[Array, " slots"]  # changes when the frontier's cells do


class Survey(NamedTuple):
    """The subgoals, and the grids that they were read from."""

    subgoals: Subgoals
    frontiers: FrontierCells
    slot: Int[Array, " capacity"]  # each frontier cell's subgoal, or the number of slots
    cell_distance: Float[Array, " capacity"]  # from the robot to each frontier cell
    overflow: Bool[Array, ""]


def capacities(shape: tuple[int, ...]) -> tuple[int, int]:
    """How many subgoals, and how many frontier cells, a map of this shape has room for."""
    return (32, 1024) if shape[0] * shape[1] <= 192 * 192 else (128, 4 * sum(shape))


def no_subgoals(slots: int) -> Subgoals:
    cells, lengths = jnp.zeros((slots, 2), jnp.int32), jnp.zeros(slots, jnp.float32)
    return Subgoals(
        jnp.zeros(slots, bool), cells, cells, lengths, lengths, jnp.zeros(slots, jnp.uint32)
    )


def robot_field(revealed: RevealedMap, at: Int[Array, "2"]) -> Int[Array, "rows cols"]:
    """Distances from the robot through the free space that it knows, at full resolution."""
    return fields.distance_field(revealed.seen & ~revealed.blocked, at)


def survey(
    revealed: RevealedMap, from_robot: Int[Array, "rows cols"], goal: Int[Array, "2"]
) -> Survey:
    """Finds the subgoals. A frontier that the known walls cut off from the goal is not one."""
    slots, capacity = capacities(from_robot.shape)
    reachable = from_robot < fields.far()
    beyond = ~reachable & ~revealed.blocked
    frontiers = find_frontiers(reachable, beyond, capacity)
    cells, index = frontiers.cells, jnp.arange(capacity)

    from_goal = fields.distance_field(fields.halve(beyond), goal // 2)
    to_goal = 2 * fields.in_cells(fields.read(from_goal, cells // 2))
    gates, to_cell = vmap(fields.step_towards_source, (None, 0))(from_robot, cells)
    to_cell = fields.in_cells(to_cell)
    through = jnp.where(frontiers.valid, to_cell + to_goal, jnp.inf)

    by_label = jnp.full(capacity, jnp.inf).at[frontiers.label].min(through)
    negated, labels = lax.top_k(-by_label, slots)
    valid = jnp.isfinite(negated)
    slot = jnp.full(capacity, slots).at[labels].set(jnp.where(valid, jnp.arange(slots), slots))
    slot = slot[frontiers.label]

    def total(values: Array) -> Array:
        return jnp.zeros((slots, *values.shape[1:]), values.dtype).at[slot].add(values, mode="drop")

    def cell_with_least(values: Array) -> Array:
        is_least = values == least_by_slot(values, slot, slots)[slot]
        first = jnp.full(slots, capacity - 1)
        return first.at[jnp.where(is_least, slot, slots)].min(index, mode="drop")

    middle = total(cells) / jnp.maximum(total(jnp.ones_like(cells)), 1)
    centre = cell_with_least(jnp.square(cells - middle[slot]).sum(axis=1))
    exit_ = cell_with_least(through)
    subgoals = Subgoals(
        valid=valid,
        centre=cells[centre],
        gate=gates[exit_],
        robot_distance=jnp.where(valid, to_cell[exit_], 0.0),
        goal_distance=jnp.where(valid, to_goal[exit_], 0.0),
        fingerprint=total(_scramble(cells)),
    )
    overflow = frontiers.overflow | (jnp.isfinite(by_label).sum() > slots)
    return Survey(subgoals, frontiers, slot, to_cell, overflow)


def least_by_slot(
    values: Float[Array, " capacity"], slot: Int[Array, " capacity"], slots: int
) -> Float[Array, " slots"]:
    """The least of `values` over each subgoal's frontier cells."""
    return jnp.full(slots, jnp.inf).at[slot].min(values, mode="drop")


def _scramble(cells: Int[Array, "n 2"]) -> UInt32[Array, " n"]:
    """Hashes each cell, so that a sum tells sets of cells apart."""
    x = (cells[:, 0] * 4096 + cells[:, 1]).astype(jnp.uint32)
    x = (x ^ (x >> 11)) * np.uint32(0x9E3779B1)
    x = (x ^ (x >> 15)) * np.uint32(0x85EBCA6B)
    return x ^ (x >> 13)


def distances_among(
    subgoals: Subgoals, which: Int[Array, " n"], from_robot: Int[Array, "rows cols"]
) -> Distances:
    """The distances for the slots `which`; those between subgoals are on the halved grid."""
    n, valid = len(which), subgoals.valid[which]
    gates = jnp.where(valid[:, None], subgoals.gate[which], subgoals.gate[which[0]][None]) // 2
    # Symmetry gives the last subgoal's row for free. Lanes come in the sizes that vectorise well.
    lanes = 4 if n <= 5 else 16
    sources = gates[np.minimum(np.arange(lanes), n - 1)]
    between = fields.distance_fields(fields.halve(from_robot < fields.far()), sources, jnp.int16)
    upper = jnp.triu(2 * fields.in_cells(between[gates[:, 0], gates[:, 1], : n - 1]).T, 1)
    upper = jnp.pad(upper, ((0, 1), (0, 0)))
    robot = subgoals.robot_distance[which]
    # Going by way of the robot is always possible, which also covers what int16 cannot hold.
    pair = jnp.minimum(upper + upper.T, robot[:, None] + robot[None])
    return Distances(robot, subgoals.goal_distance[which], pair, valid)
