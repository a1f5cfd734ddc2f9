"""Matches a phrase to a concept by a sentence embedding. It needs the `language` extra."""

import functools
import importlib.util
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from presca_jax.nn import hub
from presca_jax.preferences.english.mentions import Matcher

DEFAULT = "Xenova/all-MiniLM-L6-v2"
_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
_PACKAGES = ("huggingface_hub", "onnxruntime", "tokenizers")
_LEAST_COSINE, _LEAST_LEAD = 0.75, 0.05  # red is 0.72 from blue, and a lawn 0.82 from grass


def is_installed() -> bool:
    return all(map(importlib.util.find_spec, _PACKAGES))


@functools.cache
def matcher(model: str = DEFAULT) -> Matcher:
    """`model` is a name on the hub, or a folder with the same files."""
    import onnxruntime
    import tokenizers

    paths = [Path(model, name) for name in _FILES]
    if not all(path.is_file() for path in paths):
        paths = hub.download(model, _FILES, flag="language_model").paths
    weights, vocabulary = map(str, paths)
    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(weights, providers=["CPUExecutionProvider"])
    tokenizer = tokenizers.Tokenizer.from_file(vocabulary)
    tokenizer.padding = None
    encode = tokenizer.compile().encode

    @functools.lru_cache(1024)
    def embedded(phrase: str) -> np.ndarray:
        ids = np.array([encode(phrase).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids}
        mean = session.run(None, inputs)[0][0].mean(axis=0)
        return mean / np.linalg.norm(mean)

    def nearest(phrase: str, things: Sequence[str]) -> str | None:
        cosines = [float(embedded(phrase) @ embedded(thing)) for thing in things]
        best, second, *_ = sorted([*cosines, 0.0, 0.0], reverse=True)
        is_clear = best >= _LEAST_COSINE and best - second >= _LEAST_LEAD
        return things[cosines.index(best)] if is_clear else None

    return nearest
