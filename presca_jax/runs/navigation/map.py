"""`presca map`: what a map file holds, and a preview from which to pick a start and a goal."""

from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from matplotlib.figure import Figure

from presca_jax.errors import PrescaError
from presca_jax.navigation.drawing.colours import BLUE, ORANGE, colour_cells
from presca_jax.navigation.episodes.episode import Radius
from presca_jax.navigation.maps.grid_map import GridMap
from presca_jax.navigation.maps.map_files import read_map
from presca_jax.navigation.maps.world import RADIUS_M, max_pooled
from presca_jax.runs.config import Config
from presca_jax.runs.navigation.task import map_inputs
from presca_jax.runs.workdir import Job, Result
from presca_jax.storage.files import replacing

_PREVIEW_CELLS = 2000


class MapConfig(Config, frozen=True, kw_only=True):
    map: str
    radius_m: Radius = RADIUS_M
    resolution: Annotated[float, msgspec.Meta(gt=0)] | None = None


def describe_map(config: MapConfig, workdir: Path) -> Result:
    grid = read_map(config.map, config.resolution, config.radius_m)
    warnings, example = list(grid.warnings), None
    try:
        example = grid.task or grid.sample_indoors(np.random.default_rng(config.seed))
    except PrescaError as error:
        warnings.append(str(error))
    with replacing(workdir / "map.png") as scratch:
        _preview(grid, example).savefig(scratch, bbox_inches="tight")
    rows, cols = grid.cells.shape
    return grid.counts() | {
        "graded": grid.graded,
        "rows": rows,
        "columns": cols,
        "resolution": grid.resolution,
        "origin": list(grid.origin),
        "example": example and dict(zip(("start", "goal"), example, strict=True)),
        "preview": "map.png",
        "warnings": warnings,
    }


def _preview(grid: GridMap, example: tuple[tuple[int, int], ...] | None) -> Figure:
    rows, cols = grid.cells.shape
    figure = Figure(figsize=(9, 9), dpi=120)
    axes = figure.add_subplot(xlabel="column", ylabel="row")
    # Shrinking by the greatest material keeps thin walls visible.
    cells = max_pooled(grid.cells, -(-max(rows, cols) // _PREVIEW_CELLS))
    axes.imshow(colour_cells(cells), extent=(-0.5, cols - 0.5, rows - 0.5, -0.5))
    axes.grid(color=BLUE, alpha=0.25, linewidth=0.6)
    axes.locator_params(nbins=12, integer=True)
    title = f"{Path(grid.name).name}: white is free, dark is occupied, grey is unknown"
    axes.set_title(title, parse_math=False, pad=12)
    if grid.origin[2] == 0:
        size, (x, y) = grid.resolution, grid.to_metres(np.zeros(2))
        across = (lambda col: x + col * size, lambda metres: (metres - x) / size)
        down = (lambda row: y - row * size, lambda metres: (y - metres) / size)
        axes.secondary_xaxis("top", functions=across).set_xlabel("x (m), for --frame=world")
        axes.secondary_yaxis("right", functions=down).set_ylabel("y (m)")
    for name, (row, col) in zip(("start", "goal"), example or (), strict=False):
        axes.plot(col, row, "o", color=ORANGE, markeredgecolor="white")
        box = {"boxstyle": "round", "facecolor": "white", "edgecolor": ORANGE}
        axes.annotate(
            f"{name} {row},{col}", (col, row), (8, 8), textcoords="offset points", bbox=box
        )
    return figure


def summarise(result: Result) -> str:
    lines = [
        f"{result['rows']:,} rows by {result['columns']:,} columns of {result['resolution']:g} m: "
        f"{result['free']:,} free, {result['occupied']:,} occupied, {result['unknown']:,} unknown. "
        f"See {result['preview']}."
    ]
    if graded := result.get("graded"):
        lines.append(
            f"Of the unknown cells, {graded:,} have a cost from 0 to 100, and can be crossed."
        )
    if example := result["example"]:
        flags = " ".join(f"--{name}={row},{col}" for name, (row, col) in example.items())
        lines.append(f"A task that the robot can do: {flags}")
    return "\n".join(lines + [f"Warning: {note}" for note in result["warnings"]])


JOB = Job("map", MapConfig, describe_map, summarise, lambda config: map_inputs(config.map))
