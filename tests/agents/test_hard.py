"""A clause is hard unless it ends in `if possible`, whatever the rewards and the agent."""

import heapq
import itertools
from typing import NamedTuple

import jax
import numpy as np
import pytest

import presca_jax
from examples.my_agent import ValueIteration
from presca_jax import envs
from presca_jax.agents.agent import play
from presca_jax.agents.ppo.settings import PPOSettings
from presca_jax.preferences.automaton import Automaton, compile_preference
from presca_jax.preferences.language import Preference
from presca_jax.teaching.backends.ppo import PPOBackend
from presca_jax.teaching.backends.table import TableBackend
from presca_jax.teaching.domain import Domain
from presca_jax.teaching.settings import AgentSettings, ExplorationSettings
from tests.support.strip import MOVES, Strip, blocked

LONG_WAY = (".m.G", *[".##."] * 20, "....")


def trial(env, prefer, backend=TableBackend, **settings):
    domain = Domain(
        env,
        0,
        ExplorationSettings(steps=4000),
        AgentSettings(**{"max_steps": 60, "episodes": 32} | settings),
    )
    preference = Preference.parse(prefer)
    found = backend(domain).trial(preference, dict.fromkeys(preference.concepts))
    return found.shares()["goal_achieved"], found.means()["mean_violations"], found.episodes


@pytest.mark.parametrize(
    ("env", "prefer", "goal", "violations"),
    [
        (Strip("..m.G"), "avoid mud", 0, 0),
        (Strip("..m.G", mud=1000.0), "avoid mud", 0, 0),
        (Strip("..m.G", slip=0.3), "avoid mud", 0, 0),
        (Strip("..m.G"), "avoid mud until key", 0, 0),
        (Strip("..m.G", "k####"), "avoid mud until key", 1, 0),
        (Strip("..G.k"), "visit key", 0, 1),
        (Strip("..G.k"), "visit key if possible", 1, 1),
        (Strip(".mmm.G", step=-0.01, goal=1.0), "avoid mud if possible", 1, 3),
        (Strip(".mmm.G", step=-0.01, goal=1.0, slip=0.2), "avoid mud if possible", 1, 3),
        (Strip(".mm.G", "o####"), "avoid mud if possible", 1, 2),
        (Strip(".l.G", "mm#.", "#mm."), "avoid lava and avoid mud if possible", 1, 4),
        (Strip(*LONG_WAY, mud=1e4), "avoid mud if possible", 1, 0),
        (Strip("...m.G", *[".####."] * 12, "......", slip=0.05), "avoid mud if possible", 1, 0),
        (Strip(".m.G", ".o#.", *LONG_WAY[2:]), "avoid mud", 1, 0),
    ],
)
@pytest.mark.slow
def test_a_table_agent(env, prefer, goal, violations):
    assert trial(env, prefer)[:2] == (goal, violations)


@pytest.mark.slow
def test_a_rare_slip_that_the_search_missed_still_rules_an_action_out():
    env = Strip("..#", ".m#", "..#", "G.#", slip=0.03)
    _, violations, episodes = trial(env, "avoid mud", episodes=500)
    assert violations == 0 and not episodes.achieved.any()


def test_a_given_penalty_prices_only_what_may_be_broken():
    env = Strip(*LONG_WAY)
    assert trial(env, "avoid mud if possible", penalty=0.1)[:2] == (1, 1)
    assert trial(env, "avoid mud", penalty=0.1)[:2] == (1, 0)


def fewest_in_mud(cells):
    """On a way to the goal that keeps off lava, or `None`: Dijkstra's algorithm."""
    queue, seen = [(0, (0, 0))], set()
    while queue:
        cost, at = heapq.heappop(queue)
        if cells[at] == "G":
            return cost
        if at not in seen:
            seen.add(at)
            for to in map(tuple, (at + MOVES).clip(0, np.array(cells.shape) - 1).tolist()):
                if cells[to] not in "#lo":
                    heapq.heappush(queue, (cost + (cells[to] == "m"), to))
    return None


@pytest.mark.slow
def test_on_random_maps_and_rewards_it_does_as_a_shortest_path_search_says():
    random, met = np.random.default_rng(0), set()
    for step, mud in itertools.product((-1.0, -0.001), (-1.0, 0.5, 300.0, None)):
        cells = random.choice(list("..mmml#o"), (4, 5))
        cells[0, 0], cells[-1, -1], cells[0, 1] = ".", "G", "m"
        env = Strip(*map("".join, cells), step=step, mud=mud)
        fewest = fewest_in_mud(cells)
        goal, violations, episodes = trial(env, "avoid lava and avoid mud if possible")
        assert not (cells[tuple(episodes.states.reshape(-1, 2).T)] == "l").any()
        assert (goal, violations) == ((0, violations) if fewest is None else (1, fewest))
        met.add(fewest is None)
    assert met == {True, False}


