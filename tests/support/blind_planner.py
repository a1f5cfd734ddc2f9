"""Random buildings with zones, and a robot whose local planner knows of no zone.

python -m tests.support.blind_planner FIRST LAST runs more seeds than the tests do.
"""

import collections
import math
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import graph

from presca_jax.navigation import Navigator

WIDTH_M, HEIGHT_M = 12.0, 9.0
# A way surely exists if it has this much to spare from walls, and keeps so far from the zones.
SPARE_M, OFF_ZONES_M = 0.15, 0.3


def turned(points, yaw):
    return points @ np.array([[math.cos(yaw), math.sin(yaw)], [-math.sin(yaw), math.cos(yaw)]])


class Raster:
    """Values that lie as an OccupancyGrid's do."""

    def __init__(self, values, resolution, origin=(0.0, 0.0, 0.0)):
        self.values, self.resolution, self.origin = values, resolution, origin

    def metres(self, cells):
        local = (np.asarray(cells)[..., ::-1] + 0.5) * self.resolution
        return turned(local, self.origin[2]) + self.origin[:2]

    def cells(self, points):
        local = turned(np.subtract(points, self.origin[:2]), -self.origin[2])
        return np.floor(local[..., ::-1] / self.resolution).astype(int)

    def at(self, points):
        cells = (self.cells(points) + 1).clip(0, np.add(self.values.shape, 1))
        return np.pad(self.values, 1)[cells[..., 0], cells[..., 1]]

    def places(self):
        return self.metres(np.moveaxis(np.indices(self.values.shape), 0, -1))

    def save(self, path):
        path.parent.mkdir(exist_ok=True)
        Image.fromarray(np.uint8(254 * ~self.values[::-1])).save(path.with_suffix(".pgm"))
        origin = ", ".join(f"{each:.9f}" for each in self.origin)
        path.write_text(
            f"image: {path.stem}.pgm\nresolution: {self.resolution}\norigin: [{origin}]"
        )
        return path


def shortest_way(known, start, end, inflation_m, moves="octile", random=None):
    """Points from `start` to the reachable cell nearest `end`. Unknown cells count as free.

    `moves` is how a diagonal step counts: as √2 (octile), as 1 (king), or not at all (rook).
    """
    room_m = ndimage.distance_transform_edt(known.values != 100) * known.resolution
    costs = np.where(room_m > inflation_m, 1.0, np.where(known.values == 100, np.inf, 1e4))
    costs += 1e-6 * random.random(costs.shape) if random else 0  # it breaks ties
    planner = graph.MCP_Geometric if moves == "octile" else graph.MCP
    search, last = planner(costs, fully_connected=moves != "rook"), tuple(known.cells(end))
    search.find_costs([tuple(known.cells(start))], [last])
    return np.array([start, *known.metres(search.traceback(last))[1:-1], end])


def sampled(path):
    steps = np.diff(path, axis=0)
    return (path[:-1, None] + steps[:, None] * np.linspace(0, 1, 30)[:, None]).reshape(-1, 2)


