"""The settings of `presca teach`."""

from typing import Annotated, Literal

import msgspec

from presca_jax.concepts.frugal.settings import FrugalSettings
from presca_jax.concepts.paper.settings import PaperSettings, Share
from presca_jax.preferences.ppo.settings import PPOSettings
from presca_jax.runs.config import ComputeConfig


class Exploration(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    steps: Annotated[int, msgspec.Meta(ge=1, le=50_000_000)] | None = None
    """Unset: 512,000, or fewer if states are large or the environment steps on the host."""
    time_limit: Annotated[int, msgspec.Meta(ge=1, le=1_000_000)] | None = None
    """Unset: 2,000, or 100 on the host. In 100 steps, random play almost never docks a ladder."""


class Agent(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    kind: Literal["auto", "table", "ppo"] = "auto"
    discount: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.99
    penalty: Annotated[float, msgspec.Meta(gt=0, le=1e12)] | None = None
    """For each step against the preference. Unset, it follows the task's rewards."""
    max_steps: Annotated[int, msgspec.Meta(ge=1, le=100_000)] = 300
    episodes: Annotated[int, msgspec.Meta(ge=1, le=100_000)] = 100
    """How many to score, if the environment has no fixed levels."""
    ppo: PPOSettings = PPOSettings()
    checkpoint: str = "building"
    """The robot that crosses the offices."""


class TeachConfig(ComputeConfig, frozen=True, kw_only=True):
    env: str = "minecraft"
    maps: int | str = 10
    sprites: str = "plain"
    prefer: str = "avoid in_storage_area"
    known: str | None = None
    causes: str | None = None
    method: Literal["frugal", "paper", "paper_cstar"] = "frugal"
    teacher: str = "simulated"
    participant: Annotated[str, msgspec.Meta(max_length=200)] = ""
    replay: str | None = None
    """A workdir whose settings and answers to start from. The teacher answers the rest."""
    teacher_error: Share = 0.0
    teacher_unsure: Share = 0.0
    teacher_box_slop_px: Annotated[int, msgspec.Meta(ge=0, le=1000)] = 0
    vocabulary: str | None = None
    relearn: bool = False
    unseen_maps: Annotated[int, msgspec.Meta(ge=0, le=10_000)] = 100
    exploration: Exploration = Exploration()
    agent: Agent = Agent()
    frugal: FrugalSettings = FrugalSettings()
    paper: PaperSettings = PaperSettings()
