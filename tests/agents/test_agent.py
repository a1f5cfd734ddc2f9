import jax
import numpy as np
import pytest

from presca_jax.agents.table.planning import best_routes
from presca_jax.agents.table.q_learning import q_learning, set_in_order
from presca_jax.nn import accelerator
from presca_jax.preferences.language import Preference
from presca_jax.runs.teaching.config import TeachConfig
from presca_jax.runs.teaching.setup import Setup


@pytest.fixture(scope="module")
def setup():
    return Setup(TeachConfig(maps=3, seed=1))


def plain_value_iteration(graph, shaping, discount):
    automaton, after = shaping.automaton, graph.next_index[:, 0]
    symbol, value = shaping.symbols[after], np.zeros((len(after), len(automaton.owed)))
    for _ in range(1500):
        q = []
        for memory, owed in enumerate(automaton.owed):
            then = automaton.next_memory[memory, symbol]
            extra = 2 * (owed - automaton.owed[then]) - automaton.violations[memory, symbol]
            future = discount * value[after, then] * ~graph.done[:, 0]
            q.append(graph.reward[:, 0] + shaping.penalty * extra + future)
        value = np.max(q, axis=-1).T
    return np.swapaxes(q, 0, 1)


@pytest.mark.parametrize(
    ("text", "is_accelerated"),
    [("avoid in_storage_area", False), ("visit has_plank", False), ("visit has_plank", True)],
)
def test_q_learning_and_the_planner_reach_the_optimum(setup, text, is_accelerated):
    preference, graph = Preference.parse(text), setup.graph
    truth = {name: setup.holds_everywhere(name, None) for name in preference.concepts}
    shaping = setup.backend.shape_rewards(preference, truth)
    assert shaping.penalty == pytest.approx(2)
    exact, alive = plain_value_iteration(graph, shaping, 0.99), graph.reached & ~graph.terminal
    # A state that shows the concept is never met with its flag still down.
    memory = np.arange(exact.shape[1])
    alive = alive[:, None] & (memory == shaping.automaton.next_memory[:, shaping.symbols].T)
    with accelerator.selected(is_accelerated):
        learned = q_learning(setup.env, graph, shaping, jax.random.key(0), discount=0.99)
    np.testing.assert_allclose(np.asarray(learned)[alive], exact[alive], atol=1e-3)
    assert best_routes(graph, shaping, discount=0.99, steps=100).is_clean.all()


def test_the_baseline_always_docks_through_storage(setup):
    trial = setup.backend.trial(Preference.parse("avoid in_storage_area"), None)
    assert trial.shares() == {"goal_achieved": 1.0, "preference_aligned": 0.0}


@pytest.mark.slow
def test_a_stochastic_world_without_levels_is_solved():
    garden = Setup(TeachConfig(env="tests.support.garden:Garden"))
    preference = Preference.parse("avoid in_mud")
    assert not garden.graph.is_deterministic
    assert garden.backend.trial(preference, None).shares()["preference_aligned"] < 0.6
    assert garden.backend.trial(preference, {"in_mud": None}).shares()["preference_aligned"] == 1


@pytest.mark.parametrize("as_gpu", [False, True])
def test_where_lanes_write_one_entry_the_last_wins(as_gpu):
    random = np.random.default_rng(0)
    index, values = tuple(random.integers(4, size=(2, 30))), np.float32(random.normal(size=30))
    wanted = np.full((4, 5), 9, np.float32)
    with accelerator.emulating_gpu(as_gpu):
        found = jax.jit(set_in_order)(jax.numpy.array(wanted), index, values)
    for row, column, value in zip(*index, values, strict=True):
        wanted[row, column] = value
    np.testing.assert_array_equal(found, wanted)