class Scene:
    """Walls with doors, and zones of any shape, each on a grid of its own."""

    def __init__(self, seed):
        self.random = random = np.random.default_rng(seed)
        resolution = random.choice([0.05, 0.05, 0.075, 0.1])
        origin = (*random.uniform(-30, 30, 2), random.choice([0, random.uniform(-3, 3)]))
        y, x = (
            np.indices((int(HEIGHT_M / resolution), int(WIDTH_M / resolution))) + 0.5
        ) * resolution
        walls = (np.minimum(x, WIDTH_M - x) < 0.25) | (np.minimum(y, HEIGHT_M - y) < 0.25)
        doors = []
        for across, along, length, span in [(x, y, HEIGHT_M, WIDTH_M)] * random.integers(1, 3) + [
            (y, x, WIDTH_M, HEIGHT_M)
        ] * random.integers(0, 2):
            wall = abs(across - (at := random.uniform(2, span - 2))) < 0.08
            for door in random.uniform(1, length - 1, random.integers(2, 4)):
                wall &= abs(along - door) > random.uniform(0.45, 0.9)
                doors.append((at, door) if across is x else (door, at))
            walls |= wall
        self.walls = Raster(walls, resolution, origin)
        spots = [*random.permutation(doors)[:2], *random.uniform(0, (WIDTH_M, HEIGHT_M), (2, 2))]
        spots = turned(random.permutation(spots)[: random.integers(1, 5)], origin[2]) + origin[:2]
        self.zones = [self._zone(spot) for spot in spots]
        self.radius_m = random.choice([0.12, 0.2, 0.3])
        self.range_m = random.choice([3.0, 6.0, np.inf])
        self.moves = random.choice(["octile", "king", "rook"])
        self.inflation_m = self.radius_m * random.choice([0, 0.5, 1])

        places = self.walls.places()
        fine = places[:, :, None] + resolution * (np.argwhere(np.ones((5, 5))) - 2) / 5
        zoned = self.on_a_zone(fine).any(axis=-1)
        to_walls, to_zones = (
            (
                ndimage.distance_transform_edt(~np.pad(mask, 1, constant_values=mask is walls))[
                    1:-1, 1:-1
                ]
                - 0.5
            )
            * resolution
            for mask in (walls, zoned)
        )
        roomy = to_walls > self.radius_m + SPARE_M
        starts = np.argwhere(roomy & ~zoned)
        start = starts[random.integers(len(starts))]
        goal = max(random.choice(np.argwhere(roomy), 3), key=lambda end: math.dist(start, end))
        self.start, self.goal = self.walls.metres([start, goal])
        labels = ndimage.label(roomy & (to_zones > OFF_ZONES_M))[0]
        self.surely_has_a_way = bool(labels[*start]) and labels[*start] == labels[*goal]

    def _zone(self, spot):
        random = self.random
        resolution, yaw = (
            random.choice([0.02, 0.05, 0.1, 0.25]),
            random.choice([0, 1]) * random.uniform(-3, 3),
        )
        count, size = int(16 / resolution), random.uniform(0.4, 2.5, 2)
        u, v = turned(
            (np.indices((count, count)).T - count // 2) * resolution, random.uniform(0, 7)
        ).T
        shapes = [
            (abs(u) <= size[0]) & (abs(v) <= size[1]),
            np.hypot(u / size[0], v / size[1]) <= 1,
            (abs(u) <= 3 * size[0]) & (abs(v) <= 0.75 * resolution),  # a line
            abs(np.hypot(u, v) - size[0]) <= max(0.1, resolution),  # a ring
            (abs(u) <= size[0])
            & (abs(v) <= size[1])
            & ((u <= 0) | (abs(v) > 0.6 * size[1])),  # a U
        ]
        origin = *(spot - turned(np.full(2, 8.0), yaw)), yaw
        return Raster(shapes[random.integers(len(shapes))], resolution, origin)

    def on_a_zone(self, points):
        return np.any([zone.at(points) for zone in self.zones], axis=0)

    def scan(self, known, here):
        walls = self.walls
        if math.isinf(self.range_m):
            known.values[:] = 100 * walls.values
            return
        angles, ranges = (
            np.linspace(0, 2 * np.pi, 900),
            np.arange(0, self.range_m, walls.resolution / 2),
        )
        rays = here + np.stack([np.cos(angles), np.sin(angles)], 1)[:, None] * ranges[:, None]
        cells = walls.cells(rays).clip(0, np.subtract(walls.values.shape, 1))
        is_wall = walls.values[cells[..., 0], cells[..., 1]]
        seen = cells[np.cumsum(is_wall, axis=1) - is_wall == 0]
        known.values[*seen.T] = 100 * walls.values[*seen.T]

    def drive(self, checkpoint, folder):
        """The last decision. It fails if the way to any waypoint touches a zone."""
        files = [zone.save(folder / f"{n}/keepout.yaml") for n, zone in enumerate(self.zones)]
        robot = Navigator(checkpoint, zones={"keepout": files}, radius_m=self.radius_m)
        frame = {"resolution": self.walls.resolution, "origin": self.walls.origin}
        known, here = Raster(np.full(self.walls.values.shape, -1, np.int8), **frame), self.start
        self.path = [here]
        for _ in range(500):
            self.scan(known, here)
            found = robot.update(known.values, pose=(*here, 0), goal=tuple(self.goal), **frame)
            if found.status != "moving":
                break
            way = shortest_way(
                known, here, found.waypoint, self.inflation_m, self.moves, self.random
            )
            assert not self.on_a_zone(sampled(way)).any(), f"from {here} to {found.waypoint}"
            is_known = np.logical_and.accumulate(known.values[*known.cells(way).T] == 0)
            way = way[is_known][: int(self.random.uniform(0.4, 1.5) / known.resolution)]
            self.path.append(here := way[-1])
        return found

    def check(self, checkpoint, folder):
        found = self.drive(checkpoint, folder)
        if found.status == "arrived":
            assert math.dist(self.path[-1], self.goal) < 0.85 and not self.on_a_zone(self.goal)
        else:
            assert found.status == "no_way" and not self.surely_has_a_way, found.reason
        return found.status


if __name__ == "__main__":
    outcomes = collections.Counter()
    for seed in range(int(sys.argv[1]), int(sys.argv[2])):
        with tempfile.TemporaryDirectory() as scratch:
            try:
                outcomes[Scene(seed).check("floors", Path(scratch))] += 1
            except AssertionError as error:
                outcomes["failed"] += 1
                print(seed, error, flush=True)
    print(dict(outcomes))
