"""`TaughtAgent`, which `teach` returns, and `load_agent`."""

import dataclasses
import types
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from presca_jax import notebook
from presca_jax.agents.agent import ShieldedAgent, believed_symbol, shield_for
from presca_jax.agents.ppo.policy import NetworkAgent
from presca_jax.agents.shield.calibration import DRAWS
from presca_jax.agents.shield.look_ahead import LookAhead
from presca_jax.api.sources import as_environment
from presca_jax.concepts.concept import Concept, Function
from presca_jax.concepts.sources.explorer import frames_of
from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.envs.compiling import make_room
from presca_jax.envs.protocol import State, take
from presca_jax.errors import PrescaError
from presca_jax.progress import warn
from presca_jax.storage.files import read_npz
from presca_jax.teaching import agent_files
from presca_jax.teaching.agent_files import AGENT_FILE, CONCEPTS, TAUGHT_AGENT, Teaching
from presca_jax.teaching.curriculum import read_following
from presca_jax.teaching.domain import groundings_of
from presca_jax.teaching.experience import choose_actions, gather_experience, perceived

_AGREEMENT = 0.98


class Memory(NamedTuple):
    flags: Int[Array, ""]
    """The state of the preference's automaton: what has held so far, how often, and the time."""
    gave_up: Bool[Array, ""]
    """Whether it has stopped, so as not to break a hard clause. End the episode there."""
    replaced: Int[Array, ""] | int = 0
    """How many of the episode's actions the shield has replaced."""


class WhyNot(types.SimpleNamespace):
    """Its attributes are the keys of `presca explain`'s `result.json`."""

    __slots__ = ("_env", "_states")

    @property
    def frames(self) -> np.ndarray:
        """Of the plan that was asked about, or of its own if there is no other."""
        return frames_of(self._env, self._states)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class TaughtAgent:
    """An agent that follows a preference. It is a pytree, so jitted functions can take it."""

    _policy: Any
    _env: Any
    _shield: Any
    _teaching: Teaching = dataclasses.field(metadata={"static": True})

    @classmethod
    def _of(cls, teaching: Teaching, policy: Any) -> "TaughtAgent":
        make_room()
        policy, env = jax.device_put(policy), teaching.domain.table.env
        shield = shield_for(env, policy)
        if hasattr(policy, "gives_up") and teaching.preference.hard.clauses:
            read = jax.tree_util.Partial(believed_symbol, policy)
            shield = LookAhead.plain(env, policy.automaton, read, horizon=1, draws=DRAWS)
        return cls(policy, env, shield, teaching)

    @property
    def env(self) -> Any:
        """Its environment in our protocol, on whose states it acts."""
        return self._teaching.domain.env

    @property
    def preference(self) -> str:
        return str(self._teaching.preference)

    @property
    def concepts(self) -> Mapping[str, Concept]:
        return self._teaching.concepts

    @property
    def scores(self) -> dict[str, Any]:
        """How it did when it was taught, under the names of `presca teach`'s `result.json`.

        An agent from `following` is scored when this is first read.
        """
        if not (teaching := self._teaching).scores:
            asked = teaching.preference, teaching.groundings, teaching.domain.seed, self._policy
            teaching.scores = teaching.backend.evaluate(*asked).scores()
            teaching.scores.pop("episodes", None)
        return teaching.scores

    def following(self, prefer: str) -> "TaughtAgent":
        """An agent that follows another preference in place of this one's, with no training.

        It may name any concept that this agent was given or taught, or that was declared `known`.
        This agent stays as it is.
        """
        backend, groundings = self._teaching.backend, self._teaching.groundings
        preference = read_following(prefer, backend, groundings)
        warn(backend.obstacles(preference, groundings).messages)
        changes: Any = {"preference": preference, "scores": {}, "experience": None}
        teaching = dataclasses.replace(self._teaching, known=tuple(groundings), **changes)
        return self._of(teaching, backend.following(self._policy, preference, teaching.groundings))

    def start(self) -> Memory:
        """The memory with which each episode begins."""
        return Memory(jnp.int32(0), jnp.bool_(False), jnp.int32(0))

    def act(self, key: PRNGKeyArray, memory: Memory, state: State) -> tuple[Array, Memory]:
        """The action in a state of `agent.env`, and the memory for the next call. It is pure.

        Where it cannot go on without breaking a hard clause, it sets `memory.gave_up`. The action
        then still keeps the clause for one step, if any does.
        """
        return _act(self, key, memory, state)

    def predict(
        self,
        observation: Any,
        state: Memory | None = None,
        episode_start: Any = None,
        deterministic: bool = False,
    ) -> tuple[Any, Memory]:
        """As in Stable-Baselines3: the action for a Gymnasium observation, or for a batch of them,
        and the memory. Pass that back as `state` if the preference has `visit`, `until` or `after`.

        It is given no frame. So unless all its concepts read the observation, it recalls which held
        with the nearest one that it met in teaching. It cannot try a step either, so its shield
        goes by a learned model of the risk, which is no guarantee. It never takes a discrete action
        that it saw break a hard clause from this very observation. Where that is all of them, or a
        hard visit can no longer be made, `gave_up` is set.
        """
        if refusal := self._prepare_to_predict():
            raise PrescaError(f"{refusal} Use agent.act, on the states of agent.env.")
        experience: Any = self._teaching.experience
        seen, is_batch = self.env.observations.read_all(observation)
        is_new = np.broadcast_to(np.asarray(episode_start, bool), len(seen))
        flags, gave_up, replaced = (part * ~is_new for part in state or (0, False, 0))
        if np.isnan(seen).any():
            raise PrescaError("The observation holds NaN, so no action can be trusted.")
        percept, automaton = jax.device_get((perceived(self._policy, seen), self._policy.automaton))
        flags, is_risky, is_missed = experience.recall(percept, flags, automaton)
        is_stuck = is_risky.all(axis=1) | is_missed
        key = jax.random.key(0 if deterministic else self._teaching.rng.integers(2**31))
        asked = key, percept.features, flags, is_risky, bool(deterministic)
        chosen, is_replaced = jax.device_get(choose_actions(self._policy, experience.risk, *asked))
        actions = np.array([self.env.own_action(each) for each in chosen])
        result: Any = actions, Memory(flags, gave_up | is_stuck, replaced + is_replaced)
        return result if is_batch else take(result, 0)

    def why_not(self, memory: Memory, state: State, what: Any) -> WhyNot:
        """Why it does not take that action here, or go for that concept. `memory` is the one that
        `act` would be given with this state.

        The answer has the `text`, its own `plan` and the `alternative`, the `clause` that would be
        broken, at what `break_rate` and `return_loss`, and the `frames`. A table plans exactly. Any
        other agent compares rollouts of both choices, and checks that against fresh ones.
        """
        teaching, policy = self._teaching, self._policy
        if _shapes(state) != _shapes(_start.eval_shape(self._env)):
            raise PrescaError(
                "why_not takes one state of agent.env, from its `reset(key)` or `step`, and not an "
                "observation or a batch."
            )
        if self._shield and not hasattr(policy, "gives_up"):
            policy = ShieldedAgent(policy, self._shield, self._env)
        groundings = groundings_of((*teaching.domain.names, *self.concepts), self.concepts)
        asked = int(memory.flags), state, what
        found = teaching.backend.answer(policy, teaching.preference, groundings, *asked)
        answer = WhyNot(**found.figures)
        answer._env, answer._states = self.env, found.shown.states
        return answer

    def save(self, folder: str | Path) -> None:
        """With its concepts, for `load_agent`. It replaces only an agent that was saved there."""
        folder, vocabulary = Path(folder), Path(folder, CONCEPTS)
        for name, concept in self.concepts.items():
            if isinstance(concept.classifier, Function):
                raise PrescaError(
                    f"{name} is a plain function, and code is never saved. Learn it first, with "
                    f"presca_jax.learn({name!r}, env, teacher), and teach with that concept."
                )
        if folder.is_file() or vocabulary.is_file() or (folder / "run.json").exists():
            raise PrescaError(f"{folder} is in use for something else. Save into a new folder.")
        guesses = [name for name, concept in self.concepts.items() if not concept.is_settled]
        try:
            if (folder / AGENT_FILE).exists():
                read_npz(folder / AGENT_FILE, TAUGHT_AGENT._replace(cure="Save somewhere else."))
            for concept in self.concepts.values():
                Vocabulary(vocabulary).add(concept)
            agent_files.write_agent(folder, self._teaching, self._policy, guesses)
        except OSError as error:
            raise PrescaError(f"Cannot save the agent in {folder}: {error.strerror}.") from error

    def __repr__(self) -> str:
        return f"TaughtAgent({self.preference})"

    def _repr_html_(self) -> str:
        return notebook.scores(self.preference, self.scores)

    def _prepare_to_predict(self) -> str | None:
        """Returns why it cannot."""
        teaching, env = self._teaching, self.env
        if not (hasattr(env, "observations") and isinstance(self._policy, NetworkAgent)):
            return "predict is for a PPO agent in a Gymnasium environment."
        if not env.observations.read:
            return f"This agent acts on frames, which the observation {env.observations} lacks."
        if not teaching.experience:
            teaching.experience = gather_experience(teaching.domain, self._policy)
        if (agreement := teaching.experience.agreement) < _AGREEMENT:
            return (
                f"To {self.preference}, the agent must remember what its frames showed, and the "
                f"observations tell that at only {agreement:.0%} of steps."
            )
        return None


