"""Trains through all, 4 and 0 properties, and prints each planner's cost beside the paper's.

python -m launch.maze_table [--episodes=DATA/mazes/episodes.csv]
"""

from collections.abc import Sequence
from pathlib import Path

from absl import app, flags

from launch import planners, tables

_EPISODES = flags.DEFINE_string("episodes", None, "A list of episodes; else 500 generated mazes.")


def main(_: Sequence[str]) -> None:
    episodes = Path(_EPISODES.value) if _EPISODES.value else 500
    print(planners.maze_table(Path(tables.WORKDIR.value), episodes))


if __name__ == "__main__":
    app.run(main)
