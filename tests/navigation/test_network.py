"""The network, and the comparison built on it, against the released code's outputs."""

import jax
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree

from presca_jax import PrescaError
from presca_jax.navigation import load_checkpoint
from presca_jax.navigation.estimators import panorama_network as network
from presca_jax.navigation.maps.maze import numbered_maze
from presca_jax.navigation.planning import comparison
from presca_jax.navigation.planning.estimator import (
    Inputs,
    View,
    centred_inputs,
    map_around,
    mirrored,
    observe,
    raw_properties,
)
from presca_jax.navigation.planning.ordering import Distances, plan_cost
from presca_jax.navigation.sim.laser import RevealedMap


@pytest.fixture(scope="module")
def golden(shared_data):
    return dict(np.load(shared_data / "golden" / "network.npz"))


@pytest.fixture(scope="module")
def inputs(golden):
    no_map, no_context = np.zeros((6, 0, 0), np.uint8), np.zeros((6, network.CONTEXT_SIZE))
    views = View(np.zeros((6, 2)), golden["subgoal_offset"], no_map, no_context)
    build = jax.jit(jax.vmap(centred_inputs))
    return build(golden["images"] / np.float32(255), golden["goal_offset"], views)


def test_position_images(golden, inputs):
    for name, offset in (("goal", inputs.goal), ("subgoal", inputs.subgoal)):
        wanted = np.stack([golden[f"{name}_loc_x"], golden[f"{name}_loc_y"]], axis=-1)
        np.testing.assert_allclose(100 * network.position_images(offset, 128), wanted, atol=1e-3)


@jax.jit
def in_both_modes(estimator, inputs):
    variables = {"params": estimator.params, "batch_stats": estimator.batch_stats}
    model = network.SubgoalNetwork(estimator.config)
    return estimator(inputs), model.apply(variables, inputs, train=True, mutable="batch_stats")[0]


@pytest.mark.parametrize("name", ["maze_4SG", "floorplan_4SG"])
def test_released_weights_give_the_released_outputs(shared_data, golden, inputs, name):
    estimator = load_checkpoint(shared_data / "golden" / f"{name}.npz").estimator
    evaluating, training = in_both_modes(estimator, inputs)
    np.testing.assert_allclose(evaluating, golden[f"{name}_out"], atol=1e-3)
    np.testing.assert_allclose(training, golden[f"{name}_out_trainmode"], atol=1e-2)


@jax.jit
def compare(estimator, inputs, distances, target):
    def estimate(params):
        return raw_properties(estimator.with_params(params)(inputs))

    properties = estimate(estimator.params)
    plans = comparison.rival_plans(properties, distances, target)
    gap, slope = jax.value_and_grad(comparison.cost_gap)(properties, distances, plans)
    impact = comparison.impacts(estimate, estimator.params, distances, target)
    return {
        "props": properties,
        "target_policy": plans.target,
        "backup_policy": plans.backup,
        "q_target": plan_cost(properties, distances, plans.target),
        "q_backup": plan_cost(properties, distances, plans.backup),
        "loss": comparison.comparison_loss(gap),
        "dq_dprops": slope,
        "impact": impact / abs(impact).sum(),
        "rank": comparison.importance_ranks(impact, distances.valid),
    }


@pytest.mark.parametrize("case", ["cmp0", "cmp1", "cmp2"])
@pytest.mark.slow
def test_golden_comparisons(shared_data, golden, inputs, case):
    wanted = {key[5:]: value for key, value in golden.items() if key.startswith(case)}
    count = len(wanted["inputs"])
    robot, goal, pair, which = (
        np.pad(wanted[key], (0, 6 - count))
        for key in ("robot_dist", "goal_dist", "pair_dist", "inputs")
    )
    found = compare(
        load_checkpoint(shared_data / "golden" / "maze_4SG.npz").estimator,
        jax.tree.map(lambda x: np.asarray(x)[which], inputs),
        Distances(robot, goal, pair, np.arange(6) < count),
        wanted["target"],
    )
    for key, value in jax.device_get(found).items():
        value, slack = value[:count] if value.ndim else value, 0 if key == "loss" else 1e-5
        np.testing.assert_allclose(value, wanted[key], rtol=2e-3, atol=slack, err_msg=key)


def test_an_npz_of_something_else_is_not_a_checkpoint(tmp_path):
    np.savez(tmp_path / "map.npz", occ_grid=np.zeros((3, 3)))
    with pytest.raises(PrescaError, match="does not hold the paper's network"):
        load_checkpoint(tmp_path / "map.npz")


def test_a_mirrored_view_is_the_view_in_the_transposed_world():
    maze = numbered_maze("test", 0)
    cells = np.asarray(maze.cells)
    position, subgoal = (
        np.asarray(maze.start) + np.array([0.3, -1.2]),
        np.asarray(maze.start) + np.array([9, 5]),
    )

    @jax.jit
    def look(cells, goal, position, subgoal):
        around = map_around(RevealedMap(cells == 1, cells > 1), position, subgoal, 8)
        return observe(
            network.NetworkConfig(),
            cells,
            goal,
            View(position, subgoal, around, np.zeros(network.CONTEXT_SIZE)),
        )

    plain = look(cells, maze.goal, position, subgoal)
    found, wanted = mirrored(plain), look(cells.T, maze.goal[::-1], position[::-1], subgoal[::-1])
    np.testing.assert_allclose(found.goal, wanted.goal, atol=1e-3)
    np.testing.assert_array_equal(found.surroundings, wanted.surroundings)
    # Walls are shaded by the way they face, so it is the green floor that must match.
    np.testing.assert_array_equal(found.image[..., 1] > 0.8, wanted.image[..., 1] > 0.8)
    assert ((plain.image[..., 1] > 0.8) != (wanted.image[..., 1] > 0.8)).any()


def test_bfloat16_convolutions_give_nearly_the_gradient_of_float32():
    estimator, random = load_checkpoint("maze").estimator, np.random.default_rng(0)
    offsets, nothing = random.random((2, 12, 2), np.float32), np.zeros((12, 0, 0), np.uint8)
    inputs = Inputs(random.random((12, 32, 128, 3), np.float32), *offsets, nothing)

    def gradient(precision):
        def loss(params):
            variables = {"params": params, "batch_stats": estimator.batch_stats}
            model = network.SubgoalNetwork(estimator.config, precision)
            return model.apply(variables, inputs, True, mutable="batch_stats")[0][0].sum()

        return ravel_pytree(jax.jit(jax.grad(loss))(estimator.params))[0]

    whole, half = gradient("float32"), gradient("bfloat16")
    assert half.dtype == np.float32
    assert 0.9 < whole @ half / np.linalg.norm(whole) / np.linalg.norm(half) < 0.99999
