"""The journals of an evaluation: a line for each episode, as soon as its planners have run it."""

import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jax

from presca_jax.storage import files, journal

Entry = dict[str, Any]

EPISODES = files.Format(
    "navigation episodes",
    cure="Mend that line, or delete it and all after it: only those episodes are run again.",
)
_FINISHED, _BEGUN = "episodes", "begun"


class OutcomeLog:
    """A batch runs one planner after another, so episodes that are only begun are kept too."""

    def __init__(self, workdir: Path, planners: int) -> None:
        self._workdir, self._planners, self._lock = workdir, planners, threading.Lock()
        self.finished = {entry["row"] for entry in read_outcomes(workdir)}
        by_progress = sorted(_read(workdir, _BEGUN), key=lambda entry: len(entry["paths"]))
        self.begun = {entry["row"]: entry for entry in by_progress}

    def write(self, entries: Iterable[Entry]) -> int:
        """Returns how many of them are finished."""
        lines: dict[str, list[Entry]] = {_FINISHED: [], _BEGUN: []}
        for entry in entries:
            is_over = "error" in entry or len(entry["paths"]) == self._planners
            lines[_FINISHED if is_over else _BEGUN].append(entry)
        with self._lock:
            for kind in filter(lines.get, lines):
                path = self._workdir / f"{kind}-{jax.process_index()}.jsonl"
                journal.append(path, EPISODES, *lines[kind])
        return len(lines[_FINISHED])


def read_outcomes(workdir: Path) -> list[Entry]:
    """The episodes that any process has finished, in the order of their list."""
    return sorted(_read(workdir, _FINISHED), key=lambda entry: entry["row"])


def forget(workdir: Path, *, finished_too: bool) -> None:
    for kind in (_BEGUN, _FINISHED)[: 1 + finished_too]:
        for path in workdir.glob(f"{kind}-*.jsonl"):
            path.unlink()


def _read(workdir: Path, kind: str) -> list[Entry]:
    return [e for path in workdir.glob(f"{kind}-*.jsonl") for e in journal.read(path, EPISODES)]
