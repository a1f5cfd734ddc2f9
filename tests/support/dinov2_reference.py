"""Writes dinov2_reference.npz with the reference implementation. It needs torch and transformers.

python -m tests.support.dinov2_reference
"""

import tempfile
from pathlib import Path

import numpy as np

from tests.support import scenes

STORED = Path(__file__).with_suffix(".npz")
EVERY = 7


def image():
    """Neither square nor of a trained size, so the positions are resampled."""
    return scenes.scene(0, 84, 126)[0]


if __name__ == "__main__":
    import torch
    import transformers

    with tempfile.TemporaryDirectory() as folder, torch.inference_mode():
        pixels = (image() / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        inputs = torch.tensor(pixels, dtype=torch.float32).permute(2, 0, 1)[None]
        models = {
            "small": "facebook/dinov2-small",
            "swiglu": scenes.write_backbone(Path(folder) / "swiglu", swiglu=True),
        }
        outputs = {
            name: transformers.Dinov2Model.from_pretrained(at)(inputs).last_hidden_state[
                0, 1::EVERY
            ]
            for name, at in models.items()
        }
        np.savez_compressed(STORED, **{name: each.numpy() for name, each in outputs.items()})
