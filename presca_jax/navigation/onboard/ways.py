"""Finds the ways that are open on a grid, giving up room and then wishes only where it must."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np

from presca_jax.navigation.maps.world import CELL_M
from presca_jax.navigation.onboard.lookout import Lookout, Outlook, Panorama
from presca_jax.navigation.onboard.occupancy import Point, SeenGrid, grown, without_slivers
from presca_jax.navigation.planning.ordering import (
    ALWAYS_KEPT,
    MAX_SUBGOALS,
    P_SUCCESS,
    Distances,
    expected_costs,
)

_NONE = np.zeros((0, 2))
_ABANDONED_CELLS, _MARK_MARGIN_M = 10, 0.1
_GAPS = (1.5, 0.5)  # the cells that it leaves beside marks in a narrow place: first, and at least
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
    avoided: np.ndarray = _NONE
    abandoned: np.ndarray = _NONE  # the unknown space around these is not worth a look


class Ways(NamedTuple):
    outlook: Outlook
    target: np.ndarray  # the goal's cell, or the nearest with room for the robot
    crosses_marks: bool  # set where no way keeps off them


def find_ways(lookout: Lookout, task: Task, panorama: Panorama | None = None) -> Ways | str:
    """Or else the reason that there is none."""
    grid, reason = task.grid, ""
    unknown = ~(grid.free | grid.wall)
    dropped = (
        len(task.abandoned) and grown(grid.painted(task.abandoned), _ABANDONED_CELLS) & unknown
    )
    for gap in (*_GAPS, None) if len(task.avoided) else (None,):
        marked = None if gap is None else _kept_off(task, gap)
        for clearance_m in task.clearances_m:
            blocked = grid.blocked(clearance_m)
            here, target = (
                grid.foothold(task.here, blocked | unknown),
                grid.foothold(task.goal, blocked),
            )
            if here is None or target is None:
                reason = f"The {'robot' if here is None else 'goal'} has no room between the walls."
                continue
            blocked |= np.bool_(dropped) if marked is None else marked | np.bool_(dropped)
            outlook = lookout.look(grid, blocked, here, target, panorama)
            if outlook.goal_in_reach or len(outlook.properties):
                return Ways(outlook, outlook.goal, marked is None and len(task.avoided) > 0)
            reason = "The walls that have been seen leave no way to the goal."
    return reason


def until_hidden(task: Task, route: np.ndarray) -> np.ndarray:
    """The route, up to where the straight way from the robot would first cross a mark.

    A local planner that knows nothing of the marks then keeps off them too.
    """
    if not len(task.avoided):
        return route
    painted = task.grid.painted(task.avoided)
    marked = painted if (marked := grown(painted, 1.5))[*route[0]] else marked
    lines = route[0] + np.linspace(0, 1, 200)[:, None, None] * (route[:400] - route[0])[None]
    crosses = task.grid.read(marked, lines).any(axis=0) & (np.arange(len(lines[0])) > 5)
    return route[: crosses.argmax()] if crosses.any() and not marked[*route[0]] else route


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
    grid: SeenGrid, outlook: Outlook, which: np.ndarray, properties: np.ndarray
) -> list[Subgoal]:
    found, (p, success, exploration) = outlook.subgoals, properties.T
    costs = found.goal_distance[which] + success, exploration, found.robot_distance[which]
    columns = *grid.metres(found.centre[which]).T, p, *(CELL_M * cost for cost in costs)
    return [Subgoal(*row) for row in np.stack(columns, axis=1).tolist()]


def _kept_off(task: Task, gap: float) -> np.ndarray:
    """The marks and a margin. Around a robot or a goal on them, the way off stays open.

    That way leads no nearer to the marks than `gap`, or than its end already is.
    """
    from scipy import ndimage

    grid = task.grid
    marked = without_slivers(grid.painted(task.avoided))  # a turned grid leaves holes
    blocked = grid.blocked(task.clearances_m[0])
    wide = _with_a_margin(marked, (task.clearances_m[0] + _MARK_MARGIN_M) / CELL_M, gap, blocked)
    for end in np.round(grid.cells_of([task.here, task.goal])).astype(int):
        if grid.read(wide, end):
            to_clean = ndimage.distance_transform_edt(wide | blocked)
            rows, cols = np.ogrid[: len(wide), : wide.shape[1]]
            near = np.hypot(rows - end[0], cols - end[1]) <= to_clean[*end] + 1.5
            room = np.hypot(*(np.argwhere(marked) - end).T).min()
            nearer = grown(marked, min(room - 0.1, gap)) if room else np.zeros_like(marked)
            wide &= ~near | nearer
    return wide


def _with_a_margin(
    marked: np.ndarray, margin: float, gap: float, blocked: np.ndarray
) -> np.ndarray:
    """In a gap that the margin would close, the line that is farthest from the marks stays open.

    Brushing past them there is better than a search of the whole building, and then crossing.
    """
    rings = [grown(marked, radius) for radius in np.arange(margin, -0.5, -0.5).clip(0)]
    room = np.where(blocked, -1, np.sum(np.logical_not(rings), axis=0, dtype=np.int8))
    ridge = np.zeros_like(marked)
    for axis in (0, 1):
        before, after = np.roll(room, 1, axis), np.roll(room, -1, axis)
        ridge |= (room >= np.maximum(before, after)) & (room > np.minimum(before, after))
    too_near = grown(marked, gap)
    return rings[0] & (too_near | ~grown(ridge & rings[0] & ~too_near, 1))
