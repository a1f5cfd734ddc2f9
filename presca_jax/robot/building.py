"""What a `Navigator` knows of its building: a plan, its earlier trips, and which planner suits."""

import math
import threading
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from presca_jax.navigation.episodes import selection
from presca_jax.navigation.episodes.episode import RobotConfig
from presca_jax.navigation.estimators.checkpoint import Checkpoint
from presca_jax.navigation.maps.affine import moved, warped
from presca_jax.navigation.onboard.occupancy import Point, SeenGrid
from presca_jax.navigation.onboard.windowed_planner import in_background
from presca_jax.navigation.planning.planners import PlannerName
from presca_jax.navigation.priors.alignment import has_walls
from presca_jax.navigation.priors.knowledge import Knowledge
from presca_jax.navigation.priors.known_map import KnownMap, Sighting, grown
from presca_jax.robot.guidance import as_point
from presca_jax.robot.saving import listed, numbered
from presca_jax.robot.settings import NavigatorSettings

_LEAST_M, _WORTH_REPLAYING_M = 3.0, 15.0  # of a trip
_STRIDE_M, _JUMP_M, _VIEWPOINTS = 1.0, 12.0, 60
_ANGLES = np.linspace(0, 2 * np.pi, 240, endpoint=False)
_RAYS = np.arange(2, 120, 2)[:, None, None] * np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)


class Building:
    def __init__(
        self, plan: KnownMap | None, checkpoint: Checkpoint, settings: NavigatorSettings
    ) -> None:
        self.plan, self._estimator, self._settings = plan, checkpoint.estimator, settings
        given: Any = {
            name: getattr(checkpoint.robot, name) for name in RobotConfig.__struct_fields__
        }
        self._robot = RobotConfig(**given | {"radius_m": min(max(settings.radius_m, 0.1), 0.5)})
        self._replays: threading.Thread | None = None
        self.forget()

    def forget(self) -> None:
        """All but the plan."""
        self.knowledge = Knowledge.of([self.plan] if self.plan else [])
        self._path: list[Point] = []
        self._ends: list[Sighting] = []  # the trip's first map, and its latest
        self._unreplayed: list[selection.PastTrip] = []

    @property
    def planner(self) -> PlannerName:
        """The one that has done best in replays of its trips here."""
        here = self.knowledge.trusted("experience")
        return selection.best_of(here[-1][0].replayed_m if here else {})

    def observe(self, grid: SeenGrid, here: Point) -> None:
        """A robot that was carried off, or whose mapper began afresh, is on another trip."""
        seen = grid.sighting
        if self._path and (
            math.dist(here, self._path[-1]) > _JUMP_M
            or np.count_nonzero(seen.free) < 0.7 * np.count_nonzero(self._ends[-1].free)
        ):
            self.end_trip()
        if not self._path or math.dist(here, self._path[-1]) >= _STRIDE_M:
            self._path.append(here)
        self._ends = [(self._ends or [seen])[0], seen]
        self.knowledge = self.knowledge.after(seen)

    def end_trip(self) -> None:
        """Adds what it saw to its experience. From its second trip on, it replays them."""
        path, ends, self._path, self._ends = np.array(self._path), self._ends, [], []
        length_m = np.linalg.norm(np.diff(path, axis=0), axis=-1).sum() if ends else 0.0
        if length_m < _LEAST_M or not self._settings.experience:
            return
        if not has_walls(fresh := _fresh(ends[0], ends[1], path)):
            return
        self.knowledge, to_known = self.knowledge.with_trip(fresh)
        if length_m >= _WORTH_REPLAYING_M and self._settings.planner == "learned":
            past = selection.PastTrip(self.knowledge.maps[-1], moved(to_known, path[[0, -1]]))
            self._unreplayed = [*self._unreplayed[-2:], past]
        is_busy = self._replays and self._replays.is_alive()
        if self._unreplayed and len(self.knowledge.maps[-1].layers) > 1 and not is_busy:
            trips, self._unreplayed = self._unreplayed, []
            self._replays = in_background(self._replay, trips)

    def review(self) -> dict[str, float]:
        """Waits until every trip has been replayed, and gives the latest building's totals."""
        if self._replays:
            self._replays.join()
        trips, self._unreplayed = self._unreplayed, []
        self._replay(trips)
        latest = self.knowledge.without("plan").maps[-1:]
        return dict(latest[0].replayed_m) if latest else {}

    def _replay(self, trips: list[selection.PastTrip]) -> None:
        for trip in trips:
            totals, costs = (
                trip.known.replayed_m,
                selection.replay(trip, self._estimator, self._robot),
            )
            totals |= {name: totals.get(name, 0.0) + cost for name, cost in costs.items()}

    def to_arrays(self) -> dict[str, Any]:
        """With the trip that it is on, and those in the latest building that await a replay."""
        maps = self.knowledge.without("plan").maps
        waiting = [e.ends for e in self._unreplayed if e.known.replayed_m is maps[-1].replayed_m]
        return {
            "maps": numbered(each.to_arrays() for each in maps),
            "unreplayed": np.reshape(waiting, (-1, 2, 2)),
            "path": np.reshape(self._path, (-1, 2)),
            "ends": numbered(each._asdict() for each in self._ends),
        }

    def restore(self, arrays: Mapping[str, Any]) -> None:
        self.forget()
        if not (arrays and self._settings.experience):
            return
        stored = [KnownMap.from_arrays("experience", e) for e in listed(arrays.get("maps", {}))]
        self.knowledge = Knowledge.of([*self.knowledge.maps, *stored])
        self._unreplayed = [selection.PastTrip(stored[-1], ends) for ends in arrays["unreplayed"]]
        self._path = list(map(as_point, arrays["path"]))
        self._ends = [Sighting(**each) for each in listed(arrays.get("ends", {}))]


def _fresh(first: Sighting, last: Sighting, path: np.ndarray) -> Sighting:
    """A mapper may keep what it saw on other days. Of that, only what the path overlooks counts."""
    to_first = np.linalg.inv(first.to_metres) @ last.to_metres
    is_new = warped((first.wall | first.free).view(np.uint8), to_first, last.wall.shape) == 0
    in_sight, stops = (
        np.zeros(is_new.shape, np.uint8),
        np.pad(grown(last.wall, 1), 1, constant_values=True),
    )
    for here in moved(np.linalg.inv(last.to_metres), path[:: 1 + len(path) // _VIEWPOINTS]):
        rays = (here + _RAYS).round().astype(int).clip(-1, is_new.shape)
        hits = stops[*(rays + 1).T].T
        ends = rays[np.where(hits.any(axis=0), hits.argmax(axis=0), -1), np.arange(rays.shape[1])]
        cv2.fillPoly(in_sight, [ends[:, ::-1].astype(np.int32)], 1)
    is_fresh = is_new | grown(in_sight.view(bool), 2)
    return last._replace(wall=last.wall & is_fresh, free=last.free & is_fresh)
