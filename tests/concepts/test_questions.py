import base64
import io
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import presca_jax
from presca_jax.concepts.queries.answer_log import AnswerLog
from presca_jax.concepts.queries.moments import CLIP_FRAMES, leading_up_to
from presca_jax.concepts.sources.recorded import RecordedEpisodes


def sliding(count=1500):
    """A recording in which each frame is filled with its own number, and x is what matters."""
    steps, rng = np.arange(count), np.random.default_rng(0)
    return {
        "frames": np.tile(np.uint8(steps % 256)[:, None, None, None], (1, 4, 4, 3)),
        "observations": rng.normal(size=(count, 3)).astype(np.float32),
        "actions": 0 * steps,
        "is_first": steps % 50 == 0,
    }


@given(st.lists(st.booleans(), min_size=2, max_size=40), st.data())
def test_a_clip_is_the_latest_frames_of_one_episode(resets, data):
    is_first = np.array([True, *resets])
    history = RecordedEpisodes(None, np.zeros(len(is_first)), is_first).history
    frame = data.draw(st.integers(0, len(resets)))
    start = max(np.flatnonzero(is_first[: frame + 1])[-1], frame - CLIP_FRAMES + 1)
    assert leading_up_to(history, frame).tolist() == list(range(start, frame + 1))


def test_a_question_has_a_clip_and_only_what_was_looked_at_is_kept(tmp_path):
    session = presca_jax.Session("far", sliding(), workdir=tmp_path)
    session.ask()
    session.tell(None)
    while (question := session.ask()).frame_id % 50 < CLIP_FRAMES:
        session.tell(False)
    steps = np.arange(1 - CLIP_FRAMES, 1) + question.frame_id
    np.testing.assert_array_equal(question.clip[:, 0, 0, 0], steps % 256)
    np.testing.assert_array_equal(question.clip[-1], question.image)
    shown = re.findall('base64,([^"]+)', question._repr_html_())
    assert [Image.open(io.BytesIO(base64.b64decode(each))).n_frames for each in shown] == [1, 8]
    session.tell(True)
    assert [path.stem for path in (tmp_path / "questions").iterdir()] == [question.digest]

    resumed = presca_jax.Session("far", sliding(), workdir=tmp_path)
    assert resumed.ask().frame_id == session.ask().frame_id
    assert resumed.concept.notes["cannot_tell"] == 1
    resumed.undo(0)
    assert resumed.ask().frame_id == session.log.entries[0]["frame_id"]
    assert resumed.concept.notes["cannot_tell"] == 0


@pytest.mark.parametrize("seed", range(2))
def test_a_teacher_who_cannot_tell_near_the_edge_still_teaches_it(seed):
    def teacher(question):
        margin = question.observation[1] - 0.5
        return None if abs(margin) < 0.1 else margin > 0

    concept = presca_jax.learn("far", sliding(), teacher, max_questions=40, seed=seed)
    assert concept.verdict == "learned" and concept.notes["cannot_tell"] <= 8
    assert [bool(concept(np.float32([0, x, 0]))) for x in (0.38, 0.62)] == [False, True]


def test_the_answers_of_version_2():
    unseen, seen = AnswerLog(Path(__file__).parents[1] / "stored" / "observed_answers").standing
    assert (unseen.said, unseen.entry["image"], unseen.observation.shape) == (None, None, (3,))
    assert seen.said and seen.picture().shape == (4, 4, 3)
