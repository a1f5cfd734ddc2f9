"""A robot that crosses unexplored maps by reasoning about frontiers."""

from presca_jax.navigation.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from presca_jax.navigation.episode import RobotConfig, run_episode
from presca_jax.navigation.map_files import read_map
from presca_jax.navigation.maze import generate_maze
from presca_jax.navigation.onboard import choose_subgoal
from presca_jax.navigation.ordering import Distances, expected_costs
from presca_jax.navigation.panorama import render_panorama

__all__ = [
    "Checkpoint",
    "Distances",
    "RobotConfig",
    "choose_subgoal",
    "expected_costs",
    "generate_maze",
    "load_checkpoint",
    "read_map",
    "render_panorama",
    "run_episode",
    "save_checkpoint",
]
