"""`presca report` for the robot's runs: costs per episode, or training curves."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from presca_jax.errors import PrescaError
from presca_jax.navigation.drawing.colours import BLUE, MUTED, ORANGE
from presca_jax.navigation.episodes.scores import BASELINE, costed
from presca_jax.runs.navigation import evaluate, train
from presca_jax.runs.workdir import Result, command_of, read_result
from presca_jax.storage import files

_LOSSES = {"comparison": "L_comp", "supervised": "L_supervised", "bounds": "L_bounds"}


def report(workdir: Path) -> list[Path]:
    command, result = command_of(workdir), read_result(workdir)
    if command == "train":
        draw = _waste if "check" in result else _curves
        name, figure, summary = "training.png", draw(result), train.summarise(result)
    elif command == "evaluate":
        name, figure, summary = "costs.png", _costs(workdir, result), evaluate.summarise(result)
    else:
        raise PrescaError(
            f"`presca {command}` has drawn its own picture, in {workdir}. A report is for the "
            "workdir of teach, train or evaluate."
        )
    picture, text = workdir / "report" / name, workdir / "report" / "summary.txt"
    with files.replacing(picture) as scratch:
        figure.savefig(scratch, dpi=120)
    files.write_text(text, summary + "\n")
    return [picture, text]


def _costs(workdir: Path, result: Result) -> Figure:
    """Each planner against the optimistic one, a point per episode."""
    planners = result["planners"]
    if not (rows := costed(evaluate.read_outcomes(workdir), planners)):
        raise PrescaError(
            f"The robot stopped in every episode of {workdir}, so there are no costs to draw. "
            "Its episodes.csv names the floors."
        )
    others = [name for name in planners if name != BASELINE]
    if BASELINE not in planners or not others:
        raise PrescaError(
            f"The report compares planners with the optimistic one, and {workdir} ran only "
            f"{', '.join(planners)}. Evaluate with --planners=learned,optimistic."
        )
    costs = {name: np.array([row[f"{name}_cost_m"] for row in rows]) for name in planners}
    arrived = {
        name: np.array([r[f"{name}_outcome"] == "reached" for r in rows]) for name in planners
    }
    limit = 1.05 * max(1.0, *(cost.max() for cost in costs.values()))
    figure = Figure(figsize=(5 * len(others), 5.2), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(others), squeeze=False)[0], others, strict=True):
        x, y, both = costs[BASELINE], costs[name], arrived[BASELINE] & arrived[name]
        axes.axline((0, 0), slope=1, color=MUTED, linewidth=1, label="equal cost")
        axes.scatter(x[both], y[both], 14, BLUE, alpha=0.55, linewidths=0, label="an episode")
        if not both.all():
            axes.scatter(x[~both], y[~both], 30, ORANGE, "x", label="a planner failed")
        axes.set(xlim=(0, limit), ylim=(0, limit), aspect=1)
        axes.set(xlabel="optimistic planner's cost (m)", ylabel=f"{name} planner's cost (m)")
        saving = planners[name]["saving"]
        axes.set_title(
            f"{name.capitalize()}: {y.mean():.2f} m against {x.mean():.2f} m"
            + ("" if saving is None else f", saving {saving:.1%}")
        )
        axes.legend(loc="upper left", frameon=False)
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _waste(result: Result) -> Figure:
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes, steps = figure.subplots(), [point["step"] for point in result["curve"]]
    for key, label, colour, dashes in (
        ("validation_wasted_m", "the network's choice", BLUE, "o-"),
        ("validation_optimistic_wasted_m", "the optimistic choice", MUTED, "x:"),
    ):
        axes.plot(steps, [each[key] for each in result["curve"]], dashes, color=colour, label=label)
    axes.set(title="Metres wasted on the floors set aside", xlabel="step", ylim=(0, None))
    axes.legend(frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def _curves(result: Result) -> Figure:
    curve = {
        name: [point[name] for point in result["curve"]]
        for name in result["curve"][0]
        if not name.startswith("validation")
    }
    figure = Figure(figsize=(10, 4), layout="constrained")
    losses, agreement = figure.subplots(1, 2)
    styles = zip(_LOSSES.items(), (BLUE, ORANGE, MUTED), ("-", "--", ":"), strict=True)
    for (name, label), colour, dashes in styles:
        losses.plot(curve["step"], curve[name], dashes, color=colour, label=label)
    losses.legend(frameon=False)
    losses.set(title="Losses on the training data", xlabel="step", ylim=(0, None))
    agreement.plot(curve["step"], 100 * np.array(curve["agreement"]), color=BLUE)
    agreement.set(title="Comparisons that favour the oracle's choice (%)", xlabel="step")
    for axes in (losses, agreement):
        axes.spines[["top", "right"]].set_visible(False)
    return figure
