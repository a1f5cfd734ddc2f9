"""What a `Navigator` remembers on its way to one goal, and how a decision becomes guidance."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from presca_jax.navigation.maps.world import CELL_M
from presca_jax.navigation.onboard.occupancy import FINE_M, Point, SeenGrid
from presca_jax.navigation.onboard.task import NoWay, Task, find_way, way_off
from presca_jax.navigation.onboard.tracking import Tracker
from presca_jax.navigation.onboard.windowed_planner import GridDecision, WindowedPlanner
from presca_jax.navigation.planning.correction import Opening, comes_to
from presca_jax.navigation.sim.steps import TERRAIN_COST
from presca_jax.navigation.terrain.avoidance import spoken
from presca_jax.robot import waypoints
from presca_jax.robot.guidance import Guidance, TrackedSubgoal, as_point
from presca_jax.robot.preference import RobotPreference, forbidden
from presca_jax.robot.progress import Progress
from presca_jax.robot.settings import NavigatorSettings

# A mapped wall is thicker than the real one. With no other way, it tries gaps so much narrower.
_SQUEEZE_M = 0.04


class Moment(NamedTuple):
    """The latest decision, which can be asked about."""

    task: Task
    found: GridDecision
    aim: str  # what to call the task's goal


class _Correction(NamedTuple):
    """An `Opening` in the map's frame, and the subgoal that was pointed at."""

    id: int
    points: np.ndarray
    seen_from: Point
    is_crossed: bool = False

    def on(self, grid: SeenGrid) -> Opening:
        cells, seen_from = (np.round(grid.cells_of(each)).astype(int) for each in self[1:3])
        return Opening(cells, seen_from, self.is_crossed)


