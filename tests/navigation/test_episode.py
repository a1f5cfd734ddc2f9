import jax
import numpy as np
import pytest
from scipy import ndimage, spatial

from presca_jax.navigation import RobotConfig, load_checkpoint, run_episode
from presca_jax.navigation.episodes.episode import Status
from presca_jax.navigation.maps.grid_map import GridMap
from presca_jax.navigation.maps.maze import numbered_maze
from presca_jax.navigation.maps.world import WALL, make_world
from presca_jax.navigation.situation import decisions, inspect
from tests.navigation import twins

MAZES = range(12)


@pytest.fixture(scope="module")
def robot():
    return load_checkpoint("maze")


def walked(end, world):
    """The cost of a run, after checking that it arrived within the robot's limits."""
    path = np.asarray(end.path)[: int(end.step) + 1].astype(float)
    steps = np.linalg.norm(np.diff(path, axis=0), axis=1)
    assert end.status == Status.REACHED
    np.testing.assert_array_equal(path[0], world.start)
    assert np.abs(path[-1] - np.asarray(world.goal)).max() <= 5.4
    assert steps.max(initial=0) <= 1.8
    np.testing.assert_allclose(steps.sum(), end.cost, rtol=1e-4)
    walls = spatial.KDTree(np.argwhere(np.asarray(world.cells) >= WALL))
    assert walls.query(np.linspace(path[:-1], path[1:], 5))[0].min(initial=9) >= 2.5
    return steps.sum()


def cluttered(seed):
    random = np.random.default_rng(seed)
    occupied = ndimage.binary_dilation(random.random((140, 180)) < 0.004, np.ones((7, 2)))
    occupied |= ndimage.binary_dilation(random.random((140, 180)) < 0.001, np.ones((1, 40)))
    grid = GridMap("clutter", np.uint8(WALL) * occupied)
    return grid.world(*grid.sample_task(random))


@pytest.mark.slow
def test_the_shipped_planner_nearly_matches_the_oracle(robot):
    worlds = [numbered_maze("test", index) for index in MAZES]
    learned, optimistic, oracle = (
        sum(walked(run_episode(world, robot.estimator, planner=name), world) for world in worlds)
        for name in ("learned", "optimistic", "oracle")
    )
    assert learned < 1.03 * oracle
    assert learned < 0.95 * optimistic


@pytest.mark.parametrize("planner", ["learned", "optimistic", "oracle"])
def test_every_planner_gets_through_clutter(robot, planner):
    for world in map(cluttered, range(6)):
        assert walked(run_episode(world, robot.estimator, planner=planner), world) >= 0


def test_the_oracle_does_not_exceed_the_known_maps_shortest_path():
    world = numbered_maze("test", 0)
    fits = ndimage.distance_transform_edt(np.asarray(world.cells) < WALL) > 2.5
    shortest = twins.dijkstra(fits, world.start.tolist())[*world.goal.tolist()] / 12
    assert 0.85 * shortest < walked(run_episode(world, planner="oracle"), world) <= shortest


def test_a_robot_with_erratic_beliefs_still_arrives(robot):
    random, head = np.random.default_rng(0), robot.estimator.params["head"]
    noise = jax.tree.map(lambda x: np.float32(random.normal(size=x.shape)), head)
    erratic = robot.estimator.with_params(robot.estimator.params | {"head": jax.device_put(noise)})
    reversals = 0
    for world in (numbered_maze("test", index) for index in MAZES):
        end = run_episode(world, erratic)
        walked(end, world)
        moves = np.diff(np.asarray(end.path)[: int(end.step) + 1], axis=0)
        reversals += ((moves[1:] * moves[:-1]).sum(axis=1) < 0).sum()
    assert reversals > 5


def test_a_sealed_goal_and_a_step_limit_end_in_failure():
    cells = np.zeros((140, 180), np.uint8)
    cells[:, 60] = WALL
    assert (
        run_episode(make_world(cells, (20, 20), (20, 90)), planner="optimistic").status
        == Status.NO_ROUTE
    )
    end = run_episode(numbered_maze("test", 0), planner="optimistic", max_steps=5)
    assert (end.status, end.step) == (Status.RUNNING, 5)


def test_a_replay_follows_the_same_path_and_the_stated_rule(robot):
    world = numbered_maze("test", 0)
    *states, end = decisions(world, robot)
    np.testing.assert_array_equal(end.path, run_episode(world, robot.estimator).path)
    situations = [s for s in (inspect(state, world) for state in states) if s.subgoal_count > 1]
    assert len(situations) > 5
    for situation in situations:
        count = situation.subgoal_count
        p, success, exploration = situation.properties[:count].T
        to_subgoal, to_goal, pair, _ = situation.distances.first(count)
        costs = twins.expected_costs(p, to_goal + success, exploration, to_subgoal, pair)
        assert costs[situation.chosen] == pytest.approx(costs.min())

    last = max(situations, key=lambda situation: situation.subgoal_count)
    count, known = last.subgoal_count, last.revealed.seen & ~last.revealed.blocked
    gates = last.gates[:count].T
    from_robot = twins.dijkstra(known, np.round(last.path[-1]).astype(int))[*gates] / 12
    np.testing.assert_allclose(last.distances.robot[:count], from_robot + 1.2, atol=0.25)
    between = twins.dijkstra(known, last.gates[0])[*gates] / 12
    np.testing.assert_allclose(last.distances.pair[0, :count], between, rtol=0.08, atol=3)


def test_new_sizes_and_weights_reuse_the_compiled_loop(robot):
    run_episode(numbered_maze("test", 0), robot.estimator)
    world, estimator = cluttered(0), load_checkpoint("maze").estimator
    with jax.no_tracing():
        run_episode(world, estimator, robot=RobotConfig())
