"""The network that estimates a subgoal's properties from a panorama centred on it."""

import dataclasses
import functools
from typing import Annotated, Any, ClassVar, Literal

import flax.linen as nn
import jax
import jax.numpy as jnp
import msgspec
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from presca_jax.navigation.planning.estimator import (
    CONTEXT_SIZE,
    MAP_PIXEL_CELLS,
    Estimator,
    EstimatorConfig,
    Inputs,
    with_context,
)
from presca_jax.nn import convolutions
from presca_jax.nn.accelerator import full_precision
from presca_jax.nn.layers import BatchNorm

_Size = Annotated[int, msgspec.Meta(ge=1, le=512)]
Precision = Literal["float32", "bfloat16"]
_OFFSET_SCALE = 100.0


class NetworkConfig(EstimatorConfig, frozen=True, kw_only=True):
    """The defaults are the compact form, which reads 4×4 patches in place of A.1's first blocks."""

    patch: _Size = 4
    image_blocks: tuple[_Size, ...] = ()  # before the goal's and subgoal's positions join
    joint_blocks: tuple[_Size, ...] = (16, 32)
    bottleneck: _Size = 16
    dense: tuple[_Size, ...] = (64, 32)
    cost_scale: Annotated[float, msgspec.Meta(gt=0, le=1e4)] = 10.0  # cells per unit of output

    def __post_init__(self) -> None:
        if self.width % self.shrink or self.height % self.shrink:
            raise ValueError(f"width and height must be multiples of {self.shrink} here")

    @property
    def shrink(self) -> int:
        return self.patch * 2 ** (len(self.image_blocks) + len(self.joint_blocks))

    @property
    def code_size(self) -> int:
        """How many features the encoder draws from a view."""
        places = self.width * self.height // self.shrink**2 + (self.map_side // 8) ** 2
        return self.bottleneck * places


PAPER_NETWORK = NetworkConfig(
    width=512,
    height=128,
    patch=1,
    image_blocks=(16, 16),
    joint_blocks=(32, 32, 32, 32),
    bottleneck=4,
    dense=(32, 16),
    cost_scale=1.0,
)
_PATCH_CHANNELS, _MAP_BLOCKS = 16, (16, 32)


def position_images(offset: Float[Array, "batch 2"], width: int) -> Float[Array, "batch width 2"]:
    """The offset in the frame of a robot that faces each column in turn."""
    angle = np.linspace(-np.pi, np.pi, width, endpoint=False, dtype=np.float32)[None]
    ahead, left = offset[:, :1], offset[:, 1:]
    cos, sin = np.cos(angle), np.sin(angle)
    return jnp.stack([ahead * cos + left * sin, left * cos - ahead * sin], axis=-1) / _OFFSET_SCALE


def _activate(x: Array, train: bool, pool: bool = False) -> Array:
    return nn.leaky_relu(BatchNorm(momentum=0.99, pool=pool)(x.astype(jnp.float32), train), 0.1)


def _convolution(views: int, train: bool) -> convolutions.Convolution:
    """Loops take a few views at a time. Larger batches would outgrow the cache as products."""
    if views <= 8:
        return convolutions.of_few_images
    return convolutions.for_training(convolutions.widened) if train else convolutions.plain


class _Encoder(nn.Module):
    config: NetworkConfig
    precision: Precision

    @nn.compact
    def __call__(self, inputs: Inputs, train: bool) -> Float[Array, "batch features"]:
        config, x = self.config, inputs.image
        conv = functools.partial(
            nn.Conv,
            kernel_size=(3, 3),
            use_bias=False,
            dtype=self.precision,
            conv_general_dilated=_convolution(len(x), train),
        )

        def blocks(x: Array, widths: tuple[int, ...]) -> Array:
            for channels in widths:
                x = _activate(conv(channels)(x), train)
                x = _activate(conv(channels)(x), train, pool=True)
            return x

        def mix(x: Array, channels: int, name: str) -> Array:
            return _activate(nn.Dense(channels, use_bias=False, name=name)(x), train)

        if config.patch > 1:
            x = mix(_patches(x, config.patch), _PATCH_CHANNELS, "patches")
        x = blocks(x, config.image_blocks)
        positions = [
            jnp.broadcast_to(position_images(offset, x.shape[2])[:, None], (*x.shape[:3], 2))
            for offset in (inputs.goal, inputs.subgoal)
        ]
        x = blocks(jnp.concatenate([x, *positions], axis=-1), config.joint_blocks)
        features = mix(x, config.bottleneck, "bottleneck").transpose(0, 3, 1, 2).reshape(len(x), -1)
        if not config.map_side:
            return features
        x = blocks(mix(_map_planes(inputs), _PATCH_CHANNELS, "map_patches"), _MAP_BLOCKS)
        x = mix(x, config.bottleneck, "map_bottleneck")
        return jnp.concatenate([features, x.reshape(len(x), -1)], axis=1)


