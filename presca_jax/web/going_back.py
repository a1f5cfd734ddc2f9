"""Going back a step on the teaching page. What was made since is moved aside, never deleted."""

import itertools
from pathlib import Path
from typing import Literal

from presca_jax.storage.files import write_text

Step = Literal["wish", "answers"]
EARLIER = "earlier"
_NOTE = ".going-back"
_OF_THE_RUN = {"run.json", "config.toml", "answers.jsonl", "questions", EARLIER}
_KEPT = {"wish": _OF_THE_RUN, "answers": _OF_THE_RUN | {"choice.json", "world"}}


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
        for path in list(workdir.iterdir()):
            if path.name not in _KEPT[to] and not path.name.startswith("."):
                path.rename(aside / path.name)
        note.unlink()
