"""The simulated robot senses and moves. Between the two, `decide` says where to."""

from typing import Annotated, Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import msgspec
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from presca_jax.navigation.maps.world import ARRIVAL_CELLS, CELL_M, RADIUS_M, World, nearest_cell
from presca_jax.navigation.planning.beliefs import Beliefs, no_beliefs
from presca_jax.navigation.planning.decision import Commitment, Decision, Status, decide
from presca_jax.navigation.planning.estimator import Estimator, EstimatorConfig
from presca_jax.navigation.planning.planners import (
    LEARNING,
    PlannerName,
    known_map_field,
    make_planner,
)
from presca_jax.navigation.planning.subgoals import capacities
from presca_jax.navigation.sim import motion
from presca_jax.navigation.sim.laser import MAX_RANGE_CELLS, RevealedMap, blank_map, reveal
from presca_jax.navigation.terrain.avoidance import AvoidedTerrain, judge_floor, unjudged
from presca_jax.nn import lanes
from presca_jax.nn.programs import program

MAX_STEPS = 16_384

LaserRange = Annotated[float, msgspec.Meta(ge=1.0, le=MAX_RANGE_CELLS * CELL_M)]
Radius = Annotated[float, msgspec.Meta(ge=0.1, le=0.5)]
UnknownCost = Annotated[float, msgspec.Meta(ge=1.0, le=100.0)]
SwitchMargin = Annotated[float, msgspec.Meta(ge=0, le=100)]
DecisionInterval = Annotated[int, msgspec.Meta(ge=1, le=100)]


