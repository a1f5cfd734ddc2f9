"""`presca evaluate` for the robot: every planner on every episode of a list."""

import collections
import contextlib
import functools
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.episodes import episode_batch
from presca_jax.navigation.episodes.episode_batch import Driver, LaneCount, run_episodes
from presca_jax.navigation.episodes.outcome import keeping_off, outcome_of
from presca_jax.navigation.episodes.scores import BASELINE, costed, score
from presca_jax.navigation.estimators import checkpoint
from presca_jax.navigation.maps.episode_files import (
    MAX_EPISODES,
    REQUIRED,
    EpisodeRow,
    read_episodes,
)
from presca_jax.navigation.maps.grid_map import to_file_cells
from presca_jax.navigation.maps.map_files import read_map, read_plan
from presca_jax.navigation.maps.world import World
from presca_jax.navigation.planning.planners import PlannerName
from presca_jax.nn import processes
from presca_jax.nn.accelerator import on_the_host
from presca_jax.nn.cores import on_all_cores, on_all_devices
from presca_jax.progress import progress
from presca_jax.runs.navigation import outcomes, task
from presca_jax.runs.navigation.default_checkpoint import Place, Trips, former_default
from presca_jax.runs.navigation.outcomes import Entry, read_outcomes
from presca_jax.runs.workdir import Job, Result
from presca_jax.storage import files
from presca_jax.storage.checkpoints import wait_for_all

PATHS = files.Format("navigation paths", cure=files.AFTER_RESULT)
_LOADED_AT_ONCE, _WRITE_EVERY_S = 64, 1.0
_SHARE_CELLS = 1 << 30  # bounds the maps that wait in memory for their batch
_FIGURES = (
    "cost_m",
    "outcome",
    "steps",
    "clearance_m",
    "overflowed",
    "crossed_m",
    "aligned",
    "plan_trust",
)


class EvaluateConfig(task.RobotRunConfig, frozen=True, kw_only=True):
    episodes: str | None = None
    planners: Annotated[tuple[PlannerName, ...], msgspec.Meta(min_length=1)] = (
        "learned",
        "optimistic",
        "oracle",
    )
    # Without a list, `count` episodes are drawn on `map`, or in as many generated maps.
    map: str | None = None
    plan: str | None = None  # for the episodes that name none of their own
    count: Annotated[int, msgspec.Meta(ge=1, le=MAX_EPISODES)] = 100
    step: Annotated[int, msgspec.Meta(ge=0)] | Literal["best"] | None = None
    lanes: LaneCount | None = None  # episodes vmapped on a device

    def trips(self) -> Iterable[Trips]:
        if not self.episodes:
            return [Trips(self.map, None) if self.map else Trips(self.generated)]
        ends: dict[str, list[Place]] = collections.defaultdict(list)
        for row in _listed(self.episodes):
            with contextlib.suppress(PrescaError):
                ends[row.map_source()] += row.task()
        return [Trips(source, tuple(places)) for source, places in ends.items() if places]


class _Trip(NamedTuple):
    world: World
    resolution: float
    entry: Entry  # its line of the journal, which each planner adds to


def evaluate(config: EvaluateConfig, workdir: Path) -> Result:
    """Each process takes a share of the episodes, and each of its devices a share of those."""
    robot = task.load_robot(_at_its_step(config))
    radius_m, planners = robot.robot.radius_m, list(dict.fromkeys(config.planners))
    episodes = _list_episodes(config, radius_m)
    open_map = functools.lru_cache(maxsize=8)(read_map)
    briefed = functools.lru_cache(maxsize=8)(task.briefing_for)
    _check_plans(episodes, config)
    lanes = config.lanes or episode_batch.default_lanes()
    about_it = task.warnings_about_the_robot(_at_its_step(config), robot.robot)
    log = outcomes.OutcomeLog(workdir, len(planners))
    left = [row for row in processes.my_share(range(len(episodes))) if row not in log.finished]

    def load(row: int) -> _Trip | None:
        try:
            with on_the_host():
                grid = open_map(episodes[row].map_source(), config.resolution, radius_m)
                world = grid.world_on_the_host(*episodes[row].task())
                plan = episodes[row].plan_source() or config.plan
                world = world._replace(briefing=briefed(grid, plan))
        except PrescaError as error:
            invalid = {f"{name}_outcome": "invalid" for name in planners}
            advance(log.write([{"row": row, "error": str(error)} | invalid]))
            return None
        warnings = task.warnings_about(config, grid, learned="learned" in planners)
        entry = log.begun.get(row) or {"row": row, "paths": {}, "warnings": warnings + about_it}
        return _Trip(world, grid.resolution, entry)

    def trips() -> Iterator[_Trip]:
        # A maze is made in less time than it takes to hand it to another core.
        is_quick = not (config.episodes or config.map) and config.generated == "maze"
        each: Any = map if is_quick else on_all_cores
        for first in range(0, len(left), _LOADED_AT_ONCE):
            yield from filter(None, each(load, left[first : first + _LOADED_AT_ONCE]))

    def run(share: list[_Trip]) -> None:
        unwritten: dict[int, Entry] = {}
        written_at = time.monotonic()
        try:
            for name in planners:
                for entry in _drive(share, Driver.of(name, *robot), config.max_steps, lanes):
                    unwritten[entry["row"]] = entry
                    if time.monotonic() > written_at + _WRITE_EVERY_S:
                        entries, unwritten, written_at = unwritten, {}, time.monotonic()
                        advance(log.write(entries.values()))
        finally:
            advance(log.write(unwritten.values()))

    with progress("Evaluating", len(left)) as advance:
        list(on_all_devices(run, _shares(trips(), episode_batch.share_size(len(left), lanes))))
    wait_for_all()
    return _conclude(config, workdir, episodes, planners) if processes.is_leader() else {}


