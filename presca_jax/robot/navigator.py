"""`Navigator`: the planner for a real robot. It needs a grid and a pose, and remembers the rest."""

import contextlib
import math
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import msgspec
import numpy as np

from presca_jax.errors import PrescaError, unknown
from presca_jax.explanations.answer import Form
from presca_jax.navigation.estimators.checkpoint import Checkpoint, load_checkpoint
from presca_jax.navigation.maps.map_files import read_plan
from presca_jax.navigation.maps.world import CELL_M, disc
from presca_jax.navigation.onboard.camera import Camera
from presca_jax.navigation.onboard.layers import Layer
from presca_jax.navigation.onboard.occupancy import Point, SeenGrid
from presca_jax.navigation.onboard.windowed_planner import WindowedPlanner
from presca_jax.navigation.priors.known_map import KnownMap
from presca_jax.robot import answers, saving, waypoints
from presca_jax.robot.building import Building
from presca_jax.robot.camera_feed import CameraFeed
from presca_jax.robot.guidance import Guidance, TrackedSubgoal, as_point
from presca_jax.robot.looking import Sight
from presca_jax.robot.preference import RobotPreference, ZoneFiles
from presca_jax.robot.settings import NavigatorSettings
from presca_jax.robot.surroundings import Surroundings
from presca_jax.robot.trip import Trip

_NEW_GOAL_M, _STOOD_M, _JUMP_S = 0.5, 0.01, 1.0
_NOWHERE = (math.inf, math.inf)


