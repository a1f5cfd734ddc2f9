"""Going back a step on a page. What was made since is moved aside, never deleted."""

import itertools
from pathlib import Path
from typing import Literal

from presca_jax.runs.teaching.answers import EARLIER
from presca_jax.storage.files import write_text

Step = Literal["wish", "answers"]
_NOTE = ".going-back"
_AFTER_ANSWERS = (
    *("result.json", "concepts", "agents", "behaviour.npz", "behaviour.gif", "whys"),
    *("corrections", "corrections.jsonl", "rule.png", "questions.png", "doubts.png", "routes.png"),
    "region.png",
)
_MOVED = {"answers": _AFTER_ANSWERS, "wish": (*_AFTER_ANSWERS, "world", "choice.json")}
"""Whatever else lies in the workdir, such as a vocabulary, is not the run's to move."""


def go_back(workdir: Path, to: Step) -> None:
    """The answers stay, so nothing is asked twice."""
    number = next(n for n in itertools.count(1) if not (workdir / EARLIER / str(n)).exists())
    write_text(workdir / _NOTE, f"{to} {number}")
    finish_going_back(workdir)


def finish_going_back(workdir: Path) -> None:
    """A kill may have come between two of the moves."""
    if (note := workdir / _NOTE).exists():
        to, number = note.read_text().split()
        (aside := workdir / EARLIER / number).mkdir(parents=True, exist_ok=True)
        for name in _MOVED[to]:
            if (workdir / name).exists():
                (workdir / name).rename(aside / name)
        note.unlink()
