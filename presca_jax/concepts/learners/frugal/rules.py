"""The frugal learner's classifier: a short formula over rules of the form "this colour, there"."""

import dataclasses
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, UInt8

from presca_jax.concepts.learners.frugal.probes import ProbeFeatures
from presca_jax.concepts.sources.locator import Locator

MAX_TERMS, VOTERS = 4, 7
_STORED_PROBES = "glimpse"  # their name in the concept format


class Rules(NamedTuple):
    """A rule holds if any probe of its region is within `tolerance` of its colour."""

    region: Bool[Array, "*rules probes"]
    colour: UInt8[Array, "*rules 3"]
    tolerance: UInt8[Array, "*rules"]

    def __call__(self, probes: UInt8[Array, "probes 3"]) -> Bool[Array, "*rules"]:
        gaps = [
            jnp.abs(probes[:, channel].astype(jnp.int16) - self.colour[..., channel, None])
            for channel in range(3)
        ]
        gap = jnp.maximum(jnp.maximum(gaps[0], gaps[1]), gaps[2])
        return jnp.any(self.region & (gap <= self.tolerance[..., None]), axis=-1)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class RuleClassifier:
    """Each term is a vote among rules that agreed on every frame seen while learning."""

    probe_features: ProbeFeatures
    rules: Rules
    """Leads with `[terms, voters]`."""
    votes: Float[Array, "terms voters"]
    """A rule's weight; negative where the term holds when the rule does not."""
    truth_table: Bool[Array, " 2**terms"]

    kind: ClassVar[str] = "rules"

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> "RuleClassifier":
        probes = arrays.pop(_STORED_PROBES)
        features = ProbeFeatures(**probes | {"locator": Locator(**probes["locator"])})
        parts = arrays | {"probe_features": features, "rules": Rules(**arrays["rules"])}
        return cls(**jax.device_put(parts))

    def to_arrays(self) -> dict[str, Any]:
        arrays = dict(vars(self))
        return {_STORED_PROBES: arrays.pop("probe_features"), **arrays}

    def __call__(self, frame: UInt8[Array, "h w 3"]) -> Bool[Array, ""]:
        holds = self.rules(self.probe_features(frame))
        terms = jnp.where(holds, self.votes, -self.votes).sum(axis=1) > 0
        return jnp.asarray(self.truth_table)[jnp.sum(terms << jnp.arange(len(terms)))]
