"""A small convolutional network as data, so that one description is trained, stored and exported.

Every value is an image `[height, width, channels]`. `onnx_graph.py` writes the same nodes as ONNX.
"""

import dataclasses
import functools
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from presca_jax.nn.accelerator import full_precision

Image = Float[Array, "h w channels"]


class Node(NamedTuple):
    name: str
    op: str
    inputs: tuple[str, ...]
    """The names of earlier nodes, of weights, or of what the caller gives."""
    stride: int = 1


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Graph:
    weights: dict[str, Any]
    nodes: tuple[Node, ...] = dataclasses.field(metadata={"static": True})

    @full_precision()
    def __call__(self, given: Mapping[str, Any]) -> dict[str, Image]:
        """Every node's value, beside those that were given."""
        values = {
            n: jnp.asarray(each, jnp.float32) for n, each in {**self.weights, **given}.items()
        }
        for name, op, inputs, stride in self.nodes:
            options = {"stride": stride} if op in ("conv", "depthwise") else {}
            values[name] = _OPS[op](*(values[each] for each in inputs), **options)
        return values

    def __add__(self, other: "Graph") -> "Graph":
        return Graph(self.weights | other.weights, self.nodes + other.nodes)

    @property
    def output(self) -> str:
        return self.nodes[-1].name

    def to_arrays(self) -> dict[str, Any]:
        nodes = np.frombuffer(json.dumps(self.nodes).encode(), np.uint8)
        return {"nodes": nodes, "weights": self.weights}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> "Graph":
        nodes = json.loads(arrays["nodes"].tobytes())
        listed = tuple(Node(name, op, tuple(inputs), stride) for name, op, inputs, stride in nodes)
        return cls(dict(arrays.get("weights", {})), listed)


class Builder:
    """Each method adds nodes, and returns the name of the last."""

    def __init__(self, prefix: str) -> None:
        self._prefix, self._nodes, self._weights = prefix, list[Node](), dict[str, np.ndarray]()

    def add(self, op: str, *inputs: str | np.ndarray, stride: int = 1) -> str:
        """An array among the inputs becomes a weight."""
        name = f"{self._prefix}{len(self._nodes)}"
        names = [x if isinstance(x, str) else f"{name}_{at}" for at, x in enumerate(inputs)]
        self._weights |= {
            n: x for n, x in zip(names, inputs, strict=True) if not isinstance(x, str)
        }
        self._nodes.append(Node(name, op, tuple(names), stride))
        return name

    def graph(self) -> Graph:
        return Graph(dict(self._weights), tuple(self._nodes))


def padding_of(side: int) -> int:
    """An odd kernel keeps an image's size. An even one cuts it into patches."""
    return side // 2 * (side % 2)


def _shifts(x: Image, side: int, stride: int) -> Sequence[Image]:
    pad = padding_of(side)
    x = jnp.pad(x, ((pad, pad), (pad, pad), (0, 0)))
    rows, columns = (length - side + 1 for length in x.shape[:2])
    return [
        jax.lax.slice(x, (r, c, 0), (r + rows, c + columns, x.shape[2]), (stride, stride, 1))
        for r in range(side)
        for c in range(side)
    ]


def _conv(x: Image, kernel: Array, bias: Array, stride: int) -> Image:
    """The kernel is `[side, side, inputs, outputs]`."""
    patches = jnp.concatenate(_shifts(x, len(kernel), stride), axis=-1)
    return patches @ kernel.reshape(-1, len(bias)) + bias


def _depthwise(x: Image, kernel: Array, bias: Array, stride: int) -> Image:
    """The kernel is `[side, side, 1, channels]`. XLA's grouped convolution is slow on a CPU."""
    taps = zip(_shifts(x, len(kernel), stride), kernel.reshape(-1, len(bias)), strict=True)
    return sum((shifted * weight for shifted, weight in taps), bias)


def resized(x: Any, shape: Sequence[int]) -> Image:
    """Bilinear, between the middles of pixels."""
    return jax.image.resize(x, (*shape[:2], x.shape[2]), "linear", antialias=False)


_OPS: dict[str, Callable[..., Image]] = {
    "conv": _conv,
    "depthwise": _depthwise,
    "add": jnp.add,
    "mul": jnp.multiply,
    "relu": jax.nn.relu,
    "hard_sigmoid": jax.nn.hard_sigmoid,
    "hard_swish": jax.nn.hard_swish,
    "mean": functools.partial(jnp.mean, axis=(0, 1), keepdims=True),
    "resize_like": lambda x, other: resized(x, other.shape),
}
