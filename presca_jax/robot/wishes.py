"""What a person asked of the robot: ground to keep off, and ground to visit."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from presca_jax.concepts.concept import REGION
from presca_jax.concepts.names import canonical
from presca_jax.concepts.vocabulary import open_vocabulary
from presca_jax.errors import PrescaError, unknown
from presca_jax.navigation.maps.floor_view import SIDE_PX
from presca_jax.navigation.maps.map_files import read_map
from presca_jax.navigation.maps.world import CELL_M, WALL
from presca_jax.navigation.onboard.ground import GroundMarks
from presca_jax.navigation.onboard.occupancy import Point
from presca_jax.navigation.terrain.avoidance import AvoidedTerrain, spoken
from presca_jax.preferences.language import Preference

_VISITED_WITHIN_M = 0.4


class Wishes:
    """A name is a zone's if there is one of that name, and otherwise a stored concept's."""

    def __init__(
        self,
        prefer: str | None,
        vocabulary: Any,
        zones: Mapping[str, str | Path],
        avoid: AvoidedTerrain | None,
    ) -> None:
        zones = {canonical(name): path for name, path in zones.items()}
        clauses = Preference.parse(prefer).clauses if prefer else ()
        if linked := [clause for clause in clauses if clause.link]:
            raise PrescaError(f"The robot takes `avoid X` and `visit X`, and not `{linked[0]}`.")
        classifiers = dict(zip(avoid.names, avoid.classifiers, strict=True)) if avoid else {}
        named = [clause.subject for clause in clauses]
        self.to_visit = [clause.subject for clause in clauses if clause.verb == "visit"]
        if both := [name for name in self.to_visit if named.count(name) > 1]:
            raise PrescaError(f"The robot cannot both visit and avoid {both[0]}.")
        self.avoided = [
            n for n in dict.fromkeys([*classifiers, *named, *zones]) if n not in self.to_visit
        ]
        for name in named:
            if name not in zones and name not in classifiers:
                classifiers[name] = _classifier(name, vocabulary, zones)
        self.marks = GroundMarks(classifiers)
        for name, path in zones.items():
            self.marks.add_zone(name, _zone(path))
        self._visited: set[str] = set()
        self._unreachable: set[str] = set()

    def begin_a_trip(self) -> None:
        self._visited, self._unreachable = set(), set()

    def next_visit(self, here: Point) -> tuple[str, Point] | None:
        """The nearest place of the first concept that is still to be visited and has been seen."""
        for name in self.to_visit:
            points = self.marks.points(name)
            gaps = np.linalg.norm(points - here, axis=1)
            if gaps.min(initial=np.inf) <= _VISITED_WITHIN_M:
                self._visited.add(name)
            if len(points) and name not in self._visited | self._unreachable:
                # Some way into it, since a robot stops short of its goal.
                near = points[np.linalg.norm(points - points[gaps.argmin()], axis=1) < 1.0]
                x, y = near[np.linalg.norm(near - near.mean(axis=0), axis=1).argmin()].tolist()
                return name, (x, y)
        return None

    def cannot_visit(self, name: str) -> None:
        self._unreachable.add(name)

    def unmet(self, *, has_arrived: bool) -> list[str]:
        """Sentences on what it cannot honour."""
        notes = [f"It found no way to {spoken(name)}." for name in sorted(self._unreachable)]
        unseen = set(self.to_visit) - self._visited - self._unreachable if has_arrived else ()
        notes += [f"It never saw {spoken(name)}." for name in sorted(unseen)]
        if self.marks.classifiers and not self.marks.frames:
            names = " or ".join(map(spoken, self.marks.classifiers))
            notes.append(f"No camera frame has come, so it cannot see {names}.")
        return notes

    def keep_out(self) -> tuple[np.ndarray, float, Point]:
        """The ground to avoid, as an OccupancyGrid's values, resolution and origin."""
        squares = np.floor(self.marks.points(*self.avoided) / CELL_M).astype(int)
        first = squares.min(axis=0) if len(squares) else np.zeros(2, int)
        values = np.zeros((squares - first).max(axis=0, initial=0)[::-1] + 1, np.int8)
        values[*(squares - first).T[::-1]] = 100
        return values, CELL_M, (float(first[0] * CELL_M), float(first[1] * CELL_M))


def _classifier(name: str, vocabulary: Any, zones: Mapping[str, Any]) -> Any:
    if vocabulary is None:
        raise PrescaError(f"{name} needs a vocabulary that holds it, or a zone of that name.")
    stored = open_vocabulary(vocabulary)
    if not stored.versions(name):
        raise unknown("concept or zone", name, [*stored.names(), *zones])
    for concept in stored.newest_first(name):
        if concept.classifier.kind == REGION:
            return concept.classifier.with_backbone()  # type: ignore[attr-defined]
        if concept.frame_shape == (SIDE_PX, SIDE_PX, 3):
            return concept.classifier
    raise PrescaError(
        f"{name} was learned in another world, so it cannot mark the ground. Learn it from the "
        "robot's own frames, with `presca learn --frames`."
    )


def _zone(path: str | Path) -> np.ndarray:
    """Points that cover the occupied cells of a map, such as nav2's keep-out mask."""
    grid = read_map(path)
    count = int(np.ceil(1.5 * grid.resolution / CELL_M))
    within = (np.argwhere(np.ones((count, count))) + 0.5) / count - 0.5
    points = grid.to_metres(np.argwhere(grid.cells == WALL)[:, None] + within).reshape(-1, 2)
    if not len(points):
        raise PrescaError(f"The zone {path} has no occupied cell. Paint the zone black.")
    return (np.unique(np.floor(points / CELL_M), axis=0) + 0.5) * CELL_M
