"""Short runs of logged play, from which a scene is fitted."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from presca_jax.concepts.sources.protocol import Frames, FrameSource

_RUN_STEPS, _PIXELS, _FEWEST, _MOST = 10, 20_000_000, 400, 2400


class Clips(NamedTuple):
    frames: Frames
    before: Int[np.ndarray, " steps"]
    after: Int[np.ndarray, " steps"]
    """Rows of `frames`."""
    goes_on: Bool[np.ndarray, " steps"]
    """Whether the step directly follows the one listed before it."""
    choices: Int[np.ndarray, "components steps"]
    """The action or, if it is continuous, the third of its range in which each component lies."""

    def predictability(self, outcome: Int[np.ndarray, " steps"], steps: np.ndarray) -> float:
        """The mutual information of action and outcome in these steps, less its bias, in nats."""
        return max(_information(each[steps], outcome[steps]) for each in self.choices)


def sample_clips(source: FrameSource, rng: np.random.Generator) -> Clips:
    before, after, episode = source.history
    height, width, _ = source.frames(before[:1])[0].shape
    runs = int(np.clip(_PIXELS // (height * width), _FEWEST, _MOST)) // _RUN_STEPS
    starts = _RUN_STEPS * np.sort(rng.permutation(-(-len(before) // _RUN_STEPS))[:runs])
    steps = (starts[:, None] + np.arange(_RUN_STEPS)).ravel()
    steps = steps[steps < len(before)]
    ids, rows = np.unique([before[steps], after[steps]], return_inverse=True)
    goes_on = (np.diff(steps, prepend=-2) == 1) & (episode[steps] == episode[steps - 1])
    first, second = rows.reshape(2, -1)
    return Clips(source.frames(ids), first, second, goes_on, _choices(source.actions[steps]))


def _choices(actions: Float[np.ndarray, "steps ..."]) -> Int[np.ndarray, "components steps"]:
    def numbered(values: np.ndarray) -> np.ndarray:
        distinct, numbers = np.unique(values, return_inverse=True)
        is_discrete = len(distinct) <= 64
        return numbers if is_discrete else np.digitize(values, np.quantile(values, [1 / 3, 2 / 3]))

    return np.array([numbered(each) for each in actions.reshape(len(actions), -1).T])


def _information(first: np.ndarray, second: np.ndarray) -> float:
    if not len(first):
        return 0.0
    rows, columns = (np.unique(each, return_inverse=True)[1] for each in (first, second))
    joint = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(joint, (rows, columns), 1 / len(rows))
    apart = joint.sum(axis=1, keepdims=True) * joint.sum(axis=0)
    found = (joint * np.log(np.where(joint > 0, joint / apart, 1))).sum()
    return max(0.0, float(found - rows.max() * columns.max() / (2 * len(rows))))
