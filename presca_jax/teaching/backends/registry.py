"""The agent back ends, by `agent.kind`."""

from collections.abc import Callable

from presca_jax.envs.state_graph import fits_a_table
from presca_jax.navigation.terrain.floor_env import FloorEnv
from presca_jax.plugins import Registry, require
from presca_jax.teaching.backends.ppo import PPOBackend
from presca_jax.teaching.backends.protocol import Backend
from presca_jax.teaching.backends.table import TableBackend
from presca_jax.teaching.domain import Domain


def _robot(domain: Domain) -> Backend:
    from presca_jax.teaching.backends.robot import RobotBackend  # it loads all of navigation

    return RobotBackend(domain)


BACKENDS: Registry[Callable[[Domain], Backend]] = Registry("agent.kind")
BACKENDS.add("table", TableBackend, is_built_in=True)
BACKENDS.add("ppo", PPOBackend, is_built_in=True)
BACKENDS.add("robot", _robot, is_built_in=True)


def register_backend(kind: str, backend: Callable[[Domain], Backend]) -> None:
    """Offers `backend` as `--set=agent.kind`."""
    if isinstance(backend, type):
        require(backend, Backend, "train", "preview", "compare", "evaluate")
    BACKENDS.add(kind, backend)


def choose_backend(domain: Domain) -> Backend:
    return BACKENDS[backend_kind(domain)](domain)


def backend_kind(domain: Domain) -> str:
    kind = domain.agent.kind.lower()
    if kind in ("auto", "ppo") and isinstance(domain.env, FloorEnv):
        kind = "robot"  # in an office, PPO only explores
    elif kind == "auto":
        kind = "table" if fits_a_table(domain.env) else "ppo"
    return kind
