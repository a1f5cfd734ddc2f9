"""Which frames show which colours, at each probe and in each region. Frames are packed in bits."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int, UInt8

from presca_jax.nn import accelerator

_LEAST_SIDE = 32


class Matches(NamedTuple):
    at_probe: UInt8[np.ndarray, "pairs frames/8"]
    in_region: UInt8[np.ndarray, "regions palette frames/8"]
    near_shade: UInt8[np.ndarray, "regions shades frames/8"]


def match(
    columns: Int[np.ndarray, "probes frames"],
    probe: Int[np.ndarray, " pairs"],
    colour: Int[np.ndarray, " pairs"],
    palette: Int[np.ndarray, " palette"],
    regions: Bool[np.ndarray, "regions probes"],
    shades: Bool[np.ndarray, "shades palette"],
) -> Matches:
    """The pairs are each probe with each colour that it ever shows, as an index into `palette`."""
    size = -(-columns.shape[1] // 8)
    if accelerator.is_on():
        pairs = _padded(probe, 0), _padded(colour, 0, fill=len(palette))
        lists = _padded(palette, 0, fill=-2), regions, _padded(shades, 0, 1)
        found = jax.device_get(match_on_device(_padded(columns, 1, fill=-1), *pairs, *lists))
        return Matches(
            found[0][: len(probe), :size],
            found[1][:, : len(palette), :size],
            found[2][:, : len(shades), :size],
        )
    at_probe = np.empty((len(probe), size), np.uint8)
    in_region = np.zeros((len(regions), len(palette), size), np.uint8)
    for index, column in enumerate(columns):
        own = probe == index
        at_probe[own] = bits = np.packbits(column == palette[colour[own], None], axis=1)
        in_region[np.ix_(regions[:, index], colour[own])] |= bits
    near = [[np.bitwise_or.reduce(bits[shade]) for shade in shades] for bits in in_region]
    return Matches(at_probe, in_region, np.array(near))


def _padded(array: np.ndarray, *axes: int, fill: int = 0) -> np.ndarray:
    """These axes grow to powers of two, so that programs are reused."""
    sides = (max(_LEAST_SIDE, 1 << (side - 1).bit_length()) for side in array.shape)
    widths = [(0, (side - array.shape[n]) * (n in axes)) for n, side in enumerate(sides)]
    return np.pad(array, widths, constant_values=fill)


@jax.jit
def match_on_device(
    columns: Int[Array, "probes frames"],
    probe: Int[Array, " pairs"],
    colour: Int[Array, " pairs"],
    palette: Int[Array, " palette"],
    regions: Bool[Array, "regions probes"],
    shades: Bool[Array, "shades palette"],
) -> tuple[Array, Array, Array]:
    wanted = palette.at[colour].get(mode="fill", fill_value=-2)
    at_probe = jnp.packbits(columns[probe] == wanted[:, None], axis=1)

    def union(members: Bool[Array, " n"], bits: UInt8[Array, "n ..."]) -> Array:
        chosen = jnp.where(members.reshape(-1, *[1] * (bits.ndim - 1)), bits, 0)
        return jnp.bitwise_or.reduce(chosen, axis=0)

    def in_regions(one: Int[Array, ""]) -> UInt8[Array, "regions frames/8"]:
        return jax.vmap(union, (0, None))(regions, jnp.packbits(columns == one, axis=1))

    by_colour = jax.lax.map(in_regions, palette, batch_size=8)
    near = jax.lax.map(lambda shade: union(shade, by_colour), shades, batch_size=8)
    return at_probe, by_colour.swapaxes(0, 1), near.swapaxes(0, 1)
