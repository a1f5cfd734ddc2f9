"""Writes mobilenet_reference.npz: what timm's own code makes of a drawn scene.

It needs torch and timm: python -m tests.support.mobilenet_reference
"""

from pathlib import Path

import numpy as np
import timm
import torch

from presca_jax.concepts.photos.backbone import DEFAULT_TRUNK
from presca_jax.nn.mobilenet import DEVIATION, MEAN
from tests.support import scenes

if __name__ == "__main__":
    model = timm.create_model(f"hf_hub:{DEFAULT_TRUNK}", pretrained=True).eval()
    image = torch.tensor((scenes.scene(0)[0] - MEAN) / DEVIATION).permute(2, 0, 1)[None]
    with torch.inference_mode():
        features = model.blocks[:6](model.bn1(model.conv_stem(image)))[0].permute(1, 2, 0)
    np.savez(Path(__file__).with_suffix(".npz"), features=features.numpy())
