"""The PPO agent of a domain. Training takes minutes, so each agent is kept and found again."""

import functools
import hashlib
from typing import Any

import jax
from flax import traverse_util
from msgspec.structs import replace

from presca_jax.agents.ppo import training, views
from presca_jax.agents.ppo.policy import NetworkAgent, Perception
from presca_jax.agents.ppo.task import STARTS, fit_view, gather_starts, shuffled_states
from presca_jax.agents.ppo.update import Task
from presca_jax.envs.protocol import action_bounds, steps_on_host
from presca_jax.preferences.automaton import compile_preference
from presca_jax.preferences.language import Preference
from presca_jax.progress import progress
from presca_jax.storage import checkpoints
from presca_jax.storage.files import Format, digest_array
from presca_jax.teaching.backends.policy import PolicyBackend
from presca_jax.teaching.domain import Domain, Groundings

AGENT = Format("presca agent")
_TRIAL_EPISODES = 256
_HOST_SHARE = 8
"""An environment that steps on the host gets this many times fewer of each, and shorter rounds."""


class PPOBackend(PolicyBackend):
    def train(self, preference: Preference, groundings: Groundings) -> NetworkAgent:
        return stored_or_trained(self.domain, preference, groundings)

    def to_arrays(self, agent: Any) -> Any:
        return {"view": agent.perception.view, "actor": agent.actor}

    def from_arrays(
        self, preference: Preference, groundings: Groundings, arrays: Any
    ) -> NetworkAgent:
        perception = _perception(
            self.domain, preference, groundings, views.view_from_arrays(arrays["view"])
        )
        return NetworkAgent(perception, arrays["actor"], action_bounds(self.domain.env))


def stored_or_trained(
    domain: Domain, preference: Preference, groundings: Groundings
) -> NetworkAgent:
    backend, classifiers = PPOBackend(domain), [groundings[name] for name in preference.concepts]
    parts = (str(preference), *map(digest_array, jax.tree.leaves(classifiers)))
    name = hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
    places = [workdir / "agents" / name for workdir in domain.workdirs]
    if stored := next(filter(lambda place: place.exists(), places), None):
        tree = traverse_util.unflatten_dict(checkpoints.load_arrays(stored, AGENT), sep=".")
        agent = backend.from_arrays(preference, groundings, tree)
    else:
        agent = _run_ppo(domain, functools.partial(_perception, domain, preference, groundings))
    if places and not places[0].exists():
        about = {"preference": str(preference)}
        checkpoints.save_tree(places[0], AGENT, backend.to_arrays(agent), about)
    return agent


def _perception(
    domain: Domain, preference: Preference, groundings: Groundings, view: views.View
) -> Perception:
    classifiers = tuple(groundings[name] for name in preference.concepts)
    spelt = tuple(domain.names.get(name, name) for name in preference.concepts)
    return Perception(view, compile_preference(preference), classifiers, spelt)


def _run_ppo(domain: Domain, perception_with: Any) -> NetworkAgent:
    config, settings, table = domain.agent, domain.agent.ppo, domain.table
    share = _HOST_SHARE if steps_on_host(domain.env) else 1
    settings = replace(settings, updates_a_round=-(-settings.updates_a_round // share))
    visited = shuffled_states(domain.explorer, domain.seed)
    perception = perception_with(fit_view(table, domain.explorer, visited))
    start_key, train_key = jax.random.split(jax.random.key(domain.seed))
    starts = gather_starts(table, perception, visited, start_key, settings, STARTS // share)
    penalty = (1.0, config.penalty) if config.penalty else (training.FIRST_PENALTY, 0.0)
    task = Task(table.env, perception, starts, config.discount, config.max_steps, *penalty)
    with progress("Rounds of PPO") as advance:
        return training.train(
            task,
            train_key,
            settings,
            trial_episodes=_TRIAL_EPISODES // share,
            on_round=lambda: advance(1),
        )
