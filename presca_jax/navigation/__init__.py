"""A robot that crosses unexplored maps by reasoning about frontiers."""

from typing import TYPE_CHECKING

from presca_jax.lazy import on_first_use

if TYPE_CHECKING:
    from presca_jax.navigation.episodes.episode import RobotConfig
    from presca_jax.navigation.episodes.single import run_episode
    from presca_jax.navigation.estimators.checkpoint import (
        Checkpoint,
        load_checkpoint,
        register_estimator,
        save_checkpoint,
    )
    from presca_jax.navigation.maps.map_files import read_map
    from presca_jax.navigation.maps.maze import generate_maze
    from presca_jax.navigation.onboard.camera import Camera
    from presca_jax.navigation.planning.estimator import Estimator, EstimatorConfig
    from presca_jax.navigation.planning.ordering import Distances, expected_costs
    from presca_jax.navigation.sim.panorama import render_panorama
    from presca_jax.robot.navigator import Navigator

__all__ = [
    "Camera",
    "Checkpoint",
    "Distances",
    "Estimator",
    "EstimatorConfig",
    "Navigator",
    "RobotConfig",
    "expected_costs",
    "generate_maze",
    "load_checkpoint",
    "read_map",
    "register_estimator",
    "render_panorama",
    "run_episode",
    "save_checkpoint",
]

__getattr__, __dir__ = on_first_use(
    __name__,
    {
        "navigation.episodes.episode": "RobotConfig",
        "navigation.episodes.single": "run_episode",
        "navigation.estimators.checkpoint": "Checkpoint load_checkpoint register_estimator "
        "save_checkpoint",
        "navigation.maps.map_files": "read_map",
        "navigation.maps.maze": "generate_maze",
        "navigation.onboard.camera": "Camera",
        "navigation.planning.estimator": "Estimator EstimatorConfig",
        "navigation.planning.ordering": "Distances expected_costs",
        "navigation.sim.panorama": "render_panorama",
        "robot.navigator": "Navigator",
    },
)
