"""How a domain is explored, and how its agent is trained and scored."""

from typing import Annotated, Any

import msgspec

from presca_jax.agents.ppo.settings import PPOSettings


class Limits(msgspec.Struct, frozen=True):
    max_questions: Annotated[int, msgspec.Meta(ge=1, le=10_000)] | None
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**31)]


class ExplorationSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    steps: Annotated[int, msgspec.Meta(ge=1, le=50_000_000)] | None = None
    """Unset: 512,000, or fewer if states are large or the environment steps on the host."""
    time_limit: Annotated[int, msgspec.Meta(ge=1, le=1_000_000)] | None = None
    """Unset: 2,000, or 100 on the host. In 100 steps, random play almost never docks a ladder."""
    policy: str | None = None
    """A `package.module:function` from an observation to an action, which plays as many again."""


class AgentSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    kind: str = "auto"
    """A registered back end: table, ppo, robot, or auto for the first that suits."""
    discount: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.99
    penalty: Annotated[float, msgspec.Meta(gt=0, le=1e12)] | None = None
    """For each step against the preference. Unset, it follows the task's rewards."""
    max_steps: Annotated[int, msgspec.Meta(ge=1, le=100_000)] = 300
    episodes: Annotated[int, msgspec.Meta(ge=1, le=100_000)] = 100
    """How many to score, if the environment has no fixed levels."""
    baseline: bool = True
    """Whether to train and score an agent without the preference too."""
    audit_questions: Annotated[int, msgspec.Meta(ge=0, le=10_000)] = 20
    """For each concept, the most that are asked about the states of a trained network."""
    ppo: PPOSettings = PPOSettings()
    checkpoint: str = "building"
    """The robot that crosses the offices."""
    options: dict[str, Any] = msgspec.field(default_factory=dict)
    """For a back end of your own."""
