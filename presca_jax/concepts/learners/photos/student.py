"""A small network that copies a region's masks, quickly enough to run inside a rollout."""

import functools
from collections.abc import Callable
from typing import Any

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray, UInt8

from presca_jax.nn import convolutions
from presca_jax.nn.accelerator import full_precision
from presca_jax.nn.update import TrainState, update

SIZE, _PATCH_PX, _WIDTH = (48, 64), 4, 32
CELLS = (SIZE[0] // _PATCH_PX, SIZE[1] // _PATCH_PX)
_BATCH, _LEARNING_RATE, _MOST_ZOOM = 16, 6e-3, 1.25


class Student(nn.Module):
    """Gives the logit of the share of each cell that the region covers."""

    @nn.compact
    def __call__(self, images: Float[Array, "batch 48 64 3"]) -> Float[Array, "batch 12 16"]:
        chex.assert_shape(images, (None, *SIZE, 3))
        count, (rows, columns) = len(images), CELLS
        x = (images / 64 - 2).reshape(count, rows, _PATCH_PX, columns, -1).swapaxes(2, 3)
        height = jnp.broadcast_to(jnp.linspace(-1, 1, rows)[:, None, None], (count, *CELLS, 1))
        x = nn.relu(nn.Dense(_WIDTH)(jnp.concatenate([x.reshape(count, *CELLS, -1), height], -1)))
        product = convolutions.for_training(convolutions.by_matmul)
        for _ in range(2):
            x += nn.relu(nn.Conv(_WIDTH, (3, 3), conv_general_dilated=product)(x))
        return nn.Dense(1)(x)[..., 0]


@full_precision()
def cover(params: Any, frame: UInt8[Array, "h w 3"]) -> Float[Array, "12 16"]:
    image = jax.image.resize(frame.astype(jnp.float32), (*SIZE, 3), "linear")
    logits: Any = Student().apply({"params": params}, image[None])
    return jax.nn.sigmoid(logits[0])


def train_student(
    key: PRNGKeyArray,
    frames: UInt8[np.ndarray, "frames h w 3"],
    masks: Float[np.ndarray, "frames 48 64"],
    cell_weights: Float[np.ndarray, "12 16"],
    steps: int,
    on_step: Callable[[], None],
) -> Any:
    """Frames are flipped, zoomed and relit, since each mask costs a pass of the backbone."""
    variables = Student().init(key, jnp.zeros((1, *SIZE, 3)))
    state, data = TrainState.create(variables, _optimiser(steps)), jax.device_put((frames, masks))
    for step in range(steps):
        state = _step(state, jax.random.fold_in(key, step), *data, cell_weights, steps)
        on_step()
    return state.params


def _optimiser(steps: int) -> optax.GradientTransformation:
    rate = optax.warmup_cosine_decay_schedule(0, _LEARNING_RATE, steps // 20, steps)
    return optax.chain(optax.clip_by_global_norm(1), optax.adamw(rate, weight_decay=1e-2))


@functools.partial(jax.jit, static_argnames="steps")
def _step(
    state: TrainState, key: PRNGKeyArray, frames: Array, masks: Array, weights: Array, steps: int
) -> TrainState:
    def example(key: PRNGKeyArray) -> tuple[Array, Array]:
        choose, vary = jax.random.split(key)
        index = jax.random.randint(choose, (), 0, len(frames))
        return _varied(jax.random.uniform(vary, (5,)), frames[index], masks[index])

    images, targets = jax.vmap(example)(jax.random.split(key, _BATCH))

    def loss(variables: Any) -> Any:
        logits: Any = Student().apply(variables, images)
        chex.assert_shape([logits, targets, weights], [(_BATCH, *CELLS)] * 2 + [CELLS])
        return (optax.sigmoid_binary_cross_entropy(logits, targets) * weights).mean(), ({}, None)

    return update(state, _optimiser(steps), loss)[0]


def _varied(chance: Float[Array, "5"], frame: Array, mask: Array) -> tuple[Array, Array]:
    zoom = 1 + (_MOST_ZOOM - 1) * chance[0] ** 2

    def cropped(values: Array, size: tuple[int, int]) -> Array:
        scale, shift = np.divide(size, values.shape[:2]) * zoom, np.array(size) * (1 - zoom)
        shape, values = (*size, *values.shape[2:]), values.astype(jnp.float32)
        part = jax.image.scale_and_translate(
            values, shape, (0, 1), scale, shift * chance[1:3], "linear"
        )
        return jnp.where(chance[3] < 0.5, part[:, ::-1], part)

    return cropped(frame, SIZE) * (0.85 + 0.3 * chance[4]), cropped(mask, CELLS)
