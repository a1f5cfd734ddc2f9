"""Backup policies: linear in the numbers of a state, so that they can brake, balance or go back."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from presca_jax.envs.protocol import Environment, State, action_bounds, is_key, traceable

_SMALL_LEAF, _MAX_NUMBERS = 32, 64


class Backup(NamedTuple):
    """Its output is a continuous action in half-ranges, or a score for each discrete one."""

    weights: Float[Array, "*backups actions numbers"]
    bias: Float[Array, "*backups last_actions actions"]
    """By the last discrete action. For continuous ones there is a single row."""

    def __call__(self, env: Environment, state: State, last_action: Array) -> Array:
        output = (self.weights * numbers_of(state)[None]).sum(axis=-1)
        if not (bounds := action_bounds(env)):
            return (output + self.bias[last_action]).argmax()
        return bounds[0] + (bounds[1] - bounds[0]) * ((output + self.bias[0]).clip(-1, 1) + 1) / 2


def numbers_of(state: State) -> Float[Array, " numbers"]:
    """Large arrays, such as a map, are left out. No field is read for its meaning."""
    small = (x for x in jax.tree.leaves(state) if not is_key(x) and jnp.size(x) <= _SMALL_LEAF)
    parts = [jnp.ravel(x).astype(jnp.float32) for x in small]
    return jnp.concatenate([jnp.zeros(0), *parts])[:_MAX_NUMBERS]


def constant_backups(env: Environment) -> Backup:
    """Each discrete action; or the middle of the range, and each component at either bound."""
    count = len(env.action_names)
    size = _first_numbers.eval_shape(traceable(env)).size
    each = np.eye(count, dtype=np.float32)[:, None]
    is_continuous = hasattr(env, "action_bounds")
    bias = np.concatenate([0 * each[:1], -each, each]) if is_continuous else each.repeat(count, 1)
    return Backup(np.zeros((len(bias), count, size), np.float32), bias)  # type: ignore[arg-type]


@jax.jit
def _first_numbers(env: Environment) -> Float[Array, " numbers"]:
    return numbers_of(env.reset(jax.random.key(0)))


def mutated(
    random: np.random.Generator, parents: Backup, count: int, numbers: Float[np.ndarray, "n size"]
) -> Backup:
    """Each changes a few of its parent's weights, in steps that suit these states' numbers."""
    rows = random.integers(len(parents.bias), size=count)
    weights, bias = np.asarray(parents.weights)[rows], np.asarray(parents.bias)[rows]
    mean, spread = numbers.mean(axis=0), numbers.std(axis=0)
    is_varied = spread > 1e-6 * np.abs(mean)
    size = 10 ** random.uniform(-0.5, 1, (count, 1, 1))
    share = random.uniform(1, 4, (count, 1, 1)) / max(len(weights[0]) * is_varied.sum(), 1)
    is_changed = (random.random(weights.shape) < share) & is_varied
    change = is_changed * size * random.normal(size=weights.shape) / np.where(is_varied, spread, 1)
    # A number that varies about zero, as a speed does, keeps its zero. Others are centred.
    shift = -change @ np.where(np.abs(mean) > spread, mean, 0)
    jolt = (random.random((count, 1, 1)) < 0.3) * random.normal(size=bias.shape)
    return Backup(np.float32(weights + change), np.float32(bias + shift[:, None] + jolt))  # type: ignore[arg-type]
