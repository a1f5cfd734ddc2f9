"""Each adapter agrees with its library."""

import gymnasium
import gymnax
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from presca_jax import PrescaError, envs

KEY = jax.random.key(0)


class Walk(gymnasium.Env):
    """Moves by -1, 0 or 1 along a line, and half the time slips if it is slippery."""

    observation_space = gymnasium.spaces.Discrete(1)

    def __init__(self, is_slippery=False, reward=0.0, actions=None):
        self.action_space = actions or gymnasium.spaces.Discrete(3, start=-1)
        self.render_mode, self.is_slippery, self.reward = "rgb_array", is_slippery, reward

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = 100
        return 0, {}

    def step(self, action):
        self.at += 0 if self.is_slippery and self.np_random.random() < 0.5 else action
        return 0, self.reward, self.at == 104, False, {}

    def render(self):
        return np.full((4, 4, 3), self.at, np.uint8)


def adapted(env, **options):
    return envs.from_gymnasium(env, lambda env: {}, **options)


def from_gymnax(name):
    return envs.from_gymnax(name, lambda state: {}, lambda state: jnp.zeros((2, 2, 3), jnp.uint8))


def test_an_instance_is_taken_and_its_actions_count_from_their_start():
    env = adapted(Walk())
    start = env.reset(KEY)
    assert [env.render(env.step(KEY, start, a)[0])[0, 0, 0] for a in range(3)] == [99, 100, 101]


@pytest.mark.parametrize(("is_slippery", "places"), [(False, {101}), (True, {100, 101})])
def test_the_key_decides_a_steps_chance(is_slippery, places):
    env, keys = adapted(Walk(is_slippery)), jax.random.split(KEY, 32)
    start = env.reset(KEY)
    first, again = (jax.vmap(lambda key: env.step(key, start, 2)[0])(keys) for _ in range(2))
    assert set(jax.vmap(env.render)(first)[:, 0, 0, 0].tolist()) == places
    np.testing.assert_array_equal(first[0], again[0])
    assert len(np.unique(first[0], axis=0)) == (32 if is_slippery else 1)


def test_a_replay_meets_the_same_chance():
    env, state, trace = adapted(Walk(True)), None, []
    for key in jax.random.split(KEY, 9):
        trace.append(state := env.reset(key) if state is None else env.step(key, state, 0)[0])
    for state in trace:  # each of these steps replays the episode so far
        np.testing.assert_array_equal(env.render(env.step(KEY, state, 1)[0]), env.render(state))


def test_the_librarys_time_limit_truncates_and_is_never_stepped_past():
    env = adapted(gymnasium.wrappers.TimeLimit(Walk(), 3))
    moves = envs.random_rollouts(env, KEY, lanes=1, steps=7)
    assert np.flatnonzero(moves.truncated).tolist() == [2, 5] and not moves.done.any()
    last = jax.tree.map(lambda leaf: leaf[2, 0], moves.next_state)
    np.testing.assert_array_equal(env.render(env.step(KEY, last, 2)[0]), env.render(last))


def test_other_spaces_and_render_modes_get_a_message():
    with pytest.raises(PrescaError, match="these are MultiBinary"):
        adapted(Walk(actions=gymnasium.spaces.MultiBinary(3)))
    name = "minigrid:MiniGrid-Empty-5x5-v0"
    assert adapted(name, render_mode="rgb_array").action_names[0] == "left"
    with pytest.raises(PrescaError, match="rgb_array"):
        adapted(name, render_mode="human")


def test_an_option_that_would_have_no_effect_is_refused():
    with pytest.raises(PrescaError, match="no option suceeded"):
        adapted(Walk(), suceeded=bool)


def test_a_wrappers_own_actions_do_not_take_the_inner_ones_names():
    made = gymnasium.make("minigrid:MiniGrid-Empty-5x5-v0", render_mode="rgb_array")
    two = gymnasium.wrappers.TransformAction(made, lambda a: a + 1, gymnasium.spaces.Discrete(2))
    assert adapted(lambda: two).action_names == ("action_0", "action_1")


def test_a_hole_in_gymnaxs_frozen_lake_is_no_success():
    env = from_gymnax("FrozenLake-misc")
    moves = envs.random_rollouts(env, KEY, lanes=64, steps=100)
    success = moves.done & env.succeeded(moves.next_state)
    np.testing.assert_array_equal(success, moves.next_state.inner.position == 15)
    assert 0 < success.sum() < 0.1 * moves.done.sum()


def test_gymnaxs_observations_and_time_limit_are_its_own():
    env, (theirs, params) = (
        from_gymnax("DiscountingChain-bsuite"),
        gymnax.make("DiscountingChain-bsuite"),
    )
    start = env.reset(KEY)
    wanted = theirs.step_env(KEY, start.inner, 1, params)[0]
    np.testing.assert_array_equal(env.observation(env.step(KEY, start, 1)[0]), wanted)
    moves = envs.random_rollouts(env, KEY, lanes=1, steps=150)
    assert np.flatnonzero(moves.done | moves.truncated).tolist() == [99]


def test_a_concept_is_added_to_minecraft_through_its_view(tmp_path):
    (tmp_path / "map.txt").write_text("P<sB\n.Cs#\nD...\n")
    env = envs.make("minecraft", maps=tmp_path / "map.txt").with_concepts(
        lambda view: {"facing_wall": view.ahead == view.tile("wall")}
    )
    state = env.reset(KEY)
    assert env.view(state).ahead == env.view(state).tile("plank")
    facing = []
    for action in ("pick", "forward", "left"):
        state = env.step(KEY, state, env.action_names.index(action))[0]
        facing.append(
            bool(jax.jit(lambda env, state: env.concepts(state))(env, state)["facing_wall"])
        )
    view = env.view(state)
    assert facing == [False, True, False] and view.tiles.shape == (3, 4)
    assert (view.row, view.column, view.holding, view.tiles[0, 0]) == (0, 0, 1, view.tile("floor"))
