import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]


def test_a_wheel_alone_runs_the_docs_config_lines(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    assert len(list((tmp_path / "site").rglob("shipped/*/weights.npz"))) >= 2
    command = ["-m", "presca_jax", "sweep", "--config=configs/sweeps/table1.toml", "--dry_run"]
    variables = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    done = subprocess.run(
        [sys.executable, *command], cwd=tmp_path, env=variables, capture_output=True, text=True
    )
    assert "50 runs" in done.stdout, done.stderr
