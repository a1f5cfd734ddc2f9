"""Kills a sweep, a teaching and a training at random moments, and compares each with a whole one.

python -m launch.kills [--kills=20] [--jobs=sweep,teach,train]

Each job is killed, resumed and killed again. When it finishes, it is compared and begun anew.
"""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags

from launch import tables
from launch.timing import start_command, time_command

_KILLS = flags.DEFINE_integer("kills", 20, "For each job.")
_JOBS = flags.DEFINE_list("jobs", "sweep,teach,train", "Which to kill.")
_TEACH = 'command = "teach"\nunseen_maps = 0\nmaps = 3\n'
_TRAIN = """command = "train"
checkpoint_every = 20
data.episodes = 3
network = {width = 32, height = 8, joint_blocks = [8]}
recipe = {steps = 300, batch = 4}
"""
JOBS = {
    "sweep": (f"{_TEACH}seeds = 10\n", "results.csv"),
    "teach": (_TEACH, "result.json"),
    "train": (_TRAIN, "result.json"),
}


def _finished_runs(workdir: Path) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in workdir.glob("runs/*/result.json")}


def _survive(command: str, folder: Path, random: np.random.Generator) -> dict[str, Any]:
    text, outcome = JOBS[command]
    cache, config = Path(os.environ.get("JAX_COMPILATION_CACHE_DIR", folder)), folder / "job.toml"
    config.write_text(text)
    words = (command, f"--config={config}")
    time_command(cache, *words, f"--workdir={folder}/compiling")  # else most kills come too late
    whole_s, _ = time_command(cache, *words, f"--workdir={folder}/whole")
    kills = ends = same = repeated = 0
    while kills < _KILLS.value or (folder / str(ends)).exists():
        workdir = folder / str(ends)
        before, process = (
            _finished_runs(workdir),
            start_command(cache, *words, f"--workdir={workdir}"),
        )
        try:
            if process.wait(random.uniform(0.1, 1) * whole_s if kills < _KILLS.value else None):
                raise SystemExit(f"A resumed {command} failed.")
            same += (workdir / outcome).read_bytes() == (folder / "whole" / outcome).read_bytes()
            ends += 1
        except subprocess.TimeoutExpired:
            # Every other time only the parent dies, and its workers must notice.
            (os.kill if kills % 2 else os.killpg)(process.pid, signal.SIGKILL)
            process.wait()
            kills += 1
        repeated += len(before.items() - _finished_runs(workdir).items())
    return {
        "Job": command,
        "Kills": kills,
        "Same result": f"{same} of {ends}",
        "Repeated": repeated,
    }


def main(_: Sequence[str]) -> None:
    rows, random = [], np.random.default_rng(0)
    for command in _JOBS.value:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(_survive(command, Path(folder), random))
        print(rows[-1], file=sys.stderr, flush=True)
    print(tables.markdown(rows))


if __name__ == "__main__":
    app.run(main)
