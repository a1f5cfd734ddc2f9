"""`teach`, `explain` and `navigate` beside those of the last release, in paired runs.

Each pair of runs has an empty cache, and then a full one. Both trees are copies, with their Python
compiled as `pip install` would leave it. It needs a git checkout.
"""

import compileall
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from launch.timing import time_command

RELEASE, _ROOT = "daf6503", Path(__file__).parents[1]
COMMANDS = (
    "teach --seed={}",
    "explain --map=maze:{}",
    "explain --map=office:{}",
    "navigate --map=maze:{}",
    "navigate --map=office:{}",
)
_NUMBERS = (11, 12, 13)


def _trees(folder: Path) -> tuple[Path, Path]:
    archive, old, new = folder / "release.zip", folder / "release", folder / "now"
    subprocess.run(["git", "archive", f"--output={archive}", RELEASE], cwd=_ROOT, check=True)
    shutil.unpack_archive(archive, old)
    shutil.copytree(_ROOT / "presca_jax", new / "presca_jax")
    for tree in (old, new):
        compileall.compile_dir(tree / "presca_jax", quiet=1)
    return old, new


def _cold_and_cached(tree: Path, command: str) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        runs = ([*command.split(), f"--workdir={folder}/{turn}"] for turn in range(2))
        return [time_command(Path(folder, "cache"), *words, tree=tree)[0] for words in runs]


def measure() -> list[dict[str, Any]]:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        trees = _trees(Path(folder))
        for command in COMMANDS:
            pairs = [[_cold_and_cached(t, command.format(n)) for t in trees] for n in _NUMBERS]
            for turn, cache in enumerate(("cold", "cached")):
                old, new = ([pair[tree][turn] for pair in pairs] for tree in (0, 1))
                shares = sorted(ours / theirs for ours, theirs in zip(new, old, strict=True))
                rows.append(
                    {
                        "command": f"presca {command.format('N')}",
                        "cache": cache,
                        "release_s": statistics.median(old),
                        "now_s": statistics.median(new),
                        "share": f"{shares[1]:.2f} ({shares[0]:.2f} to {shares[-1]:.2f})",
                    }
                )
    return rows
