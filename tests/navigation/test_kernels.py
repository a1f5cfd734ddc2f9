"""Each tuned kernel against its plain twin, on random maps."""

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from presca_jax.navigation.maps import world
from presca_jax.navigation.maps.maze import generate_maze
from presca_jax.navigation.planning.frontiers import find_frontiers
from presca_jax.navigation.sim import fields, laser, panorama
from tests.navigation import twins

SHAPE = (30, 45)
seeds, densities = st.integers(0, 2**32 - 1), st.floats(0.0, 0.6)
distance_fields = jax.jit(fields.distance_fields, static_argnums=2)
frontiers_of = jax.jit(find_frontiers, static_argnums=2)
trace_route = jax.jit(fields.trace_route, static_argnums=2)
reveal = jax.jit(laser.reveal, static_argnums=3)
roomy = jax.jit(world.roomy)


@pytest.mark.parametrize("dtype", [jnp.int32, jnp.int16])
@settings(max_examples=20)
@given(seeds, densities)
def test_distance_fields_equal_dijkstra(dtype, seed, density):
    random = np.random.default_rng(seed)
    passable = random.random(SHAPE) > density
    sources = random.integers(SHAPE, size=(3, 2))
    found = np.asarray(distance_fields(passable, sources, dtype))
    passable[*sources.T] = True
    for lane, source in enumerate(sources):
        wanted = np.minimum(twins.dijkstra(passable, source), fields.far(dtype))
        np.testing.assert_array_equal(found[..., lane], wanted)


def test_a_route_too_long_for_int16_reads_as_far():
    found = distance_fields(np.ones((1, 3000), bool), np.array([[0, 0]]), jnp.int16)[0, :, 0]
    np.testing.assert_array_equal(found, np.minimum(12 * np.arange(3000), fields.far(jnp.int16)))


@settings(max_examples=20)
@given(seeds)
def test_a_traced_route_is_the_start_of_a_shortest_one(seed):
    field = twins.dijkstra(np.random.default_rng(seed).random(SHAPE) > 0.3, (15, 20))
    end = np.unravel_index(np.argmax(np.where(np.isfinite(field), field, -1)), SHAPE)
    stored = np.minimum(field, fields.far()).astype(np.int32)
    whole, length = trace_route(stored, np.array(end), 200)
    whole = np.asarray(whole)[:length]
    assert (tuple(whole[0]), tuple(whole[-1])) == ((15, 20), end)
    steps = np.abs(np.diff(whole, axis=0))
    assert steps.max(initial=1) == 1
    assert np.where(steps.sum(axis=1) == 2, 17, 12).sum() == field[end]
    start, kept = trace_route(stored, np.array(end), 8)
    np.testing.assert_array_equal(start[:kept], whole[:8])


@settings(max_examples=25)
@given(seeds, st.floats(0.0, 0.15))
def test_frontiers_equal_a_flood_fill(seed, density):
    random = np.random.default_rng(seed)
    reachable = random.random(SHAPE) < density
    unknown = ~reachable & (random.random(SHAPE) < 0.4)
    cells, label, valid, overflow = jax.device_get(frontiers_of(reachable, unknown, 600))
    groups = {
        frozenset(map(tuple, cells[valid & (label == name)].tolist())) for name in label[valid]
    }
    assert groups == twins.frontier_groups(reachable, unknown)
    assert not overflow


def test_too_many_frontier_cells_are_reported():
    reachable = np.indices(SHAPE).sum(axis=0) % 2 == 0
    found = frontiers_of(reachable, ~reachable, 600)
    assert found.overflow
    assert found.valid.all()


@settings(max_examples=10)
@given(seeds, st.floats(0.0, 0.1))
def test_the_laser_equals_rays_walked_one_by_one(seed, density):
    random = np.random.default_rng(seed)
    occupied, at = random.random(SHAPE) < density, random.integers(SHAPE)
    occupied[*at] = False
    nothing = laser.RevealedMap(np.zeros(SHAPE, bool), np.zeros(SHAPE, bool))
    cells = np.uint8(world.WALL) * occupied
    revealed, changed = reveal(nothing, cells, at, 20)

    free, walls = twins.laser(occupied, at.tolist(), 20)
    seen, struck = np.zeros((2, SHAPE[0] + 2, SHAPE[1] + 2), bool)
    seen[*(np.array([*free, *walls]) + 1).T] = True
    struck[*(np.array([*walls], int).reshape(-1, 2) + 1).T] = True
    blocked = ndimage.binary_dilation(struck, np.hypot(*np.mgrid[-2:3, -2:3]) <= 2.5)
    np.testing.assert_array_equal(revealed.seen, seen[1:-1, 1:-1])
    np.testing.assert_array_equal(revealed.blocked, blocked[1:-1, 1:-1])
    assert changed
    assert not reveal(revealed, cells, at, 20)[1]


