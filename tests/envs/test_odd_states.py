"""Any pytree of arrays is a state: random keys, None, Python's numbers, dataclasses."""

import jax
import numpy as np
import pytest

import presca_jax
from presca_jax import envs, preferences
from presca_jax.envs.state_graph import explore_states
from tests.support import odd_states

KEY = jax.random.key(0)


@pytest.mark.parametrize("is_typed", [True, False])
@pytest.mark.slow
def test_chance_from_a_states_own_key_is_sampled_by_the_table(is_typed):
    graph = explore_states(odd_states.Table(slip=0.5, is_typed=is_typed), KEY)
    start, right = graph.starts[0], odd_states.Field.action_names.index("right")
    assert set(graph.next_index[start, :, right]) == {start, start + 2}


def test_constrain_takes_it():
    env = preferences.constrain(odd_states.Table(), "avoid in_mud", known=["in_mud"])
    moves = envs.random_rollouts(env, KEY, lanes=8, steps=20)
    is_in_mud = jax.vmap(jax.vmap(env.concepts))(moves.next_state)["in_mud"]
    np.testing.assert_array_equal(jax.vmap(jax.vmap(env.cost))(moves.next_state), is_in_mud)
    assert is_in_mud.any()


@pytest.mark.slow
def test_make_ppo_takes_it():
    train = preferences.make_ppo(odd_states.Field(), rounds=1, updates_a_round=1, time_limit=50)
    assert 0 < train(KEY)[1][0] <= 1


@pytest.mark.slow
def test_teach_learns_the_concept_and_keeps_off_it(tmp_path):
    settings = {"prefer": "avoid in_mud", "exploration": {"steps": 4000, "time_limit": 50}}
    run = presca_jax.run(
        "teach", workdir=tmp_path, env="tests.support.odd_states:Table", **settings
    )
    assert run.result["preference_aligned"] == 1 > run.result["baseline"]["preference_aligned"]
