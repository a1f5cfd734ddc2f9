"""What a `Navigator` remembers on its way to one goal, and how a decision becomes guidance."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from presca_jax.navigation.maps.world import CELL_M
from presca_jax.navigation.onboard.layers import squares_of
from presca_jax.navigation.onboard.occupancy import FINE_M, Point, SeenGrid
from presca_jax.navigation.onboard.task import NoWay, Task, find_way, way_off
from presca_jax.navigation.onboard.tracking import Tracker
from presca_jax.navigation.onboard.windowed_planner import GridDecision, WindowedPlanner
from presca_jax.navigation.planning.correction import Opening, comes_to
from presca_jax.navigation.sim.steps import TERRAIN_COST
from presca_jax.navigation.terrain.avoidance import spoken
from presca_jax.robot import waypoints
from presca_jax.robot.building import Building
from presca_jax.robot.guidance import Guidance, TrackedSubgoal, as_point
from presca_jax.robot.looking import Sight
from presca_jax.robot.narrow_gaps import GapWatch
from presca_jax.robot.preference import RobotPreference, forbidden
from presca_jax.robot.progress import Progress
from presca_jax.robot.settings import NavigatorSettings

# A mapped wall is thicker than the real one. With no other way, it tries gaps so much narrower.
_SQUEEZE_M = 0.04
_AHEAD_CELLS = 6


class Moment(NamedTuple):
    """The latest decision, which can be asked about."""

    task: Task
    found: GridDecision
    aim: str  # what to call the task's goal
    yaw: float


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
        sight: Sight,
        building: Building,
    ) -> None:
        self.latest_goal = goal  # which may have crept from the first
        self._sight, self._unseeable, self._building = sight, list[Point](), building
        self._gaps = GapWatch(settings.search_m)
        self._ahead: Point | None = None  # a little way along a known route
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
        self.latest_goal = goal
        self._progress.watch(here, self._gate, self._ahead, now)
        self.pause()
        self._move_to(here)

        clearances = settings.radius_m + FINE_M / 2, settings.radius_m - _SQUEEZE_M
        blocked = np.vstack([self._progress.blocked, *self._still_unseen(grid)])
        known = self._building.knowledge, self._building.planner
        kept_off = preference.avoided, self._progress.abandoned, blocked
        task = Task(grid, here, goal, clearances, *kept_off, *known)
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

        if guidance.status == "moving" and len(
            places := self._sight.to_look_at(grid, guidance.route)
        ):
            if not (turn := self._sight.turn_to(places, pose, now)):
                self._cannot_see(places)
                return self.guide(grid, pose, goal, step, now)
            self._gate = self._ahead = None
            return turn._replace(chosen=guidance.chosen, subgoals=guidance.subgoals)
        if guidance.status == "no_way" and self._progress.try_again(here, now):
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
        self.moment = self._gate = self._ahead = None

    def correct(self, index: int) -> None:
        """Toward one of the subgoals that the latest decision planned over."""
        assert self.moment is not None
        task, found, *_ = self.moment
        self._point_at(int(found.planned[index]), found, task.here)

    def give_up(self, now: float) -> None:
        if self._gate and self.moment:
            found = self.moment.found
            for point in found.grid.metres(found.frontier(int(found.beliefs.chosen))):
                self._progress.give_up(as_point(point), now)
            self._last = self._correction = self._gate = None
        elif self._ahead:
            self._progress.block(self._ahead, now)
            self._ahead = None

    def to_state(self) -> dict[str, Any]:
        """As JSON."""
        told, preference = self._correction, self._preference
        return {
            "goal": self.latest_goal if math.isfinite(self.goal[0]) else None,
            "opaque": self._progress.opaque,
            "correction": told and [told.points.tolist(), told.seen_from, bool(told.is_crossed)],
            "visited": sorted(preference.visited),
            "missed": sorted(preference.missed),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self._progress.opaque = list(map(as_point, state["opaque"]))
        self._preference.visited, self._preference.missed = (
            set(state["visited"]),
            set(state["missed"]),
        )
        if state["correction"]:
            points, seen_from, is_crossed = state["correction"]
            self._correction = _Correction(-1, np.array(points), as_point(seen_from), is_crossed)

    def _cannot_see(self, places: np.ndarray) -> None:
        """Under a hard clause it goes round them, until a frame does show them."""
        if self._preference.must_see:
            self._unseeable.append(as_point(places.mean(axis=0)))
        else:
            self._preference.marks.presume_clear(squares_of(places))

    def _still_unseen(self, grid: SeenGrid) -> list[Point]:
        unseen: Any = self._sight.unseen(grid, np.reshape(self._unseeable, (-1, 2))).any(axis=1)
        self._unseeable = list(itertools.compress(self._unseeable, unseen))
        return self._unseeable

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
        is_stuck = self._progress.is_stuck(task.here)
        if isinstance(found := NoWay() if is_stuck else self._decide(task, pose), NoWay):
            reason = f"It found no way to {aim}." if visit else found.reason
            if found.forbidden:
                reason = f"No way to {aim} keeps off {forbidden(found.forbidden)}"
            elif len(self._progress.blocked):
                x, y = self._progress.blocked[-1]
                reason = (
                    f"It is stuck: it could not drive past {x:.1f}, {y:.1f}. It will try again."
                )
            elif self._unseeable:
                x, y = self._unseeable[-1]
                reason = f"Its camera cannot show the ground at {x:.1f}, {y:.1f}, on its way."
            elif len(task.abandoned) and not visit:
                reason = "It has given up on the openings that it could not reach or see past."
            return Guidance("no_way", reason)
        in_reach = bool(found.decision.goal_in_reach)
        is_searching = self._preference.must_see and not in_reach
        narrow, has_searched = self._gaps.report(task) if is_searching else ("", False)
        if has_searched:
            return Guidance("no_way", narrow)
        self.moment = Moment(task, found, aim, pose[2])
        guidance = (_to_the_goal if in_reach else self._to_a_subgoal)(task, found, step)
        if in_reach and guidance.route:
            way = task.grid.metres(found.route(found.end))
            self._ahead = as_point(way[min(_AHEAD_CELLS, len(way) // 2)])
        notes = [f"It is on its way to {aim}."] * bool(visit)
        notes += [guidance.reason] * (not visit or not in_reach)
        notes += [narrow] * bool(narrow)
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
