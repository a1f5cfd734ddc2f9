"""The waits of `learn` on 200 photographs, and `detect` beside the same backbone in PyTorch."""

import os
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from absl import flags

import presca_jax
from launch.timing import race, start_command
from presca_jax.concepts.photos.backbone import DEFAULT, load_backbone
from presca_jax.concepts.queries.answer_log import read_answers

_DETECTED, _PATCHES, _BATCHES = 12, (1408, 768), (1, 4)


def measure() -> list[dict[str, Any]]:
    train = Path(flags.FLAGS.data or "") / "photos" / "train"
    if not train.is_dir():
        raise SystemExit("The part `photos` needs --data, the folder that holds photos/.")
    load_backbone(DEFAULT)  # a download is not timed
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with mock.patch.dict(os.environ, XDG_CACHE_HOME=name, HF_HUB_CACHE=_hub_cache()):
            cases = {"nothing cached": ("road", 3), "a second concept": ("car", 8)}
            rows = [{"learn": case, **_waits(train, folder, *cases[case])} for case in cases]
            (folder / "frames").mkdir()
            for path in sorted((train / "frames").iterdir())[:_DETECTED]:
                shutil.copy(path, folder / "frames")
            return rows + [_beside_pytorch(folder, patches) for patches in _PATCHES]


def _hub_cache() -> str:
    import huggingface_hub

    return huggingface_hub.constants.HF_HUB_CACHE


def _waits(train: Path, folder: Path, concept: str, value: int) -> dict[str, float]:
    """The simulated teacher answers at once, which leaves the learner no time to work ahead."""
    given = {"frames": train / "frames", "masks": train / "masks", "mask_value": value}
    given |= {"concept": concept, "max_questions": 40, "workdir": folder / concept}
    began = time.perf_counter()
    process = start_command(folder / "xla", "learn", *(f"--{k}={v}" for k, v in given.items()))
    while not (folder / concept / "answers.jsonl").exists() and process.poll() is None:
        time.sleep(0.02)
    first_s = time.perf_counter() - began
    if process.wait():
        raise SystemExit("presca learn failed.")
    waits = [entry["learner_s"] for entry in read_answers(folder / concept)[1:]]
    return {
        "first_question_s": round(first_s, 1),
        "median_wait_s": round(float(np.median(waits)), 2),
        "longest_wait_s": round(max(waits), 2),
        "whole_command_s": round(time.perf_counter() - began, 1),
    }


def _beside_pytorch(folder: Path, patches: int) -> dict[str, Any]:
    """Ours is the whole job, from files to files. PyTorch's is the backbone alone."""
    import torch
    import transformers

    model = transformers.AutoModel.from_pretrained(DEFAULT).eval()
    images = torch.randn(_DETECTED, 3, *load_backbone(DEFAULT).input_shape(360, 480, patches))

    def ours() -> None:
        for stale in ("presca_jax/features", "found"):
            shutil.rmtree(folder / stale, ignore_errors=True)
        settings: dict[str, Any] = {
            "vocabulary": folder / "road",
            "frames": folder / "frames",
            "patches": patches,
        }
        presca_jax.run("detect", workdir=folder / "found", concept="road", **settings)

    def theirs(batch: int) -> None:
        with torch.inference_mode():
            for part in images.split(batch):
                model(part)

    runners = {str(batch): lambda batch=batch: theirs(batch) for batch in _BATCHES}
    times = {name: each.best_s for name, each in race({"ours": ours, **runners}, 1).items()}
    return {
        "patches": patches,
        "detect_s_a_frame": round(times.pop("ours") / _DETECTED, 2),
        "pytorch_backbone_s_a_frame": round(min(times.values()) / _DETECTED, 2),
    }
