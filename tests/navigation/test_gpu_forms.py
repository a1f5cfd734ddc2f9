"""What a GPU runs in place of a CPU's loops equals them."""

import contextlib
import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from presca_jax.navigation.maps import world
from presca_jax.navigation.planning import by_slot, frontiers
from presca_jax.navigation.planning.subgoals import _nearest_the_mean
from presca_jax.navigation.sim import fields
from tests.support.gpu import on_a_gpu

SHAPE, LANES = (30, 70), 3
NEEDED = np.array([True, False, True])
seeds = st.integers(0, 2**32 - 1)


@functools.cache
def batched(function, **options):
    return jax.jit(jax.vmap(lambda needed, *given: function(*given, needed=needed, **options)))


def with_terrain(passable, sources, terrain_costs, *, dtype, needed):
    return fields.distance_fields(passable, sources, dtype, terrain_costs, needed)


@pytest.mark.parametrize(
    ("dtype", "count", "has_terrain"),
    [(jnp.int32, 1, False), (jnp.int32, 1, True), (jnp.int16, 3, False)],
)
@settings(max_examples=10)
@given(seeds, st.floats(0.0, 0.6))
def test_distance_fields(dtype, count, has_terrain, seed, density):
    random = np.random.default_rng(seed)
    passable = random.random((LANES, *SHAPE)) > density
    sources = random.integers(SHAPE, size=(LANES, count, 2))
    terrain_costs = (
        random.choice([0, 0, 24, fields.TERRAIN_COST], passable.shape) if has_terrain else None
    )
    with on_a_gpu():
        found = batched(with_terrain, dtype=dtype)(NEEDED, passable, sources, terrain_costs)
    for lane in np.flatnonzero(NEEDED):
        own = jax.tree.map(lambda x, lane=lane: x[lane], (passable, sources, terrain_costs))
        np.testing.assert_array_equal(found[lane], fields._distance_fields(*own, dtype))


def test_a_route_too_long_for_int16_reads_as_far():
    with on_a_gpu():
        found = fields.distance_fields(jnp.ones((2, 3000), bool), jnp.array([[0, 0]]), jnp.int16)
    wanted = np.minimum(12 * np.arange(3000), fields.far(jnp.int16))
    np.testing.assert_array_equal(found[0, :, 0], wanted)


@settings(max_examples=10)
@given(seeds)
def test_routes(seed):
    random = np.random.default_rng(seed)
    grids = random.random((LANES, *SHAPE)) > 0.3
    field = np.stack(
        [fields._distance_fields(g, np.array([[9, 9]]), None, jnp.int32) for g in grids]
    )
    field = field[..., 0]
    farthest = np.where(field < fields.far(), field, -1).reshape(LANES, -1).argmax(axis=1)
    ends = np.stack(np.unravel_index(farthest, SHAPE), axis=1)
    with on_a_gpu():
        cells, counts = batched(fields.trace_route, capacity=16)(NEEDED, field, ends)
    for lane in np.flatnonzero(NEEDED):
        ring, count = fields._walk_back(field[lane], ends[lane], True, 16)
        kept = min(count, 16)
        assert counts[lane] == kept
        np.testing.assert_array_equal(cells[lane, :kept], ring[(count - 1 - np.arange(kept)) % 16])


@settings(max_examples=15)
@given(seeds, st.floats(0.0, 0.3))
def test_frontiers_also_when_they_overflow(seed, density):
    random = np.random.default_rng(seed)
    reachable = random.random((LANES, *SHAPE)) < density
    unknown = ~reachable & (random.random(reachable.shape) < 0.3)
    with on_a_gpu():
        found = batched(frontiers.find_frontiers, capacity=300)(NEEDED, reachable, unknown)
    with jax.default_device(jax.devices("cpu")[0]):
        plain = batched(frontiers.find_frontiers, capacity=300)(NEEDED, reachable, unknown)
    for ours, wanted in zip(found, plain, strict=True):
        np.testing.assert_array_equal(ours[NEEDED], wanted[NEEDED])


@jax.jit
def reductions_and_window(values, slot, grid, centre):
    least = by_slot.first_least(lambda _: values.astype(jnp.float32), slot, 8)
    return by_slot.totals(values[None], slot, 8)[0], least, world.window(grid, centre, 20, 7)


@pytest.mark.parametrize("form", [contextlib.nullcontext, on_a_gpu])
@settings(max_examples=15)
@given(seeds)
def test_reductions_and_windows(form, seed):
    random = np.random.default_rng(seed)
    values, slot = random.integers(4, size=20), random.integers(9, size=20)
    grid, (row, col) = random.integers(5, size=SHAPE), random.integers(SHAPE)
    with form():
        totals, least, seen = reductions_and_window(values, slot, grid, np.array([row, col]))
    np.testing.assert_array_equal(totals, np.bincount(slot, values, 9)[:8])
    members = (np.flatnonzero(slot == each) for each in range(8))
    assert least.tolist() == [min(m, key=values.__getitem__, default=19) for m in members]
    wanted = np.pad(grid, 20, constant_values=7)[row : row + 41, col : col + 41]
    np.testing.assert_array_equal(seen, wanted)


@given(st.lists(st.tuples(*[st.integers(900, 906)] * 2), min_size=7, max_size=7))
def test_a_subgoals_centre_is_exact_even_in_a_tie(places):
    cells = np.array(places, np.int32)
    found = jax.jit(_nearest_the_mean)(cells, np.zeros(7, int), np.array([7]), cells.sum(0)[None])
    assert found[0] == np.square(7 * cells - cells.sum(0)).sum(1).argmin()
