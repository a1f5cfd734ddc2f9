"""What is stored for a concept over observations: a formula, or a smooth model."""

import dataclasses
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import msgspec
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from presca_jax.concepts.learners.frugal.features import similarity
from presca_jax.concepts.learners.frugal.observations.measures import Measure, Substitutes
from presca_jax.envs.observations import Layout, Part
from presca_jax.nn.accelerator import full_precision


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class ObservationRule:
    """A vote among formulas, of which there is often just one. A limit holds where its weighted sum
    of the measures exceeds its cut, and a formula is a truth table over three limits."""

    layout: Layout
    measures: tuple[Measure, ...] = dataclasses.field(metadata={"static": True})
    substitutes: Substitutes
    weights: Float[Array, "limits measures"]
    cuts: Float[Array, " limits"]
    formulas: Int[Array, "formulas 3"]
    votes: Float[Array, "formulas 8"]
    """What each formula adds for each row of its truth table. It holds if the total is positive."""

    kind: ClassVar[str] = "observation_rule"

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> "ObservationRule":
        measures = _decoded(arrays["measures"], tuple[Measure, ...])
        return jax.device_put(cls(**_with_reader(arrays) | {"measures": measures}))

    def to_arrays(self) -> dict[str, Any]:
        static = {"layout": _encoded(self.layout.parts), "measures": _encoded(self.measures)}
        return vars(self) | static

    def __call__(self, observation: Any) -> Bool[Array, ""]:
        vector = self.substitutes(self.layout.flatten(observation), jnp)
        values = jnp.stack([measure(vector, jnp) for measure in self.measures])
        holds = (self.weights * values[None]).sum(axis=1) > self.cuts
        rows = (jnp.asarray(holds)[self.formulas] * np.array([[1, 2, 4]], np.int32)).sum(axis=1)
        return jnp.take_along_axis(self.votes, rows[:, None], axis=1).sum() > 0


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class ObservationModel:
    """A Gaussian process over several projections of the observation."""

    layout: Layout
    substitutes: Substitutes
    basis: Float[Array, "components blocks axes"]
    examples: Float[Array, "examples blocks axes"]
    weights: Float[Array, "examples kernels"]

    kind: ClassVar[str] = "observation_model"

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> "ObservationModel":
        return jax.device_put(cls(**_with_reader(arrays)))

    def to_arrays(self) -> dict[str, Any]:
        return vars(self) | {"layout": _encoded(self.layout.parts)}

    @full_precision()
    def __call__(self, observation: Any) -> Bool[Array, ""]:
        vector = self.substitutes(self.layout.flatten(observation), jnp) - self.substitutes.typical
        point = jnp.tensordot(vector, self.basis, 1)
        return (similarity(point, self.examples) * self.weights).sum() > 0


def _with_reader(arrays: dict[str, Any]) -> dict[str, Any]:
    layout = Layout(_decoded(arrays["layout"], tuple[Part, ...]))
    return arrays | {"layout": layout, "substitutes": Substitutes(**arrays["substitutes"])}


def _encoded(structure: Any) -> np.ndarray:
    return np.frombuffer(msgspec.json.encode(structure), np.uint8)


def _decoded(text: np.ndarray, kind: Any) -> Any:
    return msgspec.json.decode(text.tobytes(), type=kind)
