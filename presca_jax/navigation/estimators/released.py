"""Imports the weights released with the paper, saved as an npz with PyTorch's names and layouts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.estimators.panorama_network import (
    PAPER_NETWORK,
    NetworkEstimator,
    new_estimator,
)
from presca_jax.navigation.maps.map_files import read_arrays
from presca_jax.navigation.planning.estimator import Estimator


def import_released(path: Path) -> Estimator:
    """The paper-size network with the weights in `path`."""
    try:
        estimator = _convert(read_arrays(path))
    except (KeyError, ValueError) as error:
        raise PrescaError(
            f"{path} is not a checkpoint: it does not hold the paper's network ({error})."
        ) from error
    wanted = jax.eval_shape(new_estimator, PAPER_NETWORK, jax.random.key(0))
    if jax.tree.map(np.shape, estimator) != jax.tree.map(np.shape, wanted):
        raise PrescaError(f"The layers in {path} do not have the sizes of the paper's network.")
    return estimator


def _convert(stored: Mapping[str, np.ndarray]) -> Estimator:
    params: dict[str, Any] = {"encoder": {}, "head": {}}
    stats: dict[str, Any] = {"encoder": {}, "head": {}}

    def read(name: str) -> jax.Array:
        return jnp.asarray(stored[name], jnp.float32)

    def norm(part: str, index: int, name: str) -> None:
        layer = f"BatchNorm_{index}"
        params[part][layer] = {"scale": read(f"{name}.weight"), "bias": read(f"{name}.bias")}
        stats[part][layer] = {key: read(f"{name}.running_{key}") for key in ("mean", "var")}

    for index in range(12):
        block, layer = f"enc_{index // 2 + 1}.cnn_layers", 3 * (index % 2)
        kernel = read(f"{block}.{layer}.weight").transpose(2, 3, 1, 0)
        params["encoder"][f"Conv_{index}"] = {"kernel": kernel}
        norm("encoder", index, f"{block}.{layer + 1}")
    params["encoder"]["bottleneck"] = {"kernel": read("conv_1x1.weight").squeeze((2, 3)).T}
    norm("encoder", 12, "fc_outs.0")
    for index in range(3):
        params["head"][f"Dense_{index}"] = {"kernel": read(f"fc_outs.{3 + 3 * index}.weight").T}
    params["head"]["Dense_2"]["bias"] = read("fc_outs.9.bias")
    norm("head", 0, "fc_outs.4")
    norm("head", 1, "fc_outs.7")
    return NetworkEstimator(PAPER_NETWORK, params, stats)
