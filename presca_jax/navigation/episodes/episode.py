"""The episode loop: sense, decide, move. Planners differ only in the subgoal that they pick."""

import enum
import functools
from typing import Annotated, NamedTuple

import jax
import jax.numpy as jnp
import msgspec
from jax.tree_util import Partial
from jaxtyping import Array, Bool, Float, Int

from presca_jax.navigation.maps.world import ARRIVAL_CELLS, CELL_M, RADIUS_M, World, nearest_cell
from presca_jax.navigation.planning import decision
from presca_jax.navigation.planning.decision import NO_CHOICE, Beliefs, PlannerName
from presca_jax.navigation.planning.estimator import Estimator, EstimatorConfig, observe
from presca_jax.navigation.planning.subgoals import capacities, outlook
from presca_jax.navigation.sim import fields, motion
from presca_jax.navigation.sim.laser import MAX_RANGE_CELLS, Marks, RevealedMap, blank_map, reveal
from presca_jax.navigation.terrain.avoidance import AvoidedTerrain, forbid, mark, no_marks, way_off
from presca_jax.nn import lanes

MAX_STEPS = 16_384

LaserRange = Annotated[float, msgspec.Meta(ge=1.0, le=MAX_RANGE_CELLS * CELL_M)]
Radius = Annotated[float, msgspec.Meta(ge=0.1, le=0.5)]
UnknownCost = Annotated[float, msgspec.Meta(ge=1.0, le=100.0)]
DecisionInterval = Annotated[int, msgspec.Meta(ge=1, le=100)]


