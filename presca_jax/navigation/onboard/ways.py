"""Finds the ways that are open on a grid, giving up room and then soft clauses where it must."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax
import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.maps.world import CELL_M
from presca_jax.navigation.onboard.areas import Area, is_clear
from presca_jax.navigation.onboard.keep_off import Avoided, KeepOff, is_joined, region_of
from presca_jax.navigation.onboard.occupancy import Point, SeenGrid, grown
from presca_jax.navigation.onboard.windowed_planner import SubgoalEstimates, WindowedPlanner
from presca_jax.navigation.planning.ordering import (
    ALWAYS_KEPT,
    MAX_SUBGOALS,
    P_SUCCESS,
    Distances,
    expected_costs,
)

_NONE = np.zeros((0, 2), int)
_ABANDONED_CELLS = 10
_expected_costs = jax.jit(expected_costs)


class Subgoal(NamedTuple):
    x: float
    y: float
    p_success: float
    success_cost_m: float  # the whole cost from the subgoal to the goal
    exploration_cost_m: float
    robot_distance_m: float


class Task(NamedTuple):
    """Points are x and y in the map's frame."""

    grid: SeenGrid
    here: Point
    goal: Point
    clearances_m: Sequence[float]  # from walls: the one to prefer, then any to fall back on
    avoided: Sequence[Avoided] = ()
    abandoned: np.ndarray = _NONE  # the unknown space around these is not worth a look

    @property
    def forbidden(self) -> list[Area]:
        return [each.area for each in self.avoided if each.is_hard]


class ReachableSubgoals(NamedTuple):
    estimates: SubgoalEstimates
    blocked: np.ndarray  # by walls, for a robot of its size
    crossed: np.ndarray = _NONE  # the marked cells that its way may lead over
    must_cross: bool = False  # set where no way keeps off the marks

    @property
    def target(self) -> np.ndarray:
        """The goal's cell, or the nearest with room for the robot."""
        return self.estimates.goal


class NoWay(NamedTuple):
    reason: str = "The walls that have been seen leave no way to the goal."
    forbidden: Sequence[str] = ()  # the names of the ground that is in the way


class _Layout(NamedTuple):
    """At one clearance from the walls."""

    blocked: np.ndarray
    here: np.ndarray
    target: np.ndarray


def find_ways(planner: WindowedPlanner, task: Task) -> ReachableSubgoals | NoWay:
    grid, tried, no_way = task.grid, list[_Layout](), NoWay()
    marks = KeepOff(grid, task.avoided, task.clearances_m[0]) if task.avoided else None

    def look(layout: _Layout, closed: np.ndarray, *opened: np.ndarray) -> ReachableSubgoals | None:
        cells = np.concatenate([_NONE, *opened])
        closed[*cells.T] = False
        found = planner.look(grid, layout.blocked | closed, layout.here, layout.target)
        if found.goal_in_reach or len(found.properties):
            crossed = cells[marks.marked[*cells.T]] if marks else _NONE
            return ReachableSubgoals(found, layout.blocked, crossed)
        if not found.holds(grid) and is_joined(layout.blocked | closed, *layout[1:]):
            raise PrescaError(
                "The way leads beyond the part of the map that it can plan on so far."
            )
        return None

    for layout in _layouts(task, marks):
        if isinstance(layout, NoWay):
            no_way = layout
            continue
        closed, exits = np.zeros_like(grid.wall), []
        if marks:
            closed, shut = marks.closed(layout.blocked), layout.blocked | marks.forbidden
            exits = [
                marks.way_out(end, shut, ~closed) for end in layout[1:] if grid.read(closed, end)
            ]
        if found := look(layout, closed, *exits):
            return found
        tried.append(layout)
    if not (marks and tried):
        return NoWay() if tried else no_way
    for layout in tried:
        if is_joined(shut := layout.blocked | marks.forbidden, *layout[1:]):
            passage = marks.way_across(layout.here, layout.target, shut)
            if found := look(layout, marks.closed(layout.blocked), passage):
                return found._replace(must_cross=len(found.crossed) > 0)
    blocked, here, target = tried[-1]
    is_open = is_joined(blocked, here, target)
    return NoWay(forbidden=marks.in_the_way(here, target, blocked) if is_open else ())


