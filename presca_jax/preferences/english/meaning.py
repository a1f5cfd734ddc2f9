"""The cosine between two phrases' sentence embeddings. It needs the `language` extra."""

import functools
import importlib.util
from pathlib import Path

import numpy as np

from presca_jax.nn import hub
from presca_jax.preferences.english.concepts import Similarity

DEFAULT = "Xenova/all-MiniLM-L6-v2"
_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
_PACKAGES = ("huggingface_hub", "onnxruntime", "tokenizers")


def is_installed() -> bool:
    return all(map(importlib.util.find_spec, _PACKAGES))


@functools.cache
def similarity(model: str = DEFAULT) -> Similarity:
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

    return lambda one, another: float(embedded(one) @ embedded(another))
