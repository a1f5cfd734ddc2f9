"""Features learned from the explored frames, for concepts that no rule captures.

They are the principal components of three crops, and the measures of the objects followed.
"""

import dataclasses
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, UInt8

from presca_jax.concepts.learners.frugal.terms.measures import PLACE, of_anchors
from presca_jax.concepts.scenes.scene import AGENT, Frame, Scene
from presca_jax.envs.protocol import take
from presca_jax.nn.accelerator import full_precision

_SIDE, _COMPONENTS, _FITTED = 12, 12, 1000
_CROPS = (1.3, 4.0)
"""In the agent's widths. The third crop is the whole frame."""


def crops_of(
    frame: Frame, centre_px: Float[Array, "2"], agent_px: Any
) -> UInt8[Array, "crops values"]:
    sides = np.array(frame.shape[:2])
    spread = (np.arange(_SIDE)[:, None] + 0.5) / _SIDE - 0.5
    windows = [centre_px + spread * scale * agent_px for scale in _CROPS]
    crops = []
    for window in (*windows, (spread + 0.5) * sides - 0.5):
        rows, columns = jnp.clip(jnp.round(window), 0, sides - 1).astype(jnp.int32).T
        crops.append(frame[rows][:, columns].ravel())
    return jnp.stack(crops)


class Embedding(NamedTuple):
    """A point for each crop, the agent's place and all measures, with frames about 1 apart."""

    crop_mean: Float[Array, "crops values"]
    crop_basis: Float[Array, "crops values components"]
    measure_mean: Float[Array, " measures"]
    measure_basis: Float[Array, "2 measures components"]

    def __call__(self, crops: Any, measures: Any) -> Float[Any, "*batch blocks components"]:
        library: Any = np if isinstance(crops, np.ndarray) else jnp
        blocks = [
            (crops[..., crop, :] - self.crop_mean[crop]) @ basis
            for crop, basis in enumerate(self.crop_basis)
        ]
        centred = library.nan_to_num(measures - self.measure_mean)
        return library.stack([*blocks, *(centred @ each for each in self.measure_basis)], axis=-2)


def fit_embedding(
    crops: UInt8[np.ndarray, "frames crops values"], measures: np.ndarray
) -> Embedding:
    stride = -(-len(crops) // _FITTED)
    sample, known = crops[::stride].astype(np.float32), np.ma.masked_invalid(measures[::stride])
    mean, middle = sample.mean(axis=0), known.mean(axis=0).filled(0).astype(np.float32)
    scale = 1 / (known.std(axis=0).filled(0).astype(np.float32) + 0.05)
    bases = np.stack([_basis(each) for each in (sample - mean).swapaxes(0, 1)])
    standard = np.nan_to_num(measures[::stride] - middle) * scale
    is_place = np.isin(np.arange(len(scale)), PLACE)
    measured = [(scale * kept)[:, None] * _basis(standard * kept) for kept in (is_place, True)]
    return Embedding(mean, bases, middle, np.stack(measured))  # type: ignore[arg-type]


def _basis(centred: Float[np.ndarray, "frames values"]) -> Float[np.ndarray, "values components"]:
    """Half whitened, so that neither the first component nor noise decides every distance."""
    _, spread, axes = np.linalg.svd(_dominant(centred), full_matrices=False)
    variance = spread[:_COMPONENTS] ** 2 / len(centred)
    basis = axes[:_COMPONENTS].T / (variance + 1e-2 * variance[0] + 1e-6) ** 0.25
    basis = np.pad(basis, ((0, 0), (0, _COMPONENTS - len(variance))))
    return basis / np.sqrt(2 * np.square(centred @ basis).sum(axis=1).mean() + 1e-6)


def _dominant(matrix: Float[np.ndarray, "frames values"]) -> Float[np.ndarray, "few values"]:
    """A few rows with the same leading singular values and axes (Halko et al., 2011)."""
    few = np.random.default_rng(0).standard_normal((2 * _COMPONENTS, matrix.shape[1]), np.float32)
    for _ in range(3):
        few = np.linalg.qr(matrix @ few.T)[0].T @ matrix
    return few


def similarity(first: Any, second: Any) -> Float[Array, "*batch kernels"]:
    """A wide and a narrow kernel for each block. The constant lets a model learn the base rate."""
    library: Any = np if isinstance(first, np.ndarray) else jnp
    gap = ((first - second) ** 2).sum(axis=-1)
    return 0.2 + library.exp(-library.concatenate([0.7 * gap, 4 * gap], axis=-1))


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class FeatureClassifier:
    scene: Scene
    agent_px: Float[Array, ""]
    embedding: Embedding
    examples: Float[Array, "examples blocks components"]
    weights: Float[Array, "examples kernels"]

    kind: ClassVar[str] = "features"

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> "FeatureClassifier":
        scene, embedding = Scene.from_arrays(arrays["scene"]), Embedding(**arrays["embedding"])
        parts: dict[str, Any] = arrays | {"scene": scene, "embedding": embedding}
        return jax.device_put(cls(**parts))

    @full_precision()
    def __call__(self, frame: Frame) -> Bool[Array, ""]:
        sightings = self.scene.sight_all(self.scene.labels(frame))
        agent = take(sightings, AGENT)
        measures = of_anchors(self.scene, sightings, self.scene.heading(frame, agent))
        point = self.embedding(crops_of(frame, self.scene.place(agent), self.agent_px), measures)
        return (similarity(point, self.examples) * self.weights).sum() > 0
