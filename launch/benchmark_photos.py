"""The waits of `learn` on 200 photographs; distilling, the exported file, and `detect`."""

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
from launch.benchmark_navigation import unit_seconds
from launch.timing import race, start_command
from presca_jax.concepts.photos.backbone import DEFAULT, load_backbone
from presca_jax.concepts.photos.images import read_picture
from presca_jax.concepts.queries.answer_log import read_answers

_ROUNDS, _BY_THE_BACKBONE = 6, 12


def measure() -> list[dict[str, Any]]:
    train = Path(flags.FLAGS.data or "") / "photos" / "train"
    if not train.is_dir():
        raise SystemExit("The part `photos` needs --data, the folder that holds photos/.")
    load_backbone(DEFAULT)  # a download is not timed
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with mock.patch.dict(os.environ, XDG_CACHE_HOME=name, HF_HUB_CACHE=_hub_cache()):
            cases = {
                "nothing cached": ("road", 3),
                "a second concept, with no quick network": ("car", 8),
            }
            rows = [{"learn": case, **_waits(train, folder, *cases[case])} for case in cases]
            return [
                *rows,
                _distilling(train, folder),
                _exported(train, folder),
                _video(train, folder),
            ]


def _hub_cache() -> str:
    import huggingface_hub

    return huggingface_hub.constants.HF_HUB_CACHE


def _waits(train: Path, folder: Path, concept: str, value: int) -> dict[str, float]:
    """The simulated teacher answers at once, which leaves the learner no time to work ahead."""
    given = {"frames": train / "frames", "masks": train / "masks", "mask_value": value}
    given |= {"concept": concept, "max_questions": 40, "workdir": folder / concept}
    given |= {} if concept == "road" else {"set": "photos.quick=false"}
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


def _distilling(train: Path, folder: Path) -> dict[str, Any]:
    shutil.rmtree(folder / "presca_jax/features")
    began, flags = (
        time.perf_counter(),
        (f"--frames={train / 'frames'}", f"--workdir={folder / 'onnx'}"),
    )
    if start_command(
        folder / "no-xla", "export", "--concept=road", f"--vocabulary={folder / 'road'}", *flags
    ).wait():
        raise SystemExit("presca export failed.")
    return {"distil_and_export_with_nothing_cached_s": round(time.perf_counter() - began, 1)}


def _exported(train: Path, folder: Path) -> dict[str, Any]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "onnx/road.onnx", options)
    frame = read_picture(min((train / "frames").iterdir()))
    seconds = (
        race({"": lambda: [session.run(None, {"frame": frame}) for _ in range(50)]})[""].best_s / 50
    )
    return {
        "onnx_frames_a_second": round(1 / seconds, 1),
        "units": round(seconds / unit_seconds(), 2),
    }


def _video(train: Path, folder: Path) -> dict[str, Any]:
    """From the file to masks, overlays and the table, in a warm process."""
    import av

    frames = list(map(read_picture, sorted((train / "frames").iterdir()))) * _ROUNDS
    with av.open(folder / "drive.mp4", "w") as video:
        stream: Any = video.add_stream("h264", rate=30, options={"preset": "veryfast"})
        stream.height, stream.width, _ = frames[0].shape
        for frame in (*map(av.VideoFrame.from_ndarray, frames), None):
            video.mux(stream.encode(frame))

    def seconds_a_frame(**settings: Any) -> float:
        began, settings = (
            time.perf_counter(),
            settings | {"vocabulary": folder / "road", "frames": folder / "drive.mp4"},
        )
        run = presca_jax.run(
            "detect", workdir=tempfile.mkdtemp(dir=folder), concept="road", **settings
        )
        return round((time.perf_counter() - began) / run.result["frames"], 4)

    every = len(frames) // _BY_THE_BACKBONE
    return {
        "detect_s_a_frame": seconds_a_frame(),
        "by_the_backbone": min(
            seconds_a_frame(network="backbone", every=every + n) for n in (1, 3)
        ),
    }
