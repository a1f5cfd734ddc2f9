"""Concepts that read the agent's own observation."""

import warnings

import gymnasium
import gymnax
import jax
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st

import presca_jax
from presca_jax import PrescaError, envs, preferences
from presca_jax.concepts import Vocabulary
from presca_jax.envs.adapters.gymnasium_spaces import layout_of_space
from tests.support.rover import DrawnRover, GymRover, Rover

BRIEF = {"steps": 3000, "time_limit": 20}
HASTY = {"kind": "ppo", "episodes": 8, "max_steps": 20, "baseline": False, "ppo": {"max_rounds": 1}}


def wandering(components, seed=0):
    """Twenty steps an episode, each component a slow random walk."""
    rng = np.random.default_rng(seed)
    steps = rng.normal(0, 0.15, (100, 20, components)).cumsum(axis=1)
    return np.float32(rng.normal(0, 0.8, (100, 1, components)) + steps).reshape(-1, components)


def learned(observations, holds, **options):
    steps = np.arange(len(holds))
    arrays = {"observations": observations, "actions": 0 * steps, "is_first": steps % 20 == 0}
    return presca_jax.learn(
        "it", arrays | {"concepts/it": holds}, **{"max_questions": 40} | options
    )


def accuracy(concept, observations, truth):
    said = np.asarray(jax.vmap(concept)(observations))
    return (said[truth].mean() + (~said[~truth]).mean()) / 2


@pytest.fixture(scope="module")
def off_centre():
    return presca_jax.learn("off_centre", Rover(), max_questions=40, exploration=BRIEF)


def test_a_rule_is_learned_with_no_renderer_and_uses_the_names(off_centre):
    assert (off_centre.verdict, off_centre.reads) == ("learned", "observations")
    words, limit = off_centre.rule.split("±")
    assert words == "x is beyond " and float(limit) == pytest.approx(0.7, abs=0.03)
    seen = {"place": np.float32([[0.9, 0], [0.1, 0.9], [-0.8, 0]]), "goal": np.zeros((3, 2))}
    assert jax.jit(jax.vmap(off_centre))(seen).tolist() == [True, False, True]


def test_a_stored_concept_classifies_alike_and_refuses_another_shape(off_centre, tmp_path):
    Vocabulary(tmp_path).add(off_centre)
    loaded, vectors = Vocabulary(tmp_path).load("off_centre"), wandering(4)
    assert loaded.reads == "observations"
    np.testing.assert_array_equal(jax.vmap(loaded)(vectors), jax.vmap(off_centre)(vectors))
    for other in (np.zeros(5), np.zeros((3, 4)), {"place": np.zeros(2)}, None, "far"):
        with pytest.raises(PrescaError, match=r"reads goal \[2\], place \[2\], and not"):
            loaded(other)
    with pytest.raises(PrescaError, match=r"and not an array \[3\]"):
        preferences.constrain(gymnasium.make("Pendulum-v1"), "avoid off_centre", tmp_path)
    with pytest.raises(PrescaError, match="reads observations, and there are none"):
        presca_jax.teach("minecraft", "avoid off_centre", [loaded])

    wrapped = preferences.constrain(Rover(), "avoid off_centre", tmp_path)
    state = wrapped.reset(jax.random.key(0))
    for x, cost in ((0.8, 1), (0.0, 0)):
        moved = state._replace(inner=state.inner._replace(place=np.float32([x, 0])))
        assert wrapped.cost(wrapped.step(jax.random.key(0), moved, 0)[0]) == cost


def test_gymnasium_renders_only_what_a_teacher_looks_at(tmp_path):
    def by_the_numbers(question):
        assert question.observation["gear"] in (1, 2, 3)
        return bool(question.observation["place"][0] > 0.3)

    GymRover.drawn.clear()
    options = {"exploration": BRIEF, "vocabulary": tmp_path, "workdir": tmp_path / "run"}
    concept = presca_jax.learn("east", GymRover(), by_the_numbers, **options)
    assert (concept.verdict, concept.reads) == ("learned", "observations")
    for seed, source in enumerate([{"vocabulary": tmp_path}, {"concepts": [concept]}] * 4):
        wrapped = preferences.constrain(GymRover(), "avoid east", **source)
        seen, info = wrapped.reset(seed=seed)
        assert info["believed"]["east"] == bool(concept(seen)) == (seen["place"][0] > 0.3)
    assert not GymRover.drawn

    question = presca_jax.Session("east", GymRover(), exploration=BRIEF).ask()
    assert question.image[0, 0, 0] == int(127 * (question.observation["place"][0] + 1))
    assert len(GymRover.drawn) == 2  # the first tells the size of a frame


@pytest.mark.slow
def test_an_agent_is_taught_saved_and_loaded_with_no_frame(tmp_path):
    GymRover.drawn.clear()
    env = envs.from_gymnasium(GymRover, lambda env: {"east": env.place[0] > 0.3})
    agent = presca_jax.teach(env, "avoid east if possible", agent=HASTY, exploration=BRIEF)
    agent.save(tmp_path)
    seen = GymRover().reset(seed=0)[0]
    loaded = presca_jax.load_agent(tmp_path, GymRover())
    assert loaded.predict(seen, deterministic=True)[0] == agent.predict(seen, deterministic=True)[0]
    assert agent.concepts["east"].reads == "observations" and not GymRover.drawn
    assert presca_jax.concepts.Vocabulary(tmp_path).names() == ["east"]
    with pytest.raises(PrescaError, match="NaN"):
        agent.predict(seen | {"place": seen["place"] * np.nan})

    west, east = (seen | {"place": np.float32([x, 0])} for x in (-0.9, 0.9))
    with warnings.catch_warnings(action="ignore"):
        hasty = agent.following("visit east within 1 steps")
    memory = hasty.predict(west)[1]
    assert [bool(hasty.predict(each, memory)[1].gave_up) for each in (east, west)] == [False, True]


