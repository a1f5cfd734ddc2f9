import json
import os

import huggingface_hub
import jax
import numpy as np
import pytest

from presca_jax import PrescaError
from presca_jax.concepts.learners.photos.runtime import FeatureReader
from presca_jax.concepts.photos import features
from presca_jax.concepts.photos.backbone import DEFAULT, DEFAULT_TRUNK, load_backbone, load_trunk
from presca_jax.nn import dinov2, hub
from tests.support import dinov2_reference as reference
from tests.support import scenes


def assert_equals_the_reference(backbone, name):
    with jax.default_matmul_precision("highest"):
        tokens = jax.jit(type(backbone).__call__)(backbone, reference.image())
    assert tokens.shape[:2] == (6, 9)
    ours = np.float32(tokens).reshape(54, -1)[:: reference.EVERY]
    np.testing.assert_allclose(ours, np.load(reference.STORED)[name], rtol=1e-3, atol=5e-4)


def test_the_default_backbone_equals_the_reference_implementation():
    try:
        backbone = load_backbone(DEFAULT)
    except PrescaError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
    assert_equals_the_reference(backbone, "small")


def test_the_default_trunk_equals_the_reference_implementation():
    try:
        graph = load_trunk(DEFAULT_TRUNK).graph
    except PrescaError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
    ours = FeatureReader(graph, (96, 128), [graph.output])(scenes.scene(0)[0])[graph.output]
    theirs = np.load(reference.STORED.with_name("mobilenet_reference.npz"))["features"]
    assert np.abs(ours - theirs).max() < 0.02 * np.abs(theirs).max()  # the weights have 16 bits


def test_many_patches_are_read_as_four_tiles(tmp_path):
    backbone = load_backbone(str(scenes.write_backbone(tmp_path / "b")))
    image, read = scenes.scene(0, 48 * 14, 44 * 14)[0], jax.jit(type(backbone).__call__)
    top_right = read(backbone, image[: 24 * 14, 22 * 14 :])
    np.testing.assert_allclose(read(backbone, image)[:24, 22:], top_right, atol=1e-2)


def test_so_does_the_giant_models_architecture_one_head_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr(dinov2, "_MANY_TOKENS", 0)
    folder = scenes.write_backbone(tmp_path / "b", swiglu=True)
    assert_equals_the_reference(load_backbone(str(folder)), "swiglu")


def test_with_no_network_it_says_which_folder_to_bring(monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(PrescaError, match=r"hf download someone/absent .* --backbone=backbone"):
        load_backbone("someone/absent")


@pytest.mark.parametrize("model", [DEFAULT, "someone/other"])
def test_a_recorded_name_gives_the_same_weights_after_main_has_moved(tmp_path, monkeypatch, model):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    folder = tmp_path / f"models--{model.replace('/', '--')}"
    for part in ("refs", "snapshots"):
        (folder / part).mkdir(parents=True)

    def publish(commit, seed):
        scenes.write_backbone(folder / "snapshots" / commit, seed)
        (folder / "refs/main").write_text(commit)

    publish(hub.REVISIONS[DEFAULT], 0)
    first = load_backbone(model)
    publish("b" * 40, 1)
    assert first.name == (model if model == DEFAULT else f"{model}@{hub.REVISIONS[DEFAULT]}")
    assert load_backbone(first.name).digest == first.digest
    assert load_backbone(f"{model}@main").digest != first.digest


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("model.safetensors", None, "has no model.safetensors"),
        ("model.safetensors", "cut", "is damaged"),
        ("config.json", "{", "is damaged"),
        ("config.json", json.dumps({"model_type": "vit"}), "is a vit model"),
    ],
)
def test_a_bad_folder_is_refused(tmp_path, name, content, cause):
    path = scenes.write_backbone(tmp_path / "b") / name
    path.write_text(content) if content else path.unlink()
    with pytest.raises(PrescaError, match=cause):
        load_backbone(str(tmp_path / "b"))


def test_features_are_computed_once_and_a_damaged_entry_again(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    backbone, encode = load_backbone(str(scenes.write_backbone(tmp_path / "b"))), features._encode
    cache = features.FeatureCache(backbone, 64)
    first = cache.tokens(fitted := cache.fitted(scenes.scene(0)[0]))
    monkeypatch.setattr(features, "_encode", None)
    np.testing.assert_array_equal(features.FeatureCache(backbone, 64).tokens(fitted), first)
    monkeypatch.setattr(features, "_encode", encode)
    (entry,) = tmp_path.glob("presca_jax/features/*")
    entry.write_bytes(entry.read_bytes()[:200])
    np.testing.assert_array_equal(cache.tokens(fitted), first)
    other = load_backbone(str(scenes.write_backbone(tmp_path / "c", 1)))
    assert not np.allclose(features.FeatureCache(other, 64).tokens(fitted), first)
