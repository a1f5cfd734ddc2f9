"""A simulated robot with a real one's faults, for driving `Navigator` in a closed loop.

Its laser is narrow, noisy and drops returns. Its pose drifts until a sudden correction redraws the
map. People walk by. A local planner follows the route, and steers clear of what the laser last saw.
"""

import collections
import copy
from typing import NamedTuple

import numpy as np
from scipy import spatial

from launch.mappers import MAPPERS
from presca_jax.navigation import Camera, Navigator
from presca_jax.navigation.maps.world import CELL_M, COLOURS, WALL, World
from presca_jax.navigation.onboard.mapper import Scan

RADIUS_M = 0.15
_RANGE_NOISE_M, _DROPPED, _BEAMS = 0.015, 0.03, 360
_STEP_M, _STEP_S, _TURN, _STEPS_A_SCAN, _STEPS_AN_UPDATE = 0.12, 0.25, 0.6, 2, 6
# Standard deviations after a metre, and how far it drives between corrections.
_DRIFT_M, _DRIFT_RADIANS, _CORRECTED_EVERY_M = 0.012, 0.002, (8.0, 20.0)
_PERSON_M, _PEOPLE, _PERSON_STEP_M = 0.18, 2, 0.25
_PATIENCE_STEPS, _MOST_STEPS = 240, 6000
_CAMERA, _CAMERA_HEIGHT_M = Camera(96, 72, (48, 0, 47.5, 0, 48, 7.5, 0, 0, 1)), 0.6


class Trip(NamedTuple):
    outcome: str
    path: np.ndarray  # in the world's cells
    collided: bool

    @property
    def cost_m(self) -> float:
        return float(np.linalg.norm(np.diff(self.path, axis=0), axis=1).sum() * CELL_M)


def _heading(angles: np.ndarray | float) -> np.ndarray:
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


def _turned(points: np.ndarray, angle: float) -> np.ndarray:
    return points @ np.array([_heading(angle), _heading(angle + np.pi / 2)])


