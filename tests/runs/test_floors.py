"""`floors` through the commands: a question, a correction, and training on one's own maps."""

import shutil

import numpy as np
import pytest
from PIL import Image

import presca_jax
from presca_jax import PrescaError
from presca_jax.navigation.estimators import checkpoint
from presca_jax.navigation.maps.office import generate_office
from presca_jax.navigation.maps.world import WALL

SHORT = {"trips": [6], "steps": [40], "validation_trips": 4, "checkpoint_every": 20}


def save_ros_map(path, cells):
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(np.uint8(254) * (cells < WALL)).save(path.with_suffix(".pgm"))
    path.write_text(f"image: {path.stem}.pgm\nresolution: 0.1\norigin: [0, 0, 0]\n")


@pytest.mark.slow
def test_it_is_questioned_and_corrected(tmp_path):
    asked = {"checkpoint": "floors", "map": "office:3", "step": 0}
    few = {"anchor_episodes": 2, "probe_episodes": 1}
    result = presca_jax.run("intervene", workdir=tmp_path, **asked, **few).result
    assert result["changes"] and result["chosen_after"] == result["queried"]
    assert result["completeness_error"] < 0.01 and 0 < result["trust"] <= 1
    with np.load(tmp_path / "attributions.npz") as stored:
        unseen = stored["images"].sum(axis=-1) == 0
        assert stored["p_success"][~unseen].any() and not stored["p_success"][unseen].any()
    assert checkpoint.load_checkpoint(tmp_path).estimator.kind == "map"


@pytest.mark.slow
def test_it_trains_on_from_floors_resumes_and_says_whether_that_helped(tmp_path):
    save_ros_map(tmp_path / "maps/a.yaml", generate_office(np.random.default_rng(1))[:260, :260])
    settings = {"world": tmp_path / "maps", "checkpoint": "floors", "schedule": SHORT}
    run = presca_jax.run("train", workdir=tmp_path / "run", check_trips=2, **settings)
    check = run.result["check"]
    assert check["set_aside"] == "regions" and "on the regions that it set aside" in run.summary
    assert list(check["mean_cost_m"]) == ["trained", "before", "optimistic"]
    assert run.result["curve"][1]["loss"] < run.result["curve"][0]["loss"]
    assert [path.name for path in presca_jax.report(run.workdir)] == ["training.png", "summary.txt"]

    weights = (run.workdir / "weights.npz").read_bytes()
    shutil.rmtree(checkpoint.training_states(run.workdir)[-1])
    for name in ("weights.npz", "result.json"):
        (run.workdir / name).unlink()
    assert checkpoint.load_checkpoint(run.workdir).estimator.kind == "map"
    presca_jax.run("train", workdir=run.workdir, check_trips=2, **settings)
    assert (run.workdir / "weights.npz").read_bytes() == weights


@pytest.mark.parametrize(
    ("start", "message"), [("floors", "needs at least 300 m²"), ("maze", "not from maze")]
)
def test_training_says_what_it_needs(tmp_path, start, message):
    save_ros_map(tmp_path / "maps/a.yaml", np.zeros((60, 60), np.uint8))
    with pytest.raises(PrescaError, match=message):
        presca_jax.run("train", workdir=tmp_path / "run", world=tmp_path / "maps", checkpoint=start)
