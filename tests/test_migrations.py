"""What the frugal learner stored before it always audited. Earlier releases made these files."""

import csv
import json
import shutil
import threading
from pathlib import Path

import jax
import numpy as np
import pytest
from PIL import Image

import presca_jax
from presca_jax import PrescaError
from presca_jax.concepts import Vocabulary
from presca_jax.concepts.queries.answer_log import AnswerLog, read_answers
from presca_jax.runs.config import Typed
from presca_jax.runs.teaching.config import TeachConfig
from presca_jax.runs.workdir import read_config
from presca_jax.web.visit import Visit

STORED = Path(__file__).parent / "stored"
SMALL = {"maps": 1, "unseen_maps": 0}
LEARN = {"env": "minecraft", "maps": 1, "concept": "in_storage_area"}


@pytest.fixture(autouse=True)
def copies(tmp_path, monkeypatch):
    shutil.copytree(STORED / "unaudited", tmp_path, dirs_exist_ok=True)
    shutil.copytree(STORED / "teach", tmp_path / "teach")
    monkeypatch.chdir(tmp_path)


def said(workdir):
    fields = ("concept", "image", "answer", "answered_at")
    return [[entry[field] for field in fields] for entry in read_answers(Path(workdir))]


def examples(workdir):
    frames, labels, _ = Vocabulary(Path(workdir, "concepts")).load("in_storage_area").examples
    return {(frame.tobytes(), label) for frame, label in zip(frames, labels, strict=True)}


def logged(workdir):
    return {
        (Image.open(f"{workdir}/questions/{entry['image']}.png").tobytes(), entry["answer"])
        for entry in read_answers(Path(workdir))
        if entry["concept"] == "in_storage_area" and not entry["undone"]
    }


def test_a_formula_of_colour_rules_classifies_as_it_did():
    """`believed` is the old classifier's, on its examples and on moved and mirrored ones."""
    old = Vocabulary(STORED / "vocabulary").load("storage_or_plank")
    Vocabulary("again").add(old)
    frames = old.examples.frames
    frames = np.concatenate([frames, np.roll(frames, 5, 1), frames[:, :, ::-1]])
    for concept in (old, Vocabulary("again").load("storage_or_plank")):
        assert len(concept.classifier.truth_table) == 4
        assert jax.jit(jax.vmap(concept.classifier))(frames).tolist() == old.notes["believed"]


def test_the_setting_is_refused_wherever_it_is_asked_for():
    Path("own.toml").write_text("frugal.audit = false")
    for command, settings in [
        ("teach", {"frugal.audit": Typed("false")}),
        ("teach", {"config": "own.toml"}),
        ("sweep", {"config": "sweep/config.toml", "workdir": "new"}),
    ]:
        with pytest.raises(PrescaError, match=r"frugal\.audit has been removed.*Leave it out"):
            presca_jax.run(command, **settings)
    assert not Path("new").exists() and not Path("runs").exists()


@pytest.mark.parametrize("settings", [LEARN, {"config": "learn/config.toml"}])
def test_a_finished_run_gives_its_result_again(settings):
    before = Path("learn/answers.jsonl").read_bytes()
    result = presca_jax.run("learn", workdir="learn", **settings).result
    assert (result["verdict"], result["label_queries"]) == ("learned", 8)
    assert presca_jax.report("learn") and Path("learn/answers.jsonl").read_bytes() == before


def test_a_config_that_asked_for_the_audit_opens_anywhere():
    run = Path("sweep/runs/teach-d99f98b9a9b3")
    assert "audit = true" in Path(shutil.copy(run / "config.toml", "own.toml")).read_text()
    assert presca_jax.run("teach", workdir=run, config="own.toml").result["label_queries"] == 9


def test_a_sweep_keeps_its_rows_and_fills_none_with_another_learner():
    def rows():
        presca_jax.run("sweep", workdir="sweep", config="sweep/config.toml")
        return list(csv.DictReader(Path("sweep/results.csv").read_text().splitlines()))

    before = list(csv.DictReader(Path("sweep/results.csv").read_text().splitlines()))
    assert rows() == before and presca_jax.report("sweep")
    Path("sweep", before[1]["workdir"], "result.json").unlink()
    audited, unaudited = rows()
    assert audited["status"] == "done" and "has been removed" in unaudited["error"]


