"""A robot that crosses unexplored maps by reasoning about frontiers."""

import importlib
from typing import TYPE_CHECKING, Any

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

if TYPE_CHECKING:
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


def __getattr__(name: str) -> Any:
    """`Navigator` explains itself, so it lives above `explanations`, and is found on first use."""
    if name != "Navigator":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module("presca_jax.robot.navigator").Navigator