class NoisyRobot:
    """x runs along the world's rows, and y along its columns."""

    def __init__(
        self,
        world: World,
        random: np.random.Generator,
        mapper: str = "log-odds",
        range_m: float = 12.0,
        people: int = _PEOPLE,
        steps: int = _MOST_STEPS,
    ) -> None:
        self._cells, self._random = np.asarray(world.cells), random
        self._at, self.goal = (np.asarray(end) * CELL_M for end in (world.start, world.goal))
        self._yaw, view = random.uniform(-np.pi, np.pi), np.radians(random.uniform(180, 270))
        self._angles = np.linspace(-view / 2, view / 2, _BEAMS)
        self._believed, self._yaw_error = self._at.copy(), 0.0
        self._until_corrected = random.uniform(*_CORRECTED_EVERY_M)
        self._drifting, self._corrected = (MAPPERS[mapper](range_m) for _ in range(2))
        self._range_m, self._steps, self._time_s = range_m, steps, 0.0
        self._people, self._walking = np.full((people, 2), -99.0), np.zeros((people, 2))
        self._hits: collections.deque[np.ndarray] = collections.deque(maxlen=5)

    def drive(self, navigator: Navigator, *, has_camera: bool = False) -> Trip:
        path, collided, idle = [self._at], False, 0
        for step in range(self._steps):
            self._time_s = step * _STEP_S
            self._walk_people()
            if step % _STEPS_A_SCAN == 0:
                self._scan()
                if has_camera:
                    navigator.see(self._frame(), _CAMERA, self._camera_pose())
            if step % _STEPS_AN_UPDATE == 0:
                values, resolution, origin = self._drifting.grid
                pose, time_s = (*self._believed, self._yaw + self._yaw_error), step * _STEP_S
                decision = navigator.update(
                    values,
                    pose=pose,
                    goal=tuple(self.goal),
                    resolution=resolution,
                    origin=origin,
                    time_s=time_s,
                )
            idle = 0 if decision.status == "moving" else idle + 1
            if decision.status == "arrived" or idle > _PATIENCE_STEPS:
                break
            if decision.status != "moving":
                self._yaw += _TURN  # as nav2 does to recover
            elif self._follow(np.array(decision.route), decision.heading):
                path.append(self._at)
                collided |= self._touches()
        is_there = np.linalg.norm(self._at - self.goal) < 1.0
        outcome = (
            "arrived elsewhere"
            if decision.status == "arrived" and not is_there
            else decision.status
        )
        return Trip(outcome, np.array(path) / CELL_M, collided)

    def _follow(self, route: np.ndarray, heading: float) -> bool:
        """Turns, and then takes a step if it faces a clear way. Says whether it moved."""
        route = _turned(route - self._believed, -self._yaw_error)
        gaps = np.linalg.norm(route, axis=1)
        if gaps[-1] < _STEP_M:
            self._turn_to(heading - self._yaw_error)
            return False
        aim = route[min(gaps.argmin() + 4, len(route) - 1)]
        angles = np.arctan2(aim[1], aim[0]) + np.linspace(-1.5, 1.5, 31)
        near = spatial.KDTree(np.concatenate([np.full((1, 2), 1e3), *self._hits]))
        room = near.query(self._at + _STEP_M * _heading(angles))[0]
        allowed = room >= min(RADIUS_M + 0.03, near.query(self._at)[0] + 0.01)
        if not allowed.any():
            return False
        score = np.cos(angles - angles[15]) + 6 * np.minimum(room, RADIUS_M + 0.1)
        if not self._turn_to(angles[np.argmax(np.where(allowed, score, -np.inf))]):
            return False
        self._at = self._at + _STEP_M * _heading(self._yaw)
        noise = self._random.normal(size=3) * np.sqrt(_STEP_M)
        self._yaw_error += _DRIFT_RADIANS * noise[2]
        self._believed = self._believed + _STEP_M * _heading(self._yaw + self._yaw_error)
        self._believed += _DRIFT_M * noise[:2]
        self._until_corrected -= _STEP_M
        return True

    def _turn_to(self, yaw: float) -> bool:
        turn = (yaw - self._yaw + np.pi) % (2 * np.pi) - np.pi
        self._yaw += np.clip(turn, -_TURN, _TURN)
        return bool(abs(turn) <= _TURN)

    def _materials(self, points: np.ndarray) -> np.ndarray:
        cells = np.clip(np.round(points / CELL_M).astype(int), 0, np.subtract(self._cells.shape, 1))
        return np.where(
            (points < -CELL_M / 2).any(axis=-1), WALL, self._cells[cells[..., 0], cells[..., 1]]
        )

    def _to_walls(self, angles: np.ndarray) -> np.ndarray:
        ranges, headings, left = (
            np.full(len(angles), np.inf),
            _heading(angles),
            np.arange(len(angles)),
        )
        for along in np.arange(0.01, np.ceil(self._range_m / 1.2) * 1.2 - 1e-6, 0.02).reshape(
            -1, 60
        ):
            is_wall = self._materials(self._at + headings[left, None] * along[:, None]) >= WALL
            struck = is_wall.any(axis=1)
            ranges[left[struck]], left = along[is_wall[struck].argmax(axis=1)], left[~struck]
        return ranges

    def _scan(self) -> None:
        if self._until_corrected <= 0 and self._random.random() < 1 / 3:
            self._believed, self._yaw_error = self._at.copy(), 0.0
            self._drifting = copy.deepcopy(self._corrected)
            self._until_corrected = self._random.uniform(*_CORRECTED_EVERY_M)
        angles = self._yaw + self._angles
        ranges = self._to_walls(angles)
        ahead, aside = ((self._people - self._at) @ _heading(angles + t).T for t in (0, np.pi / 2))
        to_people = ahead - np.sqrt(np.maximum(_PERSON_M**2 - aside**2, 0))
        ranges = np.minimum(
            ranges, to_people.min(0, initial=np.inf, where=(abs(aside) < _PERSON_M) & (ahead > 0))
        )
        ranges = ranges + _RANGE_NOISE_M * self._random.normal(size=_BEAMS)
        ranges[ranges >= self._range_m] = np.inf
        ranges[self._random.random(_BEAMS) < _DROPPED] = np.nan
        self._hits.append((self._at + _heading(angles) * np.fmin(ranges, 9)[:, None])[ranges < 1.5])
        for mapper, at, turned in (
            (self._drifting, self._believed, self._yaw_error),
            (self._corrected, self._at, 0),
        ):
            pose = np.array([*at, self._yaw + turned])
            mapper.add(Scan(self._time_s, pose, at, angles + turned, ranges))

    def _walk_people(self) -> None:
        """Each walks straight, turns at walls and at the robot, and comes back if it gets far."""
        for person, direction in zip(self._people, self._walking, strict=True):
            if np.linalg.norm(person - self._at) > 10:
                place = self._at + self._random.uniform(3, 8) * _heading(self._random.uniform(0, 7))
                person[:] = place if self._materials(place) < WALL else person
            ahead = person + np.array([[1], [1.5], [2]]) * _PERSON_STEP_M * direction
            gaps = np.linalg.norm([ahead[0] - self._at, person - self._at], axis=1)
            if (
                not direction.any()
                or (self._materials(ahead) >= WALL).any()
                or gaps[0] < min(0.8, gaps[1])
            ):
                direction[:] = _heading(self._random.uniform(0, 2 * np.pi))
            else:
                person[:] = ahead[0]

    def _touches(self) -> bool:
        rim = self._at + RADIUS_M * _heading(np.linspace(0, 2 * np.pi, 32))
        nearest = np.linalg.norm(self._people - self._at, axis=1).min(initial=np.inf)
        return bool((self._materials(rim) >= WALL).any() or nearest < RADIUS_M + _PERSON_M)

    def _camera_pose(self) -> np.ndarray:
        (cos, sin), (x, y) = _heading(self._yaw + self._yaw_error), self._believed
        return np.array(
            [[sin, 0, cos, x], [-cos, 0, sin, y], [0, -1, 0, _CAMERA_HEIGHT_M], [0, 0, 0, 1]]
        )

    def _frame(self) -> np.ndarray:
        """A level camera whose picture lies mostly below the horizon."""
        fx, _, cx, _, fy, cy, *_ = _CAMERA.k
        right, down = (np.arange(_CAMERA.width) - cx) / fx, (np.arange(_CAMERA.height) - cy) / fy
        angles = self._yaw - np.arctan(right)
        reach = _CAMERA_HEIGHT_M / np.maximum(down, 1e-3)[:, None] * np.hypot(1, right)
        floor = self._materials(self._at + reach[..., None] * _heading(angles))
        return np.round(
            255 * COLOURS[np.where(reach < self._to_walls(angles), floor, WALL)]
        ).astype(np.uint8)
