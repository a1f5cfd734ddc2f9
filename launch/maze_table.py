"""Trains through all, 4 and 0 properties, and prints each planner's cost beside the paper's.

python -m launch.maze_table [--episodes=DATA/mazes/episodes.csv]
"""

from collections.abc import Sequence
from pathlib import Path

from absl import app, flags

from launch import planners, tables


def maze_table(folder: Path, episodes: Path | None, **settings: object) -> str:
    checkpoints = {"maze": "maze", **planners.train_all("maze_table", folder, **settings)}
    return tables.markdown(planners.cost_table(checkpoints, "maze", episodes, folder / "mazes"))


def main(_: Sequence[str]) -> None:
    episodes = flags.FLAGS.episodes
    print(maze_table(Path(tables.WORKDIR.value), episodes and Path(episodes)))


if __name__ == "__main__":
    flags.DEFINE_string("episodes", None, "A list of episodes; else 500 generated mazes.")
    app.run(main)
