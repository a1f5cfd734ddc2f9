import concurrent.futures
import dataclasses

import gymnasium
import jax
import numpy as np
import pytest

import presca_jax
from examples.my_learner import NearestFrame
from presca_jax import PrescaError, Session, concepts, envs
from tests.support import pond, scenes
from tests.support.strip import Strip

NAME = "facing_reed"


def truth(question):
    return pond.record()[f"concepts/{NAME}"][question.frame_id]


def finished(session, teacher=truth):
    asked = []
    while question := session.ask():
        asked.append(question.frame_id)
        session.tell(teacher(question))
    return asked


@pytest.fixture(scope="module")
def learned():
    return presca_jax.learn(NAME, pond.record(), max_questions=40, seed=0)


def test_it_learns_from_live_objects_and_writes_nothing(learned, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    calls = []
    again = presca_jax.learn(NAME, pond.record(), lambda q: calls.append(q) or truth(q))
    assert not list(tmp_path.iterdir())
    assert (again.verdict, again.rule, again.reads) == ("learned", learned.rule, "frames")
    assert again.questions == len(calls) == learned.questions and again.confidence > 0.95
    assert "<img" in calls[0]._repr_html_() and learned.rule[:12] in learned._repr_html_()


def test_a_concept_is_a_function_under_jit_and_vmap_and_an_argument(learned):
    fresh = pond.record(seed=1)
    frames, holds = fresh["frames"][:200], fresh[f"concepts/{NAME}"][:200]
    assert holds.any() and learned(frames[holds][0])
    np.testing.assert_array_equal(jax.jit(jax.vmap(learned))(frames), holds)
    np.testing.assert_array_equal(jax.jit(lambda c, x: jax.vmap(c)(x))(learned, frames), holds)
    for wrong, cause in ((frames, "vmap"), (frames[0] / 255, "uint8"), (frames[0, :8], "8×36")):
        with pytest.raises(PrescaError, match=cause):
            learned(wrong)


def test_asking_undoing_and_peeking_lead_to_the_same_concept(learned):
    session = Session(NAME, pond.record(), max_questions=40)
    with pytest.raises(PrescaError, match="no open question"):
        session.tell(True)
    with pytest.raises(PrescaError, match="Nothing to undo"):
        session.undo()
    first = session.ask()
    assert session.ask() is first
    for wrong in ("yes", 1, [True]):
        with pytest.raises(PrescaError, match="True, False or None"):
            session.tell(wrong)
    session.tell(not truth(first))
    session.tell(truth(session.ask()))
    assert session.concept.verdict == "undecided" and session.concept.questions == 2
    session.undo(0)
    assert session.ask().frame_id == first.frame_id
    session.tell(truth(first))
    with concurrent.futures.ThreadPoolExecutor() as elsewhere:
        elsewhere.submit(finished, session).result()
    assert session.concept.rule == learned.rule and session.ask() is None
    session.undo()
    assert len(finished(session)) == 1


@pytest.mark.parametrize("fault", [RuntimeError, KeyboardInterrupt, PrescaError])
def test_a_teacher_that_fails_loses_no_answer(learned, fault):
    def teacher(question):
        if question.number < 3:
            return truth(question)
        if fault is PrescaError:
            return "maybe"
        raise fault

    with pytest.raises(fault) as caught:
        presca_jax.learn(NAME, pond.record(), teacher, max_questions=40)
    session = caught.value.session
    assert len(finished(session)) == learned.questions - 3 and session.concept.rule == learned.rule


def test_a_workdir_resumes_and_a_vocabulary_keeps_it(learned, tmp_path):
    kept = {"workdir": tmp_path / "run", "vocabulary": tmp_path / "words", "max_questions": 40}
    session = Session(NAME, pond.record(), **kept)
    for _ in range(4):
        session.tell(truth(session.ask()))
    assert not (tmp_path / "words").exists()
    assert len(finished(Session(NAME, pond.record(), **kept))) == learned.questions - 4
    stored = concepts.Vocabulary(tmp_path / "words").load(NAME)
    assert (stored.rule, stored.questions) == (learned.rule, learned.questions)


def test_frames_alone_will_do():
    frames, holds = (pond.record()[key] for key in ("frames", "concepts/three_flies"))
    concept = presca_jax.learn("three_flies", frames, lambda q: holds[q.frame_id])
    assert (jax.vmap(concept)(frames[::7]) == holds[::7]).mean() > 0.95


def test_an_environment_answers_for_itself():
    env = Strip("..m..", ".m..G")
    concept = presca_jax.learn("mud", env, exploration={"steps": 4000})
    states = np.argwhere(np.ones((2, 5)))
    believed = jax.vmap(lambda state: concept(env.render(state)))(states)
    assert np.flatnonzero(believed).tolist() == [2, 6]


@pytest.mark.slow
def test_a_gymnasium_environment_as_it_is_and_its_own_frames():
    lake, source = (
        gymnasium.make("FrozenLake-v1", is_slippery=False, render_mode="rgb_array") for _ in "ab"
    )
    lake.reset(seed=0)
    start = lake.render()
    lake.step(2)
    empty = envs.frames.shrunk(away := lake.render(), smooth=False)[:32, :32]

    def teacher(question):
        return (question.image[:32, :32] == empty).all()

    concept = presca_jax.learn("left_home", source, teacher, exploration={"steps": 2000})
    assert jax.jit(jax.vmap(concept))(np.stack([start, away])).tolist() == [False, True]


@pytest.mark.slow
def test_photographs_in_memory(tmp_path):
    scenes.write_backbone(tmp_path / "model")
    frames, masks = zip(*map(scenes.scene, range(10)), strict=True)

    def teacher(question):
        mask = masks[int(question.source)] == scenes.PATH + 1
        if question.kind == "label":
            return mask[question.point]
        row, column = np.argwhere(mask)[mask.sum() // 2]
        return row, column, row + 1, column + 1

    options = {"method": "photos", "backbone": str(tmp_path / "model"), "max_questions": 14}
    concept = presca_jax.learn("lawn", list(frames), teacher, **options)
    assert concept.questions == 14 and concept(frames[0]).dtype == bool
    assert (concept.classifier.mask(frames[0]) == (masks[0] == scenes.PATH + 1)).mean() > 0.85


class InOrder(concepts.Learner):
    """Written as the three steps: it asks about the first frames."""

    settings, classifier = dataclasses.make_dataclass("Settings", []), NearestFrame

    def begin(self, problem, settings):
        return problem

    def ask(self, problem, answers):
        return problem.question(len(answers)) if len(answers) < 3 else None

    def conclude(self, problem, answers):
        examples = problem.examples_from(answers)
        return concepts.Outcome(NearestFrame(*examples[:2]), examples, "learned", {})


def test_a_learner_may_be_written_as_steps():
    concepts.register_learner("in_order", InOrder())
    session = Session(NAME, pond.record(), method="in_order")
    assert finished(session) == [0, 1, 2]
    session.undo()
    assert finished(session) == [2] and session.concept.questions == 3


def test_a_learner_in_steps_keeps_a_correction_and_has_learned_nothing_without_answers():
    concepts.register_learner("in_order", InOrder())
    session = Session(NAME, pond.record(), method="in_order")
    assert session.concept.verdict == "unanswered"
    question = session.ask()
    session.correct(dataclasses.replace(question, frame_id=-1), True)
    examples = session.concept.examples
    assert examples.is_correction.tolist() == [True]
    assert (examples.frames[0] == question.image).all()
    with pytest.raises(PrescaError, match="questoins"):
        Session(NAME, pond.record(), method="in_order", settings={"questoins": 3})


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        (3, {}, "from the type int"),
        ("no/such.npz", {}, "does not exist"),
        (np.zeros((30, 8, 8, 3)), {}, "must be uint8"),
        ({"frames": 0}, {}, "no array `actions`"),
        (None, {"max_questions": 0}, "max_questions"),
        (None, {"settings": {"rsk": 1}}, "rsk"),
        (None, {"method": "frugl"}, "frugal"),
        (None, {"known": "a"}, "for an environment"),
        (None, {"teacher": 3}, "A teacher is a function"),
    ],
)
def test_a_mistake_is_named(source, options, cause):
    with pytest.raises(PrescaError, match=cause):
        presca_jax.learn(NAME, pond.record() if source is None else source, **options)


def test_a_correction_is_learned_from_and_stored(tmp_path):
    session = Session(NAME, pond.record(), vocabulary=tmp_path)
    first = session.ask()
    finished(session)
    session.correct(first, truth(first))
    finished(session)
    assert concepts.Vocabulary(tmp_path).load(NAME).examples.is_correction.sum() == 1


def test_a_workdir_about_another_concept_is_refused(tmp_path):
    session = Session(NAME, pond.record(), workdir=tmp_path)
    session.tell(truth(session.ask()))
    with pytest.raises(PrescaError, match=f"answers about {NAME}"):
        Session("fly_near", pond.record(), workdir=tmp_path)
