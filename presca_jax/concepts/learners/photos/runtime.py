"""Quick networks as ONNX: the file that is exported, and what runs them on the host.

On a CPU, ONNX Runtime takes a third of XLA's time for MobileNet, and compiles for no size of frame.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxtyping import Float

from presca_jax.concepts.learners.photos.familiarity import summaries_in
from presca_jax.concepts.learners.photos.quick import MOST_SAMPLES, QuickNetwork
from presca_jax.concepts.photos.images import Picture
from presca_jax.envs.adapters.parts import require
from presca_jax.nn.graph import Graph
from presca_jax.nn.mobilenet import IMAGE

if TYPE_CHECKING:
    from presca_jax.nn.onnx_graph import OnnxBuilder

FRAME, PROBABILITY = "frame", "probability"
_SIDES = ["height", "width"]
_INPUTS = {FRAME: (np.uint8, [*_SIDES, 3])}


def exported(network: QuickNetwork, about: Mapping[str, str]) -> bytes:
    """One file: from a uint8 `frame` `[H, W, 3]` to a float `probability` `[H, W]`."""
    onnx, net = require("onnx", "export"), _builder()
    _probability(net, network.head, _features(net, network.trunk, network.shape), PROBABILITY)
    model = net.model(_INPUTS, {PROBABILITY: (np.float32, _SIDES)})
    onnx.helper.set_model_props(model, dict(about))
    onnx.checker.check_model(model)
    return model.SerializeToString()


class Runtime:
    """Runs several quick networks on a frame. Those with the same trunk share one pass of it.

    It works on the caller's core alone, and several threads may call it at once.
    """

    def __init__(self, networks: Sequence[QuickNetwork]) -> None:
        net, passes = _builder(), list[tuple[QuickNetwork, dict[str, str]]]()
        self._networks, outputs = networks, dict[str, Any]()
        for number, network in enumerate(networks):
            values = next((v for other, v in passes if _share_a_trunk(network, other)), None)
            if values is None:
                passes.append((network, values := _features(net, network.trunk, network.shape)))
            found = _probability(net, network.head, values, f"{PROBABILITY}{number}")
            outputs[found] = np.float32, _SIDES
            summaries = [values[each] for each in summaries_in(network.trunk)] or [values[IMAGE]]
            outputs[net.add("Concat", *summaries, axis=1)] = np.float32, [None] * 4
        self.passes, self._session = len(passes), _session(net, outputs)

    def __call__(self, picture: Picture) -> list[tuple[Float[np.ndarray, "h w"], float | None]]:
        """For each network the probabilities, and the frame's novelty if it can tell."""
        found = self._session.run(None, {FRAME: picture})
        return [
            (chances, each.familiarity and float(each.familiarity.novelty(summary.ravel())))
            for each, chances, summary in zip(self._networks, found[::2], found[1::2], strict=True)
        ]


class FeatureReader:
    """Gives some values of a trunk for a frame, each as `[height, width, channels]`."""

    def __init__(self, trunk: Graph, shape: tuple[int, int], names: Sequence[str]) -> None:
        values, self._names = _features(net := _builder(), trunk, shape), names
        self._session = _session(net, {values[each]: (np.float32, [None] * 4) for each in names})

    def __call__(self, picture: Picture) -> dict[str, Float[np.ndarray, "h w channels"]]:
        found = self._session.run(None, {FRAME: picture})
        return {n: each[0].transpose(1, 2, 0) for n, each in zip(self._names, found, strict=True)}


def _builder() -> "OnnxBuilder":
    require("onnx", "photos")
    from presca_jax.nn.onnx_graph import OnnxBuilder

    return OnnxBuilder()


def _session(net: "OnnxBuilder", outputs: dict[str, Any]) -> Any:
    runtime = require("onnxruntime", "photos")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    model = net.model(_INPUTS, outputs).SerializeToString()
    return runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _features(net: "OnnxBuilder", trunk: Graph, shape: tuple[int, int]) -> dict[str, str]:
    """It shrinks the frame as `QuickNetwork.cover` does. Resize's own antialiasing is slower, and
    needs a newer opset."""
    (height, width), add = shape, net.add
    sides = add("Cast", add("Shape", FRAME, end=2), to=net.FLOAT)
    counts = add(
        "Clip", add("Round", add("Div", sides, np.array(shape, float))), 1.0, 1.0 * MOST_SAMPLES
    )
    counts = add("Cast", counts, to=net.INTEGER)
    planes = add("Cast", add("Transpose", FRAME, perm=[2, 0, 1]), to=net.FLOAT)
    samples = net.resized(add("Unsqueeze", planes, [0]), add("Mul", counts, shape))
    columns = add(
        "Reshape",
        samples,
        add("Concat", [3 * height, -1, width], add("Gather", counts, [1]), axis=0),
    )
    image = add("Reshape", add("ReduceMean", columns, axes=[1, 3]), [1, 3, height, width])
    return net.run(trunk, {IMAGE: image})


def _probability(net: "OnnxBuilder", head: Graph, features: dict[str, str], name: str) -> str:
    cover = net.add("Sigmoid", net.run(head, features)[head.output])
    enlarged = net.resized(cover, net.add("Shape", FRAME, end=2))
    return net.add("Squeeze", net.add("Clip", enlarged, 0.0, 1.0), [0, 1], name=name)


def _share_a_trunk(first: QuickNetwork, second: QuickNetwork) -> bool:
    one, other = first.trunk, second.trunk
    return (first.shape, one.nodes) == (second.shape, other.nodes) and all(
        np.array_equal(weight, other.weights[name]) for name, weight in one.weights.items()
    )
