"""Training and evaluation in one process, on four devices, in two processes, and vmapped."""

import csv
import os
import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest

import presca_jax
from presca_jax import PrescaError
from presca_jax.runs.config import flatten
from presca_jax.runs.workdir import read_result

TINY = {
    "data": {"episodes": 2},
    "network": {"width": 16, "height": 8, "joint_blocks": [4], "map_side": 0},
    "recipe": {"steps": 4, "batch": 4},
    "properties": "all",
    "checkpoint_every": 2,
}
SCORING = {"count": 5, "planners": ["optimistic"]}
pytestmark = pytest.mark.slow


def start(command, workdir, settings, *flags, devices=1):
    flags += tuple(f"--set={field}={value}" for field, value in flatten(settings).items())
    return subprocess.Popen(
        [sys.executable, "-m", "presca_jax", command, f"--workdir={workdir}", *flags],
        env=os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices)},
    )


def in_two_processes(command, workdir, settings, devices):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        flags = (f"--coordinator=127.0.0.1:{probe.getsockname()[1]}", "--processes=2")
    processes = [
        start(command, workdir, settings, *flags, f"--process={n}", devices=devices) for n in (0, 1)
    ]
    assert [process.wait() for process in processes] == [0, 0]


def losses(workdir):
    return [point["loss"] for point in read_result(workdir)["curve"]]


def rewound(source, copy):
    """The workdir as it was when step 2 had been saved."""
    later = shutil.ignore_patterns("result.json", "weights.npz", "step-000000004")
    return shutil.copytree(source, copy, ignore=later)


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return presca_jax.run("train", workdir=tmp_path_factory.mktemp("alone"), **TINY).workdir


def test_a_run_moves_between_one_device_and_two_processes_of_two(alone, tmp_path):
    shared = rewound(alone, tmp_path / "shared")
    in_two_processes("train", shared, TINY, devices=2)
    np.testing.assert_allclose(losses(shared), losses(alone), rtol=1e-3)
    for finishing in ("result.json", "weights.npz"):
        (shared / finishing).unlink()
    assert presca_jax.run("train", workdir=shared, **TINY).result["steps"] == 4


def test_evaluation_is_the_same_however_it_is_shared(tmp_path):
    presca_jax.run("evaluate", workdir=tmp_path / "alone", **SCORING)
    presca_jax.run("evaluate", workdir=tmp_path / "lanes", lanes=2, **SCORING)
    in_two_processes("evaluate", tmp_path / "shared", SCORING, devices=2)
    assert len(list(tmp_path.glob("shared/episodes-*.jsonl"))) == 2
    assert len({path.read_text() for path in tmp_path.glob("*/episodes.csv")}) == 1


def test_a_run_does_not_depend_on_its_batch_and_a_sweep_is_scored_whole(alone, tmp_path):
    grid = {"recipe.learning_rate": [4e-3, 1e30]}
    run = presca_jax.run(
        "sweep", workdir=tmp_path / "s", command="train", grid=grid, batch=2, **TINY
    )
    good, bad = csv.DictReader((run.workdir / "results.csv").read_text().splitlines())
    np.testing.assert_allclose(losses(run.workdir / good["workdir"]), losses(alone), rtol=1e-3)
    assert "NaN" in bad["error"]
    assert (run.workdir / "logs" / "worker-0.log").read_text().count("Starting") == 1

    scored = presca_jax.run(
        "evaluate", workdir=tmp_path / "e", checkpoint=run.workdir, step="all", workers=1, **SCORING
    )
    rows = list(csv.DictReader((scored.workdir / "results.csv").read_text().splitlines()))
    assert [row["result.step"] for row in rows] == ["0", "2", "4", ""]
    assert [row["recipe.learning_rate"] for row in rows] == ["0.004"] * 3 + ["1e+30"]
    assert rows[-1]["status"] == "failed"


def test_the_best_step_has_the_least_validation_loss(alone, tmp_path):
    saved = [point for point in read_result(alone)["curve"] if "validation_loss" in point]
    best = presca_jax.run("evaluate", workdir=tmp_path, checkpoint=alone, step="best", **SCORING)
    assert best.result["step"] == min(saved, key=lambda point: point["validation_loss"])["step"]
    with pytest.raises(PrescaError, match=r"no checkpoint at step 3\. It has: 0, 2, 4"):
        presca_jax.run("evaluate", workdir=tmp_path / "x", checkpoint=alone, step=3)
