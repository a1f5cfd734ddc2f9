"""A short formula over colour rules."""

import dataclasses
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, UInt8

from presca_jax.concepts.learners.frugal.colours.probes import ProbeFeatures
from presca_jax.concepts.learners.frugal.colours.rules import Rules
from presca_jax.concepts.sources.locator import Locator

MAX_TERMS = 4
_STORED_PROBES = "glimpse"  # their name in the concept format
Probing = tuple[Locator, ProbeFeatures]


def probe(probing: Probing, frame: UInt8[Array, "h w 3"]) -> UInt8[Array, "probes 3"]:
    return probing[1](frame, probing[0](frame))


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class RuleClassifier:
    probing: Probing
    rules: Rules
    """Leads with `[terms, voters]`."""
    votes: Float[Array, "terms voters"]
    truth_table: Bool[Array, " 2**terms"]

    kind: ClassVar[str] = "rules"

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> "RuleClassifier":
        probes = arrays.pop(_STORED_PROBES)
        probing = Locator(**probes.pop("locator")), ProbeFeatures(**probes)
        parts = arrays | {"probing": probing, "rules": Rules(**arrays["rules"])}
        return cls(**jax.device_put(parts))

    def to_arrays(self) -> dict[str, Any]:
        arrays = dict(vars(self))
        locator, features = arrays.pop("probing")
        return {_STORED_PROBES: {"locator": locator, **features._asdict()}, **arrays}

    def __call__(self, frame: UInt8[Array, "h w 3"]) -> Bool[Array, ""]:
        terms = self.rules.vote(self.votes, probe(self.probing, frame))
        return jnp.asarray(self.truth_table)[jnp.sum(terms << jnp.arange(len(terms)))]
