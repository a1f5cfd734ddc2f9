"""`Navigator`: the planner for a real robot. It needs a grid and a pose, and remembers the rest."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.learning.checkpoint import Checkpoint, load_checkpoint
from presca_jax.navigation.maps.world import CELL_M
from presca_jax.navigation.onboard import ways
from presca_jax.navigation.onboard.ground import Camera, as_matrix
from presca_jax.navigation.onboard.lookout import Lookout
from presca_jax.navigation.onboard.occupancy import FINE_M, Point, SeenGrid
from presca_jax.navigation.onboard.tracking import Tracker
from presca_jax.navigation.terrain.avoidance import spoken
from presca_jax.robot import answers
from presca_jax.robot.choice import Choice, choose
from presca_jax.robot.guidance import Guidance, TrackedSubgoal, as_point, toward
from presca_jax.robot.progress import Progress
from presca_jax.robot.settings import NavigatorSettings
from presca_jax.robot.wishes import Wishes

# A mapped wall is thicker than the real one. With no other way, it tries gaps so much narrower.
_SQUEEZE_M = 0.04
_NEW_GOAL_M, _SEEN_THROUGH_M = 0.5, 3.0


class _Moment(NamedTuple):
    task: ways.Task
    found: ways.Ways
    choice: Choice | None


class Navigator:
    """Steers a robot through a map that grows. `settings` are those of `NavigatorSettings`.

    `prefer` joins `avoid X` and `visit X` with `and`. X is a concept of the `vocabulary`, or one of
    the `zones`: map files whose occupied cells are the zone. A zone that is not named is avoided.
    """

    def __init__(
        self,
        checkpoint: Checkpoint | str | Path = "floors",
        *,
        prefer: str | None = None,
        vocabulary: Any = None,
        zones: Mapping[str, str | Path] | None = None,
        **settings: Any,
    ) -> None:
        try:
            plain = {name: np.asarray(value).tolist() for name, value in settings.items()}
            self.settings = msgspec.convert(plain, NavigatorSettings)
        except msgspec.ValidationError as error:
            raise PrescaError(f"Invalid settings for the navigator: {error}.") from error
        robot = checkpoint if isinstance(checkpoint, Checkpoint) else load_checkpoint(checkpoint)
        self._lookout = Lookout(robot.estimator)
        self._wishes = Wishes(prefer, vocabulary, zones or {}, robot.avoid)
        self._grid: SeenGrid | None = None
        self._moment: _Moment | None = None
        self._kept: int | None = None  # the id of the subgoal that it is heading for
        self._gate: Point | None = None
        self._frontier = np.zeros((0, 2))  # of that subgoal
        self._told_at: Point | None = None  # where that subgoal was, if a person chose it
        self._now = 0.0
        self.decision = Guidance("waiting", "No map has come yet.")
        self._begin_a_trip((math.inf, math.inf))

    def prepare(self) -> None:
        """Compiles for a map of up to 45 m. The first update does so otherwise, for its own map."""
        self._lookout.prepare()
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
        notes = self._wishes.unmet(has_arrived=decision.status == "arrived")
        self.decision = decision._replace(reason=" ".join([decision.reason, *notes]))
        return self.decision

    def see(self, frame: np.ndarray, camera: Camera, pose: Any) -> None:
        """Marks the ground in a uint8 RGB frame. The floor is the map's plane, z = 0.

        `pose` is that of the camera's optical frame (z ahead, y down) in the map: a 4×4 matrix, or
        x, y, z and a quaternion x, y, z, w.
        """
        frame, matrix = np.asarray(frame), as_matrix(pose)
        if frame.dtype != np.uint8 or frame.shape[2:] != (3,):
            raise PrescaError("A frame must be a uint8 array of [height, width, 3].")
        project = camera.projection(matrix, frame.shape)
        self._wishes.marks.see(frame, project, matrix[:2, 3], self._grid)

    def keep_out(self) -> tuple[np.ndarray, float, Point]:
        """The ground to avoid, as an OccupancyGrid's values, resolution and origin."""
        return self._wishes.keep_out()

    def why_not(self, subgoal: int | TrackedSubgoal | None = None) -> answers.Answer:
        """About a subgoal of the latest decision, or its index. By default, the next best way."""
        if self._moment is None:
            raise PrescaError(f"There is no choice to ask about. {self.decision.reason}")
        (task, found, choice), index = self._moment, self._index_of(subgoal)
        wished = answers.by_a_wish(self._lookout, task, found, choice, self._wishes)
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
        self._goal, self._moment = goal, None
        self._tracker, self._progress = Tracker(), Progress(self.settings)
        self._kept = self._told_at = self._gate = None
        self._wishes.begin_a_trip()

    def _index_of(self, subgoal: int | TrackedSubgoal | None) -> int | None:
        ids = [each.id for each in self.decision.subgoals]
        if isinstance(subgoal, TrackedSubgoal):
            if subgoal.id not in ids:
                raise PrescaError("That subgoal has gone: the robot has seen what lay behind it.")
            return ids.index(subgoal.id)
        if subgoal is not None and not 0 <= subgoal < len(ids):
            raise PrescaError(f"There is no Subgoal {subgoal}: the latest decision has {len(ids)}.")
        return subgoal

    def _decide(self, grid: SeenGrid, here: Point, goal: Point, pose: Any) -> Guidance:
        settings = self.settings
        if not grid.free.any():
            raise PrescaError("The map has no free space yet.")
        if fault := grid.stand_at(here, settings.blind_m):
            raise PrescaError(f"The pose {here[0]:.2f}, {here[1]:.2f} {fault}.")
        if math.dist(goal, self._goal) > _NEW_GOAL_M:
            self._begin_a_trip(goal)
        self._progress.watch(here, self._gate, self._now)
        self._gate, (visit, aim) = None, self._wishes.next_visit(here) or (None, goal)
        if not visit and self._has_arrived(grid, here, goal):
            return Guidance("arrived", "It is at the goal.", goal)

        clearances = settings.radius_m + FINE_M / 2, settings.radius_m - _SQUEEZE_M
        avoided = self._wishes.marks.points(*self._wishes.avoided)
        task = ways.Task(grid, here, aim, clearances, avoided, self._progress.abandoned)
        found = ways.find_ways(self._lookout, task)
        if isinstance(found, str):
            if self._progress.try_again(here):
                return self._decide(grid, here, goal, pose)
            if visit:
                self._wishes.cannot_visit(visit)
                return self._decide(grid, here, goal, pose)
            if len(task.abandoned):
                found = "It has given up on the openings that it could not reach or see past."
            return Guidance("no_way", found)

        decision = self._follow(task, found, [*here, *pose[2:3], 0.0][:3])
        if decision.status == "arrived" and visit:
            self._wishes.cannot_visit(visit)
            return self._decide(grid, here, goal, pose)
        notes = [f"It is on its way to {spoken(visit)}." if visit else decision.reason]
        notes += [decision.reason] * bool(visit and not found.outlook.goal_in_reach)
        if (np.abs(avoided - goal).max(axis=1, initial=0) <= CELL_M / 2 + 1e-6).any():
            notes.append("The goal lies on ground that it is to avoid.")
        notes += ["No way keeps off the ground that it is to avoid."] * found.crosses_marks
        return decision._replace(reason=" ".join(notes))

    def _has_arrived(self, grid: SeenGrid, here: Point, goal: Point) -> bool:
        """Near enough, and not on the other side of a wall."""
        if math.dist(here, goal) > self.settings.goal_tolerance_m:
            return False
        return bool(grid.in_sight(grid.cells_of(here), grid.cells_of([goal]))[0])

    def _follow(self, task: ways.Task, found: ways.Ways, pose: Sequence[float]) -> Guidance:
        grid, outlook, least_m = task.grid, found.outlook, self.settings.least_step_m
        ids = self._tracker.update([grid.metres(cells) for cells in outlook.frontiers], pose)
        if outlook.goal_in_reach:
            self._moment, self._kept, self._told_at = _Moment(task, found, None), None, None
            if math.dist(task.here, grid.metres(found.target)) < least_m:
                return Guidance(
                    "arrived", "It is as near the goal as it has room to be.", task.here
                )
            return toward(
                task, found, found.target, task.goal, "A known route reaches the goal.", least_m
            )

        kept = ids.index(self._kept) if self._kept in ids else None
        if self._told_at and (kept is None or self._has_looked(task, outlook.frontiers[kept])):
            self._told_at = None
        choice = choose(outlook, kept, self.settings.switch_m, is_told=bool(self._told_at))
        slot, self._moment = choice.which[choice.chosen], _Moment(task, found, choice)
        gate, frontier = outlook.gate(slot), outlook.frontiers[slot]
        self._kept, self._gate = ids[slot], as_point(grid.metres(gate))
        self._frontier = grid.metres(frontier)
        unseen = frontier[np.argsort(np.abs(frontier - gate).sum(axis=1))[:5]].mean(axis=0)
        reason = (
            f"It is heading for {'the opening it was sent to' if self._told_at else 'an opening'}."
        )
        listed = ways.described(grid, outlook, choice.which, choice.properties)
        return toward(task, found, gate, as_point(grid.metres(unseen)), reason, least_m)._replace(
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
