"""What a plan, experience and replays are worth on floors/test, and operators' answers.

python -m launch.plans --data=DATA [--parts=plans,wrong,experience,selection,answers]

It reuses the costs of `python -m launch.floors --parts=test,ros`.
"""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from absl import app, flags

from launch import floor_episodes, floors, tables
from launch.plans import doors, outdated
from launch.plans.answers import answers
from launch.plans.trips import FLOORS, cost_m, drive, kept, row, saved
from presca_jax.navigation import read_map
from presca_jax.navigation.episodes import selection as replays
from presca_jax.navigation.maps.episode_files import EpisodeRow, read_episodes
from presca_jax.navigation.maps.grid_map import GridMap
from presca_jax.navigation.maps.world import CELL_M, WALL
from presca_jax.navigation.priors.briefing import AS_DRAWN, Briefing

Table = list[dict[str, Any]]
Planned = Callable[[int, np.ndarray], np.ndarray]
"""From an episode's number and its true walls to those of its plan."""
_TUNED_RIVAL = AS_DRAWN._replace(barrier_cost=50.0)
_DAYS, _SCORED_DAYS, _SERIES, _WRONG_EVERY, _REPLAYED = 10, 5, 2, 3, 6
_read_map = functools.lru_cache(4)(read_map)


def _episodes(data: Path) -> list[EpisodeRow]:
    return read_episodes(data / "floors" / "test" / "episodes.csv")


def _costs(
    data: Path,
    path: Path,
    planner: str,
    planned: Planned,
    every: int = 1,
    **briefed: Any,
) -> np.ndarray:
    def one(numbered: tuple[int, EpisodeRow]) -> float:
        grid = _read_map(numbered[1].map_source())
        world = grid.world(*numbered[1].task())
        plan = GridMap("a plan", np.uint8(WALL) * planned(numbered[0], grid.cells >= WALL))
        briefing = dataclasses.replace(Briefing.on(grid, plan), **briefed)
        return cost_m(world._replace(briefing=briefing), planner)

    return np.array(kept(path.with_suffix(".json"), one, [*enumerate(_episodes(data))][::every]))


def _unaided(data: Path, folder: Path, planner: str = "learned") -> np.ndarray:
    listing = data / "floors" / "test" / "episodes.csv"
    return floors.costs(listing, folder.parent / "floors" / "test", planner)


def _out_of_date(number: int, walls: np.ndarray) -> np.ndarray:
    return outdated.for_scoring(walls, np.random.default_rng(number))


def plans(data: Path, folder: Path) -> Table:
    """Each episode has a plan of its own."""
    bounds = [_unaided(data, folder, name) for name in ("optimistic", "oracle")]
    found = {
        "floors, with the plan": _costs(data, folder / "plan", "learned", _out_of_date),
        "trusting": _costs(data, folder / "trusting", "trusting", _out_of_date),
        "trusting, tuned": _costs(
            data, folder / "tuned", "trusting", _out_of_date, as_drawn=_TUNED_RIVAL
        ),
        "floors, with none": _unaided(data, folder),
        "oracle": bounds[1],
    }
    ours = found["floors, with the plan"]
    return [
        row(n, cost, *bounds) | {"The first saves": saved(ours, cost)} for n, cost in found.items()
    ]


def wrong(data: Path, folder: Path) -> Table:
    """The first kind on every episode, and the others on every third."""
    episodes = _episodes(data)

    def of_another_building(number: int, walls: np.ndarray) -> np.ndarray:
        """The next floor in the list, which is often of the same family, over the same middle."""
        own = episodes[number].map_source()
        later = (each.map_source() for each in episodes[number:] + episodes)
        other = _read_map(next(each for each in later if each != own)).cells >= WALL
        down, right = np.argwhere(~walls).mean(axis=0) - np.argwhere(~other).mean(axis=0)
        motion = np.array([[1, 0, right], [0, 1, down]]).round()
        return cv2.warpAffine(other.view(np.uint8), motion, walls.shape[::-1], borderValue=1) > 0

    def mirrored(_: int, walls: np.ndarray) -> np.ndarray:
        left, _top, wide, _tall = cv2.boundingRect((~walls).view(np.uint8))
        return np.roll(walls[:, ::-1], 2 * left + wide - walls.shape[1], axis=1)

    kinds: dict[str, Planned] = {
        "another building": of_another_building,
        "mirrored": mirrored,
        "5 m off": lambda n, walls: np.roll(_out_of_date(n, walls), (40, 30), (0, 1)),
        "a fifth too small": lambda _, walls: (
            cv2.resize(walls.view(np.uint8), None, fx=0.8, fy=0.8) > 0
        ),
    }
    none, rows = _unaided(data, folder), []
    for number, (name, planned) in enumerate(kinds.items()):
        every = _WRONG_EVERY if number else 1
        cost = _costs(data, folder / name, "learned", planned, every)
        rows.append(
            {"Plan": f"{name} ({len(cost)})", "Saving over none": saved(cost, none[::every])}
        )
    return rows


