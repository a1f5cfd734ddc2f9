"""`floors` in buildings that it has never seen, beside the optimistic planner and a tuned rival.

python -m launch.floors --data=DATA [--parts=test,paper,ros] [--checkpoint=DIR]
python -m launch.floors --data=DATA --parts=rival,validation,outdoors

The second line reads no test set: choose among designs with it. DATA holds floors/, buildings/
and ros/.
"""

import collections
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags

import presca_jax
from launch import floor_episodes, tables
from presca_jax.navigation.episodes.scores import ratio_p95, saving, saving_interval
from presca_jax.navigation.maps.episode_files import read_episodes
from presca_jax.runs.navigation.outcomes import read_outcomes

FACTORS = (2.0, 4.0, 8.0)
_PLANNERS = ("learned", "weighted", "optimistic", "oracle")
Table = list[dict[str, Any]]


def costs(listing: Path, folder: Path, planner: str, **settings: Any) -> np.ndarray:
    """Each episode's cost. One that misses its goal stops the experiment."""
    name = "-".join(map(str, (planner, *settings.values())))
    if planner == "learned":
        settings["checkpoint"] = flags.FLAGS.checkpoint
        name = Path(flags.FLAGS.checkpoint).name
    settings.setdefault("checkpoint", "floors")
    settings |= {"episodes": listing, "planners": [planner]}
    run = presca_jax.run("evaluate", workdir=folder / name, **settings)
    if run.result["planners"][planner]["reached"] < 1:
        raise presca_jax.PrescaError(f"Some goals were not reached: see {run.workdir}.")
    return np.array([row[f"{planner}_cost_m"] for row in read_outcomes(run.workdir)])


def compare(listing: Path, folder: Path, planners: Sequence[str] = _PLANNERS) -> Table:
    """A row for all episodes, and one for each family."""
    found = {planner: costs(listing, folder, planner) for planner in planners}
    groups = collections.defaultdict(list, {"all": list(range(len(found["learned"])))})
    for number, row in enumerate(read_episodes(listing)):
        if "family" in row.cells:
            groups[row.cells["family"]].append(number)
    return [_row(name, {k: v[rows] for k, v in found.items()}) for name, rows in groups.items()]


def _row(name: str, found: dict[str, np.ndarray]) -> dict[str, Any]:
    learned, baseline = found["learned"], found["optimistic"]
    row = {
        "Episodes": f"{name} ({len(learned)})",
        "Optimistic": f"{baseline.mean():.2f} m",
        "floors": f"{learned.mean():.2f} m",
        "Saving": _saving(learned, baseline),
        "Ratio, p95": f"{ratio_p95(learned, baseline):.2f}",
    }
    if "weighted" in found:
        row["Weighted saves"] = f"{saving(found['weighted'], baseline):.1%}"
        row["Saving over weighted"] = _saving(learned, found["weighted"])
    if "oracle" in found:
        row["Oracle saves"] = f"{saving(found['oracle'], baseline):.1%}"
    return row


def _saving(cost: np.ndarray, baseline: np.ndarray) -> str:
    low, high = saving_interval(cost, baseline, seed=0) or (np.nan, np.nan)
    return f"{saving(cost, baseline):.1%} ({low:.1%} to {high:.1%})"


def rival(data: Path, folder: Path) -> Table:
    listing = floor_episodes.validation(data, folder := folder / "validation")
    found = {factor: costs(listing, folder, "weighted", unknown_cost=factor) for factor in FACTORS}
    return [{"unknown_cost": k, "Mean cost": f"{cost.mean():.2f} m"} for k, cost in found.items()]


def validation(data: Path, folder: Path) -> Table:
    return compare(floor_episodes.validation(data, folder / "validation"), folder / "validation")


def outdoors(data: Path, folder: Path) -> Table:
    listing = floor_episodes.validation(data, folder := folder / "outdoors", outdoors=True)
    return compare(listing, folder, ("learned", "optimistic"))


def test(data: Path, folder: Path) -> Table:
    return compare(data / "floors" / "test" / "episodes.csv", folder / "test")


def paper(data: Path, folder: Path) -> Table:
    return compare(data / "buildings" / "episodes.csv", folder / "paper", ("learned", "optimistic"))


def ros(data: Path, folder: Path) -> Table:
    return compare(floor_episodes.ros(data, folder / "ros"), folder / "ros", _PLANNERS[:3])


PARTS: dict[str, Callable[[Path, Path], Table]] = {
    part.__name__: part for part in (rival, validation, outdoors, test, paper, ros)
}


def main(_: Sequence[str]) -> None:
    tables.print_parts(PARTS, "floors")


if __name__ == "__main__":
    flags.DEFINE_string("data", None, "The folder of other people's maps.", required=True)
    flags.DEFINE_string("checkpoint", "floors", "The candidate to score.")
    flags.DEFINE_list("parts", "test,paper,ros", "What to measure.")
    app.run(main)
