"""What a person asked of the robot: ground to keep off, and ground to visit."""

import math
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from presca_jax.concepts.names import canonical
from presca_jax.concepts.vocabulary import open_vocabulary
from presca_jax.errors import PrescaError, unknown
from presca_jax.navigation.maps.world import CELL_M
from presca_jax.navigation.onboard.areas import Area, any_covers, points_of, raster
from presca_jax.navigation.onboard.composed import ComposedArea
from presca_jax.navigation.onboard.ground import GroundMarks
from presca_jax.navigation.onboard.keep_off import Avoided
from presca_jax.navigation.onboard.layers import squares_of
from presca_jax.navigation.onboard.occupancy import Point
from presca_jax.navigation.onboard.task import Task, can_reach
from presca_jax.navigation.terrain.avoidance import AvoidedTerrain, spoken
from presca_jax.navigation.terrain.grounds import Ground, grounds_of
from presca_jax.navigation.terrain.stored import ground_concept
from presca_jax.preferences.language import Preference
from presca_jax.robot.guidance import as_point
from presca_jax.robot.settings import NavigatorSettings
from presca_jax.robot.zones import BLACK, FULL_PRICE, ZonePart, read_zone

ZoneFiles = str | Path | Sequence[str | Path | ZonePart]
_BESIDE_M = 1.5


