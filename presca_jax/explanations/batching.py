"""Runs a compiled step of an explanation for several questions, in turn or in one batch."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import numpy as np
from jaxtyping import Array, Bool

from presca_jax.navigation.planning.estimator import Estimator
from presca_jax.nn import lanes

T = TypeVar("T")


def each(
    step: Callable[..., T], estimator: Estimator, calls: Sequence[tuple[Any, ...]], lane_count: int
) -> list[T]:
    """`step(estimator, *call)` for each call. With several lanes, calls share a program."""
    if lane_count == 1:
        return [step(estimator, *call) for call in calls]
    results = []
    for first in range(0, len(calls), lane_count):
        some = jax.device_get(list(calls[first : first + lane_count]))
        stacked = jax.tree.map(lambda *x: np.stack(x), *some, *some[:1] * (lane_count - len(some)))
        found = jax.device_get(
            together(step, estimator, np.arange(lane_count) < len(some), stacked)
        )
        results += [jax.tree.map(lambda x, row=row: x[row], found) for row in range(len(some))]
    return results


@functools.partial(jax.jit, static_argnums=0)
def together(
    step: Callable[..., T], estimator: Estimator, is_used: Bool[Array, " lanes"], calls: Any
) -> T:
    return jax.vmap(lambda used, call: lanes.packed(step, used, estimator, *call))(is_used, calls)
