import dataclasses
import importlib
from pathlib import Path

import jax
import numpy as np
import pytest

import presca_jax
from presca_jax import PrescaError, concepts, envs
from presca_jax.teaching.backends.table import TableBackend
from tests.support.strip import Strip, blocked

ENV, BRIEF = Strip("..m.G", ".m...", "....."), {"exploration": {"steps": 4000}}
KEY = jax.random.key(0)


def in_mud(frame):
    return (frame[..., 0] > 200).any()


@jax.jit
def episode(agent, env, key):
    """Whether each step is in mud, whether it has given up, and whether the goal is reached."""

    def step(carry, key):
        state, memory = carry
        action, memory = agent.act(key, memory, state)
        state, _, done = env.step(key, state, action)
        return (state, memory), (env.concepts(state)["mud"], memory.gave_up, done)

    return jax.lax.scan(step, (env.reset(key), agent.start()), jax.random.split(key, 8))[1]


def goes_round(agent):
    muddy, gave_up, done = episode(agent, ENV, KEY)
    return done[-1] and not (muddy.any() or gave_up.any())


@pytest.fixture(scope="module")
def agent():
    return presca_jax.teach(ENV, prefer="avoid mud", **BRIEF)


def test_it_acts_under_jit_vmap_and_scan_and_has_its_scores(agent):
    assert goes_round(agent)
    states = np.array([[0, 3], [1, 4]], np.int32)
    assert jax.vmap(agent.act, (None, None, 0))(KEY, agent.start(), states)[0].tolist() == [1, 2]
    scores = agent.scores
    assert (scores["preference_aligned"], scores["baseline"]["preference_aligned"]) == (1, 0)
    assert scores["label_queries"] == agent.concepts["mud"].questions > 0
    assert "100% (untaught: 0%)" in agent._repr_html_()
    with pytest.raises(PrescaError, match="Gymnasium"):
        agent.predict(0)


def test_why_not(agent):
    state = np.array([0, 1], np.int32)
    for what in ("mud", "right", 1):
        assert "not asked me to avoid mud" in agent.why_not(agent.start(), state, what).text


