import csv
import dataclasses
import logging
import shutil
from pathlib import Path

import jax
import numpy as np
import onnxruntime
import pytest
from PIL import Image

import presca_jax
from presca_jax import PrescaError, preferences
from presca_jax.concepts import Detector, Vocabulary
from presca_jax.concepts.learners.photos.runtime import Runtime
from presca_jax.concepts.queries.answer_log import read_answers
from presca_jax.storage.files import digest_path
from tests.support import scenes


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = scenes.write_scenes(tmp_path_factory.mktemp("quick"), range(24))
    scenes.write_backbone(folder / "backbone"), scenes.write_trunk(folder / "trunk")
    return folder


def learn(home, workdir, folder=None, trunk="trunk", **settings):
    usual = {"concept": "grass", "mask_value": scenes.GRASS, "max_questions": 20}
    usual |= {part: (folder or home) / part for part in ("frames", "masks")}
    usual |= {"backbone": home / "backbone", "photos": scenes.QUICK | {"quick": True, "frames": 24}}
    distillation = {"steps": 200, "trunk": str(home / trunk)}
    return presca_jax.run("learn", workdir=workdir, distillation=distillation, **usual | settings)


@pytest.fixture(scope="module")
def learned(home):
    return learn(home, home / "run", vocabulary=home / "words")


@pytest.fixture(scope="module")
def region(learned, home):
    return Vocabulary(home / "words").load("grass").classifier


def run(command, home, workdir, **settings):
    settings = {"concept": "grass", "vocabulary": home / "words"} | settings
    return presca_jax.run(command, workdir=workdir, **settings)


def at_night(seed):
    frame, classes = scenes.scene(seed)
    return (frame * [0.25, 0.3, 0.45]).astype(np.uint8), classes


def test_learning_ends_with_a_quick_network_that_needs_no_backbone(learned, region):
    assert learned.result["agreement"]["iou"] > 0.85 and not learned.result["warnings"]
    assert "Quick network: an IoU of" in learned.summary and region.is_quick
    gone = dataclasses.replace(region, features=region.features._replace(backbone="./gone"))
    frame, classes = scenes.scene(100)
    assert scenes.iou(jax.jit(gone.mask)(frame), classes == scenes.GRASS) > 0.85
    assert not region.with_backbone().is_quick


def test_the_exported_file_gives_the_same_at_any_size(region, home, tmp_path):
    done = run("export", home, tmp_path)
    session = onnxruntime.InferenceSession(tmp_path / "grass.onnx")
    assert [each.name for each in session.get_outputs()] == ["probability"]
    assert done.result["agreement"]["agrees"] and not done.result["warnings"]
    for sides in ((1, 1), (31, 57), (97, 129), (700, 410)):
        frame, _ = scenes.scene(100, *sides)
        (found,) = session.run(None, {"frame": frame})
        assert found.shape == sides and found.dtype == np.float32
        assert 0 <= found.min() <= found.max() <= 1
    np.testing.assert_allclose(found, region.probabilities(frame), atol=2e-3)


def test_an_interrupted_export_leaves_no_file(learned, home, tmp_path, monkeypatch):
    def interrupted(path, content):
        with path.open("wb") as file:
            file.write(content[:100])
        raise KeyboardInterrupt

    before = digest_path(home / "words")
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(Path, "write_bytes", interrupted)
        run("export", home, tmp_path)
    assert not [path for path in tmp_path.iterdir() if "onnx" in path.name]
    assert digest_path(home / "words") == before and run("export", home, tmp_path).result["bytes"]


def test_concepts_share_one_pass_of_the_trunk(region):
    last = region.quick.head.nodes[-3].inputs[-1]  # the bias of the logits
    weights = region.quick.head.weights | {last: region.quick.head.weights[last] - 1e3}
    nowhere = dataclasses.replace(
        region.quick, head=dataclasses.replace(region.quick.head, weights=weights)
    )
    assert Runtime([region.quick, nowhere]).passes == 1
    frame, classes = scenes.scene(100)
    regions = [region, dataclasses.replace(region, quick=nowhere), region.with_backbone()]
    quick, none, slow = (each.probabilities > 0.5 for each in Detector(regions)(frame))
    assert not none.any() and (quick != slow).any()
    assert min(scenes.iou(each, classes == scenes.GRASS) for each in (quick, slow)) > 0.85


