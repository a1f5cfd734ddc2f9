"""The paper's constants (section 5 and appendix B), and the repairs that `paper` makes to them."""

from typing import Annotated, Literal

import msgspec

Count = Annotated[int, msgspec.Meta(ge=1, le=1_000_000)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Rate = Annotated[float, msgspec.Meta(gt=0, le=10)]


class ClassifierTraining(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    optimiser: Literal["adam", "sgd"] = "adam"
    learning_rate: Rate = 0.001
    pooling: Literal["global_max", "flatten"] = "global_max"
    epochs: Count = 20
    batch_size: Count = 16
    max_steps: Count = 400


class PaperSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    target_seeds: Count = 40
    """U for the target."""
    intermediate_seeds: Count = 20
    positives: Count = 100
    """N+ for the target."""
    negatives: Count = 200
    intermediate_positives: Count = 40
    intermediate_negatives: Count = 80
    walk_steps: Count = 12
    boxes: Count = 15
    """W."""
    augmented_frames: Count = 1000
    """The size of S_aug."""
    positive_share: Share = 0.05
    """M+ over the size of S_aug."""
    negative_share: Share = 0.75
    autoencoder_steps: Count = 300
    epsilon: Share = 1.0
    epsilon_step: Share = 0.1
    """λ."""
    persistence_steps: Count = 40
    """A learned classifier's flip counts if it mostly holds this long after, and not before."""
    repair_rounds: Annotated[int, msgspec.Meta(ge=0, le=100)] = 3
    """How often to ask about frames that make the agent give up, and train again."""
    training: ClassifierTraining = ClassifierTraining()
