"""The waypoint on a route: as far on as a local planner that knows of no marks can be sent."""

import bisect
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from presca_jax.navigation.maps.world import CELL_M, dilate, disc
from presca_jax.navigation.onboard.areas import is_clear
from presca_jax.navigation.onboard.occupancy import Point, SeenGrid
from presca_jax.navigation.onboard.task import Task
from presca_jax.navigation.onboard.windowed_planner import GridDecision
from presca_jax.navigation.sim.steps import TERRAIN_COST
from presca_jax.robot.guidance import Guidance, as_point
from presca_jax.robot.preference import listed

_TOO_LITTLE_KNOWN = Guidance("waiting", "Too little is known around the robot. Turn it, to look.")
# A way over the marks must be longer than ours by a factor and some cells: amply, or just.
_AMPLY, _JUST = (1.15, 1.0), (1.0, 0.3)
_NORMS = (1, 2, np.inf)
_CREEP_M = 0.15  # the shortest step toward ground that it has yet to see
_NEAR_CELLS, _CROSSING_CELLS, _SIGHT_CELLS = 12, 3, 64


class Step(NamedTuple):
    least_m: float  # how far a waypoint should be
    unseen: Callable[
        [SeenGrid, np.ndarray], np.ndarray
    ]  # by the camera, under a body at each point
    may_be_shorter: bool = True  # where that is safer, unless the robot has not been moving


class _Detours:
    """Compares the robot's route to a cell with the shortest way there that touches a mark.

    Walls can only lengthen the latter, so it is measured without them. If it is the longer, no
    shortest way touches a mark, whatever its planner makes of unknown cells, inflation and ties.
    Planners count a diagonal step as 2, √2 or 1, so this must hold in all three norms.
    """

    def __init__(self, task: Task, found: GridDecision) -> None:
        self._grid, self._here = task.grid, task.grid.cells_of(task.here)
        self._blocked, crossing = np.asarray(found.revealed.blocked), np.zeros_like(task.grid.wall)
        if found.decision.must_cross:
            route = found.route(found.end)
            crossing[*route[found.costs_at(route) >= TERRAIN_COST].T] = True
            crossing = dilate(crossing, _CROSSING_CELLS)
        shunned = task.avoided
        if any(each.price is not None for each in shunned):  # it pays for what its route enters
            way = task.grid.metres(found.route(found.end))
            shunned = [e for e in shunned if e.price is None or not e.area.covers(way).any()]
        outlines = [(self._grid.cells_of(each.area.outline), each.is_hard) for each in shunned]
        kept = [cells[is_hard | ~self._grid.read(crossing, cells)] for cells, is_hard in outlines]
        self._marks = np.concatenate([np.zeros((0, 2), int), *kept]) - self._here
        self._gaps = np.abs(self._marks).max(axis=1)

    def are_longer(self, route: np.ndarray, by: tuple[float, float]) -> bool:
        """For the waypoint at the end of this route."""
        end, steps = route[-1] - self._here, np.diff(route, axis=0, prepend=self._here[None])
        line = self._here + np.linspace(0, 1, 2 * len(route))[:, None] * end
        if not self._grid.read(self._blocked, line).any():
            steps = end[None]
        slack = by[1] * max(self._grid.resolution / CELL_M, 1)  # a planner rounds to its own cells
        for norm in _NORMS:
            most = by[0] * np.linalg.norm(steps, norm, axis=1).sum() + slack
            marks = self._marks[self._gaps < most]
            if (sum(np.linalg.norm(marks - at, norm, axis=1) for at in (0, end)) < most).any():
                return False
        return True


