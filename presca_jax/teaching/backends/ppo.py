"""The PPO agent of a domain. Training takes minutes, so each agent is kept and found again."""

import dataclasses
import functools
import hashlib
from collections.abc import Callable, Iterable
from typing import Any

import jax
import numpy as np
from flax import traverse_util
from msgspec.structs import replace

from presca_jax.agents.agent import Episodes
from presca_jax.agents.ppo import following, task, training, views
from presca_jax.agents.ppo.policy import Follower, NetworkAgent, Perception
from presca_jax.agents.ppo.rollout import Task, Trial
from presca_jax.envs.batches import joined
from presca_jax.envs.protocol import State, action_bounds, steps_on_host, take
from presca_jax.preferences.automaton import Automaton, compile_preference, to_symbols
from presca_jax.preferences.language import Preference
from presca_jax.progress import progress, warn
from presca_jax.storage import checkpoints
from presca_jax.storage.files import Format, digest_array
from presca_jax.teaching.backends.policy import PolicyBackend
from presca_jax.teaching.backends.protocol import Assessment
from presca_jax.teaching.domain import Domain, Groundings

AGENT = Format("presca agent")
_TRIAL_EPISODES, _SUBGOAL_STEPS, _SUBGOAL_STARTS = 256, 100, 0.75
_FOLLOWS_WELL = 0.8
_HOST_SHARE = 8
"""An environment that steps on the host gets this many times fewer of each, and shorter rounds."""