class Navigator:
    """Steers a robot through a map that grows. `settings` are those of `NavigatorSettings`.

    `prefer` joins `avoid X` and `visit X` with `and`. X is a concept of the `vocabulary`, or one of
    the `zones`: map files whose occupied cells are the zone. A zone that is not named is avoided.
    The robot stops before it breaks a clause, unless that ends in `if possible`.

    `plan` is a map file in the map's frame. It may be out of date, and lie somewhat off.
    """

    def __init__(
        self,
        checkpoint: Checkpoint | str | Path = "floors",
        *,
        plan: KnownMap | str | Path | None = None,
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
        self._preference = RobotPreference(
            prefer, vocabulary, zones or {}, robot.avoid, allow_unsettled, self.settings.radius_m
        )
        if plan is not None and not isinstance(plan, KnownMap):
            self._require_beliefs("to weigh a plan against")
            plan = KnownMap.of_plan(read_plan(plan))
        self._building = Building(plan, robot, self.settings)
        rules = self.settings.switch_m, self._preference.avoids, robot.robot.unknown_cost
        self._planner = WindowedPlanner(self.settings.planner, robot.estimator, *rules)
        self._checkpoint, self._prefer, self._saver = robot, prefer, saving.Saver()
        marks = self._preference.marks
        self._camera = CameraFeed(marks, self.settings.frame_s, self.settings.tilt_deg)
        self._sight = Sight(marks, self.settings.radius_m, self.settings.look_s)
        self._surroundings = Surroundings(marks, self.settings)
        self._now, self._clock_offset_s = 0.0, 0.0
        self._here: Point | None = None
        self._step = waypoints.Step(self.settings.least_step_m, self._sight.unseen)
        self._trip = self._trip_to(_NOWHERE)
        self.decision = Guidance("waiting", "No map has come yet.")

    def prepare(self) -> None:
        """Compiles for a map of up to 45 m. The first update does so otherwise, for its own map."""
        self._planner.prepare()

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
        try:
            self._keep_time(time_s)
            self._locate(pose)
            if occupancy is None or not (occupancy := _array(occupancy)).size:
                raise PrescaError(
                    "No map has come yet." if occupancy is None else "The map is empty."
                )
            frame = _numbers("resolution", [resolution])[0], _numbers("origin", origin)
            located = self._here and np.nan_to_num([*_numbers("pose", pose), 0.0][:3]).tolist()
            grid = self._surroundings.take(occupancy, *frame, located)
            if 0 < np.max(occupancy) <= 1:
                raise PrescaError(
                    "No value of the map is over 1. Give the occupancy from 0 to 100."
                )
            decision = self._decide(grid, located or pose, goal)
        except PrescaError as error:
            decision = Guidance("waiting", str(error))
            self._trip.pause()
            if goal is None and not self._surroundings.is_another_map:
                self._building.end_trip()
                self._trip = self._trip_to(_NOWHERE)
        notes = self._preference.unmet(has_arrived=decision.status == "arrived")
        notes = [*notes, *self._building.knowledge.notes()]
        if decision.status == "arrived":
            self._building.end_trip()
        self.decision = decision._replace(reason=" ".join([decision.reason, *notes]))
        return self.decision

    @property
    def needs_camera(self) -> bool:
        """Whether the preference names a concept, so that it waits unless frames keep coming."""
        return bool(self._preference.marks.classifiers)

    @property
    def networks(self) -> dict[str, str]:
        """For each of its concepts from photographs, what finds it: `quick` or `backbone`."""
        regions = self._preference.marks.classifiers.items()
        found = {name: getattr(each, "is_quick", None) for name, each in regions}
        return {name: "quick" if on else "backbone" for name, on in found.items() if on is not None}

    @property
    def is_frame_unfamiliar(self) -> bool:
        """Whether the latest frame was unlike those of the teaching, and so marked nothing."""
        return self._camera.sight == "unfamiliar"

    @property
    def has_marks(self) -> bool:
        """Whether its camera has found any of its concepts."""
        return any(layer.areas for layer in self._preference.marks.layers.values())

    @property
    def plan_trust(self) -> float:
        """From 0, for a plan that it ignores or lacks, to 1, by what it has seen on this trip."""
        return float(self._building.knowledge.plan_trust)

    def review(self) -> dict[str, float]:
        """The metres that each planner has cost in replays of its trips in this building.

        Replays run in the background. This waits for them, which takes some seconds a trip.
        """
        return self._building.review()

    @property
    def goal(self) -> Point | None:
        """That of the trip which it is on, as after `load`."""
        return None if self._trip.goal == _NOWHERE else self._trip.latest_goal

    def see(
        self,
        frame: np.ndarray,
        camera: Camera,
        pose: Any,
        *,
        depth_m: np.ndarray | None = None,
        time_s: float | None = None,
    ) -> None:
        """Marks the ground in a uint8 RGB frame. `depth_m` is a depth image that is registered to
        it, of any size. Without one, the floor is the map's plane, z = 0.

        `pose` is that of the camera's optical frame (z ahead, y down) in the map: a 4×4 matrix, or
        x, y, z and a quaternion x, y, z, w. `time_s` is on the clock of `update`, and is by default
        that of the latest one. A frame that cannot be the robot's is refused with a `PrescaError`.
        """
        if not self._surroundings.is_another_map:
            when = time_s, self._clock_offset_s
            self._camera.see(frame, camera, pose, depth_m, *when, self._surroundings.grid)

    def keep_out(self) -> tuple[np.ndarray, float, Point]:
        """The ground to avoid, as an OccupancyGrid's values, resolution and origin.

        While the robot must cross what it is to avoid `if possible`, that ground is left out.
        """
        return self._preference.keep_out(only_hard=self._is_crossing)

    def filter_mask(self) -> tuple[np.ndarray, float, Point]:
        """The same for nav2's keep-out filter: ground that may be crossed has a grade under 100,
        and other cells are −1, which the filter leaves alone."""
        return self._preference.filter_mask(only_hard=self._is_crossing, here=self._here)

    def save(self, folder: str | Path) -> None:
        """Keeps all that `load` needs: the checkpoint, settings, preference, concepts, zones and
        plan, the marks, the experience, and the trip with its correction. An interruption leaves
        the earlier save whole.
        """
        layers = self._preference.marks.layers
        about = {"marked": list(layers), "trip": self._trip.to_state()}
        marks = saving.numbered(layer.to_arrays() for layer in layers.values())
        # Experience is registered anew. Only marks and a trip need their own map back.
        is_on_its_way = self.goal is not None and self.decision.status != "arrived"
        is_tied = is_on_its_way or any(layer.tiles for layer in layers.values())
        state = {
            "about": about,
            "marks": marks,
            **(self._surroundings.to_arrays() if is_tied else {}),
        }
        state["experience"] = self._building.to_arrays()
        parts = self._checkpoint, self._prefer, self._preference, self.settings, self._building.plan
        self._saver.save(Path(folder), state, lambda: saving.parts_of(*parts))

    @classmethod
    def load(cls, folder: str | Path) -> "Navigator":
        """As it was saved. Given a map whose walls do not fit the saved ones, it is `waiting`."""
        robot = cls(**saving.arguments_from(Path(folder)))
        robot.restore(folder)
        return robot

    def restore(self, folder: str | Path) -> None:
        """Takes the marks, experience and trip from a save. It keeps all that it was made with."""
        state, layers = saving.read_state(Path(folder)), self._preference.marks.layers
        saved = zip(state["about"]["marked"], saving.listed(state.get("marks", {})), strict=True)
        layers |= {name: Layer.from_arrays(arrays) for name, arrays in saved if name in layers}
        self._surroundings.restore(state)
        self._building.restore(state.get("experience", {}))
        self._trip = self._trip_to(as_point((trip := state["about"]["trip"])["goal"] or _NOWHERE))
        self._trip.restore(trip)

    def forget(self, *, keep_experience: bool = False) -> None:
        """Drops its marks, its experience and its trip, as for another building."""
        if not keep_experience:
            self._building.forget()
        self.decision = Guidance("waiting", "No map has come yet.")
        self._preference.marks.forget()
        self._surroundings = Surroundings(self._preference.marks, self.settings)
        self._trip = self._trip_to(_NOWHERE)

    def why_not(
        self, subgoal: int | TrackedSubgoal | None = None, *, form: Form = "operator"
    ) -> answers.Answer:
        """About a subgoal of the latest decision, or its index. By default, about the best way that
        really differs. The form `full` is the paper's sentence, by default about the runner-up.
        """
        if form not in get_args(Form):
            raise unknown("form", form, get_args(Form))
        if (moment := self._trip.moment) is None:
            raise PrescaError(f"There is no choice to ask about. {self.decision.reason}")
        index, ruled_out = self._index_of(subgoal), answers.by_preference(self._planner, moment)
        if ruled_out and index in (None, ruled_out.queried):
            return ruled_out
        if index is None and (paid := answers.by_price(self._planner, moment)):
            return paid
        if len(moment.found.planned) < 2:
            raise PrescaError(f"There is no other subgoal to ask about. {self.decision.reason}")
        self._require_beliefs("to explain")
        return answers.by_beliefs(moment, index, form, self._preference.zone_at)

    def correct(self, subgoal: int | TrackedSubgoal) -> None:
        """From the next update, it believes that the goal lies through this subgoal's opening.

        Once it has driven through, that is only evidence. It ends when nothing is left behind it.
        """
        if (index := self._index_of(subgoal)) is None:
            raise PrescaError("Name the subgoal to go to.")
        self._require_beliefs("to correct")
        self._trip.correct(index)

    def give_up(self) -> None:
        """Drops the present subgoal or, on a known route, the way just ahead: for when the local
        planner has failed."""
        self._trip.give_up(self._now)

    def _trip_to(self, goal: Point) -> Trip:
        return Trip(
            goal, self._planner, self._preference, self.settings, self._sight, self._building
        )

    @property
    def _is_crossing(self) -> bool:
        return bool(self._trip.moment and self._trip.moment.found.decision.must_cross)

    def _keep_time(self, time_s: float | None) -> None:
        """Its own clock stands still where the caller's jumps back, as a simulator's may."""
        if time_s is not None and not math.isfinite(time_s := _numbers("time", [time_s])[0]):
            raise PrescaError("The time must be finite.")
        now = (
            self._now + self.settings.update_s if time_s is None else time_s + self._clock_offset_s
        )
        if now < self._now - _JUMP_S:
            self._clock_offset_s, now = self._clock_offset_s + self._now - now, self._now
        self._now = now

    def _require_beliefs(self, purpose: str) -> None:
        if self.settings.planner != "learned":
            raise PrescaError(
                f"The {self.settings.planner} planner acts on no beliefs, so it has none "
                f'{purpose}. Use planner="learned".'
            )

    def _index_of(self, subgoal: int | TrackedSubgoal | None) -> int | None:
        ids = [each.id for each in self.decision.subgoals]
        if isinstance(subgoal, TrackedSubgoal):
            if subgoal.id not in ids:
                raise PrescaError("That subgoal has gone: the robot has seen what lay behind it.")
            return ids.index(subgoal.id)
        if subgoal is not None and not (
            isinstance(subgoal, int | np.integer) and 0 <= subgoal < len(ids)
        ):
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

    def _decide(self, grid: SeenGrid, pose: Any, goal: Any) -> Guidance:
        here, goal = _place("pose", pose), _place("goal", goal)
        is_lost = not grid.read(
            grid.free, grid.cells_of(here) + disc(self.settings.blind_m / CELL_M)
        ).any()
        self._surroundings.open_floor.add_to(grid, pose, self._now, is_lost)
        if not grid.free.any():
            raise PrescaError("The map has no free space yet.")
        if fault := grid.stand_at(here, self.settings.blind_m):
            raise PrescaError(f"The pose {here[0]:.2f}, {here[1]:.2f} {fault}.")
        if math.dist(goal, self._trip.goal) > _NEW_GOAL_M:
            self._trip = self._trip_to(goal)
        self._building.observe(grid, here)
        self._camera.check()
        self._sight.stand_at(here)
        return self._trip.guide(grid, pose, goal, self._step, self._now)


def _array(occupancy: Any) -> np.ndarray:
    try:
        return np.asarray(occupancy)
    except ValueError as error:
        raise PrescaError("The rows of the map must all be of one length.") from error


def _numbers(name: str, given: Any) -> list[float]:
    if given is None:
        raise PrescaError(f"No {name} has come yet.")
    try:
        return [float(value) for value in ([None] if isinstance(given, str) else given)]  # type: ignore[arg-type]
    except (TypeError, ValueError) as error:
        raise PrescaError(f"The {name} must be given in plain numbers.") from error


def _place(name: str, given: Sequence[float] | None) -> Point:
    given = _numbers(name, given)
    if len(given) < 2 or not all(abs(value) < 1e7 for value in given[:2]):
        raise PrescaError(f"The {name} must begin with a finite x and y.")
    return as_point(given)
