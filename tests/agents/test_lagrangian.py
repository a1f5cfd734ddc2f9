import functools

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from presca_jax.agents import lagrangian
from presca_jax.agents.lagrangian import initial_multiplier, update_multiplier
from presca_jax.agents.ppo import training
from presca_jax.agents.ppo.rollout import Trial
from presca_jax.agents.ppo.settings import PPOSettings
from presca_jax.preferences import Preference, compile_preference
from presca_jax.teaching.backends.ppo import PPOBackend
from presca_jax.teaching.domain import Domain
from presca_jax.teaching.scoring import judged, scored_episodes
from presca_jax.teaching.settings import AgentSettings, ExplorationSettings
from tests.support.corridor import Slider
from tests.support.strip import Strip

_update = jax.jit(update_multiplier)


def weight_after(shares, steps=10_000, start=1.0):
    begun = initial_multiplier((), start)
    return float(functools.reduce(lambda m, x: _update(m, x, steps), shares, begun).weight)


@settings(deadline=None, max_examples=30)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=30), st.floats(0, 1))
def test_more_violations_never_lower_a_multiplier_and_it_stays_in_range(shares, more):
    low, high = weight_after(shares), weight_after([min(1.0, each + more) for each in shares])
    assert 0 <= low <= high + 1e-4 and high <= lagrangian.MAX_WEIGHT


def test_a_multiplier_does_not_wind_up_and_goes_by_steps_not_by_calls():
    assert weight_after([1.0] * 500) == pytest.approx(lagrangian.MAX_WEIGHT)
    assert weight_after([1.0] * 500 + [0.0] * 250) == 0
    often, seldom = weight_after([0.3] * 100, 1000), weight_after([0.3] * 10)
    assert often == pytest.approx(seldom, rel=0.1) and often > 3


def best_of(env, prefer, *agents, scale=1.0):
    """Each agent is its success, its violations and its return, the same in every episode."""
    trials = [
        Trial(np.full(4, bool(won)), np.full((4, 1), broken), np.full(4, scale * earned))
        for won, broken, earned in agents
    ]
    return training.scores(env, compile_preference(Preference.parse(prefer)), trials).argmax()


@pytest.mark.parametrize("scale", [0.01, 1, 100])
def test_which_agent_is_kept(scale):
    idle, wading, crossing, round_it = (0, 0, -9), (1, 3, 9), (1, 1, 7), (1, 0, 2)
    best = functools.partial(best_of, Strip("G"), scale=scale)
    assert best("avoid mud", idle, wading, crossing) == 0
    assert best("avoid mud if possible", idle, wading, crossing) == 2
    assert best("avoid mud", idle, wading, crossing, round_it) == 3
    assert best(f"avoid mud at cost {2 * scale}", idle, wading, crossing, round_it) == 2
    assert best(f"avoid mud at cost {scale / 2}", idle, wading, crossing, round_it) == 1
    still, careful, reckless = (1, 0, -5), (1, 0.02, 8), (1, 2, 10)
    assert best_of(Slider(), "avoid far", still, careful, reckless, scale=scale) == 1


def outcome(env, prefer):
    """The share of episodes that reach the goal, and their mean violations."""
    ppo = PPOSettings(max_rounds=30, updates_a_round=8, hidden=(16,), learning_rate=0.01, lanes=16)
    agent = AgentSettings(ppo=ppo, max_steps=30, episodes=8)
    domain, preference = Domain(env, 0, ExplorationSettings(2000), agent), Preference.parse(prefer)
    episodes = scored_episodes(domain, PPOBackend(domain).train(preference, {"mud": None}))
    return episodes.achieved.mean(), np.mean(judged(domain, preference, episodes)[1])


DETOUR = ".m..G", ".###.", "....."
"""Four steps through the mud, or eight round it."""


@pytest.mark.slow
@pytest.mark.parametrize("scale", [0.01, 100])
def test_a_detour_is_taken_at_any_scale_and_a_pit_is_no_way_out(scale):
    """By the task's own rewards, the pit is better than the detour."""
    env = Strip(*DETOUR[:1], ".o##.", DETOUR[2], step=-scale, goal=scale)
    assert outcome(env, "avoid mud if possible") == (1, 0)


@pytest.mark.slow
def test_a_soft_clause_gives_way_as_little_as_it_can():
    assert outcome(Strip(".mmmG", ".###.", "..m.."), "avoid mud if possible") == (1, 1)


@pytest.mark.slow
@pytest.mark.parametrize(("cost", "violations"), [(2, 1), (12, 0)])
def test_a_price_is_in_the_rewards_of_the_task(cost, violations):
    assert outcome(Strip(*DETOUR), f"avoid mud at cost {cost}") == (1, violations)
