"""DINOv2 (Oquab and others, 2023), the vision transformer, for one image at a time."""

import functools
from collections.abc import Mapping
from typing import Annotated, Any

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import msgspec
import numpy as np
from jaxtyping import Array, Float

from presca_jax.nn.accelerator import by_platform

Size = Annotated[int, msgspec.Meta(ge=1)]
_MANY_TOKENS = 1000
"""Beyond this, a CPU attends a third faster one head at a time."""
_KEYS_A = -0.75
"""The sharpness of PyTorch's bicubic kernel, which the weights were trained with. JAX's is -0.5."""


class Architecture(msgspec.Struct, frozen=True):
    """The fields of the hub's config.json that shape the network."""

    hidden_size: Size = 768
    num_hidden_layers: Size = 12
    num_attention_heads: Size = 12
    patch_size: Size = 14
    layer_norm_eps: float = 1e-6
    mlp_ratio: float = 4
    use_swiglu_ffn: bool = False


def _attend(head: Float[Array, "3 tokens depth"]) -> Float[Array, "tokens depth"]:
    query, key, value = head
    return jax.nn.softmax(query * query.shape[-1] ** -0.5 @ key.T) @ value


class Block(nn.Module):
    architecture: Architecture

    @nn.compact
    def __call__(self, x: Float[Array, "tokens width"]) -> Float[Array, "tokens width"]:
        shape, width = self.architecture, self.architecture.hidden_size

        def normed(x: Array, name: str) -> Array:
            return nn.LayerNorm(shape.layer_norm_eps, use_fast_variance=False, name=name)(x)

        heads = shape.num_attention_heads
        mixed = nn.Dense(3 * width, name="qkv")(normed(x, "norm1"))
        parts = mixed.reshape(len(x), 3, heads, -1).transpose(2, 1, 0, 3)
        together = jax.vmap(_attend)
        in_turn = functools.partial(jax.lax.map, _attend) if len(x) > _MANY_TOKENS else together
        attended = by_platform(parts, cpu=in_turn, gpu=together)
        x += nn.Dense(width, name="output")(attended.swapaxes(0, 1).reshape(x.shape))

        hidden = int(width * shape.mlp_ratio)
        if shape.use_swiglu_ffn:
            both = nn.Dense(-(-int(hidden * 2 / 3) // 8) * 16, name="up")(normed(x, "norm2"))
            gate, linear = jnp.split(both, 2, axis=-1)
            inner = nn.silu(gate) * linear
        else:
            inner = nn.Dense(hidden, name="up")(normed(x, "norm2"))
            inner *= 0.5 * (1 + jax.lax.erf(inner * 0.5**0.5))
        return x + nn.Dense(width, name="down")(inner)


class Dinov2(nn.Module):
    """Takes a normalised image whose sides are whole patches. Gives a token for each patch."""

    architecture: Architecture
    trained_side: int
    """In patches."""

    @nn.compact
    def __call__(self, image: Float[Array, "h w 3"]) -> Float[Array, "rows columns width"]:
        shape, width, side = self.architecture, self.architecture.hidden_size, self.trained_side
        rows, columns = (pixels // shape.patch_size for pixels in image.shape[:2])
        chex.assert_shape(image, (rows * shape.patch_size, columns * shape.patch_size, 3))
        patches = image.reshape(rows, shape.patch_size, columns, -1).swapaxes(1, 2)
        x = nn.Dense(width, name="patches")(patches.reshape(rows * columns, -1))
        places = self.param("places", nn.initializers.zeros, (side, side, width))
        places = jnp.einsum("ri,ijw->rjw", bicubic(rows, side), places)
        x += jnp.einsum("cj,rjw->rcw", bicubic(columns, side), places).reshape(x.shape)
        x = jnp.concatenate([x, self.param("summary", nn.initializers.zeros, (1, width))])
        for layer in range(shape.num_hidden_layers):
            x = Block(shape, name=f"block_{layer}")(x)
        x = nn.LayerNorm(shape.layer_norm_eps, use_fast_variance=False, name="norm")(x)
        return x[:-1].reshape(rows, columns, width)


def bicubic(new: int, old: int) -> Float[np.ndarray, "new old"]:
    """Resamples an axis, with its ends repeated."""
    centre = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
    taps = np.floor(centre).astype(int) + np.arange(-1, 3)
    gap = np.abs(taps - centre)
    near = ((_KEYS_A + 2) * gap - (_KEYS_A + 3)) * gap**2 + 1
    far = _KEYS_A * (((gap - 5) * gap + 8) * gap - 4)
    matrix = np.zeros((new, old), np.float32)
    np.add.at(
        matrix, (np.arange(new)[:, None], taps.clip(0, old - 1)), np.where(gap <= 1, near, far)
    )
    return matrix


def from_pretrained(
    architecture: Architecture, stored: Mapping[str, np.ndarray]
) -> tuple[Dinov2, dict[str, Any]]:
    """`stored` has the hub's names. Each layer scale is folded into the product before it."""

    def dense(*names: str, scale: Any = 1) -> dict[str, np.ndarray]:
        weight, bias = (
            np.concatenate([stored[f"{name}.{part}"] for name in names])
            for part in ("weight", "bias")
        )
        return {"kernel": np.ascontiguousarray(weight.T * scale), "bias": bias * scale}

    def norm(name: str) -> dict[str, np.ndarray]:
        return {"scale": stored[f"{name}.weight"], "bias": stored[f"{name}.bias"]}

    width, places = architecture.hidden_size, stored["embeddings.position_embeddings"][0]
    side, projection = round((len(places) - 1) ** 0.5), "embeddings.patch_embeddings.projection"
    params = {
        "patches": {
            "kernel": stored[f"{projection}.weight"].transpose(2, 3, 1, 0).reshape(-1, width),
            "bias": stored[f"{projection}.bias"],
        },
        "places": places[1:].reshape(side, side, width),
        "summary": stored["embeddings.cls_token"][0] + places[:1],
        "norm": norm("layernorm"),
    }
    up, down = ("weights_in", "weights_out") if architecture.use_swiglu_ffn else ("fc1", "fc2")
    for layer in range(architecture.num_hidden_layers):
        at = f"encoder.layer.{layer}"
        params[f"block_{layer}"] = {
            "norm1": norm(f"{at}.norm1"),
            "qkv": dense(*(f"{at}.attention.attention.{x}" for x in ("query", "key", "value"))),
            "output": dense(
                f"{at}.attention.output.dense", scale=stored[f"{at}.layer_scale1.lambda1"]
            ),
            "norm2": norm(f"{at}.norm2"),
            "up": dense(f"{at}.mlp.{up}"),
            "down": dense(f"{at}.mlp.{down}", scale=stored[f"{at}.layer_scale2.lambda1"]),
        }
    return Dinov2(architecture, side), {"params": params}
