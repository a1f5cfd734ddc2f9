"""`presca evaluate` for the robot: every planner on every episode of a list."""

import functools
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.decision import PlannerName
from presca_jax.navigation.episode import run_episode
from presca_jax.navigation.episode_files import MAX_EPISODES, REQUIRED, EpisodeRow, read_episodes
from presca_jax.navigation.map_files import read_map
from presca_jax.navigation.parallel import on_all_cores
from presca_jax.runs.navigation import task
from presca_jax.runs.navigation.scores import BASELINE, score
from presca_jax.runs.progress import progress
from presca_jax.runs.workdir import Job, Result
from presca_jax.storage import files, journal

PATHS = files.Format("navigation paths")
EPISODES = files.Format("navigation episodes")
JOURNAL = "episodes.jsonl"
_FIGURES = ("cost_m", "outcome", "steps", "clearance_m", "overflowed")


class EvaluateConfig(task.RobotRunConfig, frozen=True, kw_only=True):
    episodes: str | None = None
    planners: Annotated[tuple[PlannerName, ...], msgspec.Meta(min_length=1)] = (
        "learned",
        "optimistic",
        "oracle",
    )
    # Without a list, `count` episodes are drawn on `map`, or in as many generated mazes.
    map: str | None = None
    count: Annotated[int, msgspec.Meta(ge=1, le=MAX_EPISODES)] = 100


def evaluate(config: EvaluateConfig, workdir: Path) -> Result:
    estimator, robot, _ = task.load_robot(config)
    episodes, planners = _list_episodes(config), list(dict.fromkeys(config.planners))
    open_map = functools.lru_cache(maxsize=8)(read_map)

    def run(episode: EpisodeRow) -> dict[str, Any]:
        try:
            grid = open_map(episode.map_source(), config.resolution)
            world = grid.world(*episode.task())
        except PrescaError as error:
            return {"error": str(error)} | {f"{name}_outcome": "invalid" for name in planners}
        entry: dict[str, Any] = {"paths": {}, "warnings": task.warnings_about(config, grid)}
        for name in planners:
            end = run_episode(
                world, estimator, planner=name, robot=robot, max_steps=config.max_steps
            )
            figures, path = task.outcome_of(end, world)
            entry |= {f"{name}_{key}": value for key, value in figures.items()}
            entry["paths"][name] = grid.to_file_cells(path).round(4).tolist()
        return entry

    done = journal.read(workdir / JOURNAL, EPISODES)
    with progress("Evaluating", len(episodes)) as advance:
        advance(len(done))
        for entry in on_all_cores(run, episodes[len(done) :]):
            journal.append(workdir / JOURNAL, EPISODES, entry)
            done.append(entry)
            advance(1)

    errors = [f"Row {index}: {row['error']}" for index, row in enumerate(done) if "error" in row]
    if len(errors) == len(done):
        (workdir / JOURNAL).unlink()
        raise PrescaError(f"None of the {len(done)} episodes could run. {errors[0]}")
    _write_tables(workdir, episodes, done, planners)
    return {
        "episodes": len(done),
        "invalid": len(errors),
        "first_error": errors[0] if errors else None,
        "planners": score(done, planners, config.seed),
        "warnings": sorted({note for row in done for note in row.get("warnings", ())}),
    }


def _list_episodes(config: EvaluateConfig) -> list[EpisodeRow]:
    if config.episodes and config.map:
        raise PrescaError("Give --episodes or --map, not both: a list names its own maps.")
    if config.episodes:
        return read_episodes(Path(config.episodes))
    random = np.random.default_rng(config.seed)
    given = read_map(config.map, config.resolution) if config.map else None
    rows = []
    for index in range(config.count):
        grid = given or read_map(f"maze:{(config.seed * config.count + index) % 10**9}")
        start, goal = grid.task or grid.sample_task(random)
        cells = dict(zip(REQUIRED, map(str, (grid.name, *start, *goal)), strict=True))
        rows.append(EpisodeRow(cells, Path()))
    return rows


def _write_tables(
    workdir: Path, episodes: list[EpisodeRow], done: list[dict[str, Any]], planners: list[Any]
) -> None:
    ours = [f"{name}_{figure}" for name in planners for figure in _FIGURES] + ["error"]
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
    lines = [f"{result['episodes']:,} episodes", "planner      mean cost   reached   saving (95%)"]
    for name, figures in result["planners"].items():
        line = f"{name:<12}{figures['mean_cost_m']:>8.2f} m{figures['reached']:>10.1%}"
        if name != BASELINE and figures["saving"] is not None:
            line += f"{figures['saving']:>9.1%}"
            if figures["saving_interval"]:
                line += " ({:.1%} to {:.1%})".format(*figures["saving_interval"])
        if figures["overflowed"]:
            line += f"  [{figures['overflowed']} met more frontiers than there is room for]"
        lines.append(line)
    if result["invalid"]:
        lines.append(
            f"{result['invalid']} could not run, and count as not reached; episodes.csv says why. "
            + result["first_error"]
        )
    return "\n".join(lines + [f"Warning: {note}" for note in result["warnings"]])


def _inputs(config: EvaluateConfig) -> dict[str, str | Path | None]:
    return task.robot_inputs(config) | {"episodes": config.episodes}


JOB = Job("evaluate", EvaluateConfig, evaluate, summarise, _inputs)
