"""Whether a frame is like those that a concept was taught on.

A frame is summarised by the mean activations of the trunk's early layers, which follow its light,
colours, sharpness and textures more than its content. Its novelty is a Mahalanobis distance.
"""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from presca_jax.nn.graph import Builder, Graph
from presca_jax.nn.mobilenet import Trunk

_SUMMARY, _LAYERS = "summary", slice(1, 4)
_FLOOR, _RANK, _SHRINKAGE = 0.02, 24, 0.02
_FOLDS, _QUANTILE, _MARGIN = 10, 0.98, 1.1
"""A novelty of 1 is so far beyond nearly all frames of the stretches that a fit left out."""


class Familiarity(NamedTuple):
    mean: Float[Any, " channels"]
    whitening: Float[Any, "channels channels"]

    def novelty(self, summaries: Float[Any, "*frames channels"]) -> Float[Any, "*frames"]:
        """In numpy or in JAX. Over 1, a frame is unfamiliar."""
        return (((_logs(summaries) - self.mean) @ self.whitening) ** 2).sum(axis=-1) ** 0.5


def with_summaries(trunk: Trunk) -> Trunk:
    net = Builder(_SUMMARY)
    for name in trunk.activations[_LAYERS]:
        net.add("mean", name)
    return trunk._replace(graph=trunk.graph + net.graph())


def summaries_in(trunk: Graph) -> list[str]:
    return [node.name for node in trunk.nodes if node.name.startswith(_SUMMARY)]


def fit_familiarity(summaries: Float[np.ndarray, "frames views channels"]) -> Familiarity:
    """The frames are in the order in which they were taken. Each one's first view is as it was."""
    stretches = np.array_split(np.arange(len(summaries)), min(_FOLDS, len(summaries)))
    unseen = [_fitted(np.delete(summaries, at, 0)).novelty(summaries[at, 0]) for at in stretches]
    mean, whitening = _fitted(summaries)
    own = Familiarity(mean, whitening).novelty(summaries).max()
    limit = _MARGIN * max(np.quantile(np.concatenate(unseen), _QUANTILE), own)
    return Familiarity(np.float32(mean), np.float32(whitening / limit))


def _fitted(summaries: np.ndarray) -> Familiarity:
    logs = _logs(summaries.reshape(-1, summaries.shape[-1]).astype(float))
    mean, deviations = logs.mean(axis=0), logs.std(axis=0)
    scale = deviations + 0.3 * deviations.mean() + 1e-3
    _, spreads, axes = np.linalg.svd((scaled := (logs - mean) / scale), full_matrices=False)
    rest = _SHRINKAGE * scaled.var(axis=0).mean() + 1e-6
    shrunk = rest**-0.5 - (spreads[:_RANK] ** 2 / len(logs) + rest) ** -0.5
    whitening = np.eye(len(mean)) * rest**-0.5 - axes[:_RANK].T * shrunk @ axes[:_RANK]
    return Familiarity(mean, whitening / scale[:, None])


def _logs(summaries: Any) -> Any:
    return summaries.__array_namespace__().log(summaries + _FLOOR)
