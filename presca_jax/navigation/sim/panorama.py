"""The robot's camera: a ray-cast, equirectangular panorama, 90° tall."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, UInt8

from presca_jax.navigation.maps.world import COLOURS, FLOOR, GREEN_PATH, WALL, nearest_cell

SIGHT_CELLS = 96
_EYE_HEIGHT, _WALL_HEIGHT = 7.0, 16.0
_PANEL_CELLS = 4.0

_CEILING = np.array([0.27, 0.24, 0.22], np.float32)
_HAZE = np.array([0.12, 0.12, 0.14], np.float32)


class _Hits(NamedTuple):
    distance: Float[Array, " width"]
    material: UInt8[Array, " width"]
    along_wall: Float[Array, " width"]


def column_angles(heading: Float[Array, ""], width: int) -> Float[Array, " width"]:
    """Where each column looks. Angles run from the row axis toward the column axis."""
    return heading + np.linspace(-np.pi, np.pi, width, endpoint=False, dtype=np.float32)


def render_panorama(
    cells: UInt8[Array, "rows cols"],
    position: Float[Array, "2"],
    heading: Float[Array, ""],
    *,
    width: int = 512,
    height: int = 128,
    painted: Bool[Array, ""] | bool = True,
) -> Float[Array, "height width 3"]:
    """The view from `position`, in [0, 1], with `heading` at its middle column."""
    direction = _directions(heading, width)
    by_row = _first_hits(cells, position, direction, axis=0)
    by_col = _first_hits(cells, position, direction, axis=1)
    row_first = by_row.distance <= by_col.distance
    hits = _Hits(*(jnp.where(row_first, a, b) for a, b in zip(by_row, by_col, strict=True)))

    panel = jnp.floor(hits.along_wall / _PANEL_CELLS) % 2
    shade = jnp.where(row_first, 1.0, 0.8) * (1.0 - 0.1 * panel)
    haze = (hits.distance / SIGHT_CELLS)[:, None]
    wall = jnp.asarray(COLOURS)[hits.material] * shade[:, None] * (1 - haze) + _HAZE[None] * haze

    # The share of each pixel that the floor and the ceiling cover: edges are anti-aliased, so a
    # small image still tells distances apart.
    pitch = np.pi / 2 / height
    elevation = _elevations(height)[:, None]
    foot = -jnp.arctan2(_EYE_HEIGHT, hits.distance)[None]
    top = jnp.arctan2(_WALL_HEIGHT - _EYE_HEIGHT, hits.distance)[None]
    on_floor = jnp.clip((foot - elevation) / pitch + 0.5, 0, 1)[..., None]
    on_ceiling = jnp.clip((elevation - top) / pitch + 0.5, 0, 1)[..., None]
    ground = _floor_materials(cells, position, direction, hits, height)
    floor = jnp.asarray(COLOURS)[jnp.where(painted | (ground != GREEN_PATH), ground, FLOOR)]
    return (
        on_floor * floor
        + on_ceiling * _CEILING[None, None]
        + (1 - on_floor - on_ceiling) * wall[None]
    )


def _directions(heading: Float[Array, ""], width: int) -> Float[Array, "width 2"]:
    angles = column_angles(heading, width)
    return jnp.stack([jnp.cos(angles), jnp.sin(angles)], axis=-1)


def _elevations(height: int) -> np.ndarray:
    return (np.pi / 4 - (np.arange(height) + 0.5) * np.pi / 2 / height).astype(np.float32)


def _materials(
    cells: UInt8[Array, "rows cols"], row: Int[Array, "*n"], col: Int[Array, "*n"]
) -> Array:
    return cells.at[row, col].get(mode="fill", fill_value=WALL, wrap_negative_indices=False)


def _first_hits(
    cells: UInt8[Array, "rows cols"],
    position: Float[Array, "2"],
    direction: Float[Array, "width 2"],
    axis: int,
) -> _Hits:
    """Where each ray first enters a wall through a face that crosses `axis`."""
    sign = jnp.where(direction[:, axis] < 0, -1.0, 1.0)
    speed = jnp.maximum(jnp.abs(direction[:, axis]), 1e-6)
    home = jnp.round(position[axis])
    to_first_face = 0.5 - sign * (position[axis] - home)

    def crossing(count: Float[Array, "n width"]) -> _Hits:
        distance = jnp.minimum((to_first_face[None] + count) / speed[None], SIGHT_CELLS)
        along = position[1 - axis] + distance * direction[None, :, 1 - axis]
        entered = (home + sign[None] * (count + 1)).astype(jnp.int32), nearest_cell(along)
        return _Hits(distance, _materials(cells, entered[axis], entered[1 - axis]), along)

    counts = jnp.arange(SIGHT_CELLS + 1, dtype=jnp.float32)[:, None]
    first = jnp.where(crossing(counts).material >= WALL, counts, SIGHT_CELLS).min(axis=0)
    return _Hits(*(values[0] for values in crossing(first[None])))


def _floor_materials(
    cells: UInt8[Array, "rows cols"],
    position: Float[Array, "2"],
    direction: Float[Array, "width 2"],
    hits: _Hits,
    height: int,
) -> UInt8[Array, "height width"]:
    """The floor under each pixel of the lower half, looked up no farther than the wall."""
    below = _elevations(height)[height // 2 :]
    reach = _EYE_HEIGHT / np.tan(np.maximum(-below, 1e-3))
    distance = jnp.minimum(reach[:, None], hits.distance[None] - 0.05)
    cell = nearest_cell(position[None, None] + distance[..., None] * direction[None])
    return jnp.pad(_materials(cells, cell[..., 0], cell[..., 1]), ((height // 2, 0), (0, 0)))
