"""Tasks and models that both the check for an H100 and the report on a card use. None downloads."""

import functools
from typing import Any

import jax.numpy as jnp
import numpy as np

import presca_jax
from presca_jax import envs
from presca_jax.concepts.learners.photos.quick import QuickNetwork
from presca_jax.concepts.learners.photos.quick_training import new_head
from presca_jax.nn import mobilenet

# Table 1 of Howard and others (2019), by stage: each block's kernel, inner and output channels.
_BLOCKS = (
    ((3, 64, 24), (3, 72, 24)),
    ((5, 72, 40), (5, 120, 40), (5, 120, 40)),
    ((3, 240, 80), (3, 200, 80), (3, 184, 80), (3, 184, 80)),
    ((3, 480, 112), (3, 672, 112)),
    ((5, 672, 160), (5, 960, 160), (5, 960, 160)),
)
_GATED_STAGES = (2, 4, 5)


@functools.cache
def cartpole() -> Any:
    return envs.from_gymnax("CartPole-v1", lambda state: {"tilted": jnp.abs(state.theta) > 0.11})


@functools.cache
def tilted() -> Any:
    """A classifier of CartPole's observations, learned from the simulated teacher."""
    return presca_jax.learn("tilted", cartpole(), max_questions=40).classifier


def quick_network() -> QuickNetwork:
    """Of the real size, with random weights."""
    rng, stored = np.random.default_rng(0), dict[str, np.ndarray]()

    def layer(conv: str, norm: str | None, outputs: int, inputs: int, side: int = 1) -> None:
        shape = outputs, inputs, side, side
        stored[f"{conv}.weight"] = rng.normal(0, (inputs * side**2) ** -0.5, shape)
        for name in ("weight", "running_var") if norm else ():
            stored[f"{norm}.{name}"] = np.ones(outputs, np.float32)
        for name in (f"{norm}.bias", f"{norm}.running_mean") if norm else (f"{conv}.bias",):
            stored[name] = np.zeros(outputs, np.float32)

    layer("conv_stem", "bn1", width := 16, 3, 3)
    layer("blocks.0.0.conv_dw", "blocks.0.0.bn1", width, 1, 3)
    layer("blocks.0.0.conv_pw", "blocks.0.0.bn2", width, width)
    for stage, blocks in enumerate(_BLOCKS, 1):
        for number, (side, inner, outputs) in enumerate(blocks):
            at = f"blocks.{stage}.{number}"
            layer(f"{at}.conv_pw", f"{at}.bn1", inner, width)
            layer(f"{at}.conv_dw", f"{at}.bn2", inner, 1, side)
            layer(f"{at}.conv_pwl", f"{at}.bn3", width := outputs, inner)
            if stage in _GATED_STAGES:
                layer(f"{at}.se.conv_reduce", None, inner // 4, inner)
                layer(f"{at}.se.conv_expand", None, inner, inner // 4)
    trunk = mobilenet.from_pretrained(stored)
    unscaled = {name: name for name in (mobilenet.IMAGE, *dict(trunk.levels.values()))}
    return QuickNetwork(trunk.graph, new_head(trunk, unscaled, 0.5, rng), None, (240, 320), True)
