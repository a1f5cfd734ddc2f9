import concurrent.futures
import dataclasses
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

import presca_jax
from launch.plain_reading import violations
from presca_jax import PrescaError, envs
from presca_jax.cli.main import main
from presca_jax.concepts import Question, Vocabulary
from presca_jax.concepts.queries.answer_log import read_answers
from presca_jax.preferences.language import Preference
from presca_jax.teaching.behaviour import load_behaviour
from tests.support.teachers import ReadsPixels

ROOT = Path(__file__).parents[2]
WALLED_IN = ">s.P...\n#s.....\nsB..C..\n.......\n.....D.\n.......\n.......\n"


def teach(workdir, **settings):
    return presca_jax.run("teach", workdir=workdir, **{"unseen_maps": 0} | settings)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    return teach(folder / "run", vocabulary=folder / "words", unseen_maps=10)


@pytest.fixture
def words(first, tmp_path):
    return shutil.copytree(first.workdir.parent / "words", tmp_path / "words")


def replay(run, tmp_path):
    """Each map's true concepts, step by step, under the actions that `evaluate` lists."""
    env, key = envs.make("minecraft"), jax.random.key(0)
    step = jax.jit(lambda state, action: (*env.step(key, state, action), env.concepts(state)))
    scored = presca_jax.run("evaluate", workdir=tmp_path / "scored", checkpoint=run.workdir)
    for level, episode in enumerate(scored.result["episodes"]):
        state, trace = env.reset(key, level), []
        for action in (*episode["actions"], "noop"):
            state, _, _, truth = step(state, env.action_names.index(action))
            trace.append({name for name in truth if truth[name]})
        yield trace


def test_the_main_job(first):
    result = first.result
    assert result["baseline"] == {"goal_achieved": 1, "preference_aligned": 0}
    assert result["preference_aligned"] == result["unseen"]["preference_aligned"] == 1
    assert result["classifier"] == {"false_negative_rate": 0, "false_positive_rate": 0}
    answers = read_answers(first.workdir)
    assert result["label_queries"] == len(answers) <= 12
    assert sum(entry["purpose"] == "audit" for entry in answers) >= 4
    assert result["concepts"]["in_storage_area"]["rule"].endswith("is in the cell of the agent")
    assert result["mean_violations"] == 0 < result["baseline_mean_violations"]
    assert 0.5 < result["mean_return"] < 1 < 2.5 < result["baseline_mean_return"]
    assert result["pictures"] == ["behaviour.gif", "rule.png", "questions.png"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        "avoid in_storage_area",
        "visit has_plank",
        "visit in_storage_area before has_plank and visit has_plank",
        "avoid in_storage_area until has_ladder",
        "avoid in_storage_area while has_broken_ladder",
    ],
)
def test_each_form_holds_when_the_actions_are_replayed(words, tmp_path, text):
    run = teach(tmp_path / "run", prefer=text, vocabulary=words)
    assert run.result["preference_aligned"] == 1 > run.result["baseline"]["preference_aligned"]
    clauses = Preference.parse(text).clauses
    for trace in replay(run, tmp_path):
        assert "ladder_at_docker" in trace[-1]
        assert not any(violations(clause, trace) for clause in clauses)


def test_the_pddl_domain_teaches_as_the_built_in_causes_do(first, tmp_path):
    derived = teach(tmp_path, causes="minecraft.pddl").result
    assert derived == {key: value for key, value in first.result.items() if key != "unseen"}


@pytest.mark.slow
def test_several_concepts_are_learned_and_then_serve_the_next_person(tmp_path):
    shared = {"vocabulary": tmp_path / "words"}
    both = teach(tmp_path / "a", prefer="visit has_plank and avoid has_broken_ladder", **shared)
    assert Vocabulary(tmp_path / "words").names() == ["has_broken_ladder", "has_plank"]
    assert both.result["preference_aligned"] == 1
    reused = teach(tmp_path / "b", prefer="Visit Has Plank", **shared).result
    assert (reused["label_queries"], reused["preference_aligned"]) == (0, 1)
    chained = teach(tmp_path / "c", **shared).result
    assert chained["concepts"]["has_broken_ladder"]["source"] == "vocabulary"
    assert chained["preference_aligned"] == 1


def test_a_concept_from_other_art_or_frames_is_not_reused(words, tmp_path):
    (tmp_path / "small.txt").write_text("P>sB\n.Cs#\nD...\n")
    with pytest.raises(PrescaError, match="other art"):
        teach(tmp_path / "run", vocabulary=words, sprites="textured")
    with pytest.raises(PrescaError, match="frames of 56×56"):
        teach(tmp_path / "run", vocabulary=words, maps=tmp_path / "small.txt")


