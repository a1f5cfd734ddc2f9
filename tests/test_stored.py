"""What users stored must keep opening. The files in stored/ are never made again: add to them."""

import json
import re
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest
from flax import traverse_util

import presca_jax
from presca_jax import PrescaError, envs, navigation
from presca_jax.agents.ppo.views import view_from_arrays
from presca_jax.concepts import Vocabulary
from presca_jax.concepts.queries.answer_log import read_answers
from presca_jax.navigation.estimators import checkpoint
from presca_jax.navigation.training import store
from presca_jax.navigation.training.panorama import recipe
from presca_jax.runs.navigation import evaluate
from presca_jax.runs.sweeps.sweep import status
from presca_jax.storage import checkpoints, files, journal
from presca_jax.teaching.backends.ppo import AGENT
from presca_jax.teaching.behaviour import load_behaviour
from presca_jax.web import uploads
from tests.support import scenes

ROOT = Path(__file__).parents[1]
STORED = ROOT / "tests" / "stored"
SOURCE = "".join(path.read_text() for path in (ROOT / "presca_jax").rglob("*.py"))
FORMATS = sorted(set(re.findall(r'Format\(\s*"([\w ]+)"', SOURCE)))
READERS = {".json": files.read_json, ".jsonl": journal.read, ".npz": files.read_npz}


def format_of(path):
    if path.suffix == ".npz":
        return np.load(path)["format"].item()
    text = path.read_text()
    return json.loads(text if path.suffix == ".json" else text.splitlines()[0]).get("format")


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_is_documented_and_has_an_example(name):
    assert f"| {name} |" in (ROOT / "docs" / "formats.md").read_text()
    path = next(p for p in STORED.rglob("*") if p.suffix in READERS and format_of(p) == name)
    assert READERS[path.suffix](path, files.Format(name, version=4))
    with pytest.raises(PrescaError, match="Upgrade presca_jax"):
        READERS[path.suffix](path, files.Format(name, version=0))  # as an older release would


def test_a_teaching(tmp_path):
    taught = shutil.copytree(STORED / "teach", tmp_path / "teach")
    concept = Vocabulary(taught / "concepts").load("in_storage_area")
    film = load_behaviour(taught)["before"][0]
    believed = [bool(concept.classifier(frame)) for frame in film.frames[[0, 6]]]
    assert believed == film.believed["in_storage_area"][[0, 6]].tolist() == [False, True]
    assert len(read_answers(taught)) == len(concept.examples.labels) + 2
    assert (
        "aligned 100%"
        in presca_jax.run("teach", workdir=taught, config=taught / "config.toml").summary
    )


@pytest.mark.parametrize("name", ["facing_reed", "tilted", "in_the_north_east", "tilted_or_near"])
def test_concepts_over_frames(name):
    """Of version 2: a formula with every kind of term, one off a lattice, and a model over
    features. Of version 3: a formula over parts."""
    concept = Vocabulary(STORED / "vocabulary").load(name)
    believed = jax.jit(jax.vmap(concept.classifier))(concept.examples.frames)
    assert believed.tolist() == concept.notes["believed"] and 0 < believed.mean() < 1


def test_a_ppo_agent():
    tree = traverse_util.unflatten_dict(checkpoints.load_arrays(STORED / "agent", AGENT), sep=".")
    env = envs.make("cats")
    frame = env.render(env.reset(jax.random.key(0)))
    features = jax.device_put(view_from_arrays(tree["view"]))(env, None, frame)
    assert len(features) == len(tree["actor"]["Dense_0"]["kernel"])


def test_a_training_run_and_its_scores():
    latest, saved = (
        navigation.load_checkpoint(STORED / "train" / at)
        for at in ("", "checkpoints/step-000000004")
    )
    np.testing.assert_array_equal(
        *(c.estimator.params["head"]["Dense_0"]["kernel"] for c in (latest, saved))
    )
    shard = files.read_npz(min((STORED / "train" / "experience").iterdir()), recipe.SHARD)
    assert store.from_arrays(recipe.Comparison, shard).distances.valid.any()
    assert [row["optimistic_outcome"] for row in evaluate.read_outcomes(STORED / "evaluate")] == [
        "reached"
    ]


@pytest.mark.slow
def test_a_training_of_the_map_network_resumes_in_its_second_round(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED / "floors", tmp_path / "floors"))
    run = presca_jax.run("train", workdir="unfinished", config="unfinished/config.toml")
    assert list(checkpoint.saved_steps(run.workdir)) == [7, 8, 12, 13]  # none was taken again
    assert [point["step"] for point in run.result["curve"]] == [4, 7, 8, 12, 13]
    # The second round's trips are not stored, so this follows from how today's robot drives.
    assert run.result["final"]["loss"] == pytest.approx(0.79211, rel=1e-3)


def test_a_sweep(tmp_path):
    sweep = shutil.copytree(STORED / "sweep", tmp_path / "sweep")
    assert status(sweep).startswith("2 runs: 1 done, 1 failed")
    again = presca_jax.run("sweep", workdir=sweep, config=sweep / "config.toml", dry_run=True)
    assert again.result["done"] == 1


def test_a_concept_from_photographs(tmp_path):
    concept = Vocabulary(STORED / "vocabulary").load("grass")
    region = concept.classifier.with_backbone(scenes.write_backbone(tmp_path / "backbone"))
    frames, classes = zip(scenes.scene(100), scenes.scene(101), strict=True)
    assert scenes.iou(region.mask(frames[0]), classes[0] == scenes.GRASS) > 0.85
    covers = [region.zone.is_met(each == scenes.GRASS) for each in classes]
    assert (
        concept.classifier.is_quick
        and [bool(concept.classifier(each)) for each in frames] == covers
    )
    expected = np.load(
        STORED / "grass_cover.npy"
    )  # of the small network, by the release's own code
    np.testing.assert_allclose(
        concept.classifier.quick.cover(scenes.scene(100, 48, 64)[0]), expected, atol=1e-4
    )


def test_a_navigator():
    """With a concept of version 4, which has a quick network, and a graded zone."""
    robot = navigation.Navigator.load(STORED / "navigator")
    assert robot.goal == (10, 6) and robot.networks == {"grass": "quick"}
    assert set(np.unique(robot.filter_mask()[0])) == {-1, 60, 100}
    region, (frame, classes) = (
        Vocabulary(STORED / "vocabulary").load("lawn").classifier,
        scenes.scene(100),
    )
    assert region.is_quick and scenes.iou(region.mask(frame), classes == scenes.GRASS) > 0.85


def test_an_uploaded_map():
    ((name, grid),) = uploads.kept(STORED / "upload", 0.25)
    assert (name, grid.cells.shape) == ("lab.yaml", (150, 180))
