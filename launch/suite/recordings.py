"""Random play in the suite's environments, recorded once, so that every method sees the same."""

import importlib
from pathlib import Path
from typing import Any

import jax
import numpy as np

from presca_jax import envs
from presca_jax.concepts.sources.explorer import concepts_of, frames_of
from presca_jax.storage.files import replacing

FRESH = 1000
"""The seed of the episodes on which concepts are scored."""
_LANES, _STEPS, _TIME_LIMIT = 10, 500, 250


def make(name: str) -> Any:
    homes = "compiled", "hosted", "drawn"
    modules = (importlib.import_module(f"launch.suite.{each}") for each in homes)
    return next(getattr(module, name) for module in modules if hasattr(module, name))()


def recorded(folder: Path, name: str, seeds: list[int]) -> list[Path]:
    paths, env = [folder / f"{name}-{seed}.npz" for seed in seeds], None
    for seed, path in zip(seeds, paths, strict=True):
        if not path.exists():
            env = env or make(name)
            with replacing(path) as scratch:
                np.savez_compressed(scratch, **record(env, seed))
    return paths


def record(env: Any, seed: int) -> dict[str, Any]:
    """In the format of `learn --frames`. An episode's last frame is kept, with an unused action."""
    moves = envs.random_rollouts(
        env, jax.random.key(seed), lanes=_LANES, steps=_STEPS, time_limit=_TIME_LIMIT
    )
    moves = jax.tree.map(lambda leaf: jax.lax.collapse(leaf.swapaxes(0, 1), 0, 2), moves)
    ended = np.array(moves.done | moves.truncated)
    ended[_STEPS - 1 :: _STEPS] = True
    steps, ends = np.arange(len(ended)), np.flatnonzero(ended)
    order = np.argsort(np.append(steps, ends), kind="stable")

    def in_order(before: Any, after: Any) -> Any:
        return jax.numpy.concatenate([before, after[ends]])[order]

    states = jax.tree.map(in_order, moves.state, moves.next_state)
    return {
        "frames": frames_of(env, states),
        "actions": in_order(moves.action, moves.action),
        "is_first": np.roll(order >= len(ended), 1),
        **{f"concepts/{name}": holds for name, holds in concepts_of(env, states).items()},
    }
