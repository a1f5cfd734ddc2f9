"""Finding GPUs and sharing them out, with stand-ins for JAX's device list and for nvidia-smi."""

import csv
import os
import signal
import socket
import subprocess
import sys

import pytest

import presca_jax
from presca_jax import PrescaError
from presca_jax.runs import gpus
from presca_jax.runs.distributed import GpuView, share_gpus

JAX_WITH_GPUS = """
import os, types
assert os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] == "false"
print("a plugin's greeting")
def local_devices():
    return [types.SimpleNamespace(platform=platform) for platform in {platforms}]
"""
ONE_PROCESS = """
import sys, jax
from presca_jax.cli.main import main
from presca_jax.runs import api, distributed, gpus
from presca_jax.runs.config import Config
from presca_jax.runs.workdir import Job

def show_share(*arguments):
    print(jax.config.read("jax_cuda_visible_devices"), flush=True)
    sys.stdin.read()
    sys.exit()

gpus.count_gpus = lambda: 4
api.find_job = lambda *arguments: Job("train", Config, None, str, is_joint=True)
distributed.execute_jointly = show_share
main()
"""


@pytest.fixture(autouse=True)
def nvidia_smi(tmp_path, monkeypatch):
    """The machine has one card, whatever JAX can use."""
    (tmp_path / "nvidia-smi").write_text('#!/bin/sh\necho "${CARD:-GPU-a}"\n')
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    for name in ("JAX_PLATFORMS", "CUDA_VISIBLE_DEVICES", "XLA_PYTHON_CLIENT_PREALLOCATE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def child_jax(tmp_path, monkeypatch):
    """A plugin is installed, and child processes import this file as `jax`."""
    (tmp_path / "jax_plugins").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    return tmp_path / "jax.py"


def worker_settings(workdir, prefix):
    toy = {"command": "tests.support.toys:environment", "prefix": prefix}
    presca_jax.run("sweep", workdir=workdir, seeds=2, **toy)
    return list(csv.DictReader((workdir / "results.csv").read_text().splitlines()))


def test_a_card_that_jax_cannot_use_leaves_a_worker_for_each_core(tmp_path, monkeypatch):
    if gpus._has_jax_plugin():
        pytest.skip("needs a JAX without GPU support")
    with monkeypatch.context() as patch:
        patch.delattr(subprocess, "run")  # no child is needed to tell
        assert gpus.visible_gpus() == []
    worker_settings(tmp_path / "w", "CUDA_")
    assert len(list(tmp_path.glob("w/logs/*"))) == min(2, len(os.sched_getaffinity(0)))


def test_each_worker_gets_its_own_gpu(tmp_path, monkeypatch):
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    monkeypatch.setattr("presca_jax.runs.sweeps.sweep.visible_gpus", lambda: ["GPU-a", "GPU-b"])
    rows = worker_settings(tmp_path / "w", "CUDA_VISIBLE")
    assert sorted(row["CUDA_VISIBLE_DEVICES"] for row in rows) == ["GPU-a", "GPU-b"]


@pytest.mark.parametrize(
    ("named", "platforms", "expected"),
    [
        (None, ["gpu"] * 3, ["0", "1", "2"]),
        (None, ["cpu"], []),
        ("0", ["cpu"], []),
        ("3, 1", ["gpu"] * 2, ["3", "1"]),
        ("2,-1,0", ["gpu"], ["2"]),
        ("GPU-b,GPU-a", ["gpu"] * 2, ["GPU-b", "GPU-a"]),
        ("MIG-a,MIG-b", ["gpu"], ["MIG-a", "MIG-b"]),
        ("", "never asked", []),
    ],
)
def test_the_gpus_are_those_that_jax_lists(child_jax, monkeypatch, named, platforms, expected):
    child_jax.write_text(JAX_WITH_GPUS.format(platforms=platforms))
    if named is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", named)
    assert gpus.visible_gpus() == expected


def test_a_broken_driver_is_one_message(child_jax, monkeypatch):
    child_jax.write_text("raise RuntimeError('driver too old')")
    with pytest.raises(PrescaError, match=r"driver too old\. .* JAX_PLATFORMS=cpu"):
        gpus.visible_gpus()
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    assert gpus.visible_gpus() == []


def test_the_same_indices_on_one_host_may_be_other_gpus(monkeypatch):
    identities = {gpus.gpu_identity(), gpus.gpu_identity()}
    for name, value in (("CARD", "GPU-b"), ("CUDA_VISIBLE_DEVICES", "0,1")):
        monkeypatch.setenv(name, value)
        identities.add(gpus.gpu_identity())
    assert len(identities) == 3


@pytest.mark.parametrize(
    ("nodes", "total", "is_assigned", "expected"),
    [
        ("ab", 4, False, [None, None]),
        ("abab", 2, False, [[0], [0], [1], [1]]),
        ("aab", 4, False, [[0, 1], [2, 3], None]),
        ("aaa", 4, False, [[0], [1], [2]]),
        ("aa", 1, True, [None, None]),
        ("aa", 0, False, [None, None]),
    ],
)
def test_processes_share_their_node_s_gpus(nodes, total, is_assigned, expected):
    shares = share_gpus([GpuView(node, total, is_assigned) for node in nodes])
    assert [share and list(share) for share in shares] == expected


def test_more_processes_than_gpus_are_refused():
    with pytest.raises(PrescaError, match="Processes 1, 2, 3 share 2 GPUs"):
        share_gpus([GpuView(node, 2, False) for node in "abbb"])


def test_a_gpu_that_is_not_there_is_refused(monkeypatch):
    monkeypatch.setattr(gpus, "count_gpus", lambda: 2)
    distributed = {"coordinator": "127.0.0.1:0", "processes": 2, "process": 0}
    with pytest.raises(PrescaError, match="this process sees 2 GPUs"):
        presca_jax.run("train", local_devices=[2], **distributed)


def test_two_processes_take_their_shares_and_stop_on_sigterm():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        flags = ["train", f"--coordinator=127.0.0.1:{probe.getsockname()[1]}", "--processes=2"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", ONE_PROCESS, *flags]
    with (
        subprocess.Popen([*command, "--process=0", "--local_devices=1"], **pipes) as first,
        subprocess.Popen([*command, "--process=1"], **pipes) as second,
    ):
        try:
            assert [one.stdout.readline() for one in (first, second)] == ["1\n", "2,3\n"]
            second.terminate()
            second.wait(30)
        finally:
            second.kill()
            first.kill()
    assert second.returncode == -signal.SIGTERM