def test_gymnax_as_it_is():
    def tilted(question):
        return bool(abs(question.observation[2]) > 0.11)

    concept = presca_jax.learn("tilted", gymnax.make("CartPole-v1"), tilted, exploration=BRIEF)
    assert concept([0, 0, -0.15, 0]) and not concept([0, 0, 0.05, 0])


def test_what_the_observation_does_not_decide():
    options = {"max_questions": 40, "exploration": BRIEF}
    assert presca_jax.learn("lit", Rover(), **options).verdict == "not_separable"


@pytest.mark.slow
def test_the_frames_take_over_where_they_show_it():
    env = DrawnRover()
    concept = presca_jax.learn("lit", env, max_questions=40, exploration=BRIEF)
    states = jax.vmap(env.reset)(jax.random.split(jax.random.key(1), 50))
    assert concept.reads == "frames"
    assert accuracy(concept, jax.vmap(env.render)(states), np.asarray(states.lamp)) == 1


def with_angle(x):
    return np.column_stack([np.cos(2 * x[:, 0]), np.sin(2 * x[:, 0]), x[:, 1:]])


@pytest.mark.parametrize(
    ("observe", "truth"),
    [
        (np.array, lambda x: np.hypot(x[:, 1] - x[:, 3], x[:, 2] - x[:, 4]) < 1),
        (np.array, lambda x: (x[:, 1] > 0.2) & (np.abs(x[:, 4]) < 0.8)),
        (np.array, lambda x: x[:, 0] - 0.5 * x[:, 1] + 0.6 * x[:, 2] > 0.7),
        (np.array, lambda x: x[:, 3] < -1.9),
        (with_angle, lambda x: np.cos(2 * x[:, 0] - 1) > 0.6),
    ],
    ids=["distance", "and", "weighted sum", "rare", "arc"],
)
def test_kinds_of_concept(observe, truth):
    seen, fresh = wandering(6), wandering(6, seed=1)
    assert accuracy(learned(observe(seen), truth(seen)), observe(fresh), truth(fresh)) > 0.95


def test_a_thousand_components_of_which_some_are_constant_or_not_numbers():
    def spoilt(x):
        x = x.copy()
        x[:, 0], x[:, 1], x[::7, 2], x[::5, 3] = 4, np.nan, np.nan, -np.inf
        x[x[:, 700] > 2, 700] = np.inf
        return x

    seen, fresh = wandering(1000), wandering(1000, seed=1)
    concept = learned(spoilt(seen), seen[:, 700] > 0.5)
    assert accuracy(concept, spoilt(fresh), fresh[:, 700] > 0.5) > 0.97


def test_the_smooth_model_is_stored_too(tmp_path):
    seen = wandering(3)
    truth = seen[:, 0] * seen[:, 1] > 0
    concept = learned(seen, truth, settings={"rules": False}, vocabulary=tmp_path)
    loaded = Vocabulary(tmp_path).load("it")
    assert concept.rule is None and accuracy(loaded, seen, truth) > 0.8
    np.testing.assert_array_equal(jax.vmap(loaded)(seen), jax.vmap(concept)(seen))


@pytest.mark.parametrize(
    ("observations", "message"),
    [
        (np.full((40, 3), np.nan), "No component of the observation ever changes"),
        (np.ones((40, 3)), "No component of the observation ever changes"),
        (np.ones((40, 5000)), "1 to 4,096 numbers"),
        (np.full((40, 3), "a"), "1 to 4,096 numbers"),
        ({"a": np.ones((40, 3)), "b": np.ones((39, 3))}, "`observations/b` has 39 rows"),
    ],
)
def test_useless_observations_are_refused(observations, message):
    with pytest.raises(PrescaError, match=message):
        learned(observations, np.arange(40) < 9)


SPACES = st.recursive(
    st.sampled_from(
        [
            spaces.Box(-1, 1, (2, 3)),
            spaces.Box(0, 9, (), int),
            spaces.Discrete(3, start=-1),
            spaces.MultiDiscrete([2, 4]),
            spaces.MultiBinary(2),
        ]
    ),
    lambda inner: (
        st.lists(inner, min_size=1, max_size=3).map(spaces.Tuple)
        | st.lists(inner, min_size=1, max_size=3).map(
            lambda p: spaces.Dict([*zip("zay", p, strict=False)])
        )
    ),
    max_leaves=5,
)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(SPACES, st.integers(0, 99))
def test_a_layout_flattens_as_gymnasium_does_and_restores(space, seed):
    space.seed(seed)
    layout, observation = layout_of_space(space), space.sample()
    vector = layout.flatten(observation)
    np.testing.assert_array_equal(vector, spaces.flatten(space, observation))
    np.testing.assert_array_equal(spaces.flatten(space, layout.restore(vector)), vector)
    assert len(layout.names) == len(vector)
