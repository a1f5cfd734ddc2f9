"""`constrain` among Gymnasium's other wrappers, and over costs of the environment's own."""

import copy

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import Autoreset, MaxAndSkipObservation, RepeatAction, TimeLimit

from presca_jax import PrescaError
from presca_jax.preferences import constrain


class Track(gymnasium.Env):
    """Each step goes one cell on. `m` is mud, `k` a key, and the last cell ends the episode."""

    action_space = gymnasium.spaces.Discrete(1)
    observation_space = gymnasium.spaces.Box(0, 99, (1,))

    def __init__(self, cells, pay=0.0, info=None):
        self.cells, self.pay, self.info = cells, pay, info or {}

    def reset(self, *, seed=None, options=None):
        self.at = 0
        return np.float32([0]), {}

    def step(self, action):
        self.at += 1
        reward = self.pay * (self.cells[self.at] == "m")
        return np.float32([self.at]), reward, self.at == len(self.cells) - 1, False, self.info


class SafetyTrack(Track):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward, 7.0, *rest


class Twice(gymnasium.Wrapper):
    def step(self, action):
        self.env.step(action)
        return self.env.step(action)


class ResetsAtOnce(gymnasium.Wrapper):
    def step(self, action):
        observation, reward, terminated, *rest = self.env.step(action)
        return self.env.reset()[0] if terminated else observation, reward, terminated, *rest


KNOWN = {name: lambda env, letter=name[0]: env.cells[env.at] == letter for name in ("mud", "key")}


def played(env, steps):
    env.reset()
    outcomes = [env.step(0) for _ in range(steps)]
    return [each[1] for each in outcomes], [each[-1]["cost"] for each in outcomes]


def test_our_cost_is_added_to_the_environment_s_own():
    env = constrain(Track("..m.", info={"cost": 7}), "avoid mud", known=KNOWN)
    assert played(env, 3)[1] == [7, 8, 7]
    env = constrain(RepeatAction(Track("..m...", info={"cost": 7}), 4), "avoid mud", known=KNOWN)
    assert played(env, 1)[1] == [29]


def test_safety_gymnasium_s_six_values_stay_six():
    env = constrain(SafetyTrack(".m."), "avoid mud", known=KNOWN, penalty=2)
    env.reset()
    assert env.step(0)[1:5] == (-2, 8, False, False) and env.step(0)[1:5] == (0, 7, True, False)


def test_a_visit_never_made_costs_when_the_episode_ends():
    def visiting(env):
        return constrain(env, "visit key", known=KNOWN, penalty=3)

    assert played(visiting(Track("...")), 2) == ([0, -3], [0, 1])
    assert played(visiting(Track("..k")), 2) == ([0, 6], [0, 0])
    assert played(visiting(TimeLimit(Track("....k"), 2)), 2) == ([0, -3], [0, 1])
    assert played(TimeLimit(visiting(Track("....k")), 2), 2) == ([0, -3], [0, 1])
    for cells, expected in (("." * 9, ([0, -3], [0, 1])), ("......k..", ([0, 6], [0, 0]))):
        assert played(TimeLimit(RepeatAction(visiting(Track(cells + ".")), 4), 2), 2) == expected


def test_a_contradiction_is_refused():
    with pytest.raises(PrescaError, match="contradicts itself"):
        constrain(Track("..k"), "avoid key and visit key", known=KNOWN)


def test_each_episode_starts_afresh_whoever_resets_it():
    def until(env):
        return constrain(env, "avoid mud until key and visit key", known=KNOWN)

    for env in (until(Autoreset(Track(".mkm"))), Autoreset(until(Track(".mkm")))):
        assert played(env, 8)[1] == [1, 0, 0, 0] * 2
    assert played(until(ResetsAtOnce(Track(".mkm"))), 6)[1] == [1, 0, 0] * 2
    assert played(until(ResetsAtOnce(Track("..m"))), 4)[1] == [0, 2] * 2


@pytest.mark.parametrize("repeat", [RepeatAction, MaxAndSkipObservation])
def test_every_repeated_step_counts(repeat):
    def avoiding(env):
        return constrain(env, "avoid mud", known=KNOWN, penalty=1)

    cells = ".mmm..m......"
    for env in (avoiding(repeat(Track(cells), 4)), repeat(avoiding(Track(cells)), 4)):
        assert played(env, 3) == ([-3, -1, 0], [3, 1, 0])
        assert played(copy.deepcopy(env), 1) == ([-3], [3])
        assert "step" not in vars(env.unwrapped)


def test_a_wrapper_of_one_s_own_that_repeats_works_inside_and_is_refused_outside():
    assert played(constrain(Twice(Track(".m...")), "avoid mud", known=KNOWN), 2)[1] == [1, 0]
    with pytest.raises(PrescaError, match=r"constrain\(Twice\(env\)"):
        played(Twice(constrain(Track(".m..."), "avoid mud", known=KNOWN)), 1)


@pytest.mark.parametrize(("pay", "paid"), [(100.0, -30), (0.001, -0.0003), (-5.0, -6.5)])
def test_the_default_penalty_follows_the_rewards(pay, paid):
    rewards = played(constrain(Track(".m.", pay), "avoid mud", known=KNOWN), 1)[0]
    assert rewards == pytest.approx([paid])
