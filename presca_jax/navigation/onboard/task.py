"""Puts a real robot's task to `decide`, with less room from the walls where it finds no way."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.maps.world import CELL_M, dilate
from presca_jax.navigation.onboard.areas import Area, is_clear
from presca_jax.navigation.onboard.keep_off import Avoided, ground_costs
from presca_jax.navigation.onboard.occupancy import Point, SeenGrid
from presca_jax.navigation.onboard.windowed_planner import GridDecision, WindowedPlanner
from presca_jax.navigation.planning.correction import Opening
from presca_jax.navigation.planning.decision import Status
from presca_jax.navigation.planning.ground_costs import in_the_way, is_joined, region_of
from presca_jax.navigation.planning.planners import PlannerName
from presca_jax.navigation.priors.knowledge import Knowledge
from presca_jax.navigation.sim.laser import RevealedMap
from presca_jax.navigation.sim.steps import TERRAIN_COST

_NONE = np.zeros((0, 2), int)
_ABANDONED_CELLS, _BLOCKED_CELLS = 10, 3


class Task(NamedTuple):
    """Points are x and y in the map's frame."""

    grid: SeenGrid
    here: Point
    goal: Point
    clearances_m: Sequence[float]  # from walls: the one to prefer, then any to fall back on
    avoided: Sequence[Avoided] = ()
    abandoned: np.ndarray = _NONE  # the unknown space around these is not worth a look
    blocked: np.ndarray = _NONE  # places that it could not drive past, or could not see
    knowledge: Knowledge | None = None
    acts_as: PlannerName = "learned"

    @property
    def forbidden(self) -> list[Area]:
        return [each.area for each in self.avoided if each.is_hard]


class NoWay(NamedTuple):
    reason: str = "The walls that have been seen leave no way to the goal."
    forbidden: Sequence[str] = ()  # the names of the ground that is in the way


class _Layout(NamedTuple):
    """At one clearance from the walls."""

    blocked: np.ndarray
    here: np.ndarray
    target: np.ndarray  # the goal's cell, or the nearest with room for the robot


def find_way(
    planner: WindowedPlanner,
    task: Task,
    last: GridDecision | None = None,
    opening: Opening | None = None,
) -> GridDecision | NoWay:
    """It gives up room before it crosses ground that is to be avoided if possible."""
    grid, no_way, crossing = task.grid, NoWay(), None
    ground, by_name = None, dict[str, np.ndarray]()
    if task.avoided:
        ground, by_name = ground_costs(grid, task.avoided, task.clearances_m[0])
    forbidden = np.asarray(ground.forbidden if ground else False)
    marked = np.asarray(ground.costs >= TERRAIN_COST if ground else False)
    tried = None
    for layout in _layouts(task, forbidden):
        if isinstance(layout, NoWay):
            no_way = layout
            continue
        blocked, here, target = tried = layout
        exact = grid.cells_of(task.here)
        position = exact if (np.round(np.float32(exact)) == here).all() else here
        revealed = RevealedMap(grid.free | grid.wall, blocked, ground)  # type: ignore[arg-type]
        told = last, opening, task.knowledge, task.acts_as
        found = planner.decide(grid, revealed, position, target, *told)
        if found.decision.status == Status.BAD_ESTIMATE:
            raise PrescaError("The estimator gave a number that is not finite.")
        has_way = found.decision.status == Status.RUNNING
        if has_way and not found.decision.must_cross:
            return found
        shut = blocked | forbidden | (marked & has_way)
        if not found.holds_all and is_joined(shut, here, target):
            raise PrescaError(
                "The way leads beyond the part of the map that it can plan on so far."
            )
        crossing = crossing or (found if has_way else None)
    return crossing or (NoWay(forbidden=in_the_way(by_name, *tried)) if tried else no_way)


def way_off(planner: WindowedPlanner, task: Task, least_m: float) -> np.ndarray:
    """The cells by which a robot on forbidden ground leaves it soonest; none if walls prevent it.

    The way may lead through the unknown. It ends at least `least_m` away.
    """
    grid, hard = task.grid, [each for each in task.avoided if each.is_hard]
    ground, _ = ground_costs(grid, hard, task.clearances_m[0])
    rows, cols = (
        np.arange(n) - at for n, at in zip(grid.wall.shape, grid.cells_of(task.here), strict=True)
    )
    is_near = np.hypot(rows[:, None], cols[None]) < least_m / CELL_M + 0.5
    ground = ground._replace(forbidden=ground.forbidden | is_near)
    for clearance_m in task.clearances_m:
        blocked = grid.blocked(clearance_m)
        for start in grid.footholds(task.here, blocked | ~grid.free)[:1]:
            # With its goal on forbidden ground, all that a robot does is get off that.
            revealed = RevealedMap(np.ones_like(blocked), blocked, ground)  # type: ignore[arg-type]
            made = planner.decide(grid, revealed, start, start).decision
            if made.status == Status.RUNNING:
                return np.asarray(made.route.cells[: made.route.length])
    return _NONE


def can_reach(task: Task, points: np.ndarray, within_m: float = 0.0) -> np.ndarray:
    """Whether the robot may be able to get so near each point, by what is known."""
    grid, region = task.grid, np.zeros_like(task.grid.wall)
    ground, _ = ground_costs(grid, task.avoided, task.clearances_m[0])
    for clearance_m in task.clearances_m:
        shut = grid.blocked(clearance_m) | np.asarray(ground.forbidden)
        for here in _footholds(task, task.here, shut | ~grid.free)[:1]:
            region = dilate(region_of(shut, here), within_m / CELL_M)
        cells = np.round(grid.cells_of(points)).astype(int).clip(0, np.subtract(shut.shape, 1))
        if (found := region[*cells.T]).any():
            break
    return found


def _layouts(task: Task, forbidden: np.ndarray) -> Iterator[_Layout | NoWay]:
    """With ever less room, but not where the robot would have room on forbidden ground.

    A local planner that finds a gap too narrow takes the roomy way, whatever lies on it.
    """
    grid = task.grid
    dropped = len(task.abandoned) and dilate(grid.painted(task.abandoned), _ABANDONED_CELLS)
    shut = len(task.blocked) > 0 and dilate(grid.painted(task.blocked), _BLOCKED_CELLS)
    for clearance_m in task.clearances_m:
        blocked = grid.blocked(clearance_m) | shut
        heres = _footholds(task, task.here, blocked | forbidden | ~grid.free)
        targets = _footholds(task, task.goal, blocked | forbidden)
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
