"""`Navigator` on real laser logs, and in a closed loop with a simulated robot's faults.

python -m launch.robot --data=DATA [--parts=logs,loop,camera]
python -m launch.robot --data=DATA --parts=tuning

`tuning` runs the closed loop on training floors, and `loop` on the test floors.
"""

import collections
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from absl import app, flags

import presca_jax
from launch import floor_episodes, tables
from launch.noisy_robot import RADIUS_M, NoisyRobot, Trip
from presca_jax.navigation import Navigator, load_checkpoint, read_map, run_episode
from presca_jax.navigation.episodes.scores import saving, saving_interval
from presca_jax.navigation.logs.drive import open_drive
from presca_jax.navigation.maps import flooring
from presca_jax.navigation.maps.episode_files import read_episodes
from presca_jax.navigation.maps.world import CELL_M, World, dilate
from presca_jax.navigation.onboard.mapper import Mapper
from presca_jax.navigation.terrain.avoidance import metres_on
from presca_jax.nn.cores import on_all_cores

Table = list[dict[str, Any]]


def logs(data: Path, _: Path) -> Table:
    def row(path: Path) -> dict[str, Any]:
        robot, good = Navigator(), list[Any]()
        with open_drive(path) as drive:
            for scan, grid in drive.updates(Mapper()):
                assert grid is not None
                values, resolution, origin = grid
                found = robot.update(
                    values,
                    pose=tuple(scan.pose),
                    goal=drive.farthest,
                    resolution=resolution,
                    origin=origin,
                    time_s=scan.time_s,
                )
                x, y = np.floor(np.subtract(found.waypoint or origin, origin) / resolution).astype(
                    int
                )
                is_on = math.dist(found.waypoint or scan.pose[:2], scan.pose[:2]) >= 0.3
                good.append(found.status == "arrived" or (is_on and 0 <= values[y, x] <= 50))
        return {
            "Log": path.name,
            "Updates": len(good),
            "Arrived, or a good waypoint": f"{np.mean(good):.1%}",
        }

    return list(on_all_cores(row, sorted((data / "logs").iterdir())))


def _closed_loop(listing: Path, count: int) -> Table:
    stacks = (each.split(":") for each in flags.FLAGS.mappers)
    count = flags.FLAGS.trips or count
    return [_trips(listing, count, mapper, float(range_m)) for mapper, range_m in stacks]


def _trips(listing: Path, count: int, mapper: str, range_m: float) -> dict[str, Any]:
    """The ideal simulator drives the same checkpoint and radius, with a perfect 360° laser."""
    rows, (estimator, robot, _) = read_episodes(listing), load_checkpoint("floors")
    robot = msgspec.structs.replace(robot, radius_m=RADIUS_M + CELL_M / 2)

    def both(number: int) -> tuple[Trip, float]:
        row = rows[number * len(rows) // count]
        world = read_map(row.map_source()).world(*row.task())
        trip = NoisyRobot(world, np.random.default_rng(number), mapper, range_m).drive(
            Navigator(radius_m=RADIUS_M)
        )
        return trip, float(run_episode(world, estimator, robot=robot).cost) * CELL_M

    trips, ideal_m = zip(*on_all_cores(both, range(count)), strict=True)
    arrived = np.array([trip.outcome == "arrived" for trip in trips])
    cost, ideal = np.array([trip.cost_m for trip in trips])[arrived], np.array(ideal_m)[arrived]
    low, high = saving_interval(cost, ideal, seed=0) or (np.nan, np.nan)
    return {
        "Mapper": mapper,
        "Laser": f"{range_m:g} m",
        "Outcomes": dict(collections.Counter(trip.outcome for trip in trips)),
        "Collisions": sum(trip.collided for trip in trips),
        "Cost on arrival": f"{cost.mean():.1f} m",
        "Ideal": f"{ideal.mean():.1f} m",
        "Extra": f"{-saving(cost, ideal):.1%} ({-high:.1%} to {-low:.1%})",
    }


def tuning(data: Path, folder: Path) -> Table:
    return _closed_loop(floor_episodes.validation(data, folder / "floors/validation"), 30)


def loop(data: Path, _: Path) -> Table:
    return _closed_loop(data / "floors/test/episodes.csv", 100)


def camera(_: Path, folder: Path) -> Table:
    """Generated offices in which the carpet can be avoided, with the concept taught in others."""
    settings: Any = {"env": "office", "prefer": "avoid on_carpet", "agent": {"episodes": 1}}
    taught = presca_jax.run("teach", workdir=folder / "robot/carpet", **settings).workdir

    def carpet(world: World) -> np.ndarray:
        floor = flooring.true_floor(world, ["on_carpet"])
        assert floor is not None
        return floor

    offices = (flooring.floored_office("camera", number) for number in range(60))
    worlds = [world for world in offices if flooring.can_keep_off(world, carpet(world))][:40]

    wide = (dilate(carpet(world), RADIUS_M / CELL_M) for world in worlds)
    fits = np.array(list(map(flooring.can_keep_off, worlds, wide)))

    def row(prefer: str | None) -> dict[str, Any]:
        def drive(number: int) -> Trip:
            robot = Navigator(radius_m=RADIUS_M, prefer=prefer, vocabulary=taught)
            body = NoisyRobot(worlds[number], np.random.default_rng(number))
            return body.drive(robot, has_camera=bool(prefer))

        trips = list(on_all_cores(drive, range(len(worlds))))
        crossed = [metres_on(carpet(w), trip.path) for w, trip in zip(worlds, trips, strict=True)]
        return {
            "Preference": prefer or "none",
            "Outcomes": dict(collections.Counter(trip.outcome for trip in trips)),
            "Kept off": crossed.count(0.0),
            "Where its whole body could": f"{np.sum(np.equal(crossed, 0) & fits)} of {fits.sum()}",
            "On carpet, mean": f"{np.mean(crossed):.2f} m",
            "Mean cost": f"{np.mean([trip.cost_m for trip in trips]):.1f} m",
            "Before a stop": [f"{t.cost_m:.0f} m" for t in trips if t.outcome != "arrived"],
        }

    return [row(settings["prefer"]), row(None)]


PARTS: dict[str, Callable[[Path, Path], Table]] = {
    part.__name__: part for part in (logs, tuning, loop, camera)
}


def main(_: Sequence[str]) -> None:
    tables.print_parts(PARTS)


if __name__ == "__main__":
    flags.DEFINE_string("data", None, "The folder of other people's maps and logs.", required=True)
    flags.DEFINE_list("parts", "logs,loop,camera", "What to measure.")
    flags.DEFINE_list(
        "mappers",
        "slam_toolbox:3.5,slam_toolbox:12,cartographer:3.5",
        "For the closed loop: each is a name in launch/mappers.py, and the laser's range.",
    )
    flags.DEFINE_integer("trips", None, "Another count of trips for the closed loop.")
    app.run(main)
