"""A correction: the robot believes that the goal lies through an opening.

The belief covers every subgoal that it reaches by way of that opening, so it outlives the frontier
that was pointed at. Once the robot has crossed the opening, what it sees counts again, and the
correction is only evidence beside that. It ends when nothing is left behind the opening.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from presca_jax.navigation.maps.world import dilate, disc
from presca_jax.navigation.planning.beliefs import Beliefs
from presca_jax.navigation.planning.ordering import P_SUCCESS
from presca_jax.navigation.planning.subgoals import robot_field
from presca_jax.navigation.sim import fields
from presca_jax.navigation.sim.laser import RevealedMap

DOUBT = 0.01
"""The share of its own beliefs about P that a corrected robot keeps."""
ODDS = 5.0
"""What a correction is still worth as evidence, once the robot has crossed the opening."""
_WIDTH_CELLS = 1.5
_BESIDE_CELLS = 3.5  # on a real map, a frontier that has not opened still wanders a little


class Opening(NamedTuple):
    """What a person pointed at, in the map's cells."""

    cells: Int[np.ndarray, "n 2"]  # of the frontier at that moment
    seen_from: Int[np.ndarray, "2"]  # where the robot stood
    is_crossed: bool


class OpeningMask(NamedTuple):
    """An `Opening` in a form whose shape is fixed. An empty one corrects nothing."""

    cells: Bool[Array, "rows cols"]
    seen_from: Int[Array, "2"]
    is_crossed: Bool[Array, ""]


def comes_to(path: Float[np.ndarray, "steps 2"], cells: Int[np.ndarray, "n 2"]) -> bool:
    """Whether a robot on this path has crossed the opening."""
    from scipy.spatial import distance

    return bool(distance.cdist(path, cells).min() <= _WIDTH_CELLS)


def corrected(beliefs: Beliefs, revealed: RevealedMap, opening: OpeningMask) -> Beliefs:
    """The new beliefs are marked as not current, so that no later decision inherits them."""
    is_behind = beliefs.subgoals.valid & _lie_behind(opening, revealed, beliefs.subgoals.gate)
    p, applies = beliefs.properties[:, P_SUCCESS], is_behind.any()
    told = jnp.where(opening.is_crossed, weigh_in(p, is_behind), override_p_success(p, is_behind))
    return beliefs._replace(
        properties=beliefs.properties.at[:, P_SUCCESS].set(jnp.where(applies, told, p)),
        current=beliefs.current & ~applies,
        is_behind=is_behind,
    )


def override_p_success(p: Float[Array, " n"], is_behind: Bool[Array, " n"]) -> Float[Array, " n"]:
    """The likeliest subgoal behind the opening is all but sure, and none elsewhere is likely."""
    p = jnp.maximum(p, 1e-6)
    return DOUBT * p + (1 - DOUBT) * is_behind * p / jnp.max(p, initial=1e-6, where=is_behind)


def weigh_in(p: Float[Array, " n"], is_behind: Bool[Array, " n"]) -> Float[Array, " n"]:
    """The odds are multiplied behind the opening, and divided elsewhere."""
    factor = jnp.where(is_behind, ODDS, 1 / ODDS)
    return factor * p / (factor * p + 1 - p)


def _lie_behind(
    opening: OpeningMask, revealed: RevealedMap, gates: Int[Array, "slots 2"]
) -> Bool[Array, " slots"]:
    """Whether each gate is beside the opening, or is farther away once that is shut."""

    def distances(blocked: Array) -> Array:
        field = robot_field(RevealedMap(revealed.seen, blocked), opening.seen_from)
        return fields.read(field, gates)

    shut = revealed.blocked | dilate(opening.cells, _WIDTH_CELLS)
    if_open, if_shut = lax.map(distances, jnp.stack([revealed.blocked, shut]))
    around = gates[:, None] + disc(_BESIDE_CELLS)[None]
    beside = opening.cells.at[around[..., 0], around[..., 1]].get(mode="clip")
    return (if_shut > if_open) | beside.any(axis=1)