def test_the_longest_laser_leaves_no_holes():
    reach = laser.MAX_RANGE_CELLS
    crossed, owner, depth = laser._ray_tables(reach)
    within = np.flatnonzero(np.hypot(*np.mgrid[-reach : reach + 1, -reach : reach + 1]) <= reach)
    np.testing.assert_array_equal(crossed[depth[within], owner[within]], within)


@given(seeds)
def test_the_robot_fits_where_no_wall_is_within_a_quarter_metre(seed):
    occupied = np.random.default_rng(seed).random(SHAPE) < 0.02
    wanted = ndimage.distance_transform_edt(np.pad(~occupied, 1))[1:-1, 1:-1] > 2.5
    np.testing.assert_array_equal(roomy(np.uint8(world.WALL) * occupied), wanted)


def test_mazes_are_trees_with_the_route_painted():
    mazes = jax.device_get(
        jax.jit(jax.vmap(generate_maze))(jax.random.split(jax.random.key(0), 20))
    )
    assert len({cells.tobytes() for cells in mazes.cells}) == 20
    for cells, extent, start, goal in zip(*mazes[:4], strict=True):
        assert tuple(extent) == (144, 188)
        lattice = cells[6::11, 6::11][:13, :17]  # the middle of each room, door and pillar
        assert (lattice < world.WALL).sum() == 48 + 47
        assert ndimage.label(lattice < world.WALL)[1] == 1
        first, last = (tuple((end - 6) // 11) for end in (start, goal))
        assert first != last
        green = lattice == world.GREEN_PATH
        neighbours = ndimage.convolve(green.astype(int), [[0, 1, 0], [1, 0, 1], [0, 1, 0]])
        assert set(map(tuple, np.argwhere(green & (neighbours != 2)))) == {first, last}
        assert neighbours[first] == neighbours[last] == 1


@pytest.mark.parametrize(("width", "height"), [(512, 128), (50, 21)])
def test_the_panorama_shows_the_floor_that_a_walked_ray_reaches(width, height):
    random = np.random.default_rng(0)
    cells = np.where(random.random(SHAPE) < 0.01, world.WALL, world.FLOOR).astype(np.uint8)
    cells[:, 25:] = np.maximum(cells[:, 25:], world.GREEN_PATH)
    position, heading = np.array([14.3, 20.6], np.float32), np.float32(0.7)
    render = jax.jit(panorama.render_panorama, static_argnames=("width", "height"))
    image = np.asarray(render(cells, position, heading, width=width, height=height))
    assert image.shape == (height, width, 3)

    below = (np.arange(height) + 0.5) * np.pi / 2 / height - np.pi / 4
    checked = []
    for column in range(width):
        angle = heading - np.pi + 2 * np.pi * column / width
        steps = twins.walk(position.tolist(), angle)
        wall = next(d for cell, d in steps if twins.is_solid(cells >= world.WALL, cell))
        foot, margin = np.arctan2(7, wall), np.pi / 2 / height
        for row in np.flatnonzero(np.abs(below - foot) > margin):
            on_green = (
                below[row] > foot and position[1] + 7 / np.tan(below[row]) * np.sin(angle) > 24.5
            )
            checked.append((on_green, image[row, column, 1] > 0.8))
    wanted, found = np.array(checked).T
    assert wanted.sum() > width
    np.testing.assert_array_equal(found, wanted)


class CostlyGroundTest(chex.TestCase):
    @chex.variants(with_jit=True, without_jit=True)
    def test_a_band_is_crossed_at_right_angles(self):
        costs = np.zeros((30, 30), np.int32)
        costs[:, 5:25] = fields.TERRAIN_COST

        @self.variant
        def route(start, end):
            field = fields.distance_field(jnp.ones(costs.shape, bool), start, jnp.asarray(costs))
            return fields.trace_route(field, end, 64)

        cells, length = jax.device_get(route(jnp.array([2, 0]), jnp.array([27, 29])))
        on_it = cells[:length][costs[*cells[:length].T] > 0]
        assert len(on_it) == 20 and len(set(on_it[:, 0].tolist())) == 1