class RobotConfig(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How large the robot is, how far it sees, and how often it decides."""

    laser_range_m: LaserRange = 6.0
    # The fewest steps between decisions, unless the route ends or a new wall is in the way.
    decide_every: DecisionInterval = 3
    radius_m: Radius = RADIUS_M
    # What a metre of unknown space counts as, for the weighted planner. It is tuned on validation.
    unknown_cost: UnknownCost = 2.0

    @property
    def range_cells(self) -> int:
        return round(self.laser_range_m / CELL_M)


class Status(enum.IntEnum):
    RUNNING = 0
    REACHED = 1
    NO_ROUTE = 2  # walls, or floor that it must keep off, cut it off from the goal
    BAD_ESTIMATE = 3  # the network gave a number that is not finite


class EpisodeState(NamedTuple):
    """An episode in progress. Lengths are in cells."""

    step: Int[Array, ""]
    position: Float[Array, "2"]
    cost: Float[Array, ""]
    path: Float[Array, "steps 2"]  # filled up to `step`
    status: Int[Array, ""]
    revealed: RevealedMap
    beliefs: Beliefs
    route: motion.Route
    decided_at: Int[Array, ""]
    must_decide: Bool[Array, ""]
    map_changed: Bool[Array, ""]  # since the last decision
    overflowed: Bool[Array, ""]  # some decision had more frontiers than there was room for


def has_arrived(position: Float[Array, "2"], goal: Int[Array, "2"]) -> Bool[Array, ""]:
    return jnp.all(jnp.abs(position - goal) < ARRIVAL_CELLS - 1e-3)


@functools.partial(jax.jit, static_argnames=("robot", "network"))
def begin(
    world: World,
    avoid: AvoidedTerrain | None = None,
    *,
    robot: RobotConfig,
    network: EstimatorConfig | None = None,
) -> EpisodeState:
    """The robot at the start, after its first scan, with room for what `network` must remember."""
    position = world.start.astype(jnp.float32)
    blank = blank_map(world)._replace(marks=no_marks(world.cells.shape) if avoid else None)
    revealed, _ = reveal(blank, world.cells, world.start, robot.range_cells, robot.radius_m)
    zero, no, yes = jnp.int32(0), jnp.bool_(False), jnp.bool_(True)
    return EpisodeState(
        step=zero,
        position=position,
        cost=jnp.float32(0),
        path=jnp.zeros((MAX_STEPS + 1, 2)).at[0].set(position),
        status=_status(position, world),
        revealed=revealed,
        beliefs=decision.no_beliefs(capacities(world.cells.shape)[0], network or EstimatorConfig()),
        route=motion.Route(jnp.zeros((motion.ROUTE_CELLS, 2), jnp.int32), zero, zero),
        decided_at=zero,
        must_decide=yes,
        map_changed=yes,
        overflowed=no,
    )


@functools.partial(jax.jit, static_argnames=("planner", "robot"))
def advance(
    state: EpisodeState,
    world: World,
    estimator: Estimator | None,
    until: Int[Array, ""] | int = MAX_STEPS,
    avoid: AvoidedTerrain | None = None,
    *,
    planner: PlannerName,
    robot: RobotConfig,
) -> EpisodeState:
    """Runs until the episode ends or has taken `until` steps. Pauses do not alter the path."""
    known_map = decision.known_map_field(world, robot.radius_m) if planner == "oracle" else None
    until = jnp.minimum(until, MAX_STEPS)

    leg = functools.partial(take_leg, planner=planner, robot=robot)
    return lanes.while_any(
        lambda state: is_going(state, until),
        lambda state: leg(state, world, estimator, until, avoid, known_map),
        state,
    )


def is_going(state: EpisodeState, until: Int[Array, ""] | int) -> Bool[Array, ""]:
    return (state.status == Status.RUNNING) & (state.step < until)


def take_leg(
    state: EpisodeState,
    world: World,
    estimator: Estimator | None,
    until: Int[Array, ""] | int,
    avoid: AvoidedTerrain | None,
    known_map: Int[Array, "rows cols"] | None,
    *,
    planner: PlannerName,
    robot: RobotConfig,
) -> EpisodeState:
    """A decision if one is due, and the steps up to the earliest next one.

    So the lanes of a batch decide together. An episode that is over stays as it is.
    """
    due = is_going(state, until) & state.must_decide
    state = decide(state, world, estimator, avoid, known_map, planner, due, robot.unknown_cost)
    return follow(state, world, until, robot)


def reconsider(state: EpisodeState) -> EpisodeState:
    """The robot stands where it stood, judges the same views anew, and decides again."""
    beliefs = state.beliefs._replace(current=jnp.zeros_like(state.beliefs.current))
    return state._replace(beliefs=beliefs, must_decide=jnp.bool_(True), map_changed=jnp.bool_(True))


def decide(
    state: EpisodeState,
    world: World,
    estimator: Estimator | None,
    avoid: AvoidedTerrain | None,
    known_map: Int[Array, "rows cols"] | None,
    planner: PlannerName,
    due: Bool[Array, ""],
    unknown_cost: Float[Array, ""] | float,
) -> EpisodeState:
    """If `due`, picks a subgoal, or the goal once a known route reaches it, and lays a route."""
    Outcome = tuple[Array, Marks | None, Beliefs, motion.Route, Array]

    def decided() -> Outcome:
        revealed = mark(state.revealed, world.cells, avoid) if avoid else state.revealed
        here = nearest_cell(state.position)
        if avoid and avoid.hard:
            revealed = forbid(revealed, avoid, here, world.goal, due)
        from_robot, surveyed = outlook(revealed, here, world.goal, due)
        in_reach = fields.read(from_robot, world.goal) < fields.far()
        explores = due & ~in_reach

        def explore() -> tuple[Beliefs, Array]:
            found = surveyed()
            beliefs = decision.carry_over(
                state.beliefs, found.subgoals, state.position, revealed, world.goal
            )
            if planner == "learned":
                assert estimator is not None, "the learned planner needs an estimator"
                camera = Partial(
                    functools.partial(observe, estimator.config), world.cells, world.goal
                )
                beliefs = decision.estimate(estimator, camera, beliefs, explores)
                choice = decision.least_expected_cost(beliefs, found.known_space, explores)
            elif planner == "oracle":
                assert known_map is not None
                choice = decision.oracle_choice(found, known_map)
            elif planner == "weighted":
                choice, gate = decision.weighted_choice(found, from_robot, unknown_cost)
                gates = found.subgoals.gate.at[choice].set(gate)
                beliefs = beliefs._replace(subgoals=found.subgoals._replace(gate=gates))
            else:
                choice = jnp.int32(0)
            # Without news the robot keeps its choice. The map can change only so often, so a robot
            # that wavers between two subgoals still arrives.
            keep = ~state.map_changed & (beliefs.chosen != NO_CHOICE)
            return beliefs._replace(chosen=jnp.where(keep, beliefs.chosen, choice)), found.overflow

        to_goal = decision.forgotten(state.beliefs), jnp.bool_(False)
        beliefs, overflow = lanes.when(explores, explore, to_goal)
        end = jnp.where(in_reach, world.goal, beliefs.subgoals.gate[beliefs.chosen])
        goes_on = in_reach | beliefs.subgoals.valid[0]
        if avoid and avoid.hard and revealed.marks:  # it does not stop on such a floor
            off, must_leave = way_off(revealed.marks, avoid, from_robot)
            beliefs = beliefs._replace(chosen=jnp.where(goes_on, beliefs.chosen, NO_CHOICE))
            end, goes_on = jnp.where(goes_on, end, off), goes_on | must_leave
        status = jnp.where(goes_on, state.status, Status.NO_ROUTE)
        is_sound = jnp.isfinite(beliefs.properties).all(where=beliefs.subgoals.valid[:, None])
        status = jnp.where(is_sound, status, Status.BAD_ESTIMATE)
        route = motion.route_to(from_robot, end, due)
        return status, revealed.marks, beliefs, route, state.overflowed | overflow

    as_it_is = state.status, state.revealed.marks, state.beliefs, state.route, state.overflowed
    status, marks, beliefs, route, overflowed = lanes.when(due, decided, as_it_is)
    return state._replace(
        status=status,
        revealed=state.revealed._replace(marks=marks),
        beliefs=beliefs,
        route=route,
        decided_at=jnp.where(due, state.step, state.decided_at),
        must_decide=state.must_decide & ~due,
        map_changed=state.map_changed & ~due,
        overflowed=overflowed,
    )


def follow(
    state: EpisodeState, world: World, until: Int[Array, ""] | int, robot: RobotConfig
) -> EpisodeState:
    """Takes up to `decide_every` steps along the route, and scans after each."""

    def can_move(state: EpisodeState) -> Bool[Array, ""]:
        return is_going(state, until) & ~state.must_decide

    def move(state: EpisodeState) -> EpisodeState:
        moved, route, clear = motion.steer(state.revealed, state.position, state.route)
        active = can_move(state)
        halted = ~active | (~clear & state.map_changed)
        position, step = jnp.where(halted, state.position, moved), state.step + ~halted
        # A lane that stands still scans from where it scanned before, which changes nothing.
        revealed, changed = reveal(
            state.revealed, world.cells, nearest_cell(position), robot.range_cells, robot.radius_m
        )
        changed |= state.map_changed
        due = changed & (step - state.decided_at >= robot.decide_every)
        due |= halted | motion.is_finished(position, route)
        return state._replace(
            step=step,
            position=position,
            cost=state.cost + jnp.linalg.norm(position - state.position),
            path=state.path.at[step].set(position),
            status=jnp.where(active, _status(position, world), state.status),
            revealed=revealed,
            route=route._replace(aim=jnp.where(active, route.aim, state.route.aim)),
            must_decide=jnp.where(active, due, state.must_decide),
            map_changed=changed,
        )

    return lanes.while_any(
        lambda carry: can_move(carry[1]) & (carry[0] < robot.decide_every),
        lambda carry: (carry[0] + 1, move(carry[1])),
        (jnp.int32(0), state),
    )[1]


def _status(position: Float[Array, "2"], world: World) -> Int[Array, ""]:
    return jnp.where(
        has_arrived(position, world.goal), jnp.int32(Status.REACHED), jnp.int32(Status.RUNNING)
    )
