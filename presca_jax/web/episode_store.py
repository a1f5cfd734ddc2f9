"""The robot's trips for the "why not?" page. A trip is named by all that determines it."""

import functools
from collections.abc import Callable, Collection, Iterator
from typing import Annotated, Any, NamedTuple

import jax
import msgspec
import numpy as np

from presca_jax import explanations
from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.errors import PrescaError, unknown
from presca_jax.explanations.correction_outcome import CorrectionOutcome, correction_outcome
from presca_jax.explanations.detour import Detour, detour
from presca_jax.explanations.intervention import ANCHOR_EPISODES
from presca_jax.explanations.reference_set import (
    ReferenceSet,
    gather_reference_set,
    is_maze,
    worlds_like,
)
from presca_jax.navigation.episodes import episode, single
from presca_jax.navigation.episodes.corrections import corrections_of, with_correction
from presca_jax.navigation.episodes.episode import Driver, EpisodeState, Status
from presca_jax.navigation.estimators.checkpoint import Checkpoint
from presca_jax.navigation.maps.grid_map import GridMap
from presca_jax.navigation.maps.world import CELL_M, WALL, World, make_world
from presca_jax.navigation.situation import (
    Situation,
    correction_toward,
    decisions,
    for_drawing,
    inspect,
    with_decisions,
)
from presca_jax.navigation.terrain.avoidance import AvoidedTerrain
from presca_jax.navigation.terrain.stored import ground_concept
from presca_jax.runs.navigation.default_checkpoint import Place

NEVER_SEEN = 0xFFFF
Step = Annotated[int, msgspec.Meta(ge=0, le=episode.MAX_STEPS)]


class Trip(msgspec.Struct, frozen=True):
    """`start` and `goal` are in the simulator's cells.

    A correction is a step and a subgoal. A floor to avoid is a concept's name and its version.
    The robot stops before it crosses one, unless `if_possible` names it.
    """

    map: str
    start: tuple[int, int]
    goal: tuple[int, int]
    corrections: Annotated[tuple[tuple[Step, int], ...], msgspec.Meta(max_length=20)] = ()
    avoid: Annotated[tuple[tuple[str, int], ...], msgspec.Meta(max_length=8)] = ()
    if_possible: Annotated[tuple[str, ...], msgspec.Meta(max_length=8)] = ()


class Leg(NamedTuple):
    """A trip from its last correction on."""

    world: World
    robot: Checkpoint
    first: EpisodeState


class Record(NamedTuple):
    moments: list[dict[str, Any]]
    first_seen: np.ndarray
    """For each cell, the step of the first decision at which the robot had seen it."""
    end: EpisodeState
    detours: dict[int, Detour]
    """By step, what the preference changed, at each decision where it changed something."""


