"""An adapter reports success where it knows it, and never guesses."""

import gymnasium
import gymnax
import jax
import jax.numpy as jnp
import navix
import numpy as np
import pytest
from gymnasium.envs.classic_control import MountainCarEnv
from gymnax.environments.misc.rooms import FourRooms
from gymnax.wrappers import purerl

from presca_jax import PrescaError, envs
from presca_jax.envs import conformance, protocol

KEY = jax.random.key(0)


class Line(gymnasium.Env):
    """Each step is paid. It ends two steps to either side."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 1}  # noqa: RUF012
    observation_space, action_space = gymnasium.spaces.Discrete(5), gymnasium.spaces.Discrete(2)

    def __init__(self, render_mode="rgb_array", info=lambda at: {}, ends=True):
        self.render_mode, self.info, self.ends = render_mode, info, ends

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = 2
        return self.at, {}

    def step(self, action):
        self.at = int(np.clip(self.at + 2 * action - 1, 0, 4))
        return self.at, 1.0, self.ends and self.at in (0, 4), False, self.info(self.at)

    def render(self):
        return np.full((2, 2, 3), self.at, np.uint8)


class SafeLine(Line):
    """Steps as Safety-Gymnasium's Builder does."""

    def step(self, action):
        at, reward, *rest = super().step(action)
        return at, reward, 7.0 * (at == 3), *rest


class SafeLimit(gymnasium.Wrapper):
    def step(self, action):
        at, reward, cost, terminated, _, info = self.env.step(action)
        return at, reward, cost, terminated, False, info


class Blank(gymnasium.Wrapper):
    """Draws nothing, and puts the environment in a `state` after each reset."""

    def __init__(self, name, state=None, **options):
        super().__init__(gymnasium.make(name, **options))
        self.start = state

    render_mode = "rgb_array"

    def reset(self, **options):
        outcome = self.env.reset(**options)
        if self.start is not None:
            setattr(self.unwrapped, "s" if np.isscalar(self.start) else "state", self.start)
        return outcome

    def render(self):
        return np.zeros((2, 2, 3), np.uint8)


def adapted(env, **options):
    return envs.from_gymnasium(env, lambda env: {}, **options)


def from_gymnax(env, **options):
    blank = jnp.zeros((2, 2, 3), jnp.uint8)
    return envs.from_gymnax(env, lambda state: {}, lambda state: blank, **options)


def ending(env, actions, state=None):
    """Whether it is done after the actions, and whether it has succeeded."""
    state, step = env.reset(KEY) if state is None else state, jax.jit(env.step)
    for action in actions:
        state, _, done = step(KEY, state, action)
    return bool(done), bool(protocol.succeeded(env, state, done))


@pytest.mark.parametrize("bonus", [0, 5, -500])
@pytest.mark.parametrize(
    ("name", "start", "actions", "success"),
    [
        ("MountainCar-v0", (0.49, 0.05), [2], True),
        ("MountainCarContinuous-v0", (0.44, 0.05), [np.ones(1, np.float32)], True),
        ("Acrobot-v1", (3.0, 0, 0, 0), [1], True),
        ("CliffWalking-v1", 35, [2], True),
        ("Taxi-v4", 16, [5], True),
        ("CartPole-v1", (0, 0, 0.3, 0), [0], False),
        ("minigrid:MiniGrid-Empty-5x5-v0", None, [2, 2, 1, 2, 2], True),
        ("minigrid:MiniGrid-DistShift1-v0", None, [2, 2], False),
    ],
)
def test_gymnasiums_tasks_end_rightly_under_any_reward(name, start, actions, success, bonus):
    env = adapted(
        lambda: gymnasium.wrappers.TransformReward(Blank(name, start), lambda r: r + bonus)
    )
    assert ending(env, actions) == (True, success)
    assert env.has_goal == (name != "CartPole-v1") and not conformance.doubt_about_success(env)


@pytest.mark.parametrize(("start", "success"), [(14, True), (4, False)])
def test_a_lake_that_pays_for_holes_is_still_won_at_its_goal(start, success):
    options = {"is_slippery": False, "reward_schedule": (0, 1, 0)}
    assert ending(adapted(lambda: Blank("FrozenLake-v1", start, **options)), [2]) == (True, success)


def test_an_ending_that_a_wrapper_or_a_subclass_adds_is_not_the_goal():
    class Stopped(Blank):
        def step(self, action):
            return *self.env.step(action)[:2], True, False, {}

    class Crashing(MountainCarEnv):
        def step(self, action):
            return *super().step(action)[:2], True, False, {}

    assert ending(adapted(lambda: Stopped("MountainCar-v0")), [0]) == (True, False)
    assert not adapted(lambda: Crashing("rgb_array")).has_goal