def toward(task: Task, found: GridDecision, face: Point, reason: str, step: Step) -> Guidance:
    """To the last free place on its route or, if that is too near, to one beside its end."""
    grid, end = task.grid, found.end
    route = found.route(end)
    points, is_free = grid.free_points(route)
    gaps = np.linalg.norm(points - task.here, axis=1)
    if (is_far := is_free & (gaps >= step.least_m)).any():
        is_unseen: Any = step.unseen(grid, points).any(axis=1)
        is_seen = is_free & ~np.logical_or.accumulate(is_unseen)
        if (
            not is_seen[is_far.argmax()]
            and step.may_be_shorter
            and (is_seen & (gaps >= _CREEP_M)).any()
        ):
            step = step._replace(least_m=_CREEP_M)
            is_far = is_free & (gaps >= _CREEP_M)
        if found.decision.must_cross:  # a planner that cuts a corner there crosses more
            is_unseen[:_SIGHT_CELLS] |= ~grid.in_sight(
                grid.cells_of(task.here), route[:_SIGHT_CELLS]
            )
            is_unseen[_SIGHT_CELLS:] = True
        is_free &= ~np.logical_or.accumulate(is_unseen) | (np.arange(len(route)) <= is_far.argmax())
        cells = route[_safe(task, found, route, points, is_free, step)[::-1]]
    else:
        around = end + disc(step.least_m / CELL_M + 6)
        around = around[found.reaches(around) & (found.costs_at(around) <= found.costs_at(end))]
        around = around[grid.in_sight(route[0], around)]
        cells = around[np.argsort(np.hypot(*(around - end).T))]
        points, is_free = grid.free_points(cells)
        is_free &= np.linalg.norm(points - task.here, axis=1) >= step.least_m
        cells = cells[is_free & is_clear(task.forbidden, task.here, points)]
        if task.avoided:
            detours = _Detours(task, found)
            safe = (cell for cell in cells if detours.are_longer(found.route(cell), _JUST))
            cells = np.reshape(next(safe, cells[:0]), (-1, 2))
    if not len(cells):
        return _TOO_LITTLE_KNOWN
    best, way = grid.free_points(cells[:1])[0][0], grid.metres(found.route(cells[0]))
    if (
        len(route) - len(way) > step.least_m / CELL_M + 6
    ):  # far short of the end: look along the way
        face = as_point(grid.metres(route[min(len(way) + 4, len(route) - 1)]))
    ahead = np.subtract(face, best) if math.dist(face, best) > CELL_M / 2 else best - way[-4:][0]
    return _moving(reason, best, ahead, way)


def arrival(task: Task, tolerance_m: float) -> Point | None:
    """Where to stop, if the goal is near enough and not across a wall or forbidden ground."""
    grid, goal, gap_m = task.grid, np.array([task.goal]), math.dist(task.here, task.goal)
    if gap_m > tolerance_m or not grid.in_sight(grid.cells_of(task.here), grid.cells_of(goal))[0]:
        return None
    if not is_clear(task.forbidden, task.here, goal)[0]:
        return None
    gaps = (np.linalg.norm(each.area.outline - goal, axis=1).min() for each in task.avoided)
    return task.here if min(gaps, default=math.inf) < 2 * gap_m + CELL_M else task.goal


def off(task: Task, way: np.ndarray, least_m: float, names: Sequence[str]) -> Guidance:
    """For a robot that finds itself on forbidden ground, and the cells of its way off."""
    if not len(way):
        return Guidance("no_way", f"It is on {listed(names)}, and the walls leave no way off.")
    points, is_free = task.grid.free_points(way)
    is_known = np.logical_and.accumulate(task.grid.free[*way.T])
    usable = is_free & is_known & (np.linalg.norm(points - task.here, axis=1) >= least_m)
    if not usable.any():
        return _TOO_LITTLE_KNOWN
    last = np.flatnonzero(usable)[-1]
    reason = f"It is on {listed(names)}, and takes the shortest way off."
    return _moving(
        reason, points[last], points[last] - task.here, task.grid.metres(way[: last + 1])
    )


def _safe(
    task: Task,
    found: GridDecision,
    route: np.ndarray,
    points: np.ndarray,
    is_free: np.ndarray,
    step: Step,
) -> np.ndarray:
    """The places in the route that will do as a waypoint, with the best last."""
    gaps = np.linalg.norm(points - task.here, axis=1)
    far = np.flatnonzero(is_free & (gaps >= step.least_m))
    if not task.avoided:
        return far
    detours = _Detours(task, found)

    def is_safe(place: int, by: tuple[float, float] = _JUST) -> bool:
        return detours.are_longer(route[: place + 1], by)

    if is_safe(far[-1], _AMPLY):
        return far[-1:]
    if count := bisect.bisect(far, False, key=lambda place: not is_safe(place, _AMPLY)):
        return far[count - 1 : count]  # bisection has tried this one
    if is_safe(far[0]):
        return far[:1]
    near = np.flatnonzero(is_free[: far[0]] & (gaps[: far[0]] > CELL_M / 2))
    shorter = near[[is_safe(place) for place in near.tolist()]] if len(near) else near
    if step.may_be_shorter and len(shorter):
        return shorter
    # In a narrow place, the way that is straight, and no longer than the robot will take notice of.
    near = np.append(near, far[0]) if far[0] < step.least_m / CELL_M + _NEAR_CELLS else near
    is_straight = is_clear(task.forbidden, task.here, points[near])
    return near[is_straight & task.grid.in_sight(task.grid.cells_of(task.here), route[near])]


def _moving(reason: str, waypoint: np.ndarray, ahead: np.ndarray, way: np.ndarray) -> Guidance:
    heading, route = math.atan2(ahead[1], ahead[0]), tuple(map(as_point, way))
    return Guidance("moving", reason, as_point(waypoint), heading=heading, route=route)