def test_another_back_end_is_shielded():
    small = {"options": {"penalty": 0.0}}
    assert trial(Strip("..m.G"), "avoid mud", ValueIteration, **small)[:2] == (0, 0)
    assert trial(Strip("..m.G"), "avoid mud if possible", ValueIteration, **small)[:2] == (1, 1)


def test_where_every_action_breaks_it_a_shielded_agent_gives_up():
    _, violations, episodes = trial(Strip("..m.G", slip=1.0), "avoid mud", ValueIteration)
    assert violations == 0 and episodes.gave_up.all() and (episodes.length == 1).all()


@pytest.mark.slow
@pytest.mark.parametrize(("ending", "expected"), [("", (0, 0)), (" if possible", (1, 1))])
def test_a_ppo_agent(ending, expected):
    ppo = PPOSettings(max_rounds=8, updates_a_round=4, hidden=(16,), learning_rate=0.01)
    assert trial(Strip("..m.G"), f"avoid mud{ending}", PPOBackend, ppo=ppo)[:2] == expected


def test_teach_says_that_it_gave_up_and_explain_says_why(tmp_path):
    env = "tests.support.strip:blocked"
    run = presca_jax.run("teach", env=env, prefer="avoid mud", known="mud", workdir=tmp_path / "a")
    figures = ("goal_achieved", "mean_violations", "baseline_mean_violations", "gave_up")
    assert [run.result[key] for key in figures] == [0, 0, 1, 1]
    assert "gives up in 100% of episodes" in run.summary
    asked = presca_jax.run(
        "explain", checkpoint=run.workdir, why_not="right", workdir=tmp_path / "b"
    )
    assert asked.result["chosen"] == "give up"
    assert "if you had not asked me to avoid mud" in asked.result["text"]


@pytest.mark.slow
def test_a_guess_steers_only_where_it_is_named(tmp_path):
    common = {"env": "tests.support.strip:blocked", "prefer": "avoid mud", "known": "none"}
    common |= {"frugal": {"max_questions": 2}, "exploration": {"steps": 2000}}
    guess = presca_jax.run("teach", workdir=tmp_path / "guess", **common)
    assert guess.result["concepts"]["mud"]["verdict"] == "undecided"
    with pytest.raises(presca_jax.PrescaError, match=r"`undecided`.*allow_unsettled=mud"):
        presca_jax.run("evaluate", checkpoint=guess.workdir, workdir=tmp_path / "refused")
    with pytest.raises(presca_jax.PrescaError, match="`undecided`"):
        presca_jax.load_agent(guess.workdir, blocked())
    presca_jax.load_agent(guess.workdir, blocked(), allow_unsettled=["mud"])
    named = {"allow_unsettled": ["Mud"]}
    presca_jax.run("evaluate", checkpoint=guess.workdir, workdir=tmp_path / "scored", **named)
    again = presca_jax.run(
        "teach", vocabulary=guess.workdir, workdir=tmp_path / "again", **common, **named
    ).result
    assert (again["concepts"]["mud"]["source"], again["label_queries"]) == ("vocabulary", 0)


def lake():
    """The only way to the goal crosses the second row."""
    return envs.from_gymnasium(
        "FrozenLake-v1",
        lambda env: {"second_row": env.s // 4 == 1},
        scene=lambda env: (env.s, env.lastaction),
        is_slippery=False,
    )


def test_an_environment_that_steps_on_the_host_is_shielded_too():
    preference, env = Preference.parse("avoid second_row"), lake()
    agent, key = GoesDown(compile_preference(preference)), jax.random.key(0)
    free, shielded = (
        play(env, agent, key, episodes=2, steps=6, is_shielded=each) for each in (False, True)
    )
    assert free.objects.any(axis=1).all()
    assert not shielded.objects.any() and (shielded.length == 6).all()


class GoesDown(NamedTuple):
    automaton: Automaton

    def perceive(self, env, state):
        return (), env.concepts(state)["second_row"].astype(int)

    def act(self, key, seen, memory):
        return jax.numpy.int32(1)
