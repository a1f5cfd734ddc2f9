"""Each exported row says what held when it was answered, and no user's file is overwritten."""

import csv
import dataclasses
import io
import os
import shutil

import pytest

import presca_jax
from presca_jax import PrescaError
from presca_jax.concepts import Vocabulary
from presca_jax.concepts.queries.answer_log import AnswerLog, read_answers
from presca_jax.runs.teaching.answers import CHOICE, answer_rows
from presca_jax.runs.teaching.participants import Participant
from presca_jax.runs.teaching.study_records import StudyRecords
from presca_jax.storage.files import write_json
from presca_jax.web.going_back import go_back
from tests.support.answers import append

GARDEN = {"env": "tests.support.garden:Garden"}


def answer(folder, *images):
    for image in images:
        entry = {"kind": "label", "concept": "wet", "image": image, "purpose": "", "answer": True}
        append(folder, entry)


def wish(workdir, prefer):
    chosen = {"prefer": prefer, "said": f"I {prefer}", "first_answer": len(read_answers(workdir))}
    write_json(workdir / "choice.json", CHOICE, chosen)


def exported(records, *columns):
    table = csv.DictReader(io.StringIO(records.answers_csv()))
    return [tuple(row[column] for column in columns) for row in table]


def enrolled(folder, *people, damage=None):
    records = StudyRecords(folder, pytest.fail if damage is None else damage.append)
    records.check_free()
    people = [Participant(label, condition, {}) for label, condition in people]
    records.enrol(people)
    return records, *map(records.workdir_of, people)


def test_a_row_keeps_its_wish_and_its_round(tmp_path):
    def rows():
        return [(row["image"], row["round"], row["prefer"]) for row in answer_rows(tmp_path)]

    (tmp_path / "notes.txt").write_text("a user's")
    wish(tmp_path, "avoid a")
    answer(tmp_path, "a")
    expected = [("a", 0, "avoid a")]
    for number in range(1, 13):  # past 9, where folders sort wrongly by name
        answer(tmp_path / "corrections" / "1", f"c{number}")
        expected.append((f"c{number}", number, "avoid a" if number <= 2 else "avoid b"))
        assert rows() == expected
        go_back(tmp_path, "wish" if number == 2 else "answers")
        if number == 2:
            wish(tmp_path, "avoid b")
            answer(tmp_path, "b")
            expected.insert(1, ("b", 0, "avoid b"))
    assert rows() == expected and (tmp_path / "notes.txt").exists()


def test_wishes_that_do_not_record_their_first_answer(tmp_path):
    write_json(tmp_path / "choice.json", CHOICE, {"prefer": "avoid a"})
    answer(tmp_path, "a")
    go_back(tmp_path, "wish")
    write_json(tmp_path / "choice.json", CHOICE, {"prefer": "avoid b"})
    answer(tmp_path, "b")
    log = (tmp_path / "answers.jsonl").read_text()
    (tmp_path / "answers.jsonl").write_text(
        log.replace('"answered_at": "2', '"answered_at": "1', 1)
    )
    os.utime(tmp_path / "choice.json", (1e9, 1e9))
    assert [row["prefer"] for row in answer_rows(tmp_path)] == ["avoid a", "avoid b"]


def test_an_edited_list_changes_no_row(tmp_path):
    _, ana, bo = enrolled(tmp_path, ("Ana", "short"), ("Bo", "long"))
    answer(ana, "1")
    answer(ana / "corrections" / "1", "2")
    answer(bo, "3")
    records, _ = enrolled(tmp_path, ("Ana", "long"))
    answer(ana, "4")
    answer(ana / "corrections" / "1", "5")
    answer(ana / "corrections" / "2", "6")
    assert sorted(exported(records, "image", "participant", "condition")) == [
        *(("1", "Ana", "short"), ("2", "Ana", "short"), ("3", "Bo", "long")),
        *(("4", "Ana", "long"), ("5", "Ana", "long"), ("6", "Ana", "long")),
    ]


@pytest.mark.parametrize("bad", [b"{oops", b"\xff\x00", b"42", b'{"kind": "label"}', b""])
@pytest.mark.parametrize("is_inserted", [False, True])
def test_a_bad_line_costs_only_itself(tmp_path, bad, is_inserted):
    damage = []
    records, ana, bo = enrolled(tmp_path, ("Ana", ""), ("Bo", ""), damage=damage)
    answer(ana, "a", "b", "c", "d")
    AnswerLog(ana).undo(2)
    answer(bo, "e")
    (bo / "choice.json").write_bytes(bad)
    (bo / "corrections.jsonl").write_bytes(bad + b"\n" + bad + b"\n")
    lines = (ana / "answers.jsonl").read_bytes().split(b"\n")
    lines[2 : 2 if is_inserted else 3] = [bad]
    (ana / "answers.jsonl").write_bytes(b"\n".join(lines))
    assert exported(records, "image", "number", "undone") == [
        ("a", "0", "False"),
        *[("b", "1", "False")] * is_inserted,
        *(("c", "2", "True"), ("d", "3", "False"), ("e", "0", "False")),
    ]
    assert "line 3" in str(damage[0])
    with pytest.raises(PrescaError, match="line 3"):
        read_answers(ana)


