"""What each part of the `floors` recipe is worth, by its first round and with one member."""

from pathlib import Path
from typing import Any

import jax
import numpy as np

from launch.floor_episodes import RECIPE
from presca_jax.navigation.learning.floors import dataset, training_run
from presca_jax.navigation.learning.floors.experience import Moment
from presca_jax.navigation.learning.floors.network import new_estimator
from presca_jax.nn.cores import on_all_cores
from presca_jax.runs.api import merge_settings
from presca_jax.runs.config import build
from presca_jax.runs.navigation.train_floors import TrainFloorsConfig, read_split

CASES: dict[str, dict[str, Any]] = {
    "unchanged": {},
    "unchanged, another seed": {"seed": 1},
    "no views, only the context": {"network.scales": 0},
    "no views beyond 13 m": {"network.scales": 2},
    "positives count twice": {"losses.positive_weight": 2.0},
    "errors also weighted by their metres": {"losses.regret_weight": 0.1},
    "half of the trips": {},
    "no schools": {},
}


def ablations(data: Path, folder: Path) -> list[dict[str, Any]]:
    """Scored on recorded decisions in the validation buildings, and in their schools alone."""

    def configured(**settings: Any) -> TrainFloorsConfig:
        settings |= {"world": data, "network.members": 1}
        return build(TrainFloorsConfig, merge_settings("train", RECIPE, settings))

    base = configured()
    (floors, aside, _), plan = read_split(base), base.plan(folder)
    trips, steps = base.schedule.trips[0], range(base.schedule.steps[0])
    seen = dataset.gather(floors, trips, (0, 0), base.robot, base.gathering, None, plan.experience)
    held = training_run.validation_data(aside, plan)

    def in_a_school(found: dataset.Experience, is_aside: bool) -> np.ndarray:
        paths = [path for path in base.paths() if any(map(path.match, base.exclude)) == is_aside]
        return np.array([path.match("school-*") for path in paths] + [False])[found.floor]

    subsets = {"half of the trips": seen.trip % 4 < 2, "no schools": ~in_a_school(seen, False)}
    schools = Moment._make(part[in_a_school(held, True)] for part in held.moments)

    def row(case: str) -> dict[str, Any]:
        config, moments = configured(**CASES[case]), seen.moments
        moments = Moment._make(x[subsets[case]] for x in moments) if case in subsets else moments
        descent = training_run.Descent(config.plan(folder), folder / "ablations" / case, schools)
        fresh = new_estimator(config.network, jax.random.key(config.seed))
        trained = descent.round(fresh, moments, steps)
        everywhere, there = (
            training_run.mean_scores(trained, some, base.losses) for some in (held.moments, schools)
        )
        return {
            "Recipe": case,
            "Cross entropy of P": f"{everywhere['supervised']:.3f}",
            "Waste a choice": "{wasted_m:.2f} m of {optimistic_wasted_m:.2f}".format(**everywhere),
            "In schools": "{supervised:.3f}; {wasted_m:.2f} m".format(**there),
        }

    return list(on_all_cores(row, list(CASES)))
