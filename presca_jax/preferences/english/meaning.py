"""Matches a phrase to a concept by a sentence embedding. It needs the `language` extra."""

import functools
import importlib.util
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.preferences.english.lexicon import PLACES
from presca_jax.preferences.english.mentions import Matcher

DEFAULT = "Xenova/all-MiniLM-L6-v2"
_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
_PACKAGES = ("huggingface_hub", "onnxruntime", "tokenizers")
_LEAST_COSINE, _LEAST_LEAD = 0.7, 0.05  # a dog is 0.66 from a cat


def is_installed() -> bool:
    return all(map(importlib.util.find_spec, _PACKAGES))


@functools.cache
def matcher(model: str = DEFAULT) -> Matcher:
    """`model` is a name on the hub, or a folder with the same files."""
    import onnxruntime
    import tokenizers

    weights, vocabulary = (_fetched(model, name) for name in _FILES)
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

    def nearest(phrase: str, names: Sequence[str]) -> str | None:
        things = (
            " ".join(w for w in name.split("_") if w not in {*PLACES, "has"}) for name in names
        )
        cosines = [float(embedded(phrase) @ embedded(thing)) for thing in things]
        best, second, *_ = sorted([*cosines, 0.0, 0.0], reverse=True)
        is_clear = best >= _LEAST_COSINE and best - second >= _LEAST_LEAD
        return names[cosines.index(best)] if is_clear else None

    return nearest


def _fetched(model: str, name: str) -> str:
    import huggingface_hub as hub

    if (path := Path(model) / name).is_file():
        return str(path)
    try:
        stored = hub.try_to_load_from_cache(model, name)
        return stored if isinstance(stored, str) else hub.hf_hub_download(model, name)
    except Exception as error:  # the hub and its HTTP client share no narrower base class
        raise PrescaError(
            f"Cannot get the language model {model} ({type(error).__name__}). Give "
            f"--language_model a folder that holds {' and '.join(_FILES)}, or none."
        ) from error