class PPOBackend(PolicyBackend):
    def __init__(self, domain: Domain) -> None:
        super().__init__(domain)
        self._share, settings = _HOST_SHARE if steps_on_host(domain.env) else 1, domain.agent.ppo
        updates = -(-settings.updates_a_round // self._share)
        self._settings = replace(settings, updates_a_round=updates)
        self._kept: dict[str, Any] = {}

    def train(self, preference: Preference, groundings: Groundings) -> NetworkAgent:
        return self.train_on(None, preference, groundings)

    def train_on(
        self, agent: NetworkAgent | None, preference: Preference, groundings: Groundings
    ) -> NetworkAgent:
        """Goes on from an agent that followed this preference by other classifiers."""

        def run() -> Any:
            with progress("Rounds of PPO") as advance:
                trained = training.train(
                    self.task_for(preference, groundings, agent and agent.perception.view),
                    jax.random.key(self.domain.seed),
                    self._settings,
                    trial_episodes=_TRIAL_EPISODES // self._share,
                    actor=agent and agent.actor,
                    on_round=lambda: advance(1),
                )
            return self.to_arrays(trained)

        classifiers = [groundings[name] for name in preference.concepts]
        arrays = self._kept_or_made(str(preference), classifiers, run)
        return self.from_arrays(preference, groundings, arrays)

    def compare(self, preference: Preference, groundings: Groundings) -> Assessment:
        """Its agent also carries the policy that follows any preference over `groundings`."""
        found = super().compare(preference, groundings)
        if not (groundings and self._settings.follows_others):
            return found
        agent: Any = found.agent
        own: Any = found.episodes
        names = sorted(groundings)
        arrays = self._kept_or_made(
            f"any preference over {', '.join(names)}",
            [groundings[name] for name in names],
            lambda: self._train_follower(agent.perception.view, own, names, groundings)._asdict(),
        )
        return found._replace(agent=agent._replace(follower=Follower(**arrays)))

    def following(self, agent: Any, preference: Preference, groundings: Groundings) -> NetworkAgent:
        """The better in trial episodes, of the policy for any preference and the agent's own.

        An agent that was stored without the first is trained for the preference.
        """
        follower = agent.follower
        if follower is None or not follower.holds.keys() >= set(preference.concepts):
            return self.train(preference, groundings)._replace(follower=follower)
        holds, automaton = jax.device_get(follower.holds), compile_preference(preference)
        symbols = to_symbols(preference, holds, next(iter(holds.values())).shape)
        seeing = self._perception(agent.perception.view, automaton, preference.concepts, groundings)
        key, episodes = jax.random.key(self.domain.seed), _TRIAL_EPISODES // self._share // 2
        resets = task.shielded(self._task(seeing, self._no_states, starts=episodes))

        def trial(flags: Automaton, actor: Any, shield: Any = None) -> Trial:
            perception = jax.device_put(dataclasses.replace(seeing, automaton=flags.padded()))
            tried = resets._replace(perception=perception, shield=shield)
            return jax.device_get(training.trial(tried, actor, key, episodes))

        def score(candidates: list[Automaton]) -> np.ndarray:
            trials = [trial(each, follower.actor) for each in candidates]
            return training.scores(self.domain.env, automaton, trials)

        policies = [(following.instructed(automaton, symbols, score), follower.actor)]
        is_alike = agent.perception.names == seeing.names
        if own := following.carried_over(jax.device_get(agent.automaton), automaton, is_alike):
            policies.append((own, agent.actor))
        trials = [trial(*each, resets.shield) for each in policies]
        best = training.scores(self.domain.env, automaton, trials).argmax()
        warn(_shortfall(preference, automaton, trials[best]))
        perception = dataclasses.replace(seeing, automaton=policies[best][0])
        return NetworkAgent(perception, policies[best][1], agent.bounds, follower)

    def to_arrays(self, agent: Any) -> Any:
        arrays = {"view": agent.perception.view, "actor": agent.actor}
        if agent.follower is None:
            return arrays
        return arrays | {"follower": agent.follower._asdict(), "flags": agent.automaton.features}

    def from_arrays(
        self, preference: Preference, groundings: Groundings, arrays: Any
    ) -> NetworkAgent:
        automaton, view = compile_preference(preference), views.view_from_arrays(arrays["view"])
        automaton = automaton._replace(features=arrays.get("flags", automaton.features))
        perception = self._perception(view, automaton, preference.concepts, groundings)
        follower = Follower(**arrays["follower"]) if "follower" in arrays else None
        return NetworkAgent(perception, arrays["actor"], action_bounds(self.domain.env), follower)

    def task_for(self, preference: Preference, groundings: Groundings, view: Any = None) -> Task:
        automaton, names = compile_preference(preference), preference.concepts
        perception = self._perception(view or self._view, automaton, names, groundings)
        return task.shielded(self._task(perception))._replace(penalty=self.domain.agent.penalty)

    def _task(
        self,
        perception: Perception,
        exploring: State = None,
        *,
        starts: int = 0,
        subgoals: Any = None,
    ) -> Task:
        domain, config = self.domain, self.domain.agent
        if exploring is None:
            exploring = self._exploring(perception.view, self._settings.exploring_starts)
        steps = config.max_steps if subgoals is None else min(config.max_steps, _SUBGOAL_STEPS)
        schedule = domain.seed, starts or task.STARTS // self._share, config.discount, steps
        return task.make_task(domain.table.env, perception, exploring, *schedule, subgoals)

    def _train_follower(
        self, view: views.View, own: Episodes, names: list[str], groundings: Groundings
    ) -> Follower:
        """The taught agent's own states are starts too, since random play seldom gets so far."""
        domain, rng = self.domain, np.random.default_rng(self.domain.seed)
        key, config = jax.random.key(domain.seed), domain.agent
        places = np.argwhere(np.arange(config.max_steps) < np.maximum(own.length, 1)[:, None])
        drawn = rng.choice(places, task.STARTS // self._share // 8)
        states = joined(self._exploring(view, _SUBGOAL_STARTS), take(own.states, tuple(drawn.T)))
        met = joined(states, take(own.states, (slice(None), -1)))
        truth = np.stack([domain.holds(name, groundings[name], met) for name in names], axis=1)
        table = following.common_assignments(truth)
        automaton, subgoals = following.random_subgoals(rng, table)
        perception = self._perception(view, automaton, names, groundings)
        perception = dataclasses.replace(perception, assignments=jax.device_put(table))
        chosen = self._task(perception, states, subgoals=subgoals)
        with progress("Rounds of PPO, for other preferences") as advance:
            actor = following.train_follower(chosen, key, self._settings, lambda: advance(1))
        return Follower(actor, dict(zip(names, table.T, strict=True)))

    def _kept_or_made(self, what: str, classifiers: Any, make: Callable[[], Any]) -> Any:
        """Arrays as nested dicts: from memory, from one of the workdirs, or made and kept."""
        parts = (what, *map(digest_array, jax.tree.leaves(classifiers)))
        name = hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
        places = [workdir / "agents" / name for workdir in self.domain.workdirs]
        if name not in self._kept:
            stored = next(filter(lambda place: place.exists(), places), None)
            flat = checkpoints.load_arrays(stored, AGENT) if stored else _by_path(make())
            self._kept[name] = traverse_util.unflatten_dict(flat, sep=".")
        if places and not places[0].exists():
            checkpoints.save_tree(places[0], AGENT, self._kept[name], {"preference": what})
        return self._kept[name]

    def _perception(
        self, view: views.View, automaton: Automaton, names: Iterable[str], groundings: Groundings
    ) -> Perception:
        classifiers = tuple(groundings[name] for name in names)
        spelt = tuple(self.domain.names.get(name, name) for name in names)
        return Perception(view, automaton, classifiers, spelt)

    def _exploring(self, view: views.View, share: float) -> State:
        starts = task.STARTS // self._share
        return task.exploring_states(self.domain.table, view, self._visited, share, starts)

    @functools.cached_property
    def _no_states(self) -> State:
        return take(
            jax.tree.map(lambda x: x[None], self.domain.env.reset(jax.random.key(0))), slice(0)
        )

    @functools.cached_property
    def _visited(self) -> Any:
        return task.shuffled_states(self.domain.explorer, self.domain.seed)

    @functools.cached_property
    def _view(self) -> views.View:
        return task.fit_view(self.domain.table, self.domain.explorer, self._visited)


def _shortfall(preference: Preference, automaton: Automaton, played: Trial) -> list[str]:
    is_broken = played.violations[:, automaton.is_hard | automaton.is_soft].any(axis=1)
    if (share := (played.success & ~is_broken).mean()) >= _FOLLOWS_WELL:
        return []
    return [
        f"With no training, the agent does its task and meets “{preference}” in "
        f"{share:.0%} of trial episodes. One that is taught this preference may do better."
    ]


def _by_path(tree: Any) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(jax.device_get(tree))
    return {jax.tree_util.keystr(at, simple=True, separator="."): leaf for at, leaf in leaves}
