"""What the frugal learner stores: a short formula over terms, or a model over learned features."""

import dataclasses
from typing import Any, ClassVar, cast

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool

from presca_jax.concepts.learners.frugal.colours.probes import ProbeFeatures
from presca_jax.concepts.learners.frugal.colours.rules import Rules
from presca_jax.concepts.learners.frugal.terms.clearances import ClearanceLimit, Paths
from presca_jax.concepts.learners.frugal.terms.listing import Term
from presca_jax.concepts.learners.frugal.terms.measures import AnchorLimit, ThingLimit
from presca_jax.concepts.learners.frugal.terms.pixels import PixelTerm
from presca_jax.concepts.learners.frugal.terms.relations import Relation
from presca_jax.concepts.learners.frugal.terms.shapes import ShapeLimit
from presca_jax.concepts.scenes.parts import Part
from presca_jax.concepts.scenes.scene import Frame, Scene
from presca_jax.concepts.sources.locator import Locator

_STORED_AS: dict[Any, str] = {
    Relation: "relation",
    ThingLimit: "thing_limit",
    AnchorLimit: "anchor_limit",
    PixelTerm: "pixels",
    ShapeLimit: "part_limit",
    ClearanceLimit: "clearance_limit",
}
_NESTED = {"probes": ProbeFeatures, "rules": Rules, "part": Part, "parts": Part, "paths": Paths}
"""The fields of terms that are not plain arrays."""


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class FormulaClassifier:
    scene: Scene | Locator
    """Colour rules need only the agent's place, so a locator serves a formula over them alone."""
    terms: tuple[Term, ...]
    truth_table: Bool[Array, " 2**terms"]

    kind: ClassVar[str] = "formula"

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> "FormulaClassifier":
        kinds, terms = {name: kind for kind, name in _STORED_AS.items()}, []
        for _, stored in sorted(arrays["terms"].items()):
            ((name, parts),) = stored.items()
            nested = {key: _NESTED[key](**parts[key]) for key in parts.keys() & _NESTED.keys()}
            terms.append(kinds[name](**parts | nested))
        locator = arrays.get("locator")
        scene = Locator(**locator) if locator else Scene.from_arrays(arrays["scene"])
        return jax.device_put(cls(scene, tuple(terms), arrays["truth_table"]))

    def to_arrays(self) -> dict[str, Any]:
        return {
            "locator" if isinstance(self.scene, Locator) else "scene": self.scene,
            "terms": [{_STORED_AS[type(term)]: term} for term in self.terms],
            "truth_table": self.truth_table,
        }

    def __call__(self, frame: Frame) -> Bool[Array, ""]:
        if isinstance(self.scene, Locator):
            (pixels,) = cast(tuple[PixelTerm], self.terms)
            holds = pixels.around(self.scene(frame), frame)
        else:
            labels = self.scene.labels(frame)
            holds = jnp.stack([term(self.scene, frame, labels) for term in self.terms])
        return self.truth_table[jnp.sum(holds << jnp.arange(len(holds)))]

    def marks(self, frame: Frame) -> Bool[Array, "terms 2 h w"]:
        """For each term of a rule that has words, where it looks and what it looks for."""
        assert isinstance(self.scene, Scene)
        labels = self.scene.labels(frame)
        return jnp.stack([term.marks(self.scene, frame, labels) for term in self.terms])
