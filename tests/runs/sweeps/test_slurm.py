"""Against a real Slurm, which launch/slurm_node.sh starts on loopback."""

import os
import re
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
from presca_jax.runs.workdir import read_result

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


@pytest.mark.slow
def test_a_job_that_is_warned_requeues_and_resumes(tmp_path):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(on_slurm, tmp_path, "stuck_once")
        job = stuck_job(tmp_path)
        assert status(tmp_path).startswith("1 run: 1 running")
        subprocess.run(["scancel", "--signal=USR2", job], check=True)
        assert running.result().result["done"] == 1
    assert (tmp_path / "results.csv").read_text().split()[-1].endswith(",1")


def stuck_job(workdir):
    return wait_until(lambda: "".join(p.read_text() for p in workdir.glob("runs/*/begun")))


def job_record(job):
    return subprocess.getoutput(f"scontrol show job {job}")


@pytest.mark.slow
@pytest.mark.parametrize("partition", ["grace", "local", "cancel"])
def test_a_job_that_is_pre_empted_requeues_and_resumes(tmp_path, partition):
    urgent = ["sbatch", "--wait", "--partition=urgent", "--cpus-per-task=2", "--output=/dev/null"]
    with ThreadPoolExecutor() as pool:
        running = pool.submit(on_slurm, tmp_path, "stuck_once", slurm={"partition": partition})
        job = stuck_job(tmp_path)
        subprocess.run([*urgent, "--wrap=true"], check=True)
        assert not list(tmp_path.glob("failed/*"))
        assert running.result().result["done"] == 1
    assert "Restarts=1 " in job_record(job)


@pytest.mark.slow
def test_sigterm_requeues_one_job_of_an_array_and_scancel_cancels_another(tmp_path):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(on_slurm, tmp_path, "stuck_once", seeds=2, slurm={"cpus": 1})
        wait_until(lambda: sum(bool(p.read_text()) for p in tmp_path.glob("runs/*/begun")) == 2)
        array = min(int(path.read_text()) for path in tmp_path.glob("runs/*/begun"))
        subprocess.run(["scancel", f"{array}_0"], check=True)
        subprocess.run(["scancel", "--signal=TERM", f"{array}_1"], check=True)
        assert running.result().result["done"] == 1
    assert "JobState=CANCELLED" in job_record(f"{array}_0")
    assert "Restarts=1 " in job_record(f"{array}_1")


def test_a_job_gets_what_it_asks_for_and_nothing_of_the_job_that_submits_it(tmp_path, monkeypatch):
    outer = {"SLURM_JOB_ID": "999", "SLURM_MEM_PER_CPU": "99999", "SLURM_OUTER": "1"}
    for name, value in outer.items():
        monkeypatch.setenv(name, value)
    comment = f'it\'s $(touch {tmp_path}/ran) # `text`; "quoted"'
    flags = [f"--comment={comment}", "--exclusive"]
    slurm = {"gpus": "a100:1", "constraint": "fast|fast", "qos": "normal", "flags": flags}
    assert on_slurm(tmp_path, "environment", prefix="SLURM_", slurm=slurm).result["done"] == 1
    inside = read_result(next(tmp_path.glob("runs/*")))
    assert inside.keys() & outer == {"SLURM_JOB_ID"}
    assert os.environ.items() >= outer.items()
    record = job_record(inside["SLURM_JOB_ID"])
    for asked in ("gpu:a100:1", "Features=fast|fast", "OverSubscribe=NO", f"Comment={comment}"):
        assert asked in record
    assert not (tmp_path / "ran").exists()
    script = next(tmp_path.glob("slurm/*_submission.sh")).read_text()
    assert "#SBATCH --qos=normal" in script  # only a cluster with accounting records it
    assert re.search(r"^srun .* --cpus-per-task=2 ", script, re.MULTILINE)


def test_an_unknown_partition_gets_slurms_reason(tmp_path):
    with pytest.raises(PrescaError, match=r"Slurm refused the jobs: .*partition"):
        on_slurm(tmp_path, "square", slurm={"partition": "nowhere"})
