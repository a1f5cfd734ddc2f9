"""One episode driven from the host, deciding on a window around what the robot has seen.

A decision then costs as much on a vast map as on a small one, and maps of every size share a few
compiled programs. The path is the one that `episode.advance` takes on the whole map.
"""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import msgspec
import numpy as np
from jax import lax
from jaxtyping import Array, Int

from presca_jax.navigation.episodes import corrections, episode
from presca_jax.navigation.episodes.episode import MAX_STEPS, EpisodeState, RobotConfig, Status
from presca_jax.navigation.maps.world import STEP_CELLS, WALL, World
from presca_jax.navigation.planning import decision
from presca_jax.navigation.planning.decision import Beliefs, PlannerName
from presca_jax.navigation.planning.estimator import Estimator
from presca_jax.navigation.planning.subgoals import MARGIN_CELLS, PERIOD_CELLS
from presca_jax.navigation.sim import fields
from presca_jax.navigation.sim.laser import RevealedMap
from presca_jax.navigation.terrain.avoidance import AvoidedTerrain
from presca_jax.nn.accelerator import QUICK_TO_COMPILE
from presca_jax.nn.cores import check_still_wanted

_WHOLE_UP_TO = 384  # a map with no longer side is its own window
_SIDES = (512, 1024, 2048, 4096)

known_map_field = jax.jit(decision.known_map_field, static_argnums=1)


class Window(NamedTuple):
    corner: np.ndarray
    shape: tuple[int, int]


class Decided(NamedTuple):
    """The robot just before and after a decision; then the latter in its window's coordinates."""

    before: EpisodeState
    state: EpisodeState
    window: Window
    local_state: EpisodeState
    local_world: World


def window_around(first: np.ndarray, last: np.ndarray, shape: tuple[int, ...]) -> Window:
    """The smallest that holds these corners' box, as far as it lies on a map of this shape."""
    if max(shape) <= _WHOLE_UP_TO:
        return Window(np.zeros(2, np.int32), (shape[0], shape[1]))
    first = np.maximum(first - MARGIN_CELLS, 0) // PERIOD_CELLS * PERIOD_CELLS
    needed = np.minimum(last + MARGIN_CELLS + 1, shape) - first
    rows, cols = (next(side for side in _SIDES if side >= each) for each in needed)
    corner = np.minimum(first, np.maximum(np.subtract(shape, (rows, cols)), 0))
    return Window(corner.astype(np.int32), (rows, cols))


def whole(shape: tuple[int, ...]) -> Window:
    return window_around(np.zeros(2, int), np.array(shape), shape)


