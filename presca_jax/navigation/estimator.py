"""A network with its weights, and the views of subgoals that it is shown."""

import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt8

from presca_jax.navigation.laser import RevealedMap
from presca_jax.navigation.network import (
    CONTEXT_SIZE,
    MAP_PIXEL_CELLS,
    Inputs,
    NetworkConfig,
    SubgoalNetwork,
)
from presca_jax.navigation.panorama import render_panorama
from presca_jax.navigation.world import nearest_cell
from presca_jax.nn.accelerator import full_precision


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
        with full_precision():
            return SubgoalNetwork(self.config).apply(variables, argument, method=method)


@functools.partial(jax.jit, static_argnums=0)
def new_estimator(config: NetworkConfig, key: PRNGKeyArray) -> Estimator:
    offset = jnp.zeros((1, 2))
    surroundings = jnp.zeros((1, config.map_side, config.map_side), jnp.uint8)
    image, context = jnp.zeros((1, config.height, config.width, 3)), jnp.zeros((1, CONTEXT_SIZE))
    blank = Inputs(image, offset, offset, surroundings, context)
    variables = SubgoalNetwork(config).init(key, blank)
    return Estimator(config, variables["params"], variables["batch_stats"])


class View(NamedTuple):
    """Where the robot stood when it last saw a frontier change. Images are drawn from this."""

    position: Float[Array, "*batch 2"]
    subgoal: Int[Array, "*batch 2"]
    surroundings: UInt8[Array, "*batch side side"]  # of side 0 for a network that reads no map
    context: Float[Array, "*batch context"]  # as of the latest decision


def map_around(
    revealed: RevealedMap, position: Float[Array, "2"], subgoal: Int[Array, "2"], side: int
) -> UInt8[Array, "side side"]:
    """The revealed map around a subgoal, turned so that rows lead away from the robot.

    0 is unknown, 1 free and 2 blocked. Inflated walls are thicker than the gaps between samples.
    """
    steps = (np.arange(side, dtype=np.float32) - (side - 1) / 2) * MAP_PIXEL_CELLS
    offsets = np.stack(np.meshgrid(steps, steps, indexing="ij"), axis=-1)
    with full_precision():
        cell = nearest_cell(subgoal[None, None] + offsets @ _frame(subgoal - position))
    known = jnp.where(revealed.blocked, jnp.uint8(2), revealed.seen)
    return known.at[cell[..., 0], cell[..., 1]].get(
        mode="fill", fill_value=2, wrap_negative_indices=False
    )


def _frame(toward: Float[Array, "2"]) -> Float[Array, "2 2"]:
    """Its rows are the unit vectors toward a place and to the left of it."""
    heading = jnp.arctan2(toward[1], toward[0])
    cos, sin = jnp.cos(heading), jnp.sin(heading)
    return jnp.array([[cos, sin], [-sin, cos]])


def heading_of(view: View) -> Float[Array, ""]:
    offset = view.subgoal - view.position
    return jnp.arctan2(offset[1], offset[0])


def observe(
    config: NetworkConfig,
    cells: UInt8[Array, "rows cols"],
    goal: Int[Array, "2"],
    view: View,
    painted: Bool[Array, ""] | bool = True,
) -> Inputs:
    """The network's inputs for one view."""
    heading = heading_of(view)
    image = render_panorama(
        cells, view.position, heading, width=config.width, height=config.height, painted=painted
    )
    return centred_inputs(image, goal, view)


def centred_inputs(
    image: Float[Array, "height width 3"], goal: Int[Array, "2"], view: View
) -> Inputs:
    """Inputs from a panorama that is centred on the subgoal."""
    to_goal, to_subgoal = goal - view.position, view.subgoal - view.position
    turn = _frame(to_subgoal)
    with full_precision():
        return Inputs(image, turn @ to_goal, turn @ to_subgoal, view.surroundings, view.context)


def mirrored(inputs: Inputs) -> Inputs:
    """The same view in a mirror image of the world."""
    flip = jnp.array([1.0, -1.0])
    image = jnp.roll(inputs.image[:, ::-1], 1, axis=1)
    around = inputs.surroundings[:, ::-1]
    return Inputs(image, inputs.goal * flip, inputs.subgoal * flip, around, inputs.context)