class EpisodeStore:
    """Remembers the latest few trips, and can work out any other again."""

    def __init__(
        self,
        robot_for: Callable[[GridMap, Place, Place], Checkpoint],
        maps: dict[str, GridMap],
        vocabulary: Vocabulary,
        max_steps: int,
        allow_unsettled: Collection[str] = (),
    ) -> None:
        """`robot_for` takes a map, and a start and a goal in its own cells."""
        self._robot_for, self.allow_unsettled = robot_for, allow_unsettled
        self.maps, self.vocabulary, self.max_steps = maps, vocabulary, max_steps
        self._anchors: dict[tuple[bool, int], ReferenceSet] = {}
        self.leg = functools.lru_cache(24)(self._leg)
        self.record = functools.lru_cache(24)(self._record)
        self.situation = functools.lru_cache(8)(self._situation)
        self.explanation = functools.lru_cache(32)(self._explanation)
        self.correction_outcome = functools.lru_cache(64)(self._correction_outcome)
        self.driven_m: dict[tuple[Any, ...], float] = {}  # by map and ends, while one is worked out

    def grid(self, name: str) -> GridMap:
        if name not in self.maps:
            raise unknown("map", name, self.maps)
        return self.maps[name]

    def robot(self, trip: Trip) -> Checkpoint:
        """As it is before any preference or correction."""
        grid = self.grid(trip.map)
        start, goal = map(tuple, grid.to_file_cells(np.array([trip.start, trip.goal])).tolist())
        return self._robot_for(grid, start, goal)._replace(avoid=None)

    def _anchors_for(self, world: World, robot: Checkpoint) -> ReferenceSet:
        if (kind := (is_maze(world), id(robot.estimator))) not in self._anchors:
            worlds = worlds_like(world, "anchors", ANCHOR_EPISODES)
            self._anchors[kind] = gather_reference_set(robot, worlds)
        return self._anchors[kind]

    def _avoided(self, trip: Trip) -> AvoidedTerrain | None:
        try:
            concepts = [
                ground_concept(self.vocabulary, name, allow_unsettled=self.allow_unsettled, up_to=v)
                for name, v in trip.avoid
            ]
        except PrescaError as error:
            message = "The robot has not been taught that. Please reload the page."
            raise PrescaError(message) from error
        classifiers = {concept.name: concept.classifier for concept in concepts}
        parts = tuple(classifiers.values()), tuple(classifiers), trip.if_possible
        return AvoidedTerrain(*parts) if concepts else None

    def _leg(self, trip: Trip) -> Leg:
        if not trip.corrections:
            world = _world_of(trip, self.grid(trip.map))
            robot = self.robot(trip)._replace(avoid=self._avoided(trip))
            return Leg(world, robot, Driver.of("learned", *robot).begin(world))
        earlier, (step, subgoal) = _before_correction(trip), trip.corrections[-1]
        world, robot, _ = self.leg(earlier)
        if not 0 <= subgoal < (situation := self.situation(earlier, step)).subgoal_count:
            raise PrescaError("There is no such opening.")
        told = with_correction(robot.robot, correction_toward(situation, subgoal))
        first = episode.reconsider(self._deciding(earlier, step))
        return Leg(world, robot._replace(robot=told), first)

    def taught(self, trip: Trip) -> Checkpoint:
        """The corrected robot, with weights that have also learned from each correction."""
        world, robot, _ = self.leg(trip)
        for number, (step, subgoal) in enumerate(trip.corrections):
            earlier = msgspec.structs.replace(trip, corrections=trip.corrections[:number])
            situation = self.situation(earlier, step)
            answer = self.explanation(earlier, step, subgoal)
            if answer.changes and not situation.is_corrected:
                anchors = self._anchors_for(world, self.robot(trip))
                learned = explanations.intervene(situation, robot, answer, anchors=anchors)
                robot = robot._replace(estimator=learned.estimator)
        return robot

    def _correction_outcome(self, trip: Trip) -> CorrectionOutcome:
        """Of the trip's last correction."""
        world, robot, _ = self.leg(trip)
        return correction_outcome(corrections_of(robot.robot)[-1], world, self._decisions(trip))

    def _decisions(self, trip: Trip) -> Iterator[EpisodeState]:
        world, robot, first = self.leg(trip)
        return decisions(world, robot, max_steps=self.max_steps, start=first)

    def _record(self, trip: Trip) -> Record:
        world, robot, first = self.leg(trip)
        moments, detours, first_seen = [], {}, np.full(world.cells.shape, NEVER_SEEN, np.uint16)
        if trip.corrections:
            earlier, step = self.record(_before_correction(trip)), trip.corrections[-1][0]
            moments = [moment for moment in earlier.moments if moment["step"] < step]
            detours = {at: found for at, found in earlier.detours.items() if at < step}
            first_seen[earlier.first_seen < step] = earlier.first_seen[earlier.first_seen < step]
        try:
            for state, decision in with_decisions(world, robot, "learned", self.max_steps, first):
                now = for_drawing(state, world, decision)
                first_seen[now.revealed.seen & (first_seen == NEVER_SEEN)] = now.step
                moments.append(_moment(now))
                if found := detour(state, world, robot):
                    detours[now.step] = found
                self.driven_m[trip.map, trip.start, trip.goal] = float(state.cost) * CELL_M
        finally:
            self.driven_m.pop((trip.map, trip.start, trip.goal), None)
        return Record(moments, first_seen, jax.device_get(state), detours)

    def _deciding(self, trip: Trip, step: int) -> EpisodeState:
        """The state at a decision, with the beliefs formed there."""
        world, robot, first = self.leg(trip)
        if step not in {moment["step"] for moment in self.record(trip).moments}:
            raise PrescaError("The robot made no choice at that moment.")
        state = single.advance(first, world, Driver.of("learned", *robot), step)
        return next(decisions(world, robot, max_steps=self.max_steps, start=state))

    def owner(self, trip: Trip, step: int) -> Trip:
        """The trip, less the corrections that come after this step."""
        kept = tuple(correction for correction in trip.corrections if correction[0] <= step)
        return msgspec.structs.replace(trip, corrections=kept)

    def _situation(self, trip: Trip, step: int) -> Situation:
        return inspect(self._deciding(trip, step), self.leg(trip).world)

    def _explanation(self, trip: Trip, step: int, subgoal: int) -> explanations.Explanation:
        estimator = self.leg(trip).robot.estimator
        return explanations.explain(self.situation(trip, step), estimator, subgoal, form="operator")


def _moment(now: Situation) -> dict[str, Any]:
    return {
        "step": now.step,
        "chosen": now.chosen,
        "has_way": now.has_way,
        "openings": now.views.subgoal[: now.subgoal_count].tolist(),
    }


def _world_of(trip: Trip, grid: GridMap) -> World:
    """The refusals name the map as the page does, and no coordinates."""
    for role, cell in (("start", trip.start), ("goal", trip.goal)):
        if not all(0 <= at < side for at, side in zip(cell, grid.regions.shape, strict=True)):
            raise PrescaError(f"The {role} is off the map of {trip.map}.")
        if not grid.regions[cell]:
            where = "in a wall" if grid.simulated[cell] >= WALL else "too close to a wall"
            raise PrescaError(f"The {role} is {where} on {trip.map}. Move it onto open floor.")
    if grid.regions[trip.start] != grid.regions[trip.goal]:
        raise PrescaError(
            f"No way on {trip.map} from the start to the goal is wide enough for the robot. Move "
            "one of them."
        )
    return make_world(grid.simulated, trip.start, trip.goal, grid.least_side)


def _before_correction(trip: Trip) -> Trip:
    steps = [step for step, _ in trip.corrections]
    if steps != sorted(steps):
        raise PrescaError("Corrections must come in the order of the trip.")
    return msgspec.structs.replace(trip, corrections=trip.corrections[:-1])


def has_arrived(record: Record) -> bool:
    return int(record.end.status) == Status.REACHED
