"""The routes of the "why not?" page."""

import functools
import itertools
import threading
from pathlib import Path
from typing import Annotated, Any

import jax
import msgspec
import numpy as np
from starlette.routing import Route

from presca_jax.concepts.vocabulary import UnsettledError
from presca_jax.errors import PrescaError
from presca_jax.explanations.answer import best_plans, inputs_of
from presca_jax.explanations.attribution import attribute
from presca_jax.explanations.heat_maps import view_and_heat
from presca_jax.explanations.question import PROPERTIES, replay
from presca_jax.navigation.drawing.colours import colour_cells
from presca_jax.navigation.episodes.outcome import account_for
from presca_jax.navigation.episodes.trips import trip_with_a_choice
from presca_jax.navigation.estimators.checkpoint import Checkpoint, save_checkpoint
from presca_jax.navigation.maps.grid_map import GridMap
from presca_jax.navigation.maps.world import CELL_M
from presca_jax.navigation.situation import known_route
from presca_jax.navigation.terrain.avoidance import AvoidedTerrain, spoken
from presca_jax.navigation.terrain.stored import OtherWorldError, ground_concept
from presca_jax.web import trip_changes, uploads
from presca_jax.web.choices import Choices, LastChoices
from presca_jax.web.episode_store import EpisodeStore, Step, Trip
from presca_jax.web.guard import UPLOAD
from presca_jax.web.server import Nothing, route


class _Map(msgspec.Struct):
    map: str


class _Moment(msgspec.Struct):
    trip: Trip
    step: Step


class _Asking(_Moment):
    opening: Annotated[int, msgspec.Meta(ge=0)]


class _Withdrawal(msgspec.Struct):
    trip: Trip
    number: Annotated[int, msgspec.Meta(ge=0)]


class _Supposing(_Asking):
    beliefs: list[tuple[float, float, float]]


