"""Seeks the other answer while all have been alike, as they are for a rare concept.

It asks where most of the rules that are left would give that answer: at first at the extremes of
the measures, and then in bands and corners. In case no rule fits, some frames are drawn at random.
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
    terms, committee, is_fresh = belief.terms_left(rows, said)[1], belief.committee, is_fresh.copy()
    is_left = (committee.holds[:, rows] == said).all(axis=1)
    is_single, left = committee.formulas.length == 1, committee.chance * is_left
    differs = np.concatenate([terms, committee.holds[is_left & ~is_single]]) != said
    # The committee has too few single terms to stand for the many extremes.
    singles = np.full(len(terms), left @ is_single / len(terms))
    chance = np.append(singles, left[is_left & ~is_single]).astype(np.float32) + 1e-9
    is_fresh[passed_over] = False
    chosen: list[int] = []
    while len(chosen) < count and is_fresh.any():
        is_random = (len(rows) + len(chosen)) % 3 == 2
        value = 1.0 if is_random else chance @ differs + 1e-12
        chosen.append(row := belief.draw(value * is_fresh, _SHARPNESS))
        chance, is_fresh[row] = chance * ~differs[:, row], False
    return np.array(chosen, int)
