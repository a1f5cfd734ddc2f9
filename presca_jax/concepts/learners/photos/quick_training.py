"""Trains a quick network's head. The trunk is frozen, so each view of a frame passes it once."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import cv2
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from presca_jax.concepts.learners.photos.runtime import FeatureReader
from presca_jax.concepts.photos.images import Picture
from presca_jax.nn.cores import on_all_cores
from presca_jax.nn.graph import Builder, Graph
from presca_jax.nn.mobilenet import DEVIATION, IMAGE, MEAN, Trunk
from presca_jax.nn.update import TrainState, update

_WIDTHS = {32: 128, 16: 64, 8: 32, 4: 16}
"""The head's channels, by stride."""
_VIEWS, _BATCH, _LEARNING_RATE, _WEIGHT_DECAY = 384, 2, 5e-3, 0.05
_ZOOMS, _GAINS, _TINT = (0.85, 1.35), (0.65, 1.35), 0.05
_DIMMED, _DIMMEST, _BLURRED, _MOST_BLUR_PX = 0.2, 0.3, 0.15, 1.5
"""The shares of views that are also dimmed and blurred, and by how much at most."""
_TARGET = "target"


class Labelled(NamedTuple):
    """Both are at the size that the network reads."""

    picture: Picture
    probabilities: Float[np.ndarray, "h w"]


