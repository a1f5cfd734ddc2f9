"""After a user edits what a run depends on, the same command never returns the old result."""

import dataclasses
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import presca_jax
from presca_jax import PrescaError, user_code
from presca_jax.concepts import Vocabulary
from presca_jax.runs.config import build
from presca_jax.runs.jobs import find_job
from presca_jax.runs.sweeps.plan import make_plan
from presca_jax.runs.sweeps.spec import read_spec
from presca_jax.runs.teaching import findings, learn, teach
from presca_jax.runs.workdir import RUN, execute
from presca_jax.storage.files import read_json, write_json

STORED = Path(__file__).parents[1] / "stored" / "vocabulary"

ENVIRONMENT = """
from pathlib import Path
from tests.support.garden import Garden
import {helper}

class Mine(Garden):
    def concepts(self, state):
        names = ({helper}.NAME, Path("name.txt").read_text(), "in_the_module")
        return super().concepts(state) | dict.fromkeys(names, state["wet"])
"""


@pytest.fixture(autouse=True)
def in_a_users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])


@pytest.mark.parametrize("edited", ["module", "helper", "data"])
@pytest.mark.slow
def test_an_environment_its_imports_and_its_data(edited):
    files = {"module": f"mine_{edited}.py", "helper": f"help_{edited}.py", "data": "name.txt"}
    Path(files["module"]).write_text(ENVIRONMENT.format(helper=f"help_{edited}"))
    Path(files["helper"]).write_text("NAME = 'in_the_helper'")
    Path(files["data"]).write_text("in_the_data")
    env = f"mine_{edited}:Mine"
    first = presca_jax.run("check", env=env)
    assert presca_jax.run("check", env=env).workdir == first.workdir

    path = Path(files[edited])
    path.write_text(path.read_text().replace(f"in_the_{edited}", "changed"))
    assert "changed" in presca_jax.run("check", env=env).summary


@pytest.mark.slow
def test_a_teaching_is_tied_to_its_environments_code():
    source = Path(__file__).parents[1] / "support" / "garden.py"
    Path("plot.py").write_text(source.read_text())
    settings = {"env": "plot:Garden", "prefer": "avoid wet", "known": "wet"}
    first = presca_jax.run("teach", **settings)
    assert first.result["goal_achieved"] == 1

    Path("plot.py").write_text(source.read_text().replace("== GATE)", "== GATE + 99)"))
    with pytest.raises(PrescaError, match="content of plot has changed"):
        presca_jax.run("teach", workdir=first.workdir, **settings)
    assert presca_jax.run("teach", **settings).result["goal_achieved"] == 0


def test_a_map_that_an_episode_list_names():
    def cost_m():
        run = presca_jax.run("evaluate", episodes="list.csv", planners=["optimistic"])
        return run.result["planners"]["optimistic"]["mean_cost_m"]

    Path("list.csv").write_text("map,start_row,start_col,goal_row,goal_col\nm.npz,20,20,20,150\n")
    walls = np.zeros((140, 180), bool)
    np.savez("m.npz", occ_grid=walls, resolution=0.1)
    straight = cost_m()
    walls[:100, 80] = True
    np.savez("m.npz", occ_grid=walls, resolution=0.1)
    assert cost_m() > straight + 5


def rerun(command, run=lambda config, workdir: {}, workdir=None, **settings):
    """Where a command would run, with `run` in place of its work."""
    job = dataclasses.replace(find_job(command, settings), run=run)
    return execute(job, build(job.config, settings), workdir)[0]


def edit(path, at=-1):
    """One byte, with the size and the time of change kept."""
    content, status = bytearray(Path(path).read_bytes()), Path(path).stat()
    content[at] ^= 1
    Path(path).write_bytes(content)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def check_is_followed(path, command, **settings):
    first = rerun(command, **settings)
    assert rerun(command, **settings) == first
    edit(path)
    with pytest.raises(PrescaError, match="has changed"):
        rerun(command, workdir=first, **settings)
    assert first != rerun(command, **settings) == rerun(command, **settings)


@pytest.mark.parametrize(
    "naming",
    [
        'open("data/labels/a.json")',
        'Path(__file__).parent / "data" / "labels" / "a.json"',
        'os.path.join("data", "labels", name)',
        'f"data/labels/{name}.json"',
        'glob.glob("data/labels/*.json")',
        'os.environ["LABELS"]',
    ],
)
@pytest.mark.parametrize("command", ["teach", "learn"])
def test_a_teachers_data(naming, command, monkeypatch):
    monkeypatch.setenv("LABELS", "data/labels/a.json")
    Path("data/labels").mkdir(parents=True)
    Path("data/labels/a.json").write_text("[0]")
    Path("asked.py").write_text(f"def make():\n    return {naming}")
    settings = {"concept": "wet", "env": "cats"} if command == "learn" else {}
    check_is_followed("data/labels/a.json", command, teacher="asked:make", **settings)


