"""One optax step for a Flax network with batch statistics."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import optax
from jaxtyping import Array, Float


class TrainState(NamedTuple):
    params: Any
    batch_stats: Any
    opt_state: Any

    @classmethod
    def create(cls, variables: Any, optimiser: optax.GradientTransformation) -> "TrainState":
        params = variables["params"]
        return cls(params, variables.get("batch_stats", {}), optimiser.init(params))

    @property
    def variables(self) -> dict[str, Any]:
        return {"params": self.params, "batch_stats": self.batch_stats}


Loss = Callable[[dict[str, Any]], tuple[Float[Array, ""], tuple[Any, Any]]]
"""From Flax variables to `(loss, (new batch statistics, metrics))`."""


def update(
    state: TrainState, optimiser: optax.GradientTransformation, loss: Loss
) -> tuple[TrainState, Float[Array, ""], Any]:
    """Returns the updated state, the loss before the step, and the loss's metrics."""
    (value, (batch_stats, metrics)), grads = jax.value_and_grad(
        lambda params: loss({"params": params, "batch_stats": state.batch_stats}), has_aux=True
    )(state.params)
    updates, opt_state = optimiser.update(grads, state.opt_state, state.params)
    params = optax.apply_updates(state.params, updates)
    return TrainState(params, batch_stats, opt_state), value, metrics
