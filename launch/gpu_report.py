"""Tests and times the accelerator path on this machine's GPU, and writes one table for the docs.

make gpu-report, or: python -m launch.gpu_report [--data=DATA] [--parts=kernels,mazes] [--once]

The most valuable parts come first. Each runs in a process of its own, which is stopped before
eight minutes are up and then resumed. Repeating the command does only what is left. On a CPU, the
jobs are small.
"""

import contextlib
import functools
import os
import re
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
        "tests/navigation/test_gpu_forms.py",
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
        for row in benchmark_gridworld.measure(with_all_peers=False)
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
_MACHINE = flags.DEFINE_string("machine", None, "Internal: the device, if it is known already.")
flags.register_validator(
    "parts", lambda names: set(names) <= set(PARTS), f"Choose among {', '.join(PARTS)}."
)


class Report:
    """A folder for each kind of device, so that a trial on a CPU does not stand in for a card."""

    def __init__(self) -> None:
        self.machine = _MACHINE.value or _ask_for_the_machine()
        self.folder = Path(_FOLDER.value, re.sub(r"[^\w.]+", "-", self.machine))

    def read(self, part: str) -> dict[str, Any]:
        path = self.folder / f"{part}.json"
        return files.read_json(path, _FORMAT) if path.exists() else {"seconds": 0.0}

    def update(self, part: str, **fields: Any) -> None:
        files.write_json(self.folder / f"{part}.json", _FORMAT, self.read(part) | fields)

    def table(self) -> str:
        rows = []
        for part in PARTS:
            state = self.read(part)
            lines = state.get("lines") or [Line(part, state.get("problem", "not run"))]
            for number, (work, figure, goal) in enumerate(lines):
                seconds = "" if number else round(state["seconds"])
                rows.append(
                    {"Work": work, "Figure": figure, "Goal": goal, "Whole part, s": seconds}
                )
        return f"Measured on: {self.machine}.\n\n{tables.markdown(rows)}\n"


def _ask_for_the_machine() -> str:
    """In a child, so that this process claims no memory on the card."""
    question = "from launch.gpu_report import describe_machine; print(describe_machine())"
    return subprocess.check_output([sys.executable, "-c", question], text=True).strip()


def describe_machine() -> str:
    device = jax.devices()[0]
    return f"{device.device_kind}, jax {jax.__version__}"


def _run_inside(report: Report, part: str) -> None:
    cache_compilations()
    # Tests that are stopped and begun again then find their programs compiled.
    os.environ["JAX_COMPILATION_CACHE_DIR"] = jax.config.values["jax_compilation_cache_dir"]
    report.update(part, lines=PARTS[part](report.folder / part, jax.default_backend() == "cpu"))


def _spell(report: Report, part: str) -> int | None:
    """The part's exit status, or `None` if its time ran out."""
    command = [sys.executable, "-m", "launch.gpu_report", *sys.argv[1:]]
    command += [f"--inside={part}", f"--machine={report.machine}"]
    print(f"== {part}", flush=True)
    report.update(part, problem="unfinished")
    began, process = time.monotonic(), subprocess.Popen(command, process_group=0)
    try:
        return process.wait(60 * _MINUTES.value)
    except subprocess.TimeoutExpired:
        return None
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        report.update(part, seconds=report.read(part)["seconds"] + time.monotonic() - began)


def main(_: Sequence[str]) -> None:
    # A part's own children, such as a sweep's workers, share the card with it.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    report = Report()
    if _INSIDE.value:
        _run_inside(report, _INSIDE.value)
        return
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the part is stopped too

    def left() -> list[str]:
        """Parts that failed before come last."""
        wanted = (p for p in PARTS if p in _PARTS.value and (_DATA.value or p != "buildings"))
        unfinished = (part for part in wanted if "lines" not in report.read(part))
        return sorted(unfinished, key=lambda part: report.read(part).get("problem") == "failed")

    if _DATA.value:
        os.environ["PRESCA_DATA"] = str(Path(_DATA.value).resolve())
    for part in left()[: 1 if _ONCE.value else None]:
        statuses = (_spell(report, part) for _ in range(1 if _ONCE.value else _MOST_SPELLS))
        if next((status for status in statuses if status is not None), None):
            report.update(part, problem="failed")
        files.write_text(report.folder / "report.md", report.table())
    print(f"{report.table()}\nThe table is in {report.folder / 'report.md'}.")
    if left():
        sys.exit(f"Not finished: {', '.join(left())}. Repeat the command to go on.")


if __name__ == "__main__":
    app.run(main)
