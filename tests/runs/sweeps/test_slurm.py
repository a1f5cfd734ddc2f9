"""Against a real Slurm, which launch/slurm_node.sh starts on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import presca_jax
from presca_jax import PrescaError
from presca_jax.runs.sweeps.sweep import status

SCRIPT = Path(__file__).parents[3] / "launch" / "slurm_node.sh"
pytestmark = pytest.mark.skipif(
    os.geteuid() != 0 or not shutil.which("slurmctld"),
    reason="needs root, and: apt-get install slurmctld slurmd slurm-client munge",
)


def wait_until(condition):
    for _ in range(900):
        if found := condition():
            return found
        time.sleep(0.1)
    pytest.fail("waited in vain")


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # Sockets need a shorter path than pytest's folders have.
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLURM_CONF", f"{folder}/slurm.conf")
        node = subprocess.Popen([SCRIPT, folder, str(port)])
        try:
            wait_until(Path(folder, "slurmd.log").exists)
            wait_until(lambda: "idle" in subprocess.getoutput("sinfo --noheader"))
            yield
        finally:
            node.terminate()
            node.wait()


def on_slurm(workdir, toy, **settings):
    command = f"tests.support.toys:{toy}"
    return presca_jax.run("sweep", workdir=workdir, command=command, executor="slurm", **settings)


def test_an_array_shares_the_runs_among_its_jobs(tmp_path):
    slurm = {"partition": "local", "cpus": 1, "minutes": 5, "max_jobs": 2}
    run = on_slurm(tmp_path, "square", grid={"x": [1, -1, 2]}, slurm=slurm)
    assert (run.result["done"], run.result["failed"]) == (2, 1)
    assert len(list(tmp_path.glob("logs/job-*"))) == 2


def test_a_job_that_is_warned_requeues_and_resumes(tmp_path):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(on_slurm, tmp_path, "stuck_once")
        job = wait_until(lambda: "".join(p.read_text() for p in tmp_path.glob("runs/*/begun")))
        assert status(tmp_path).startswith("1 run: 1 running")
        subprocess.run(["scancel", "--signal=USR2", job], check=True)
        assert running.result().result["done"] == 1
    assert (tmp_path / "results.csv").read_text().split()[-1].endswith(",1")


def test_an_unknown_partition_gets_slurms_reason(tmp_path):
    with pytest.raises(PrescaError, match=r"Slurm refused the jobs: .*partition"):
        on_slurm(tmp_path, "square", slurm={"partition": "nowhere"})
