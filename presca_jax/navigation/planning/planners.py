"""The planners. They differ only in how they rank the subgoals."""

import functools
import itertools
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
from jax.tree_util import Partial
from jaxtyping import Array, Bool, Float, Int, UInt8

from presca_jax.errors import PrescaError, unknown
from presca_jax.navigation.maps.world import RADIUS_M, World, roomy
from presca_jax.navigation.planning import by_slot
from presca_jax.navigation.planning.beliefs import Beliefs
from presca_jax.navigation.planning.estimator import Estimator
from presca_jax.navigation.planning.ordering import (
    MAX_SUBGOALS,
    P_SUCCESS,
    SLOT_COUNTS,
    SUCCESS_COST,
    expected_costs,
)
from presca_jax.navigation.planning.subgoals import Survey
from presca_jax.navigation.sim import fields
from presca_jax.nn import lanes

PlannerName = Literal["learned", "optimistic", "oracle", "weighted", "trusting", "rescaled"]
LEARNING = ("learned", "rescaled")
"""The planners that act on an estimator."""
Field = Int[Array, "rows cols"]


def _as_they_are(beliefs: Beliefs) -> Beliefs:
    return beliefs


class Planner(NamedTuple):
    """`choose(beliefs, survey, from_robot, needed, routes)` sets `chosen`, counting `bonus` in."""

    choose: Partial
    estimator: Estimator | None = None  # for a planner that needs the subgoals' properties
    cells: UInt8[Array, "rows cols"] | None = None  # from which its panoramas are drawn
    hedge: Partial = Partial(_as_they_are)  # what it makes of the estimates


def make_planner(
    name: PlannerName,
    estimator: Estimator | None,
    cells: UInt8[Array, "rows cols"],
    known_map: Field | None = None,
    unknown_cost: float = 1.0,
) -> Planner:
    planners = {
        "learned": Planner(Partial(learned), estimator, cells),
        "rescaled": Planner(Partial(rescaled), estimator, cells),
        "optimistic": Planner(Partial(optimistic)),
        "oracle": Planner(Partial(oracle, known_map)),
        "weighted": Planner(Partial(weighted, unknown_cost)),
        "trusting": Planner(Partial(trusting)),
    }
    if name not in planners:
        raise unknown("planner", name, planners)
    if name in LEARNING and estimator is None:
        raise PrescaError("The learned planner needs an estimator, such as a checkpoint's.")
    return planners[name]


def as_if(name: PlannerName, unknown_cost: float) -> Partial:
    """A `hedge` under which the learned planner ranks as this one does. All share one program."""
    return Partial(_as_if, name == "learned", float(unknown_cost if name == "weighted" else 1))


def _as_if(keeps: Bool[Array, ""], unknown_cost: Float[Array, ""], beliefs: Beliefs) -> Beliefs:
    """Every subgoal is sure to lead on, at so much a metre."""
    sure = beliefs.properties.at[:, P_SUCCESS].set(1.0)
    sure = sure.at[:, SUCCESS_COST].set((unknown_cost - 1) * beliefs.subgoals.goal_distance)
    properties = jnp.where(keeps, beliefs.properties, sure)
    return beliefs._replace(properties=properties, current=beliefs.current & keeps)


def learned(beliefs: Beliefs, found: Survey, _: Field, needed: lanes.Flag, *__: Any) -> Beliefs:
    """The subgoal that begins the plan of least Q."""
    planned, count = beliefs.planned_slots(), beliefs.subgoals.valid.sum()
    weighed = beliefs._replace(views=None, codes=None)  # type: ignore[arg-type]

    def choose(slots: int, fits: Array) -> Int[Array, ""]:
        return lanes.packed(_first_of_best_plan, fits, planned[:slots], weighed, found.known_space)

    choice, count = jnp.int32(0), jnp.minimum(count, MAX_SUBGOALS)
    for too_few, slots in itertools.pairwise((1, *SLOT_COUNTS)):
        fits = needed & (count > too_few) & (count <= slots)
        choice = lanes.when(fits, functools.partial(choose, slots, fits), choice)
    return beliefs._replace(chosen=choice)


def rescaled(beliefs: Beliefs, *rest: Any) -> Beliefs:
    """As the paper acts: probabilities whose sum is under 1 are scaled up to it, for the choice."""
    which = beliefs.planned_slots()
    total = beliefs.properties[which, P_SUCCESS].sum(where=beliefs.subgoals.valid[which])
    scaled = beliefs.properties.at[:, P_SUCCESS].divide(jnp.clip(total, 1e-9, 1))
    return beliefs._replace(chosen=learned(beliefs._replace(properties=scaled), *rest).chosen)


@jax.jit
def _first_of_best_plan(
    which: Int[Array, " n"], beliefs: Beliefs, known_space: Bool[Array, "rows/2 cols/2"]
) -> Int[Array, ""]:
    costs = expected_costs(beliefs.properties[which], beliefs.distances(which, known_space))
    return which[jnp.argmin(costs)]


def optimistic(beliefs: Beliefs, found: Survey, *_: Any) -> Beliefs:
    """The subgoal of the shortest route, if unknown space is free."""
    through = found.subgoals.robot_distance + found.subgoals.goal_distance
    longer = jnp.maximum(through - through[0], 0)  # the subgoals are in this order
    return beliefs._replace(chosen=jnp.argmin(longer - beliefs.bonus))


def weighted(
    unknown_cost: Float[Array, ""],
    beliefs: Beliefs,
    found: Survey,
    from_robot: Field,
    *_: Any,
) -> Beliefs:
    """The subgoal and gate of the shortest route, if unknown space costs so much more a metre."""
    through = found.cell_distance + unknown_cost * found.cell_goal_distance
    bonus = beliefs.bonus.at[found.slot].get(mode="fill", fill_value=0)
    best = jnp.argmin(jnp.where(found.slot < len(beliefs.bonus), through - bonus, jnp.inf))
    slot = jnp.where(found.subgoals.valid[0], found.slot[best], 0)
    gate = fields.step_towards_source(from_robot, found.frontiers.cells[best])
    subgoals = found.subgoals._replace(gate=found.subgoals.gate.at[slot].set(gate))
    return beliefs._replace(subgoals=subgoals, chosen=slot)


def trusting(beliefs: Beliefs, found: Survey, *rest: Any) -> Beliefs:
    """The subgoal of the cheapest route by the prior; without one, the optimistic planner's."""
    if (routes := rest[-1]) is None:
        return optimistic(beliefs, found)
    return beliefs._replace(chosen=jnp.argmin(routes.cost - beliefs.bonus))


def oracle(known_map: Field, beliefs: Beliefs, found: Survey, *_: Any) -> Beliefs:
    """The subgoal whose frontier the true shortest route crosses first."""
    through = found.cell_distance + fields.in_cells(fields.read(known_map, found.frontiers.cells))
    costs = by_slot.least(through, found.slot, len(beliefs.bonus))
    return beliefs._replace(chosen=jnp.argmin(costs - beliefs.bonus))


@functools.partial(jax.jit, static_argnums=1)
def known_map_field(world: World, radius_m: float = RADIUS_M) -> Field:
    """True distances to the goal: for the oracle, for training labels and for scoring."""
    return fields.distance_field(roomy(world.cells, radius_m), world.goal)