def test_writers_at_once_lose_nothing(words):
    concept = Vocabulary(words).load("in_storage_area")
    copies = [dataclasses.replace(concept, notes={"writer": n}) for n in range(4)]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        versions = list(pool.map(Vocabulary(words).add, copies))
    stored = [Vocabulary(words).load("in_storage_area", version).notes for version in versions]
    assert stored == [copy.notes for copy in copies]


@pytest.mark.slow
def test_a_map_that_allows_no_alignment_is_named(first, tmp_path):
    (tmp_path / "maps.txt").write_text(WALLED_IN.replace(">s", ">.") + "\n" + WALLED_IN)
    run = presca_jax.run(
        "evaluate", workdir=tmp_path / "run", checkpoint=first.workdir, maps=tmp_path / "maps.txt"
    )
    assert run.result["preference_aligned"] == 0.5
    assert "cannot be met on map 1:" in run.summary


def test_an_unreliable_teacher_stores_nothing(tmp_path, capsys):
    flags = [f"--workdir={tmp_path}/run", f"--vocabulary={tmp_path}/words", "--teacher_error=0.5"]
    with pytest.raises(SystemExit, match="No concept was stored"):
        main(["teach", *flags])
    assert Vocabulary(tmp_path / "words").names() == []
    assert "aligned" not in capsys.readouterr().out


def test_a_name_without_ground_truth_gets_no_score(tmp_path):
    run = teach(
        tmp_path,
        prefer="avoid the green bit",
        causes="the green bit -> has_broken_ladder",
        teacher="tests.support.teachers:ReadsPixels",
    )
    assert run.result["goal_achieved"] == 1 and run.result["preference_aligned"] is None
    assert "not scored" in run.summary


@pytest.mark.slow
def test_one_why_not_and_one_correction_mend_a_wrong_answer(words, tmp_path, monkeypatch):
    monkeypatch.setenv("SLIP_AT_QUESTION", "0")
    settings = {"teacher": "tests.support.teachers:SlipsOnce", "frugal": {"max_questions": 1}}
    hasty = teach(tmp_path / "hasty", vocabulary=words, relearn=True, **settings)
    assert "ran out" in hasty.summary and Vocabulary(words).versions("in_storage_area") == [1]
    asked = presca_jax.run(
        "explain", workdir=tmp_path / "asked", checkpoint=hasty.workdir, why_not="has_broken_ladder"
    )
    frames = load_behaviour(asked.workdir)["asked"][0].frames
    step = next(
        one["step"]
        for one in asked.result["objections"]
        if not ReadsPixels().label(Question(one["concept"], frames[one["step"]], 0, 1))
    )
    fixed = presca_jax.run(
        "correct",
        workdir=tmp_path / "fixed",
        checkpoint=hasty.workdir,
        explanation=asked.workdir,
        step=step,
        max_questions=40,
    )
    assert fixed.result["preference_aligned"] == 1
    assert max(fixed.result["classifier"].values()) == 0 < max(hasty.result["classifier"].values())
    old, new = (Vocabulary(words).load("in_storage_area", version) for version in (1, 2))
    assert (old.examples.is_correction.sum(), new.examples.is_correction.sum()) == (0, 1)


@pytest.mark.slow
def test_a_cited_preference_is_true_when_replayed_without_it(first, tmp_path):
    def ask(why_not, **settings):
        workdir = tmp_path / why_not
        return presca_jax.run(
            "explain", workdir=workdir, checkpoint=first.workdir, why_not=why_not, **settings
        )

    asked = ask("has_broken_ladder")
    assert "if you had not asked me to avoid in_storage_area" in asked.result["text"]
    untaught = load_behaviour(first.workdir)["before"][0].frames
    assert any(ReadsPixels().label(Question("has_broken_ladder", f, 0, 1)) for f in untaught)
    frame = load_behaviour(asked.workdir)["asked"][0].frames[asked.result["objections"][0]["step"]]
    pixels = np.load(asked.workdir / "evidence.npz")["pixels"][0]
    classifier = Vocabulary(first.workdir / "concepts").load("in_storage_area").classifier
    assert (
        classifier(np.where(pixels[..., None], frame, np.uint8(128))) and 0 < pixels.mean() < 0.05
    )
    assert ask("noop").result["text"].startswith("I could choose noop")
    with pytest.raises(PrescaError, match="acts at steps 0 to"):
        ask("left", step=999)


