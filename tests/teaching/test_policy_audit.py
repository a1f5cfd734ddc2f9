import json

import numpy as np
import pytest

import presca_jax
from presca_jax.concepts import Vocabulary
from presca_jax.concepts.queries.answer_log import read_answers
from presca_jax.concepts.queries.answers import POLICY_AUDIT
from presca_jax.preferences.language import Preference
from presca_jax.teaching.policy_audit import costly_side
from tests.support.marsh import OPTIONS, Marsh, UntoldMarsh, is_wet

PREFER, MARSH, UNTOLD = "avoid wet if possible", Marsh(), UntoldMarsh()


def truthful(question):
    return is_wet(question.observation)


@pytest.fixture(scope="module")
def learned():
    concept = presca_jax.learn("wet", MARSH, exploration=OPTIONS["exploration"])
    assert concept.verdict == "learned" and not concept(np.float32([0, 4]))
    return concept


def test_with_no_teacher_a_concept_is_used_as_it_is_and_that_is_said(learned):
    agent = presca_jax.teach(MARSH, PREFER, [learned], **OPTIONS)
    about = agent.scores["on_policy"]["wet"]
    assert agent.concepts["wet"] is learned and agent.scores["label_queries"] == 0
    assert about["judged_by"] == "truth" and about["accuracy"] < 0.7
    assert any("wet is right in only" in each for each in agent.scores["warnings"])
    scores = presca_jax.teach(UNTOLD, PREFER, [learned], **OPTIONS).scores
    assert scores["on_policy"]["wet"]["accuracy"] is None
    assert any("wet was not checked" in each for each in scores["warnings"])


def test_the_audit_finds_what_random_play_never_showed_and_resumes(learned, tmp_path):
    asked = []

    def leaving(question):
        asked.append(question)
        if len(asked) == 5:
            raise KeyboardInterrupt
        return truthful(question)

    with pytest.raises(KeyboardInterrupt):
        presca_jax.teach(MARSH, PREFER, [learned], leaving, workdir=tmp_path, **OPTIONS)
    agent = presca_jax.teach(MARSH, PREFER, [learned], leaving, workdir=tmp_path, **OPTIONS)
    np.testing.assert_array_equal(asked[4].observation, asked[5].observation)
    about = agent.scores["on_policy"]["wet"]
    assert about["accuracy"] >= 0.95 and about["questions"] == len(asked) - 1 <= 20
    assert abs(about["estimated_accuracy"] - about["accuracy"]) < 0.05
    mended = agent.concepts["wet"]
    assert [bool(mended(np.float32(x))) for x in ([0, 4], [0.9, 0], [0, 2])] == [True, True, False]
    assert {entry["image"] for entry in read_answers(tmp_path)} == {None}


@pytest.mark.slow
def test_with_no_truth_the_audit_estimates_and_keeps_to_the_limit(learned):
    scores = presca_jax.teach(
        UNTOLD, PREFER, [learned], truthful, max_questions=6, **OPTIONS
    ).scores
    about = scores["on_policy"]["wet"]
    assert about["judged_by"] == "audit" and about["accuracy"] == about["estimated_accuracy"] > 0
    assert 3 <= scores["label_queries"] <= 6


@pytest.mark.slow
def test_the_command_leaves_a_stored_concept_as_it_was_for_others(learned, tmp_path):
    Vocabulary(tmp_path / "words").add(learned)
    settings = OPTIONS | {"env": "tests.support.marsh:Marsh", "prefer": PREFER}
    run = presca_jax.run("teach", workdir=tmp_path / "a", vocabulary=tmp_path / "words", **settings)
    about = json.loads((tmp_path / "a" / "result.json").read_text())["on_policy"]["wet"]
    assert about["accuracy"] >= 0.95 and "In its own states, wet is" in run.summary
    assert {entry["purpose"] for entry in read_answers(run.workdir)} == {POLICY_AUDIT}
    assert len(Vocabulary(tmp_path / "words").versions("wet")) == 1
    assert Vocabulary(run.workdir / "concepts").load("wet")(np.float32([0, 4]))


@pytest.mark.parametrize(
    ("prefer", "side"),
    [
        ("avoid a", True),
        ("avoid not a", False),
        ("always a", False),
        ("visit a within 5 steps", False),
        ("avoid b until a", False),
        ("visit b before a", True),
        ("avoid (a and b) and avoid (not a and not b)", None),
    ],
)
def test_the_side_that_an_agent_is_paid_to_overlook(prefer, side):
    assert costly_side(Preference.parse(prefer), "a") is side


@pytest.mark.slow
def test_undoing_from_the_audit_goes_back_to_the_learning():
    def until_the_audit(question):
        assert question.purpose != POLICY_AUDIT
        return truthful(question)

    with pytest.raises(AssertionError) as stopped:
        presca_jax.teach(MARSH, PREFER, teacher=until_the_audit, **OPTIONS)
    session = stopped.value.session
    audited, last = session.ask(), session.log.standing[-1]
    session.undo()
    assert session.ask().frame_id == last.frame_id
    session.tell(last.said)
    np.testing.assert_array_equal(session.ask().observation, audited.observation)
