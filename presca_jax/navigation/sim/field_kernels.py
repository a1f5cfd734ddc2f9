"""Pallas kernels for a whole distance field, and a whole route. Their twins are in `fields.py`."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Int, Integer

from presca_jax.navigation.sim.steps import (
    DIAGONAL,
    NEIGHBOURS,
    STRAIGHT,
    best_offer,
    by_each_neighbour,
    far,
)
from presca_jax.nn import kernels

_NOWHERE = 1 << 20


class _Box(NamedTuple):
    """The first and last row and column of a set of cells. It is empty if first exceeds last."""

    first: tuple[Array, ...]
    last: tuple[Array, ...]

    def joined(self, other: "_Box") -> "_Box":
        first = tuple(map(jnp.minimum, self.first, other.first))
        return _Box(first, tuple(map(jnp.maximum, self.last, other.last)))


def distance_fields(
    needed: Bool[Array, "1"],
    passable: Bool[Array, "rows cols"],
    sources: Int[Array, "sources 2"],
    terrain_costs: Int[Array, "rows cols"] | None,
    dtype: DTypeLike,
) -> Integer[Array, "rows cols sources"]:
    from jax.experimental import pallas as pl

    if len(sources) > 1:
        passable = passable.at[sources[:, 0], sources[:, 1]].set(True)
    inputs = jax.tree.map(jnp.ravel, (needed, sources, passable, terrain_costs))
    width = pl.next_power_of_2(max(passable.shape))
    fields = kernels.call(
        functools.partial(_relax, shape=passable.shape, width=width),
        jax.ShapeDtypeStruct((len(sources), passable.size), dtype),
        warps=min(max(width // 64, 1), 16),
        name="distance_field",
        grid=(len(sources),),
        out_specs=pl.BlockSpec((None, passable.size), lambda source: (source, 0)),
    )(*inputs)
    return fields.T.reshape(*passable.shape, len(sources))


def walk_back(
    needed: Bool[Array, "1"], field: Int[Array, "rows cols"], end: Int[Array, "2"], capacity: int
) -> tuple[Int[Array, "capacity 2"], Int[Array, ""]]:
    shapes = jax.ShapeDtypeStruct((capacity, 2), jnp.int32), jax.ShapeDtypeStruct((1,), jnp.int32)
    kernel = functools.partial(_walk, shape=field.shape)
    ring, count = kernels.call(kernel, shapes, warps=1, name="walk_back")(
        needed, end, jnp.asarray(NEIGHBOURS.T, jnp.int32), field.ravel()
    )
    return ring, count[0]


def _relax(
    needed: Any,
    sources: Any,
    passable: Any,
    terrain_costs: Any,
    field: Any,
    *,
    shape: Any,
    width: int,
) -> None:
    """Sweeps down, up, right and left, but only onward from the cells that have changed."""
    from jax.experimental import pallas as pl

    unreached, size, strides = far(field.dtype), shape[0] * shape[1], (shape[1], 1)
    source = tuple(sources[2 * pl.program_id(0) + axis] for axis in (0, 1))
    along, nowhere = jnp.arange(width), (jnp.int32(_NOWHERE),) * 2
    empty = _Box(nowhere, (jnp.int32(-1),) * 2)

    def reset(block: Array, _: None) -> None:
        index = block * width + along
        is_source = index == source[0] * shape[1] + source[1]
        kernels.store(field, index, (needed[0] & ~is_source) * jnp.int32(unreached), index < size)

    def sweep(axis: int, sign: int, pending: _Box) -> _Box:
        """Relaxes each line from the one before it. Returns the box of the cells that improved."""
        length, stride = shape[1 - axis], strides[1 - axis]
        begin, end = (pending.first[axis], pending.last[axis])[::sign]

        def going(carry: tuple[Array, ...]) -> Array:
            line, first, last, _ = carry
            is_due = (sign * (line - end) <= 1) | (line - sign == (last if sign > 0 else first))
            return is_due & (line >= 0) & (line < shape[axis])

        def relax_line(carry: tuple[Array, ...]) -> tuple[Array, ...]:
            line, first, last, touched = carry
            index = line * strides[axis] + along * stride
            is_open = kernels.load(passable, index, along < length, 0) > 0
            behind = index - sign * strides[axis]
            corner = jnp.minimum(
                kernels.load(field, behind - stride, is_open & (along > 0), unreached),
                kernels.load(field, behind + stride, is_open & (along < length - 1), unreached),
            )
            straight = kernels.load(field, behind, is_open, unreached)
            due = None if terrain_costs is None else kernels.load(terrain_costs, index, is_open, 0)
            offer = best_offer(straight, corner, due)
            improves = offer < kernels.load(field, index, is_open, 0)
            any_improves = kernels.any_of(improves)
            kernels.store(field, index, offer, improves)
            first = jnp.where(any_improves, jnp.minimum(first, line), first)
            last = jnp.where(any_improves, jnp.maximum(last, line), last)
            return line + sign, first, last, touched | improves

        start: tuple[Array, ...] = (begin + sign, nowhere[0], jnp.int32(-1), jnp.zeros(width, bool))
        _, first, last, touched = lax.while_loop(going, relax_line, start)
        least, most = jnp.where(touched, along, _NOWHERE).min(), jnp.where(touched, along, -1).max()
        order = -1 if axis else 1
        return _Box((first, least)[::order], (last, most)[::order])

    def sweep_four_ways(pending: _Box) -> _Box:
        changed = empty
        for axis, sign in ((0, 1), (0, -1), (1, 1), (1, -1)):
            changed = changed.joined(sweep(axis, sign, pending.joined(changed)))
        return changed

    lax.fori_loop(0, pl.cdiv(size, width), reset, None)
    is_wanted = needed[0]
    for place, side in zip(source, shape, strict=True):
        is_wanted &= (place >= 0) & (place < side)
    lax.while_loop(
        lambda box: is_wanted & (box.first[0] <= box.last[0]), sweep_four_ways, _Box(source, source)
    )


def _walk(
    needed: Any, end: Any, neighbours: Any, field: Any, ring: Any, count: Any, *, shape: Any
) -> None:
    """Steps downhill from `end`. Places of the ring that the route does not reach stay unset."""
    down, across, order = neighbours[0, :], neighbours[1, :], jnp.arange(8)
    costs = STRAIGHT + (DIAGONAL - STRAIGHT) * jnp.abs(down * across)

    def read(row: Array, col: Array) -> Array:
        inside = (row >= 0) & (row < shape[0]) & (col >= 0) & (col < shape[1])
        return kernels.load(field, row * shape[1] + col, inside, far())

    def away(carry: tuple[Array, ...]) -> Array:
        distance = read(*carry[1:])
        return needed[0] & (distance > 0) & (distance < far())

    def back(carry: tuple[Array, ...]) -> tuple[Array, ...]:
        steps, row, col = carry
        through = by_each_neighbour(read(row, col), read(row + down, col + across), costs)
        best = jnp.where(through == through.min(), order, 8).min()
        row, col = row + neighbours[0, best], col + neighbours[1, best]
        place = lax.rem(steps, ring.shape[0])
        ring[place, 0], ring[place, 1] = row, col
        return steps + 1, row, col

    ring[0, 0], ring[0, 1] = end[0], end[1]
    start: tuple[Array, ...] = (jnp.int32(1), end[0], end[1])
    count[0] = lax.while_loop(away, back, start)[0]
