"""`presca evaluate` for the robot: every planner on every episode of a list."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import jax
import msgspec
import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation import checkpoint, fleet
from presca_jax.navigation.aversion import Aversion
from presca_jax.navigation.decision import PlannerName
from presca_jax.navigation.episode import State, Status
from presca_jax.navigation.episode_files import MAX_EPISODES, REQUIRED, EpisodeRow, read_episodes
from presca_jax.navigation.map_files import read_map
from presca_jax.navigation.world import World
from presca_jax.nn.cores import on_all_cores
from presca_jax.runs import team
from presca_jax.runs.navigation import task, wishes
from presca_jax.runs.navigation.scores import BASELINE, score
from presca_jax.runs.progress import progress
from presca_jax.runs.workdir import Job, Result
from presca_jax.storage import files, journal
from presca_jax.storage.checkpoints import wait_for_all

PATHS = files.Format("navigation paths")
EPISODES = files.Format("navigation episodes")
_JOURNALS = "episodes-*.jsonl"
_FIGURES = ("cost_m", "outcome", "steps", "clearance_m", "overflowed", "crossed_m", "aligned")


class EvaluateConfig(task.RobotRunConfig, frozen=True, kw_only=True):
    episodes: str | None = None
    planners: Annotated[tuple[PlannerName, ...], msgspec.Meta(min_length=1)] = (
        "learned",
        "optimistic",
        "oracle",
    )
    # Without a list, `count` episodes are drawn on `map`, or in as many generated maps.
    map: str | None = None
    count: Annotated[int, msgspec.Meta(ge=1, le=MAX_EPISODES)] = 100
    step: Annotated[int, msgspec.Meta(ge=0)] | Literal["best"] | None = None
    lanes: Annotated[int, msgspec.Meta(ge=1, le=4096)] | None = None  # episodes vmapped on a device


def evaluate(config: EvaluateConfig, workdir: Path) -> Result:
    """Each process takes a share of the episodes, and each of its devices a share of those."""
    robot = task.load_robot(_at_its_step(config))
    episodes, planners = _list_episodes(config), list(dict.fromkeys(config.planners))
    open_map = functools.lru_cache(maxsize=8)(read_map)
    lanes, devices = config.lanes or fleet.default_lanes(), jax.local_devices()

    def run(rows: Sequence[int]) -> list[dict[str, Any]]:
        entries: dict[int, dict[str, Any]] = {row: {"row": row} for row in rows}
        tasks = {}
        for row in rows:
            try:
                grid = open_map(episodes[row].map_source(), config.resolution)
                tasks[row] = grid, grid.world(*episodes[row].task())
                warnings = task.warnings_about(config, grid, learned="learned" in planners)
                entries[row] |= {"paths": {}, "warnings": warnings}
            except PrescaError as error:
                entries[row] |= {"error": str(error)} | {
                    f"{p}_outcome": "invalid" for p in planners
                }
        worlds = [world for _, world in tasks.values()]
        for name in planners:
            ends = fleet.run_episodes(worlds, robot, name, config.max_steps, lanes)
            for (row, (grid, world)), end in zip(tasks.items(), ends, strict=True):
                figures, path = task.outcome_of(end, world)
                figures |= _keeping_off(end, world, robot.avoid) if robot.avoid else {}
                entries[row] |= {f"{name}_{key}": value for key, value in figures.items()}
                entries[row]["paths"][name] = grid.to_file_cells(path).round(4).tolist()
        return list(entries.values())

    def run_on_a_device(first: int) -> list[dict[str, Any]]:
        with jax.default_device(devices[first // size % len(devices)]):
            return run(left[first : first + size])

    finished = {entry["row"] for entry in read_outcomes(workdir)}
    left = [row for row in team.my_share(range(len(episodes))) if row not in finished]
    size = 1 if lanes == 1 else max(1, min(4 * lanes, -(-len(left) // len(devices))))
    with progress("Evaluating", len(left)) as advance:
        for entries in on_all_cores(run_on_a_device, range(0, len(left), size)):
            for entry in entries:
                journal.append(workdir / f"episodes-{jax.process_index()}.jsonl", EPISODES, entry)
            advance(len(entries))
    wait_for_all()
    return _conclude(config, workdir, episodes, planners) if team.is_leader() else {}


def read_outcomes(workdir: Path) -> list[dict[str, Any]]:
    """The episodes that any process has finished, in the order of their list."""
    entries = (e for path in workdir.glob(_JOURNALS) for e in journal.read(path, EPISODES))
    return sorted(entries, key=lambda entry: entry["row"])


def _keeping_off(end: State, world: World, avoid: Aversion) -> dict[str, Any]:
    """`aligned` is left open where no way keeps off the floor, or the floor has no ground truth."""
    account = wishes.account_for(end, world, avoid)
    aligned = int(end.status) == Status.REACHED and account["kept_off"]
    return {
        "crossed_m": sum(account["crossed_m"].values()),
        "aligned": aligned if account["could_keep_off"] else None,
    }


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
    if len(errors) == len(done):
        for path in workdir.glob(_JOURNALS):
            path.unlink()
        raise PrescaError(f"None of the {len(done)} episodes could run. {errors[0]}")
    _write_tables(workdir, episodes, done, planners)
    return {
        "episodes": len(done),
        **({} if config.step is None else {"step": int(_at_its_step(config).checkpoint[-9:])}),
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
    kind = "office" if config.prefer else "maze"
    rows = []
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
        "planner      mean cost   reached   saving (95%)",
    ]
    for name, figures in result["planners"].items():
        line = f"{name:<12}{figures['mean_cost_m']:>8.2f} m{figures['reached']:>10.1%}"
        if name != BASELINE and figures["saving"] is not None:
            line += f"{figures['saving']:>9.1%}"
            if figures["saving_interval"]:
                line += " ({:.1%} to {:.1%})".format(*figures["saving_interval"])
        if figures.get("preference_aligned") is not None:
            line += "  aligned in {preference_aligned:.1%} of {avoidable}".format(**figures)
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
    return task.robot_inputs(_at_its_step(config)) | {"episodes": config.episodes}


JOB = Job("evaluate", EvaluateConfig, evaluate, summarise, _inputs, is_joint=True)
