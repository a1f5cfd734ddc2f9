"""A network with its weights, and the views of subgoals that it is shown."""

import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray, UInt8

from presca_jax.navigation.network import Inputs, NetworkConfig, SubgoalNetwork
from presca_jax.navigation.panorama import render_panorama


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Estimator:
    """Estimates subgoal properties. It is a pytree, so new weights reuse compiled programs."""

    config: NetworkConfig = dataclasses.field(metadata={"static": True})
    params: Any
    batch_stats: Any

    def __call__(self, inputs: Inputs) -> Float[Array, "batch 3"]:
        """The network's outputs, in evaluation mode."""
        return self._apply("__call__", inputs)

    def encode(self, inputs: Inputs) -> Float[Array, "batch features"]:
        return self._apply("encode", inputs)

    def decode(self, features: Float[Array, "batch features"]) -> Float[Array, "batch 3"]:
        return self._apply("decode", features)

    def one(self, inputs: Inputs) -> Float[Array, "3"]:
        """The outputs for a single, unbatched view."""
        return self(jax.tree.map(lambda x: x[None], inputs))[0]

    def with_params(self, params: Any) -> "Estimator":
        return dataclasses.replace(self, params=params)

    def _apply(self, method: str, argument: Any) -> Any:
        variables = {"params": self.params, "batch_stats": self.batch_stats}
        return SubgoalNetwork(self.config).apply(variables, argument, method=method)


@functools.partial(jax.jit, static_argnums=0)
def new_estimator(config: NetworkConfig, key: PRNGKeyArray) -> Estimator:
    offset = jnp.zeros((1, 2))
    blank = Inputs(jnp.zeros((1, config.height, config.width, 3)), offset, offset)
    variables = SubgoalNetwork(config).init(key, blank)
    return Estimator(config, variables["params"], variables["batch_stats"])


class View(NamedTuple):
    """Where the robot stood when it last saw a frontier change. Images are drawn from this."""

    position: Float[Array, "*batch 2"]
    subgoal: Int[Array, "*batch 2"]


def heading_of(view: View) -> Float[Array, ""]:
    offset = view.subgoal - view.position
    return jnp.arctan2(offset[1], offset[0])


def observe(
    config: NetworkConfig, cells: UInt8[Array, "rows cols"], goal: Int[Array, "2"], view: View
) -> Inputs:
    """The network's inputs for one view."""
    heading = heading_of(view)
    image = render_panorama(cells, view.position, heading, width=config.width, height=config.height)
    return centred_inputs(image, goal - view.position, view.subgoal - view.position)


def centred_inputs(
    image: Float[Array, "height width 3"], goal: Float[Array, "2"], subgoal: Float[Array, "2"]
) -> Inputs:
    """Inputs from a panorama centred on the subgoal, and offsets in rows and columns."""
    heading = jnp.arctan2(subgoal[1], subgoal[0])
    cos, sin = jnp.cos(heading), jnp.sin(heading)
    turn = jnp.array([[cos, sin], [-sin, cos]])
    return Inputs(image, turn @ goal, turn @ subgoal)


def mirrored(inputs: Inputs) -> Inputs:
    """The same view in a mirror image of the world."""
    flip = jnp.array([1.0, -1.0])
    image = jnp.roll(inputs.image[:, ::-1], 1, axis=1)
    return Inputs(image, inputs.goal * flip, inputs.subgoal * flip)
