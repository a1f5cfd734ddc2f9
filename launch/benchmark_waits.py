"""Every command, call and action on a page, with nothing compiled and then with a full cache.

Each has a process and an empty cache of its own; the calls or actions of a scenario share theirs.
With `--data`, the commands that read photographs, buildings, logs and PDDL are timed too.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from absl import flags

from launch.waits.stages import STAGES

_PHOTOS = "--concept=car --vocabulary=words --frames={data}/photos"
_COMMANDS = (  # the small input, and the large one. Later commands read what earlier ones wrote.
    ("--help", None),
    ("check --env=minecraft", None),
    ("interpret '--say=keep out of the storage area'", None),
    ("teach --seed=7 --workdir=taught", "teach --seed=7 --maps=100 --workdir=taught"),
    ("teach --seed=7 --method=paper", None),
    (
        "learn --env=minecraft --concept=has_plank",
        "learn --env=minecraft --concept=has_plank --maps=100",
    ),
    ("evaluate --checkpoint=taught",) * 2,
    ("explain --checkpoint=taught --step=0 --why_not=in_storage_area",) * 2,
    ("correct --checkpoint=taught --episode=2 --step=1", None),
    ("report --workdir=taught",) * 2,
    ("vocabulary --vocabulary=taught/concepts", None),
    ("map --map=maze:7", "map --map=office:7"),
    ("navigate --map=maze:7", "navigate --map=office:7"),
    ("explain --map=maze:7", "explain --map=office:7"),
    ("intervene --map=maze:7", "intervene --map=office:7"),
    ("evaluate --count=10", "evaluate --count=100"),
    ("train --set=data.episodes=20 --set=recipe.steps=100", None),
    ("sweep --config=two.toml --workdir=swept", None),
    ("status --workdir=swept", None),
    ("causes --pddl={data}/pddl/gym_minecraft/domain.pddl", None),
    ("replay --log={data}/logs/fr079.log --every=200", None),
    (
        f"learn {_PHOTOS}/train/frames --masks={{data}}/photos/train/masks --mask_value=8"
        " --set=photos.quick=false",
        None,
    ),
    (f"distil {_PHOTOS}/train/frames --set=distillation.steps=300", None),
    (f"detect {_PHOTOS}/test/frames", None),
    ("export --concept=car --vocabulary=words", None),
)
_SCENARIOS = ("calls.gridworld", "calls.network", "calls.robot", "pages.why_not", "pages.teaching")
_Times = dict[str, dict[str, float]]


def _run(folder: Path, cache: Path, *words: str) -> _Times:
    environment = os.environ | {
        "XDG_CACHE_HOME": str(cache),
        "JAX_COMPILATION_CACHE_DIR": str(cache / "presca_jax"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "HF_HOME": os.environ.get("HF_HOME", str(Path.home() / ".cache" / "huggingface")),
        "PYTHONPATH": str(Path(__file__).parents[1]),
    }
    command, began = [sys.executable, "-m", "launch.waits", "times.json", *words], time.time()
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=False)
    if done.returncode:
        raise SystemExit(f"{shlex.join(words)} failed: {done.stderr.decode()[-2000:]}")
    times: _Times = json.loads((folder / "times.json").read_text())
    if "" in times:  # a command, whose interpreter starts and ends too
        times[""]["total"] = time.time() - began
    return times


def _split(times: dict[str, float]) -> str:
    parts = [times[stage] for stage in STAGES]
    return " / ".join(f"{each:.1f}" for each in (*parts, times["total"] - sum(parts)))


def _rows(size: str, data: str | None, home: Path) -> Iterator[dict[str, Any]]:
    folders = [home / size / turn for turn in ("cold", "cached")]
    for folder in folders:
        folder.mkdir(parents=True)
        (folder / "two.toml").write_text('command = "teach"\n[grid]\nseed = [7, 8]\n')
    lines = [line for pair in _COMMANDS if (line := pair[size == "large"])]
    lines = [line for line in lines if data or not ("{data}" in line or "=words" in line)]
    runs = [["command", *shlex.split(line.format(data=data))] for line in lines]
    for words in runs + [[scenario, size] for scenario in _SCENARIOS]:
        with tempfile.TemporaryDirectory() as cache:
            cold, cached = (_run(folder, Path(cache), *words) for folder in folders)
        shown = [word for word in words[1:] if not word.startswith("--workdir")]
        for name in cold:
            row = {"wait": name or f"presca {' '.join(shown)}".replace(str(data), "DATA")}
            row |= {"input": size, "cold_s": f"{cold[name]['total']:.2f}"}
            row |= {"cached_s": f"{cached[name]['total']:.2f}"}
            row |= {"cold: imports / tracing / compiling / work": _split(cold[name])}
            print(*row.values(), _split(cached[name]), file=sys.stderr)
            yield row | {"cached: the same": _split(cached[name])}


def measure() -> list[dict[str, Any]]:
    data = flags.FLAGS.data and str(Path(flags.FLAGS.data).resolve())
    with tempfile.TemporaryDirectory() as home:
        return [row for size in ("small", "large") for row in _rows(size, data, Path(home))]
