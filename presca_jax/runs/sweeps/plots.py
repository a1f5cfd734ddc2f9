"""One figure of a sweep, against the setting that has the most values."""

import collections
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from presca_jax.runs.sweeps.means import Group, Means

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#555555", "#e69f00", "#56b4e9", "#000000")
_MARKERS, _MAX_TICKS = "osD^vP*X", 30


@matplotlib.rc_context({"text.parse_math": False})
def plot(means: Means, column: str) -> Figure:
    groups = [group for group in means.groups if column in group.estimates]
    values = [
        list(dict.fromkeys(str(g.labels[n]) for g in groups)) for n in range(len(means.labels))
    ]
    across = max(range(len(values)), key=lambda n: len(values[n]))
    series = collections.defaultdict(list)
    for group in groups:
        others = zip(means.labels, group.labels, values, strict=True)
        name = ", ".join(
            f"{label}={value}"
            for label, value, all_values in others
            if label != means.labels[across] and len(all_values) > 1
        )
        series[name].append(group)
    if len(series) > len(_COLOURS):
        series = collections.defaultdict(list, {"": groups})

    figure = Figure(figsize=(5.6, 3.6), dpi=110, layout="constrained")
    axes = figure.add_subplot(xlabel=means.labels[across], title=column)
    place = _lay_axis(axes, [group.labels[across] for group in groups])
    for index, (name, members) in enumerate(series.items()):
        shift = 0 if place is None else 0.5 * ((index + 0.5) / len(series) - 0.5)
        x = [g.labels[across] if place is None else place[str(g.labels[across])] for g in members]
        is_curve = place is None and len(set(x)) == len(x)
        _draw(axes, np.add(x, shift), members, column, index, name, is_curve)
    if len(series) > 1:
        axes.legend(frameon=False, fontsize=8)
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def _lay_axis(axes: Axes, values: Sequence[Any]) -> dict[str, int] | None:
    """Each category's place, or `None` for numbers."""
    if all(type(value) in (int, float) for value in values):
        if min(values) > 0 and max(values) >= 100 * min(values):
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
        elif len(set(values)) <= 6:
            axes.set_xticks(sorted(set(values)))
        return None
    names = list(dict.fromkeys(map(str, values)))
    if len(names) <= _MAX_TICKS:
        tilt: Any = {"rotation": 20, "ha": "right"} if len("".join(names)) > 40 else {}
        axes.set_xticks(range(len(names)), [name[-32:] for name in names], **tilt)
    axes.set_xlim(-0.5, len(names) - 0.5)
    return {name: index for index, name in enumerate(names)}


def _draw(
    axes: Axes, x: np.ndarray, groups: list[Group], column: str, style: int, name: str, joined: bool
) -> None:
    order = np.argsort(x, kind="stable")
    mean, low, high = np.array([group.estimates[column][:3] for group in groups])[order].T
    colour, line = _COLOURS[style], "-" if joined else ""
    axes.plot(x[order], mean, _MARKERS[style] + line, color=colour, markersize=5, label=name)
    # One line broken by NaN draws thousands of intervals at once.
    bars = np.stack([low, high, np.full_like(low, np.nan)], axis=1).ravel()
    axes.plot(np.repeat(x[order], 3), bars, color=colour, linewidth=1.2)
