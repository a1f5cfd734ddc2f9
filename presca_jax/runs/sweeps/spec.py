"""What a sweep's file says: how to run, the fixed settings, and the points that vary."""

import collections
import itertools
import math
import tomllib
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

from presca_jax.errors import PrescaError
from presca_jax.runs.config import Config, Typed, build, flatten

MAX_RUNS = 200_000
_Count = Annotated[int, msgspec.Meta(ge=1)]
Settings = dict[str, Any]


class Slurm(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    partition: str | None = None
    account: str | None = None
    qos: str | None = None
    constraint: str | None = None
    gpus: Annotated[int, msgspec.Meta(ge=0)] | str = 0  # a count, or TYPE:COUNT
    cpus: _Count = 2
    memory_gb: _Count | None = None
    minutes: _Count = 60
    warning_s: _Count = 90  # how long before the time limit a job is told to requeue
    requeues: Annotated[int, msgspec.Meta(ge=0)] = 20  # after time-outs; pre-emptions are free
    max_jobs: _Count = 1000  # in the array; past it, each job takes several runs
    at_once: _Count = 256
    setup: tuple[str, ...] = ()  # shell lines that come first in each job
    flags: tuple[str, ...] = ()  # more for sbatch, each as --name=value or --name


class Options(Config, frozen=True, kw_only=True):
    """None of these is part of a run's config, so each may change when a sweep resumes."""

    command: str
    seeds: Annotated[int, msgspec.Meta(ge=1, le=MAX_RUNS)] | None = None  # counted up from `seed`
    executor: Literal["local", "slurm"] = "local"
    workers: Annotated[int, msgspec.Meta(ge=1, le=1024)] | None = None
    batch: _Count | None = None  # runs to vmap together; by default 16 on a GPU, and 1 elsewhere
    dry_run: bool = False
    columns: tuple[str, ...] = ()  # patterns for the result keys that the report shows
    slurm: Slurm = Slurm()


class Point(NamedTuple):
    labels: Settings
    """What tells this run's row from the others."""
    settings: Settings
    problem: str | None = None
    """Why it cannot run, if that is known already."""


class Spec(NamedTuple):
    options: Options
    fixed: Settings
    points: list[Point]
    identity: str = ""
    """What else names the default workdir, beside the command and the fixed settings."""
    cases: Sequence[Settings] = ()
    grid: Sequence[str] = ()
    """With `cases`, what the points were made from."""


def split_options(settings: Mapping[str, Any]) -> tuple[Options, Settings]:
    """The sweep's own options, and the rest. Both have the `seed`."""
    ours = {k: v for k, v in settings.items() if k.split(".")[0] in Options.__struct_fields__}
    if "command" not in ours:
        raise PrescaError('A sweep needs --config=FILE, with a line such as command = "teach".')
    rest = {k: v for k, v in settings.items() if k not in ours or k == "seed"}
    return build(Options, ours), rest


def read_spec(settings: Mapping[str, Any]) -> Spec:
    options, fixed = split_options(settings)
    grid = {k[5:]: _values(k, fixed.pop(k)) for k in list(fixed) if k.startswith("grid.")}
    if options.seeds:
        if "seed" in grid:
            raise PrescaError("Give seeds = N or a list of seeds in [grid], not both.")
        grid["seed"] = list(range(options.seed, options.seed + options.seeds))
    cases = _cases(listed := fixed.pop("cases", [{}]))
    for field in grid:
        if isinstance(fixed.pop(field, None), Typed) and field != "seed":
            raise PrescaError(f"{field} is in [grid]. Change it with --set=grid.{field}=A,B.")
        if any(field in case.settings for case in cases):
            raise PrescaError(f"{field} is both in [[cases]] and in [grid]. Keep one.")
    if (count := len(cases) * math.prod(map(len, grid.values()))) > MAX_RUNS:
        raise PrescaError(f"This grid has {count:,} runs, and the limit is {MAX_RUNS:,}. Split it.")
    cells = [dict(zip(grid, row, strict=True)) for row in itertools.product(*grid.values())]
    points = [Point(c.labels | cell, c.settings | cell) for c in cases for cell in cells]
    return Spec(options, fixed, points, cases=list(map(flatten, listed)), grid=list(grid))


def _values(field: str, values: Any) -> list[Any]:
    if isinstance(values, Typed) and values.lstrip().startswith("["):
        try:
            values = tomllib.loads(f"values = {values}")["values"]
        except tomllib.TOMLDecodeError as error:
            raise PrescaError(f"{field} is not a valid list: {values}.") from error
    elif isinstance(values, Typed):
        values = [Typed(item.strip()) for item in values.split(",") if item.strip()]
    if not isinstance(values, list | tuple | range) or not values:
        raise PrescaError(f"{field} must be a list of one or more values, and is {values!r}.")
    return list(values)


def _cases(cases: Any) -> list[Point]:
    if not (isinstance(cases, list) and cases and all(isinstance(c, dict) for c in cases)):
        raise PrescaError("Write each case as a table of settings under its own [[cases]] line.")
    points = []
    for settings in map(flatten, cases):
        name = settings.pop("case", None)
        points.append(Point(settings if name is None else {"case": name}, settings))
    names = collections.Counter(str(p.labels["case"]) for p in points if "case" in p.labels)
    if repeated := [name for name, count in names.items() if count > 1]:
        raise PrescaError(f"Two cases are named {repeated[0]!r}. Give each its own name.")
    return points
