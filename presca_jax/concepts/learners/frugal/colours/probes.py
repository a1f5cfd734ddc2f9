"""A frame reduced to a few hundred probes: fine on the agent, coarser around it and overall."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, UInt8

_OWN_SIDE, _FRAME_SIDE = 16, 14
PLACE_PROBES = 2
"""The last two probes are not pixels: their first channel is the agent's row, then its column."""


class ProbeFeatures(NamedTuple):
    offsets_px: Float[Array, "near 2"]
    """From the agent's centre."""
    fixed_px: Int[Array, "fixed 2"]
    colour_mask: UInt8[Array, ""]
    """Drops low bits where the art has too many colours to tell apart one by one."""

    def __call__(
        self, frame: UInt8[Array, "h w 3"], centre: Float[Array, "2"]
    ) -> UInt8[Array, "probes 3"]:
        size = jnp.array(frame.shape[:2])
        places = self.places(centre)
        inside = jnp.all((places >= 0) & (places < size), axis=1, keepdims=True)
        row, column = jnp.clip(places, 0, size - 1).T
        colours = jnp.where(inside, frame[row, column] & self.colour_mask, jnp.uint8(1))
        place = jnp.clip(255 * centre / size, 0, 255).astype(jnp.uint8)
        return jnp.concatenate([colours, jnp.pad(place[:, None], ((0, 0), (0, 2)))])

    def places(self, centre: Float[Array, "2"]) -> Int[Array, "pixels 2"]:
        near = jnp.floor(centre + self.offsets_px + 0.5).astype(jnp.int32)
        return jnp.concatenate([near, self.fixed_px])


class Layout(NamedTuple):
    """Where rules may look, and how likely a concept is to show there."""

    probe_weight: Float[np.ndarray, " pixels"]
    regions: Bool[np.ndarray, "regions pixels"]
    region_weight: Float[np.ndarray, " regions"]


def lay_out(agent_px: int, height: int, width: int) -> tuple[ProbeFeatures, Layout]:
    cell = min(agent_px, height, width)
    own = _grid(cell, min(cell, _OWN_SIDE), cells=1)
    offsets = np.concatenate([own, _grid(cell, min(cell, 4), cells=3), _grid(cell, 2, cells=5)])
    offsets = np.unique(offsets, axis=0)
    spread = [(np.arange(_FRAME_SIDE) + 0.5) * side // _FRAME_SIDE for side in (height, width)]
    fixed = np.unique(np.stack(np.meshgrid(*spread), -1).reshape(-1, 2).astype(np.int32), axis=0)

    cells = np.round(offsets / cell)
    ring, steps, reach = abs(cells).max(1), abs(cells).sum(1), abs(offsets).max(1) / cell
    around = [(row, column) for row in (-1, 0, 1) for column in (-1, 0, 1) if row or column]
    regions = [
        *((reach <= radius, 1.0) for radius in (0.2, 0.35, 0.5)),
        (steps <= 1, 1.0),
        (ring <= 1, 0.5),
        (steps <= 2, 0.1),
        (ring <= 2, 0.1),
        *(((cells == each).all(axis=1), 0.02) for each in around),
    ]
    masks = np.pad([mask for mask, _ in regions], ((0, 1), (0, len(fixed))))
    masks[-1] = True
    ring_share = np.array([1.0, 0.1, 0.02]) / np.maximum(np.bincount(ring.astype(int), None, 3), 1)
    layout = Layout(
        probe_weight=np.append(ring_share[ring.astype(int)], np.full(len(fixed), 0.1 / len(fixed))),
        regions=masks,
        region_weight=np.array([weight for _, weight in regions] + [0.5]) / 4,
    )
    return ProbeFeatures(offsets.astype(np.float32), fixed, np.uint8(255)), layout  # type: ignore[arg-type]


def _grid(cell_px: int, samples: int, *, cells: int) -> Float[np.ndarray, "probes 2"]:
    """`samples` pixels a side in each of `cells` × `cells` cells around the agent's centre."""
    if cells == 1:
        within = np.linspace(0, cell_px - 1, samples).round()
    else:
        within = (np.arange(samples) + 0.5) * cell_px // samples
    axis = ((np.arange(cells) - cells // 2)[:, None] * cell_px + within - (cell_px - 1) / 2).ravel()
    return np.stack(np.meshgrid(axis, axis, indexing="ij"), -1).reshape(-1, 2)
