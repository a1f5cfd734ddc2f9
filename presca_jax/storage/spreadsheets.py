"""Users' CSV files, as spreadsheets save them: with any separator, titles and empty rows."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

from presca_jax.errors import PrescaError

_HEADER_WITHIN_ROWS = 50
_SUMMARY = re.compile(r"(grand |sub)?totals?|sum|average|mean|count", re.IGNORECASE)


def parse_table(
    path: Path, text: str, required: Sequence[str], optional: Sequence[str] = ()
) -> tuple[list[str], list[list[str]]]:
    """The columns' names, with those that are asked for spelt as given, and the rows with content.

    The header is the row, under whichever separator, that names the most required columns.
    """
    try:
        tables = [
            list(csv.reader(io.StringIO(text + "\n"), delimiter=separator, skipinitialspace=True))
            for separator in ";\t|,"
        ]
    except csv.Error as error:
        raise PrescaError(f"{path} is not a readable CSV file: {error}.") from error
    header, *body = max(
        (table[at:] for table in tables for at in range(min(len(table), _HEADER_WITHIN_ROWS))),
        key=lambda rest: len(set(required) & set(map(column_key, rest[0]))),
        default=[[]],
    )
    asked = {*required, *optional}
    names = [key if (key := column_key(cell)) in asked else cell.strip() for cell in header]
    if missing := [name for name in required if name not in names]:
        needs = f" It needs {', '.join(required)}." * (len(required) > 1)
        raise PrescaError(f"{path} has no column {', '.join(missing)}.{needs}")
    check_distinct(path, names)

    # A quote that is never closed takes in the rest of the file, or all up to the next one.
    for row in body:
        for cell in row:
            if "\n" in cell and (cell.endswith("\n") or re.search(r"\n(.*[,;\t|]\s*\d+){2}", cell)):
                raise PrescaError(f"{path} has a quote that is not closed, before {cell[:30]!r}.")
    rows = ([cell.strip() for cell in row] for row in body if row != header)
    return names, list(filter(any, rows))


def column_key(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", cell.strip().lower())


def check_distinct(path: Path, names: Sequence[str]) -> None:
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise PrescaError(f"{path} has more than one column named {repeated[0]}.")


def is_summary(row: Sequence[str]) -> bool:
    """Whether it begins with a word such as "Total"."""
    return bool(_SUMMARY.fullmatch(next(filter(None, row), "").strip(" :")))
