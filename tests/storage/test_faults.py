"""File systems that fail for a moment, fill up or refuse, and processes that are killed."""

import errno
import logging
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import presca_jax
from presca_jax import PrescaError
from presca_jax.cli.main import main
from presca_jax.storage import cache, checkpoints, files

FORM = files.Format("thing", cure="Make it again.")
STORED = Path(__file__).parents[1] / "stored"


def failing(code):
    def fail(*_, **__):
        raise OSError(code, os.strerror(code))

    return fail


@pytest.fixture
def training(tmp_path):
    folder = shutil.copytree(STORED / "train", tmp_path / "train")
    (folder / "result.json").unlink()
    return folder


def resume(folder):
    return presca_jax.run("train", workdir=folder, config=folder / "config.toml")


def test_a_stale_handle_costs_no_checkpoint(training, monkeypatch):
    before = files.digest_path(training / "checkpoints")
    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "_load", failing(errno.ESTALE))
        patch.setattr(checkpoints, "digest_path", failing(errno.ESTALE))
        with pytest.raises(PrescaError, match=r"Stale file handle\. Nothing was changed"):
            resume(training)
    assert files.digest_path(training / "checkpoints") == before
    assert resume(training).result["steps"] == 4


def test_a_damaged_state_is_set_aside_and_never_deleted(training):
    good = training / "checkpoints" / "step-000000004"
    bad = shutil.copytree(good, good.with_name("step-000000008"))
    shutil.rmtree(bad / "arrays" / "state")
    assert resume(training).result["steps"] == 4
    assert len(list(good.parent.glob("damaged-*-step-000000008/checkpoint.json"))) == 1

    (training / "result.json").unlink()
    (good / "checkpoint.json").write_text("{")
    with pytest.raises(PrescaError, match=r"Every training state .* is damaged"):
        resume(training)
    assert (good / "arrays").is_dir()


def test_damage_gets_its_cure_and_no_traceback(tmp_path, caplog):
    checkpoints.save_tree(tmp_path / "saved", FORM, {"w": np.arange(6.0)}, {})
    for data in (tmp_path / "saved" / "arrays").rglob("d/*"):
        data.write_bytes(b"x")
    with pytest.raises(PrescaError, match=r"damaged .* Make it again\.$"):
        checkpoints.load_arrays(tmp_path / "saved", FORM)
    logging.getLogger("absl").error("the user's own")
    assert [r.message for r in caplog.records if r.levelno > logging.INFO] == ["the user's own"]


def test_a_full_disk_names_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", failing(errno.ENOSPC))
    with pytest.raises(SystemExit, match=rf"{tmp_path}/run\.json: No space left"):
        main(["map", "--map=maze:3", f"--workdir={tmp_path}"])


def test_a_read_only_vocabulary_is_refused_before_any_question(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", failing(errno.EROFS))  # root ignores modes
    with pytest.raises(PrescaError, match=r"Cannot write to the vocabulary .*words: Read-only"):
        presca_jax.run("teach", workdir=tmp_path / "run", vocabulary=tmp_path / "words")
    assert not (tmp_path / "run" / "answers.jsonl").exists()


def test_the_next_run_removes_what_a_kill_left(tmp_path):
    files.scratch_beside(tmp_path / "a.npz").write_text("half")
    files.scratch_beside(tmp_path / "step-1").mkdir()
    (tmp_path / ".notes").write_text("a user's")
    presca_jax.run("map", map="maze:3", workdir=tmp_path)
    assert {path.name for path in tmp_path.glob(".*")} - {".lock"} == {".notes"}


def test_the_cache_keeps_its_latest_programs_and_no_pickle(tmp_path):
    for age in range(5):
        (path := tmp_path / f"{age}-cache").write_bytes(bytes(100))
        os.utime(path, (1000 - age, 1000 - age))
    (tmp_path / "traced").mkdir()
    (tmp_path / "notes").write_bytes(bytes(1000))
    cache.trim(tmp_path, max_bytes=250)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["0-cache", "1-cache", "notes"]


def test_only_sweeps_need_the_modules_of_unix(tmp_path):
    script = """
import pkgutil, importlib, sys
sys.modules["resource"] = None
import presca_jax
for module in pkgutil.walk_packages(presca_jax.__path__, "presca_jax."):
    if not any(part in module.name for part in ("__main__", "adapters.", "slurm", "ros.")):
        importlib.import_module(module.name)
presca_jax.run("map", map="maze:3", workdir=sys.argv[1])
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    assert (tmp_path / "result.json").exists()
