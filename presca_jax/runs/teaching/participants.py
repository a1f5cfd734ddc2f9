"""Who takes part in a study: a label for each, a condition, and settings of their own."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from presca_jax.errors import PrescaError
from presca_jax.runs.config import Typed
from presca_jax.runs.workdir import name_for
from presca_jax.storage import spreadsheets
from presca_jax.storage.files import read_text

MAX_PARTICIPANTS = 500


class Participant(NamedTuple):
    label: str
    condition: str
    settings: dict[str, Any]

    @property
    def folder(self) -> str:
        """Safe in a path and in a link, and the same wherever their row stands."""
        return name_for(re.sub(r"[^A-Za-z0-9]+", "", self.label)[:24] or "p", self.label)


def read_participants(source: str) -> list[Participant]:
    """A number, or a CSV whose columns beside `participant` and `condition` are config fields."""
    if source.strip().isdecimal():
        count = min(int(source), MAX_PARTICIPANTS + 1)
        people = [Participant(f"P{number + 1:02}", "", {}) for number in range(count)]
    else:
        people = _table(Path(source))
    if not 1 <= len(people) <= MAX_PARTICIPANTS:
        raise PrescaError(f"A study takes 1 to {MAX_PARTICIPANTS} participants.")
    labels = [each.label for each in people]
    if repeated := [label for label in labels if labels.count(label) > 1]:
        raise PrescaError(f"{source} lists the participant {repeated[0]!r} more than once.")
    return people


def _table(path: Path) -> list[Participant]:
    names, rows = spreadsheets.parse_table(
        path, read_text(path, max_bytes=1 << 20), ["participant"]
    )
    spreadsheets.check_distinct(path, header := list(map(spreadsheets.column_key, names)))
    people = []
    for row in rows[:-1] if rows and spreadsheets.is_summary(rows[-1]) else rows:
        if spanning := [cell for cell in row if "\n" in cell]:
            raise PrescaError(
                f"{path} has a line break in {spanning[0][:30]!r}, or a quote that is not closed."
            )
        cells = {name: cell for name, cell in zip(header, row, strict=False) if cell}
        if "participant" not in cells or "" in cells or any(row[len(header) :]):
            raise PrescaError(
                f"{path} has a row with no participant, or a cell under no heading: {row}."
            )
        label, condition = cells.pop("participant"), cells.pop("condition", "")
        people.append(Participant(label, condition, {k: Typed(v) for k, v in cells.items()}))
    return people
