"""What is stored for a concept over observations: a formula, or a smooth model."""

import dataclasses
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import msgspec
import numpy as np
from jaxtyping import Array, Bool, Float

from presca_jax.concepts.learners.frugal.features import similarity
from presca_jax.concepts.learners.frugal.observations.measures import Measure, Substitutes
from presca_jax.envs.observations import Layout, Part
from presca_jax.nn.accelerator import full_precision


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Limit:
    """Holds where the weighted sum of its measures exceeds the cut."""

    measures: tuple[Measure, ...] = dataclasses.field(metadata={"static": True})
    weights: Float[Array, " measures"]
    cut: Float[Array, ""]

    def __call__(self, vector: Float[Array, " components"]) -> Bool[Array, ""]:
        values = jnp.stack([measure(vector, jnp) for measure in self.measures])
        return (self.weights * values).sum() > self.cut


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class ObservationRule:
    layout: Layout
    substitutes: Substitutes
    limits: tuple[Limit, ...]
    truth_table: Bool[Array, " 2**limits"]

    kind: ClassVar[str] = "observation_rule"

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> "ObservationRule":
        limits = tuple(
            Limit(**each | {"measures": _decoded(each["measures"], tuple[Measure, ...])})
            for _, each in sorted(arrays["limits"].items())
        )
        return jax.device_put(cls(*_reader(arrays), limits, arrays["truth_table"]))

    def to_arrays(self) -> dict[str, Any]:
        limits = [vars(each) | {"measures": _encoded(each.measures)} for each in self.limits]
        return vars(self) | {"layout": _encoded(self.layout.parts), "limits": limits}

    def __call__(self, observation: Any) -> Bool[Array, ""]:
        vector = self.substitutes(self.layout.flatten(observation), jnp)
        holds = jnp.stack([limit(vector) for limit in self.limits])
        return self.truth_table[jnp.sum(holds << jnp.arange(len(holds)))]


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
        parts = arrays["basis"], arrays["examples"], arrays["weights"]
        return jax.device_put(cls(*_reader(arrays), *parts))

    def to_arrays(self) -> dict[str, Any]:
        return vars(self) | {"layout": _encoded(self.layout.parts)}

    @full_precision()
    def __call__(self, observation: Any) -> Bool[Array, ""]:
        vector = self.substitutes(self.layout.flatten(observation), jnp) - self.substitutes.typical
        point = jnp.tensordot(vector, self.basis, 1)
        return (similarity(point, self.examples) * self.weights).sum() > 0


def _reader(arrays: dict[str, Any]) -> tuple[Layout, Substitutes]:
    parts = _decoded(arrays["layout"], tuple[Part, ...])
    return Layout(parts), Substitutes(**arrays["substitutes"])


def _encoded(structure: Any) -> np.ndarray:
    return np.frombuffer(msgspec.json.encode(structure), np.uint8)


def _decoded(text: np.ndarray, kind: Any) -> Any:
    return msgspec.json.decode(text.tobytes(), type=kind)
