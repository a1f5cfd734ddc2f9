"""Tries a taught preference on the navigating robot, in offices that it has never seen."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from presca_jax.concepts.concept import classify
from presca_jax.concepts.explorer import concepts_of, frames_of, look_at
from presca_jax.navigation import drawing, episode_batch, flooring
from presca_jax.navigation.aversion import Aversion, marked_cells, metres_on
from presca_jax.navigation.episode import MAX_STEPS, State, Status
from presca_jax.navigation.episode_batch import Driver
from presca_jax.navigation.floor_env import FloorEnv, KnownFloor, Place
from presca_jax.navigation.floor_view import BLOCK_CELLS, in_cells
from presca_jax.navigation.world import CELL_M
from presca_jax.navigation.world import World as Office
from presca_jax.runs.progress import progress
from presca_jax.runs.teaching import pictures
from presca_jax.runs.teaching.behaviour import Film, save_films
from presca_jax.runs.teaching.scoring import error_rates, worst_errors
from presca_jax.runs.teaching.world import Groundings, World
from presca_jax.runs.workdir import Result
from presca_jax.storage import files

_FILMED, _DRAWN, _CANDIDATES, _FRAMES_A_FILM = 6, 3, 12, 80


class Trip(NamedTuple):
    path: np.ndarray
    cost_m: float
    reached: bool
    is_clean: bool | None
    """By the true floors; `None` if the offices do not define the concepts."""
    saw_truly: bool = True


def preview(world: World) -> list[Film]:
    """What the robot sees on a few trips, before it has any preference."""
    offices = list(itertools.islice(_unseen_offices(world, ()), _DRAWN))
    return _films(offices, _trips(world, offices, (), None), {})


def try_robots(world: World, preference: str, groundings: Groundings, workdir: Path) -> Result:
    """The robot without the preference, with the concepts as learned, and with the true ones."""
    names, count = tuple(groundings), world.config.agent.episodes
    learned = Aversion(tuple(groundings[n] or KnownFloor.named(n) for n in names), names)
    has_truth = set(names) <= set(flooring.FLOORS)
    true = Aversion(tuple(map(KnownFloor.named, names)), names) if has_truth else None
    offices = list(itertools.islice(_unseen_offices(world, names), count))

    with progress("Crossing unseen offices", 2 * count) as advance:
        before, after = (_trips(world, offices, names, avoid, advance) for avoid in (None, learned))
        # A robot that marked every cell truly has made the true concept's own trip.
        differing = [
            office for office, trip in zip(offices, after, strict=True) if not trip.saw_truly
        ]
        again = iter(_trips(world, differing, names, true))
    ideal = tuple(trip if trip.saw_truly else next(again) for trip in after)
    filmed = offices[:_FILMED]
    films = {k: _films(filmed, v, groundings) for k, v in (("before", before), ("after", after))}
    save_films(workdir, films)
    pictures.save_animation(workdir / "behaviour.gif", preference, films)
    with files.replacing(workdir / "routes.png") as scratch:
        first = zip(offices[:_CANDIDATES], before, after, strict=False)
        longest = sorted(first, key=lambda shown: -shown[1].cost_m)[:_DRAWN]
        _draw_routes(preference, longest).savefig(scratch)
    return _figures(after, before) | {
        "offices": count,
        "baseline": _figures(before, before),
        "true_concept": _figures(ideal, before) if has_truth else None,
        "classifier": worst_errors(_errors(offices, groundings)),
        "blocked_maps": [],
    }


def _unseen_offices(world: World, names: tuple[str, ...]) -> Iterator[Office]:
    """Those in which the goal can be reached without touching these floors."""
    for index in itertools.count():
        office = flooring.floored_office("unseen", index, world.config.seed)
        floor = flooring.true_floor(office, names)
        if floor is None or flooring.can_keep_off(office, floor):
            yield office


def _trips(
    world: World,
    offices: list[Office],
    names: tuple[str, ...],
    avoid: Aversion | None,
    advance: Callable[[int], None] = lambda count: None,
) -> tuple[Trip, ...]:
    driver = Driver.of("learned", world.robot.estimator, world.robot.robot, avoid)
    lanes = episode_batch.default_lanes()
    trips: dict[int, Trip] = {}

    def run(share: list[int]) -> dict[int, Trip]:
        ends = episode_batch.run_episodes([offices[n] for n in share], driver, MAX_STEPS, lanes)
        return {share[n]: _trip(end, offices[share[n]], names) for n, end, _ in ends}

    for found in episode_batch.on_every_device(run, range(len(offices)), lanes):
        trips |= found
        advance(len(found))
    return tuple(trips[number] for number in range(len(offices)))


def _trip(end: State, office: Office, names: tuple[str, ...]) -> Trip:
    path, floor = np.asarray(end.path)[: int(end.step) + 1], flooring.true_floor(office, names)
    trip = Trip(path, float(end.cost) * CELL_M, int(end.status) == Status.REACHED, None)
    if floor is None:
        return trip
    if marks := end.revealed.marks:
        marked = np.any([marked_cells(marks, bit) for bit in range(len(names))], axis=0)
        judged = np.asarray(in_cells(marks.judged))
        trip = trip._replace(saw_truly=bool((marked == floor)[judged].all()))
    return trip._replace(is_clean=trip.reached and not metres_on(floor, path))


def _figures(trips: tuple[Trip, ...], baseline: tuple[Trip, ...]) -> Result:
    _, cost_m, reached, is_clean, _ = zip(*trips, strict=True)
    return {
        "goal_achieved": float(np.mean(reached)),
        "preference_aligned": None if None in is_clean else float(np.mean(is_clean)),
        "mean_cost_m": round(float(np.mean(cost_m)), 3),
        "extra_m": round(float(np.mean(cost_m) - np.mean([trip.cost_m for trip in baseline])), 3),
    }


def _errors(offices: list[Office], groundings: Groundings) -> list[dict[str, float | None]]:
    """Over 4,096 random places in the unseen offices."""
    env = FloorEnv.of(offices)
    places = Place(*(np.asarray(env.starts)[:, at] for at in (0, slice(1, 3))))  # type: ignore[arg-type]
    truth = concepts_of(env, places)
    return [
        error_rates(truth[name], look_at(env, classify, classifier, places))
        for name, classifier in groundings.items()
        if classifier is not None and name in truth
    ]


def _films(offices: list[Office], trips: Any, groundings: Groundings) -> list[Film]:
    env, films = FloorEnv.of(offices), []
    for index, trip in enumerate(trips[: len(offices)]):
        path = trip.path[:: -(-len(trip.path) // _FRAMES_A_FILM)]
        blocks = np.round(path).astype(np.int32) // BLOCK_CELLS
        places = Place(np.full(len(path), index, np.int32), blocks)  # type: ignore[arg-type]
        believed = {
            name: look_at(env, classify, classifier or KnownFloor.named(name), places)
            for name, classifier in groundings.items()
        }
        films.append(Film(frames_of(env, places), believed))
    return films


def _draw_routes(preference: str, shown: list[tuple[Office, Trip, Trip]]) -> Figure:
    figure = Figure(figsize=(4 * len(shown), 4.7), dpi=110, layout="constrained")
    panels = figure.subplots(1, len(shown), squeeze=False)[0]
    for axes, (office, *trips) in zip(panels, shown, strict=True):
        rows, cols = np.asarray(office.extent)
        axes.imshow(drawing.colour_cells(np.asarray(office.cells)[:rows, :cols]))
        styles = ((drawing.ORANGE, "--", "before teaching"), (drawing.BLUE, "-", "after"))
        for trip, (colour, dashes, label) in zip(trips, styles, strict=True):
            axes.plot(*trip.path[:, ::-1].T, dashes, color=colour, lw=1.8, label=label)
        drawing.mark_ends(axes, np.asarray(office.start), np.asarray(office.goal))
        axes.set_title("{:.1f} m, then {:.1f} m".format(*(trip.cost_m for trip in trips)))
        axes.set_axis_off()
    handles = [*panels[0].get_legend_handles_labels()[0], *drawing.floor_entries(office.cells)]
    figure.legend(handles=handles, loc="outside lower center", ncols=5, frameon=False)
    figure.suptitle(f'"{preference}"', parse_math=False)
    return figure
