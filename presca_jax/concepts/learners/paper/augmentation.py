"""Section 4.3: labels for many frames from a few boxes, by the similarity of patches."""

import collections
from collections.abc import Sequence
from typing import Any

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, Int, UInt8
from numpy.lib.stride_tricks import sliding_window_view

from presca_jax.concepts.learners.paper.networks import PATCH_PX, Autoencoder
from presca_jax.concepts.learners.paper.settings import PaperSettings
from presca_jax.concepts.queries.teachers import Box
from presca_jax.concepts.sources.protocol import Frames
from presca_jax.envs.batches import map_in_batches
from presca_jax.nn.accelerator import REPEATABLE, full_precision
from presca_jax.nn.update import TrainState, update

Patches = UInt8[np.ndarray, "patches 8 8 3"]
_SIZE_STEP_PX, _BATCH, _TIE = 4, 128, 1e-9
_NETWORK: Any = Autoencoder()
_OPTIMISER = optax.adam(0.001)


def similarities(
    boxed: Sequence[tuple[np.ndarray, Box]], pool: Frames, steps: int, rng: np.random.Generator
) -> Float[np.ndarray, "boxes frames"]:
    """Sim(P, I): each box's best cosine similarity to any patch of its size in each frame."""
    by_size = collections.defaultdict(list)
    for image, box in boxed:
        longest = max(box.bottom - box.top, box.right - box.left)
        size = min(max(round(longest / _SIZE_STEP_PX), 1) * _SIZE_STEP_PX, *image.shape[:2])
        by_size[size].append(_patch_around(image, box, size))
    rows = []
    for size, wanted in by_size.items():
        patches, where, counts = distinct_patches(pool, size)
        variables = _train_autoencoder(patches, counts, steps, rng)
        embedded = map_in_batches(_embed, variables, np.concatenate([wanted, patches]), size=2048)
        embedded = embedded.astype(np.float64)  # near-equal patches must not round to a tie
        embedded /= np.linalg.norm(embedded, axis=1, keepdims=True).clip(1e-12)
        cosines = embedded[: len(wanted)] @ embedded[len(wanted) :].T
        rows += [cosine[where].max(axis=1) for cosine in cosines]
    return np.stack(rows)


def rank_labels(
    similarity: Float[np.ndarray, "boxes frames"],
    refuted: Bool[np.ndarray, " frames"],
    settings: PaperSettings,
) -> tuple[Bool[np.ndarray, " frames"], Bool[np.ndarray, " frames"]]:
    """The top M+ for any box are positive, and the bottom M- on average are negative.

    A frame that ties with a positive is positive, and a positive is never also a negative. But a
    frame that the teacher has `refuted` bounds the positives: they must be more alike than it is.
    """
    chex.assert_shape(similarity, (None, len(refuted)))
    share = 1 - settings.positive_share
    bar = np.quantile(similarity, share, axis=1, keepdims=True, method="higher") - _TIE
    closest_no = similarity.max(axis=1, keepdims=True, where=refuted, initial=-1)
    bar = np.maximum(bar, np.minimum(closest_no + _TIE, 1 - _TIE))
    positive = (similarity >= bar).any(axis=0) & ~refuted
    rank = similarity.mean(axis=0).argsort(kind="stable").argsort()
    is_like_a_no = ((abs(similarity - closest_no) < _TIE) & refuted.any()).any(axis=0)
    return positive, ((rank < settings.negative_share * len(rank)) | is_like_a_no) & ~positive


def distinct_patches(
    frames: Frames, size: int
) -> tuple[Patches, Int[np.ndarray, "frames places"], Int[np.ndarray, " patches"]]:
    """The distinct patches scaled to 8×8, which lies at each place, and how often each occurs."""
    taps, stride = _taps(size), max(1, size // PATCH_PX)
    weights = np.random.default_rng(0).integers(1, 2**63, (3, PATCH_PX), np.uint64) | np.uint64(1)
    hashes = frames @ weights[2, :3]
    for axis in (1, 2):
        windows = sliding_window_view(hashes, size, axis=axis)
        windows = windows[:, ::stride] if axis == 1 else windows[:, :, ::stride]
        hashes = sum(windows[..., tap] * w for tap, w in zip(taps, weights[axis - 1], strict=True))
    _, first, where, counts = np.unique(hashes.ravel(), True, True, True)
    frame, top, left = (index[:, None, None] for index in np.unravel_index(first, hashes.shape))
    patches = frames[frame, top * stride + taps[:, None], left * stride + taps]
    return patches, where.reshape(len(frames), -1), counts


def _taps(size: int) -> Int[np.ndarray, "8"]:
    return (2 * np.arange(PATCH_PX) + 1) * size // (2 * PATCH_PX)


def _patch_around(image: np.ndarray, box: Box, size: int) -> UInt8[np.ndarray, "8 8 3"]:
    top = np.clip((box.top + box.bottom - size) // 2, 0, image.shape[0] - size)
    left = np.clip((box.left + box.right - size) // 2, 0, image.shape[1] - size)
    return image[top + _taps(size)[:, None], left + _taps(size)]


def _train_autoencoder(
    patches: Patches, counts: np.ndarray, steps: int, rng: np.random.Generator
) -> Any:
    state = _initial(jax.random.key(rng.integers(2**31), impl="rbg"))
    for batch in rng.choice(len(patches), (steps, _BATCH), p=counts / counts.sum()):
        state = _step(state, patches[batch])
    return state.variables


@jax.jit
def _initial(key: Array) -> TrainState:
    blank = jnp.zeros((1, PATCH_PX, PATCH_PX, 3))
    return TrainState.create(_NETWORK.init(key, blank, train=False), _OPTIMISER)


@jax.jit(compiler_options=REPEATABLE)
def _step(state: TrainState, patches: Array) -> TrainState:
    def loss(variables: dict[str, Any]) -> tuple[Array, Any]:
        x = patches.astype(jnp.float32) / 255
        (_, rebuilt), new = _NETWORK.apply(variables, x, train=True, mutable="batch_stats")
        chex.assert_equal_shape([rebuilt, x])
        return jnp.mean((rebuilt - x) ** 2), (new["batch_stats"], None)

    return update(state, _OPTIMISER, loss)[0]


@full_precision()
def _embed(variables: Any, patch: Array) -> Float[Array, "16"]:
    return _NETWORK.apply(variables, patch[None].astype(jnp.float32) / 255, train=False)[0][0]
