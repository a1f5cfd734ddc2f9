import dataclasses
from pathlib import Path

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import presca_jax
from presca_jax.agents.ppo import following, training
from presca_jax.preferences import Preference, compile_preference
from presca_jax.preferences.automaton import to_symbols
from tests.support.strip import Strip

STORED = Path(__file__).parents[1] / "stored" / "following_agent"

NAMES = np.array(["-", "a", "b", "c"])
"""The assignments: nothing holds, or just one concept does."""


def subgoal(prefer, met="", *, lifts_bans=False, is_kept=None):
    """What is to be reached and avoided, once those assignments have been met."""
    preference = Preference.parse(prefer)
    symbols = to_symbols(preference, {name: name == NAMES for name in NAMES}, NAMES.shape)
    is_kept = np.array(is_kept or [True] * len(preference.clauses))
    automaton = following.with_subgoals(
        compile_preference(preference), symbols, is_kept, lifts_bans
    )
    memory = 0
    for name in met:
        memory = automaton.next_memory[memory, symbols[name == NAMES][0]]
    return tuple("".join(NAMES[row]) for row in automaton.flags(memory)[:-1].reshape(2, -1) > 1)


@pytest.mark.parametrize(
    ("prefer", "met", "expected"),
    [
        ("avoid (a or b)", "", ("", "ab")),
        ("always not a", "", ("", "a")),
        ("visit a and visit b", "", ("ab", "")),
        ("visit a and visit b", "b", ("a", "")),
        ("visit a before b", "", ("a", "b")),
        ("visit a before b", "a", ("", "")),
        ("avoid a until b", "", ("", "a")),
        ("avoid a until b and visit a", "", ("b", "a")),
        ("visit a and avoid a after b", "", ("a", "b")),
        ("visit a at most 1 times", "a", ("", "")),
        ("visit a at most 1 times", "a-", ("", "a")),
        ("visit a and visit b within 30 steps and visit c within 9 steps", "-", ("c", "")),
        ("visit a and visit b within 30 steps and visit c within 9 steps", "-c", ("b", "")),
        ("visit a if possible and avoid a and avoid b", "", ("", "ab")),
    ],
)
def test_the_subgoal_of_a_memory(prefer, met, expected):
    assert subgoal(prefer, met) == expected


def test_a_ban_may_be_lifted_first_and_a_clause_may_give_way():
    assert subgoal("avoid a until b and visit c", lifts_bans=True) == ("b", "a")
    assert subgoal("avoid a if possible and avoid b", is_kept=[False, True]) == ("", "b")


@settings(deadline=None, max_examples=20)
@given(st.integers(0, 2**31), st.integers(1, 12))
def test_the_assignments_show_each_concept_that_was_met_however_seldom(seed, concepts):
    met = np.random.default_rng(seed).random((3000, concepts)) < np.geomspace(0.9, 1e-3, concepts)
    table = following.common_assignments(met)
    assert len(np.unique(table, axis=0)) == len(table) <= following.MAX_ASSIGNMENTS
    assert (table.any(axis=0) == met.any(axis=0)).all()


def test_a_world_in_which_nothing_changes_still_has_subgoals():
    automaton, reach = following.random_subgoals(np.random.default_rng(0), np.ones((1, 2), bool))
    assert not reach.any() and not automaton.broken.any()


def cells_visited(agent):
    """By the public calls, to the end of one episode."""
    env, key, memory = agent.env, jax.random.key(0), agent.start()
    states, done, step = [env.reset(key)], False, jax.jit(type(env).step)
    while not done and len(states) < 30:
        action, memory = agent.act(jax.random.fold_in(key, len(states)), memory, states[-1])
        state, _, done = step(env, key, states[-1], action)
        states.append(state)
    return "".join(chr(env.cells[tuple(state)]) for state in states)


def on(channel):
    return lambda frame: (frame[..., channel] == 220).any()


@pytest.mark.slow
def test_a_taught_agent_follows_other_preferences_with_no_training(monkeypatch):
    env, concepts = Strip(".m.G", "....", "k..."), {"mud": on(0), "key": on(2)}
    ppo = {"max_rounds": 20, "updates_a_round": 8, "hidden": [32], "learning_rate": 0.01}
    agent = {"kind": "ppo", "baseline": False, "max_steps": 30, "ppo": ppo | {"lanes": 16}}
    taught = presca_jax.teach(env, "avoid mud", concepts, agent=agent, exploration={"steps": 2000})
    assert cells_visited(taught) == ".....G"
    monkeypatch.setattr(training, "rounds", lambda *_: pytest.fail("trained again"))
    route = cells_visited(taught.following("visit key before mud and visit mud"))
    assert route.replace(".", "") == "kmG"
    # A policy for other preferences that is of no use leaves the agent its own.
    policy = taught._policy
    useless = policy.follower._replace(actor=jax.tree.map(np.zeros_like, policy.follower.actor))
    weak = dataclasses.replace(taught, _policy=policy._replace(follower=useless))
    assert cells_visited(weak.following("avoid mud at cost 1000")) == ".....G"
    with pytest.warns(UserWarning, match="in 0% of trial episodes"):
        weak.following("visit key within 1 steps")


def test_a_stored_agent_that_follows_another_preference(monkeypatch):
    monkeypatch.setattr(training, "rounds", lambda *_: pytest.fail("trained again"))
    agent = presca_jax.load_agent(STORED, Strip(".m.G", "....", "k..."))
    assert agent.preference == "visit key and avoid mud"
    assert cells_visited(agent).replace(".", "") == "kG"
    with pytest.raises(presca_jax.PrescaError, match="one state of agent"):
        agent.why_not(agent.start(), np.zeros(7), "mud")
    assert "m" in cells_visited(agent.following("visit mud and visit key"))
