"""MobileNetV3-Large (Howard and others, 2019) without its classifier, from timm's weights."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from presca_jax.nn.graph import Builder, Graph

IMAGE = "image"
"""The input: red, green and blue from 0 to 255."""
MEAN = np.array([123.675, 116.28, 103.53], np.float32)
DEVIATION = np.array([58.395, 57.12, 57.375], np.float32)
"""ImageNet's."""
_STAGES = ((1, 1), (2, 2), (3, 2), (4, 2), (2, 1), (3, 2))
"""The count of blocks in each, and the stride of the first."""
_FIRST_HARD_SWISH, _EPSILON = 3, 1e-5


class Trunk(NamedTuple):
    graph: Graph
    levels: dict[int, tuple[str, int]]
    """By stride, the name of the last features there, and their channels."""
    activations: list[str]
    """After the stem, and inside the last block of each stage."""


def from_pretrained(stored: Mapping[str, np.ndarray]) -> Trunk:
    """Batch norms are folded into the convolutions, whose weights are then rounded to 16 bits."""
    net = Builder("trunk")

    def layer(x: str, conv: str, norm: str | None = None, stride: int = 1) -> str:
        kernel = stored[f"{conv}.weight"].transpose(2, 3, 1, 0)
        if norm:
            scale = stored[f"{norm}.weight"] / np.sqrt(stored[f"{norm}.running_var"] + _EPSILON)
            kernel = kernel * scale
            bias = stored[f"{norm}.bias"] - stored[f"{norm}.running_mean"] * scale
        else:
            bias = stored[f"{conv}.bias"]
        op = "depthwise" if conv.endswith("_dw") else "conv"
        return net.add(op, x, np.ascontiguousarray(kernel, np.float16), bias, stride=stride)

    def block(x: str, at: str, stride: int, activation: str) -> str:
        if f"{at}.conv_pwl.weight" not in stored:
            inner = net.add(activation, layer(x, f"{at}.conv_dw", f"{at}.bn1"))
            activations[at] = inner
            return net.add("add", x, layer(inner, f"{at}.conv_pw", f"{at}.bn2"))
        inner = net.add(activation, layer(x, f"{at}.conv_pw", f"{at}.bn1"))
        inner = net.add(activation, layer(inner, f"{at}.conv_dw", f"{at}.bn2", stride))
        activations[at.rpartition(".")[0]] = inner
        if f"{at}.se.conv_reduce.weight" in stored:
            gate = net.add("relu", layer(net.add("mean", inner), f"{at}.se.conv_reduce"))
            gate = net.add("hard_sigmoid", layer(gate, f"{at}.se.conv_expand"))
            inner = net.add("mul", inner, gate)
        inner = layer(inner, f"{at}.conv_pwl", f"{at}.bn3")
        keeps_shape = stride == 1 and channels(at) == stored[f"{at}.conv_pw.weight"].shape[1]
        return net.add("add", x, inner) if keeps_shape else inner

    def channels(at: str) -> int:
        return len(stored.get(f"{at}.conv_pwl.weight", stored[f"{at}.conv_pw.weight"]))

    x = net.add("mul", net.add("add", IMAGE, -MEAN[None, None]), 1 / DEVIATION[None, None])
    x, total, levels = net.add("hard_swish", layer(x, "conv_stem", "bn1", 2)), 2, {}
    activations = {"stem": x}
    for stage, (count, stride) in enumerate(_STAGES):
        total *= stride
        for number in range(count):
            activation = "hard_swish" if stage >= _FIRST_HARD_SWISH else "relu"
            x = block(x, at := f"blocks.{stage}.{number}", 1 if number else stride, activation)
        levels[total] = x, channels(at)
    return Trunk(net.graph(), levels, list(activations.values()))