class Page:
    """The page says "opening" for a subgoal, and counts them from 1."""

    def __init__(
        self, store: EpisodeStore, folder: Path, given: Checkpoint, choices: LastChoices
    ) -> None:
        """`given` has the size and the preference that the flags ask for."""
        self.store, self.folder, self._choices = store, folder, choices
        self._avoid, self._radius_m = given.avoid or AvoidedTerrain((), ()), given.robot.radius_m
        self._suggested, self._uploading = functools.cache(self._suggest), threading.Lock()
        for name, grid in uploads.kept(folder / "maps", self._radius_m):
            self._add(name, grid)

    def routes(self) -> list[Route]:
        get, post = functools.partial(route, "GET"), functools.partial(route, "POST")
        return [
            get("/api/maps", Nothing, self.maps),
            get(
                "/api/map",
                _Map,
                lambda r: colour_cells(self.store.grid(r.map).simulated),
            ),
            get("/api/floors", Nothing, self.floors),
            get("/api/seen", Trip, self.seen),
            get("/api/view", _Asking, self.view),
            get("/api/driven", Trip, lambda t: self.store.driven_m.get((t.map, t.start, t.goal))),
            get("/api/choices", Nothing, lambda _: self._choices.latest),
            post("/api/choices", Choices, self._choices.keep),
            post(UPLOAD, uploads.Upload, self.upload),
            post("/api/withdraw", _Withdrawal, self.withdraw),
            post("/api/trip", Trip, self.trip),
            post("/api/explain", _Asking, self.explain),
            post("/api/detour", _Moment, self.detour),
            post("/api/suppose", _Supposing, self.suppose),
            post("/api/save", Trip, self.save),
        ]

    def warm_up(self) -> None:
        """Compiles what the first question needs, while the person looks at the map."""
        first = self.maps(Nothing())[0]
        trip = Trip(first["name"], tuple(first["start"]), tuple(first["goal"]))
        moments = self.store.record(trip).moments
        choices = sorted(
            (m for m in moments if len(m["openings"]) > 1), key=lambda m: len(m["openings"])
        )
        for moment in choices[:1] + choices[-1:]:
            asking = _Asking(trip, moment["step"], int(moment["chosen"] == 0))
            self.explain(asking)
            self.view(asking)

    def maps(self, _: Nothing) -> list[dict[str, Any]]:
        return list(map(self._suggested, list(self.store.maps)))

    def _suggest(self, name: str) -> dict[str, Any]:
        grid = self.store.grid(name)
        world = grid.world(*trip_with_a_choice(grid))
        return {"name": name, "start": world.start.tolist(), "goal": world.goal.tolist()}

    def upload(self, upload: uploads.Upload) -> dict[str, Any]:
        with self._uploading:
            kept = uploads.keep(upload, self.folder / "maps", self._radius_m)
            return self._suggested(self._add(*kept))

    def _add(self, name: str, grid: GridMap) -> str:
        names = itertools.chain([name], (f"{name} ({number})" for number in itertools.count(2)))
        free = next(each for each in names if each not in self.store.maps)
        self.store.maps[free] = grid
        return free

    def withdraw(self, asked: _Withdrawal) -> dict[str, Any]:
        kept = trip_changes.without_correction(self.store, asked.trip, asked.number).corrections
        return {"corrections": kept, "lapsed": len(asked.trip.corrections) - 1 - len(kept)}

    def floors(self, _: Nothing) -> list[dict[str, Any]]:
        """The concepts that the robot can be asked to avoid, as the vocabulary is now."""
        vocabulary, allowed, floors = self.store.vocabulary, self.store.allow_unsettled, []
        for name in vocabulary.names():
            try:
                concept = [name, ground_concept(vocabulary, name, allow_unsettled=allowed).version]
            except UnsettledError:
                concept = None  # it is listed, so that whoever taught it sees why it is of no use
            except OtherWorldError:
                continue
            floors.append(
                {
                    "concept": concept,
                    "words": spoken(name),
                    "is_avoided": name in self._avoid.names,
                    "if_possible": name in self._avoid.if_possible,
                }
            )
        return floors

    def detour(self, moment: _Moment) -> dict[str, Any] | None:
        found = self.store.record(moment.trip).detours.get(moment.step)
        routes = found and [found.route.tolist(), found.other_route.tolist()]
        return found and {"text": found.text, "routes": routes, "queried": found.queried}

    def trip(self, trip: Trip) -> dict[str, Any]:
        record = self.store.record(trip)
        uncorrected = self.store.record(msgspec.structs.replace(trip, corrections=()))
        world, robot, _ = self.store.leg(trip)
        account = account_for(record.end, world, robot.avoid) if robot.avoid else {}
        return {
            "notes": account.get("notes", []),
            "stopped_for": account.get("stopped_for", []),
            **trip_changes.course(record),
            "moments": record.moments,
            "uncorrected_m": float(uncorrected.end.cost) * CELL_M,
            **trip_changes.changes(self.store, trip),
        }

    def seen(self, trip: Trip) -> np.ndarray:
        """When each cell was first seen, in the red and green of a picture."""
        rows, columns = self.store.grid(trip.map).simulated.shape
        step = self.store.record(trip).first_seen[:rows, :columns]
        return np.stack([step >> 8, step & 255, 0 * step], axis=-1).astype(np.uint8)

    def explain(self, asking: _Asking) -> dict[str, Any]:
        answer = self._answer(asking)
        question, count = answer.question, answer.question.subgoal_count
        return {
            "text": answer.text,
            "chosen": question.chosen,
            "has_camera": self.store.robot(asking.trip).estimator.config.has_camera,
            "can_correct": bool(answer.changes),
            "beliefs": question.beliefs[:count].tolist(),
            "after": answer.after[:count].tolist(),
            "lower": question.lower[:count].tolist(),
            "upper": question.upper[:count].tolist(),
            "plans": [self._plan(asking, order) for order in answer.plans],
            "expected_m": replay(question, question.beliefs).tolist(),
        }

    def suppose(self, supposing: _Supposing) -> dict[str, Any]:
        question = self._answer(supposing).question
        if len(supposing.beliefs) != question.subgoal_count:
            raise PrescaError(f"Give {len(PROPERTIES)} numbers for each opening.")
        beliefs = question.beliefs.copy()
        beliefs[: question.subgoal_count] = supposing.beliefs
        beliefs = beliefs.clip(question.lower, question.upper)
        costs = replay(question, beliefs)
        orders = best_plans(question._replace(beliefs=beliefs))[:, : len(costs)]
        return {
            "expected_m": costs.tolist(),
            "plan": self._plan(supposing, orders[costs.argmin()]),
            "your_plan": self._plan(supposing, orders[supposing.opening]),
        }

    def view(self, asking: _Asking) -> np.ndarray:
        """The view of an opening, over its attribution if that passes the deletion test."""
        trip = self.store.owner(asking.trip, asking.step)
        situation = self.store.situation(trip, asking.step)
        if asking.opening >= situation.subgoal_count:
            raise PrescaError("There is no such opening.")
        estimator = self.store.leg(trip).robot.estimator
        inputs = jax.device_get(inputs_of(estimator.config, situation.world, situation.views))
        shown = jax.tree.map(lambda leaf: leaf[asking.opening], inputs)
        pair = view_and_heat(estimator.config, shown, attribute(estimator, shown).shown)
        return np.round(255 * np.concatenate([each for each in pair if each is not None])).astype(
            np.uint8
        )

    def save(self, trip: Trip) -> dict[str, str]:
        robot = self.store.taught(trip)
        for number in itertools.count(1):
            try:
                (folder := self.folder / f"corrected-{number}").mkdir()
                break
            except FileExistsError:
                continue
        save_checkpoint(folder, robot)
        return {"folder": str(folder)}

    def _answer(self, asking: _Asking) -> Any:
        trip = self.store.owner(asking.trip, asking.step)
        return self.store.explanation(trip, asking.step, asking.opening)

    def _plan(self, asking: _Asking, order: np.ndarray) -> dict[str, Any]:
        situation = self.store.situation(self.store.owner(asking.trip, asking.step), asking.step)
        first, second = situation.gates[order[:2]]
        return {
            "order": order.tolist(),
            "route": known_route(situation.revealed, situation.path[-1], first).tolist(),
            "fallback": known_route(situation.revealed, first, second).tolist(),
        }