def known_box(seen: Any, goal: Any) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last corner of the box around the seen cells and one more place."""
    seen, goal = np.asarray(seen), np.asarray(goal)
    spans = [np.append(np.flatnonzero(seen.any(axis=1 - axis)), goal[axis]) for axis in (0, 1)]
    return np.array([span.min() for span in spans]), np.array([span.max() for span in spans])


def legs(
    state: EpisodeState,
    world: World,
    estimator: Estimator | None,
    until: int = MAX_STEPS,
    avoid: AvoidedTerrain | None = None,
    *,
    planner: PlannerName,
    robot: RobotConfig,
) -> Iterator[Decided | EpisodeState]:
    """Each decision, and then the state at the end or after `until` steps.

    The grids of a decision's states are overwritten by the next leg: `kept` copies them.
    """
    world, until = jax.device_put(world), min(until, MAX_STEPS)
    known_map = known_map_field(world, robot.radius_m) if planner == "oracle" else None
    reach = estimator.config.reach_cells(robot.range_cells) if estimator else robot.range_cells
    reach += int(STEP_CELLS * robot.decide_every) + 2
    goal, shape = np.asarray(world.goal), world.cells.shape
    been = np.asarray(state.path)[: int(state.step) + 1].astype(int)
    first, last, state = been.min(axis=0), been.max(axis=0), kept(state)
    moving = msgspec.structs.replace(robot, unknown_cost=1.0)  # which `follow` is not compiled for
    told = corrections.on_this_trip(robot, world) if planner == "learned" else []

    def decide(window: Window) -> Decided:
        local, near, known = crop(state, world, known_map, *window)
        local = _decide(local, near, estimator, avoid, known, robot.unknown_cost, planner=planner)
        if correction := corrections.in_force(told, state):
            local = corrections.apply_correction(correction, state, local, near.goal, window.corner)
        return Decided(state, _put_back(state, local, window.corner), window, local, near)

    while int(state.status) == Status.RUNNING and int(state.step) < until:
        check_still_wanted()
        here = np.asarray(state.position).astype(int)
        first, last = np.minimum(first, here), np.maximum(last, here)
        if state.must_decide:
            box = np.minimum(first - reach, goal), np.maximum(last + reach, goal)
            decided = decide(window_around(*box, shape))
            if _lacked_room(state, decided.state):
                decided = decide(whole(shape))
            yield decided
            state = decided.state
        state = _follow(state, world, until, moving)
    yield state


def advance(*arguments: Any, planner: PlannerName, robot: RobotConfig) -> EpisodeState:
    """`episode.advance`, for arrays that are not being traced."""
    for end in legs(*arguments, planner=planner, robot=robot):  # noqa: B007
        pass
    assert isinstance(end, EpisodeState)
    return end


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
    used = estimator if planner == "learned" else None
    state = episode.begin(world, avoid, robot=robot, network=used and used.config)
    arguments = state, world, used, max_steps, avoid
    is_traced = any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(arguments))
    run: Any = episode.advance if is_traced else advance
    return run(*arguments, planner=planner, robot=robot)


def kept(state: EpisodeState) -> EpisodeState:
    seen, blocked, path = _copy((state.revealed.seen, state.revealed.blocked, state.path))
    return state._replace(revealed=state.revealed._replace(seen=seen, blocked=blocked), path=path)


def shifted(beliefs: Beliefs, by: Int[Array, "2"]) -> Beliefs:
    """Empty slots move too, and mean as little as before."""
    subgoals, views, by = beliefs.subgoals, beliefs.views, by[None]
    return beliefs._replace(
        subgoals=subgoals._replace(centre=subgoals.centre + by, gate=subgoals.gate + by),
        views=views._replace(position=views.position + by, subgoal=views.subgoal + by),
    )


def crop(
    state: EpisodeState,
    world: World,
    known_map: Int[Array, "rows cols"] | None,
    corner: np.ndarray,
    shape: tuple[int, int],
) -> tuple[EpisodeState, World, Int[Array, "rows cols"] | None]:
    """The same episode on a window of the map. It has no path, and cannot be followed."""
    revealed = crop_revealed(state.revealed, corner, shape)
    cells = _part(world.cells, corner, shape, WALL)
    known_map = None if known_map is None else _part(known_map, corner, shape, fields.far())
    position, beliefs, ends = _into(state.position, state.beliefs, world[1:], corner)
    local = state._replace(position=position, path=None, revealed=revealed, beliefs=beliefs)  # type: ignore[arg-type]
    return local, World(cells, *ends), known_map


def _lacked_room(before: EpisodeState, after: EpisodeState) -> bool:
    """Whether a larger window, which lists more frontier cells, could have done better."""
    is_new = bool(after.overflowed) and not before.overflowed
    return is_new and not np.all(after.beliefs.subgoals.valid)


def _put_back(state: EpisodeState, local: EpisodeState, corner: np.ndarray) -> EpisodeState:
    beliefs, cells = _out_of(local.beliefs, local.route.cells, corner)
    marks = state.revealed.marks and _paste(state.revealed.marks, local.revealed.marks, corner)
    return local._replace(
        position=state.position,
        path=state.path,
        revealed=state.revealed._replace(marks=marks),
        beliefs=beliefs,
        route=local.route._replace(cells=cells),
    )


def _follow(state: EpisodeState, world: World, until: int, robot: RobotConfig) -> EpisodeState:
    grids = state.revealed.seen, state.revealed.blocked, state.path
    bare = state._replace(revealed=RevealedMap(None, None, state.revealed.marks), path=None)  # type: ignore[arg-type]
    after = _follow_in_place(grids, bare._replace(beliefs=None), world, until, robot)  # type: ignore[arg-type]
    revealed = after.revealed._replace(marks=state.revealed.marks)
    return after._replace(beliefs=state.beliefs, revealed=revealed)


@functools.partial(jax.jit, static_argnums=4, donate_argnums=0, compiler_options=QUICK_TO_COMPILE)
def _follow_in_place(
    grids: tuple[Array, ...], state: EpisodeState, world: World, until: int, robot: RobotConfig
) -> EpisodeState:
    seen, blocked, path = grids
    state = state._replace(revealed=RevealedMap(seen, blocked, state.revealed.marks), path=path)
    state = episode.follow(state, world, until, robot)
    return state._replace(revealed=state.revealed._replace(marks=None))


@functools.partial(jax.jit, static_argnames="planner", compiler_options=QUICK_TO_COMPILE)
def _decide(*arguments: Any, planner: PlannerName) -> EpisodeState:
    *moment, unknown_cost = arguments
    return episode.decide(*moment, planner, jnp.bool_(True), unknown_cost)  # type: ignore[call-arg]


@functools.partial(jax.jit, static_argnums=2)
def crop_revealed(revealed: RevealedMap, corner: Any, shape: tuple[int, int]) -> RevealedMap:
    def part(grid: Array, beyond: bool = False) -> Array:
        shrink = len(revealed.seen) // len(grid)
        return _part(grid, corner // shrink, (shape[0] // shrink, shape[1] // shrink), beyond)

    marks = jax.tree.map(part, revealed.marks)
    return RevealedMap(part(revealed.seen), part(revealed.blocked, True), marks)


@functools.partial(jax.jit, static_argnums=(2, 3))
def _part(grid: Array, corner: Any, shape: tuple[int, int], beyond: int) -> Array:
    inside = lax.dynamic_slice(grid, corner, np.minimum(shape, grid.shape).tolist())
    missing = [(0, side - had) for side, had in zip(shape, inside.shape, strict=True)]
    return jnp.pad(inside, missing, constant_values=beyond)


@jax.jit
def _paste(marks: Any, parts: Any, corner: Array) -> Any:
    def one(grid: Array, part: Array) -> Array:
        shrink = len(marks.clean) // len(grid)
        return lax.dynamic_update_slice(grid, part[: len(grid), : grid.shape[1]], corner // shrink)

    return jax.tree.map(one, marks, parts)


@jax.jit
def _into(
    position: Array, beliefs: Beliefs, ends: Any, corner: Array
) -> tuple[Array, Beliefs, Any]:
    return position - corner, shifted(beliefs, -corner), [each - corner for each in ends]


@jax.jit
def _out_of(beliefs: Beliefs, route: Array, corner: Array) -> tuple[Beliefs, Array]:
    return shifted(beliefs, corner), route + corner[None]


_copy = jax.jit(lambda arrays: jax.tree.map(jnp.copy, arrays))
