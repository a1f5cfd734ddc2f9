import types

import hypothesis
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from presca_jax import PrescaError
from presca_jax.agents.agent import play
from presca_jax.agents.ppo import actions, update
from presca_jax.agents.ppo.settings import PPOSettings
from presca_jax.agents.ppo.task import spread_over_sights
from presca_jax.agents.ppo.update import advantages
from presca_jax.nn.towers import apply_tower, new_towers
from presca_jax.preferences import make_ppo


def two_doors(muddy=1.0):
    """Either action ends the episode. The muddy door pays a little more."""
    return types.SimpleNamespace(
        action_names=("clean", "muddy"),
        reset=lambda key: jnp.int32(0),
        step=lambda key, state, action: (
            1 + action,
            jnp.where(action, muddy, 0.9),
            jnp.bool_(True),
        ),
        render=lambda state: jnp.full((2, 2, 3), state, jnp.uint8),
        concepts=lambda state: {"muddy": state == 2},
        observation=lambda state: state,
    )


def test_a_time_limit_bootstraps_and_a_goal_does_not():
    ones, ended = np.ones((2, 2), np.float32), np.array([[True, True], [False, False]])
    final_value = np.array([[0.0, 10.0], [0.0, 0.0]], np.float32)
    found = advantages(ones, 2 * ones, np.full(2, 6.0, np.float32), final_value, ended, 0.5, 1.0)
    np.testing.assert_allclose(found, [[1 - 2, 1 + 5 - 2], [1 + 3 - 2] * 2])


def test_a_sight_met_once_starts_as_many_episodes_as_a_common_one():
    sights = np.random.default_rng(0).permutation([0] * 1000 + [1] * 50 + [2])
    rows = spread_over_sights(np.eye(3, dtype=np.float32)[sights], 30)
    assert np.bincount(sights[rows]).tolist() == [10, 10, 10]
    assert len(set(rows)) == 21


@pytest.mark.slow
def test_seeds_are_vmapped_and_the_preference_outweighs_the_reward():
    env, keys = two_doors(), jax.random.split(jax.random.key(0), 2)
    small = {"rounds": 2, "updates_a_round": 8, "unroll": 4, "hidden": (8,), "learning_rate": 0.01}
    agents, _ = jax.jit(jax.vmap(make_ppo(env, "avoid muddy", **small)))(keys)
    first, second = (jax.tree.map(lambda leaf, n=n: leaf[n], agents) for n in range(2))
    assert not np.allclose(*(agent.actor["Dense_0"]["kernel"] for agent in (first, second)))
    assert not play(env, second, keys[0], episodes=20, steps=1, is_shielded=False).actions.any()


def test_a_large_reward_does_not_buy_a_violation_and_a_plain_function_classifies():
    env, key = two_doors(muddy=100.0), jax.random.key(0)
    small = {"rounds": 2, "updates_a_round": 8, "unroll": 4, "hidden": (8,), "learning_rate": 0.01}
    given = {"Sticky": lambda frame: frame[0, 0, 0] == 2}
    agent, _ = jax.jit(make_ppo(env, "avoid sticky", given, **small))(key)
    assert not play(env, agent, key, episodes=20, steps=1, is_shielded=False).actions.any()


@pytest.mark.parametrize(
    ("mistake", "named"),
    [
        ({"classifiers": {"mudy": lambda frame: False}}, "'mudy'. Did you mean 'muddy'"),
        ({"classifiers": {"muddy": None}}, "one classifier"),
        ({"learning_rate": -1}, "learning_rate"),
        ({"learning_rate": float("nan")}, "learning_rate"),
        ({"lerning_rate": 0.1}, "lerning_rate"),
        ({"minibatches": 7}, "minibatches"),
        ({"hidden": (0,)}, "hidden"),
        ({"rounds": 0}, "rounds"),
        ({"penalty": -1}, "penalty"),
        ({"discount": 1.5}, "discount"),
        ({"time_limit": 0}, "time_limit"),
    ],
)
def test_make_ppo_names_a_mistake(mistake, named):
    with pytest.raises(PrescaError, match=named):
        make_ppo(two_doors(), "avoid muddy", **{"rounds": 1} | mistake)


def test_later_surprises_fade_by_the_discount_and_lambda():
    reward, zeros = np.array([[0.0], [8.0]]), np.zeros((2, 1))
    found = advantages(reward, zeros, np.zeros(1), zeros, zeros > 0, 0.5, 0.25)
    np.testing.assert_allclose(found, [[1], [8]])


def test_the_loss_by_hand_with_its_clip_its_entropy_and_its_barrier():
    def tower(outputs):
        return {"Dense_0": {"kernel": np.zeros((1, outputs)), "bias": np.zeros(outputs)}}

    # A fair coin, which doubles the chance of a good action and halves that of a bad one.
    before, advantage = np.log([0.25, 1.0]), np.array([1000.0, -1000.0])
    params, settings = (
        {"actor": tower(2), "critic": tower(1)},
        PPOSettings(clip=0.2, entropy_weight=0.5),
    )
    targets = np.zeros((2, 1))
    loss = update._loss(
        params, np.ones((2, 1)), np.zeros(2, int), before, advantage, targets, None, 0.25, settings
    )
    np.testing.assert_allclose(loss, -(1.2 - 0.8) / 2 - (0.5 - 0.25) * np.log(2), rtol=1e-4)


@given(st.integers(0, 2**32 - 1), st.integers(1, 9), st.integers(1, 9))
@hypothesis.settings(max_examples=10)
def test_each_epoch_deals_every_step_once(seed, count, rows):
    words = np.random.default_rng(seed).integers(2**32, size=(3, rows), dtype=np.uint32)
    dealt = np.asarray(update.minibatches(words, count))
    assert dealt.shape == (3 * count, rows)
    assert (np.sort(dealt.reshape(3, -1)) == np.arange(count * rows)).all()


@pytest.mark.parametrize("bounds", [None, (np.zeros(1), np.ones(1))])
def test_noise_from_words_is_that_of_jax(bounds):
    """So a stored agent acts on a key as it did."""
    key, theirs = jax.random.key(3), jax.random.normal if bounds else jax.random.gumbel
    ours = actions.noise_of(jax.random.bits(key, (999,), np.uint32), bounds)
    np.testing.assert_allclose(ours, theirs(key, (999,)), atol=1e-5)


def test_a_tower_gives_a_batch_what_it_gives_each_item_and_the_same_gradient():
    (tower,), x = new_towers(jax.random.key(0), [((3, 5, 2), 1.0)]), np.float32(np.eye(4, 3) - 0.3)
    found = [
        jax.jit(jax.value_and_grad(lambda p, f=f: (f(p, x) ** 3).sum()))(tower)
        for f in (apply_tower, jax.vmap(apply_tower, (None, 0)))
    ]
    jax.tree.map(lambda *pair: np.testing.assert_allclose(*pair, atol=1e-5), *found)
