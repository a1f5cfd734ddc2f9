"""The estimator that reads only the revealed map: its views, its doubt, its data and its losses."""

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from presca_jax import PrescaError
from presca_jax.explanations import grammar, situation_at
from presca_jax.navigation import load_checkpoint, read_map
from presca_jax.navigation.estimators import checkpoint
from presca_jax.navigation.estimators.map_planes import network_inputs, unseen_targets
from presca_jax.navigation.maps import holdout, variations
from presca_jax.navigation.maps.grid_map import GridMap
from presca_jax.navigation.maps.layouts import LAYOUTS
from presca_jax.navigation.maps.world import WALL
from presca_jax.navigation.planning import map_view
from presca_jax.navigation.planning.estimator import raw_properties
from presca_jax.navigation.planning.subgoals import no_subgoals
from presca_jax.navigation.sim.laser import RevealedMap
from presca_jax.navigation.training.floors import objective
from presca_jax.navigation.training.floors.experience import Moment

map_views = jax.jit(map_view.map_views)


def corridor_view(degrees, off_the_map=False):
    """From the middle of a corridor 2 m wide, with the goal 10 m along it."""
    along = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    aside = np.abs((np.indices((256, 256)).T - 128) @ (along[::-1] * [-1, 1])).T
    blocked = (aside > 8) & (aside < 14)
    blocked[200:] |= off_the_map & (aside[200:] >= 14)
    subgoals = no_subgoals(4)._replace(valid=np.arange(4) < 1, centre=np.full((4, 2), 128))
    goal = np.round(128 + 100 * along).astype(int)
    pixels, context = map_views(RevealedMap(aside < 11, blocked), subgoals, np.full(2, 128.0), goal)
    return np.asarray(map_view.as_image(pixels[0])), np.asarray(context[0])


@pytest.mark.parametrize("degrees", [0, 17, -38])
def test_a_view_is_turned_to_its_walls(degrees):
    image, context = corridor_view(degrees)
    assert np.degrees(context[map_view.ANGLE]) == pytest.approx(degrees, abs=2.01)
    np.testing.assert_allclose(context[map_view.TO_GOAL], [10, 0], atol=0.4)
    assert (image[2:30, 15:17, 0] == 1).all() and not image[:, :11].any()
    assert image[2:30, 13:15, 1].any(axis=1).all()


def test_the_edge_of_the_array_is_not_in_a_view():
    for with_edge, without in zip(
        corridor_view(0, off_the_map=True), corridor_view(0), strict=True
    ):
        np.testing.assert_array_equal(with_edge, without)


@pytest.mark.parametrize("by_goal", [False, True])
def test_a_mirrored_place_looks_the_same_to_the_network(by_goal):
    random = np.random.default_rng(0)
    views, context = random.random((32, 2, 32, 2), np.float32), random.normal(size=20)
    turned = context.copy()
    turned[12:18] = (context[12:18].reshape(3, 2)[:, ::-1] * [-1, 1]).ravel()
    quarter = np.rot90(views, axes=(0, 2))
    plain, other = (
        network_inputs(image.reshape(32, 64, 2), about, by_goal)
        for image, about in ((views, context), (quarter, turned))
    )
    for one, two in zip(plain, other, strict=True):
        np.testing.assert_allclose(one, two, atol=1e-5)


