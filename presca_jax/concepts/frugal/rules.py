"""The frugal learner's classifier: a short formula over rules of the form "this colour, there"."""

import dataclasses
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, UInt8

from presca_jax.concepts.frugal.glimpse import Glimpse
from presca_jax.concepts.frugal.locator import Locator

MAX_TERMS, VOTERS = 4, 7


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

    glimpse: Glimpse
    rules: Rules
    """Leads with `[terms, voters]`."""
    votes: Float[Array, "terms voters"]
    """A rule's weight; negative where the term holds when the rule does not."""
    truth_table: Bool[Array, " 2**terms"]

    kind: ClassVar[str] = "rules"

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> "RuleClassifier":
        glimpse = Glimpse(
            **arrays["glimpse"] | {"locator": Locator(**arrays["glimpse"]["locator"])}
        )
        parts = arrays | {"glimpse": glimpse, "rules": Rules(**arrays["rules"])}
        return cls(**jax.device_put(parts))

    def __call__(self, frame: UInt8[Array, "h w 3"]) -> Bool[Array, ""]:
        holds = self.rules(self.glimpse(frame))
        terms = jnp.where(holds, self.votes, -self.votes).sum(axis=1) > 0
        return jnp.asarray(self.truth_table)[jnp.sum(terms << jnp.arange(len(terms)))]
