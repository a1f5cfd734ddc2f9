"""An environment as a teaching uses it: explored once, with its states numbered."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path

import jax
import numpy as np
from jaxtyping import Bool

from presca_jax.concepts.causes import CausalModel
from presca_jax.concepts.concept import (
    ART_SAMPLE_FRAMES,
    OBSERVATIONS,
    RECORDED,
    Classifier,
    Concept,
    classify,
    holds_in,
    reads_observations,
)
from presca_jax.concepts.names import canonical
from presca_jax.concepts.sources.explorer import Explorer, StateTable, concepts_of, look_at
from presca_jax.envs import protocol
from presca_jax.envs.batches import joined, map_in_batches
from presca_jax.envs.conformance import can_render
from presca_jax.envs.host_policy import load_policy
from presca_jax.envs.observations import Layout, layout_of
from presca_jax.envs.protocol import Environment
from presca_jax.envs.rollouts import rollouts
from presca_jax.envs.state_graph import StateGraph, explore_states
from presca_jax.teaching.settings import AgentSettings, ExplorationSettings

Flags = Bool[np.ndarray, " states"]
Groundings = Mapping[str, Classifier | None]
"""How the agent recognises each concept; `None` for the one that is declared known."""

_COMPILED, _ON_HOST = (512_000, 2000), (20_000, 100)
"""The steps of random play, and of each of its episodes."""
_OBSERVED_ON_HOST = (8000, 300)
"""In continuous control every step meets a new state, and long episodes reach the rarer ones."""
_EXPLORED_BYTES, _WITH_A_POLICY = 128 << 20, 1000
_SAMPLED = 1002
"""A stream of chance that no training draws from."""


class Domain:
    """The `env`, with the `seed` and the `agent` settings of the run."""

    def __init__(
        self,
        env: Environment,
        seed: int,
        exploration: ExplorationSettings,
        agent: AgentSettings,
        workdirs: Sequence[Path] = (),
    ) -> None:
        """A trained network is looked for in all the `workdirs`, and kept in the first."""
        self.env, self.seed, self.agent, self.workdirs = env, seed, agent, workdirs
        self.exploration, self.table = exploration, StateTable(env)
        self.names = {canonical(name): name for name in protocol.concept_names(env)}
        """The environment's spelling of each concept that it defines."""
        self.concluded: Mapping[str, Concept] = {}
        """What is already known to follow from the logged answers, with no further question."""
        self.is_as_in_the_paper = False
        """Then a table is filled by Q-learning, even where it could be planned."""

    @functools.cached_property
    def causes(self) -> CausalModel:
        return CausalModel.parse(getattr(self.env, "causes", ""))

    def unseen(self) -> "tuple[Domain, int] | None":
        """The same art on maps that no run has seen, and their number, if such can be made."""
        return None

    @functools.cached_property
    def explorer(self) -> Explorer:
        state = jax.eval_shape(self.env.reset, jax.random.key(0))
        size = sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(state))
        on_host = _OBSERVED_ON_HOST if getattr(self.env, "draws_lazily", False) else _ON_HOST
        steps, time_limit = on_host if protocol.steps_on_host(self.env) else _COMPILED
        steps, asked = min(steps, _EXPLORED_BYTES // max(size, 1)), self.exploration
        policy = load_policy(asked.policy, self.env) if asked.policy else None
        if policy:  # it runs on the host, and may need long episodes to get anywhere
            steps, time_limit = min(steps, _ON_HOST[0]), _WITH_A_POLICY
        return Explorer(
            self.table,
            self.seed,
            steps=asked.steps or steps,
            time_limit=asked.time_limit or time_limit,
            policy=policy,
        )

    @functools.cached_property
    def graph(self) -> StateGraph:
        return explore_states(self.table.env, jax.random.key(self.seed))

    @functools.cached_property
    def layout(self) -> Layout | None:
        return layout_of(self.env)

    @functools.cached_property
    def has_frames(self) -> bool:
        return not self.layout or can_render(self.env)

    @functools.cached_property
    def frame_shape(self) -> tuple[int, ...]:
        return protocol.frame_shape(self.env)

    @functools.cached_property
    def appearance(self) -> str:
        return protocol.appearance(self.env)

    @functools.cached_property
    def fresh_states(self) -> protocol.State:
        """Play that no learner or agent has seen: random, and by any policy that explores."""
        key, env = jax.random.fold_in(jax.random.key(self.seed), _SAMPLED), self.table.env
        played = [
            rollouts.least(env, None, key, 8 if protocol.steps_on_host(env) else 32, 256, 128)
        ]
        if self.explorer.policy:
            played.append(rollouts(env, self.explorer.policy, key, 8, 1024, _WITH_A_POLICY))
        return joined(*(protocol.merged_axes(jax.device_get(p.next_state)) for p in played))

    def could_show(self, concept: Concept) -> bool:
        """Whether it was learned on this art. For a recording, only its colours can tell."""
        if concept.reads == OBSERVATIONS:
            return not concept.misfit_in(self.layout)
        if concept.is_of_photos or not self.has_frames or concept.frame_shape != self.frame_shape:
            return False
        if concept.appearance == RECORDED:
            return concept.shares_colours_with(
                self.explorer.frames(self.explorer.history.before[:ART_SAMPLE_FRAMES])
            )
        return concept.appearance == self.appearance

    def misfit(self, concept: Concept) -> str:
        """Says why it could not show the concept."""
        if concept.reads == OBSERVATIONS:
            return concept.misfit_in(self.layout) or ""
        if not self.has_frames:
            return f"{concept.subject} reads frames, and this environment draws none."
        return concept.misfit(self.frame_shape)

    def holds(self, name: str, classifier: Classifier | None, states: protocol.State) -> Flags:
        """By the classifier or, without one, by the environment's own definition."""
        if classifier is None:
            return concepts_of(self.env, states)[self.names[name]]
        if reads_observations(classifier):
            return map_in_batches(_holds, (self.table.env, classifier), states, size=4096)
        return look_at(self.env, classify, classifier, states)

    def holds_everywhere(self, name: str, classifier: Classifier | None) -> Flags:
        """By `state_index`; false for states that the search did not reach."""
        flags = np.zeros_like(self.graph.reached)
        reachable = protocol.take(self.graph.states, np.flatnonzero(self.graph.reached))
        flags[self.graph.reached] = self.holds(name, classifier, reachable)
        return flags


def _holds(shared: tuple[Environment, Classifier], state: protocol.State) -> jax.Array:
    return holds_in(*shared, state)


def groundings_of(names: tuple[str, ...], concepts: Mapping[str, Concept]) -> Groundings:
    return {name: concepts[name].classifier if name in concepts else None for name in names}


def declared_known(known: str | None, domain: Domain) -> list[str]:
    """The concept that `known` names, if the environment defines it."""
    return sorted({canonical(known or "none")} & domain.names.keys())
