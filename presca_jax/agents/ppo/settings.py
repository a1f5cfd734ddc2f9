"""PPO's settings."""

from typing import Annotated

import msgspec

_Count = Annotated[int, msgspec.Meta(ge=1, le=65_536)]
_Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class PPOSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    lanes: _Count = 64
    unroll: _Count = 32
    """The steps that each lane takes between two updates."""
    updates_a_round: _Count = 16
    max_rounds: _Count = 100
    """The agent is tried after each round, and training ends once it does well."""
    epochs: _Count = 3
    minibatches: _Count = 8
    hidden: tuple[_Count, ...] = (64, 64)
    learning_rate: Annotated[float, msgspec.Meta(gt=0, le=1)] = 1e-3
    gae_lambda: _Share = 0.9
    clip: _Share = 0.2
    entropy_weight: _Share = 0.02
    exploring_starts: _Share = 0.5
    """The share of training episodes that begin in a state of random play."""
    follows_others: bool = True
    """Whether `teach` also trains the policy with which `agent.following` needs no training."""

    def __post_init__(self) -> None:
        if self.lanes * self.unroll % self.minibatches:
            raise ValueError("minibatches must divide lanes times unroll")
