"""A robot that crosses unexplored maps by reasoning about frontiers."""

from presca_jax.navigation.episodes.episode import RobotConfig
from presca_jax.navigation.episodes.windows import run_episode
from presca_jax.navigation.learning.checkpoint import (
    Checkpoint,
    load_checkpoint,
    register_estimator,
    save_checkpoint,
)
from presca_jax.navigation.maps.map_files import read_map
from presca_jax.navigation.maps.maze import generate_maze
from presca_jax.navigation.onboard import choose_subgoal
from presca_jax.navigation.planning.estimator import Estimator, EstimatorConfig
from presca_jax.navigation.planning.ordering import Distances, expected_costs
from presca_jax.navigation.sim.panorama import render_panorama

__all__ = [
    "Checkpoint",
    "Distances",
    "Estimator",
    "EstimatorConfig",
    "RobotConfig",
    "choose_subgoal",
    "expected_costs",
    "generate_maze",
    "load_checkpoint",
    "read_map",
    "register_estimator",
    "render_panorama",
    "run_episode",
    "save_checkpoint",
]
