"""A sweep's state, read from its runs' workdirs alone: a row for each run."""

import collections
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from presca_jax.errors import PrescaError
from presca_jax.runs.config import flatten
from presca_jax.runs.sweeps.plan import Plan, Planned, workdir_of
from presca_jax.runs.workdir import RESULT, Result
from presca_jax.storage import files, locks

FAILURE = files.Format("presca failure")
Status = Literal["done", "running", "failed", "waiting"]
_ERRORS_SHOWN = 5


class Row(NamedTuple):
    run: Planned
    status: Status
    error: str
    result: Result


def failure_path(sweep: Path, name: str) -> Path:
    return sweep / "failed" / f"{name}.json"


def record_failure(sweep: Path, name: str, error: str) -> None:
    files.write_json(failure_path(sweep, name), FAILURE, {"error": error})


def is_finished(sweep: Path, name: str) -> bool:
    return (workdir_of(sweep, name) / "result.json").exists()


def read_rows(sweep: Path, plan: Plan) -> list[Row]:
    return [_row(sweep, run) for run in plan.runs]


def _row(sweep: Path, run: Planned) -> Row:
    workdir, failure = workdir_of(sweep, run.name), failure_path(sweep, run.name)
    try:
        if run.problem:
            return Row(run, "failed", run.problem, {})
        if is_finished(sweep, run.name):
            result = files.read_json(workdir / "result.json", RESULT)
            error = str(result.get("failure") or "")
            return Row(run, "failed" if error else "done", error, result)
        if locks.is_in_use(workdir):
            return Row(run, "running", "", {})
        if failure.exists():
            return Row(run, "failed", files.read_json(failure, FAILURE)["error"], {})
    except PrescaError as error:
        return Row(run, "failed", str(error), {})
    return Row(run, "waiting", "", {})


def label_names(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row.run.labels))


def figures_of(result: Result) -> dict[str, Any]:
    """The result by dotted key. Lists of records, such as a curve, stay in `result.json`."""
    return {
        key: value
        for key, value in flatten(result).items()
        if not (isinstance(value, list) and any(isinstance(item, dict | list) for item in value))
    }


def write_results(sweep: Path, rows: Sequence[Row]) -> None:
    ours = [*label_names(rows), "status", "error", "workdir"]
    table = []
    for row in rows:
        place, error = workdir_of(Path(), row.run.name).as_posix(), " ".join(row.error.split())
        cells = {f"result.{k}" if k in ours else k: v for k, v in figures_of(row.result).items()}
        cells |= row.run.labels | {"status": row.status, "error": error, "workdir": place}
        table.append({k: json.dumps(v) if isinstance(v, list) else v for k, v in cells.items()})
    columns = dict.fromkeys([*ours, *(key for cells in table for key in cells)])
    files.write_csv(sweep / "results.csv", table, list(columns))


def count(rows: Sequence[Row]) -> dict[str, int]:
    counts = collections.Counter(row.status for row in rows)
    return {status: counts[status] for status in ("done", "running", "failed", "waiting")}


def errors(rows: Sequence[Row]) -> list[tuple[str, list[Row]]]:
    """Each message with the rows that it stopped, the commonest first."""
    found = collections.defaultdict(list)
    for row in rows:
        if row.error:
            found[row.error].append(row)
    return sorted(found.items(), key=lambda item: -len(item[1]))


def describe_labels(run: Planned) -> str:
    return " ".join(f"{name}={value}" for name, value in run.labels.items())


def summarise(rows: Sequence[Row]) -> str:
    counts = ", ".join(f"{n:,} {status}" for status, n in count(rows).items() if n)
    lines = [f"{len(rows):,} run{'s' * (len(rows) != 1)}: {counts}."]
    running = [row for row in rows if row.status == "running"][:20]
    lines += [f"Running: {row.run.name} {describe_labels(row.run)}" for row in running]
    for error, (first, *others) in errors(rows)[:_ERRORS_SHOWN]:
        more = f" and {len(others):,} more" if others else ""
        lines.append(f"Failed, {describe_labels(first.run) or first.run.name}{more}: {error}")
    return "\n".join(lines)
