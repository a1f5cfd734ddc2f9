"""`presca serve`: the routes of the "why not?" page."""

import functools
import itertools
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, NoReturn

import jax
import msgspec
import numpy as np
from starlette.routing import Route

from presca_jax.errors import PrescaError
from presca_jax.explanations.answer import best_plans, inputs_of
from presca_jax.explanations.attribution import attribute
from presca_jax.explanations.heat_maps import view_and_heat
from presca_jax.explanations.question import PROPERTIES, replay
from presca_jax.navigation.drawing import plots
from presca_jax.navigation.episodes.outcome import account_for
from presca_jax.navigation.learning.checkpoint import save_checkpoint
from presca_jax.navigation.maps.map_files import read_map
from presca_jax.navigation.maps.world import CELL_M
from presca_jax.navigation.situation import known_route
from presca_jax.navigation.terrain.avoidance import spoken
from presca_jax.runs.config import Address, build
from presca_jax.runs.jobs import cache_compilations
from presca_jax.runs.navigation import avoided, task
from presca_jax.web import teaching
from presca_jax.web.episode_store import EpisodeStore, Step, Trip, has_arrived
from presca_jax.web.server import Nothing, route, start_server
from presca_jax.web.teaching_runs import TeachingRuns

_GENERATED = 6


class ServeConfig(task.RobotRunConfig, frozen=True, kw_only=True):
    map: str | None = None


class _Map(msgspec.Struct):
    map: str


class _Moment(msgspec.Struct):
    trip: Trip
    step: Step


class _Asking(_Moment):
    opening: Annotated[int, msgspec.Meta(ge=0)]


class _Supposing(_Asking):
    beliefs: list[tuple[float, float, float]]


def serve(settings: Mapping[str, Any], workdir: str | None, address: Address) -> NoReturn:
    """Runs until it is interrupted."""
    cache_compilations()
    config, folder = build(ServeConfig, settings), Path(workdir or "runs/serve")
    robot = task.load_robot(config)
    kind = "maze" if config.checkpoint == "maze" and not config.prefer else "office"
    kinds = sorted(("maze", "office"), key=lambda each: each != kind)
    read = functools.partial(read_map, radius_m=robot.robot.radius_m)
    maps = {f"{k.title()} {n + 1}": read(f"{k}:{n}") for k in kinds for n in range(_GENERATED)}
    robots = dict.fromkeys(maps, robot)
    if config.map:
        own = (
            config
            if "checkpoint" in settings
            else msgspec.structs.replace(config, checkpoint="floors")
        )
        robots[Path(config.map).name] = task.load_robot(own)
        maps = {Path(config.map).name: read(config.map, config.resolution)} | maps
    vocabulary = avoided.open_vocabulary(config.vocabulary or folder / "vocabulary")
    store = EpisodeStore(robots, maps, vocabulary, config.max_steps)
    page = _Page(store, folder, robot.avoid.names if robot.avoid else ())
    teachings = TeachingRuns(folder, vocabulary.folder, config.checkpoint, config.seed)
    begin = route("POST", "/api/teach", Nothing, lambda _: teachings.begin())
    page.maps(Nothing())  # refuses a map that is too large, or has no room for the robot
    start_server(
        "why_not.html",
        [*page.routes(), begin, *teaching.routes(teachings.current)],
        address,
        folder,
    )
    page.warm_up()
    print("Ready. Press Ctrl-C to stop.", flush=True)
    while True:
        threading.Event().wait()


class _Page:
    """The page says "opening" for a subgoal, and counts them from 1."""

    def __init__(self, store: EpisodeStore, folder: Path, wished: tuple[str, ...]) -> None:
        self.store, self.folder, self.wished = store, folder, wished

    def routes(self) -> list[Route]:
        get, post = functools.partial(route, "GET"), functools.partial(route, "POST")
        return [
            get("/api/maps", Nothing, self.maps),
            get(
                "/api/map",
                _Map,
                lambda r: plots.colour_cells(self.store.grid(r.map).simulated),
            ),
            get("/api/floors", Nothing, self.floors),
            get("/api/seen", Trip, self.seen),
            get("/api/view", _Asking, self.view),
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
        listed = []
        for name, grid in self.store.maps.items():
            world = grid.world(*(grid.task or grid.sample_crossing(np.random.default_rng(0))))
            listed.append(
                {"name": name, "start": world.start.tolist(), "goal": world.goal.tolist()}
            )
        return listed

    def floors(self, _: Nothing) -> list[dict[str, Any]]:
        """The concepts that the robot can be asked to avoid, as the vocabulary is now."""
        vocabulary = self.store.vocabulary
        return [
            {"concept": [name, versions[-1]], "words": spoken(name), "wished": name in self.wished}
            for name in vocabulary.names()
            if (versions := avoided.office_versions(vocabulary, name))
        ]

    def detour(self, moment: _Moment) -> dict[str, Any] | None:
        found = self.store.detour(self.store.owner(moment.trip, moment.step), moment.step)
        routes = found and [found.route.tolist(), found.other_route.tolist()]
        return found and {"text": found.text, "routes": routes, "queried": found.queried}

    def trip(self, trip: Trip) -> dict[str, Any]:
        record = self.store.record(trip)
        uncorrected = self.store.record(msgspec.structs.replace(trip, corrections=()))
        world, robot, _ = self.store.leg(trip)
        return {
            "notes": account_for(record.end, world, robot.avoid)["notes"] if robot.avoid else [],
            "path": record.end.path[: record.end.step + 1].round(2).tolist(),
            "moments": record.moments,
            "arrived": has_arrived(record),
            "length_m": float(record.end.cost) * CELL_M,
            "uncorrected_m": float(uncorrected.end.cost) * CELL_M,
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
            "has_camera": self.store.robots[asking.trip.map].estimator.config.has_camera,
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
        order = best_plans(question._replace(beliefs=beliefs))[costs.argmin(), : len(costs)]
        return {"expected_m": costs.tolist(), "plan": self._plan(supposing, order)}

    def view(self, asking: _Asking) -> np.ndarray:
        """The view of an opening, over its attribution."""
        trip = self.store.owner(asking.trip, asking.step)
        situation = self.store.situation(trip, asking.step)
        if asking.opening >= situation.subgoal_count:
            raise PrescaError("There is no such opening.")
        estimator = self.store.leg(trip).robot.estimator
        inputs = jax.device_get(inputs_of(estimator.config, situation.world, situation.views))
        shown = jax.tree.map(lambda leaf: leaf[asking.opening], inputs)
        pair = view_and_heat(estimator.config, shown, attribute(estimator, shown).pixels)
        return np.round(255 * np.concatenate(pair)).astype(np.uint8)

    def save(self, trip: Trip) -> dict[str, str]:
        robot = self.store.leg(trip).robot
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
