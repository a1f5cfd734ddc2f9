"""Checks every run of a sweep and names its workdir, before any of them starts."""

import contextlib
import functools
import json
import operator
from pathlib import Path
from typing import Any, NamedTuple

from presca_jax.errors import PrescaError
from presca_jax.runs.config import Typed, as_tree, build, changes
from presca_jax.runs.jobs import find_job
from presca_jax.runs.references import References
from presca_jax.runs.sweeps.spec import Options, Settings, Spec
from presca_jax.runs.workdir import Job, digests, name_for, name_within, references
from presca_jax.storage import migrations
from presca_jax.storage.files import Format, digest_path, read_json, write_json

SWEEP = Format("presca sweep")
PLAN_FILE = "sweep.json"
_OWN_FIELDS = (*Options.__struct_fields__, "grid", "cases")


class Planned(NamedTuple):
    name: str
    labels: Settings
    settings: Settings
    """The fields that differ from their defaults."""
    problem: str | None = None


class Plan(NamedTuple):
    command: str
    fixed: Settings
    columns: list[str]
    runs: list[Planned]


def make_plan(spec: Spec, workdir: str | Path | None = None) -> Plan:
    """Points with the same config share a name, and so a workdir.

    In a sweep that has begun, a setting that has since been removed still names its runs. Those
    that are finished stay, and the others fail, so that no row is of another method than it says.
    """
    has_begun = bool(workdir and is_sweep(Path(workdir)))
    command, digest = spec.options.command, functools.cache(digest_path)

    @functools.cache
    def job_for(checkpoint: str) -> Job[Any]:
        job = find_job(command, spec.fixed | {"checkpoint": checkpoint})
        if taken := set(job.config.__struct_fields__) & set(Options.__struct_fields__) - {"seed"}:
            raise PrescaError(f"{min(taken)} is a sweep's own option. Rename it in {command}.")
        return job

    runs: dict[str, Planned] = {}
    fixed: Settings = {}
    identities: dict[str, tuple[Job[Any], Any, References]] = {}
    for point in spec.points:
        if point.problem:
            name = name_for(command, point.settings)
            runs[name] = Planned(name, point.labels, {}, point.problem)
            continue
        settings = spec.fixed | point.settings
        job = job_for(str(settings.get("checkpoint", "")))
        removed = migrations.removed(settings) if has_begun else {}
        current = {field: settings[field] for field in settings if field not in removed}
        config = build(job.config, current, _OWN_FIELDS)
        if str(settings.get("teacher")).lower() == "web":
            raise PrescaError("A sweep runs unattended, so its teacher cannot be web.")
        inputs: dict[str, str] = {}
        referenced: References = {}
        with contextlib.suppress(PrescaError, OSError):  # the run will fail, and its row say why
            inputs = digests(job, config, digest)
            referenced = references(job, config, digest)
        changed = changes(config) | migrations.withdrawn(removed)
        read = functools.partial(_read, config, removed)
        labels = {k: read(k) if isinstance(v, Typed) else v for k, v in point.labels.items()}
        # A user's function may change its defaults, so they are part of its runs' names.
        identity = [as_tree(config) if ":" in command else changed, inputs]
        name = name_for(command, identity)
        identities[name] = job, identity, referenced
        runs.setdefault(json.dumps([name, labels], default=str), Planned(name, labels, changed))
        unread = (field for field in spec.fixed if field not in fixed)
        fixed |= {field: read(field) for field in unread if field not in point.settings}
    plain = json.loads(json.dumps([fixed, list(runs.values())], default=str))
    plan = Plan(command, plain[0], list(spec.options.columns), list(map(Planned._make, plain[1])))
    folder = workdir_of(place_of(spec, plan, workdir), "")
    names = {
        name: name_within(folder, *each, is_one_family=True) for name, each in identities.items()
    }
    return plan._replace(
        runs=[run._replace(name=names.get(run.name, run.name)) for run in plan.runs]
    )


def place_of(spec: Spec, plan: Plan, workdir: str | Path | None) -> Path:
    named = Path("runs") / name_for("sweep", [plan.command, plan.fixed, spec.identity])
    return Path(workdir) if workdir else named


def _read(config: Any, removed: Settings, field: str) -> Any:
    return removed[field] if field in removed else operator.attrgetter(field)(config)


def is_sweep(workdir: Path) -> bool:
    return (workdir / PLAN_FILE).is_file()


def write_plan(workdir: Path, plan: Plan) -> None:
    runs = [run._asdict() for run in plan.runs]
    write_json(workdir / PLAN_FILE, SWEEP, plan._asdict() | {"runs": runs})


def read_plan(workdir: Path) -> Plan:
    stored = read_json(workdir / PLAN_FILE, SWEEP)
    return Plan(**stored)._replace(runs=[Planned(**run) for run in stored["runs"]])


def workdir_of(sweep: Path, name: str) -> Path:
    return sweep / "runs" / name
