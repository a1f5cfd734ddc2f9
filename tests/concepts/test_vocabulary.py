"""A vocabulary shares its folder with users' files, and with runs."""

import dataclasses
import shutil
from pathlib import Path

import jax
import pytest

import presca_jax
from presca_jax.cli.main import main
from presca_jax.concepts import Vocabulary
from presca_jax.storage.files import digest_path

STORED = Path(__file__).parents[1] / "stored" / "vocabulary"
NAME = "facing_reed"


@pytest.fixture
def concept():
    return Vocabulary(STORED).load(NAME)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_remove_deletes_only_what_was_stored(tmp_path, concept):
    theirs = [
        "a.jpg",
        "v1/b.jpg",
        "v3/checkpoint.json",
        "v3/arrays/_CHECKPOINT_METADATA",
        f".{'0' * 32}.jpg",
    ]
    for name in theirs:
        (tmp_path / NAME / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / NAME / name).write_text(name)
    words = Vocabulary(tmp_path)
    assert words.names() == []
    assert [words.add(dataclasses.replace(concept, notes={"n": n})) for n in (1, 2)] == [2, 4]
    (tmp_path / NAME / "v2" / "notes.txt").write_text("v2/notes.txt")
    (tmp_path / NAME / "v4" / "checkpoint.json").unlink()

    main(["vocabulary", "remove", NAME, f"--vocabulary={tmp_path}"])
    assert words.names() == []
    kept = {tmp_path / NAME / name: name.encode() for name in (*theirs, "v2/notes.txt")}
    assert contents(tmp_path / NAME) == kept


def test_remove_drops_a_link_and_not_what_it_leads_to(tmp_path, concept):
    Vocabulary(tmp_path / "theirs").add(concept)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / NAME).symlink_to(tmp_path / "theirs" / NAME)
    Vocabulary(tmp_path / "mine").remove(NAME)
    assert [Vocabulary(tmp_path / each).names() for each in ("mine", "theirs")] == [[], [NAME]]


def test_remove_leaves_a_workdir_of_the_concepts_name(tmp_path, concept):
    presca_jax.run("causes", pddl="minecraft.pddl", workdir=tmp_path / NAME)
    before = contents(tmp_path / NAME)
    words = Vocabulary(tmp_path)
    words.add(concept)
    words.add(dataclasses.replace(concept, name="other"))
    words.remove(NAME)
    words.remove("other")
    assert contents(tmp_path / NAME) == before and not (tmp_path / "other").exists()


def test_a_workdir_is_a_vocabulary_and_its_run_keeps_its_own_version(tmp_path, concept, capsys):
    (tmp_path / "run.json").write_text("{}")
    Vocabulary(tmp_path / "concepts").add(concept)
    main(["vocabulary", f"--vocabulary={tmp_path}"])
    assert NAME in capsys.readouterr().out
    assert Vocabulary(tmp_path).digest(NAME) == digest_path(tmp_path / "concepts" / NAME)
    assert Vocabulary(tmp_path).add(concept) == 1
    assert Vocabulary(tmp_path).add(dataclasses.replace(concept, notes={})) == 2
    assert [each.version for each in Vocabulary(tmp_path).newest_first(NAME)] == [2, 1]
    assert Vocabulary(tmp_path / "concepts").versions(NAME) == [1]


@pytest.mark.slow
def test_one_folder_as_workdir_and_vocabulary(tmp_path):
    settings = {"concept": "wet", "env": "tests.support.garden:Garden", "max_questions": 4}
    first = presca_jax.run("learn", workdir=tmp_path, vocabulary=tmp_path, **settings)
    assert Vocabulary(tmp_path).versions("wet") == [1]
    assert presca_jax.run("learn", workdir=tmp_path, vocabulary=tmp_path, **settings) == first


def test_another_classifier_on_the_same_examples_is_a_new_version(tmp_path, concept):
    words = Vocabulary(shutil.copytree(STORED, tmp_path / "words"))
    assert words.add(concept) == 1
    assert words.add(dataclasses.replace(concept, notes={})) == 2
    other = jax.tree.map(lambda leaf: leaf * 0, concept.classifier)
    assert words.add(dataclasses.replace(concept, notes={}, classifier=other)) == 3
    assert words.add(words.load(NAME)) == 3
