"""A picture of a causal graph."""

from typing import Any

import numpy as np

STYLES = {True: ("certain", "#0072b2", "-"), False: ("likely", "#d55e00", "--")}


def draw_causes(edges: list[list[str]], certain: list[list[str]]) -> Any:
    """On a circle, which suits cycles as well as chains."""
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    names = list(dict.fromkeys(name for edge in edges for name in edge))
    figure = Figure(figsize=np.array([1.2, 1]) * max(6, 0.42 * len(names)), layout="constrained")
    axes = figure.add_subplot(xlim=(-1.35, 1.35), ylim=(-1.12, 1.12))
    axes.set_axis_off()
    angles = dict(zip(names, np.linspace(0, 2 * np.pi, len(names), endpoint=False), strict=True))
    box = {"boxstyle": "round", "facecolor": "#f3f4f6", "edgecolor": "#55555d"}
    labels = {
        name: axes.text(
            np.sin(at), np.cos(at), name, ha="center", va="center", bbox=box, parse_math=False
        )
        for name, at in angles.items()
    }
    for cause, effect in edges:
        _, colour, dashes = STYLES[[cause, effect] in certain]
        arrow = {
            "arrowstyle": "-|>",
            "color": colour,
            "linestyle": dashes,
            "connectionstyle": "arc3,rad=0.1",
        }
        ends = {"patchA": labels[cause].get_bbox_patch(), "patchB": labels[effect].get_bbox_patch()}
        axes.annotate(
            "", labels[effect].get_position(), labels[cause].get_position(), arrowprops=arrow | ends
        )
    keys = [
        Line2D([], [], label=f"{word} cause", color=c, ls=ls) for word, c, ls in STYLES.values()
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=2, frameon=False)
    return figure
