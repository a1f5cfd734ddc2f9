"""The pretrained DINOv2, and the quick network's MobileNet, from the hub or from a folder."""

import dataclasses
import functools
import hashlib
import math
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import msgspec
import numpy as np
from jaxtyping import Array, Float, Float16

from presca_jax.envs.adapters.parts import require
from presca_jax.errors import PrescaError
from presca_jax.nn import dinov2, hub, mobilenet
from presca_jax.nn.mobilenet import DEVIATION, MEAN

DEFAULT, DEFAULT_TRUNK = "facebook/dinov2-small", "timm/mobilenetv3_large_100.ra_in1k"
_FILES = ("config.json", "model.safetensors")
_LEAST_PATCH_PX, _GRID_STEP, _WIDEST = 4, 4, 8
_MOST_PATCHES = 2048
"""A frame of more is read as four tiles, since attention grows with the square of their count."""


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Backbone:
    variables: Any
    network: dinov2.Dinov2 = dataclasses.field(metadata={"static": True})
    name: str = dataclasses.field(metadata={"static": True})
    """On the hub, with its commit unless that is pinned here; or a folder's absolute path."""
    digest: str = dataclasses.field(metadata={"static": True})

    def input_shape(self, height: int, width: int, patches: int) -> tuple[int, int]:
        """The size in pixels at which it reads a frame, in about so many patches.

        Sides are rounded coarsely, so that a folder of many sizes needs few compilations.
        """
        patches = min(patches, height * width // _LEAST_PATCH_PX**2)
        aspect = min(max(width / height, 1 / _WIDEST), _WIDEST)
        rows, columns = (
            max(1, round(math.sqrt(patches * stretch) / _GRID_STEP)) * _GRID_STEP
            for stretch in (1 / aspect, aspect)
        )
        patch_px = self.network.architecture.patch_size
        return rows * patch_px, columns * patch_px

    def __call__(self, image: Float[Array, "h w 3"]) -> Float16[Array, "rows columns width"]:
        """For an image of an `input_shape`, with values from 0 to 255."""
        read: Any = functools.partial(self.network.apply, self.variables)
        (height, width, _), image = image.shape, (image - MEAN) / DEVIATION
        if height * width <= _MOST_PATCHES * self.network.architecture.patch_size**2:
            return read(image).astype(jnp.float16)
        tiles = image.reshape(2, height // 2, 2, width // 2, 3).swapaxes(1, 2)
        tokens = jax.lax.map(read, jax.lax.collapse(tiles, 0, 2)).astype(jnp.float16)
        _, rows, columns, depth = tokens.shape
        by_row = tokens.reshape(2, 2, rows, columns, depth).swapaxes(1, 2)
        return by_row.reshape(2 * rows, 2 * columns, depth)


def load_backbone(name: str, digest: str | None = None) -> Backbone:
    """Given the `digest` that a concept recorded, it refuses other weights."""
    shown, (config, weights) = _locate(name, "backbone", DEFAULT)
    backbone = _load(shown, config, weights, weights.stat().st_mtime_ns)
    if digest not in (None, backbone.digest):
        raise PrescaError(
            f"The concept was learned with another backbone, of digest {digest}, and {name} has "
            f"{backbone.digest}. Give those weights with --backbone, or learn the concept again."
        )
    return backbone


def load_trunk(name: str) -> mobilenet.Trunk:
    _, (_, weights) = _locate(name, "trunk", DEFAULT_TRUNK)
    safetensors = require("safetensors", "photos")
    try:
        with safetensors.safe_open(weights, "numpy") as file:
            keys = file.keys()
            stored = {key: np.asarray(file.get_tensor(key), np.float32) for key in keys}
        return mobilenet.from_pretrained(stored)
    except (safetensors.SafetensorError, KeyError, ValueError) as error:
        raise PrescaError(
            f"The trunk in {weights.parent} is damaged, or is no MobileNetV3-Large of timm's "
            f"({error}). Download {DEFAULT_TRUNK} again."
        ) from error


def _locate(name: str, flag: str, default: str) -> tuple[str, list[Path]]:
    if Path(name).is_dir():
        if missing := [each for each in _FILES if not Path(name, each).is_file()]:
            raise PrescaError(f"The {flag}'s folder {name} has no {missing[0]}.")
        return str(Path(name).resolve()), [Path(name, each).resolve() for each in _FILES]
    if name.count("/") != 1 or name.startswith(("/", ".", "~")) or Path(name).exists():
        raise PrescaError(
            f"The {flag} {name} is no folder. Give --{flag} a folder that holds "
            f"{' and '.join(_FILES)}, or a name on the hub, such as {default}."
        )
    require("huggingface_hub", "photos")
    return hub.download(name, _FILES, flag=flag)


@functools.lru_cache(2)
def _load(name: str, config: Path, weights: Path, modified_ns: int) -> Backbone:
    safetensors = require("safetensors", "photos")
    try:
        described = msgspec.json.decode(config.read_bytes(), type=dict)
        if (kind := described.get("model_type")) != "dinov2":
            raise PrescaError(f"The backbone {name} is a {kind} model. Give a dinov2 one.")
        with safetensors.safe_open(weights, "numpy") as file:
            keys = file.keys()
            stored = {k.removeprefix("dinov2."): np.float32(file.get_tensor(k)) for k in keys}
        architecture = msgspec.convert(described, dinov2.Architecture)
        network, variables = dinov2.from_pretrained(architecture, stored)  # type: ignore[arg-type]
    except (msgspec.DecodeError, safetensors.SafetensorError, KeyError, ValueError) as error:
        raise PrescaError(
            f"The backbone in {config.parent} is damaged ({error}). Download it again."
        ) from error
    with weights.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()[:16]
    with jax.ensure_compile_time_eval():  # a concept may load it while it is being traced
        return Backbone(jax.tree.map(jnp.asarray, variables), network, name, digest)