def test_detect_says_which_network_ran_and_flags_odd_frames(learned, home, tmp_path):
    (frames := tmp_path / "frames").mkdir()
    day, classes = scenes.scene(100)
    noise = np.random.default_rng(0).integers(0, 256, day.shape, np.uint8)
    pictures = {"covered": 0 * day, "day": day, "night": at_night(101)[0], "other": noise}
    for name, picture in (pictures | {"grey": np.uint16(day[..., 1]) * 257}).items():
        Image.fromarray(picture).save(frames / f"{name}.png")
    for network in ("quick", "backbone"):
        chosen = {"network": network} if network == "backbone" else {}
        done = run("detect", home, tmp_path / network, frames=frames, **chosen)
        assert done.result["network"] == network and f"ran on the {network}" in done.summary
        with (done.workdir / "detections.csv").open() as file:
            flagged = [row["source"] for row in csv.DictReader(file) if row["unfamiliar"] == "1"]
        assert flagged == ["covered.png", "grey.png", "night.png", "other.png"]
        assert "--teacher=web" in done.summary and done.result["unfamiliar"] == 4
        mask = np.asarray(Image.open(done.workdir / "masks/day.png")) > 0
        assert scenes.iou(mask, classes == scenes.GRASS) > 0.85


def test_more_answers_go_to_the_flagged_frames_and_the_day_is_not_forgotten(
    learned, home, tmp_path
):
    words, folder = shutil.copytree(home / "words", tmp_path / "words"), tmp_path / "later"
    scenes.write_scenes(folder, range(50, 74))
    for seed in range(62, 74):
        Image.fromarray(at_night(seed)[0]).save(folder / f"frames/{seed}.png")
    more = learn(home, tmp_path / "run", folder, vocabulary=words)
    asked = [int(Path(each["source"]).stem) for each in read_answers(more.workdir)]
    assert more.result["unfamiliar_frames"] == 12 and np.mean(np.greater(asked, 61)) > 0.5
    concept = Vocabulary(words).load("grass")
    assert len(concept.examples.labels) == 40
    for frame, classes in (scenes.scene(100), at_night(100)):
        (found,) = Detector([concept.classifier])(frame)
        assert scenes.iou(found.probabilities > 0.5, classes == 2) > 0.8 and not found.is_unfamiliar


def test_frames_that_teach_nothing_are_refused(region, home, tmp_path):
    concept = Vocabulary(home / "words").load("grass")
    bare = dataclasses.replace(region, quick=None, frames=())
    Vocabulary(words := tmp_path / "words").add(dataclasses.replace(concept, classifier=bare))
    settings = {"vocabulary": words, "distillation": {"trunk": str(home / "trunk")}}
    with pytest.raises(PrescaError, match="Give --frames"):
        run("export", home, tmp_path / "a", **settings)
    with pytest.raises(PrescaError, match="at least 8 frames"):
        run("export", home, tmp_path / "b", frames=home / "frames/0.png", **settings)
    for kind, word in ((scenes.SKY, "none"), (scenes.GRASS, "all")):
        (folder := tmp_path / word).mkdir()
        for seed in range(8):
            frame = scenes.COLOURS[kind] + np.random.default_rng(seed).normal(0, 4, (96, 128, 3))
            Image.fromarray(np.uint8(frame)).save(folder / f"{seed}.png")
        with pytest.raises(PrescaError, match=f"covers {word} of these"):
            run("export", home, tmp_path / f"run-{word}", frames=folder, **settings)


def test_without_a_trunk_the_answers_are_kept_and_the_backbone_is_used(home, tmp_path):
    done = learn(home, tmp_path / "run", trunk="absent")
    assert done.result["verdict"] == "learned" and "is no folder" in done.summary
    found = run(
        "detect", home, tmp_path / "d", vocabulary=done.workdir, frames=home / "frames/0.png"
    )
    assert found.result["network"] == "backbone" and "presca distil" in found.summary


@pytest.mark.slow
def test_constrain_takes_the_backbone_for_frames_that_are_unfamiliar(learned, home, caplog):
    class Seen(scenes.Lane):
        def __init__(self, frame):
            self.render = lambda _: jax.numpy.asarray(frame)

    with caplog.at_level(logging.INFO, "presca_jax"):
        preferences.constrain(Seen(scenes.scene(100)[0]), "avoid grass", home / "words")
        assert "found by its quick network" in caplog.text and "slow" not in caplog.text
        preferences.constrain(Seen(at_night(100)[0]), "avoid grass", home / "words")
        assert "slow backbone" in caplog.text
