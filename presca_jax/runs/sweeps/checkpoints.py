"""`presca evaluate` on every step of a training run, or on a whole sweep, is itself a sweep."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from presca_jax.errors import PrescaError
from presca_jax.runs.sweeps.plan import is_sweep, read_plan, workdir_of
from presca_jax.runs.sweeps.spec import Point, Spec, split_options
from presca_jax.runs.sweeps.table import read_rows


def names_many(settings: Mapping[str, Any]) -> bool:
    return _every_step(settings) or is_sweep(Path(str(settings.get("checkpoint", ""))))


def evaluations(settings: Mapping[str, Any]) -> Spec:
    """Each row keeps the labels of the run that it scores."""
    options, fixed = split_options({**settings, "command": "evaluate"})
    source = Path(fixed.pop("checkpoint", "maze"))
    points = _runs_of(source) if is_sweep(source) else [Point({}, {"checkpoint": str(source)})]
    if _every_step(fixed):
        del fixed["step"]
        points = [at for point in points for at in _steps_of(point)]
    return Spec(options, fixed, points, identity=str(source))


def _every_step(settings: Mapping[str, Any]) -> bool:
    return str(settings.get("step")).strip().lower() == "all"


def _runs_of(sweep: Path) -> list[Point]:
    plan = read_plan(sweep)
    if plan.command not in ("teach", "correct", "train", "intervene"):
        raise PrescaError(f"{sweep} is a sweep of {plan.command}, which leaves no checkpoints.")
    return [
        Point(
            row.run.labels,
            {"checkpoint": str(workdir_of(sweep, row.run.name))},
            None if row.status == "done" else f"Its {plan.command} run is not done. {row.error}",
        )
        for row in read_rows(sweep, plan)
    ]


def _steps_of(point: Point) -> list[Point]:
    from presca_jax.navigation.estimators.checkpoint import saved_steps

    if point.problem:
        return [point]
    steps = saved_steps(Path(point.settings["checkpoint"]))
    return [Point(point.labels | {"step": n}, point.settings | {"step": n}) for n in steps]
