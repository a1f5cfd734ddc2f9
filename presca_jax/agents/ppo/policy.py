"""What a network agent perceives, and how it acts on that."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from presca_jax.agents.ppo import actions
from presca_jax.agents.ppo.views import PatchEncoder, View
from presca_jax.concepts.concept import Classifier, holds_in, reads_observations
from presca_jax.envs.compiling import keep
from presca_jax.envs.protocol import Environment, State
from presca_jax.nn.accelerator import full_precision
from presca_jax.nn.towers import apply_tower
from presca_jax.preferences.automaton import Automaton

PLAY_TEMPERATURE = 0.25
"""Nearly greedy. A wholly greedy network can walk the same small circle for ever."""


class Percept(NamedTuple):
    features: Float[Array, "*batch features"]
    symbol: Int[Array, "*batch"]


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Perception:
    view: View
    automaton: Automaton
    classifiers: tuple[Classifier | None, ...]
    """For each bit of a symbol; `None` for a concept that is declared known."""
    names: tuple[str, ...] = dataclasses.field(metadata={"static": True})
    """The environment's spelling of each."""
    assignments: Bool[Array, "symbols concepts"] | None = None
    """If given, the symbol is the number of the row that is nearest to what holds."""

    @property
    def needs_frames(self) -> bool:
        return isinstance(self.view, PatchEncoder) or not all(
            each is None or reads_observations(each) for each in self.classifiers
        )

    def __call__(self, env: Environment, state: State) -> Percept:
        frame: Any = keep(env.render(state)) if self.needs_frames else None
        found = [
            env.concepts(state)[name]
            if classifier is None
            else holds_in(env, classifier, state, frame)
            for name, classifier in zip(self.names, self.classifiers, strict=True)
        ]
        holds = jnp.array(found, bool)
        if self.assignments is None:
            symbol = (holds.astype(jnp.int32) << jnp.arange(len(found))).sum()
        else:
            symbol = (self.assignments != holds[None]).sum(axis=1).argmin()
        return Percept(self.view(env, state, frame), symbol)

    def inputs(
        self, features: Float[Array, "*batch features"], memory: Int[Array, "*batch"]
    ) -> Float[Array, "*batch inputs"]:
        """The features, and each of the automaton's flags as plus or minus one."""
        return jnp.concatenate([features, 2 * self.automaton.flags(memory) - 1], axis=-1)


class Follower(NamedTuple):
    """The policy that follows any preference over the agent's concepts."""

    actor: Any
    holds: dict[str, Bool[Array, " assignments"]]
    """The combinations of concepts that it tells apart."""


class NetworkAgent(NamedTuple):
    perception: Perception
    actor: Any
    bounds: actions.Bounds = None
    follower: Follower | None = None

    @property
    def automaton(self) -> Automaton:
        return self.perception.automaton

    def perceive(self, env: Environment, state: State) -> tuple[Any, Int[Array, ""]]:
        return self.perception(env, state)

    @full_precision()
    def act(
        self,
        key: PRNGKeyArray,
        features: Any,
        memory: Int[Array, ""],
        *,
        temperature: float = PLAY_TEMPERATURE,
        ruled_out: Any = False,
    ) -> Array:
        outputs = apply_tower(self.actor, self.perception.inputs(features, memory))
        shape = *outputs.shape[:-1], actions.noise_count(outputs.shape[-1], self.bounds)
        noise = actions.noise_of(jax.random.bits(key, shape, jnp.uint32), self.bounds)
        allowed = jnp.where(ruled_out, -jnp.inf, outputs)
        drawn = actions.draw(noise, allowed, self.bounds, temperature)
        return actions.acted(drawn, self.bounds)
