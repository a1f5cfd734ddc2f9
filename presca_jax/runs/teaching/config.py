"""The settings of `presca teach` and `presca learn`."""

from typing import Annotated, Any

import msgspec

from presca_jax.concepts.learners.frugal.settings import FrugalSettings
from presca_jax.concepts.learners.paper.settings import PaperSettings, Share
from presca_jax.concepts.learners.photos.settings import DistillationSettings, PhotoSettings
from presca_jax.concepts.learners.registry import LEARNERS
from presca_jax.concepts.names import canonical
from presca_jax.errors import PrescaError, validated
from presca_jax.runs.config import ComputeConfig, as_tree, flatten
from presca_jax.teaching.backends.registry import BACKENDS
from presca_jax.teaching.settings import AgentSettings, ExplorationSettings

_USUAL_PREFERENCE = "avoid in_storage_area"


class LearningConfig(ComputeConfig, frozen=True, kw_only=True):
    """What both commands take."""

    maps: int | str = 10
    sprites: str = "plain"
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
    backbone: str | None = None
    """For photographs: a DINOv2 model's name on the hub, or its folder."""
    distillation: DistillationSettings = DistillationSettings()
    exploration: ExplorationSettings = ExplorationSettings()
    frugal: FrugalSettings = FrugalSettings()
    paper: PaperSettings = PaperSettings()
    learner: dict[str, Any] = msgspec.field(default_factory=dict)
    """The settings of a learner of your own."""

    def __post_init__(self) -> None:
        self.learner_settings()
        msgspec.structs.force_setattr(self, "method", self.method.lower())

    @property
    def shows_sheets(self) -> bool:
        """A user's own teacher may answer only yes or no."""
        return ":" not in self.teacher

    def learner_settings(self) -> Any:
        learner = LEARNERS[self.method]
        section = getattr(self, learner.section)
        is_own = isinstance(section, dict)
        return validated(learner.settings, section, learner.section) if is_own else section

    @property
    def slips(self) -> tuple[float, float, int]:
        return self.teacher_error, self.teacher_unsure, self.teacher_box_slop_px

    def for_replay(self) -> dict[str, Any]:
        """The settings that a replay starts from. It shares no concept unless it is told where."""
        settings = flatten(as_tree(self))
        return {name: settings[name] for name in settings if name not in ("vocabulary", "replay")}


class TeachConfig(LearningConfig, frozen=True, kw_only=True):
    env: str = "minecraft"
    prefer: str = _USUAL_PREFERENCE
    say: str | None = None
    """A preference in plain English, in place of `prefer`."""
    language_model: str | None = None
    allow_unsettled: tuple[str, ...] = ()
    """The concepts that may steer although they are only a guess."""
    unseen_maps: Annotated[int, msgspec.Meta(ge=0, le=10_000)] = 100
    agent: AgentSettings = AgentSettings()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.say is not None and self.prefer not in ("", _USUAL_PREFERENCE):
            raise PrescaError("Give either --say or --prefer.")
        if self.agent.kind.lower() != "auto":
            BACKENDS[self.agent.kind]
        agent = msgspec.structs.replace(self.agent, kind=self.agent.kind.lower())
        msgspec.structs.force_setattr(self, "agent", agent)


class LearnConfig(LearningConfig, frozen=True, kw_only=True):
    concept: str
    env: str | None = None
    frames: str | None = None
    """A folder of photographs, a video, an .npz of recorded episodes, or a Minari data set."""
    masks: str | None = None
    mask_value: Annotated[int, msgspec.Meta(ge=0)] | str | None = None
    """The concept's number, colour or name in the masks. Unset: all but the background."""
    photos: PhotoSettings = PhotoSettings()
    max_questions: Annotated[int, msgspec.Meta(ge=1, le=10_000)] | None = None
    """Of every kind, for any method. Unset: the method's own limit."""

    def __post_init__(self) -> None:
        super().__post_init__()
        msgspec.structs.force_setattr(self, "concept", canonical(self.concept))
        if bool(self.env) == bool(self.frames):
            raise PrescaError("Give either --env, or --frames with photographs or episodes.")
        if self.mask_value is not None and not self.masks:
            raise PrescaError("--mask_value needs --masks.")

    def as_teaching(self) -> TeachConfig:
        """For the same environment, explored and asked about in the same way."""
        shared = {field: getattr(self, field) for field in LearningConfig.__struct_fields__}
        return TeachConfig(env=self.env or "", prefer="", **shared)
