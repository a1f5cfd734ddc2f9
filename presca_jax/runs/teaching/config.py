"""The settings of `presca teach`."""

from typing import Annotated, Any

import msgspec

from presca_jax.concepts.learners.frugal.settings import FrugalSettings
from presca_jax.concepts.learners.paper.settings import PaperSettings, Share
from presca_jax.concepts.learners.registry import LEARNERS
from presca_jax.runs.config import ComputeConfig, convert_section
from presca_jax.teaching.backends.registry import BACKENDS
from presca_jax.teaching.settings import AgentSettings, ExplorationSettings


class TeachConfig(ComputeConfig, frozen=True, kw_only=True):
    env: str = "minecraft"
    maps: int | str = 10
    sprites: str = "plain"
    prefer: str = "avoid in_storage_area"
    known: str | None = None
    causes: str | None = None
    method: str = "frugal"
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
    exploration: ExplorationSettings = ExplorationSettings()
    agent: AgentSettings = AgentSettings()
    frugal: FrugalSettings = FrugalSettings()
    paper: PaperSettings = PaperSettings()
    learner: dict[str, Any] = msgspec.field(default_factory=dict)
    """The settings of a learner of your own."""

    def __post_init__(self) -> None:
        self.learner_settings()
        msgspec.structs.force_setattr(self, "method", self.method.lower())
        if self.agent.kind.lower() != "auto":
            BACKENDS[self.agent.kind]
        agent = msgspec.structs.replace(self.agent, kind=self.agent.kind.lower())
        msgspec.structs.force_setattr(self, "agent", agent)

    def learner_settings(self) -> Any:
        learner = LEARNERS[self.method]
        section = getattr(self, learner.section)
        is_own = isinstance(section, dict)
        return convert_section(learner.section, section, learner.settings) if is_own else section