@pytest.mark.parametrize("name", ["links.csv", "answers.csv"])
def test_a_study_overwrites_only_the_tables_that_it_wrote(tmp_path, name):
    (tmp_path / name).write_text("participant,round,number,mine")
    with pytest.raises(PrescaError, match=f"{name} is not as this study wrote it"):
        enrolled(tmp_path, ("Ana", ""))
    assert [path.name for path in tmp_path.iterdir()] == [name]
    (tmp_path / name).rename(tmp_path / "mine.csv")
    for text in ("first", "second"):
        records, _ = enrolled(tmp_path, ("Ana", ""))
        assert records.write(name, text) == tmp_path / name
    (tmp_path / name).write_text("with my notes")
    assert records.write(name, "third").read_text() == "third"
    assert (tmp_path / name).read_text() == "with my notes"


def test_a_study_from_before_its_log_keeps_its_conditions(tmp_path):
    workdir = tmp_path / "participants" / Participant("Ana", "", {}).folder
    answer(workdir, "a")
    (workdir / ".token").write_text("x")
    (tmp_path / "links.csv").write_text(
        f"participant,condition,link,workdir\nAna,short,x,{workdir}\n"
    )
    (tmp_path / "answers.csv").write_text("participant,round,number,kind\n")
    records, _ = enrolled(tmp_path, ("Bo", "long"))
    assert exported(records, "participant", "condition") == [("Ana", "short")]
    assert records.write("answers.csv", "") == tmp_path / "answers.csv"


@pytest.fixture(scope="module")
def anas(tmp_path_factory):
    settings = GARDEN | {"concept": "wet", "participant": "Ana", "max_questions": 8}
    workdir = tmp_path_factory.mktemp("ana")
    return presca_jax.run("learn", workdir=workdir, **settings).workdir


@pytest.mark.parametrize("name", [pytest.param("Bo", marks=pytest.mark.slow), None])
@pytest.mark.slow
def test_a_replay_says_who_gave_each_answer(anas, tmp_path, name):
    begun = shutil.copytree(anas, tmp_path / "begun")
    lines = (begun / "answers.jsonl").read_text().splitlines(keepends=True)
    (begun / "answers.jsonl").write_text("".join(lines[:3]))
    named = {"participant": name} if name else {}
    run = presca_jax.run(
        "learn", workdir=tmp_path / "a", replay=begun, teacher="simulated", **named
    )
    again = presca_jax.run("learn", workdir=tmp_path / "b", replay=run.workdir, teacher="replay")
    for workdir in (run.workdir, again.workdir):
        people = [row["participant"] for row in answer_rows(workdir)]
        assert people == ["Ana"] * 2 + [name or ""] * (len(lines) - 3) and len(people) > 2
    assert run.result.get("participant") == name


@pytest.mark.slow
def test_learning_again_goes_on_from_a_learned_concept(tmp_path):
    settings = GARDEN | {"concept": "wet", "vocabulary": tmp_path / "words"}
    assert (
        presca_jax.run("learn", workdir=tmp_path / "a", **settings).result["verdict"] == "learned"
    )
    presca_jax.run("learn", workdir=tmp_path / "b", max_questions=1, **settings)
    *_, first = versions = list(Vocabulary(tmp_path / "words").newest_first("wet"))
    frames = [{frame.tobytes() for frame in each.examples.frames} for each in (first, versions[0])]
    assert len(versions) == 2 and frames[0] <= frames[1]


@pytest.mark.parametrize("name", ["index.html", "answers.csv"])
def test_a_report_leaves_a_users_folder_alone(anas, tmp_path, name):
    workdir = shutil.copytree(anas, tmp_path / "run")
    (workdir / "report").mkdir()
    (workdir / "report" / name).write_text("mine")
    with pytest.raises(PrescaError, match="not from `presca report`"):
        presca_jax.report(workdir)
    (workdir / "report" / name).unlink()
    assert presca_jax.report(workdir) == presca_jax.report(workdir)


@pytest.mark.slow
def test_those_who_relearn_hold_only_their_own_corrections(tmp_path):
    settings = GARDEN | {"prefer": "avoid wet", "vocabulary": tmp_path / "words", "relearn": True}
    taught = presca_jax.run(
        "teach", workdir=tmp_path / "run", agent={"baseline": False}, **settings
    )
    own = Vocabulary(taught.workdir).load("wet")
    corrected = own.examples._replace(is_correction=own.examples.is_correction | True)
    Vocabulary(tmp_path / "words").add(dataclasses.replace(own, examples=corrected))  # another's
    fixed = tmp_path / "fixed"
    presca_jax.run("correct", workdir=fixed, checkpoint=taught.workdir, step=0, max_questions=0)
    assert not Vocabulary(fixed / "world" / "borrowed").load("wet").examples.is_correction.any()
    assert len(read_answers(fixed)) == 1
