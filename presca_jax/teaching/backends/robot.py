"""Tries a taught preference on the navigating robot, in offices that it has never seen."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

import numpy as np

from presca_jax.agents.agent import Agent
from presca_jax.concepts.concept import classify
from presca_jax.concepts.sources.explorer import concepts_of, frames_of, look_at
from presca_jax.errors import PrescaError
from presca_jax.navigation.episodes import episode_batch
from presca_jax.navigation.episodes.episode import MAX_STEPS, EpisodeState, Status
from presca_jax.navigation.episodes.episode_batch import Driver
from presca_jax.navigation.episodes.outcome import stopped_for
from presca_jax.navigation.estimators.checkpoint import Checkpoint, load_checkpoint
from presca_jax.navigation.maps import flooring
from presca_jax.navigation.maps.floor_view import BLOCK_CELLS, in_cells
from presca_jax.navigation.maps.world import CELL_M, World
from presca_jax.navigation.terrain.avoidance import AvoidedTerrain, marked_cells, metres_on
from presca_jax.navigation.terrain.floor_env import FloorEnv, KnownFloor, Place
from presca_jax.navigation.terrain.grounds import grounds_of, terrain_of
from presca_jax.preferences.language import Clause, Preference
from presca_jax.progress import progress
from presca_jax.teaching.backends.ppo import PPOBackend
from presca_jax.teaching.backends.protocol import Assessment, Backend
from presca_jax.teaching.behaviour import EpisodeFrames
from presca_jax.teaching.domain import Domain, Groundings
from presca_jax.teaching.scoring import error_rates, worst_errors

_ANIMATED, _DRAWN, _CANDIDATES, _MOST_FRAMES = 6, 3, 12, 80


class Crossing(NamedTuple):
    path: np.ndarray
    cost_m: float
    reached: bool
    has_stopped: bool
    """Short of the goal, for a hard clause."""
    is_clean: bool | None
    """By the true floors; `None` if the offices do not define the concepts."""
    saw_truly: bool = True


class RobotBackend(Backend):
    only_avoids = has_distances = True

    def __init__(self, domain: Domain) -> None:
        if not isinstance(domain.env, FloorEnv):
            raise PrescaError("agent.kind=robot crosses offices. Use it with --env=office.")
        self.domain = domain

    @functools.cached_property
    def _robot(self) -> Checkpoint:
        return load_checkpoint(self.domain.agent.checkpoint)

    def can_follow(self, clause: Clause) -> bool:
        return clause.without_distance.forbidden is not None

    def check(self, preference: Preference, known: Collection[str]) -> None:
        grounds_of(preference.clauses)
        if untaught := set(known) - set(flooring.FLOORS):
            raise PrescaError(
                f"The robot can avoid {min(untaught)} only once it is taught. Drop --known."
            )

    def train(self, preference: Preference, groundings: Groundings) -> Agent:
        """The robot is no policy over views of the floor, so a network explores those for it."""
        return PPOBackend(self.domain).train(preference.without_distances, groundings)

    def preview(self) -> list[EpisodeFrames]:
        offices = list(itertools.islice(_unseen_offices(self.domain.seed, ()), _DRAWN))
        return _animations(offices, _trips(self._robot, offices, (), None), {})

    def compare(self, preference: Preference, groundings: Groundings) -> Assessment:
        return self.evaluate(preference, groundings, self.domain.seed)

    def evaluate(
        self, preference: Preference, groundings: Groundings, seed: int, agent: Agent | None = None
    ) -> Assessment:
        """The robot without the preference, with the concepts as learned, and with true ones."""
        count, robot = self.domain.agent.episodes, self._robot
        groundings = {name: groundings[name] for name in preference.concepts}
        learned = terrain_of(
            preference, {n: c or KnownFloor.named(n) for n, c in groundings.items()}
        )
        names, true = learned.names, None
        if has_truth := set(names) <= set(flooring.FLOORS):
            true = dataclasses.replace(learned, classifiers=tuple(map(KnownFloor.named, names)))
        offices = list(itertools.islice(_unseen_offices(seed, names), count))

        with progress("Crossing unseen offices", 2 * count) as advance:
            before, after = (
                _trips(robot, offices, names, each, advance) for each in (None, learned)
            )
            # A robot that marked every cell truly has made the true concept's own trip.
            differing = [o for o, trip in zip(offices, after, strict=True) if not trip.saw_truly]
            again = iter(_trips(robot, differing, names, true))
        ideal = tuple(trip if trip.saw_truly else next(again) for trip in after)
        animated = offices[:_ANIMATED]
        animations: dict[str, Any] = {
            k: _animations(animated, v, groundings)
            for k, v in (("before", before), ("after", after))
        }
        first = zip(offices[:_CANDIDATES], before, after, strict=False)
        longest = sorted(first, key=lambda shown: -shown[1].cost_m)[:_DRAWN]
        figures: dict[str, Any] = _figures(after, before) | {
            "offices": count,
            "baseline": _figures(before, before),
            "true_concept": _figures(ideal, before) if has_truth else None,
            "classifier": worst_errors(_errors(offices, groundings)),
            "blocked_maps": [],
        }
        return Assessment(
            figures, animations, plots={"routes.png": _draw_routes(preference, longest)}
        )


def _unseen_offices(seed: int, names: tuple[str, ...]) -> Iterator[World]:
    """Those in which the goal can be reached without touching these floors."""
    for index in itertools.count():
        office = flooring.floored_office("unseen", index, seed)
        floor = flooring.true_floor(office, names)
        if floor is None or flooring.can_keep_off(office, floor):
            yield office


def _trips(
    robot: Checkpoint,
    offices: list[World],
    names: tuple[str, ...],
    avoid: AvoidedTerrain | None,
    advance: Callable[[int], None] = lambda count: None,
) -> tuple[Crossing, ...]:
    driver = Driver.of("learned", robot.estimator, robot.robot, avoid)
    lanes = episode_batch.default_lanes()
    trips: dict[int, Crossing] = {}

    def run(share: list[int]) -> dict[int, Crossing]:
        ends = episode_batch.run_episodes([offices[n] for n in share], driver, MAX_STEPS, lanes)
        return {share[n]: _trip(end, offices[share[n]], names, avoid) for n, end, _ in ends}

    for found in episode_batch.on_every_device(run, range(len(offices)), lanes):
        trips |= found
        advance(len(found))
    return tuple(trips[number] for number in range(len(offices)))


def _trip(
    end: EpisodeState, office: World, names: tuple[str, ...], avoid: AvoidedTerrain | None
) -> Crossing:
    path, floor = np.asarray(end.path)[: int(end.step) + 1], flooring.true_floor(office, names)
    reached, has_stopped = int(end.status) == Status.REACHED, bool(stopped_for(end, office, avoid))
    trip = Crossing(path, float(end.cost) * CELL_M, reached, has_stopped, None)
    if floor is None:
        return trip
    if marks := end.revealed.floor:
        marked = np.any([marked_cells(marks, bit) for bit in range(len(names))], axis=0)
        judged = np.asarray(in_cells(marks.judged))
        trip = trip._replace(saw_truly=bool((marked == floor)[judged].all()))
    return trip._replace(is_clean=trip.reached and not metres_on(floor, path))


def _figures(trips: tuple[Crossing, ...], baseline: tuple[Crossing, ...]) -> dict[str, Any]:
    """The lengths leave out the trips that it stopped short, which would flatter it."""
    _, _, reached, has_stopped, is_clean, _ = zip(*trips, strict=True)
    pairs = zip(trips, baseline, strict=True)
    costs = [(own.cost_m, own.cost_m - free.cost_m) for own, free in pairs if not own.has_stopped]
    cost_m, extra_m = np.mean(costs, axis=0).round(3).tolist() if costs else (None, None)
    return {
        "goal_achieved": float(np.mean(reached)),
        "preference_aligned": None if None in is_clean else float(np.mean(is_clean)),
        "stopped": sum(has_stopped),
        "mean_cost_m": cost_m,
        "extra_m": extra_m,
    }


def _errors(offices: list[World], groundings: Groundings) -> list[dict[str, float | None]]:
    """Over 4,096 random places in the unseen offices."""
    env = FloorEnv.of(offices)
    places = Place(*(np.asarray(env.starts)[:, at] for at in (0, slice(1, 3))))  # type: ignore[arg-type]
    truth = concepts_of(env, places)
    return [
        error_rates(truth[name], look_at(env, classify, classifier, places))
        for name, classifier in groundings.items()
        if classifier is not None and name in truth
    ]


def _animations(offices: list[World], trips: Any, groundings: Groundings) -> list[EpisodeFrames]:
    env, animations = FloorEnv.of(offices), []
    for index, trip in enumerate(trips[: len(offices)]):
        path = trip.path[:: -(-len(trip.path) // _MOST_FRAMES)]
        blocks = np.round(path).astype(np.int32) // BLOCK_CELLS
        places = Place(np.full(len(path), index, np.int32), blocks)  # type: ignore[arg-type]
        believed = {
            name: look_at(env, classify, classifier or KnownFloor.named(name), places)
            for name, classifier in groundings.items()
        }
        animations.append(EpisodeFrames(frames_of(env, places), believed))
    return animations


def _draw_routes(preference: Preference, shown: list[tuple[World, Crossing, Crossing]]) -> Any:
    from matplotlib.figure import Figure  # slow to load, and most teachings do without

    from presca_jax.navigation.drawing import plots
    from presca_jax.navigation.drawing.colours import BLUE, ORANGE, colour_cells

    figure = Figure(figsize=(4 * len(shown), 4.7), dpi=110, layout="constrained")
    panels = figure.subplots(1, len(shown), squeeze=False)[0]
    for axes, (office, *trips) in zip(panels, shown, strict=True):
        rows, cols = np.asarray(office.extent)
        axes.imshow(colour_cells(np.asarray(office.cells)[:rows, :cols]))
        styles = ((ORANGE, "--", "before teaching"), (BLUE, "-", "after"))
        for trip, (colour, dashes, label) in zip(trips, styles, strict=True):
            axes.plot(*trip.path[:, ::-1].T, dashes, color=colour, lw=1.8, label=label)
        plots.mark_ends(axes, np.asarray(office.start), np.asarray(office.goal))
        lengths = (f"{'stopped after ' * trip.has_stopped}{trip.cost_m:.1f} m" for trip in trips)
        axes.set_title(", then ".join(lengths))
        axes.set_axis_off()
    handles = [*panels[0].get_legend_handles_labels()[0], *plots.floor_entries(office.cells)]
    figure.legend(handles=handles, loc="outside lower center", ncols=5, frameon=False)
    figure.suptitle(f'"{preference}"', parse_math=False)
    return figure