class RobotConfig(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How large the robot is, how far it sees, and how often it decides."""

    laser_range_m: LaserRange = 6.0
    # The fewest steps between decisions, unless the route ends or a new wall is in the way.
    decide_every: DecisionInterval = 3
    radius_m: Radius = RADIUS_M
    # What a metre of unknown space counts as, for the weighted planner. It is tuned on validation.
    unknown_cost: UnknownCost = 2.0
    # It keeps to its subgoal until another promises a trip that is so much shorter.
    switch_m: SwitchMargin = 0.0

    @property
    def range_cells(self) -> int:
        return round(self.laser_range_m / CELL_M)

    @property
    def body(self) -> "RobotConfig":
        """Only the settings of sensing and moving, so that no other compiles those anew."""
        return RobotConfig(
            laser_range_m=self.laser_range_m, decide_every=self.decide_every, radius_m=self.radius_m
        )


class Driver(NamedTuple):
    """Who drives. `network` sizes what the robot remembers of each subgoal."""

    planner: PlannerName
    robot: RobotConfig
    network: EstimatorConfig | None = None
    estimator: Estimator | None = None
    avoid: AvoidedTerrain | None = None

    @classmethod
    def of(
        cls,
        planner: PlannerName,
        estimator: Estimator | None,
        robot: RobotConfig,
        avoid: AvoidedTerrain | None = None,
    ) -> "Driver":
        used = estimator if planner in LEARNING else None
        return cls(planner, robot, used.config if used else None, used, avoid)

    def begin(self, world: World) -> "EpisodeState":
        """The robot at the start, after its first scan."""
        return _begin(
            world.bare, self.robot.body, self.network or EstimatorConfig(), bool(self.avoid)
        )

    def known_map(self, world: World) -> Int[Array, "rows cols"] | None:
        """Only the oracle is shown it."""
        is_shown = self.planner == "oracle"
        return known_map_field(world.bare, self.robot.radius_m) if is_shown else None


jax.tree_util.register_pytree_node(
    Driver, lambda driver: (driver[3:], driver[:3]), lambda fixed, arrays: Driver(*fixed, *arrays)
)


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
    advice: Any = None  # a briefing's `Advice` at the latest decision, which only the host keeps

    def after(self, decision: Decision) -> "EpisodeState":
        return self._replace(
            status=decision.status,
            revealed=self.revealed._replace(ground=decision.ground),
            beliefs=decision.beliefs,
            route=decision.route,
            decided_at=self.step,
            must_decide=np.False_,  # type: ignore[arg-type]
            map_changed=np.False_,  # type: ignore[arg-type]
            overflowed=self.overflowed | decision.overflow,
        )


def has_arrived(position: Float[Array, "2"], goal: Int[Array, "2"]) -> Bool[Array, ""]:
    return jnp.all(jnp.abs(position - goal) < ARRIVAL_CELLS - 1e-3)


@program(effort="least", static_argnums=(1, 2, 3))
def _begin(
    world: World, robot: RobotConfig, network: EstimatorConfig, has_preference: bool
) -> EpisodeState:
    chex.assert_shape([world.cells, world.start, world.goal], [(None, None), (2,), (2,)])
    position = world.start.astype(jnp.float32)
    blank = unjudged(blank_map(world)) if has_preference else blank_map(world)
    revealed, _ = reveal(blank, world.cells, world.start, robot.range_cells, robot.radius_m)
    zero, no, yes = jnp.int32(0), jnp.bool_(False), jnp.bool_(True)
    return EpisodeState(
        step=zero,
        position=position,
        cost=jnp.float32(0),
        path=jnp.zeros((MAX_STEPS + 1, 2)).at[0].set(position),
        status=_status(position, world),
        revealed=revealed,
        beliefs=no_beliefs(capacities(world.cells.shape)[0], network),
        route=motion.Route(jnp.zeros((motion.ROUTE_CELLS, 2), jnp.int32), zero, zero),
        decided_at=zero,
        must_decide=yes,
        map_changed=yes,
        overflowed=no,
    )


@jax.jit
def advance(
    state: EpisodeState, world: World, driver: Driver, until: Int[Array, ""] | int = MAX_STEPS
) -> EpisodeState:
    """Runs until the episode ends or has taken `until` steps. Pauses do not alter the path."""
    known_map, until = driver.known_map(world), jnp.minimum(until, MAX_STEPS)
    return lanes.while_any(
        lambda state: is_going(state, until),
        lambda state: take_leg(state, world, known_map, until, driver),
        state,
    )


def is_going(state: EpisodeState, until: Int[Array, ""] | int) -> Bool[Array, ""]:
    return (state.status == Status.RUNNING) & (state.step < until)


def take_leg(
    state: EpisodeState,
    world: World,
    known_map: Int[Array, "rows cols"] | None,
    until: Int[Array, ""] | int,
    driver: Driver,
) -> EpisodeState:
    """A decision if one is due, and the steps up to the earliest next one.

    So the lanes of a batch decide together. An episode that is over stays as it is.
    """
    name, robot, _, estimator, avoid = driver
    due = is_going(state, until) & state.must_decide

    def decided() -> EpisodeState:
        revealed = judge_floor(state.revealed, world.cells, avoid) if avoid else state.revealed
        planner = make_planner(name, estimator, world.cells, known_map, robot.unknown_cost)
        commitment = Commitment(state.beliefs, state.map_changed, robot.switch_m or None)
        decision = decide(planner, revealed, state.position, world.goal, commitment, needed=due)
        return split_grids(state._replace(revealed=revealed).after(decision))[0]

    small, grids = split_grids(state)
    return follow(join_grids(lanes.when(due, decided, small), grids), world, until, robot)


def split_grids(state: EpisodeState) -> tuple[EpisodeState, tuple[Array, ...]]:
    """Takes out the large arrays that only moving changes."""
    revealed = state.revealed._replace(seen=None, blocked=None)  # type: ignore[arg-type]
    return state._replace(revealed=revealed, path=None), (*state.revealed[:2], state.path)  # type: ignore[arg-type]


def join_grids(state: EpisodeState, grids: tuple[Array, ...]) -> EpisodeState:
    seen, blocked, path = grids
    return state._replace(revealed=state.revealed._replace(seen=seen, blocked=blocked), path=path)


def reconsider(state: EpisodeState) -> EpisodeState:
    """The robot stands where it stood, judges the same views anew, and decides again."""
    beliefs = state.beliefs._replace(current=jnp.zeros_like(state.beliefs.current))
    return state._replace(beliefs=beliefs, must_decide=jnp.bool_(True), map_changed=jnp.bool_(True))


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
