"""Lays arrays out over devices, in one process or in several."""

import math
from typing import Any, TypeVar

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from presca_jax.errors import PrescaError

Tree = TypeVar("Tree")


class Devices:
    """As many devices as can take equal shares of `rows`."""

    def __init__(self, rows: int, what: str) -> None:
        count = math.gcd(rows, jax.device_count())
        if jax.process_count() > 1 and count < jax.device_count():
            raise PrescaError(
                f"{what} is {rows}. Make it a multiple of the {jax.device_count()} devices."
            )
        mesh = Mesh(np.array(jax.devices()[:count]), ("rows",))
        self.whole = NamedSharding(mesh, PartitionSpec())
        self.by_rows = NamedSharding(mesh, PartitionSpec("rows"))

    def copy(self, tree: Tree) -> Tree:
        """All of it on every device. Each process must hold the same values."""
        return _place(tree, self.whole)

    def split(self, tree: Tree) -> Tree:
        """A share of the leading axis on each device. Each process must hold all the rows."""
        return _place(tree, self.by_rows)


def _place(tree: Any, sharding: NamedSharding) -> Any:
    if sharding.is_fully_addressable:
        return jax.device_put(tree, sharding)

    def place(leaf: Any) -> jax.Array:
        whole = np.asarray(leaf)
        return jax.make_array_from_callback(whole.shape, sharding, lambda index: whole[index])

    return jax.tree.map(place, tree)
