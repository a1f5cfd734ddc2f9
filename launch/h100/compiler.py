"""XLA's GPU compiler, told what the card is. It needs the packages that `make h100` installs."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any
from unittest import mock

import jax
import numpy as np
from jax.experimental import topologies

BYTES_A_SECOND = 3_352_320_000_000

_NAME = "NVIDIA H100 80GB HBM3"
_H100 = f"""
gpu_device_info {{
  threads_per_block_limit: 1024  threads_per_warp: 32  threads_per_core_limit: 2048
  shared_memory_per_block: 49152  shared_memory_per_block_optin: 232448
  shared_memory_per_core: 233472  core_count: 132  fpus_per_core: 128  clock_rate_ghz: 1.98
  block_dim_limit_x: 2147483647  block_dim_limit_y: 65535  block_dim_limit_z: 65535
  memory_bandwidth: {BYTES_A_SECOND}  l2_cache_size: 52428800  device_memory_size: 84942979072
  registers_per_core_limit: 65536  registers_per_block_limit: 65536
  cuda_compute_capability {{ major: 9 }}
}}
platform_name: "CUDA"  dnn_version_info {{ major: 9 minor: 8 }}
device_description_str: "{_NAME}"
"""


@contextlib.contextmanager
def as_if_on_a_gpu() -> Iterator[None]:
    """Examples are computed on the CPU, while code that asks for the backend hears of a GPU."""
    os.environ["JAX_SKIP_CUDA_CONSTRAINTS_CHECK"] = "1"
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_compilation_cache", False)
    jax.devices()  # loads the plugin
    with mock.patch("jax.default_backend", return_value="gpu"):
        yield


def lower(function: Any, *arguments: Any) -> jax.stages.Lowered:
    """A jitted function, with each array among its arguments placed on the card."""
    topology = topologies.get_topology_desc(platform="cuda", target_config=_H100, topology="1x1x1")
    card = jax.sharding.make_single_device_sharding(topology.devices[0])

    def place(leaf: Any) -> Any:
        if isinstance(leaf, jax.Array | np.ndarray | np.generic | jax.ShapeDtypeStruct):
            return jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=card)
        return leaf

    return function.lower(*jax.tree.map(place, arguments))


def in_lanes(tree: Any, lanes: int) -> Any:
    """The shapes of so many copies, stacked."""
    return jax.tree.map(
        lambda x: jax.ShapeDtypeStruct((lanes, *np.shape(x)), jax.typeof(x).dtype), tree
    )