@pytest.mark.slow
def test_a_correction_with_no_further_question_is_shared_only_if_it_holds(first, words, tmp_path):
    run = presca_jax.run(
        "correct",
        workdir=tmp_path / "run",
        checkpoint=first.workdir,
        step=0,
        vocabulary=words,
        max_questions=0,
    )
    concept = Vocabulary(run.workdir / "concepts").load("in_storage_area")
    is_overruled = len(concept.overruled_corrections()) > 0
    assert run.result["label_queries"] == 1 and "in_storage_area holds in that frame" in run.summary
    assert ("was overruled" in run.summary) == is_overruled
    assert Vocabulary(words).versions("in_storage_area") == ([1] if is_overruled else [1, 2])


@pytest.mark.slow
def test_a_run_goes_on_from_the_answers_of_another(first, tmp_path):
    short = teach(tmp_path / "short", frugal={"max_questions": 3})
    longer = {"replay": short.workdir, "frugal": {"max_questions": 80}}
    with pytest.raises(PrescaError, match="Question 4, about"):
        teach(tmp_path / "strict", teacher="replay", **longer)
    assert teach(tmp_path / "longer", **longer).result["concepts"] == first.result["concepts"]


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_result_and_asks_nothing_twice(tmp_path):
    settings = {"teacher": "tests.support.teachers:ReadsPixels"}
    command = [sys.executable, "-m", "presca_jax", "teach", f"--workdir={tmp_path}/killed"]
    command += [f"--teacher={settings['teacher']}", "--set=unseen_maps=0"]
    assert (
        subprocess.run(command, cwd=ROOT, env=os.environ | {"DIE_AT_QUESTION": "5"}).returncode < 0
    )
    before = read_answers(tmp_path / "killed")
    resumed, unbroken = (
        teach(tmp_path / "killed", **settings),
        teach(tmp_path / "whole", **settings),
    )
    assert resumed.result == unbroken.result
    assert len(before) == 5 and read_answers(resumed.workdir)[:5] == before


@pytest.mark.slow
def test_a_run_killed_after_storing_its_concept_resumes_to_the_same_result(tmp_path):
    whole = teach(tmp_path / "run", vocabulary=tmp_path / "words")
    (whole.workdir / "result.json").unlink()
    assert teach(tmp_path / "run", vocabulary=tmp_path / "words").result == whole.result
    assert Vocabulary(tmp_path / "words").versions("in_storage_area") == [1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"prefer": "avoid in_storge"}, "Did you mean 'in_storage_area'"),
        ({"known": "has_lader"}, "Did you mean 'has_ladder'"),
        ({"known": "has_plank"}, "No causal path"),
        ({"known": "none", "method": "paper"}, "No causal path"),
        ({"prefer": "avoid in_storage_area and visit has_broken_ladder"}, "contradicts itself"),
        (
            {"known": "ladder_at_docker", "exploration": {"steps": 100, "time_limit": 5}},
            "never turned true",
        ),
        ({"env": "nowhere:make"}, "ModuleNotFoundError"),
        ({"maps": "missing.txt"}, "Cannot read missing.txt"),
    ],
)
def test_bad_input_is_refused_before_any_question(tmp_path, settings, message):
    with pytest.raises(PrescaError, match=message):
        teach(tmp_path, **settings)
    assert [path.name for path in tmp_path.iterdir() if path.name != ".lock"] == []


def test_a_damaged_checkpoint_gets_one_message(first, tmp_path):
    copy = shutil.copytree(first.workdir, tmp_path / "copy")
    shutil.rmtree(copy / "concepts" / "in_storage_area" / "v1" / "arrays")
    with pytest.raises(PrescaError, match="damaged"):
        presca_jax.run("evaluate", workdir=tmp_path / "run", checkpoint=copy)


def test_report_writes_only_its_own_folder(first, tmp_path):
    copy = shutil.copytree(first.workdir, tmp_path / "copy")
    before = set(copy.rglob("*"))
    page, *_ = presca_jax.report(copy)
    assert all("report" in path.relative_to(copy).parts for path in set(copy.rglob("*")) - before)
    assert "aligned 100%" in page.read_text()
    assert json.loads((copy / "result.json").read_text())["format_version"] == 1


def test_the_vocabulary_command(words, capsys):
    def say(*arguments):
        main(["vocabulary", *arguments, f"--vocabulary={words}"])
        return capsys.readouterr().out

    assert "in_storage_area" in say("list")
    assert "in_storage_area -> has_broken_ladder" in say("show", "In Storage Area@1")
    with pytest.raises(SystemExit, match="cannot name a concept"):
        say("remove", "..")
    say("remove", "in_storage_area")
    assert say() == "No concepts.\n"
