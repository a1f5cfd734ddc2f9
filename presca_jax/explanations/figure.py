"""An explanation as one picture: the map and both plans, the beliefs, and what they rest on."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from presca_jax.explanations.answer import Explanation
from presca_jax.explanations.detour import Detour
from presca_jax.explanations.grammar import show
from presca_jax.explanations.heat_maps import LOWERS, RAISES
from presca_jax.explanations.question import PROPERTIES, replay
from presca_jax.navigation.drawing import plots
from presca_jax.navigation.drawing.colours import BLUE, FRONTIER, INK, MUTED, ORANGE
from presca_jax.navigation.situation import Situation, known_route

_WIDTH = 13.0  # every length here is in inches
_MAP_HEIGHT, _VIEW_GAP = 5.0, 0.37
_HEADINGS = (
    "Subgoal",
    "Chance that it\nleads to the goal",
    "If it does: cost\nto the goal",
    "If it does not:\ncost of finding out",
    "Expected trip,\nstarting there",
)
_NO_HEAT = "No attribution is shown, since\nit failed a deletion test."
_CHANGED = "#FFF1B8"


def draw_explanation(
    situation: Situation,
    explanation: Explanation,
    pictures: Sequence[tuple[np.ndarray, np.ndarray | None]],
) -> Figure:
    """For each subgoal, `pictures` has its view, and any attribution of its probability."""
    is_map = situation.views.is_of_the_map
    tall = 1.5 if is_map else 0.75
    question = explanation.question
    colours = {question.chosen: BLUE, question.queried: ORANGE}
    answer = textwrap.wrap(f"“{explanation.text}”", 128)
    map_top = 0.85 + 0.27 * len(answer)
    views_top = map_top + _MAP_HEIGHT + 1.45
    height = views_top + (tall + _VIEW_GAP) * -(-question.subgoal_count // 2)
    figure = Figure(figsize=(_WIDTH, height), dpi=100)

    def place(left: float, top: float, width: float, tall: float) -> Axes:
        axes = figure.add_axes(
            (left / _WIDTH, 1 - (top + tall) / height, width / _WIDTH, tall / height)
        )
        axes.set_axis_off()
        return axes

    def write(top: float, text: str, **style: object) -> None:
        figure.text(0.3 / _WIDTH, 1 - top / height, text, va="top", **style)  # type: ignore[arg-type]

    title = f"Why Subgoal {question.chosen}, and not Subgoal {question.queried}?"
    write(0.2, title, size=19, weight="bold")
    write(0.68, "\n".join(answer), size=12.5, linespacing=1.4)
    _draw_plans(place(0.3, map_top, 5.7, _MAP_HEIGHT), situation, explanation, colours)
    _draw_table(place(6.2, map_top, 6.5, _MAP_HEIGHT), explanation, colours)

    write(
        views_top - 0.5,
        "The map around each subgoal, 13 m and 51 m across"
        if is_map
        else "What the robot saw, with each subgoal in the middle",
        size=13,
        weight="bold",
    )
    figure.legend(
        handles=[
            Patch(color=RAISES, label="pixels that raised the chance"),
            Patch(color=LOWERS, label="pixels that lowered it"),
        ],
        loc="upper right",
        bbox_to_anchor=(0.985, 1 - (views_top - 0.58) / height),
        ncols=2,
        frameon=False,
    )
    for subgoal, (image, heat) in enumerate(pictures):
        left, top = 0.3 + 6.3 * (subgoal % 2), views_top + 0.2 + (tall + _VIEW_GAP) * (subgoal // 2)
        view = place(left, top, 3.0, tall)
        view.imshow(image)
        label = f"Subgoal {subgoal}: {question.beliefs[subgoal, 0]:.0%}"
        view.set_title(
            label, loc="left", size=10.5, pad=4, weight="bold", color=colours.get(subgoal, INK)
        )
        beside = place(left + 3.06, top, 3.0, tall)
        if heat is None:
            beside.text(0.04, 0.5, _NO_HEAT, va="center", size=9.5, color=MUTED)
        else:
            beside.imshow(heat)
    return figure


def _draw_plans(
    axes: Axes, situation: Situation, explanation: Explanation, colours: dict[int, str]
) -> None:
    plots.draw_situation(axes, situation, colours)
    plots.zoom_to_known(axes, situation)
    entries = []
    styles = zip(explanation.plans, ("the robot's plan", "your way"), ("-", "--"), strict=True)
    for layer, (order, name, dashes) in enumerate(styles):
        colour, (first, second) = colours[order[0]], situation.gates[order[:2]]
        route = known_route(situation.revealed, situation.path[-1], first)
        axes.plot(*route[:, ::-1].T, dashes, color=colour, linewidth=3.6 - layer, zorder=4)
        fallback = known_route(situation.revealed, first, second)
        axes.plot(*fallback[:, ::-1].T, ":", color=colour, linewidth=1.5, zorder=3)
        steps = ", then ".join(map(str, order[:3])) + ", …" * (len(order) > 3)
        entries.append(Line2D([], [], ls=dashes, color=colour, lw=3, label=f"{name}: {steps}"))
    entries.append(Line2D([], [], ls=":", color=INK, label="next, after a dead end"))
    entries.append(Line2D([], [], color=MUTED, label="travelled so far"))
    for subgoal in range(situation.subgoal_count):
        plots.label_subgoal(axes, situation, subgoal, str(subgoal), colours.get(subgoal, FRONTIER))
    box = axes.get_position(original=True)
    axes.figure.legend(
        handles=entries + plots.legend_entries(situation),
        loc="upper center",
        bbox_to_anchor=(0.5, box.y0),
        ncols=4,
        frameon=False,
        fontsize=10.5,
    )


def _draw_table(axes: Axes, explanation: Explanation, colours: dict[int, str]) -> None:
    question = explanation.question
    trips = replay(question, np.stack([question.beliefs, explanation.after]))
    is_flipped = bool(explanation.changes)  # the tick marks the least, where rounding hides it
    names, centres = (*PROPERTIES, "trip_m"), (0.055, 0.22, 0.44, 0.665, 0.89)
    axes.text(
        0,
        0.99,
        "What it believes → what it would have to believe",
        size=13,
        weight="bold",
        va="top",
    )
    for heading, x in zip(_HEADINGS, centres, strict=True):
        axes.text(x, 0.865, heading, ha="center", va="center", size=10, color=MUTED)
    axes.axhline(0.81, color=MUTED, linewidth=0.8)
    pitch = min(0.085, 0.78 / question.subgoal_count)
    for subgoal in range(question.subgoal_count):
        y = 0.81 - pitch * (subgoal + 0.6)
        tag = {"boxstyle": "round,pad=0.25", "fc": colours.get(subgoal, FRONTIER), "ec": "none"}
        axes.text(
            centres[0],
            y,
            str(subgoal),
            ha="center",
            va="center",
            color="white",
            weight="bold",
            bbox=tag,
        )
        before = (*question.beliefs[subgoal], trips[0, subgoal])
        after = (*explanation.after[subgoal], trips[1, subgoal])
        for name, x, old, new in zip(names, centres[1:], before, after, strict=True):
            text, moved = show(name, old), show(name, old) != show(name, new)
            if moved:
                text = f"{text.removesuffix(' m')} → {show(name, new)}"
            text += " ✓" * (name == "trip_m" and subgoal == question.queried and is_flipped)
            stated = moved and name in PROPERTIES
            mark = {"boxstyle": "round,pad=0.3", "fc": _CHANGED if stated else "none", "ec": "none"}
            weight = "bold" if stated else "normal"
            axes.text(x, y, text, ha="center", va="center", size=10.5, weight=weight, bbox=mark)
    axes.set(xlim=(0, 1), ylim=(0, 1))


def draw_detour(situation: Situation, detour: Detour) -> Figure:
    """The robot's way and the one that it would have taken, over the floor that it has marked."""
    figure = Figure(figsize=(9, 8), dpi=100, layout="constrained")
    figure.suptitle("\n".join(textwrap.wrap(f"“{detour.text}”", 86)), size=13, parse_math=False)
    axes = figure.add_subplot()
    colours = {detour.queried: ORANGE, detour.chosen: BLUE}
    plots.draw_situation(axes, situation, {k: v for k, v in colours.items() if k >= 0})
    plots.zoom_to_known(axes, situation)
    axes.plot(*detour.route[:, ::-1].T, color=BLUE, linewidth=3.6, label="its way")
    axes.plot(*detour.other_route[:, ::-1].T, "--", color=ORANGE, lw=2.6, label="without your wish")
    for subgoal in range(situation.subgoal_count):
        plots.label_subgoal(axes, situation, subgoal, str(subgoal), colours.get(subgoal, FRONTIER))
    if detour.queried == situation.subgoal_count:
        plots.label_place(axes, situation, detour.other_route[-1], str(detour.queried), ORANGE)
    handles = axes.get_legend_handles_labels()[0] + plots.legend_entries(situation)
    figure.legend(handles=handles, loc="outside lower center", ncols=4, frameon=False)
    return figure