@on_the_host()
def _check_plans(episodes: list[EpisodeRow], config: EvaluateConfig) -> None:
    """Before any trip starts."""
    for plan, row in {row.plan_source() or config.plan: row for row in episodes}.items():
        if not plan:
            continue
        try:
            grid = read_map(row.map_source(), config.resolution)
        except PrescaError:  # its episodes will say why they cannot run
            continue
        read_plan(plan, like=grid)


def _shares(trips: Iterable[_Trip], size: int) -> Iterator[list[_Trip]]:
    """Up to `size` trips on maps of one shape, which can share a batch."""
    by_shape: dict[tuple[int, ...], list[_Trip]] = collections.defaultdict(list)
    for trip in trips:
        (share := by_shape[trip.world.cells.shape]).append(trip)
        if len(share) >= min(size, _SHARE_CELLS // trip.world.cells.size):
            yield by_shape.pop(trip.world.cells.shape)
    yield from by_shape.values()


def _drive(trips: list[_Trip], driver: Driver, max_steps: int, lanes: int) -> Iterator[Entry]:
    """Adds one planner's figures to each entry that lacks them, and yields it."""
    name, robot, avoid = driver.planner, driver.robot, driver.avoid
    trips = [trip for trip in trips if name not in trip.entry["paths"]]
    for number, end, _ in run_episodes([trip.world for trip in trips], driver, max_steps, lanes):
        world, resolution, entry = trips[number]
        figures, path = outcome_of(end, world, avoid)
        figures |= keeping_off(end, world, avoid, robot.radius_m) if avoid else {}
        entry |= {f"{name}_{key}": value for key, value in figures.items()}
        entry["paths"][name] = to_file_cells(path, resolution).round(4).tolist()
        yield entry


def _at_its_step(config: EvaluateConfig) -> EvaluateConfig:
    if config.step is None:
        return config
    state = checkpoint.at_step(Path(config.checkpoint), config.step)
    return msgspec.structs.replace(config, checkpoint=str(state))


def _conclude(
    config: EvaluateConfig, workdir: Path, episodes: list[EpisodeRow], planners: list[Any]
) -> Result:
    done = read_outcomes(workdir)
    errors = [
        f"Episode {number} of {len(done)}: {row['error']}"
        for number, row in enumerate(done, 1)
        if "error" in row
    ]
    outcomes.forget(workdir, finished_too=len(errors) == len(done))
    if len(errors) == len(done):
        raise PrescaError(f"None of the {len(done)} episodes could run. {errors[0]}")
    _write_tables(workdir, episodes, done, planners)
    ignored = sum(row.get("learned_plan_trust") == 0 for row in done)
    return {
        "episodes": len(done),
        "costed_episodes": len(costed(done, planners)),
        "checkpoint": config.checkpoint,
        **({} if config.step is None else {"step": int(_at_its_step(config).checkpoint[-9:])}),
        "invalid": len(errors),
        "first_error": errors[0] if errors else None,
        "planners": score(done, planners, config.seed),
        "warnings": sorted({note for row in done for note in row.get("warnings", ())})
        + [f"The plan did not fit in {ignored} of the episodes, and was ignored."] * bool(ignored),
    }


@on_the_host()
def _list_episodes(config: EvaluateConfig, radius_m: float) -> list[EpisodeRow]:
    if config.episodes and config.map:
        raise PrescaError("Give --episodes or --map, not both: a list names its own maps.")
    if config.episodes:
        return read_episodes(Path(config.episodes))
    random = np.random.default_rng(config.seed)
    given = read_map(config.map, config.resolution, radius_m) if config.map else None
    kind, rows = config.generated, []
    for index in range(config.count):
        grid = given or read_map(f"{kind}:{(config.seed * config.count + index) % 10**9}")
        start, goal = grid.sample_crossing(random) if given or not grid.task else grid.task
        cells = dict(zip(REQUIRED, map(str, (grid.name, *start, *goal)), strict=True))
        rows.append(EpisodeRow(cells, Path()))
    return rows


def _write_tables(
    workdir: Path, episodes: list[EpisodeRow], done: list[dict[str, Any]], planners: list[Any]
) -> None:
    present = {key for entry in done for key in entry}
    ours = [k for name in planners for f in _FIGURES if (k := f"{name}_{f}") in present] + ["error"]
    # An earlier output can be the input: its figures are kept, under another name.
    theirs = {name: f"input_{name}" if name in ours else name for name in episodes[0].cells}
    rows = (
        {theirs[name]: value for name, value in episode.cells.items()}
        | {name: entry.get(name) for name in ours}
        for episode, entry in zip(episodes, done, strict=True)
    )
    files.write_csv(workdir / "episodes.csv", rows, [*theirs.values(), *ours])
    paths = {
        f"{name}_{index}": np.array(path)
        for index, entry in enumerate(done)
        for name, path in entry.get("paths", {}).items()
    }
    files.write_npz(workdir / "paths.npz", PATHS, paths)


def summarise(result: Result) -> str:
    count = result["episodes"]
    lines = [
        f"{count:,} episode{'s' * (count != 1)}",
        "planner      mean cost   reached   saving (95%)"
        + f"{'ratio (p95)':>20}" * (BASELINE in result["planners"]),
    ]
    for name, figures in result["planners"].items():
        cost = "none" if figures["mean_cost_m"] is None else f"{figures['mean_cost_m']:.2f} m"
        line = f"{name:<12}{cost:>10}{figures['reached']:>10.1%}"
        if name != BASELINE and figures["saving"] is not None:
            line += f"{figures['saving']:>9.1%}"
            if figures["saving_interval"]:
                line += " ({:.1%} to {:.1%})".format(*figures["saving_interval"])
            if figures.get("cost_ratio_p95"):
                line = f"{line:<56}{figures['cost_ratio_p95']:>6.2f}"
        if figures.get("preference_aligned") is not None:
            line += "  aligned in {preference_aligned:.1%} of {avoidable}".format(**figures)
        if figures.get("stopped"):
            line += f"  stopped in {figures['stopped']}"
        if figures["overflowed"]:
            line += f"  [{figures['overflowed']} met more frontiers than there is room for]"
        lines.append(line)
    if any(figures.get("stopped") for figures in result["planners"].values()):
        lines.append(
            "A robot stops where no way keeps off what it must avoid; episodes.csv names the "
            f"floor. Costs are over the {result['costed_episodes']:,} in which none stopped."
        )
    if result["invalid"]:
        lines.append(
            f"{result['invalid']} could not run, and count as not reached; episodes.csv says why. "
            + result["first_error"]
        )
    return "\n".join(lines + [f"Warning: {note}" for note in result["warnings"]])


def _inputs(config: EvaluateConfig) -> dict[str, str | Path | None]:
    return task.robot_inputs(_at_its_step(config)) | {"episodes": config.episodes}


def _listed(episodes: str) -> list[EpisodeRow]:
    """A list that cannot be read says so in its run, and so in its own row of a sweep."""
    try:
        return read_episodes(Path(episodes))
    except (PrescaError, OSError):
        return []


def _listed_maps(config: EvaluateConfig) -> dict[str, str | Path | None]:
    rows = _listed(config.episodes) if config.episodes else []
    found: dict[str, str | Path | None] = {}
    for name, row in {row.cells["map"]: row for row in rows if not row.fault}.items():
        with contextlib.suppress(PrescaError):  # its rows will say why they cannot run
            paths = task.map_inputs(row.map_source())
            found |= {f"{field} {name}": path for field, path in paths.items()}
    for name, row in {row.cells.get("plan", ""): row for row in rows}.items():
        paths = task.plan_inputs(row.plan_source())
        found |= {f"{field} {name}": path for field, path in paths.items()}
    return found


JOB = Job(
    "evaluate",
    EvaluateConfig,
    evaluate,
    summarise,
    _inputs,
    is_joint=True,
    referenced=_listed_maps,
    former_defaults=former_default,
)
