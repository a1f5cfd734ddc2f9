"""Rules over probes, and the vote among those that agreed on every frame seen."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, UInt8

VOTERS = 7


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

    def vote(
        self, votes: Float[Array, "*terms voters"], probes: UInt8[Array, "probes 3"]
    ) -> Bool[Array, "*terms"]:
        """A vote is a rule's weight; negative where the term holds when the rule does not."""
        return jnp.where(self(probes), votes, -votes).sum(axis=-1) > 0
