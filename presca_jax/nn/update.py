"""One optax step for a Flax network with batch statistics."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import optax
from jaxtyping import Array, Float


class Learner(NamedTuple):
    params: Any
    batch_stats: Any
    opt_state: Any

    @classmethod
    def create(cls, variables: Any, optimiser: optax.GradientTransformation) -> "Learner":
        params = variables["params"]
        return cls(params, variables.get("batch_stats", {}), optimiser.init(params))

    @property
    def variables(self) -> dict[str, Any]:
        return {"params": self.params, "batch_stats": self.batch_stats}


Loss = Callable[[dict[str, Any]], tuple[Float[Array, ""], tuple[Any, Any]]]
"""From Flax variables to `(loss, (new batch statistics, metrics))`."""


def update(
    learner: Learner, optimiser: optax.GradientTransformation, loss: Loss
) -> tuple[Learner, Float[Array, ""], Any]:
    """Returns the updated learner, the loss before the step, and the loss's metrics."""
    (value, (batch_stats, metrics)), grads = jax.value_and_grad(
        lambda params: loss({"params": params, "batch_stats": learner.batch_stats}), has_aux=True
    )(learner.params)
    updates, opt_state = optimiser.update(grads, learner.opt_state, learner.params)
    params = optax.apply_updates(learner.params, updates)
    return Learner(params, batch_stats, opt_state), value, metrics
