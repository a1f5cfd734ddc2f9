import jax
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from presca_jax.navigation.planning.ordering import (
    Distances,
    best_orders,
    expected_costs_of_each,
    plan_cost,
    shortlist,
)
from tests.navigation import twins


@jax.jit
def solve(properties, distances):
    costs, orders = best_orders(properties, distances)
    return costs, orders, jax.vmap(plan_cost, (None, None, 0))(properties, distances, orders)


def test_a_case_worked_by_hand():
    # 1 + 0.5 (10 + 2) + 0.5 (4 + 3 + 1 (20 + 0)) = 20.5, and 2 + 1 (20 + 0) = 22
    properties = np.array([[0.5, 2, 4], [1.0, 0, 9]])
    pair = np.array([[0, 3.0], [3, 0]])
    distances = Distances(np.array([1.0, 2]), np.array([10.0, 20]), pair, np.ones(2, bool))
    np.testing.assert_allclose(solve(properties, distances)[0], [20.5, 22])


@given(st.integers(0, 2**32 - 1), st.integers(1, 7), st.sampled_from([0, -30]))
def test_costs_equal_the_recursion_whatever_the_empty_slots_hold(seed, count, least_cost):
    random = np.random.default_rng(seed)
    properties = random.uniform([-0.2, least_cost, least_cost], [1.2, 90, 90], (7, 3))
    properties[:, 0] = properties[:, 0].clip(0, 1)
    valid = random.permutation(7) < count
    robot, goal, pair = (
        random.uniform(0, 99, 7),
        random.uniform(0, 99, 7),
        random.uniform(0, 99, (7, 7)),
    )
    costs, orders, replayed = jax.device_get(solve(properties, Distances(robot, goal, pair, valid)))

    p, success, exploration = properties[valid].T
    wanted = twins.expected_costs(
        p, goal[valid] + success, exploration, robot[valid], pair[valid][:, valid]
    )
    np.testing.assert_allclose(costs[valid], wanted, atol=1e-3)
    np.testing.assert_allclose(replayed[valid], wanted, atol=1e-3)
    assert np.isposinf(costs[~valid]).all()
    tables = np.stack([properties[::-1], properties])
    together = jax.jit(expected_costs_of_each)(tables, Distances(robot, goal, pair, valid))
    np.testing.assert_allclose(together[1], costs, atol=1e-3)
    assert (np.sort(orders, axis=1) == np.arange(7)).all()
    assert (orders[:, 0] == np.arange(7)).all()


def test_all_600_golden_orderings(shared_data):
    golden = dict(np.load(shared_data / "golden" / "orderings.npz"))
    assert len(golden["n"]) == 600
    for index, count in enumerate(golden["n"]):
        one = {name: values[index] for name, values in golden.items()}
        properties = np.stack(
            [one[k] for k in ("p_success", "delta_success_cost", "exploration_cost")], 1
        )
        distances = Distances(
            one["robot_dist"], one["goal_dist"], one["pair_dist"], np.arange(12) < count
        )
        costs, _, replayed = jax.device_get(solve(properties, distances))
        for found in (costs, replayed):
            np.testing.assert_allclose(found[:count], one["cost_beginning_with"][:count], rtol=1e-5)
        np.testing.assert_allclose(costs.min(), one["cost"], rtol=1e-5)


def test_the_shortlist_holds_the_two_nearest_and_then_the_likeliest():
    p = jax.numpy.linspace(0.0, 1.0, 32)
    assert shortlist(p, np.arange(32) < 20).tolist() == [0, 1, *range(10, 20)]
    assert shortlist(p, np.arange(32) < 3).tolist()[:3] == [0, 1, 2]
