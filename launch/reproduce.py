"""Reproduces both papers: PRESCA's Table 1, and the navigation tables with their explanations.

python -m launch.reproduce [--quick] [--data=DATA] [--executor=slurm]

Without DATA, the mazes are generated ones and the buildings are left out.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from absl import app, flags

from launch import buildings, corrections, explanations, planners, table1, tables
from presca_jax.storage.files import write_text

_QUICK = flags.DEFINE_bool("quick", False, "One seed, short trainings and 60 generated mazes.")
_DATA = flags.DEFINE_string("data", None, "The folder of the paper's mazes/ and buildings/.")


def _quick(folder: Path) -> Iterator[tuple[str, str]]:
    yield "Table 1, one seed", table1.table(seeds=1)
    short = {"data.episodes": 150, "recipe.steps": 600}
    yield "Guided Maze, short training", planners.maze_table(folder, 60, **short)
    parts = [{"part": "answers", "count": 40}, {"part": "attribution", "count": 40}]
    yield "Explanations, 40 questions", explanations.table(cases=parts)


def _full(folder: Path, data: Path | None) -> Iterator[tuple[str, str]]:
    yield "Table 1", table1.table()
    yield "Guided Maze", planners.maze_table(folder, data / "mazes/episodes.csv" if data else 500)
    yield "Explanations", explanations.table()
    if data:
        yield "Buildings", tables.markdown(buildings.shipped(data, folder))
        yield "Interventions in buildings", tables.markdown(corrections.worst(data, folder))


def main(_: Sequence[str]) -> None:
    if _QUICK.value:
        flags.FLAGS.workdir += "-quick"
    folder, sections = Path(tables.WORKDIR.value), []
    data = Path(_DATA.value) if _DATA.value else None
    for title, table in _quick(folder) if _QUICK.value else _full(folder, data):
        sections.append(f"## {title}\n\n{table}\n")
        print(sections[-1], flush=True)
        write_text(folder / "tables.md", "\n".join(sections))


if __name__ == "__main__":
    app.run(main)
