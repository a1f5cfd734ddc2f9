"""`Navigator`: the planner for a real robot. It needs a grid and a pose, and remembers the rest."""

import contextlib
import math
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.estimators.checkpoint import Checkpoint, load_checkpoint
from presca_jax.navigation.onboard import ways
from presca_jax.navigation.onboard.ground import Camera
from presca_jax.navigation.onboard.occupancy import FINE_M, Point, SeenGrid
from presca_jax.navigation.onboard.tracking import Tracker
from presca_jax.navigation.onboard.windowed_planner import WindowedPlanner
from presca_jax.navigation.terrain.avoidance import spoken
from presca_jax.robot import answers, waypoints
from presca_jax.robot.camera_feed import CameraFeed
from presca_jax.robot.choice import Choice, choose
from presca_jax.robot.guidance import Guidance, TrackedSubgoal, as_point
from presca_jax.robot.preference import RobotPreference, ZoneFiles, forbidden
from presca_jax.robot.progress import Progress
from presca_jax.robot.settings import NavigatorSettings

# A mapped wall is thicker than the real one. With no other way, it tries gaps so much narrower.
_SQUEEZE_M = 0.04
_NEW_GOAL_M, _SEEN_THROUGH_M, _STOOD_M = 0.5, 3.0, 0.01


class _Moment(NamedTuple):
    task: ways.Task
    found: ways.ReachableSubgoals
    choice: Choice | None


