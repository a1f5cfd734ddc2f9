"""`presca causes`: the causal graph of a PDDL domain, listed and drawn."""

from pathlib import Path
from typing import Any

import numpy as np

from presca_jax.concepts import pddl
from presca_jax.envs import minecraft
from presca_jax.runs.config import Config
from presca_jax.runs.workdir import Job, Result
from presca_jax.storage.files import read_text, replacing

_MAX_DRAWN = 80
_STYLES = {True: ("certain", "#0072b2", "-"), False: ("likely", "#d55e00", "--")}


class CausesConfig(Config, frozen=True, kw_only=True):
    pddl: str


def read_domain(name: str) -> dict[str, pddl.Needs]:
    """A file. Where none is called `minecraft.pddl`, that names the shipped domain."""
    is_shipped = name.lower() == "minecraft.pddl" and not Path(name).exists()
    path = Path(minecraft.__file__).with_name("domain.pddl") if is_shipped else Path(name)
    return pddl.read_domain(read_text(path), name)


def causes(config: CausesConfig, workdir: Path) -> Result:
    domain = read_domain(config.pddl)
    edges = sorted([cause, effect] for effect in domain for cause in domain[effect].mentioned)
    certain = [[cause, effect] for cause, effect in edges if cause in domain[effect].required]
    is_drawn = 0 < len({name for edge in edges for name in edge}) <= _MAX_DRAWN
    if is_drawn:
        with replacing(workdir / "causes.png") as scratch:
            _draw(edges, certain).savefig(scratch, dpi=110)
    return {"edges": edges, "certain": certain, "picture": "causes.png" if is_drawn else None}


def _draw(edges: list[list[str]], certain: list[list[str]]) -> Any:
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
        _, colour, dashes = _STYLES[[cause, effect] in certain]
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
        Line2D([], [], label=f"{word} cause", color=c, ls=ls) for word, c, ls in _STYLES.values()
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=2, frameon=False)
    return figure


def summarise(result: Result) -> str:
    certain = set(map(tuple, result["certain"]))
    lines = [f"{a} -> {b} ({_STYLES[(a, b) in certain][0]})" for a, b in result["edges"]]
    return "\n".join([*lines, f"{len(lines)} causal links."])


JOB = Job("causes", CausesConfig, causes, summarise, inputs=lambda config: {"pddl": config.pddl})
