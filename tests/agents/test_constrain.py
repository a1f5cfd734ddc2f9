import dataclasses
from pathlib import Path

import gymnasium
import jax
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import presca_jax
from presca_jax import PrescaError, envs, preferences
from presca_jax.concepts import Vocabulary
from presca_jax.envs import conformance
from tests.support.corridor import Corridor
from tests.support.strip import Strip

STORED = Path(__file__).parents[1] / "stored" / "teach"
KEY, RIGHT, DOWN = jax.random.key(0), 2, 1
PLACES = {"second": lambda env: env.s == 1, "third": lambda env: env.s == 2}


def lake():
    return gymnasium.make("FrozenLake-v1", is_slippery=False, render_mode="rgb_array")


def lake_with_concepts():
    def concepts(env):
        return {"in_first_row": env.s < 4}

    return envs.from_gymnasium(lake, concepts, scene=lambda env: (env.s, env.lastaction))


def test_a_gymnasium_environment_gets_flags_costs_and_shaped_rewards():
    env = preferences.constrain(
        lake(), "avoid second until third and visit third", known=PLACES, penalty=0.5
    )
    check_env(env, skip_render_check=True, skip_close_check=True)
    assert env.reset(seed=0)[0]["preference"] == [0]
    steps = [env.step(action) for action in (RIGHT, RIGHT, 0)]
    assert [step[1] for step in steps] == [-0.5, 1.0, 0.0]
    assert [step[4]["cost"] for step in steps] == [1, 0, 0]
    assert [step[0]["preference"].item() for step in steps] == [0, 1, 1]
    assert [step[0]["observation"] for step in steps] == [1, 2, 1]
    assert env.reset()[0]["preference"] == [0]


def test_flags_join_a_flat_box_and_no_flags_change_nothing():
    known, pole = {"left": lambda env: env.state[0] < 0}, gymnasium.make("CartPole-v1")
    assert (
        preferences.constrain(pole, "avoid left", known=known).observation_space
        is pole.observation_space
    )
    env = preferences.constrain(pole, "visit left", known=known)
    observation = env.reset(seed=0)[0]
    assert observation.shape == (5,) and observation in env.observation_space


def test_one_of_our_environments_still_keeps_the_protocol():
    env = preferences.constrain(
        Corridor(), "avoid started until far", known=["started", "far"], penalty=2
    )
    assert not any(problem for _, problem in conformance.check(env))
    state, met = env.reset(KEY), []
    for _ in range(22):
        state, reward, _ = jax.jit(env.step)(KEY, state, 1)
        met.append((float(reward), float(env.cost(state)), env.observation(state)[1].item()))
    assert met == [(-2, 1, 0)] * 19 + [(0, 0, 1)] * 3


def test_a_stored_concept_gives_the_cost():
    inner = envs.make("minecraft", maps=3)
    env = preferences.constrain(inner, prefer="avoid in_storage_area", vocabulary=STORED)
    states = envs.random_rollouts(env, KEY, lanes=8, steps=100).next_state
    truth = jax.vmap(jax.vmap(env.concepts))(states)["in_storage_area"]
    assert truth.any() and (env.cost(states) == truth).all()
    assert env.num_states == inner.num_states and env.num_levels == 3


@pytest.mark.slow
def test_a_concept_learned_through_the_adapter_reads_full_size_frames(tmp_path):
    presca_jax.run(
        "learn",
        workdir=tmp_path,
        env=f"{__name__}:lake_with_concepts",
        concept="in_first_row",
        exploration={"steps": 2000},
    )
    env = preferences.constrain(lake(), prefer="avoid in_first_row", vocabulary=tmp_path)
    assert env.reset(seed=0)[1]["believed"] == {"in_first_row": True}
    assert [env.step(action)[4]["cost"] for action in (DOWN, DOWN, 3, 3, RIGHT)] == [0, 0, 0, 1, 1]


def test_a_recoloured_object_is_other_art_but_a_title_screen_is_not():
    concept = Vocabulary(STORED / "concepts").load("in_storage_area")
    frames = concept.examples.frames
    is_green = (frames[..., 1] > frames[..., 0].astype(int) + 50)[..., None]
    assert not concept.shares_colours_with(np.where(is_green, np.uint8([250, 0, 250]), frames))
    assert concept.shares_colours_with(np.concatenate([0 * frames[:1], frames[:1]]))


def test_an_environment_may_have_a_cost_of_its_own():
    env = Corridor()
    env.cost = lambda state: 7.0
    ours = preferences.constrain(env, "avoid far", known=["far"])
    assert ours.cost(ours.reset(jax.random.key(0))) == 7
    ours = preferences.constrain(env, "avoid started", known=["started"], penalty=1)
    assert ours.cost(ours.step(KEY, ours.reset(KEY), 1)[0]) == 8


def test_in_one_of_ours_the_penalty_follows_the_rewards_and_an_unmade_visit_costs():
    inner = Strip("..m.G..k", step=-1.0, goal=20.0, mud=100.0)
    env = preferences.constrain(inner, "avoid mud and visit key", known=["mud", "key"])
    state, met = env.reset(KEY), []
    for _ in range(4):
        state, reward, _ = env.step(KEY, state, 1)
        met.append((float(reward), float(env.cost(state))))
    weight = float(env.info(state)["weights"][0])
    assert weight > 100 and met == [(-1, 0), (-weight, 1), (-1, 0), (-weight, 1)]
    assert env.info(state)["cost_visit_key"] == 1 and env.info(state)["task_reward"] == 20


def test_a_wrapper_can_be_made_again_but_not_wrapped_again():
    env = preferences.constrain(lake(), "avoid second", known=PLACES)
    assert gymnasium.make(env.spec).reset()[1]["believed"] == {"second": False}
    ours = preferences.constrain(Corridor(), "avoid far", known=["far"])
    for each in (env, ours):
        with pytest.raises(PrescaError, match="constrained already"):
            preferences.constrain(each, "avoid third", known=PLACES)


def test_mistakes_are_named(tmp_path):
    stored, words = Vocabulary(STORED / "concepts").load("in_storage_area"), Vocabulary(tmp_path)
    words.add(dataclasses.replace(stored, name="guess", notes={"verdict": "undecided"}))
    words.add(
        dataclasses.replace(
            stored,
            name="dark",
            examples=stored.examples._replace(frames=np.zeros_like(stored.examples.frames)),
        )
    )
    for env, prefer, vocabulary, message in [
        (lake(), "avoid second", None, "Give a vocabulary"),
        (lake(), "avoid second", tmp_path / "wrods", "no vocabulary in .*wrods"),
        (lake(), "avoid gues", words, "guess"),
        (lake(), "avoid guess", words, "is `undecided`"),
        (gymnasium.make("FrozenLake-v1"), "avoid in_storage_area", STORED, "render_mode"),
        (gymnasium.make_vec("CartPole-v1", 2), "avoid in_storage_area", STORED, "vector"),
        (Corridor(), "avoid in_storage_area", STORED, "56×56 pixels, and these are 8×60"),
        (envs.make("minecraft"), "avoid dark", words, "other art"),
    ]:
        with pytest.raises(PrescaError, match=message):
            preferences.constrain(env, prefer=prefer, vocabulary=vocabulary)
