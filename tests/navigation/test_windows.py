"""The queue equals Dijkstra's algorithm, and a window of the map decides as the whole map does."""

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from presca_jax.navigation import RobotConfig, load_checkpoint, run_episode
from presca_jax.navigation.episodes import episode
from presca_jax.navigation.maps.grid_map import GridMap
from presca_jax.navigation.maps.maze import numbered_maze
from presca_jax.navigation.maps.office import generate_office
from presca_jax.navigation.maps.world import WALL
from presca_jax.navigation.planning import windows
from presca_jax.navigation.sim import fields, steps, wavefront
from presca_jax.navigation.situation import decisions, inspect
from tests.navigation import twins


@settings(max_examples=20)
@given(st.integers(0, 2**31), st.floats(0.0, 0.5))
def test_the_queue_gives_the_shortest_distances(seed, density):
    """The grid holds several rings' worth of cells, so the queue wraps."""
    random = np.random.default_rng(seed)
    passable, points = random.random((40, 50)) > density, random.integers((40, 50), size=(3, 2))
    passable[*points.T] = True
    wanted = [np.minimum(twins.dijkstra(passable, point), fields.far()) for point in points]
    np.testing.assert_array_equal(wavefront.distance_field(passable, points[0]), wanted[0])
    between = [field[*points.T] for field in wanted[:2]]
    np.testing.assert_array_equal(wavefront.between(passable, points), between)
    near = np.asarray(wavefront.distance_field(passable, points[0], 60))
    np.testing.assert_array_equal(near[wanted[0] <= 60], wanted[0][wanted[0] <= 60])
    assert (near[wanted[0] > 60 + steps.DIAGONAL] == fields.far()).all()


@given(st.lists(st.integers(-50, 1300), min_size=4, max_size=4), st.sampled_from([512, 768, 1216]))
def test_a_window_holds_its_box_and_is_aligned(places, side):
    first, last = np.sort(np.clip(places, 0, side - 1).reshape(2, 2), axis=0)
    corner, shape = windows.window_on_map(first, last, (side, side))
    assert (corner <= np.maximum(first - 14, 0)).all() and not (corner % 32).any()
    assert (corner + shape > np.minimum(last + 14, side - 1)).all()


def office_in_solid_rock(before, after):
    office = generate_office(np.random.default_rng(4))[:200, :200]
    task = np.array(GridMap("office", office).sample_crossing(np.random.default_rng(1)))
    cells = np.pad(office, (before, after), constant_values=WALL)
    return GridMap("office", cells).world(*(task + before))


def test_floors_takes_the_same_way_wherever_the_array_ends():
    floors = load_checkpoint("floors")
    near, far = (
        run_episode(office_in_solid_rock(*border), floors.estimator, robot=floors.robot)
        for border in ((32, 200), (640, 20))
    )
    assert near.status == episode.Status.REACHED and near.step == far.step > 50
    np.testing.assert_allclose(far.path[: far.step] - 608, near.path[: far.step], atol=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["floors", "building"])
def test_windows_take_the_path_of_the_whole_map(name):
    (estimator, robot, _), world = load_checkpoint(name), office_in_solid_rock(640, 20)
    whole = jax.jit(lambda world: run_episode(world, estimator, robot=robot))(world)
    np.testing.assert_allclose(
        run_episode(world, estimator, robot=robot).path, whole.path, atol=0.01
    )


def test_the_radius_decides_which_doors_are_open():
    cells = np.zeros((100, 100), np.uint8)
    cells[50], cells[50, 48:53], cells[50, 85:97] = WALL, 0, 0
    costs = {}
    for radius_m in (0.1, 0.4):
        world = GridMap("two doors", cells, radius_m=radius_m).world((20, 50), (80, 50))
        end = run_episode(world, planner="optimistic", robot=RobotConfig(radius_m=radius_m))
        walls = np.argwhere(cells)
        gaps = np.linalg.norm(np.asarray(end.path[: end.step + 1])[:, None] - walls, axis=-1)
        assert end.status == episode.Status.REACHED and gaps.min() >= 10 * radius_m
        costs[radius_m] = end.cost
    assert costs[0.1] < 60 and costs[0.4] > 90


def test_the_weighted_planner_leaves_less_unknown_space_to_cross():
    maze, world = load_checkpoint("maze"), numbered_maze("demo", 1)
    states = [episode.reconsider(state) for state in decisions(world, maze, "optimistic")][:-3:3]

    def unknown_cells(state, planner, factor):
        robot = maze._replace(robot=RobotConfig(unknown_cost=factor))
        now = inspect(next(decisions(world, robot, planner, start=state)), world)
        return now.distances.goal[now.chosen]

    cases = ("optimistic", 1.0), ("weighted", 1.0), ("weighted", 8.0)
    plain, even, wary = np.array([[unknown_cells(s, *case) for s in states] for case in cases])
    assert (plain == even).all() and (wary <= plain).all() and (wary < plain).any()
