"""Seeded random preferences in all the forms of the language, for agents that never saw them."""

from collections.abc import Sequence

import numpy as np

from presca_jax.concepts.causes import CausalModel
from presca_jax.errors import PrescaError
from presca_jax.preferences.language import Preference
from presca_jax.preferences.satisfiability import check_satisfiable

FORMS = (
    "avoid {c}",
    "visit {c}",
    "visit {c} before {d}",
    "avoid {c} until {d}",
    "avoid {c} while {d}",
    "always not {c}",
    "avoid {c} unless {d}",
    "avoid {c} after {d}",
    "visit {c} within {steps} steps",
    "visit {c} at most {times} times",
)
_COMPOUND = ("({} or {})", "({} and {})", "({} and not {})")
_COMPOUND_SHARE = 0.25


def sample_preference(
    rng: np.random.Generator, concepts: Sequence[str], *, steps: tuple[int, int] = (5, 40)
) -> Preference:
    """One to three hard clauses that do not contradict each other. Whether an environment allows
    them is for the caller to find out. A deadline lies in the range of `steps`."""

    def condition(name: str) -> str:
        if rng.random() >= _COMPOUND_SHARE:
            return name
        other = rng.choice([each for each in concepts if each != name])
        return str(rng.choice(_COMPOUND)).format(name, other)

    def clause() -> str:
        c, d = map(condition, rng.choice(concepts, 2, replace=False).tolist())
        numbers = {"steps": rng.integers(*steps), "times": rng.integers(3)}
        return str(rng.choice(FORMS)).format(c=c, d=d, **numbers)

    while True:
        preference = Preference.parse(" and ".join(clause() for _ in range(rng.integers(1, 4))))
        try:
            check_satisfiable(preference, CausalModel({}))
        except PrescaError:
            continue
        return preference
