"""Colour rules as terms. They see details too fine for a scene, such as what the agent holds."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from presca_jax.concepts.learners.frugal.colours import catalogue
from presca_jax.concepts.learners.frugal.colours.probes import PLACE_PROBES, Layout, ProbeFeatures
from presca_jax.concepts.learners.frugal.colours.rules import Rules
from presca_jax.concepts.learners.frugal.terms.listing import Listing, Wording, packed
from presca_jax.concepts.scenes.scene import Frame, Labels, Scene
from presca_jax.concepts.scenes.things import colour_name


class PixelTerm(NamedTuple):
    probes: ProbeFeatures
    rules: Rules
    votes: Float[Array, "*terms voters"]

    def __call__(self, scene: Scene, frame: Frame, labels: Labels) -> Bool[Array, "*terms"]:
        return self.around(scene.place(scene.sight(labels)), frame)

    def around(self, agent_px: Float[Array, "2"], frame: Frame) -> Bool[Array, "*terms"]:
        return self.rules.vote(self.votes, self.probes(frame, agent_px))

    def marks(self, scene: Scene, frame: Frame, labels: Labels) -> Bool[Array, "2 h w"]:
        row, column = self.probes.places(scene.place(scene.sight(labels))).T
        is_read = self.rules.region[0, :-PLACE_PROBES] & (row >= 0) & (column >= 0)
        read = jnp.zeros(labels.shape, bool).at[row, column].max(is_read, mode="drop")
        gap = jnp.abs((frame & self.probes.colour_mask).astype(jnp.int16) - self.rules.colour[0])
        return jnp.stack([read, gap.max(axis=-1) <= self.rules.tolerance[0]])


def list_pixel_terms(
    features: ProbeFeatures, layout: Layout, probes: catalogue.Probes, agent_px: int
) -> Listing:
    terms = catalogue.list_terms(probes, layout)

    def build(term: int) -> tuple[PixelTerm, Wording]:
        rules, votes = terms.voters(term)
        words = _worded(features, np.flatnonzero(rules.region[0]), rules, agent_px)
        both = [words, f"it is not so that {words}"]
        return PixelTerm(features, rules, votes), Wording(*(both if votes[0] > 0 else both[::-1]))  # type: ignore[arg-type]

    own = np.arange(len(terms.weight))
    bits = packed(np.ascontiguousarray(terms.extent.T))
    return Listing(bits, terms.weight, own, own, np.full(len(own), 0.01), build)


def _worded(features: ProbeFeatures, probes: np.ndarray, rules: Rules, agent_px: int) -> str:
    """Of the weightiest rule of the vote."""
    near, fixed = len(features.offsets_px), len(features.fixed_px)
    if probes[0] >= near + fixed:
        edge = ("top", "left")[probes[0] - near - fixed]
        return f"the agent is within {rules.tolerance[0] / 255:.0%} of the frame from the {edge}"
    colour = "{} (#{:02x}{:02x}{:02x})".format(colour_name(rules.colour[0]), *rules.colour[0])  # type: ignore[arg-type]
    if probes[-1] >= near:
        row, column = features.fixed_px[probes[-1] - near]
        where = "somewhere" if len(probes) > 1 else f"at row {row} and column {column} of the frame"
        return f"{colour} shows {where}"
    cells = np.round(np.asarray(features.offsets_px)[probes] / agent_px).astype(int)
    if not cells.any():
        return f"{colour} shows on or under the agent"
    if np.ptp(cells, axis=0).any():
        return f"{colour} shows within {np.abs(cells).max()} of the agent's widths from it"
    return "{} shows {} down and {} right from the agent, in its widths".format(colour, *cells[0])
