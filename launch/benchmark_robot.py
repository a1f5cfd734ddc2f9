"""How long a robot and its user wait: for an update on a large map, a correction, a first trip."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from launch.plans import outdated
from presca_jax.concepts import Vocabulary
from presca_jax.navigation import Navigator, load_checkpoint, read_map, run_episode
from presca_jax.navigation.maps.grid_map import GridMap
from presca_jax.navigation.maps.office import numbered_office
from presca_jax.navigation.maps.world import WALL
from presca_jax.navigation.priors.known_map import KnownMap
from presca_jax.web import trip_changes
from presca_jax.web.episode_store import EpisodeStore, Trip

_SIDE, _ROOM, _DOOR, _UPDATES = 2000, 100, 22, 120


def rooms_of_100_m() -> np.ndarray:
    """A floor of 5 m rooms at 0.05 m."""
    row, col = np.indices((_SIDE, _SIDE))
    in_a_wall, by_a_door = (
        [(at % _ROOM < 3) for at in (row, col)],
        [abs(at % _ROOM - _ROOM // 2) < _DOOR // 2 for at in (col, row)],
    )
    walls = (in_a_wall[0] & ~by_a_door[0]) | (in_a_wall[1] & ~by_a_door[1])
    return np.where(walls, 100, 0).astype(np.int8)


def plan_of(floor: np.ndarray) -> KnownMap:
    walls = outdated.for_scoring(floor[::-2, ::2] > 0, np.random.default_rng(0))
    return KnownMap.of_plan(GridMap("a plan", np.uint8(WALL) * walls))


def _updates(has_plan: bool) -> dict[str, list[float]]:
    """The known part grows from one room to nearly all."""
    floor, seconds, name = rooms_of_100_m(), [], "an update" + " with a plan" * has_plan
    robot = Navigator(plan=plan_of(floor) if has_plan else None)
    for known in np.linspace(140, _SIDE - 60, _UPDATES).astype(int):
        grid, here = np.full_like(floor, -1), 0.05 * (known // _ROOM * _ROOM - _ROOM / 2)
        grid[:known, :known] = floor[:known, :known]
        began = time.perf_counter()
        found = robot.update(grid, pose=(here, here, 0), goal=(99.5, 99.5), resolution=0.05)
        seconds.append(time.perf_counter() - began)
        assert found.status == "moving", found.reason
        time.sleep(max(0.0, 0.5 - seconds[-1]))  # the node's pace
    assert robot.plan_trust == has_plan, robot.decision.reason
    return {
        f"{name}, as a 100 m map grows": seconds[1:],
        f"{name}, with over 80 m by 80 m known": seconds[-_UPDATES // 6 :],
    }


def _corrections(name: str, source: str) -> list[float]:
    """All that the page asks for after "Go that way instead", with the rest of the trip."""
    grid, seconds = read_map(source), []
    robot = load_checkpoint(name)
    store = EpisodeStore(lambda *_: robot, {"": grid}, Vocabulary("none"), 16_384)
    assert grid.task
    choices = [m for m in store.record(Trip("", *grid.task)).moments if len(m["openings"]) > 1]
    for moment in choices[:: max(len(choices) // 10, 1)]:
        began = time.perf_counter()
        told = ((moment["step"], int(moment["chosen"] == 0)),)
        trip_changes.changes(store, Trip("", *grid.task, corrections=told))
        store.record(Trip("", *grid.task, corrections=told))
        seconds.append(time.perf_counter() - began)
    return seconds[1:]


def _in_a_map_of(side: int) -> GridMap:
    world = numbered_office("benchmark", 0)
    office = np.asarray(world.cells)
    cells = np.pad(office, [(0, side - each) for each in office.shape], constant_values=WALL)
    start, goal = (tuple(np.asarray(end).tolist()) for end in (world.start, world.goal))
    return GridMap("office", cells, task=(start, goal))


def _steps(side: int) -> list[float]:
    grid, (estimator, robot, _), seconds = _in_a_map_of(side), load_checkpoint("floors"), []
    assert grid.task
    world = grid.world(*grid.task)
    for _ in range(4):
        began = time.perf_counter()
        steps = int(run_episode(world, estimator, robot=robot).step)
        seconds.append((time.perf_counter() - began) / steps)
    return seconds[1:]


def _first_trip() -> list[float]:
    grid = _in_a_map_of(1600)
    assert grid.task
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "map.npz"), occ_grid=grid.cells >= WALL, resolution=0.1)
        ends = [f"--{k}={r},{c}" for k, (r, c) in zip(("start", "goal"), grid.task, strict=True)]
        command = [sys.executable, "-m", "presca_jax", "navigate", "--checkpoint=floors", *ends]
        uncached, began = os.environ | {"JAX_COMPILATION_CACHE_DIR": folder}, time.perf_counter()
        options: Any = {"cwd": folder, "env": uncached, "check": True, "capture_output": True}
        subprocess.run([*command, "--map=map.npz"], **options)
        return [time.perf_counter() - began]


def measure() -> list[dict[str, Any]]:
    timed = (
        _updates(False)
        | _updates(True)
        | {
            "a correction in a maze": _corrections("maze", "maze:1"),
            "a correction in a 38 m office": _corrections("floors", "office:1"),
            "a step of one trip, in a 160 m map": _steps(1600),
            "the same, in a 400 m map": _steps(4000),
            "navigate in the 160 m map, with nothing compiled": _first_trip(),
        }
    )
    return [
        {"work": work, "median s": round(np.median(s), 4), "worst s": round(max(s), 4)}
        for work, s in timed.items()
    ]