class Navigator:
    """Steers a robot through a map that grows. `settings` are those of `NavigatorSettings`.

    `prefer` joins `avoid X` and `visit X` with `and`. X is a concept of the `vocabulary`, or one of
    the `zones`: map files whose occupied cells are the zone. A zone that is not named is avoided.
    The robot stops before it breaks a clause, unless that ends in `if possible`.
    """

    def __init__(
        self,
        checkpoint: Checkpoint | str | Path = "floors",
        *,
        prefer: str | None = None,
        vocabulary: Any = None,
        zones: Mapping[str, ZoneFiles] | None = None,
        allow_unsettled: Collection[str] = (),
        **settings: Any,
    ) -> None:
        try:
            plain = {name: np.asarray(value).tolist() for name, value in settings.items()}
            self.settings = msgspec.convert(plain, NavigatorSettings)
        except msgspec.ValidationError as error:
            raise PrescaError(f"Invalid settings for the navigator: {error}.") from error
        robot = checkpoint if isinstance(checkpoint, Checkpoint) else load_checkpoint(checkpoint)
        self._planner = WindowedPlanner(robot.estimator)
        self._preference = RobotPreference(
            prefer, vocabulary, zones or {}, robot.avoid, allow_unsettled
        )
        self._camera = CameraFeed(self._preference.marks, self.settings.frame_s)
        self._grid: SeenGrid | None = None
        self._moment: _Moment | None = None
        self._kept: int | None = None  # the id of the subgoal that it is heading for
        self._gate: Point | None = None
        self._frontier = np.zeros((0, 2))  # of that subgoal
        self._told_at: Point | None = None  # where that subgoal was, if a person chose it
        self._now = 0.0
        self._here: Point | None = None
        self._step = waypoints.Step(self.settings.least_step_m, self._preference.marks.has_shown)
        self.decision = Guidance("waiting", "No map has come yet.")
        self._begin_a_trip((math.inf, math.inf))

    def prepare(self) -> None:
        """Compiles for a map of up to 45 m. The first update does so otherwise, for its own map."""
        self._planner.prepare()
        ways.prepare()

    def update(
        self,
        occupancy: Any,
        *,
        pose: Sequence[float] | None,
        goal: Sequence[float] | None,
        resolution: float,
        origin: Sequence[float] = (0.0, 0.0),
        time_s: float | None = None,
    ) -> Guidance:
        """Decides where to go. It raises nothing: bad or missing input gives `waiting`, and why.

        `occupancy` is `[height, width]` as in an OccupancyGrid, with row 0 at `origin`.
        """
        self._now = self._now + self.settings.update_s if time_s is None else time_s
        self._moment = None
        try:
            self._locate(pose)
            if occupancy is None or not np.size(occupancy):
                raise PrescaError(
                    "No map has come yet." if occupancy is None else "The map is empty."
                )
            frame = _numbers("resolution", [resolution])[0], _numbers("origin", origin)
            self._grid = SeenGrid(occupancy, *frame, self.settings.occupied_from)
            if 0 < np.max(occupancy) <= 1:
                raise PrescaError(
                    "No value of the map is over 1. Give the occupancy from 0 to 100."
                )
            decision = self._decide(self._grid, _place("pose", pose), _place("goal", goal), pose)
        except PrescaError as error:
            decision = Guidance("waiting", str(error))
            self._gate = None  # so that the wait does not count against its patience
            if goal is None:
                self._begin_a_trip((math.inf, math.inf))
        notes = self._preference.unmet(has_arrived=decision.status == "arrived")
        self.decision = decision._replace(reason=" ".join([decision.reason, *notes]))
        return self.decision

    @property
    def needs_camera(self) -> bool:
        """Whether the preference names a concept, so that it waits unless frames keep coming."""
        return bool(self._preference.marks.classifiers)

    def see(
        self, frame: np.ndarray, camera: Camera, pose: Any, *, time_s: float | None = None
    ) -> None:
        """Marks the ground in a uint8 RGB frame. The floor is the map's plane, z = 0.

        `pose` is that of the camera's optical frame (z ahead, y down) in the map: a 4×4 matrix, or
        x, y, z and a quaternion x, y, z, w. `time_s` is on the clock of `update`, and is by default
        that of the latest one. A frame that cannot be the robot's is refused with a `PrescaError`.
        """
        self._camera.see(frame, camera, pose, time_s, self._grid)

    def keep_out(self) -> tuple[np.ndarray, float, Point]:
        """The ground to avoid, as an OccupancyGrid's values, resolution and origin.

        While the robot must cross what it is to avoid `if possible`, that ground is left out.
        """
        is_crossing = self._moment is not None and len(self._moment.found.crossed) > 0
        return self._preference.keep_out(only_hard=is_crossing)

    def why_not(self, subgoal: int | TrackedSubgoal | None = None) -> answers.Answer:
        """About a subgoal of the latest decision, or its index. By default, the next best way."""
        if self._moment is None:
            raise PrescaError(f"There is no choice to ask about. {self.decision.reason}")
        (task, found, choice), index = self._moment, self._index_of(subgoal)
        wished = answers.by_a_wish(self._planner, task, found, choice, self._aim)
        if wished and index in (None, wished.queried):
            return wished
        if choice is None or len(choice.which) < 2:
            raise PrescaError(f"There is no other subgoal to ask about. {self.decision.reason}")
        return answers.by_beliefs(task, found, choice, index)

    def correct(self, subgoal: int | TrackedSubgoal) -> None:
        """From the next update, it believes in this subgoal until it has seen through it or found
        it closed.
        """
        if (index := self._index_of(subgoal)) is None:
            raise PrescaError("Name the subgoal to go to.")
        told = self.decision.subgoals[index]
        self._kept, self._told_at = told.id, (told.x, told.y)

    def give_up(self) -> None:
        """Drops the present subgoal, as when the local planner has failed to reach it."""
        if self._gate:
            for point in self._frontier:
                self._progress.give_up(as_point(point), self._now)
            self._kept = self._told_at = self._gate = None

    def _begin_a_trip(self, goal: Point) -> None:
        self._goal, self._moment, self._aim = goal, None, "the goal"
        self._tracker, self._progress = Tracker(), Progress(self.settings)
        self._kept = self._told_at = self._gate = None
        self._preference.begin_a_trip()

    def _index_of(self, subgoal: int | TrackedSubgoal | None) -> int | None:
        ids = [each.id for each in self.decision.subgoals]
        if isinstance(subgoal, TrackedSubgoal):
            if subgoal.id not in ids:
                raise PrescaError("That subgoal has gone: the robot has seen what lay behind it.")
            return ids.index(subgoal.id)
        if subgoal is not None and not 0 <= subgoal < len(ids):
            raise PrescaError(f"There is no Subgoal {subgoal}: the latest decision has {len(ids)}.")
        return subgoal

    def _locate(self, pose: Sequence[float] | None) -> None:
        """Takes note of the pose, even in an update that lacks something else."""
        before, here = self._here, None
        with contextlib.suppress(PrescaError):
            here = _place("pose", pose)
        self._here = here
        self._camera.follow(here, self._now)
        has_stood = (
            before and here and self.decision.waypoint and math.dist(before, here) < _STOOD_M
        )
        self._step = self._step._replace(may_be_shorter=not has_stood)

    def _decide(self, grid: SeenGrid, here: Point, goal: Point, pose: Any) -> Guidance:
        settings, preference = self.settings, self._preference
        if not grid.free.any():
            raise PrescaError("The map has no free space yet.")
        if fault := grid.stand_at(here, settings.blind_m):
            raise PrescaError(f"The pose {here[0]:.2f}, {here[1]:.2f} {fault}.")
        if math.dist(goal, self._goal) > _NEW_GOAL_M:
            self._begin_a_trip(goal)
        self._progress.watch(here, self._gate, self._now)
        self._gate = None
        self._camera.check()

        clearances = settings.radius_m + FINE_M / 2, settings.radius_m - _SQUEEZE_M
        task = ways.Task(grid, here, goal, clearances, preference.avoided, self._progress.abandoned)
        if under := preference.forbidden_at(here):
            return waypoints.off(task, settings.least_step_m, under)
        if under := preference.forbidden_at(goal):
            return Guidance("no_way", f"The goal lies on {forbidden(under)}")

        visit, aim = preference.next_visit(task, settings) or (None, goal)
        self._aim = spoken(visit) if visit else "the goal"
        if not visit and (stop := waypoints.arrival(task, settings.goal_tolerance_m)):
            decision = Guidance("arrived", "It is at the goal.", stop)
        else:
            decision = self._head_for(task._replace(goal=aim), [*here, *pose[2:3], 0.0][:3], visit)

        if decision.status == "no_way" and self._progress.try_again(here):
            return self._decide(grid, here, goal, pose)
        if visit and decision.status == "arrived":
            preference.end_visit(visit, is_met=preference.touches(visit, task, settings))
            return self._decide(grid, here, goal, pose)
        if visit and decision.status == "no_way" and not preference.must_visit(visit):
            preference.end_visit(visit, is_met=False)
            return self._decide(grid, here, goal, pose)
        if owed := preference.owed(has_arrived=decision.status == "arrived"):
            self._moment = None
            return Guidance("no_way", owed)
        return decision

    def _head_for(self, task: ways.Task, pose: Sequence[float], visit: str | None) -> Guidance:
        found = ways.find_ways(self._planner, task)
        if isinstance(found, ways.NoWay):
            reason = f"It found no way to {self._aim}." if visit else found.reason
            if found.forbidden:
                reason = f"No way to {self._aim} keeps off {forbidden(found.forbidden)}"
            elif len(task.abandoned) and not visit:
                reason = "It has given up on the openings that it could not reach or see past."
            return Guidance("no_way", reason)
        decision = self._follow(task, found, pose)
        notes = [f"It is on its way to {self._aim}." if visit else decision.reason]
        notes += [decision.reason] * bool(visit and not found.estimates.goal_in_reach)
        if any(each.area.covers(self._goal) for each in task.avoided):
            notes.append("The goal lies on ground that it is to avoid.")
        notes += ["No way keeps off the ground that it is to avoid."] * found.must_cross
        return decision._replace(reason=" ".join(notes))

    def _follow(
        self, task: ways.Task, found: ways.ReachableSubgoals, pose: Sequence[float]
    ) -> Guidance:
        grid, estimates, least_m = task.grid, found.estimates, self.settings.least_step_m
        ids = self._tracker.update([grid.metres(cells) for cells in estimates.frontiers], pose)
        if estimates.goal_in_reach:
            self._moment, self._kept, self._told_at = _Moment(task, found, None), None, None
            if math.dist(task.here, grid.metres(found.target)) < least_m:
                return Guidance(
                    "arrived", "It is as near the goal as it has room to be.", task.here
                )
            return waypoints.toward(
                task, found, found.target, task.goal, "A known route reaches the goal.", self._step
            )

        kept = ids.index(self._kept) if self._kept in ids else None
        if self._told_at and (kept is None or self._has_looked(task, estimates.frontiers[kept])):
            self._told_at = None
        choice = choose(estimates, kept, self.settings.switch_m, is_told=bool(self._told_at))
        slot, self._moment = choice.which[choice.chosen], _Moment(task, found, choice)
        gate, frontier = estimates.gate(slot), estimates.frontiers[slot]
        self._kept, self._gate = ids[slot], as_point(grid.metres(gate))
        self._frontier = grid.metres(frontier)
        unseen = frontier[np.argsort(np.abs(frontier - gate).sum(axis=1))[:5]].mean(axis=0)
        reason = (
            f"It is heading for {'the opening it was sent to' if self._told_at else 'an opening'}."
        )
        listed = ways.described(grid, estimates, choice.which, choice.properties)
        return waypoints.toward(
            task, found, gate, as_point(grid.metres(unseen)), reason, self._step
        )._replace(
            chosen=choice.chosen,
            subgoals=tuple(
                TrackedSubgoal(*s, ids[n]) for s, n in zip(listed, choice.which, strict=True)
            ),
        )

    def _has_looked(self, task: ways.Task, frontier: np.ndarray) -> bool:
        assert self._told_at is not None
        receded_m = np.linalg.norm(task.grid.metres(frontier) - self._told_at, axis=1).min()
        return bool(receded_m > _SEEN_THROUGH_M)


def _numbers(name: str, given: Any) -> list[float]:
    if given is None:
        raise PrescaError(f"No {name} has come yet.")
    try:
        return [float(value) for value in given]
    except (TypeError, ValueError) as error:
        raise PrescaError(f"The {name} must be given in plain numbers.") from error


def _place(name: str, given: Sequence[float] | None) -> Point:
    given = _numbers(name, given)
    if len(given) < 2 or not all(abs(value) < 1e7 for value in given[:2]):
        raise PrescaError(f"The {name} must begin with a finite x and y.")
    return as_point(given)
