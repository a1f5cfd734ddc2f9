"""Drawn stand-ins for photographs, a tiny backbone with random weights, and a lane to drive."""

import json
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from PIL import Image
from safetensors.numpy import save_file

from presca_jax.concepts import Box

SKY, PATH, GRASS = range(3)
COLOURS = np.array([[120, 170, 235], [125, 115, 110], [50, 150, 50]])
QUICK = {"patches": 64, "first_frames": 6, "frames": 12, "quick": False}
SCALES, SHIFTS = ("weight", "running_var"), ("bias", "running_mean")


def scene(seed, height=96, width=128):
    """A frame and its classes: a slanted border parts grass from a path, under a sky."""
    rng = np.random.default_rng(seed)
    down, across = np.indices((height, width)) / np.array([height, width])[:, None, None]
    is_grass = (across > rng.uniform(0.2, 0.6) + rng.uniform(0, 0.3) * down) ^ (seed % 2 == 1)
    classes = np.where(down < rng.uniform(0.25, 0.45), SKY, PATH + is_grass).astype(np.uint8)
    frame = COLOURS[classes] * rng.uniform(0.85, 1.05) + rng.normal(0, 4, (height, width, 3))
    return frame.clip(0, 255).astype(np.uint8), classes


def write_scenes(folder, seeds):
    for part in ("frames", "masks"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        for part, pixels in zip(("frames", "masks"), scene(seed), strict=True):
            Image.fromarray(pixels).save(folder / part / f"{seed}.png")
    return folder


def write_backbone(folder, seed=0, *, swiglu=False, width=32):
    """In the hub's layout. The legacy generator keeps its stream, which stored concepts rely on."""
    rng, hidden = np.random.RandomState(seed), 88 if swiglu else 4 * width
    up, down = ("weights_in", "weights_out") if swiglu else ("fc1", "fc2")
    layers = {
        **{f"attention.attention.{each}": (width, width) for each in ("query", "key", "value")},
        "attention.output.dense": (width, width),
        f"mlp.{up}": (hidden * (1 + swiglu), width),
        f"mlp.{down}": (width, hidden),
        "norm1": (width,),
        "norm2": (width,),
    }
    shapes = {f"encoder.layer.0.{name}": shape for name, shape in layers.items()}
    shapes |= {"embeddings.patch_embeddings.projection": (width, 3, 14, 14), "layernorm": (width,)}
    stored = {
        "embeddings.cls_token": rng.normal(0, 0.1, (1, 1, width)),
        "embeddings.mask_token": np.zeros((1, width)),
        "embeddings.position_embeddings": rng.normal(0, 0.05, (1, 26, width)),
        **{f"encoder.layer.0.layer_scale{n}.lambda1": rng.uniform(0, 0.5, width) for n in (1, 2)},
    }
    for name, shape in shapes.items():
        spread = np.prod(shape[1:]) ** -0.5 if shape[1:] else 0.1
        stored[f"{name}.weight"] = rng.normal(len(shape) == 1, spread, shape)
        stored[f"{name}.bias"] = rng.normal(0, 0.1, shape[0])
    folder.mkdir(parents=True)
    save_file({k: np.float32(v) for k, v in stored.items()}, folder / "model.safetensors")
    config = {"model_type": "dinov2", "hidden_size": width, "num_hidden_layers": 1}
    config |= {"num_attention_heads": 2, "image_size": 70, "use_swiglu_ffn": swiglu}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


class Onlooker:
    """A user's own teacher, which knows each scene by its file's name."""

    asked, last = [], None

    def label(self, question):
        return bool(self._classes(question)[question.point] == GRASS)

    def box(self, question):
        row, column = np.median(np.argwhere(self._classes(question) == GRASS), 0).astype(int)
        return Box(row - 2, column - 2, row + 3, column + 3)

    def _classes(self, question):
        if question.number == Onlooker.last:
            raise KeyboardInterrupt
        Onlooker.asked.append(question)
        return scene(int(Path(question.source).stem))[1]


class Unsure(Onlooker):
    def label(self, question):
        return None


class Lane:
    """Three rows of ground, seen from the front. The straight way crosses grass in the middle."""

    action_names, num_states = ("forward", "left", "right"), 21

    def reset(self, key):
        return jnp.array([0, 1])

    def state_index(self, state):
        return state[0] * 3 + state[1]

    def step(self, key, state, action):
        moved = jnp.clip(state + jnp.array([[1, 0], [0, -1], [0, 1]])[action], 0, np.array([6, 2]))
        return moved, jnp.float32(moved[0] == 6), moved[0] == 6

    def concepts(self, state):
        return {"grass": self._is_grass(state[0], state[1])}

    def render(self, state):
        down, across = np.indices((48, 64))
        ahead, aside = np.int32(down < 30), (across >= 52).astype(int) - (across < 12)
        is_grass = self._is_grass(state[0] + ahead, state[1] + aside)
        classes = jnp.where(down < 16, SKY, PATH + is_grass)
        grain = jax.random.normal(jax.random.key(0), (48, 64, 3)) * 4
        return (jnp.asarray(COLOURS)[classes] + grain).astype(jnp.uint8)

    def _is_grass(self, along, across):
        return (along >= 2) & (along <= 4) & (across >= 1)


def write_trunk(folder, seed=0):
    """A narrow MobileNetV3 with random weights, in timm's layout."""
    rng, stored = np.random.RandomState(seed), {}

    def layer(conv, norm, outputs, inputs, side=1):
        shape = (outputs, inputs, side, side)
        stored[f"{conv}.weight"] = rng.normal(0, (inputs * side**2) ** -0.5, shape)
        if norm:
            stored.update({f"{norm}.{n}": rng.uniform(0.8, 1.2, outputs) for n in SCALES})
            stored.update({f"{norm}.{n}": rng.normal(0, 0.1, outputs) for n in SHIFTS})
        else:
            stored[f"{conv}.bias"] = rng.normal(0, 0.1, outputs)

    layer("conv_stem", "bn1", width := 8, 3, 3)
    layer("blocks.0.0.conv_dw", "blocks.0.0.bn1", 8, 1, 3)
    layer("blocks.0.0.conv_pw", "blocks.0.0.bn2", 8, 8)
    for stage, count in enumerate((2, 3, 4, 2, 3), 1):
        for at in (f"blocks.{stage}.{number}" for number in range(count)):
            layer(f"{at}.conv_pw", f"{at}.bn1", 12, width)
            layer(f"{at}.conv_dw", f"{at}.bn2", 12, 1, 5 if at == "blocks.2.0" else 3)
            layer(f"{at}.conv_pwl", f"{at}.bn3", width := 8 + stage, 12)
    layer("blocks.2.1.se.conv_reduce", None, 4, 12)
    layer("blocks.2.1.se.conv_expand", None, 12, 4)
    folder.mkdir(parents=True)
    save_file({k: np.float32(v) for k, v in stored.items()}, folder / "model.safetensors")
    (folder / "config.json").write_text("{}")
    return folder
