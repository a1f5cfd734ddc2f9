"""Writes a `Graph` as ONNX, in standard operators alone. Images there are `[1, channels, h, w]`."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from presca_jax.nn.graph import Graph, Node, padding_of

OPSET, _IR_VERSION = 17, 8
_PLAIN = {"add": "Add", "mul": "Mul", "relu": "Relu", "hard_swish": "HardSwish"}
_PLAIN |= {"mean": "GlobalAveragePool"}
_CHANNELS_FIRST: dict[int, Callable[[np.ndarray], np.ndarray]] = {
    1: lambda bias: bias,
    3: lambda image: image.transpose(2, 0, 1)[None],
    4: lambda kernel: kernel.transpose(3, 2, 0, 1),
}


class OnnxBuilder:
    """Each method adds nodes, and returns the name of the last."""

    FLOAT, INTEGER = onnx.TensorProto.FLOAT, onnx.TensorProto.INT64

    def __init__(self) -> None:
        self._nodes, self._constants = list[onnx.NodeProto](), list[onnx.TensorProto]()
        self._names = (f"value{number}" for number in itertools.count())

    def add(self, op: str, *inputs: Any, name: str | None = None, **attributes: Any) -> str:
        """An input that is no name becomes a constant: int64, or float32."""
        names, name = list(map(self._named, inputs)), name or next(self._names)
        self._nodes.append(helper.make_node(op, names, [name], **attributes))
        return name

    def resized(self, image: str, sides: Any) -> str:
        """As `graph.resized`, to a height and a width."""
        sizes = self.add("Concat", self.add("Shape", image, end=2), sides, axis=0)
        return self.add("Resize", image, "", "", sizes, mode="linear")

    def sides(self, image: str) -> str:
        return self.add("Shape", image, start=2)

    def run(self, graph: Graph, given: dict[str, str]) -> dict[str, str]:
        """As calling the graph, on the names of values."""
        values: dict[str, Any] = dict(given)
        for name, weight in graph.weights.items():
            values[name] = _CHANNELS_FIRST[weight.ndim](np.asarray(weight))
        for node in graph.nodes:
            values[node.name] = self._node(node, [values[each] for each in node.inputs])
        return values

    def model(
        self, inputs: dict[str, tuple[Any, list[Any]]], outputs: dict[str, tuple[Any, list[Any]]]
    ) -> onnx.ModelProto:
        """Each input and output has its numpy type and its shape, where a word is any size."""
        given, made = (
            [
                helper.make_tensor_value_info(
                    name, helper.np_dtype_to_tensor_dtype(np.dtype(kind)), shape
                )
                for name, (kind, shape) in each.items()
            ]
            for each in (inputs, outputs)
        )
        graph = helper.make_graph(self._nodes, "presca", given, made, self._constants)
        versions = {"opset_imports": [helper.make_opsetid("", OPSET)], "ir_version": _IR_VERSION}
        return helper.make_model(graph, producer_name="presca_jax", **versions)

    def _node(self, node: Node, inputs: list[Any]) -> str:
        if node.op in ("conv", "depthwise"):
            outputs, _, side, _ = inputs[1].shape
            return self.add(
                "Conv",
                *inputs,
                group=outputs if node.op == "depthwise" else 1,
                pads=[padding_of(side)] * 4,
                strides=[node.stride] * 2,
            )
        if node.op == "hard_sigmoid":
            return self.add("HardSigmoid", *inputs, alpha=1 / 6, beta=0.5)
        if node.op == "resize_like":
            return self.resized(inputs[0], self.sides(inputs[1]))
        return self.add(_PLAIN[node.op], *inputs)

    def _named(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        value = np.asarray(value)
        value = value.astype(np.float32 if value.dtype.kind == "f" else np.int64)
        self._constants.append(numpy_helper.from_array(value, next(self._names)))
        return self._constants[-1].name
