"""Trains Table 2's classifier on labelled frames."""

import dataclasses
import functools
from typing import Any, ClassVar

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, UInt8

from presca_jax.concepts.concept import Examples
from presca_jax.concepts.learners.paper.networks import ConceptNetwork
from presca_jax.concepts.learners.paper.settings import ClassifierTraining
from presca_jax.nn.accelerator import REPEATABLE, full_precision
from presca_jax.nn.update import TrainState, update

_CORRECTION_WEIGHT = 10


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class ConvClassifier:
    variables: Any
    kind: ClassVar[str] = "convolutional"

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> "ConvClassifier":
        return cls(**arrays)

    @full_precision()
    def logit(self, frame: UInt8[Array, "h w 3"]) -> Float[Array, ""]:
        params = self.variables["params"]
        is_pooled = len(params["Dense_0"]["kernel"]) == params["Conv_2"]["kernel"].shape[-1]
        network: Any = ConceptNetwork(global_max=is_pooled)
        return network.apply(self.variables, _scaled(frame[None]), train=False)[0]

    def __call__(self, frame: UInt8[Array, "h w 3"]) -> Bool[Array, ""]:
        return self.logit(frame) > 0


def train_classifier(
    examples: Examples, training: ClassifierTraining, rng: np.random.Generator
) -> ConvClassifier:
    frames, labels, is_correction = examples
    rows = np.repeat(np.arange(len(labels)), np.where(is_correction, _CORRECTION_WEIGHT, 1))
    steps = min(-(-len(rows) * training.epochs // training.batch_size), training.max_steps)
    epochs = -(-steps * training.batch_size // len(rows))
    order = np.concatenate([rng.permutation(rows) for _ in range(epochs)])
    state = _initial(jax.random.key(rng.integers(2**31), impl="rbg"), frames[:1], training)
    # A loop of jitted steps: on a CPU, convolution gradients are far slower inside a scan.
    for batch in np.resize(order, (steps, training.batch_size)):
        state = train_step(state, frames[batch], labels[batch], training)
    return ConvClassifier(state.variables)


def _parts(training: ClassifierTraining) -> tuple[Any, optax.GradientTransformation]:
    optimiser = getattr(optax, training.optimiser)(training.learning_rate)
    return ConceptNetwork(training.pooling == "global_max"), optimiser


def _scaled(frames: UInt8[Array, "batch h w 3"]) -> Float[Array, "batch h w 3"]:
    """Padded, if need be, to the eight pixels that three poolings consume."""
    short = [(0, max(0, 8 - side)) for side in frames.shape[1:3]]
    return jnp.pad(frames.astype(jnp.float32) / 255, [(0, 0), *short, (0, 0)])


@functools.partial(jax.jit, static_argnums=2)
def _initial(key: Array, frames: Array, training: ClassifierTraining) -> TrainState:
    network, optimiser = _parts(training)
    return TrainState.create(network.init(key, _scaled(frames), train=False), optimiser)


@functools.partial(jax.jit, static_argnums=3, donate_argnums=0, compiler_options=REPEATABLE)
def train_step(
    state: TrainState, frames: Array, labels: Array, training: ClassifierTraining
) -> TrainState:
    network, optimiser = _parts(training)

    def loss(variables: dict[str, Any]) -> tuple[Array, Any]:
        logits, new = network.apply(variables, _scaled(frames), train=True, mutable="batch_stats")
        chex.assert_equal_shape([logits, labels])
        entropy = optax.sigmoid_binary_cross_entropy(logits, labels.astype(jnp.float32))
        return entropy.mean(), (new["batch_stats"], None)

    return update(state, optimiser, loss)[0]