def _shapes(tree: Any) -> list[tuple[int, ...]]:
    return [np.shape(leaf) for leaf in jax.tree.leaves(tree)]


@jax.jit
def _start(env: Any) -> State:
    return env.reset(jax.random.key(0))


@jax.jit
def _act(agent: TaughtAgent, key: PRNGKeyArray, memory: Memory, state: State) -> Any:
    policy, env, (action_key, shield_key) = agent._policy, agent._env, jax.random.split(key)
    seen, symbol = policy.perceive(env, state)
    flags = policy.automaton.next_memory[memory.flags, symbol]
    action, keeps_them = policy.act(action_key, seen, flags), hasattr(policy, "gives_up")
    gives_up = policy.gives_up(seen, flags) if keeps_them else jnp.bool_(False)
    replaced = memory.replaced
    if agent._shield:  # a table needs it only for a last safe step, once it has given up
        is_needed = gives_up | (not keeps_them)
        action, is_replaced, is_stuck = agent._shield(
            env, shield_key, state, flags, action, is_needed
        )
        gives_up, replaced = gives_up | is_stuck, replaced + is_replaced
    return action, Memory(flags, memory.gave_up | gives_up, replaced)


def load_agent(
    folder: str | Path, env: Any, *, allow_unsettled: Collection[str] = ()
) -> TaughtAgent:
    """The agent that `agent.save` wrote, or that of a finished `presca teach` in this workdir.

    `env` is as for `teach`. One with other actions, observations or art is refused, and so are
    other maps for a tabular agent. So is a concept that was only a guess, unless `allow_unsettled`
    names it, here or when the agent was taught.
    """
    return TaughtAgent._of(
        *agent_files.read_agent(Path(folder), as_environment(env), allow_unsettled)
    )
