"""A policy's "why not?", from rollouts."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import presca_jax
from presca_jax import PrescaError
from presca_jax.explanations.rollouts import compared
from presca_jax.preferences import Preference, compile_preference
from presca_jax.preferences.automaton import Automaton
from presca_jax.teaching.backends.policy import PolicyBackend
from presca_jax.teaching.domain import Domain
from presca_jax.teaching.settings import AgentSettings, ExplorationSettings
from presca_jax.teaching.why_not import read_question
from tests.support.cart import Cart


class Fork:
    """Each way ends the episode: dry, the same again, muddy half the time, or poor."""

    action_names = ("dry", "twin", "marsh", "poor")

    def reset(self, key):
        return jnp.bool_(False)

    def step(self, key, state, action):
        mud, noise = jax.random.uniform(key, (2,))
        return (action == 2) & (mud < 0.5), jnp.array([1, 1, 2, 0])[action] + noise, jnp.bool_(True)

    def observation(self, state):
        return state

    def concepts(self, state):
        return {"mud": state, "snow": jnp.bool_(False)}


class KeepsDry(NamedTuple):
    automaton: Automaton

    def perceive(self, env, state):
        return (), state.astype(jnp.int32)

    def act(self, key, seen, memory):
        return jnp.int32(0)


def test_it_names_the_clause_how_often_and_the_loss_or_says_that_it_cannot_tell():
    preference = Preference.parse("avoid mud if possible")
    backend = PolicyBackend(Domain(Fork(), 0, ExplorationSettings(), AgentSettings(max_steps=3)))
    agent, groundings = KeepsDry(compile_preference(preference)), {"mud": None, "snow": None}
    said = {
        what: backend.answer(agent, preference, groundings, 0, False, what).figures
        for what in (*Fork.action_names, *groundings)
    }
    for each in (said["marsh"], said["mud"]):
        assert each["clause"] == str(preference) and each["alternative"]["actions"] == ["marsh"]
        assert (each["break_rate"], each["return_loss"]) == pytest.approx((0.5, -1), abs=0.1)
    assert said["poor"]["clause"] is None and "less" in said["poor"]["text"]
    assert not said["twin"]["is_distinct"] and "cannot tell" in said["twin"]["text"]
    assert said["dry"]["text"].startswith("I do ") and "no way" in said["snow"]["text"]


def test_a_difference_that_fresh_rollouts_do_not_show_is_not_claimed():
    noise = np.random.default_rng(0).normal(size=(2, 100))
    assert compared([(noise[0], noise[1] + 1)] * 2).sign == 1
    assert compared([(noise[0], noise[1] + 1), (noise[0], noise[0])]).sign == 0


def test_a_continuous_action_is_given_by_its_numbers():
    for what in ("-0.5", "[-0.5]", -0.5, [-0.5]):
        assert read_question(Cart(), {}, what).action.tolist() == [-0.5]
    assert read_question(Cart(), {}, "push").name == "[1]"
    for what in ("2", "0,0", "nan"):
        with pytest.raises(PrescaError, match=r"between \[-1\] and \[1\]"):
            read_question(Cart(), {}, what)


@pytest.mark.slow
def test_explain_answers_for_ppo(tmp_path):
    ppo = {"max_rounds": 4, "updates_a_round": 4, "hidden": [16], "follows_others": False}
    taught = presca_jax.run(
        "teach",
        env="tests.support.strip:with_a_way_round",
        prefer="avoid mud",
        known="mud",
        agent={"kind": "ppo", "baseline": False, "max_steps": 20, "ppo": ppo},
        exploration={"steps": 2000},
        workdir=tmp_path / "taught",
    )
    assert taught.result["mean_violations"] == 0 and "shield_rate" in taught.result
    asked = presca_jax.run(
        "explain", checkpoint=taught.workdir, why_not="right", workdir=tmp_path / "a"
    )
    assert (asked.result["clause"], asked.result["break_rate"]) == ("avoid mud", 1)
    assert (asked.workdir / "explanation.png").is_file()
