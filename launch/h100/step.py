"""Counts one step of learned maze episodes under a plain `vmap`, compiled for an H100.

PYTHONPATH=.venv/cuda-compiler python -m launch.h100.step [LANES]
"""

import sys
from typing import Any

import jax

from launch.h100 import compiler, hlo
from presca_jax.navigation import generate_maze, load_checkpoint, run_episode

LANES = 4096
RELEASED = hlo.Cost(kernels=446, bytes=59_500_186_401, waits=18)
"""Recorded by this script at commit 81b3f16, for `LANES` lanes, with `RECORDED_WITH`."""
RECORDED_WITH = "0.10.2"


def lower(lanes: int = LANES) -> jax.stages.Lowered:
    estimator, robot, _ = load_checkpoint("maze")

    def episodes(worlds: Any, estimator: Any) -> Any:
        return jax.vmap(lambda world: run_episode(world, estimator, robot=robot))(worlds)

    worlds = compiler.in_lanes(generate_maze(jax.random.key(0)), lanes)
    return compiler.lower(jax.jit(episodes), worlds, estimator)


if __name__ == "__main__":
    with compiler.as_if_on_a_gpu():
        print(hlo.Module(lower(*map(int, sys.argv[1:])).compile().as_text() or "").one_turn())