def test_an_unknown_task_reports_no_success_until_it_is_told():
    env = adapted(Line)
    assert not env.has_goal and ending(env, [1, 1]) == (True, False)
    assert "succeeded=" in conformance.doubt_about_success(env)
    assert not conformance.doubt_about_success(adapted(Line, has_goal=False))
    with pytest.raises(PrescaError, match="succeeded="):
        adapted(Line, has_goal=True)
    told = adapted(Line, succeeded=lambda env: env.at == 4)
    assert told.has_goal and ending(told, [1, 1]) == (True, True)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Line(info=lambda at: {"is_success": at == 4}),
        lambda: Line(info=lambda at: {"is_success": at == 4} if at in (0, 4) else {}),
        lambda: gymnasium.wrappers.TimeLimit(
            Line(info=lambda a: {"success": a == 4}, ends=False), 2
        ),
    ],
)
def test_success_that_info_states_is_taken(make):
    env = adapted(make)
    assert env.has_goal and ending(env, [1, 1]) == (True, True) and not ending(env, [0, 0])[1]


@pytest.mark.parametrize("way", ["bare", "its own wrapper", "by name"])
def test_safety_gymnasiums_six_values_are_read(way, monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("SafeLine-v0", SafeLine, max_episode_steps=9)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    source = {"bare": SafeLine, "its own wrapper": SafeLimit(SafeLine()), "by name": spec.id}[way]
    env, trace = adapted(source, observation=lambda at: [at]), []
    state = env.reset(KEY)
    for _ in range(2):
        state, reward, done = env.step(KEY, state, 1)
        trace.append((reward, env.cost(state), done, *env.observation(state)))
    assert trace == [(1, 7, False, 3), (1, 0, True, 4)]


def test_the_old_gyms_four_values_are_refused():
    class Old(Line):
        def step(self, action):
            return 0, 0.0, False, {}

    with pytest.raises(PrescaError, match="gave 4 values"):
        adapted(Old)


@pytest.mark.parametrize(
    ("name", "start", "success"),
    [
        ("MountainCar-v0", {"position": 0.49, "velocity": 0.05}, True),
        ("Acrobot-v1", {"joint_angle1": 3.0}, True),
        ("CartPole-v1", {"theta": 0.3}, False),
        ("DeepSea-bsuite", {"row": 7, "column": 3}, False),
        ("Catch-bsuite", {"ball_y": 8, "ball_x": 2, "paddle_x": 2}, True),
        ("Catch-bsuite", {"ball_y": 8, "ball_x": 0, "paddle_x": 2}, False),
    ],
)
def test_gymnaxs_tasks_end_rightly(name, start, success):
    env = from_gymnax(name)
    state = env.reset(KEY)
    state = state._replace(inner=state.inner.replace(**jax.tree.map(jnp.asarray, start)))
    assert ending(env, [1], state) == (True, success) and env.has_goal == (name != "CartPole-v1")


def test_a_gymnax_task_of_ones_own_states_its_success_or_has_none():
    class Own(FourRooms):
        def __init__(self, info):
            super().__init__()
            self.info = info

        def step_env(self, key, state, action, params):
            return *super().step_env(key, state, action, params)[:2], 1.0, True, self.info

    assert not from_gymnax(Own({})).has_goal
    for success in (False, True):
        assert ending(from_gymnax(Own({"is_success": success})), [0]) == (True, success)


def test_a_gymnax_wrapper_that_would_be_passed_over_is_refused():
    rooms = gymnax.make("FourRooms-misc")[0]
    assert from_gymnax(purerl.LogWrapper(rooms)).has_goal
    with pytest.raises(PrescaError, match="StickyActionWrapper"):
        from_gymnax(purerl.StickyActionWrapper(rooms, 0.5))


@pytest.mark.parametrize(("pay", "success"), [(-1.0, True), (1.0, False)])
def test_navix_succeeds_at_its_goal_whatever_the_reward(pay, success):
    name = "Navix-Empty-5x5-v0" if success else "Navix-DistShift1-v0"
    ends = navix.terminations.DEFAULT_TERMINATION
    made = navix.make(name, reward_fn=lambda *_: jnp.float32(pay), termination_fn=ends)
    env = envs.from_navix(made, lambda state: {})
    assert ending(env, [2, 2, 1, 2, 2] if success else [2, 2]) == (True, success)
