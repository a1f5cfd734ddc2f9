"""Integrated gradients (appendix A.4): which pixels a subgoal's estimated properties rest on."""

import functools
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from presca_jax.errors import unknown
from presca_jax.explanations.question import PROPERTIES
from presca_jax.navigation.maps.world import CELL_M
from presca_jax.navigation.planning.estimator import Estimator, Inputs, raw_properties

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
    along = functools.partial(integrate, estimator, inputs, reference, weights)
    pixels, change = jax.device_get(along(batches, 1 / 2))
    while True:
        missing = abs(float(pixels.sum(dtype=float)) - float(change))
        error = missing / max(abs(float(change)), 1e-12)
        if error <= tolerance or batches * _AT_ONCE >= max_steps:
            passes = passes_deletion(estimator, inputs, reference, weights, pixels)
            return Attribution(pixels, float(change), error, batches * _AT_ONCE, passes)
        # The midpoints so far are a third of those of three times the steps.
        earlier, later = (np.asarray(along(batches, shift)[0]) for shift in (1 / 6, 5 / 6))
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
    without_for, without_against = (
        np.asarray(_values(estimator, inputs, x, weights)) for x in images
    )
    own, *elsewhere = without_against - without_for
    return bool(own >= max(2 * np.abs(elsewhere).max(), _NOTICED[int(np.argmax(weights))]))


@jax.jit
def _values(
    estimator: Estimator, inputs: Inputs, images: Float[Array, "n height width 3"], weights: Array
) -> Float[Array, " n"]:
    copies = jax.tree.map(lambda x: jnp.repeat(x[None], len(images), axis=0), inputs)
    return raw_properties(estimator(copies._replace(image=images))) @ weights


@jax.jit
def integrate(
    estimator: Estimator,
    inputs: Inputs,
    reference: Float[Array, "height width 3"],
    weights: Float[Array, "3"],
    batches: int,
    shift: float,
) -> tuple[Float[Array, "height width"], Float[Array, ""]]:
    """Samples each step at `shift` of its length, a few images at a time, in constant memory."""
    difference = inputs.image - reference

    def values(images: Float[Array, "n height width 3"]) -> Float[Array, " n"]:
        return _values(estimator, inputs, images, weights)

    def add(batch: Array, total: Array) -> Array:
        along = (batch * _AT_ONCE + jnp.arange(_AT_ONCE) + shift) / (batches * _AT_ONCE)
        images = reference[None] + along[:, None, None, None] * difference[None]
        return total + jax.grad(lambda x: values(x).sum())(images).mean(axis=0)

    mean_gradient = lax.fori_loop(0, batches, add, jnp.zeros_like(difference)) / batches
    on_image, on_reference = values(jnp.stack([inputs.image, reference]))
    return (mean_gradient * difference).sum(axis=-1), on_image - on_reference
