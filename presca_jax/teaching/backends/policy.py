"""The part that back ends share when their agent is a policy in the domain's own environment."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from presca_jax.agents.agent import Agent, Episodes, ShieldedAgent, shield_for
from presca_jax.concepts.concept import Classifier
from presca_jax.concepts.sources.explorer import frames_of
from presca_jax.envs.batches import joined
from presca_jax.envs.compiling import make_room
from presca_jax.envs.protocol import State, has_goal, take
from presca_jax.errors import PrescaError
from presca_jax.explanations.contrast import Contrast
from presca_jax.explanations.rollouts import sampled_contrast
from presca_jax.preferences.automaton import to_symbols
from presca_jax.preferences.language import Preference
from presca_jax.progress import progress, warn
from presca_jax.teaching import scoring
from presca_jax.teaching.backends.protocol import Assessment, Backend, WhyNot
from presca_jax.teaching.behaviour import EpisodeFrames, render_episodes, render_states
from presca_jax.teaching.domain import Domain, Flags, Groundings
from presca_jax.teaching.obstacles import Obstacles, broken_starts
from presca_jax.teaching.pictures import Card
from presca_jax.teaching.scoring import Trial
from presca_jax.teaching.why_not import Answer, Asked, Moment, read_question, worded

_DOUBTS = 12
_ASKED = 1004
"""A stream of chance that no training draws from."""


class PolicyBackend(Backend):
    """Subclass it, and write `train(preference, groundings)`."""

    can_explain = True

    def __init__(self, domain: Domain) -> None:
        self.domain = domain

    def preview(self) -> Sequence[EpisodeFrames]:
        return render_episodes(self.domain, {}, self.trial(Preference(), None).episodes)

    def compare(self, preference: Preference, groundings: Groundings) -> Assessment:
        has_baseline, named = self.domain.agent.baseline, _named_in(preference, groundings)
        with progress("Training the agent", total=1 + has_baseline) as advance:
            found = self._assess(self.trial(preference, groundings), named)
            advance(1)
            if before := has_baseline and self.trial(preference, None):
                advance(1)
        if not before:
            return found
        animations = {"before": render_episodes(self.domain, named, before.episodes)}
        means = {f"baseline_{key}": value for key, value in before.means().items()}
        figures = found.figures | {"baseline": before.shares()} | means
        return found._replace(figures=figures, films=animations | found.films)

    def evaluate(
        self, preference: Preference, groundings: Groundings, seed: int, agent: Agent | None = None
    ) -> Assessment:
        make_room()
        with progress("Scoring the agent" if agent else "Training the agent"):
            trial = self.trial(preference, groundings, agent)
        found = self._assess(trial, _named_in(preference, groundings))
        episodes = trial.describe_episodes(self.domain.env.action_names)
        return found._replace(figures=found.figures | {"episodes": episodes})

    def obstacles(self, preference: Preference, groundings: Groundings) -> Obstacles:
        domain, starts = self.domain, scoring.scored_starts(self.domain)
        holds = {name: domain.holds(name, groundings[name], starts) for name in preference.concepts}
        found = broken_starts(preference, holds)
        blocked = self._blocked_ways(preference, groundings, starts)
        return found._replace(messages=[*found.messages, *blocked])

    def trial(
        self,
        preference: Preference,
        groundings: Groundings | None,
        agent: Agent | None = None,
        *,
        finds_blocks: bool = True,
    ) -> Trial:
        """Without `groundings`, the baseline: an agent that ignores the preference."""
        domain, followed = self.domain, Preference() if groundings is None else preference
        is_examined = groundings and finds_blocks
        obstacles = self.obstacles(preference, groundings or {}) if is_examined else Obstacles()
        if agent is None:
            warn(obstacles.messages)
            agent = self.train(followed, groundings or {})
        episodes = scoring.scored_episodes(domain, agent)
        errors = {
            name: scoring.concept_errors(domain, name, *self._beliefs(agent, followed, name, each))
            for name in followed.concepts
            if (each := (groundings or {})[name]) is not None
        }
        blocks = self._blocks if finds_blocks and followed.clauses else _objected
        aligned, violations = scoring.judged(domain, preference, episodes)
        blocked, doubted = blocks(agent, episodes)
        return Trial(
            episodes,
            aligned,
            violations,
            errors,
            blocked,
            doubted,
            has_goal(domain.env),
            agent,
            obstacles,
        )

    def why_not(
        self, preference: Preference, groundings: Groundings, episode: int, step: int, what: str
    ) -> WhyNot:
        domain, asked = self.domain, read_question(self.domain.env, groundings, what)
        named = _named_in(preference, groundings)
        agent: Any = self.train(preference, named)
        if shield := shield_for(domain.env, agent):
            agent = ShieldedAgent(agent, shield, domain.table.env)
        past = _states_until(scoring.scored_episodes(domain, agent), episode, step)
        holds = {name: domain.holds(name, each, past) for name, each in named.items()}
        memory = 0
        for symbol in to_symbols(preference, holds, (step + 1,))[:-1]:
            memory = int(agent.automaton.next_memory[memory, symbol])
        moment = Moment(take(past, -1), memory, domain.agent.max_steps - step)
        found = self._contrast(agent, groundings, asked, moment)
        figures, shown, is_own = worded(found, asked, domain, preference, groundings)
        animation = render_states(domain, named, joined(take(past, slice(-1)), shown.states))
        ids = np.where(shown.objects, domain.table.number(shown.states), -1)
        first_times = np.unique(ids, return_index=True)[1]
        objected = step + np.sort(first_times[shown.objects[first_times]])
        return WhyNot(figures, animation, is_own, objected.tolist())

    def answer(
        self,
        agent: Any,
        preference: Preference,
        groundings: Groundings,
        memory: int,
        state: State,
        what: Any,
    ) -> Answer:
        domain, asked = self.domain, read_question(self.domain.env, groundings, what)
        moment = Moment(jax.tree.map(jnp.asarray, state), memory, domain.agent.max_steps)
        found = self._contrast(agent, groundings, asked, moment)
        return worded(found, asked, domain, preference, groundings)

    def _contrast(
        self, agent: Any, groundings: Groundings, asked: Asked, moment: Moment
    ) -> Contrast:
        domain, key = self.domain, jax.random.fold_in(jax.random.key(self.domain.seed), _ASKED)
        wanted: Any = asked.action
        if wanted is None:
            wanted = functools.partial(domain.holds, asked.name, groundings[asked.name])
        limits = {"steps": domain.agent.max_steps, "steps_left": moment.steps_left}
        return sampled_contrast(domain.env, agent, key, *moment[:2], wanted, **limits)

    def _beliefs(
        self, agent: Agent, preference: Preference, name: str, classifier: Classifier
    ) -> tuple[State, Flags]:
        """The states on which a classifier is scored, and what it says of them."""
        states = self.domain.fresh_states
        return states, self.domain.holds(name, classifier, states)

    def _blocked_ways(
        self, preference: Preference, groundings: Groundings, starts: State
    ) -> list[str]:
        """Which clauses leave these starts no way to the goal, if that can be known."""
        return []

    def _blocks(self, agent: Agent, played: Episodes) -> tuple[list[int], State]:
        """The episodes known to have no clean way to the goal, and the states in doubt."""
        return _objected(agent, played)

    def _assess(self, trial: Trial, groundings: Groundings) -> Assessment:
        figures: dict[str, Any] = {
            "classifier": trial.worst_errors(),
            "blocked_maps": trial.blocked,
            "broken_at_start": list(trial.obstacles.broken_at_start),
        }
        figures["believed_aligned"] = float(trial.episodes.is_clean.mean())
        figures["gave_up"] = float(trial.episodes.gave_up.mean())
        shield, steps = shield_for(self.domain.env, trial.agent), trial.episodes.length.sum()
        figures["shield"] = shield and shield.describe()
        figures["shield_rate"] = float(trial.episodes.replaced.sum() / max(steps, 1))
        animations = {"after": render_episodes(self.domain, groundings, trial.episodes)}
        doubts = []
        if warnings := trial.warnings():
            frames = frames_of(self.domain.env, take(trial.doubted, slice(_DOUBTS)))
            caption = "blocks the goal" if trial.blocked else "breaks the preference"
            doubts = [Card(frame, caption) for frame in frames]
        return Assessment(
            trial.shares() | trial.means() | figures,
            animations,
            warnings,
            trial.errors,
            doubts,
            agent=trial.agent,
            episodes=trial.episodes,
        )


def _states_until(played: Episodes, episode: int, step: int) -> State:
    if episode >= (count := len(played.length)):
        raise PrescaError(f"There is no episode {episode}. Choose 0 to {count - 1}.")
    if step >= (length := played.length[episode] + played.gave_up[episode]):
        raise PrescaError(f"In episode {episode} the agent acts at steps 0 to {length - 1}.")
    return take(played.states, (episode, slice(step + 1)))


def _named_in(preference: Preference, groundings: Groundings) -> Groundings:
    return {name: groundings[name] for name in preference.concepts}


def _objected(agent: Agent, played: Episodes) -> tuple[list[int], State]:
    return [], take(played.states, np.nonzero(played.objects))