def experience(data: Path, folder: Path) -> Table:
    """Trips 6 to 10 of two series on each floor. No trip is told of another's map but by memory."""
    sources = sorted({each.map_source() for each in _episodes(data)})
    series = list(enumerate(sources * _SERIES))

    def last_days(planner: str, remembers: bool, numbered: tuple[int, str]) -> list[float]:
        days = doors.days(_read_map(numbered[1]).cells, np.random.default_rng(numbered[0]), _DAYS)
        briefing, costs = None, []
        for grid, world in itertools.islice(days, 0 if remembers else _DAYS - _SCORED_DAYS, None):
            briefing = (briefing or Briefing.on(grid)) if remembers else None
            end = drive(world._replace(briefing=briefing), planner)
            briefing = briefing and briefing.after_trip(end.revealed.seen, world)
            costs.append(CELL_M * float(end.cost))
        return costs[-_SCORED_DAYS:]

    def costs(planner: str, remembers: bool = False) -> np.ndarray:
        path = folder / f"days-{planner}-{remembers}.json"
        return np.ravel(kept(path, functools.partial(last_days, planner, remembers), series))

    bounds = costs("optimistic"), costs("oracle")
    found = {
        "with experience": costs("learned", True),
        "without": costs("learned"),
        "oracle": bounds[1],
    }
    return [row(name, cost, *bounds) for name, cost in found.items()]


def selection(data: Path, folder: Path) -> Table:
    """On each ROS map, it replays its first trips. The planner that it picks drives the others.

    Those are driven without experience, so that only the choice of planner counts.
    """
    listing = floor_episodes.ros(data, ros := folder.parent / "floors" / "ros")
    episodes = read_episodes(listing)
    costs = {name: floors.costs(listing, ros, name) for name in replays.CANDIDATES}
    families = np.array([each.cells["family"] for each in episodes])

    def picked_in(family: str) -> str:
        numbers, totals = np.flatnonzero(families == family)[:_REPLAYED], dict[str, float]()
        briefing = Briefing.on(grid := read_map(episodes[numbers[0]].map_source()))
        for number in numbers:
            world = grid.world(*episodes[number].task())
            briefing = briefing.after_trip(
                drive(world, replays.best_of(totals)).revealed.seen, world
            )
            ends = grid.to_metres(np.array(episodes[number].task()))
            past = replays.PastTrip(briefing.knowledge.maps[-1], ends)
            found = replays.replay(past, FLOORS.estimator, FLOORS.robot)
            totals |= {name: totals.get(name, 0.0) + cost for name, cost in found.items()}
        return replays.best_of(totals)

    names, rows = list(dict.fromkeys(families.tolist())), []
    for family, picked in zip(names, kept(folder / "picked.json", picked_in, names), strict=True):
        later = {name: cost[families == family][_REPLAYED:] for name, cost in costs.items()}
        best = min(later, key=lambda name: later[name].mean())
        saves = saved(later[picked], later["optimistic"])
        rows.append({"Map": family, "Picked": picked, "Best": best, "Saving": saves})
    return rows


def main(_: Sequence[str]) -> None:
    parts = plans, wrong, experience, selection, answers
    tables.print_parts({part.__name__: part for part in parts}, "plans")


if __name__ == "__main__":
    flags.DEFINE_string("data", None, "The folder of other people's maps.", required=True)
    flags.DEFINE_string("checkpoint", "floors", "For the costs that are reused.")
    flags.DEFINE_list("parts", "plans,wrong,experience,selection,answers", "What to measure.")
    app.run(main)
