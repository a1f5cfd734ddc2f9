"""The protocol's check, and other libraries behind it."""

import sys
import types

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from minigrid.minigrid_env import MiniGridEnv

from examples import lava
from presca_jax import PrescaError, envs
from presca_jax.concepts.sources.explorer import frames_of
from presca_jax.envs import conformance
from tests.support.garden import Garden

KEY = jax.random.key(0)


def altered(**parts):
    garden = Garden()
    names = ("action_names", "reset", "step", "render", "concepts")
    return types.SimpleNamespace(**{name: getattr(garden, name) for name in names} | parts)


def counting():
    calls = iter(range(10**6))
    return altered(reset=lambda key: Garden().reset(key) | {"cat": jnp.int32(next(calls) % 8)})


def test_a_sound_environment_passes():
    assert [finding.problem for finding in conformance.check(Garden())] == [None] * 4


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (altered(render=lambda state: jnp.zeros((8, 8, 3))), r"uint8.*not float32"),
        (
            altered(step=lambda k, s, a: (s, 1.0 if a else 0.0, False)),
            "cannot be traced.*jnp.where",
        ),
        (altered(step=lambda k, s, a: (s | {"cat": 0.5}, 0.0, False)), r"state\['cat'\] is int32"),
        (altered(concepts=lambda state: {"near": state["at"] > 0}), "near must be a single bool"),
        (altered(num_states=3), "both num_states and state_index"),
        (counting(), "two results for the same arguments"),
    ],
)
def test_each_fault_is_named(env, message):
    problem = next(finding.problem for finding in conformance.check(env) if finding.problem)
    with pytest.raises(PrescaError, match=message):
        raise PrescaError(problem)


@pytest.mark.parametrize("make", [lava.in_navix, lava.in_minigrid])
def test_the_last_frame_of_an_episode_is_seen(make):
    env, forward = make(), 2
    conformance.check_shapes(env)
    step, state, trace = jax.jit(env.step), jax.jit(env.reset)(KEY), []
    for _ in range(2):
        state, _, done = step(KEY, state, forward)
        trace.append((*map(bool, jax.jit(env.concepts)(state).values()), bool(done)))
    assert trace == [(False, True, False), (True, True, True)]  # in lava, next to it, done
    assert not env.succeeded(state)


def test_a_host_environment_can_return_to_an_earlier_state():
    env = lava.in_minigrid()
    start = env.reset(KEY)
    left, right, again = (env.render(env.step(KEY, start, action)[0]) for action in (0, 1, 0))
    assert np.array_equal(left, again) and not np.array_equal(left, right)


def test_a_host_environment_is_not_asked_to_draw_when_there_are_no_states():
    env = lava.in_minigrid()
    nothing = jax.tree.map(lambda leaf: np.asarray(leaf)[None][:0], env.reset(KEY))
    assert frames_of(env, nothing).shape == (0, 56, 72, 3)


def test_a_scene_is_drawn_once_and_looks_the_same(monkeypatch):
    def frames(**options):
        drawn.clear()
        env = envs.from_gymnasium("minigrid:MiniGrid-Empty-5x5-v0", lambda env: {}, **options)
        moves = envs.random_rollouts(env, KEY, lanes=2, steps=60)
        return np.asarray(jax.vmap(jax.vmap(env.render))(moves.next_state)), len(drawn)

    drawn, render = [], MiniGridEnv.render
    monkeypatch.setattr(MiniGridEnv, "render", lambda env: drawn.append(1) or render(env))
    (each, many), (once, few) = frames(), frames(scene=lambda env: env.hash())
    assert np.array_equal(each, once) and few <= 3 * 3 * 4 < many


def test_gymnax_does_not_reset_at_the_goal():
    def render(state):
        return jnp.zeros((13, 13, 3), jnp.uint8).at[*state.pos].set(255)

    env = envs.from_gymnax("FourRooms-misc", lambda s: {"home": jnp.all(s.pos == s.goal)}, render)
    moves = envs.random_rollouts(env, KEY, lanes=64, steps=600)
    at_home = jax.vmap(jax.vmap(env.concepts))(moves.next_state)["home"]
    assert moves.done.any() and np.array_equal(moves.done, at_home)


def test_what_an_adapter_cannot_take_is_refused(monkeypatch):
    def resetting():
        made = gymnasium.make("minigrid:MiniGrid-Empty-5x5-v0", render_mode="rgb_array")
        return gymnasium.wrappers.Autoreset(made)

    with pytest.raises(PrescaError, match="resets by itself"):
        envs.from_gymnasium(resetting, lambda env: {})
    monkeypatch.setitem(sys.modules, "navix", None)
    with pytest.raises(PrescaError, match=r'pip install "\.\[navix\]"'):
        envs.from_navix("any", lambda state: {})
