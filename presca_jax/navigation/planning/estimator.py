"""What estimates the properties of subgoals, and the views of them that it is shown."""

import dataclasses
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple, Protocol, Self

import jax
import jax.numpy as jnp
import msgspec
import numpy as np
from jaxtyping import Array, Bool, Float, Int, UInt8

from presca_jax.navigation.maps.world import nearest_cell
from presca_jax.navigation.planning import map_view
from presca_jax.navigation.sim.laser import RevealedMap
from presca_jax.navigation.sim.panorama import SIGHT_CELLS, render_panorama
from presca_jax.nn.accelerator import full_precision

MAP_PIXEL_CELLS, CONTEXT_SIZE = 4, 8
_CONTEXT_GAIN = 4.0  # a few numbers must be heard among hundreds of features
MapSide = Annotated[int, msgspec.Meta(ge=0, le=128, multiple_of=8)]


class EstimatorConfig(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What an estimator is shown. Subclass it to add settings."""

    width: Annotated[int, msgspec.Meta(ge=1, le=512)] = 128  # of the panorama
    height: Annotated[int, msgspec.Meta(ge=1, le=128)] = 32
    map_side: MapSide = 0  # pixels of the revealed map around the subgoal; the paper has none
    context: bool = False  # whether `decode` also hears how the subgoal stands among the others

    @property
    def has_camera(self) -> bool:
        """Without one, `Inputs.image` holds the views of the revealed map that `map_view` makes."""
        return True

    def reach_cells(self, range_cells: int) -> int:
        """How far from the robot a view may show more than unseen cells."""
        return max(SIGHT_CELLS * self.has_camera, range_cells + 3 * self.map_side)

    @property
    def code_size(self) -> int:
        """How many features `encode` draws from a view, before `with_context` adds to them."""
        if self.context:
            raise NotImplementedError("an estimator that hears context must state its code_size")
        return 0


class Inputs(NamedTuple):
    """Panoramas, and offsets in cells from the robot, as (toward the subgoal, to its left)."""

    image: Float[Array, "*batch height width 3"]
    goal: Float[Array, "*batch 2"]
    subgoal: Float[Array, "*batch 2"]
    surroundings: UInt8[Array, "*batch side side"]
    context: Float[Array, "*batch context"] | None = None


class Estimator(Protocol):
    """Gives P, R_S and R_E. It is a frozen dataclass and a pytree, whose `config` is static.

    A subclass writes `encode` and `decode`, and inherits the rest. Explanations and corrections
    differentiate both with respect to `params`.
    """

    kind: ClassVar[str]
    if TYPE_CHECKING:  # at run time, a property would be taken for the field's default

        @property
        def config(self) -> EstimatorConfig: ...

        @property
        def params(self) -> Any: ...

    def encode(self, inputs: Inputs) -> Float[Array, "batch features"]:
        """The costly part, which runs once for each view."""
        ...

    def decode(self, features: Float[Array, "batch features"]) -> Float[Array, "batch 3"]:
        """The logit of P, then R_S and R_E in cells. A correction changes this part only."""
        ...

    def __call__(self, inputs: Inputs) -> Float[Array, "batch 3"]:
        return self.decode(self.encode(inputs))

    def one(self, inputs: Inputs) -> Float[Array, "3"]:
        """The outputs for a single, unbatched view."""
        return self(jax.tree.map(lambda x: x[None], inputs))[0]

    def with_params(self, params: Any) -> Self:
        return dataclasses.replace(self, params=params)  # type: ignore[type-var]

    def encoder_params(self) -> Any:
        """At least those that `encode` reads. While they stay the same, features are reused."""
        return self.params

    def in_basis(self, edit: Any, basis: Float[Array, "features features"]) -> Any:
        """A change of `params` in which the weights that multiply the features turn by `basis`.

        A correction then disturbs other decisions far less. It works without.
        """
        return edit

    def trust(
        self, features: Float[Array, "slots features"], valid: Bool[Array, " slots"]
    ) -> Float[Array, ""]:
        """How far to believe the estimates of one decision, from 0 to 1.

        Only an estimator with no camera is asked. It hears the answer as its last feature.
        """
        return jnp.float32(1)


class View(NamedTuple):
    """Where the robot stood when it last saw a frontier change. Images are drawn from this."""

    position: Float[Array, "*batch 2"]
    subgoal: Int[Array, "*batch 2"]
    surroundings: UInt8[Array, "*batch side side"]  # of side 0 for a network that reads no map
    context: Float[Array, "*batch context"]  # as of the latest decision

    @property
    def is_of_the_map(self) -> bool:
        return self.context.shape[1] == map_view.CONTEXT_SIZE

    @property
    def trust(self) -> float:
        """How far the estimator believed itself at a decision. One that cannot tell gives 1."""
        return float(self.context[0, map_view.TRUST]) if self.is_of_the_map else 1.0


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
    config: EstimatorConfig,
    cells: UInt8[Array, "rows cols"],
    goal: Int[Array, "2"],
    view: View,
    painted: Bool[Array, ""] | bool = True,
) -> Inputs:
    """An estimator's inputs for one view."""
    if not config.has_camera:
        return centred_inputs(map_view.as_image(view.surroundings), goal, view)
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


def with_context(code: Float[Array, "batch code"], context: Any) -> Float[Array, "batch features"]:
    return jnp.concatenate([code, _CONTEXT_GAIN * context], axis=1)


def raw_properties(outputs: Float[Array, "*batch 3"]) -> Float[Array, "*batch 3"]:
    """P, R_S and R_E as the losses see them: the costs may be negative."""
    return jnp.concatenate([jax.nn.sigmoid(outputs[..., :1]), outputs[..., 1:]], axis=-1)


def planner_properties(outputs: Float[Array, "*batch 3"]) -> Float[Array, "*batch 3"]:
    """P, R_S and R_E as the planner sees them."""
    return jnp.maximum(raw_properties(outputs), 0.0)
