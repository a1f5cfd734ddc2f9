"""`presca sweep` and `presca status`."""

import collections
import contextlib
import json
import os
from collections.abc import Hashable, Sequence
from pathlib import Path

import tomli_w

from presca_jax.errors import PrescaError
from presca_jax.progress import progress
from presca_jax.runs import workdir as workdirs
from presca_jax.runs.config import as_tree, build
from presca_jax.runs.gpus import visible_gpus
from presca_jax.runs.jobs import find_job
from presca_jax.runs.provenance import software
from presca_jax.runs.sweeps import local, sbatch, slurm, table
from presca_jax.runs.sweeps.plan import (
    Plan,
    Planned,
    is_sweep,
    make_plan,
    place_of,
    read_plan,
    write_plan,
)
from presca_jax.runs.sweeps.spec import Options, Settings, Spec
from presca_jax.runs.workdir import RESULT, RUN, Result, Run
from presca_jax.storage import files, locks

_VMAPPED_ON_GPU = 16


def sweep(spec: Spec, workdir: str | Path | None) -> Run:
    """Does the runs that have no result yet. Those that failed before are tried again."""
    options, plan = spec.options, make_plan(spec, workdir)
    place = place_of(spec, plan, workdir)
    if options.executor == "slurm":
        sbatch.flags_for(place, options.slurm)  # refuses bad ones before anything is written
    if options.dry_run:
        return _list_runs(place, plan)
    if os.name != "posix":
        raise PrescaError("Sweeps need Linux or macOS. On Windows, run them inside WSL.")
    if options.executor == "slurm":
        slurm.check_available()
    with locks.claimed(place):
        _begin(place, plan, spec)
        if (place / "slurm").exists() and options.executor == "slurm":
            with progress("Waiting for the jobs submitted before"):
                list(slurm.wait_for_jobs(place))
        files.remove_scratch(place)
        try:
            _run_the_rest(place, plan, options)
        finally:
            table.write_results(place, rows := table.read_rows(place, plan))
        counts = table.count(rows)
        result: Result = {"runs": len(rows), "done": counts["done"], "failed": counts["failed"]}
        if missing := len(rows) - counts["done"]:
            result["failure"] = f"{missing:,} of {len(rows):,} runs failed; results.csv says why."
        files.write_json(place / "result.json", RESULT, result)
    return Run(place, result, f"{table.summarise(rows)}\nSee results.csv, or `presca report`.")


def status(workdir: Path) -> str:
    """What is done, running and failed, in a sweep or in a single run."""
    if is_sweep(workdir):
        return table.summarise(table.read_rows(workdir, read_plan(workdir)))
    command = workdirs.command_of(workdir)
    if (workdir / "result.json").exists():
        failure = workdirs.read_result(workdir).get("failure")
        return f"{command}: failed. {failure}" if failure else f"{command}: done."
    if locks.is_in_use(workdir):
        return f"{command}: running."
    return f"{command}: stopped. Repeat its command to resume."


def _list_runs(place: Path, plan: Plan) -> Run:
    _check_same(place, plan)
    rows = table.read_rows(place, plan)
    lines = [f"{r.run.name}  {r.status:<8}{table.describe_labels(r.run)}" for r in rows]
    summary = "\n".join([*lines, table.summarise(rows), "Nothing was run."])
    return Run(place, {"runs": len(rows), **table.count(rows)}, summary)


def _check_same(place: Path, plan: Plan) -> None:
    """The grid may change, and a field may move into it or out of it. Nothing else may."""
    if is_sweep(place):
        old = read_plan(place)
        varied = {label for each in (old, plan) for run in each.runs for label in run.labels}
        stated = {field for each in (old, plan) for run in each.runs for field in run.settings}
        before, now = (
            {"command": each.command}
            | {k: each.fixed[k] for k in each.fixed.keys() & stated - varied}
            for each in (old, plan)
        )
        workdirs.refuse(place, workdirs.differences_between(before, now))
    elif (place / "run.json").exists():
        if (command := workdirs.command_of(place)) != "sweep":
            workdirs.refuse(place, [f"it was made by `presca {command}`"])
    elif place.exists():
        workdirs.check_empty(place)


def _begin(place: Path, plan: Plan, spec: Spec) -> None:
    _check_same(place, plan)
    write_plan(place, plan)
    (place / "result.json").unlink(missing_ok=True)
    files.write_json(place / "run.json", RUN, {"command": "sweep", **software()})
    files.write_text(place / "config.toml", tomli_w.dumps(_as_config(plan, spec)))


def _as_config(plan: Plan, spec: Spec) -> Settings:
    """A file from which the same sweep resumes."""

    def present(settings: Settings) -> Settings:
        return {field: value for field, value in settings.items() if value is not None}

    own = {k: v for k, v in as_tree(spec.options).items() if k not in ("seed", "seeds", "dry_run")}
    cases = json.loads(json.dumps(spec.cases, default=str)) or [r.settings for r in plan.runs]
    grid = {
        field: list(present({repr(r.labels[field]): r.labels[field] for r in plan.runs}).values())
        for field in spec.grid
    }
    return own | present(plan.fixed) | {"cases": list(map(present, cases)), "grid": grid}


def _run_the_rest(place: Path, plan: Plan, options: Options) -> None:
    unique = {run.name: run for run in plan.runs if not run.problem}
    left = [run for name, run in unique.items() if not table.is_finished(place, name)]
    if not left:
        return
    for run in left:
        table.failure_path(place, run.name).unlink(missing_ok=True)
    if options.executor == "slurm":
        batches = _batches(plan.command, left, options.batch, bool(options.slurm.gpus))
        ending = slurm.run_batches(place, plan.command, batches, options.slurm)
    else:
        gpus = visible_gpus()
        batches = _batches(plan.command, left, options.batch, bool(gpus))
        ending = local.run_batches(place, plan.command, batches, options.workers, gpus=gpus)
    with progress("Runs", len(unique)) as advance, contextlib.closing(ending):  # type: ignore[type-var]
        advance(len(unique) - len(left))
        for count in ending:
            advance(count)


def _batches(
    command: str, runs: Sequence[Planned], size: int | None, has_gpu: bool
) -> list[local.Batch]:
    job = find_job(command, runs[0].settings)
    if job.batching is None and (size or 1) > 1:
        raise PrescaError(f"Runs of {command} cannot be vmapped together. Drop batch = {size}.")
    size = size or (_VMAPPED_ON_GPU if has_gpu else 1)
    if job.batching is None or size == 1:
        return [[run] for run in runs]
    by_shape: dict[Hashable, list[Planned]] = collections.defaultdict(list)
    for run in runs:
        by_shape[job.batching.shape(build(job.config, run.settings))].append(run)
    return [same[at : at + size] for same in by_shape.values() for at in range(0, len(same), size)]