@pytest.mark.parametrize("by_goal", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_the_second_task_s_labels_lie_over_the_patches_that_the_network_reads(by_goal, seed):
    random = np.random.default_rng(seed)
    image, context = random.random((32, 64, 2), np.float32), random.normal(size=20)
    read = network_inputs(image, context, by_goal)[0][:3, ..., :8].reshape(3, 8, 8, 4, 2)
    labels = unseen_targets(1 - image, image, context, by_goal)
    np.testing.assert_allclose(labels, 1 - read.mean(axis=3) / 2, atol=1e-5)


@pytest.mark.slow
def test_doubt_leans_toward_the_optimistic_belief_and_is_admitted():
    floors, (image, context) = load_checkpoint("floors").estimator, corridor_view(0)
    noise = np.random.default_rng(0).random((8, 32, 64, 2), np.float32)
    usual, strange = (
        floors.features(images, np.tile(context, (8, 1)))
        for images in (np.stack([image] * 8), noise)
    )
    assert floors.trust(strange, np.ones(8, bool)) < 0.2
    office = read_map("office:1")
    assert situation_at(office.world(*office.task), load_checkpoint("floors"), 20).trust > 0.8
    (p, success, _), (half_p, half_success, _) = (
        raw_properties(floors.decode(usual.at[:, -1].set(trust)))[0] for trust in (1.0, 0.5)
    )
    np.testing.assert_allclose([half_p, half_success], [(1 + p) / 2, success / 2], rtol=1e-4)
    assert "lean 50% of the way" in grammar.doubt_sentence(0.5) and not grammar.doubt_sentence(1.0)


def test_the_losses_by_hand():
    """One subgoal leads on by 2 m more than it seems to; the other is a dead end 3 m deep."""
    lengths = {"robot": [10, 10], "goal": [100, 50], "onward": [120, np.inf], "depth": [150, 30]}
    arrays = {name: np.float32(values) for name, values in lengths.items()}
    moment = Moment(
        None,
        None,
        pair=20 - 20 * np.eye(2),
        valid=np.ones(2, bool),
        regret=np.float32([0, 20]),
        unseen=None,
        **arrays,
    )
    weights = objective.Losses(detour=0.5, regret_weight=1.0)
    found = objective.losses(np.float32([[0, 80, 0], [0, 0, 130]]), jax.device_put(moment), weights)
    np.testing.assert_allclose(objective.wasted_m(moment), [0, 5])
    q = [10 + 90 + 0.5 * (20 + 25 + 65), 10 + 25 + 65 + 0.5 * (20 + 90)]
    assert q[0] == q[1]
    np.testing.assert_allclose(
        [found[key] for key in ("supervised", "costs", "regret")], [np.log(2), 0.25, 2.5], rtol=1e-5
    )


@settings(max_examples=12)
@given(st.integers(0, 2**31))
def test_a_varied_floor_keeps_its_thin_walls_and_a_solid_border(seed):
    floor = np.zeros((90, 140), np.uint8)
    floor[:, 70] = WALL
    cells = variations.vary(floor, np.random.default_rng(seed))
    sizes = np.sort(np.bincount(ndimage.label(cells < WALL)[0].ravel())[1:])
    assert sizes[-2] > 0.7 * sizes[-1] > 2000
    assert np.count_nonzero(cells < WALL) == np.count_nonzero(cells[32:-32, 32:-32] < WALL)


@settings(max_examples=12)
@given(st.integers(0, 2**31))
def test_a_free_outdoors_surrounds_the_building_and_leads_in_by_doors(seed):
    cells = variations.with_outdoors(
        np.zeros((90, 140), np.uint8), np.random.default_rng(seed), 250
    )
    assert max(cells.shape) <= 250 and ndimage.label(cells < WALL)[1] == 1
    assert not cells[[0, -1]].any() and not cells[:, [0, -1]].any()
    assert 0.5 < np.count_nonzero(cells) / (96 * 146 - 90 * 140) < 1


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_robot_can_reach_most_of_a_generated_layout(name):
    floors = [LAYOUTS[name](np.random.default_rng(seed)) for seed in range(8)]
    reached = [np.bincount(GridMap(name, floor).regions.ravel())[1:] for floor in floors]
    assert np.median([sizes.max() / sizes.sum() for sizes in reached]) > 0.95


def test_what_is_set_aside_is_not_trained_on():
    floors = [np.full((50, 100), number, np.uint8) for number in range(7)]
    kept, aside, kind = holdout.split(floors, np.random.default_rng(0))
    assert (kind, len(aside), sorted(f[0, 0] for f in kept + aside)) == ("maps", 2, [*range(7)])
    (kept,), (aside,), kind = holdout.split(floors[:1], np.random.default_rng(0))
    assert (kind, kept.shape, aside.shape) == ("regions", (69, 50), (31, 50))
    with pytest.raises(PrescaError, match=r"have 44 m² .* at least 300 m²"):
        holdout.check_enough(floors[:1], 0.25, "mine")


def test_a_run_named_floors_wins_and_a_folder_of_maps_does_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "floors").mkdir()
    assert checkpoint.locate("floors").stat().st_size < 10e6
    checkpoint.save_checkpoint(tmp_path / "floors", load_checkpoint("maze"))
    assert load_checkpoint("floors").estimator.kind == "panorama"