@pytest.mark.parametrize(
    ("command", "workdir", "settings"),
    [
        ("learn", "stopped_learn", LEARN),
        pytest.param("teach", "stopped_teach", SMALL, marks=pytest.mark.slow),
        pytest.param(
            "correct", "stopped_correct", {"checkpoint": "teach", "step": 3}, marks=pytest.mark.slow
        ),
    ],
)
@pytest.mark.slow
def test_an_unfinished_run_goes_on_from_its_answers(command, workdir, settings):
    before, pictures = said(workdir), logged(workdir)
    first = presca_jax.run(command, workdir=workdir, **settings).result
    after = said(workdir)
    assert after[: len(before)] == before and pictures <= examples(workdir)
    assert command == "correct" or first["classifier"]["false_negative_rate"] == 0
    assert any(entry["purpose"] == "audit" for entry in read_answers(Path(workdir)))

    Path(workdir, "result.json").unlink()
    assert presca_jax.run(command, workdir=workdir, **settings).result == first
    assert said(workdir) == after


def test_an_answer_that_was_taken_back_is_no_start():
    everything = logged("stopped_learn")
    AnswerLog(Path("stopped_learn")).undo(0)
    ((frame, label),) = everything - logged("stopped_learn")
    path = Path("stopped_learn/answers.jsonl")
    path.write_text(path.read_text().replace(f'"answer": {json.dumps(label)}', '"answer": true', 1))
    presca_jax.run("learn", workdir="stopped_learn", **LEARN)
    assert not label and (frame, True) not in examples("stopped_learn")
    assert [entry["undone"] for entry in read_answers(path.parent)][:2] == [True, False]


@pytest.mark.parametrize(
    "command", ["learn", pytest.param("teach", marks=pytest.mark.slow)], ids=str
)
def test_a_replay_gives_the_recorded_concept_and_asks_nothing(command):
    for source, workdir in ((command, "once"), ("once", "twice")):
        result = presca_jax.run(command, workdir=workdir, replay=source, teacher="replay").result
        assert said(workdir) == said(command) and examples(workdir) == examples(command)
        assert result["label_queries"] == 8 and not result["warnings"]
        assert command == "learn" or result["preference_aligned"] == 1


@pytest.mark.slow
def test_a_replay_on_other_art_takes_no_old_answer():
    with pytest.raises(PrescaError, match="Question 1, about in_storage_area, is not in the log"):
        presca_jax.run("learn", workdir="new", replay="learn", teacher="replay", sprites="textured")


@pytest.mark.slow
def test_a_finished_teaching_is_evaluated_explained_and_corrected():
    assert presca_jax.run("evaluate", checkpoint="teach").result["preference_aligned"] == 1
    why = presca_jax.run("explain", checkpoint="teach", step=0, why_not="in_storage_area").result
    assert "storage" in why["text"]
    corrected = presca_jax.run("correct", checkpoint="teach", step=3, max_questions=2)
    assert len(examples("teach") - examples(corrected.workdir)) <= 1
    assert corrected.result["correction"]["concept"] == "in_storage_area"


@pytest.mark.slow
def test_the_page_shows_an_old_result_and_goes_back_to_its_answers():
    visit = Visit(read_config(Path("teach"), TeachConfig), Path("teach"))
    before, page = said("teach"), visit.screens
    threading.Thread(target=visit.run, daemon=True).start()

    def next_screen():
        shown = page.current()
        while shown["stage"] == "working":
            shown = page.current(shown["version"])
        return shown

    shown = next_screen()
    assert shown["result"]["preference_aligned"] == 1 and shown["animations"]["after"]
    assert page.send("back", "answers", shown["ticket"])
    assert next_screen()["stage"] == "label" and said("teach") == before
    assert all(entry["given"] for entry in read_answers(Path("teach")))
