import csv
import json

import jax.numpy as jnp
import numpy as np
import pytest

from presca_jax import PrescaError
from presca_jax.storage import checkpoints, files, journal

FORM = files.Format("thing", 2)


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    path = tmp_path / "a.txt"
    files.write_text(path, "old")
    with pytest.raises(RuntimeError), files.replacing(path) as scratch:
        scratch.write_text("half")
        raise RuntimeError
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps({"format": "thing", "format_version": 3}), "Upgrade"),
        (json.dumps({"format": "other", "format_version": 1}), "not a thing"),
        ('{"format": "th', "damaged"),
        ("[]", "damaged"),
    ],
)
def test_foreign_newer_and_damaged_files_are_refused(tmp_path, content, message):
    (tmp_path / "a.json").write_text(content)
    with pytest.raises(PrescaError, match=message):
        files.read_json(tmp_path / "a.json", FORM)


def test_a_truncated_npz_is_called_damaged(tmp_path):
    path = tmp_path / "a.npz"
    files.write_npz(path, FORM, {"x": np.arange(100)})
    assert files.read_npz(path, FORM)["x"].sum() == 4950
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(PrescaError, match="damaged"):
        files.read_npz(path, FORM)


def test_csv_keeps_formulas_as_text_and_numbers_as_numbers(tmp_path):
    files.write_csv(tmp_path / "a.csv", [{"a": "=1+1", "b": "-2.5", "c": "@x"}], "abc")
    with (tmp_path / "a.csv").open() as file:
        assert list(csv.reader(file))[1] == ["'=1+1", "-2.5", "'@x"]


def test_a_journal_survives_a_writer_killed_in_mid_line(tmp_path):
    path = tmp_path / "log.jsonl"
    journal.append(path, FORM, {"n": 1})
    path.write_bytes(path.read_bytes() + b'{"n": 2')
    assert journal.read(path, FORM) == [{"n": 1}]
    journal.append(path, FORM, {"n": 3})
    assert journal.read(path, FORM) == [{"n": 1}, {"n": 3}]


def test_checkpoints_round_trip_and_refuse_other_shapes_and_damage(tmp_path):
    path, tree = tmp_path / "saved", {"layer": {"w": jnp.arange(6.0).reshape(2, 3)}}
    checkpoints.save_tree(path, FORM, tree, {"note": 1})
    assert np.array_equal(checkpoints.load_tree(path, FORM, tree)["layer"]["w"], tree["layer"]["w"])
    with pytest.raises(PrescaError, match="does not fit"):
        checkpoints.load_tree(path, FORM, {"layer": {"w": jnp.zeros((3, 2))}})
    for data in (path / "arrays").rglob("d/*"):
        data.write_bytes(b"x")
    with pytest.raises(PrescaError, match="damaged"):
        checkpoints.load_tree(path, FORM, tree)
