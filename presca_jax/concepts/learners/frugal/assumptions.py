"""What the learner expects of its terms, which depends on what they read."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

EXCEPTION_RATES = np.array([0.001, 0.08, 0.2])
"""How often even the right formula is wrong about a frame, as at the very edge of a limit."""
ERRORS = np.array([0.0005, 0.01, 0.025, 0.04, 0.07, 0.12, 0.2, 0.35])
"""Balanced errors that a favourite may have."""


class Assumptions(NamedTuple):
    slack: float
    """The balanced error that is not worth a question."""
    exceptions: Float[np.ndarray, " rates"]
    """The prior over `EXCEPTION_RATES`."""
    errors: Float[np.ndarray, " errors"]
    """The prior over `ERRORS`, before any audit."""
    if_chosen: float
    """What an answer that helped to choose a term counts for in the audit."""
    join: float = 0.08
    """The prior of an "and", and of an "or"."""
    probes: int = 0
    """At most so many questions of an audit look for another term, or for a missing "or"."""
    unseen: float = 0.0
    """It asks about look-alikes only while something unseen is likelier than this to decide."""


ON_A_LATTICE = Assumptions(
    slack=0.0,
    exceptions=np.array([0.75, 0.24, 0.01]),
    errors=np.array([0.52, 0.16, 0.1, 0.06, 0.06, 0.04, 0.03, 0.03]),
    if_chosen=0.5,
)
OFF_A_LATTICE = Assumptions(
    slack=0.02,
    exceptions=np.array([0.2, 0.45, 0.35]),
    errors=np.array([0.2, 0.22, 0.22, 0.12, 0.1, 0.06, 0.04, 0.04]),
    if_chosen=0.2,
    unseen=0.05,
)
"""Pixels blur a limit, and there are many more near fits to choose among, so a long search is no
sign of anything unseen."""
OF_OBSERVATIONS = ON_A_LATTICE._replace(
    slack=0.012,
    if_chosen=0.8,
    exceptions=np.array([0.94, 0.055, 0.005]),
    join=0.14,
    probes=12,
    unseen=0.3,
)
"""Terms are exact, and an "or" about another component leaves no trace in the answers so far."""
