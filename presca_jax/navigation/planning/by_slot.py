"""Reductions over each subgoal's frontier cells. A cell of no subgoal has `slots` as its slot.

A CPU scatters. On a GPU, threads that scatter to a few places queue for them, so it reduces a
masked table, which is never written out.
"""

from collections.abc import Callable

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from presca_jax.nn.accelerator import by_platform

Slot = Int[Array, " cells"]


def totals(rows: Int[Array, "n cells"], slot: Slot, slots: int) -> Int[Array, "n slots"]:
    return by_platform(
        cpu=lambda: jnp.zeros((slots, len(rows)), rows.dtype).at[slot].add(rows.T, mode="drop").T,
        gpu=lambda: jnp.where(
            slot[None, None] == jnp.arange(slots)[None, :, None], rows[:, None], 0
        ).sum(axis=2),
    )


def least(values: Float[Array, " cells"], slot: Slot, slots: int) -> Float[Array, " slots"]:
    return jnp.full(slots, jnp.inf).at[slot].min(values, mode="drop")


def first_least(
    value_for: Callable[[Array], Array], slot: Slot, slots: int
) -> Int[Array, " slots"]:
    """Each subgoal's first cell of least value, which must be finite; the last cell if it has none.

    `value_for(slot)` gives every cell's value as a member of that slot.
    """
    last = len(slot) - 1

    def scattered() -> Array:
        values = value_for(slot)
        winner = jnp.where(values == least(values, slot, slots)[slot], slot, slots)
        return jnp.full(slots, last).at[winner].min(jnp.arange(len(slot)), mode="drop")

    def masked() -> Array:
        each = jnp.arange(slots)[:, None]
        table = jnp.where(slot[None] == each, value_for(each), jnp.inf)
        return jnp.where(table.min(axis=1) < jnp.inf, table.argmin(axis=1), last)

    return by_platform(cpu=scattered, gpu=masked)
