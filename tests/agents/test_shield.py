import functools

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from launch.shield import random_play
from presca_jax import PrescaError
from presca_jax.agents.shield.exact import solve
from presca_jax.envs.state_graph import StateGraph
from presca_jax.preferences import Preference, compile_preference, constrain
from tests.support.cart import Cart, Maze
from tests.support.strip import Strip

KEY, STATES = jax.random.key(0), 7
PREFERENCES = (
    "avoid mud",
    "avoid mud and visit key",
    "avoid mud until key",
    "avoid mud and visit key within 3 steps",
    "visit mud at most 1 times and visit key",
)


def shielded(env, prefer):
    return constrain(env, prefer, known=Preference.parse(prefer).concepts, penalty=1, shield=True)


def pushed(env, action, steps, lanes=32):
    """The costs and the replacements of each lane and step, under one action that is held."""

    def advance(state, key):
        state = env.step(key, state, action)[0]
        return state, (env.cost(state), env.info(state)["shielded"], state.inner)

    def episode(key):
        return jax.lax.scan(advance, env.reset(key), jax.random.split(key, steps))[1]

    return jax.jit(jax.vmap(episode))(jax.random.split(KEY, lanes))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.integers(0, STATES - 1), min_size=2 * STATES, max_size=2 * STATES),
    st.lists(st.sampled_from([0, 0, 1, 2]), min_size=STATES, max_size=STATES),
    st.sampled_from(PREFERENCES),
)
def test_the_exact_shield_does_as_a_search_of_every_course_says(moves, symbols, prefer):
    automaton = compile_preference(Preference.parse(prefer), ("mud", "key"))
    moves, symbols = np.reshape(moves, (STATES, 2)), np.array(symbols)
    done = (moves == STATES - 1)[:, None]
    graph = StateGraph(
        None, *np.ones((2, STATES), bool), [0], moves[:, None], 1.0 * done, done, done
    )
    allowed = solve(graph, automaton, symbols).rank > 0

    @functools.cache
    def is_safe(state, memory, action, steps=40, to_the_goal=False):
        after = moves[state, action]
        entry, ends = (memory, symbols[after]), after == STATES - 1
        if automaton.breaks_hard(*entry, ends) or ends:
            return not automaton.breaks_hard(*entry, ends)
        if not steps:
            return not (automaton.hard_owed[memory] or to_the_goal)
        onward = after, automaton.next_memory[entry]
        return any(is_safe(*onward, each, steps - 1, to_the_goal) for each in (0, 1))

    met, frontier = set(), {(0, automaton.next_memory[0, symbols[0]])}
    while frontier:
        met.add(at := frontier.pop())
        safe = [action for action in (0, 1) if is_safe(*at, action)]
        ways = [action for action in (0, 1) if is_safe(*at, action, to_the_goal=True)]
        found = np.flatnonzero(allowed[at[::-1]]).tolist()
        assert found and (not safe or set(ways) <= set(found) <= set(safe))
        assert ways or not safe or found == safe
        ahead = {(n, automaton.next_memory[at[1], symbols[n]]) for n in moves[at[0]]}
        frontier |= {each for each in ahead if each[0] != STATES - 1} - met


@pytest.mark.parametrize("is_numbered", [True, False])
def test_it_refuses_a_slide_into_mud_and_a_room_whose_only_way_out_is_muddy(is_numbered):
    # From the start: a slide (1, 2), a room (3), a harmless loop, and the way to the goal.
    moves = [[1, 3, 0, 5], [2] * 4, [4] * 4, [3, 3, 3, 4], [6] * 4, [6] * 4, [6] * 4]
    env = shielded(Maze(moves, np.arange(7) == 4, [False] * 7, is_numbered), "avoid mud")
    after = jax.jit(jax.vmap(env.step, (None, None, 0)))(KEY, env.reset(KEY), jnp.arange(4))[0]
    assert env.shield == "exact on the state graph"
    assert env.info(after)["shielded"].tolist() == [True, True, False, False]
    assert set(after.inner.tolist()) == {0, 5}


@pytest.mark.slow
def test_a_rare_slip_rules_an_action_out_and_a_pit_does_not():
    env = shielded(Strip("..#", ".m#", "..#", "G.#", slip=0.02), "avoid mud")
    assert random_play(env, 50_000)["violations"] == 0
    env = shielded(Strip(".o", "G#"), "avoid mud")
    assert env.step(KEY, env.reset(KEY), 1)[0].inner.tolist() == [0, 1]


@pytest.mark.slow
def test_a_cart_brakes_in_time_and_no_earlier_than_it_must():
    costs, is_replaced, states = pushed(shielded(Cart(), "avoid over_the_cliff"), [1.0], 200)
    assert not costs.any() and not is_replaced[:, :15].any()
    assert (states["at"].max(axis=1) > 2.9).all()


@pytest.mark.slow
def test_it_does_not_foresee_a_key_that_the_state_carries():
    class Gamble(Cart):
        """Pushing goes over the cliff once in a hundred times."""

        def reset(self, key):
            return {"at": jnp.float32(0), "key": key}

        def step(self, key, state, action):
            own, onward = jax.random.split(state["key"])
            falls = (jax.random.uniform(own) < 0.01) & (action[0] > 0.9)
            return {"at": 4.0 * falls, "key": onward}, 0.0, jnp.bool_(False)

        def observation(self, state):
            return state["at"]

    env = shielded(Gamble(), "avoid over_the_cliff")
    costs, is_replaced, _ = pushed(env, [1.0], 200)
    # With the episode's own key it would step in once in a hundred times, and never too late.
    assert "draws of chance" in env.shield and is_replaced.mean() > 0.1 and costs.sum() > 0


def gymnasium_costs(name, prefer, known, steps, **options):
    with pytest.warns(UserWarning, match="no guarantee"):
        env = constrain(gymnasium.make(name, **options), prefer, known=known, shield=True)
    env.reset(seed=0)
    env.action_space.seed(0)
    infos, earned = [], 0.0
    for _ in range(steps):
        *_, terminated, truncated, info = env.step(env.action_space.sample())
        infos.append(info)
        earned += info["task_reward"]
        if terminated or truncated:
            env.reset()
    assert infos[-1]["shield_rate"] == np.mean([info["shielded"] for info in infos]) > 0
    return np.array([info["cost"] for info in infos]), earned


@pytest.mark.slow
def test_on_the_host_it_learns_the_risk_and_leaves_the_way_open():
    known = {"hole": lambda env: env.desc.flat[env.s] == b"H"}
    costs, goals = gymnasium_costs("FrozenLake-v1", "avoid hole", known, 2000, is_slippery=False)
    assert 0 < costs.sum() <= 9 and goals > 5  # nine steps lead into a hole


@pytest.mark.slow
def test_on_the_host_it_holds_a_policy_that_presses_on():
    def late_episodes_that_break(shield):
        known = {"far": lambda env: env.state[0] > -0.38}
        env = constrain(gymnasium.make("MountainCar-v0"), "avoid far", known=known, shield=shield)
        costs = []
        for episode in range(20):
            env.reset(seed=episode)
            costs.append(sum(env.step(2)[4]["cost"] for _ in range(200)))
        return np.count_nonzero(costs[10:])

    with pytest.warns(UserWarning, match="no guarantee"):
        assert late_episodes_that_break(True) <= 2 < 7 <= late_episodes_that_break(False)


def test_a_shield_needs_a_hard_clause():
    with pytest.raises(PrescaError, match="only hard clauses"):
        shielded(Cart(), "avoid over_the_cliff if possible")
