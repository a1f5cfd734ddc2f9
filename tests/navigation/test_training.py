import dataclasses

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from presca_jax.navigation import Estimator, EstimatorConfig, RobotConfig
from presca_jax.navigation.maps import pieces
from presca_jax.navigation.maps.maze import numbered_maze
from presca_jax.navigation.maps.office import generate_office
from presca_jax.navigation.maps.world import CLUTTER, GREEN_PATH, WALL
from presca_jax.navigation.planning.comparison import importance_ranks
from presca_jax.navigation.training import store
from presca_jax.navigation.training.panorama import experience, objective


@pytest.fixture(scope="module")
def data():
    runs = (
        dict(experience.collect({i: numbered_maze("test", i)}, None, RobotConfig(), 6))[i]
        for i in range(4)
    )
    return store.stack([one for run in runs for one in run])


def test_labels_agree_with_the_painted_route(data):
    rows = np.arange(len(data.target))
    assert data.leads_to_goal[rows, data.target].all()
    assert (data.q_lower <= data.q_upper).all()
    cells = np.stack([numbered_maze("test", index).cells for index in range(4)])
    floor = cells[data.world[:, None], data.views.subgoal[..., 0], data.views.subgoal[..., 1]]
    valid = data.distances.valid
    assert np.mean(floor[valid & data.leads_to_goal] == GREEN_PATH) > 0.7
    assert np.mean(floor[valid & ~data.leads_to_goal] == GREEN_PATH) < 0.2
    true_route = (data.distances.robot + data.distances.goal + data.true_cost)[rows, data.target]
    assert np.median(np.abs(true_route - data.q_lower)) < 6


def test_an_epoch_sees_each_comparison_once_and_no_empty_slot(data):
    recipe = objective.Recipe(batch=1, samples=4)
    numbered = data._replace(q_lower=np.arange(len(data.target)))
    batches = [objective.draw_batch(numbered, recipe, 0, step) for step in numbered.q_lower]
    assert sorted(int(batch.comparisons.q_lower[0]) for batch in batches) == list(numbered.q_lower)
    real = set(map(tuple, data.views.subgoal[data.distances.valid].tolist()))
    assert all(set(map(tuple, batch.views.subgoal[0].tolist())) <= real for batch in batches)


def test_the_losses_by_hand(data):
    entropy = objective.supervised_loss(np.zeros(2), np.array([True, False]), 2.0)
    np.testing.assert_allclose(entropy, [2 * np.log(2), np.log(2)], rtol=1e-6)
    datum = jax.tree.map(lambda x: x[0], data)._replace(q_lower=100.0, q_upper=200.0)
    datum = datum._replace(distances=datum.distances._replace(valid=np.arange(6) < 2))
    properties = np.array([[0.5, -50, 50], [0.5, 50, 50], *[[0.5, -999, -999]] * 4], np.float32)
    for q, wanted in ((150.0, 1.0), (0.0, 3.0), (700.0, 2.0)):
        assert objective.bounds_loss(properties, q, datum, objective.Recipe()) == pytest.approx(
            wanted
        )


def test_the_comparison_loss_trains_only_through_its_mask(data):
    recipe = objective.Recipe(batch=2)
    batch, random = objective.draw_batch(data, recipe, 0, 0), np.random.default_rng(0)
    masks = (random.random((2, 6, 3)) < 0.5) & batch.comparisons.distances.valid[..., None]
    loss = jax.jit(jax.grad(lambda out: objective.losses(out, batch, masks, recipe)["comparison"]))
    trained = np.asarray(loss(random.normal(size=(2, 6, 3)))) != 0
    assert trained[masks].mean() > 0.5  # a subgoal late in both plans has no say
    assert not trained[~masks].any()


def test_the_papers_schedule_halves_eight_times():
    recipe = objective.Recipe(steps=16, optimiser="sgd", schedule="halving", learning_rate=0.02)
    optimiser, rates = objective.make_optimiser(recipe), []
    state = optimiser.init(np.zeros(1))
    for _ in range(16):
        update, state = optimiser.update(np.ones(1, np.float32), state)
        rates.append(-update[0])
    np.testing.assert_allclose(rates, 0.02 * 0.5 ** (np.arange(16) // 2), rtol=1e-5)


@settings(max_examples=25)
@given(st.integers(0, 2**32 - 1))
def test_the_robot_can_reach_all_of_an_office(seed):
    cells = generate_office(np.random.default_rng(seed))
    assert (
        ndimage.label(ndimage.distance_transform_edt(cells < WALL) > 2.5, np.ones((3, 3)))[1] == 1
    )
    assert (cells == CLUTTER).any()


def test_pieces_of_any_floor_share_one_shape():
    random = np.random.default_rng(0)
    for shape, sides in (((50, 900), [50, 768]), ((30, 40), [30, 40])):
        world = pieces.cut_world([np.zeros(shape, np.uint8)], random)
        assert world.cells.shape == (384, 768)
        assert sorted(world.extent.tolist()) == sides
        assert world.cells[*world.start] == world.cells[*world.goal] == 0


def test_a_recipe_passes_through_a_pytree_operation_whole():
    recipe = objective.Recipe(steps=7, batch=3, optimiser="sgd", mirror=False, learning_rate=0.5)
    assert jax.tree.map(lambda leaf: leaf, recipe) == recipe


def test_a_large_impact_of_either_sign_ranks_first_and_an_empty_slot_last():
    impact = np.array([[1.0, -5, 2], [0.5, 3, -0.1], [9, 9, 9]])
    ranks = importance_ranks(impact, np.array([True, True, False]))
    assert ranks[:2].tolist() == [[3, 0, 2], [4, 1, 5]]


def test_exactly_so_many_properties_train(data):
    estimator = Linear(EstimatorConfig(), np.random.default_rng(0).normal(size=(2, 3)))
    comparisons = jax.tree.map(lambda x: x[:3], data)
    inputs = np.random.default_rng(1).normal(size=(3, 6, 2))
    masks = objective.importance_masks(estimator, inputs, comparisons, 4)
    assert masks.sum(axis=(1, 2)).tolist() == [4, 4, 4]


@dataclasses.dataclass(frozen=True)
class Linear(Estimator):
    config: EstimatorConfig
    params: np.ndarray

    def __call__(self, inputs):
        return inputs @ self.params
