"""What a sweep tells Slurm, and how a job answers SIGTERM, with no cluster."""

import os
import signal
from pathlib import Path

import pytest

import presca_jax
from presca_jax import PrescaError
from presca_jax.runs.config import Typed
from presca_jax.runs.sweeps import sbatch
from presca_jax.runs.sweeps.preemption import requeuing_on_sigterm
from presca_jax.runs.sweeps.spec import read_spec

SQUARE = "tests.support.toys:square"


@pytest.mark.parametrize(
    ("typed", "gres"),
    [
        ({"gpus": "0"}, None),
        ({"gpus": "2"}, "gpu:2"),
        ({"gpus": "a100_1g.5gb:1"}, "gpu:a100_1g.5gb:1"),
        ({"gpus": "1", "flags": "--exclusive,--gres=scratch:10"}, "gpu:1,scratch:10"),
    ],
)
def test_gpus_become_a_generic_resource(typed, gres):
    settings = {f"slurm.{field}": Typed(text) for field, text in typed.items()}
    slurm = read_spec({"command": SQUARE, **settings}).options.slurm
    assert sbatch.flags_for(Path("sweep"), slurm).get("gres") == gres


@pytest.mark.parametrize(
    ("slurm", "message"),
    [
        ({"gpus": "a100"}, "TYPE:COUNT"),
        ({"gpus": "a100:1\ntouch x"}, "TYPE:COUNT"),
        ({"partition": "gpu\ntouch x"}, "control characters"),
        ({"flags": ["--comment=a\ntouch x"]}, "control characters"),
        ({"flags": ["--nice\ntouch x"]}, "--name=value"),
        ({"flags": ["-C fast"]}, "--name=value"),
        ({"flags": ["--job-n=mine"]}, "cannot run its jobs with --job-n"),
        ({"flags": ["--time=5"]}, "slurm.minutes sets --time"),
        ({"qos": "low", "flags": ["--qos=high"]}, "slurm.qos sets --qos"),
    ],
)
def test_bad_flags_are_refused_even_in_a_dry_run(tmp_path, slurm, message):
    settings = {"command": SQUARE, "executor": "slurm", "slurm": slurm}
    with pytest.raises(PrescaError, match=message):
        presca_jax.run("sweep", workdir=tmp_path, dry_run=True, **settings)


def test_only_a_job_s_own_settings_are_hidden(monkeypatch):
    kept = {"SLURM_CONF": "slurm.conf", "SBATCH_ACCOUNT": "lab"}
    monkeypatch.setattr(os, "environ", kept | {"SLURM_HINT": "nomultithread"})
    with sbatch.without_enclosing_job():
        assert "SLURM_HINT" in os.environ  # outside a job, it is the user's
    os.environ.update(SLURM_JOB_ID="1", SRUN_DEBUG="3", CUDA_VISIBLE_DEVICES="2")
    with sbatch.without_enclosing_job():
        assert os.environ == kept


@pytest.mark.parametrize(
    ("state", "preempt_time", "requeues"),
    [
        ("RUNNING", "None", True),
        ("COMPLETING", "2026-01-01T00:00:00", True),
        ("COMPLETING", "None", False),
    ],
)
def test_sigterm_requeues_unless_the_job_is_cancelled(
    tmp_path, monkeypatch, state, preempt_time, requeues
):
    record = f"JobId=7\n   JobState={state}\n   PreemptEligibleTime=None PreemptTime={preempt_time}"
    (tmp_path / "scontrol").write_text(f'#!/bin/sh\necho "$@" >>"$0.log"\necho "{record}"\n')
    (tmp_path / "scontrol").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SystemExit, match="143"), requeuing_on_sigterm("7_1"):
        signal.raise_signal(signal.SIGTERM)
    assert ("requeue 7_1" in (tmp_path / "scontrol.log").read_text()) == requeues
