"""Integrated gradients (appendix A.4): which pixels a subgoal's estimated properties rest on."""

import functools
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from presca_jax.errors import unknown
from presca_jax.explanations.question import PROPERTIES
from presca_jax.navigation.maps.world import CELL_M
from presca_jax.navigation.planning.estimator import Estimator, Inputs, raw_properties
from presca_jax.nn.cores import check_still_wanted
from presca_jax.nn.programs import program

Baseline = Literal["grey", "black", "blurred"]
_AT_ONCE = 8
_DELETED, _NOTICED = 0.1, (0.1, 1.0, 1.0)  # a share of the pixels; a change in each property
_FAINT = np.float32(1e-3)  # of a map: enough for a network to mirror it as it does the map itself


class Attribution(NamedTuple):
    """Each pixel's share of `change`: the property on the image, less that on the baseline."""

    pixels: np.ndarray
    change: float
    completeness_error: float  # |the sum of the pixels − change| / |change|
    steps: int
    passes: bool  # the deletion test

    @property
    def shown(self) -> np.ndarray | None:
        return self.pixels if self.passes else None


def baseline_image(image: np.ndarray, kind: Baseline) -> np.ndarray:
    """`grey` takes away colour, `blurred` where things are around the robot, `black` everything."""
    if kind == "black":
        return np.zeros_like(image)
    if kind not in ("grey", "blurred"):
        raise unknown("baseline", kind, ("grey", "black", "blurred"))
    return np.broadcast_to(image.mean(axis=2 if kind == "grey" else 1, keepdims=True), image.shape)


def attribute(
    estimator: Estimator,
    inputs: Inputs,
    name: str = PROPERTIES[0],
    baseline: Baseline = "grey",
    *,
    tolerance: float = 0.005,
    min_steps: int = 64,
    max_steps: int = 46_656,
) -> Attribution:
    """Attributes one property of one view, tripling the steps until the error is in tolerance.

    A view of the map is always compared with one in which next to nothing has been seen.
    """
    if name not in PROPERTIES:
        raise unknown("property", name, PROPERTIES)
    reference = baseline_image(np.asarray(inputs.image), baseline)
    reference = reference if estimator.config.has_camera else _FAINT * np.asarray(inputs.image)
    weights = np.diag([1, CELL_M, CELL_M])[PROPERTIES.index(name)]
    batches = -(-min_steps // _AT_ONCE)
    image, judge = np.asarray(inputs.image), functools.partial(_judge, estimator, inputs, weights)

    def along(batches: int, shift: float) -> np.ndarray:
        """Samples each step at `shift` of its length, a few images at a time."""
        shares = (np.arange(batches * _AT_ONCE, dtype=np.float32) + shift) / (batches * _AT_ONCE)
        groups = shares.reshape(batches, _AT_ONCE, 1, 1, 1)
        slope = sum(judge(reference + group * (image - reference))[1] for group in groups)
        return (slope / batches * (image - reference)).sum(axis=-1)

    pixels, change = along(batches, 1 / 2), np.subtract(*judge(np.stack([image, reference]))[0])
    while True:
        missing = abs(float(pixels.sum(dtype=float)) - float(change))
        error = missing / max(abs(float(change)), 1e-12)
        if error <= tolerance or batches * _AT_ONCE >= max_steps:
            passes = passes_deletion(estimator, inputs, reference, weights, pixels)
            return Attribution(pixels, float(change), error, batches * _AT_ONCE, passes)
        # The midpoints so far are a third of those of three times the steps.
        earlier, later = (along(batches, shift) for shift in (1 / 6, 5 / 6))
        pixels, batches = (earlier + pixels + later) / 3, 3 * batches


def passes_deletion(
    estimator: Estimator, inputs: Inputs, reference: np.ndarray, weights: Any, pixels: np.ndarray
) -> bool:
    """Deletes the pixels that count most for the property, and those that count most against it.

    The property must then fall and rise, by a range that a person would notice, and by twice as
    much as when the same two patterns are deleted at any of seven other places in the view.
    """
    least = np.quantile(np.abs(pixels), 1 - _DELETED)
    patterns = np.stack([pixels > least, pixels < -least])
    moves = (
        np.random.default_rng(0).integers(pixels.shape, size=(_AT_ONCE, 2))
        * np.sign(np.arange(_AT_ONCE))[:, None]
    )
    masks = np.stack([np.roll(patterns, move, axis=(1, 2)) for move in moves], axis=1)
    images = np.where(masks[..., None], reference, np.asarray(inputs.image))
    without_for, without_against = (_judge(estimator, inputs, weights, x)[0] for x in images)
    own, *elsewhere = without_against - without_for
    return bool(own >= max(2 * np.abs(elsewhere).max(), _NOTICED[int(np.argmax(weights))]))


@program(has_small_steps=True)
def values_and_slopes(
    estimator: Estimator, inputs: Inputs, images: Float[Array, "n height width 3"], weights: Array
) -> tuple[Float[Array, " n"], Float[Array, "height width 3"]]:
    """The property with each image in the view's place, and its mean gradient."""
    copies = jax.tree.map(lambda x: jnp.repeat(x[None], len(images), axis=0), inputs)
    values, pull_back = jax.vjp(
        lambda images: raw_properties(estimator(copies._replace(image=images))) @ weights, images
    )
    return values, pull_back(jnp.ones_like(values))[0].mean(axis=0)


def _judge(
    estimator: Estimator, inputs: Inputs, weights: Any, images: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Every use gives it as many images, so that one program serves them all."""
    check_still_wanted()
    padded = np.resize(images, (_AT_ONCE, *images.shape[1:])).astype(np.float32, copy=False)
    values, slope = values_and_slopes(estimator, inputs, padded, np.float32(weights))
    return np.asarray(values)[: len(images)], np.asarray(slope)


def prepare(estimator: Estimator, inputs: Inputs) -> None:
    """Compiles what `attribute` needs."""
    _judge(estimator, inputs, np.zeros(3), np.asarray(inputs.image)[None])
