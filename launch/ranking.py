"""The paper's ranking of training through all, 4 and 0 properties, over five seeds.

python -m launch.ranking --data=DATA [--parts=mazes,buildings,own_runs]

Each seed drives its own fifth of the paper's episodes, so a row covers them all once. Intervals
are Student's, over the seeds, and so hold the spread of both training and episodes.
"""

import collections
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags
from scipy import stats

from launch import planners, tables
from presca_jax.navigation.maps.episode_files import REQUIRED, read_episodes
from presca_jax.runs.sweeps.plan import workdir_of
from presca_jax.storage import files

_SHARES, _DRIVER = 5, {"grid": {"properties": [4]}, "seed": 4, "seeds": 1}
_PARTS = ("mazes", "buildings", "own_runs")


def ranking(part: str, data: Path, folder: Path) -> list[dict[str, Any]]:
    """`own_runs` trains in buildings again, on the runs of one planner from the first training."""
    is_second_round = part == "own_runs"
    part = "buildings" if is_second_round else part
    name, shipped = f"ranking_{part}", part.removesuffix("s")
    settings: Any = {"world": data / "buildings/train"} if part == "buildings" else {}
    shared = {"folder": str(folder / "experience")}
    if is_second_round:
        (first,) = tables.run_sweep(name, folder / "driver", data=shared, **settings | _DRIVER)
        shared["driver"] = str(workdir_of(folder / "driver" / name, first.run.name))
        folder /= "own_runs"
    trained = tables.over_seeds(name, "own_runs" * is_second_round, data=shared, **settings)
    costs: dict[tuple[str, Any], list[float]] = collections.defaultdict(list)
    for row in sorted(trained, key=lambda row: row.run.labels["seed"]):
        case, properties, seed = (row.run.labels[key] for key in ("case", "properties", "seed"))
        listing = _share(data / part / "episodes.csv", seed, folder / f"{name}_scores")
        checkpoint = workdir_of(folder / name, row.run.name)
        cost, _ = planners.evaluate("learned", checkpoint, listing, listing.parent)
        baseline, _ = planners.evaluate("optimistic", shipped, listing, listing.parent)
        costs[case, properties].append((cost.mean(), baseline.mean()))  # type: ignore[arg-type]
    found = {key: np.array(pairs).T for key, pairs in costs.items()}
    return [
        {
            "Case": case,
            "Properties": properties,
            "Mean cost": f"{cost.mean():.2f} m",
            "Saving": _interval((baseline - cost) / baseline.mean()),
            "Saving beyond 0 properties": _interval((found[case, 0][0] - cost) / baseline.mean())
            if properties
            else "",
        }
        for (case, properties), (cost, baseline) in found.items()
    ]


def _share(listing: Path, seed: int, folder: Path) -> Path:
    if not (path := folder / str(seed) / "episodes.csv").exists():
        rows = read_episodes(listing.absolute())[seed % _SHARES :: _SHARES]
        cells = [{k: row.cells[k] for k in REQUIRED} | {"map": row.map_source()} for row in rows]
        files.write_csv(path, cells, REQUIRED)
    return path


def _interval(by_seed: np.ndarray) -> str:
    low, high = stats.ttest_1samp(by_seed, 0).confidence_interval()
    return f"{by_seed.mean():.1%} ({low:.1%} to {high:.1%})"


def main(_: Sequence[str]) -> None:
    tables.print_parts({part: functools.partial(ranking, part) for part in _PARTS})


if __name__ == "__main__":
    flags.DEFINE_string("data", None, "Holds the paper's mazes/ and buildings/.", required=True)
    flags.DEFINE_list("parts", ",".join(_PARTS), "What to measure.")
    app.run(main)