def train_head(
    trunk: Trunk, frames: Sequence[Labelled], steps: int, seed: int, on_step: Callable[[], Any]
) -> Graph:
    rng = np.random.default_rng(seed)
    names = [name for stride, (name, _) in trunk.levels.items() if stride in _WIDTHS]
    read = FeatureReader(trunk.graph, frames[0].picture.shape[:2], names)
    scaling, scaled = _standardiser([read(each.picture) for each in frames[:16]])

    def view(number: int) -> dict[str, np.ndarray]:
        picture, target = frames[number % len(frames)]
        if number >= len(frames):
            picture, target = _varied(picture, target, np.random.default_rng([seed, number]))
        features = {
            name: each.astype(np.float16, order="C") for name, each in read(picture).items()
        }
        return features | {IMAGE: _halved(picture), _TARGET: _halved(target).astype(np.float16)}

    views = list(on_all_cores(view, range(max(_VIEWS, 2 * len(frames)))))
    share = float(np.mean([each.probabilities.mean() for each in frames]))
    head = new_head(trunk, scaled, share, rng)
    state = TrainState.create({"params": head.weights}, _optimiser(steps))
    order = np.concatenate(
        [rng.permutation(len(views)) for _ in range(steps * _BATCH // len(views) + 1)]
    )
    for step in range(steps):
        chosen = [views[each] for each in order[step * _BATCH :][:_BATCH]]
        batch = {name: np.stack([each[name] for each in chosen]) for name in chosen[0]}
        state = _step(jax.block_until_ready(state), scaling, Graph({}, head.nodes), batch, steps)
        on_step()
    return scaling + Graph(jax.device_get(state.params), head.nodes)


def mild_views(picture: Picture) -> list[Picture]:
    """The frame, and then changes of it that are well within what the head is trained on."""
    relit = (cv2.convertScaleAbs(picture, alpha=gain) for gain in (0.75, 1.25))
    return [picture, *relit, cv2.GaussianBlur(picture, (0, 0), 0.7)]


def _standardiser(samples: Sequence[Mapping[str, np.ndarray]]) -> tuple[Graph, dict[str, str]]:
    """Also the name that each feature has after it."""
    net, scaled = Builder("scaled"), {}
    moments = {IMAGE: (MEAN, DEVIATION)}
    for name in samples[0]:
        values = np.stack([each[name] for each in samples])
        moments[name] = values.mean(axis=(0, 1, 2)), values.std(axis=(0, 1, 2)) + 0.1
    for name, (mean, deviation) in moments.items():
        kernel = (1 / deviation)[None, None, None]
        scaled[name] = net.add("depthwise", name, kernel, -mean / deviation)
    return net.graph(), scaled


def new_head(
    trunk: Trunk, scaled: Mapping[str, str], share: float, rng: np.random.Generator
) -> Graph:
    """A feature pyramid, which ends in a linear model of the logit by each pixel's colour."""
    net = Builder("head")

    def conv(x: str, inputs: int, outputs: int, gain: float = 1.0, bias: float = 0.0) -> str:
        kernel = rng.normal(0, gain * inputs**-0.5, (1, 1, inputs, outputs))
        return net.add("conv", x, kernel.astype(np.float32), np.full(outputs, bias, np.float32))

    def context(x: str, width: int) -> str:
        kernel = rng.normal(0, 1 / 3, (3, 3, 1, width)).astype(np.float32)
        around = net.add("depthwise", x, kernel, np.zeros(width, np.float32))
        return net.add("add", x, net.add("relu", conv(around, width, width)))

    x, width = "", 0
    for stride in (each for each in _WIDTHS if each in trunk.levels):
        name, channels = trunk.levels[stride]
        own = conv(scaled[name], channels, _WIDTHS[stride])
        if x:
            own = net.add("add", own, net.add("resize_like", conv(x, width, _WIDTHS[stride]), own))
        x, width = net.add("relu", own), _WIDTHS[stride]
        x = context(x, width) if stride > 4 else x
    prior = float(np.log((share + 0.01) / (1.01 - share)))
    slopes = net.add("resize_like", conv(x, width, 3, 0.1), IMAGE)
    by_colour = conv(net.add("mul", slopes, scaled[IMAGE]), 3, 1)
    net.add("add", by_colour, net.add("resize_like", conv(x, width, 1, 0.1, prior), IMAGE))
    return net.graph()


def _optimiser(steps: int) -> optax.GradientTransformation:
    rate = optax.warmup_cosine_decay_schedule(0, _LEARNING_RATE, steps // 20, steps)
    return optax.chain(optax.clip_by_global_norm(1), optax.adamw(rate, weight_decay=_WEIGHT_DECAY))


@functools.partial(jax.jit, static_argnames="steps")
def _step(
    state: TrainState, scaling: Graph, head: Graph, batch: dict[str, Array], steps: int
) -> TrainState:
    """The soft IoU keeps a small concept from being outweighed by its background."""
    targets = batch[_TARGET].astype(jnp.float32)

    def loss(variables: Any) -> Any:
        graph = scaling + Graph(variables["params"], head.nodes)
        logits = jax.vmap(lambda given: graph(given)[graph.output][..., 0])(batch)
        said, is_on = jax.nn.sigmoid(logits), targets > 0.5
        overlap = ((said * is_on).mean() + 1e-3) / (jnp.maximum(said, is_on).mean() + 1e-3)
        errors = optax.sigmoid_binary_cross_entropy(logits, targets).mean()
        return errors - 0.5 * overlap, ({}, None)

    return update(state, _optimiser(steps), loss)[0]


def _varied(picture: Picture, target: np.ndarray, rng: np.random.Generator) -> tuple[Any, Any]:
    """Flipped, zoomed, shifted and relit, since each mask costs a pass of the backbone."""
    sides = np.array(target.shape[::-1])
    scales = rng.uniform(*_ZOOMS) * np.array([rng.choice([-1, 1]) * rng.uniform(0.9, 1.1), 1])
    slack = np.abs(np.abs(scales) - 1) / 2 + 0.04
    shift = sides * ((1 - scales) / 2 + slack * rng.uniform(-1, 1, 2))
    matrix = np.column_stack([np.diag(scales), shift])
    moved, mask = (
        cv2.warpAffine(each, matrix, sides.tolist(), borderMode=cv2.BORDER_REFLECT)
        for each in (picture, target)
    )
    gains = rng.uniform(*_GAINS) * rng.uniform(1 - _TINT, 1 + _TINT, 3)
    if rng.random() < _DIMMED:
        gains *= rng.uniform(_DIMMEST, 1)
    if rng.random() < _BLURRED:
        moved = cv2.GaussianBlur(moved, (0, 0), _MOST_BLUR_PX * rng.uniform(0.3, 1))
    levels = 255 * np.linspace(0, 1, 256)[:, None, None] ** rng.uniform(0.85, 1.15) * gains
    return cv2.LUT(moved, levels.clip(0, 255).round().astype(np.uint8)), mask


def _halved(values: np.ndarray) -> np.ndarray:
    """The loss is taken at half the size, where the same colour model holds."""
    return cv2.resize(values, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