class Trip:
    def __init__(
        self,
        goal: Point,
        planner: WindowedPlanner,
        preference: RobotPreference,
        settings: NavigatorSettings,
    ) -> None:
        self.goal, self._planner, self._preference = goal, planner, preference
        self._settings, self._tracker, self._progress = settings, Tracker(), Progress(settings)
        self.moment: Moment | None = None
        self._last: GridDecision | None = None  # the decision that it is committed to
        self._ids: list[int] = []  # of the latest subgoals, by slot
        self._gate: Point | None = None  # while it is heading for a subgoal
        self._correction: _Correction | None = None
        self._here: Point | None = None
        preference.begin_a_trip()

    def guide(
        self, grid: SeenGrid, pose: Sequence[float], goal: Point, step: waypoints.Step, now: float
    ) -> Guidance:
        """`pose` is x, y and yaw."""
        settings, preference, here = self._settings, self._preference, as_point(pose)
        self._progress.watch(here, self._gate, now)
        self.pause()
        self._move_to(here)

        clearances = settings.radius_m + FINE_M / 2, settings.radius_m - _SQUEEZE_M
        task = Task(grid, here, goal, clearances, preference.avoided, self._progress.abandoned)
        if under := preference.forbidden_at(here):
            way = way_off(self._planner, task, settings.least_step_m)
            return waypoints.off(task, way, settings.least_step_m, under)
        if under := preference.forbidden_at(goal):
            return Guidance("no_way", f"The goal lies on {forbidden(under)}")

        visit, aim = preference.next_visit(task, settings) or (None, goal)
        if not visit and (stop := waypoints.arrival(task, settings.goal_tolerance_m)):
            guidance = Guidance("arrived", "It is at the goal.", stop)
        else:
            guidance = self._head_for(task._replace(goal=aim), pose, visit, step)

        if guidance.status == "no_way" and self._progress.try_again(here):
            return self.guide(grid, pose, goal, step, now)
        if visit and guidance.status == "arrived":
            preference.end_visit(visit, is_met=preference.touches(visit, task, settings))
            return self.guide(grid, pose, goal, step, now)
        if visit and guidance.status == "no_way" and not preference.must_visit(visit):
            preference.end_visit(visit, is_met=False)
            return self.guide(grid, pose, goal, step, now)
        if owed := preference.owed(has_arrived=guidance.status == "arrived"):
            self.moment = None
            return Guidance("no_way", owed)
        return guidance

    def pause(self) -> None:
        """It is heading nowhere, so the time does not count against its patience."""
        self.moment = self._gate = None

    def correct(self, index: int) -> None:
        """Toward one of the subgoals that the latest decision planned over."""
        assert self.moment is not None
        task, found, _ = self.moment
        self._point_at(int(found.planned[index]), found, task.here)

    def give_up(self, now: float) -> None:
        if self._gate and self.moment:
            found = self.moment.found
            for point in found.grid.metres(found.frontier(int(found.beliefs.chosen))):
                self._progress.give_up(as_point(point), now)
            self._last = self._correction = self._gate = None

    def _point_at(self, slot: int, found: GridDecision, here: Point) -> None:
        points = found.grid.metres(found.frontier(slot))
        self._correction, self._last = _Correction(self._ids[slot], points, here), None

    def _move_to(self, here: Point) -> None:
        before, self._here = self._here or here, here
        if (told := self._correction) and not told.is_crossed:
            path = np.linspace(before, here, 2 + int(math.dist(before, here) / CELL_M))
            is_crossed = comes_to(path / CELL_M, told.points / CELL_M)
            self._correction = told._replace(is_crossed=is_crossed)

    def _decide(self, task: Task, pose: Sequence[float]) -> GridDecision | NoWay:
        """Closing a loop moves the map. A correction then moves with its subgoal."""
        told = self._correction
        found = find_way(self._planner, task, self._last, told and told.on(task.grid))
        if isinstance(found, NoWay):
            return found
        slots = np.flatnonzero(found.beliefs.subgoals.valid).tolist()
        frontiers = [task.grid.metres(found.frontier(slot)) for slot in slots]
        self._ids, has_jumped = self._tracker.update(frontiers, pose)
        if has_jumped and told and not told.is_crossed and told.id in self._ids:
            slot = self._ids.index(told.id)
            if not found.beliefs.is_behind[slot]:
                self._point_at(slot, found, task.here)
                return self._decide(task, pose)
        self._last = found
        return found

    def _head_for(
        self, task: Task, pose: Sequence[float], visit: str | None, step: waypoints.Step
    ) -> Guidance:
        aim = spoken(visit) if visit else "the goal"
        if isinstance(found := self._decide(task, pose), NoWay):
            reason = f"It found no way to {aim}." if visit else found.reason
            if found.forbidden:
                reason = f"No way to {aim} keeps off {forbidden(found.forbidden)}"
            elif len(task.abandoned) and not visit:
                reason = "It has given up on the openings that it could not reach or see past."
            return Guidance("no_way", reason)
        self.moment, in_reach = Moment(task, found, aim), bool(found.decision.goal_in_reach)
        guidance = (_to_the_goal if in_reach else self._to_a_subgoal)(task, found, step)
        notes = [f"It is on its way to {aim}."] * bool(visit)
        notes += [guidance.reason] * (not visit or not in_reach)
        if any(each.area.covers(self.goal) for each in task.avoided):
            notes.append("The goal lies on ground that it is to avoid.")
        ends = np.array([task.grid.cells_of(task.here), found.goal])
        if found.decision.must_cross and found.costs_at(ends).max() < TERRAIN_COST:
            notes.append("No way keeps off the ground that it is to avoid.")
        return guidance._replace(reason=" ".join(notes))

    def _to_a_subgoal(self, task: Task, found: GridDecision, step: waypoints.Step) -> Guidance:
        grid, slot, told = task.grid, int(found.beliefs.chosen), self._correction
        self._gate, frontier = as_point(grid.metres(found.end)), found.frontier(slot)
        unseen = frontier[np.argsort(np.abs(frontier - found.end).sum(axis=1))[:5]].mean(axis=0)
        is_sent = told and not told.is_crossed and found.beliefs.is_behind[slot]
        reason = f"It is heading for {'the opening it was sent to' if is_sent else 'an opening'}."
        guidance = waypoints.toward(task, found, as_point(grid.metres(unseen)), reason, step)

        subgoals, (p, success, exploration) = found.beliefs.subgoals, found.beliefs.properties.T
        costs = subgoals.goal_distance + success, exploration, subgoals.robot_distance
        rows = np.stack([*grid.metres(subgoals.centre).T, p, *(CELL_M * c for c in costs)], axis=1)
        planned = found.planned.tolist()
        listed = tuple(TrackedSubgoal._make([*rows[n].tolist(), self._ids[n]]) for n in planned)
        return guidance._replace(chosen=planned.index(slot), subgoals=listed)


def _to_the_goal(task: Task, found: GridDecision, step: waypoints.Step) -> Guidance:
    if math.dist(task.here, task.grid.metres(found.goal)) < step.least_m:
        return Guidance("arrived", "It is as near the goal as it has room to be.", task.here)
    return waypoints.toward(task, found, task.goal, "A known route reaches the goal.", step)
