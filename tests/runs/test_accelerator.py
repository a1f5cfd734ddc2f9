"""On the accelerator path, a job that is repeated or resumed ends as it did the first time."""

import shutil

import jax
import numpy as np
import pytest

import presca_jax
from presca_jax.agents.table.q_learning import q_learning
from presca_jax.nn import accelerator
from presca_jax.preferences.language import Preference
from presca_jax.runs.teaching.config import TeachConfig
from presca_jax.runs.teaching.setup import Setup
from tests.runs.sweeps.test_devices import TINY, rewound
from tests.support.gpu import on_a_gpu

pytestmark = pytest.mark.slow


def test_q_learning_under_chance_repeats_bit_for_bit():
    garden = Setup(TeachConfig(env="tests.support.garden:Garden"))
    task = garden.table.env, garden.graph, garden.backend.shape_rewards(Preference(), {})
    with accelerator.selected(True), on_a_gpu():
        first, second = (q_learning(*task, jax.random.key(0), discount=0.99) for _ in range(2))
    assert not garden.graph.is_deterministic and np.ptp(first) > 0
    np.testing.assert_array_equal(first, second)


def test_a_resumed_training_equals_an_unbroken_one(tmp_path):
    whole = presca_jax.run("train", workdir=tmp_path / "whole", accelerator=True, **TINY).workdir
    resumed = rewound(whole, tmp_path / "resumed")
    shutil.rmtree(resumed / "experience")
    presca_jax.run("train", workdir=resumed, accelerator=True, **TINY)
    with np.load(whole / "weights.npz") as one, np.load(resumed / "weights.npz") as other:
        np.testing.assert_equal(dict(one), dict(other))


def test_the_setting_reaches_the_runs_of_a_sweep(tmp_path):
    run = presca_jax.run(
        "sweep", workdir=tmp_path, command="teach", accelerator=True, unseen_maps=0
    )
    (config,) = tmp_path.glob("runs/*/config.toml")
    assert run.result["done"] == 1 and "accelerator = true" in config.read_text()
    assert '"preference_aligned": 1.0' in config.with_name("result.json").read_text()
