"""Training data: decisions of runs, with what the true map says of each subgoal."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int, UInt8

from presca_jax.navigation.episodes import single
from presca_jax.navigation.episodes.episode import Driver, RobotConfig
from presca_jax.navigation.maps.world import CELL_M, World, nearest_cell, roomy
from presca_jax.navigation.planning import by_slot, map_view
from presca_jax.navigation.planning.estimator import Estimator
from presca_jax.navigation.planning.ordering import MAX_SUBGOALS, P_SUCCESS, Distances
from presca_jax.navigation.planning.planners import PlannerName
from presca_jax.navigation.planning.subgoals import distances_among, robot_field, survey
from presca_jax.navigation.sim import fields, wavefront
from presca_jax.navigation.sim.laser import RevealedMap
from presca_jax.nn.programs import program

_NEAREST, _DRAWN = 4, 2
_DEPTH_LIMIT = 75 * fields.STRAIGHT  # 15 m on the halved grid


class Moment(NamedTuple):
    """Up to twelve subgoals, picked with no regard to their labels. Lengths are in cells."""

    pixels: UInt8[Array, "*batch n height width"]
    context: Float[Array, "*batch n context"]
    robot: Float[Array, "*batch n"]
    goal: Float[Array, "*batch n"]
    pair: Float[Array, "*batch n n"]
    valid: Bool[Array, "*batch n"]
    onward: Float[Array, "*batch n"]  # to the goal through unexplored space; infinite if no way
    depth: Float[Array, "*batch n"]  # of the unexplored space behind it
    regret: Float[Array, "*batch n"]  # how much longer the true shortest route is by way of it
    unseen: UInt8[Array, "*batch n height width"]  # as `pixels`: that space, and all true walls

    @property
    def distances(self) -> Distances:
        return Distances(self.robot, self.goal, self.pair, self.valid)


def collect(
    world: World,
    robot: RobotConfig,
    driver: Estimator | PlannerName,
    every_m: float,
    max_steps: int,
) -> list[Moment]:
    """One run's decisions between two or more subgoals, about `every_m` apart."""
    estimator = None if isinstance(driver, str) else driver
    planner: PlannerName = driver if isinstance(driver, str) else "learned"
    world = jax.device_put(world)
    known_map, fits = _truth(world, robot.radius_m)
    who = Driver.of(planner, estimator, robot)
    moments, due_m = [], 0.0
    for leg in single.legs(who.begin(world), world, who, max_steps):
        if not isinstance(leg, single.Decided) or float(leg.state.cost) * CELL_M < due_m:
            continue
        _, state, window, _ = leg
        if np.count_nonzero(state.beliefs.subgoals.valid) > 1:
            seen = window.crop_revealed(state.revealed), state.position, state.step
            truth = known_map, fits, world.goal, window.corner
            moments.append(jax.device_get(_record(*seen, state.beliefs.properties, *truth)))
            due_m = float(state.cost) * CELL_M + every_m
    return moments


@functools.partial(jax.jit, static_argnums=1)
def _truth(world: World, radius_m: float) -> tuple[Array, Array]:
    fits = roomy(world.cells, radius_m)
    return fields.distance_field(fits, world.goal), fields.halve(fits)


@program()
def _record(
    revealed: RevealedMap,
    position: Float[Array, "2"],
    step: Int[Array, ""],
    believed: Float[Array, "slots 3"],
    known_map: Int[Array, "rows cols"],
    fits: Bool[Array, "rows/2 cols/2"],
    goal: Int[Array, "2"],
    corner: Int[Array, "2"],
) -> Moment:
    """`revealed` is the window at `corner`; the truth covers the whole map."""
    position = position - corner
    here, slots = nearest_cell(position), len(believed)
    found = survey(revealed, robot_field(revealed, here), goal - corner)
    which = _pick(believed[:, P_SUCCESS], found.subgoals.valid, jax.random.key(step))
    subgoals = found.subgoals
    pixels, context = map_view.map_views(revealed, subgoals, position, goal - corner)
    distances = distances_among(subgoals, which, found.known_space)

    def least(values: Array) -> Array:
        return by_slot.least(values, found.slot, slots)[which]

    cells = found.frontiers.cells + corner[None]
    to_goal = fields.in_cells(fields.read(known_map, cells))
    known = lax.dynamic_update_slice(jnp.zeros_like(fits), found.known_space, corner // 2)
    unexplored = fits & ~known
    onward = fields.by_way_of_a_neighbour(fields.distance_field(unexplored, goal // 2), cells // 2)
    onward = least(jnp.where(jnp.isfinite(to_goal), 2 * fields.in_cells(onward), jnp.inf))

    def off_centre(slot: Array) -> Array:
        offset = jnp.abs(found.frontiers.cells - subgoals.centre[slot]).sum(axis=-1)
        return jnp.where(jnp.isfinite(to_goal), offset, 1e6)

    entries = cells[by_slot.first_least(off_centre, found.slot, slots)[which]]
    shortest = fields.in_cells(fields.read(known_map, here + corner))
    # A frontier may be all wall. The robot then learns so at its gate, and goes on from there.
    by_gate = distances.robot + fields.in_cells(
        fields.read(known_map, subgoals.gate[which] + corner[None])
    )
    by_gate = jnp.where(jnp.isfinite(by_gate), by_gate, 2 * distances.robot + shortest)
    through = jnp.minimum(least(found.cell_distance + to_goal), by_gate)
    places = entries, subgoals.centre[which] + corner[None], context[which, map_view.ANGLE]
    depth, unseen = lax.map(lambda place: _look_behind(unexplored, fits, *place), places)
    return Moment(
        jnp.where(distances.valid[:, None, None], pixels[which], 0),
        context[which],
        *distances,
        onward=onward,
        depth=depth,
        unseen=unseen,
        regret=jnp.maximum(through - shortest, 0),
    )


def _look_behind(
    unexplored: Array, fits: Array, entry: Array, centre: Array, angle: Array
) -> tuple[Float[Array, ""], UInt8[Array, "height width"]]:
    """A subgoal's `depth` and `unseen`, from the halved grids."""
    field = wavefront.distance_field(unexplored, entry // 2, _DEPTH_LIMIT)
    depth = 2 * fields.in_cells(jnp.where(field < fields.far(), field, 0).max())
    places = [map_view.pixel_places(centre, angle, size) for size in map_view.PIXEL_CELLS]
    row, col = (jnp.floor(jnp.hstack(axis) / 2).astype(int) for axis in zip(*places, strict=True))

    def read(grid: Array, beyond: int) -> Array:
        return grid.at[row, col].get(mode="fill", fill_value=beyond, wrap_negative_indices=False)

    behind, wall = read(field, fields.far()) < fields.far(), ~read(fits, False)
    return depth, (map_view.LEVELS * (behind + 16 * wall)).astype(jnp.uint8)


def _pick(believed: Float[Array, " slots"], valid: Bool[Array, " slots"], key: Array) -> Array:
    """The nearest few, then those that the driver thinks likeliest or else the next nearest, and
    some at random.
    """
    slot = jnp.arange(len(valid))
    score = jnp.where(slot < _NEAREST, 2.0, believed) - 1e-4 * slot
    rank = jnp.argsort(jnp.argsort(jnp.where(valid, -score, jnp.inf)))
    kept = MAX_SUBGOALS - _DRAWN
    order = jnp.where(rank < kept, rank, kept + jax.random.uniform(key, slot.shape))
    return jnp.sort(jnp.argsort(jnp.where(valid, order, jnp.inf))[:MAX_SUBGOALS])
