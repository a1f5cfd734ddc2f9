"""Masks as COCO annotations: one for each frame that shows the concept, as in COCO-Stuff."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from PIL import Image

from presca_jax.envs.adapters.parts import require
from presca_jax.storage.files import write_text

NAME = "coco.json"


def check_installed() -> ModuleType:
    return require("pycocotools.mask", "photos")


def write_coco(workdir: Path, concept: str, rows: Sequence[Mapping[str, Any]]) -> None:
    """`rows` are those of detections.csv."""
    tools, images, annotations = check_installed(), [], []
    for number, row in enumerate(rows, 1):
        size = {"height": row["height"], "width": row["width"]}
        images.append({"id": number, "file_name": row["source"], **size})
        with Image.open(workdir / row["mask"]) as image:
            runs = tools.encode(np.asfortranarray(np.asarray(image) > 0, np.uint8))
        if area := int(tools.area(runs)):
            annotations.append(
                {
                    "id": number,
                    "image_id": number,
                    "category_id": 1,
                    "segmentation": runs | {"counts": runs["counts"].decode()},
                    "area": area,
                    "bbox": tools.toBbox(runs).tolist(),
                    "iscrowd": 0,
                }
            )
    content = {
        "info": {"description": f"{concept}, as predicted by presca detect"},
        "licenses": [],
        "categories": [{"id": 1, "name": concept}],
        "images": images,
        "annotations": annotations,
    }
    write_text(workdir / NAME, json.dumps(content))