def _patches(x: Float[Array, "batch h w c"], size: int) -> Float[Array, "batch h/size w/size _"]:
    batch, height, width, channels = x.shape
    x = x.reshape(batch, height // size, size, width // size, size * channels).swapaxes(2, 3)
    return x.reshape(*x.shape[:3], -1)


def _map_planes(inputs: Inputs) -> Float[Array, "batch side/2 side/2 planes"]:
    """2×2 patches of free and blocked cells, and the direction and nearness of the goal."""
    known = jnp.stack([inputs.surroundings == kind for kind in (1, 2)], axis=-1)
    known = _patches(known.astype(jnp.float32), 2)
    steps = (np.arange(known.shape[1], dtype=np.float32) - (known.shape[1] - 1) / 2) * 2
    places = np.stack(np.meshgrid(steps, steps, indexing="ij"), axis=-1) * MAP_PIXEL_CELLS
    to_goal = ((inputs.goal - inputs.subgoal)[:, None, None] - places[None]) / _OFFSET_SCALE
    length = jnp.linalg.norm(to_goal, axis=-1, keepdims=True)
    return jnp.concatenate(
        [known, to_goal / (length + 0.1), jnp.exp(-3 * length), jnp.log1p(length)], -1
    )


class _Head(nn.Module):
    config: NetworkConfig

    @nn.compact
    def __call__(self, x: Float[Array, "batch features"], train: bool) -> Float[Array, "batch 3"]:
        for width in self.config.dense:
            x = _activate(nn.Dense(width, use_bias=False)(x), train)
        scale = np.array([[1.0, self.config.cost_scale, self.config.cost_scale]], np.float32)
        return nn.Dense(3)(x) * scale


class SubgoalNetwork(nn.Module):
    """Appendix A.1. Its outputs are the logit of P, then R_S and R_E in cells."""

    config: NetworkConfig
    precision: Precision = "float32"
    """Of the convolutions. Weights, batch statistics and all else stay in float32."""

    def setup(self) -> None:
        self.encoder, self.head = _Encoder(self.config, self.precision), _Head(self.config)

    def __call__(self, inputs: Inputs, train: bool = False) -> Float[Array, "batch 3"]:
        return self.head(self.encode(inputs, train), train)

    def encode(self, inputs: Inputs, train: bool = False) -> Float[Array, "batch features"]:
        code = self.encoder(inputs, train)
        return with_context(code, inputs.context) if self.config.context else code

    def decode(self, features: Float[Array, "batch features"]) -> Float[Array, "batch 3"]:
        return self.head(features, False)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class NetworkEstimator(Estimator):
    """The network with its weights, in evaluation mode. New weights reuse compiled programs."""

    config: NetworkConfig = dataclasses.field(metadata={"static": True})
    params: Any
    batch_stats: Any

    kind: ClassVar[str] = "panorama"

    def encode(self, inputs: Inputs) -> Float[Array, "batch features"]:
        return self._apply("encode", inputs)

    def decode(self, features: Float[Array, "batch features"]) -> Float[Array, "batch 3"]:
        return self._apply("decode", features)

    def encoder_params(self) -> Any:
        return self.params["encoder"]

    def in_basis(self, edit: Any, basis: Float[Array, "features features"]) -> Any:
        first = edit["head"]["Dense_0"]
        first = first | {"kernel": basis @ first["kernel"]}
        return edit | {"head": edit["head"] | {"Dense_0": first}}

    def _apply(self, method: str, argument: Any) -> Any:
        variables = {"params": self.params, "batch_stats": self.batch_stats}
        with full_precision():
            return SubgoalNetwork(self.config).apply(variables, argument, method=method)


@functools.partial(jax.jit, static_argnums=0)
def new_estimator(config: NetworkConfig, key: PRNGKeyArray) -> NetworkEstimator:
    offset = jnp.zeros((1, 2))
    surroundings = jnp.zeros((1, config.map_side, config.map_side), jnp.uint8)
    image, context = jnp.zeros((1, config.height, config.width, 3)), jnp.zeros((1, CONTEXT_SIZE))
    blank = Inputs(image, offset, offset, surroundings, context)
    variables = SubgoalNetwork(config).init(key, blank)
    return NetworkEstimator(config, variables["params"], variables["batch_stats"])
