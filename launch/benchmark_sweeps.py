"""What a sweep saves over separate commands, and how its bookkeeping grows with the runs."""

import tempfile
from pathlib import Path
from typing import Any

from launch.timing import time_command
from presca_jax.runs.config import read_settings
from presca_jax.runs.sweeps.plan import make_plan, workdir_of, write_plan
from presca_jax.runs.sweeps.spec import read_spec

SEEDS, SIZES = 20, (1000, 10_000, 30_000)
SWEEP = 'command = "teach"\nunseen_maps = 0\n'


def _against_commands(folder: Path) -> dict[str, Any]:
    """Both find the compilation cache warm."""
    cache, config = folder / "cache", folder / "seeds.toml"
    config.write_text(SWEEP)
    flags = ("teach", f"--config={config}")
    time_command(cache, *flags, "--seed=100", f"--workdir={folder}/warm")
    apart_s = sum(
        time_command(cache, *flags, f"--seed={seed}", f"--workdir={folder}/{seed}")[0]
        for seed in range(SEEDS)
    )
    sweep_s, _ = time_command(cache, "sweep", flags[1], f"--seeds={SEEDS}", f"--workdir={folder}/s")
    return {
        "seeds of teach": SEEDS,
        "commands_s": round(apart_s),
        "sweep_s": round(sweep_s),
        "share": round(sweep_s / apart_s, 2),
    }


def _bookkeeping(folder: Path, runs: int) -> dict[str, Any]:
    """Each run is given a copy of one real result."""
    cache, config, sweep = folder / "cache", folder / f"{runs}.toml", folder / f"sweep-{runs}"
    errors = [n / runs for n in range(runs // 10)]
    config.write_text(f"{SWEEP}seeds = 10\n[grid]\nteacher_error = {errors}\n")
    plan = make_plan(read_spec(read_settings(config)))
    write_plan(sweep, plan)
    (sweep / "run.json").write_bytes((folder / "warm" / "run.json").read_bytes())
    result = (folder / "warm" / "result.json").read_bytes()
    for run in plan.runs:
        workdir_of(sweep, run.name).mkdir(parents=True)
        (workdir_of(sweep, run.name) / "result.json").write_bytes(result)
    commands = {"planning": ("sweep", f"--config={config}", "--dry_run")}
    commands |= {"status": ("status",), "report": ("report",)}  # type: ignore[dict-item]
    return {"runs": runs} | {
        f"{name}_s": time_command(cache, *words, f"--workdir={sweep}")[0]
        for name, words in commands.items()
    }


def measure() -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        return [_against_commands(Path(folder)), *(_bookkeeping(Path(folder), n) for n in SIZES)]
