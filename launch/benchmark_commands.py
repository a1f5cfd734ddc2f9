"""Whole commands from the shell: with an empty compilation cache, and then with a full one."""

import tempfile
from pathlib import Path
from typing import Any

from launch.timing import time_command
from presca_jax.concepts.queries.answer_log import read_answers

COMMANDS = (
    "--help",
    "teach",
    "learn --env=minecraft --concept=in_storage_area",
    "learn --env=launch.suite.compiled:space_invaders --concept=alien_in_column",
    "teach --method=paper",
    "teach --method=paper --known=ladder_at_docker",
    "explain --map=maze:3 --step=20",
)


def measure() -> list[dict[str, Any]]:
    rows = []
    for command in COMMANDS:
        with tempfile.TemporaryDirectory() as folder:
            (first_s, peak_gb), (again_s, _) = (
                time_command(Path(folder, "cache"), *command.split(), f"--workdir={folder}/{turn}")
                for turn in range(2)
            )
            waits = [entry["learner_s"] for entry in read_answers(Path(folder, "0"))[1:]]
        figures = {"first_s": first_s, "cached_s": again_s, "peak_gb": peak_gb}
        figures["longest_wait_between_questions_s"] = max(waits, default=0)
        rows.append({"command": f"presca {command}", **figures})
    return rows
