"""Steer and question an agent in your own terms."""

from typing import TYPE_CHECKING

from presca_jax.errors import PrescaError
from presca_jax.lazy import on_first_use

if TYPE_CHECKING:
    from presca_jax.api.agent import TaughtAgent, load_agent
    from presca_jax.api.session import Session, learn
    from presca_jax.api.teaching import teach
    from presca_jax.runs.api import report, run

__version__ = "0.1.0"
__all__ = ["PrescaError", "Session", "TaughtAgent", "learn", "load_agent", "report", "run", "teach"]

__getattr__, __dir__ = on_first_use(
    __name__,
    {
        "api.agent": "TaughtAgent load_agent",
        "api.session": "Session learn",
        "api.teaching": "teach",
        "runs.api": "report run",
    },
)