def test_what_a_teacher_writes_is_no_input():
    def run(config, workdir):
        Path("calls.txt").write_text(str(workdir))
        return {}

    Path("counting.py").write_text('def make():\n    return open("calls.txt", "a")')
    first = rerun("teach", run, teacher="counting:make")
    rerun("teach", run, teacher="counting:make", seed=1)
    assert rerun("teach", run, teacher="counting:make") == first


def test_data_that_is_read_on_import_is_read_again():
    Path("eager.py").write_text('from pathlib import Path\nTEXT = Path("t.txt").read_text()')
    for text in ("a", "bb"):
        Path("t.txt").write_text(text)
        assert user_code.load("eager:TEXT") == text


@pytest.mark.parametrize(
    "naming", ['gymnasium.make("worlds:Maze-v0")', 'importlib.import_module("worlds")']
)
def test_a_module_that_is_named_in_a_string(naming):
    Path("outer.py").write_text(f"def make():\n    return {naming}")
    Path("worlds.py").write_text('register("Maze-v0", entry_point="mazes:Maze")')
    Path("mazes.py").write_text("SIZE = 2")
    check_is_followed("mazes.py", "teach", env="outer:make")


@pytest.mark.parametrize("command", ["learn", "detect", "distil"])
@pytest.mark.parametrize("edited", ["frames/4096.png", "backbone/config.json"])
@pytest.mark.slow
def test_one_of_many_frames_and_a_backbone(command, edited):
    for name in (
        *(f"frames/{n}.png" for n in range(4097 * ("frames" in edited))),
        "frames/a.png",
        edited,
    ):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(b"12")
    settings = {"concept": "grass", "frames": "frames", "backbone": "backbone"}
    check_is_followed(edited, command, vocabulary=str(STORED), **settings)


def test_a_record_that_follows_fewer_files_is_still_current():
    Path("asking.py").write_text('def make():\n    return open("a.json"), "helping:Id"')
    Path("a.json").write_text("[]")
    Path("helping.py").touch()
    first = rerun("teach", teacher="asking:make")
    record = read_json(first / "run.json", RUN)
    del record["data"], record["code"]["helping"]
    write_json(first / "run.json", RUN, record)
    assert rerun("teach", teacher="asking:make") == first


@pytest.fixture
def stored(monkeypatch):
    """Runs of `teach` and `learn` only store a version. Gives a function that makes one."""
    concept = Vocabulary(STORED).load("facing_reed")

    def version(mark):
        return dataclasses.replace(concept, name="wet", notes={"mark": mark})

    def work(config, workdir, person):
        findings.store(version(str(workdir)), workdir, config.vocabulary)
        return {"concept": "wet", "concepts": {"wet": {"source": "taught"}}}

    monkeypatch.setattr(teach, "teach", work)
    monkeypatch.setattr(learn, "learn", work)
    return version


@pytest.mark.parametrize("settings", [{}, {"concept": "wet", "env": "cats"}])
def test_a_vocabulary_that_others_changed(stored, settings):
    def again(workdir=None, **more):
        job = learn.JOB if settings else teach.JOB
        return execute(job, build(job.config, settings | more | {"vocabulary": "w"}), workdir)[0]

    words, first = Vocabulary("w"), again()
    words.add(dataclasses.replace(stored(0), name="unrelated"))
    assert again() == again(first) == first
    words.add(stored(1))
    with pytest.raises(PrescaError, match="wet has changed in the vocabulary"):
        again(first)
    second, afresh = again(), again(relearn=True)
    words.add(stored(2))
    assert second != first and again(relearn=True) == afresh
    shutil.rmtree("w")
    assert again() not in (first, second) and words.names() == ["wet"]


def test_a_sweeps_own_runs_do_not_change_its_vocabulary(stored):
    def names():
        spec = read_spec({"command": "teach", "vocabulary": "w", "grid.seed": [0, 1]})
        return [run.name for run in make_plan(spec, "sweep").runs]

    first = names()
    for seed, name in enumerate(first):
        config = build(teach.JOB.config, {"vocabulary": "w", "seed": seed})
        execute(teach.JOB, config, f"sweep/runs/{name}")
    assert names() == first
    Vocabulary("w").add(stored(0))
    assert not {*names()} & {*first}


def test_the_list_of_the_masks_classes():
    for name in ("frames/a.png", "masks/a.png", "labelmap.txt"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(b"12")
    check_is_followed("labelmap.txt", "learn", concept="grass", frames="frames", masks="masks")