class RobotPreference:
    """A name stands for all the zones that have it, and for the concept of that name too."""

    def __init__(
        self,
        prefer: str | None,
        vocabulary: Any,
        zones: Mapping[str, ZoneFiles],
        avoid: AvoidedTerrain | None,
        allow_unsettled: Collection[str],
        radius_m: float,
    ) -> None:
        """The `vocabulary` may also be classifiers by name, and a zone's files its parts."""
        self.zones: dict[str, list[ZonePart]] = {}
        for name, files in zones.items():
            paths = [files] if isinstance(files, str | Path) else files
            if not paths:
                raise PrescaError(f"The zone {name} has no file. Give its map, or leave it out.")
            read = ([each] if isinstance(each, ZonePart) else read_zone(each) for each in paths)
            self.zones.setdefault(canonical(name), []).extend(p for parts in read for p in parts)
        self._radius_m = radius_m
        wanted = Preference.parse(prefer) if prefer else Preference()
        visits = [each for each in wanted.clauses if each.verb == "visit" and each.is_plain]
        grounds = grounds_of((c for c in wanted.clauses if c not in visits), is_on_board=True)
        shapes = {
            name: Ground((name,), np.array([False, True]), True, None, margin_m)
            for name, margin_m in (avoid.margins_m if avoid else ())
        } | grounds
        self._composed = {n: ComposedArea(n, g) for n, g in shapes.items() if not g.is_plain}

        # Each name, and whether its clause is hard.
        self._to_visit = {str(c.subject): c.is_hard for c in visits}
        self._to_avoid = {name: name in avoid.hard for name in avoid.names} if avoid else {}
        self._to_avoid |= {name: True for name in self.zones if name not in wanted.concepts}
        self._to_avoid |= {name: ground.is_hard for name, ground in grounds.items()}
        self._prices: dict[str, float | None] = dict(avoid.prices) if avoid else {}
        self._prices |= {name: ground.price for name, ground in grounds.items()}
        if both := [name for name in self._to_visit if name in self._to_avoid]:
            raise PrescaError(f"The robot cannot both visit and avoid {both[0]}.")

        classifiers = dict(zip(avoid.names, avoid.classifiers, strict=True)) if avoid else {}
        for name in (name for name in wanted.concepts if name not in classifiers):
            if (found := _classifier(name, vocabulary, self.zones, allow_unsettled)) is not None:
                classifiers[name] = found
        self.marks = GroundMarks(classifiers)
        self.begin_a_trip()

    def begin_a_trip(self) -> None:
        self.visited, self.missed = set[str](), set[str]()

    @property
    def avoids(self) -> bool:
        """Whether there is ground to avoid, or a camera may find some."""
        return bool(self._to_avoid)

    @property
    def avoided(self) -> list[Avoided]:
        found = []
        for name, is_hard in self._to_avoid.items():
            price, marked = self._prices.get(name), self._marked(name)
            if name in self._composed:
                is_seen = any(map(self._marked, self._composed[name].ground.concepts))
                found += [
                    Avoided(name, area, is_hard, price, self._radius_m * is_seen)
                    for area in self._areas(name)
                ]
                continue
            found += [Avoided(name, area, is_hard, price, self._radius_m) for area in marked]
            for area, grade in self.zones.get(name, ()):
                graded = (price or FULL_PRICE) * grade / BLACK
                found.append(
                    Avoided(name, area, *((is_hard, price) if grade == BLACK else (False, graded)))
                )
        return found

    @property
    def must_see(self) -> bool:
        """Whether a hard clause rests on the camera."""
        hard = [name for name, is_hard in self._to_avoid.items() if is_hard]
        parts = (self._composed[n].ground.concepts if n in self._composed else [n] for n in hard)
        return any(name in self.marks.classifiers for names in parts for name in names)

    def forbidden_at(self, point: Point) -> list[str]:
        return [each.name for each in self.avoided if each.is_hard and each.area.covers(point)]

    def next_visit(self, task: Task, settings: NavigatorSettings) -> tuple[str, Point] | None:
        """The first name that is still to be visited and has been seen, and a place on it."""
        self.visited |= {n for n in self._to_visit if any_covers(self._areas(n), task.here)}
        for name in self._to_visit:
            if name not in self.visited | self.missed and self._areas(name):
                aim = _place_on(self._areas(name), task, settings.radius_m)
                is_there = math.dist(aim, task.here) < settings.least_step_m
                if not (is_there and self.touches(name, task, settings)):
                    return name, aim
                self.visited.add(name)
        return None

    def touches(self, name: str, task: Task, settings: NavigatorSettings) -> bool:
        """Whether the robot is as near to it as a waypoint can bring it, with no wall between."""
        grid, points = task.grid, points_of(self._areas(name))
        reach_m = settings.least_step_m + settings.radius_m
        near = grid.cells_of(points[np.linalg.norm(points - task.here, axis=1) <= reach_m])
        return bool(grid.in_sight(grid.cells_of(task.here), near).any())

    def must_visit(self, name: str) -> bool:
        return self._to_visit[name]

    def end_visit(self, name: str, *, is_met: bool) -> None:
        (self.visited if is_met else self.missed).add(name)

    def owed(self, *, has_arrived: bool) -> str:
        """Why a hard `visit` leaves the robot no way, if one does."""
        return " ".join(self._shortfalls(has_arrived, is_hard=True))

    def unmet(self, *, has_arrived: bool) -> list[str]:
        """Sentences on each `visit X if possible` that it has had to let go."""
        return self._shortfalls(has_arrived, is_hard=False)

    def keep_out(self, *, only_hard: bool) -> tuple[np.ndarray, float, Point]:
        """The ground to avoid, as an OccupancyGrid's values, resolution and origin."""
        closed = (e for e in self.avoided if e.is_hard or (e.price is None and not only_hard))
        mask, origin = raster(squares_of(points_of([each.area for each in closed])))
        return BLACK * mask.astype(np.int8), CELL_M, origin

    def filter_mask(
        self, *, only_hard: bool, here: Point | None
    ) -> tuple[np.ndarray, float, Point]:
        """As `keep_out`, with a grade for ground that may be crossed, and −1 for all other ground.

        Ground under the robot is never black, or nav2 could plan no way off it.
        """
        graded = []
        for _, area, is_hard, price, _ in self.avoided:
            is_black = (is_hard or not (price or only_hard)) and not (here and area.covers(here))
            grade = np.clip(round(BLACK * (price or FULL_PRICE) / FULL_PRICE), 1, BLACK - 1)
            graded.append((BLACK if is_black else int(grade), squares_of(area.points)))
        mask, origin = raster(np.concatenate([np.zeros((0, 2), int), *(at for _, at in graded)]))
        values, first = np.full(mask.shape, -1, np.int8), np.round(np.divide(origin, CELL_M))
        for grade, squares in sorted(graded, key=lambda each: each[0]):
            values[*(squares - first.astype(int)).T[::-1]] = grade
        return values, CELL_M, origin

    def zone_at(self, point: np.ndarray) -> str:
        """Such as "in the kitchen" or "by the dock". Away from all zones, it is empty."""
        gaps_m = {
            name: min(
                0.0
                if area.covers(point)
                else np.hypot(*(area.outline - point).T).min(initial=np.inf)
                for area, _ in parts
            )
            for name, parts in self.zones.items()
        }
        name = min(gaps_m, key=gaps_m.__getitem__, default=None)
        if name is None or gaps_m[name] > _BESIDE_M:
            return ""
        return f"{'by' if gaps_m[name] else 'in'} the {spoken(name).removeprefix('the ')}"

    def _areas(self, name: str) -> list[Area]:
        if composed := self._composed.get(name):
            return composed.of([self._named(each) for each in composed.ground.concepts])
        return self._named(name)

    def _named(self, name: str) -> list[Area]:
        return [part.area for part in self.zones.get(name, ())] + self._marked(name)

    def _marked(self, name: str) -> list[Area]:
        return self.marks.layers[name].areas if name in self.marks.layers else []

    def _shortfalls(self, has_arrived: bool, is_hard: bool) -> list[str]:
        names = [
            n for n, hard in self._to_visit.items() if hard == is_hard and n not in self.visited
        ]
        missed = [f"It found no way to {spoken(n)}." for n in names if n in self.missed]
        unseen = [f"It never saw {spoken(n)}." for n in names if n not in self.missed]
        return missed + unseen * has_arrived


