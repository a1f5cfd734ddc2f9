"""An estimator of your own: P, R_S and R_E are linear in how green the view ahead is.

`python -m examples.my_estimator FOLDER` saves it as a checkpoint.
"""

import dataclasses
import sys
from pathlib import Path
from typing import Any, ClassVar

import jax
import jax.numpy as jnp

from presca_jax import navigation


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Greenness(navigation.Estimator):
    config: navigation.EstimatorConfig = dataclasses.field(metadata={"static": True})
    params: dict[str, jax.Array]

    kind: ClassVar[str] = "greenness"

    def encode(self, inputs: Any) -> jax.Array:
        width = self.config.width
        ahead = inputs.image[:, :, 7 * width // 16 : 9 * width // 16]
        green = (ahead[..., 1] - ahead[..., 0]).mean(axis=(1, 2))
        distance = jnp.linalg.norm(inputs.goal - inputs.subgoal, axis=-1)
        return jnp.stack([10 * green, distance / 100], axis=-1)

    def decode(self, features: jax.Array) -> jax.Array:
        return features @ self.params["weights"] + self.params["bias"]


navigation.register_estimator(Greenness)

if __name__ == "__main__":
    weights, bias = jnp.array([[8.0, 0, 0], [0, 20, 0]]), jnp.array([-2.0, 10, 100])
    estimator = Greenness(navigation.EstimatorConfig(), {"weights": weights, "bias": bias})
    robot = navigation.Checkpoint(estimator, navigation.RobotConfig())
    navigation.save_checkpoint(Path(sys.argv[1]), robot)
