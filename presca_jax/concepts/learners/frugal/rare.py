"""Seeks the other answer while all have been alike, as they are for a rare concept.

It asks where most of the terms that are left would give that answer, which is at the extremes of
the measures. Since a concept may also lie amid ordinary play, some frames are drawn at random.
"""

import numpy as np
from jaxtyping import Bool, Int

from presca_jax.concepts.learners.frugal.belief import Belief

_SHARPNESS = 30


def unlike_the_rest(
    belief: Belief, is_fresh: Bool[np.ndarray, " frames"], count: int, passed_over: list[int]
) -> Int[np.ndarray, " rows"]:
    """Each is chosen as if those before it, and those `passed_over`, had the same answer too.
    Every third frame that is sought is a random one."""
    said = 2 * sum(each.said for each in belief.answers) > len(belief.answers)
    rows = [*(each.row for each in belief.answers if each.said == said), *passed_over]
    differs, is_fresh = belief.terms_left(rows, said)[1] != said, is_fresh.copy()
    is_fresh[passed_over] = False
    chosen: list[int] = []
    while len(chosen) < count and is_fresh.any():
        is_random = (len(rows) + len(chosen)) % 3 == 2
        value = 1.0 if is_random else differs.sum(axis=0) + 0.1
        chosen.append(row := belief.draw(value * is_fresh, _SHARPNESS))
        differs, is_fresh[row] = differs[~differs[:, row]], False
    return np.array(chosen, int)