def listed(names: Sequence[str]) -> str:
    return " and ".join(map(spoken, dict.fromkeys(names)))


def forbidden(names: Sequence[str]) -> str:
    """The end of a sentence on ground that stops the robot, and the remedy."""
    soft = " and ".join(f"avoid {name} if possible" for name in dict.fromkeys(names))
    return f"{listed(names)}. To let it go there, say `{soft}`."


def _place_on(areas: Sequence[Area], task: Task, radius_m: float) -> Point:
    """Some way into the nearest part that the robot can get onto, or else touch."""
    points = points_of(areas)
    points = (
        points[is_allowed] if (is_allowed := ~any_covers(task.forbidden, points)).any() else points
    )
    for within_m in (0.0, radius_m + CELL_M / 2):
        if (is_open := can_reach(task, points, within_m)).any():
            points = points[is_open]
            break
    nearest = points[np.linalg.norm(points - task.here, axis=1).argmin()]
    near = points[np.linalg.norm(points - nearest, axis=1) < 1.0]
    middle = (near.min(axis=0) + near.max(axis=0)) / 2
    return as_point(near[np.linalg.norm(near - middle, axis=1).argmin()])


def _classifier(
    name: str, vocabulary: Any, zones: Collection[str], allow_unsettled: Collection[str]
) -> Any:
    """None for a name that only zones have."""
    if isinstance(vocabulary, Mapping):
        return vocabulary.get(name)
    stored = None if vocabulary is None else open_vocabulary(vocabulary)
    if stored and stored.versions(name):
        concept = ground_concept(stored, name, allow_unsettled=allow_unsettled, has_camera=True)
        return concept.classifier
    if name in zones:
        return None
    if stored:
        raise unknown("concept or zone", name, [*stored.names(), *zones])
    raise PrescaError(f"{name} needs a vocabulary that holds it, or a zone of that name.")