@pytest.mark.parametrize("function", [in_mud, lambda frame: bool(in_mud(frame))])
def test_a_plain_function_steers_writes_nothing_and_is_not_saved(function, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    agent = presca_jax.teach(ENV, "avoid the_wet", {"The wet": function})
    assert goes_round(agent)
    with pytest.raises(PrescaError, match="the_wet is a plain function"):
        agent.save("agent")
    assert not list(tmp_path.iterdir())


def test_it_says_that_it_gives_up_and_still_keeps_the_clause():
    env = Strip(".", "m", "G")
    agent = presca_jax.teach(env, "avoid mud", known="mud")
    muddy, gave_up, _ = episode(agent, env, KEY)
    assert gave_up.all() and not muddy.any() and agent.scores["gave_up"] == 1
    agent = presca_jax.teach(blocked(), "avoid mud", known="mud")
    assert agent.act(KEY, agent.start(), np.array([0, 1], np.int32))[0] != 1


def test_saving_and_loading(agent, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for _ in range(2):
        agent.save(tmp_path)
    loaded = presca_jax.load_agent(tmp_path, ENV)
    assert goes_round(loaded) and loaded.scores == agent.scores
    assert loaded.concepts["mud"].version == 1 and (tmp_path / "notes.txt").read_text() == "mine"
    asked = agent.start(), ENV.reset(KEY), "mud"
    assert loaded.why_not(*asked) == agent.why_not(*asked)
    for env, cause in ((blocked(), "other maps"), ("cats", "other actions: left, right")):
        with pytest.raises(PrescaError, match=cause):
            presca_jax.load_agent(tmp_path, env)
    with pytest.raises(PrescaError, match="no agent in"):
        presca_jax.load_agent(tmp_path / "concepts", ENV)
    np.savez(tmp_path / "agent.npz", mine=1)
    for taken in (tmp_path, tmp_path / "notes.txt"):
        with pytest.raises(PrescaError, match=r"somewhere else|new folder"):
            agent.save(taken)
    assert list(np.load(tmp_path / "agent.npz")) == ["mine"]


@pytest.mark.parametrize("name", ["taught_agent", "taught_agent_2"])
def test_a_stored_agent(name):
    stored = presca_jax.load_agent(Path(__file__).parents[1] / "stored" / name, ENV)
    assert goes_round(stored) and goes_round(stored.following("visit mud at most 0 times"))


def test_a_registered_back_end(agent, tmp_path):
    importlib.import_module("examples.my_agent")
    own = presca_jax.teach(ENV, "avoid mud", agent.concepts, agent={"kind": "value_iteration"})
    own.save(tmp_path)
    assert goes_round(own) and goes_round(presca_jax.load_agent(tmp_path, ENV))


def test_only_a_settled_concept_of_this_art_steers(agent, tmp_path):
    mud = agent.concepts["mud"]
    guess = dataclasses.replace(mud, notes={"verdict": "undecided"})
    for concept, cause in (
        (guess, "allow_unsettled=mud"),
        (dataclasses.replace(mud, appearance="other"), "other art"),
    ):
        with pytest.raises(PrescaError, match=cause):
            presca_jax.teach(ENV, "avoid mud", [concept])
    assert goes_round(presca_jax.teach(ENV, "avoid mud", [guess], allow_unsettled=["mud"]))
    concepts.Vocabulary(tmp_path).add(mud)
    assert presca_jax.teach(ENV, "avoid mud", vocabulary=tmp_path).scores["label_queries"] == 0


def test_a_teacher_that_fails_loses_no_answer(agent):
    with pytest.raises(PrescaError) as caught:
        presca_jax.teach(
            ENV, "avoid mud", teacher=lambda q: "?" if q.number else in_mud(q.image), **BRIEF
        )
    session = caught.value.session
    assert len(session.log) == 1
    while question := session.ask():
        session.tell(in_mud(question.image))
    assert goes_round(presca_jax.teach(ENV, "avoid mud", [session]))


def test_a_workdir_keeps_the_answers(agent, tmp_path):
    presca_jax.teach(ENV, "avoid mud", workdir=tmp_path, **BRIEF)
    again = presca_jax.teach(ENV, "avoid mud", teacher=pytest.fail, workdir=tmp_path, **BRIEF)
    assert again.scores == agent.scores
    with pytest.raises(PrescaError, match="holds answers about mud"):
        presca_jax.teach(ENV, "avoid wet", {"wet": in_mud}, workdir=tmp_path, **BRIEF)


def test_a_workdir_keeps_a_network_for_each_setting(agent, tmp_path, monkeypatch):
    def teach(concepts, seed=0):
        presca_jax.teach(ENV, "avoid mud", concepts, workdir=tmp_path, seed=seed, **BRIEF)
        return places[-1]

    places, compare = [], TableBackend.compare
    monkeypatch.setattr(
        TableBackend, "compare", lambda b, *a: places.append(b.domain.workdirs) or compare(b, *a)
    )
    assert teach(agent.concepts) == teach(agent.concepts) != teach(agent.concepts, seed=1)
    assert not teach({"mud": in_mud})  # no digest tells one function from another


@pytest.mark.slow
def test_the_command_makes_the_same_agent(tmp_path):
    run = presca_jax.run("teach", workdir=tmp_path, unseen_maps=0)
    env = envs.make("minecraft")
    loaded, own = (
        presca_jax.load_agent(tmp_path, env),
        presca_jax.teach(env, run.result["preference"]),
    )
    assert loaded.scores == own.scores == {key: run.result[key] for key in own.scores}
    np.testing.assert_array_equal(loaded._policy.actions, own._policy.actions)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"prefer": "avoid mudd"}, "Did you mean 'mud'.*`teacher`"),
        ({"concepts": {"mudd": in_mud}}, "has mudd but not that"),
        ({"concepts": [in_mud]}, "by its name"),
        ({"concepts": {"mud": lambda frame: frame > 0}}, "one bool"),
        ({"concepts": {"mud": lambda frame: frame["x"]}}, "mud failed on a uint8 frame"),
        ({"agent": {"kind": "tabel"}}, "table"),
        ({"agent": {"max_step": 3}}, "max_step"),
    ],
)
def test_a_mistake_is_named(options, cause):
    with pytest.raises(PrescaError, match=cause):
        presca_jax.teach(ENV, **{"prefer": "avoid mud"} | options)
