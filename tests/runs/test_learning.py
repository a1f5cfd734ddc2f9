"""`presca learn`, and what `teach` makes of what it stores."""

import numpy as np
import pytest

import presca_jax
from presca_jax import PrescaError
from presca_jax.cli.main import main
from presca_jax.concepts import Vocabulary
from presca_jax.concepts.queries.answer_log import read_answers
from presca_jax.runs.teaching.config import TeachConfig
from presca_jax.runs.teaching.setup import Setup
from presca_jax.teaching.backends.table import TableBackend
from tests.support import pond

CORRIDOR = "tests.support.corridor:"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("pond") / "pond.npz"
    np.savez(path, **pond.record())
    return path


def learn(folder, name, **settings):
    return presca_jax.run("learn", workdir=folder / name, vocabulary=folder / "words", **settings)


@pytest.mark.slow
def test_a_short_try_is_stored_as_unsettled_and_the_next_goes_on_from_it(
    tmp_path, recording, capsys
):
    flags = [f"--frames={recording}", "--concept=Fly near", f"--vocabulary={tmp_path / 'words'}"]
    main(["learn", *flags, "--max_questions=12", f"--workdir={tmp_path / 'short'}"])
    out, progress = capsys.readouterr()
    assert "fly_near: undecided" in out and "Questions: 12 labels" in out
    assert "Asking and learning: 1 so far" in progress
    assert not Vocabulary(tmp_path / "words").load("fly_near").is_settled

    result = learn(tmp_path, "more", frames=recording, concept="fly_near").result
    concept = Vocabulary(tmp_path / "words").load("fly_near")
    assert result["verdict"] == "learned" and max(result["classifier"].values()) < 0.05
    assert len(concept.examples.labels) == 12 + result["label_queries"]
    purposes = [entry["purpose"] for entry in read_answers(tmp_path / "more")]
    assert (
        concept.notes["audit"]
        == result["audit"]
        == {"questions": purposes.count("audit"), "errors": 0}
    )
    assert "within 3 steps" in result["rule"] and "rule.png" in result["pictures"]
    assert not (tmp_path / "more" / "behaviour.npz").exists()
    assert "rule.png" in presca_jax.report(tmp_path / "more")[0].read_text()

    again = presca_jax.run(
        "learn", workdir=tmp_path / "again", replay=tmp_path / "more", teacher="replay"
    )
    assert again.result == result


def test_a_large_error_is_warned_of(tmp_path, recording):
    result = learn(tmp_path, "a", frames=recording, concept="facing_reed", max_questions=3).result
    assert "By the simulated teacher's truth, facing_reed is missed in" in result["warnings"][1]


@pytest.mark.slow
def test_a_concept_never_met_is_learned_with_a_policy_that_meets_it(tmp_path):
    settings = {"env": CORRIDOR + "Corridor", "concept": "far"}
    first = learn(tmp_path, "random", exploration={"steps": 4000}, **settings).result
    assert first["verdict"] == "never_met" and first["label_queries"] == 47
    assert "--explore_with" in first["failure"]
    teaching = Setup(TeachConfig(env=settings["env"], prefer="avoid far"))
    waiting = teaching.curriculum(Vocabulary(tmp_path / "words"))
    assert waiting.chains == [("far",)] and len(waiting.unsettled["far"].examples.labels) == 47

    second = learn(
        tmp_path, "guided", exploration={"policy": CORRIDOR + "forward"}, **settings
    ).result
    assert second["verdict"] == "learned" and set(second["classifier"].values()) == {0}
    assert list(teaching.curriculum(Vocabulary(tmp_path / "words")).stored) == ["far"]


@pytest.mark.slow
def test_a_concept_from_logs_steers_an_agent_in_the_environment(tmp_path):
    explorer = Setup(TeachConfig()).explorer
    ids, episode = explorer.history.before[:6000], explorer.history.episode[:6000]
    arrays = {"frames": explorer.frames(ids), "actions": explorer.actions[:6000]}
    arrays["concepts/in_storage_area"] = explorer._table.holds("in_storage_area", ids)
    np.savez(tmp_path / "logs.npz", is_first=np.diff(episode, prepend=-1) > 0, **arrays)
    learn(tmp_path, "logs", frames=tmp_path / "logs.npz", concept="in_storage_area")
    settings = {"vocabulary": tmp_path / "words", "unseen_maps": 0}
    taught = presca_jax.run("teach", workdir=tmp_path / "a", agent={"baseline": False}, **settings)
    assert [taught.result[k] for k in ("label_queries", "preference_aligned", "baseline")] == [
        0,
        1,
        None,
    ]
    with pytest.raises(PrescaError, match="learned on frames of 56×56"):
        presca_jax.run("teach", workdir=tmp_path / "b", env="cats", **settings)


@pytest.mark.slow
def test_teach_stores_its_concept_before_it_trains(tmp_path, monkeypatch):
    monkeypatch.setattr(TableBackend, "compare", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        presca_jax.run("teach", workdir=tmp_path / "a", vocabulary=tmp_path / "words")
    assert Vocabulary(tmp_path / "words").load("in_storage_area").notes["verdict"] == "learned"


@pytest.mark.slow
def test_the_limit_binds_a_method_that_has_none(tmp_path):
    settings = {"method": "paper", "max_questions": 30, "paper": {"training": {"max_steps": 2}}}
    result = learn(tmp_path, "a", env="minecraft", concept="in_storage_area", **settings).result
    assert (result["verdict"], result["label_queries"] + result["patch_queries"]) == (
        "undecided",
        30,
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"frames": None}, "either --env, or --frames"),
        ({"env": "cats"}, "either --env, or --frames"),
        ({"concept": "fly_nera"}, "fly_near"),
        ({"known": "lucky"}, "known is for --env"),
        ({"method": "paper"}, "needs an environment"),
        ({"frugal": {"audit": False}}, "frugal.audit has been removed"),
        (
            {
                "frames": None,
                "env": CORRIDOR + "Corridor",
                "concept": "far",
                "exploration": {"policy": CORRIDOR + "lost"},
            },
            "An action is 0 to 1",
        ),
    ],
)
def test_a_mistake_is_refused_before_any_question(tmp_path, recording, settings, message):
    with pytest.raises(PrescaError, match=message):
        learn(tmp_path, "a", **{"frames": recording, "concept": "fly_near"} | settings)
    assert not (tmp_path / "a" / "answers.jsonl").exists()


@pytest.mark.slow
def test_with_continuous_actions_and_no_goal_the_return_is_kept(tmp_path):
    agent = {"max_steps": 40, "ppo": {"updates_a_round": 2, "max_rounds": 60}}
    settings = {"env": CORRIDOR + "Slider", "prefer": "avoid far", "known": "far", "agent": agent}
    run = presca_jax.run("teach", workdir=tmp_path, exploration={"steps": 8000}, **settings)
    result = run.result
    assert result["goal_achieved"] is None and result["baseline_mean_violations"] > 25
    assert (
        result["mean_violations"] < 2
        and 0.5 < result["mean_return"] / result["baseline_mean_return"] < 0.95
    )
    assert "Return:" in run.summary and "goal" not in run.summary
