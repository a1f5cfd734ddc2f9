"""One episode driven from the host, which decides on windows and applies lasting corrections.

Without corrections, the path is the one that `episode.advance` takes on the whole map.
"""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import lax
from jaxtyping import Array

from presca_jax.errors import PrescaError
from presca_jax.navigation.episodes import corrections, episode
from presca_jax.navigation.episodes.episode import MAX_STEPS, Driver, EpisodeState, RobotConfig
from presca_jax.navigation.maps.world import STEP_CELLS, WALL, World
from presca_jax.navigation.planning import windows
from presca_jax.navigation.planning.decision import Commitment, Decision, Status
from presca_jax.navigation.planning.estimator import Estimator
from presca_jax.navigation.planning.planners import LEARNING, PlannerName, make_planner
from presca_jax.navigation.planning.windows import Window
from presca_jax.navigation.sim import fields
from presca_jax.navigation.terrain.avoidance import AvoidedTerrain, judge_floor
from presca_jax.nn.cores import check_still_wanted
from presca_jax.nn.programs import Program, program

_judge_floor = Program(judge_floor)


class Decided(NamedTuple):
    """The robot just before and after a decision, and the window that it was made on."""

    before: EpisodeState
    state: EpisodeState
    window: Window
    decision: Decision


def run_episode(
    world: World,
    estimator: Estimator | None = None,
    *,
    planner: PlannerName = "learned",
    robot: RobotConfig = RobotConfig(),  # noqa: B008
    max_steps: int = MAX_STEPS,
    avoid: AvoidedTerrain | None = None,
) -> EpisodeState:
    """A whole episode. It is pure, so it can be jitted, and vmapped over worlds of one size."""
    driver = Driver.of(planner, estimator, robot, avoid)
    arguments = driver.begin(world), world, driver, max_steps
    is_traced = any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(arguments))
    if is_traced and world.briefing:
        raise PrescaError("A plan is registered on the host, so its episode cannot be jitted.")
    return episode.advance(*arguments) if is_traced else advance(*arguments)


def advance(state: EpisodeState, world: World, driver: Driver, until: int) -> EpisodeState:
    """`episode.advance`, for arrays that are not being traced."""
    for end in legs(state, world, driver, until):  # noqa: B007
        pass
    assert isinstance(end, EpisodeState)
    return end


def legs(
    state: EpisodeState, world: World, driver: Driver, until: int = MAX_STEPS
) -> Iterator[Decided | EpisodeState]:
    """Each decision, and then the state at the end or after `until` steps.

    The grids of a decision's states are overwritten by the next leg: `kept` copies them.
    """
    name, robot, _, estimator, avoid = driver
    briefing = world.briefing if name in (*LEARNING, "trusting") else None
    world, until = jax.device_put(world.bare), min(until, MAX_STEPS)
    known_map = driver.known_map(world)
    reach = estimator.config.reach_cells(robot.range_cells) if estimator else robot.range_cells
    reach += int(STEP_CELLS * robot.decide_every) + 2 + (avoid.margin_cells if avoid else 0)
    goal, shape = np.asarray(world.goal), world.cells.shape
    been = np.asarray(state.path)[: int(state.step) + 1].astype(int)
    first, last, state = been.min(axis=0), been.max(axis=0), kept(state)
    told = corrections.on_this_trip(robot, world) if estimator else []

    def decide(window: Window) -> Decided:
        cells, revealed = window.crop(world.cells, WALL), window.crop_revealed(state.revealed)
        revealed = _judge_floor(revealed, cells, avoid) if avoid else revealed
        known = None if known_map is None else window.crop(known_map, fields.far())
        planner = make_planner(name, estimator, cells, known, robot.unknown_cost)
        commitment = Commitment(state.beliefs, state.map_changed, robot.switch_m)
        correction = corrections.in_force(told, state)
        if correction and correction.step == int(state.step):
            commitment = Commitment(state.beliefs, np.True_, 0.0)  # type: ignore[arg-type]
        opening = correction.as_of(state) if correction else None
        mask = window.mask_of(opening) if estimator else None  # so that one program serves both
        # A decision by a briefing may be made again, after the next leg has overwritten the grids.
        given = planner, jax.tree.map(np.array, revealed) if briefing else revealed
        decide_by = functools.partial(
            windows.decide_in_window,
            window.corner,
            *given,
            state.position,
            world.goal,
            commitment,
            mask,
        )
        if briefing:
            seen = briefing.sighting(revealed.seen, cells, window)
            decision, advice = briefing.decide(name, state.advice, decide_by, seen, window, goal)
        else:
            decision, advice = decide_by(), None
        after = state.after(decision)._replace(advice=advice)
        if avoid:
            parts = decision.ground, revealed.floor
            ground, floor = _paste(state.revealed[2:], parts, window.corner)
            after = after._replace(revealed=state.revealed._replace(ground=ground, floor=floor))
        return Decided(state, after, window, decision)

    while int(state.status) == Status.RUNNING and int(state.step) < until:
        check_still_wanted()
        here = np.asarray(state.position).astype(int)
        first, last = np.minimum(first, here), np.maximum(last, here)
        if state.must_decide:
            box = np.minimum(first - reach, goal), np.maximum(last + reach, goal)
            decided = decide(windows.window_on_map(*box, shape))
            if _lacked_room(state, decided.state):
                decided = decide(windows.whole(shape))
            yield decided
            state = decided.state
        state = _follow(state, world, until, robot.body)
    yield state


def prepare_to_move(world: World, driver: Driver) -> None:
    """Compiles the steps between decisions, as another core can while the first is made."""
    _follow(kept(driver.begin(world)), jax.device_put(world.bare), 0, driver.robot.body)


def kept(state: EpisodeState) -> EpisodeState:
    return episode.join_grids(state, jax.device_put(episode.split_grids(state)[1], may_alias=False))


def _lacked_room(before: EpisodeState, after: EpisodeState) -> bool:
    """Whether a larger window, which lists more frontier cells, could have done better."""
    is_new = bool(after.overflowed) and not before.overflowed
    return is_new and not np.all(after.beliefs.subgoals.valid)


def _follow(state: EpisodeState, world: World, until: int, robot: RobotConfig) -> EpisodeState:
    small, grids = episode.split_grids(state._replace(beliefs=None, advice=None))  # type: ignore[arg-type]
    after = _follow_in_place(grids, small, world, until, robot)
    revealed = state.revealed._replace(seen=after.revealed.seen, blocked=after.revealed.blocked)
    return after._replace(beliefs=state.beliefs, revealed=revealed, advice=state.advice)


@program(static_argnums=(4,), donate_argnums=(0,))
def _follow_in_place(
    grids: tuple[Array, ...], state: EpisodeState, world: World, until: int, robot: RobotConfig
) -> EpisodeState:
    state = episode.follow(episode.join_grids(state, grids), world, until, robot)
    return state._replace(revealed=state.revealed.without_preference())


@program(effort="least")
def _paste(grids: Any, parts: Any, corner: Array) -> Any:
    rows = max(map(len, jax.tree.leaves(grids)))

    def one(grid: Array, part: Array) -> Array:
        part = part[: len(grid), : grid.shape[1]]
        return lax.dynamic_update_slice(grid, part, corner // (rows // len(grid)))

    return jax.tree.map(one, grids, parts)
