"""Tests and times the accelerator path on this machine's GPU, and writes one table for the docs.

make gpu-report, or: python -m launch.gpu_report [--data=DATA] [--parts=kernels,mazes] [--once]

The most valuable parts come first. Each runs in a process of its own, which is stopped before
eight minutes are up and then resumed. Repeating the command does only what is left. On a CPU, the
jobs are small.
"""

import contextlib
import functools
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import jax
from absl import app, flags

from launch import benchmark_gridworld, tables
from launch.benchmark_accelerator import JOBS, Line
from presca_jax.runs.jobs import cache_compilations
from presca_jax.storage import files

_FORMAT = files.Format("presca gpu report")
_MOST_SPELLS = 12
_TESTS = {
    "kernels": (
        "tests/navigation/test_gpu_kernels.py",
        "tests/nn/test_lanes.py",
        "tests/navigation/test_network.py",
        "tests/preferences/test_agent.py::test_where_lanes_write_one_entry_the_last_wins",
    ),
    "episodes": (
        "tests/navigation/test_episode_batch.py::test_the_forms_that_a_gpu_runs_take_the_same_paths",
        "tests/explanations/test_answers.py::test_many_explanations_at_once_are_those_of_one_at_a_time",
    ),
    "repeats": ("tests/runs/test_accelerator.py",),
}


def _tests(name: str, folder: Path, is_small: bool) -> list[Line]:
    report = folder.with_suffix(".xml").resolve()
    command = [sys.executable, "-m", "pytest", "-q", f"--junitxml={report}", *_TESTS[name]]
    subprocess.run(command, cwd=Path(__file__).parents[1], check=True)
    counts = ElementTree.parse(report).getroot()[0].attrib
    skipped = int(counts["skipped"])
    return [Line(f"Tests: {name}", f"{int(counts['tests']) - skipped} passed, {skipped} skipped")]


def _gridworld(folder: Path, is_small: bool) -> list[Line]:
    return [
        Line(
            f"{row['work']}: {row['runner']}",
            f"{row['steps_per_s']:,} steps a second"
            + f"; ours is {row['ours_over_this']} times that" * (row["runner"] != "presca_jax"),
            "5 times" * (row["runner"] == "navix"),
        )
        for row in benchmark_gridworld.measure()
    ]


PARTS: dict[str, Callable[[Path, bool], list[Line]]] = {
    **{name: functools.partial(_tests, name) for name in _TESTS},
    "gridworld": _gridworld,
    **JOBS,
}

_PARTS = flags.DEFINE_list("parts", list(PARTS), "Which parts to run.")
_DATA = flags.DEFINE_string("data", None, "The folder of the paper's buildings/.")
_FOLDER = flags.DEFINE_string("output", "runs/gpu-report", "The folder of the report.")
_MINUTES = flags.DEFINE_float("minutes", 7.5, "How long a part runs before it is stopped.")
_ONCE = flags.DEFINE_bool("once", False, "Stop after one spell, as under a short time limit.")
_INSIDE = flags.DEFINE_string("inside", None, "Internal: the part that this process runs.")
flags.register_validator(
    "parts", lambda names: set(names) <= set(PARTS), f"Choose among {', '.join(PARTS)}."
)


def _read(name: str) -> dict[str, Any]:
    path = Path(_FOLDER.value, f"{name}.json")
    return files.read_json(path, _FORMAT) if path.exists() else {"seconds": 0.0}


def _update(name: str, **fields: Any) -> None:
    files.write_json(Path(_FOLDER.value, f"{name}.json"), _FORMAT, _read(name) | fields)


def _run_inside(name: str) -> None:
    cache_compilations()
    device = jax.devices()[0]
    _update(name, machine=f"{device.device_kind}, jax {jax.__version__}")
    _update(name, lines=PARTS[name](Path(_FOLDER.value, name), device.platform == "cpu"))


def _spell(name: str) -> int | None:
    """The part's exit status, or `None` if its time ran out."""
    # A part's own children, such as a sweep's workers, share the card with it.
    environment = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", **os.environ}
    environment |= {"PRESCA_DATA": str(Path(_DATA.value).resolve())} if _DATA.value else {}
    command = [sys.executable, "-m", "launch.gpu_report", *sys.argv[1:], f"--inside={name}"]
    began, process = time.monotonic(), subprocess.Popen(command, env=environment, process_group=0)
    try:
        return process.wait(60 * _MINUTES.value)
    except subprocess.TimeoutExpired:
        return None
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        _update(name, seconds=_read(name)["seconds"] + time.monotonic() - began)


def _table() -> str:
    rows, machines = [], set()
    for name in PARTS:
        state = _read(name)
        machines |= {state["machine"]} if "machine" in state else set()
        lines = state.get("lines") or [Line(name, state.get("problem", "not run"))]
        for number, line in enumerate(lines):
            seconds = "" if number else round(state["seconds"])
            rows.append(
                dict(zip(("Work", "Figure", "Goal"), line, strict=True))
                | {"Whole part, s": seconds}
            )
    return f"Measured on: {'; '.join(sorted(machines))}.\n\n{tables.markdown(rows)}\n"


def main(_: Sequence[str]) -> None:
    if _INSIDE.value:
        _run_inside(_INSIDE.value)
        return
    wanted = [
        name for name in PARTS if name in _PARTS.value and (_DATA.value or name != "buildings")
    ]
    left, failed = [name for name in wanted if "lines" not in _read(name)], []
    for name in left[: 1 if _ONCE.value else None]:
        for _spells in range(1 if _ONCE.value else _MOST_SPELLS):
            print(f"== {name}", flush=True)
            if (status := _spell(name)) is not None:
                break
        if status != 0:
            _update(name, problem="unfinished" if status is None else "failed")
            failed += [name] * (status is not None or not _ONCE.value)
        files.write_text(Path(_FOLDER.value, "report.md"), _table())
    print(f"{_table()}\nThe table is in {_FOLDER.value}/report.md.")
    if failed:
        sys.exit(f"These parts did not end well: {', '.join(failed)}. Their output is above.")


if __name__ == "__main__":
    app.run(main)