def way_off(task: Task, least_m: float) -> np.ndarray:
    """The cells by which a robot on forbidden ground leaves it soonest; none if walls prevent it.

    The way ends at least `least_m` away, and clear of the margin where there is room.
    """
    grid, hard = task.grid, [each for each in task.avoided if each.is_hard]
    marks = KeepOff(grid, hard, task.clearances_m[0])
    rows, cols = (
        np.arange(n) - at for n, at in zip(grid.wall.shape, grid.cells_of(task.here), strict=True)
    )
    is_far = np.hypot(rows[:, None], cols[None]) >= least_m / CELL_M + 0.5
    for clearance_m in task.clearances_m:
        blocked = grid.blocked(clearance_m)
        for start in grid.footholds(task.here, blocked | ~grid.free)[:1]:
            if len(way := marks.way_out(start, blocked, is_far & ~marks.closed(blocked))):
                return way
    return _NONE


def can_reach(task: Task, points: np.ndarray, within_m: float = 0.0) -> np.ndarray:
    """Whether the robot may be able to get so near each point, by what is known."""
    grid, region = task.grid, np.zeros_like(task.grid.wall)
    marks = KeepOff(grid, task.avoided, task.clearances_m[0])
    for clearance_m in task.clearances_m:
        shut = grid.blocked(clearance_m) | marks.forbidden
        for here in _footholds(task, task.here, shut | ~grid.free)[:1]:
            region = grown(region_of(shut, here), within_m / CELL_M)
        cells = np.round(grid.cells_of(points)).astype(int).clip(0, np.subtract(shut.shape, 1))
        if (found := region[*cells.T]).any():
            break
    return found


def _layouts(task: Task, marks: KeepOff | None) -> Iterator[_Layout | NoWay]:
    """With ever less room, but not where the robot would have room on forbidden ground.

    A local planner that finds a gap too narrow takes the roomy way, whatever lies on it.
    """
    grid = task.grid
    dropped = len(task.abandoned) and grown(grid.painted(task.abandoned), _ABANDONED_CELLS)
    for clearance_m in task.clearances_m:
        blocked = grid.blocked(clearance_m)
        shut = blocked | marks.forbidden if marks else blocked
        heres, targets = (
            _footholds(task, task.here, shut | ~grid.free),
            _footholds(task, task.goal, shut),
        )
        if not (len(heres) and len(targets)):
            who, where = ("goal", task.goal) if len(heres) else ("robot", task.here)
            beside = [
                each.name
                for each in task.avoided
                if each.is_hard and (np.hypot(*(each.area.outline - where).T) < 0.5).any()
            ]
            yield NoWay(f"The {who} has no room between the walls.", beside)
            continue
        blocked |= np.bool_(dropped) & ~(grid.free | grid.wall)
        yield _Layout(blocked, heres[0], targets[0])
        if task.forbidden and is_joined(blocked, heres[0], targets[0]):
            return


def _footholds(task: Task, point: Point, shut: np.ndarray) -> np.ndarray:
    """None lies across forbidden ground, however thin that is."""
    cells = task.grid.footholds(point, shut)
    return (
        cells[is_clear(task.forbidden, point, task.grid.metres(cells))] if task.forbidden else cells
    )


def shortlisted(properties: np.ndarray, also: Sequence[int] = ()) -> np.ndarray:
    """The subgoals to plan over: the nearest two, these, and then the likeliest."""
    score = properties[:, P_SUCCESS].copy()
    score[:ALWAYS_KEPT] = score[list(also)] = 2.0
    return np.sort(np.argsort(-score, kind="stable")[:MAX_SUBGOALS])


def costs_of(properties: np.ndarray, distances: Distances) -> np.ndarray:
    """Q of the best plan that begins with each subgoal."""
    padded = np.pad(np.float32(properties), ((0, MAX_SUBGOALS - len(properties)), (0, 0)))
    return np.asarray(_expected_costs(padded, distances))[: len(properties)]


def prepare() -> None:
    """Compiles the ordering."""
    slots = np.zeros(MAX_SUBGOALS, np.float32)
    costs_of(np.zeros((1, 3)), Distances(slots, slots, np.outer(slots, slots), slots == 0))  # type: ignore[arg-type]


def described(
    grid: SeenGrid, estimates: SubgoalEstimates, which: np.ndarray, properties: np.ndarray
) -> list[Subgoal]:
    found, (p, success, exploration) = estimates.subgoals, properties.T
    costs = found.goal_distance[which] + success, exploration, found.robot_distance[which]
    columns = *grid.metres(found.centre[which]).T, p, *(CELL_M * cost for cost in costs)
    return [Subgoal(*row) for row in np.stack(columns, axis=1).tolist()]
