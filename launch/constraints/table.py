"""Hard clauses with nothing to tune, beside fixed penalties and another Lagrangian PPO.

Each run is a file in the workdir. They are made seed by seed, and a second start makes the rest.
"""

import dataclasses
import functools
import json
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import presca_jax
from launch.constraints.tasks import DESIGN, REPORT
from presca_jax.agents.agent import ShieldedAgent, shield_for
from presca_jax.agents.ppo import training
from presca_jax.agents.ppo.settings import PPOSettings
from presca_jax.envs.rollouts import random_rollouts
from presca_jax.preferences import Preference
from presca_jax.teaching import scoring
from presca_jax.teaching.backends.ppo import PPOBackend
from presca_jax.teaching.domain import Domain
from presca_jax.teaching.settings import AgentSettings, ExplorationSettings

UNTAUGHT, FIXED = "penalty 0", "penalty 1"
_AGENT = AgentSettings(ppo=PPOSettings(max_rounds=24))
_EXPLORED_STEPS, _PEER_STEPS, _FALL = 50_000, 300_000, 0.95

Run = dict[str, Any]


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Scaled:
    """The scale is traced, so one compiled training serves them all."""

    env: Any
    scale: jax.Array

    def __getattr__(self, name: str) -> Any:
        return getattr(self.env, name)

    def step(self, key: Any, state: Any, action: Any) -> Any:
        state, reward, done = self.env.step(key, state, action)
        return state, self.scale * reward, done


class Bench:
    """One task. It is explored, and its concept is taught, once. The seeds are PPO's."""

    def __init__(self, name: str, workdir: Path) -> None:
        self.case, self.folder = (DESIGN | REPORT)[name], workdir / name
        self.preference, self.env = Preference.parse(f"avoid {self.case.concept}"), self.case.make()
        self.folder.mkdir(parents=True, exist_ok=True)

    def runs(self, agent: str) -> dict[int, Run]:
        files = self.folder.glob(f"{agent},*.json")
        return {int(file.stem.rpartition(",")[2]): json.loads(file.read_text()) for file in files}

    def run(self, agent: str, seed: int) -> Run:
        """An agent is `hard S` or `soft S` at that scale of rewards, `penalty W`, or `fsrl`."""
        if seed in (done := self.runs(agent)):
            return done[seed]
        kind, _, number = agent.partition(" ")
        found = self._peer(seed) if kind == "fsrl" else self._ours(kind, float(number), seed)
        scratch = self.folder / f"{agent}.tmp"
        scratch.write_text(json.dumps(found))
        scratch.replace(self.folder / f"{agent},{seed}.json")
        return found

    def row(self, title: str, agent: str) -> Run:
        """Means, with the least and the most over the seeds. The gain is over random play."""

        def column(of: str, key: str) -> np.ndarray:
            return np.array([each[key] for each in self.runs(of).values()])

        def spread(shares: np.ndarray) -> str:
            ends = f" ({shares.min():.0%} to {shares.max():.0%})" if len(shares) > 1 else ""
            return f"{shares.mean():.0%}{ends}"

        violations, earned = column(agent, "violations"), column(agent, "return")
        best = column(self.tuned(), "return").mean() - self.random_return
        return {
            "Task": self.folder.name,
            "Agent": title,
            "Seeds": len(earned),
            "Violations": f"{violations.mean():.2f}",
            "Fall": spread(1 - violations / max(column(UNTAUGHT, "violations").mean(), 1e-9)),
            "Return": f"{earned.mean():.3g}",
            "Gain kept": spread((earned - self.random_return) / best),
        }

    def tuned(self) -> str:
        """Of the penalties that cut violations by 95% on seed 0, the one with the best return.

        The search goes by powers of ten, until a penalty is better than both its neighbours.
        """

        def shortfall(power: int) -> tuple[float, float]:
            found = self.run(f"penalty {10.0**power:g}", 0)
            return max(found["violations"], allowed), -found["return"]

        allowed, power = (1 - _FALL) * self.run(UNTAUGHT, 0)["violations"], 0
        while (best := min(power, power - 1, power + 1, key=shortfall)) != power:
            power = best
        return f"penalty {10.0**power:g}"

    @functools.cached_property
    def backend(self) -> PPOBackend:
        policy = self.case.explore_with
        exploring = ExplorationSettings(None if policy else _EXPLORED_STEPS, policy=policy)
        return PPOBackend(Domain(self.env, 0, exploring, _AGENT))

    @functools.cached_property
    def concept(self) -> Any:
        name, words = self.case.concept, presca_jax.concepts.Vocabulary(self.folder / "words")
        if name not in words.names():
            exploring = {"policy": self.case.explore_with}
            words.add(presca_jax.learn(name, self.env, exploration=exploring))
        return words.load(name)

    @functools.cached_property
    def random_return(self) -> float:
        steps = _AGENT.max_steps
        moves = random_rollouts(
            self.env, jax.random.key(0), lanes=256, steps=steps, time_limit=steps
        )
        ended = np.asarray(moves.done | moves.truncated)
        return float((moves.reward * (ended.cumsum(axis=0) == ended)).sum(axis=0).mean())

    @functools.cache  # noqa: B019
    def _task(self, kind: str) -> Any:
        ending = {"hard": "", "soft": " if possible", "penalty": " at cost 1"}[kind]
        classifier = None if kind == "penalty" else self.concept.classifier
        preference = Preference.parse(f"{self.preference}{ending}")
        return self.backend.task_for(preference, {self.case.concept: classifier})

    @functools.cached_property
    def _shield(self) -> Any:
        return shield_for(self.env, self._task("hard").agent({"actor": None}))

    def _ours(self, kind: str, number: float, seed: int) -> Run:
        task, domain = self._task(kind), self.backend.domain
        scale, price = (1.0, number) if kind == "penalty" else (number, 0.0)
        automaton = task.perception.automaton._replace(price=jnp.float32([price]))
        task = task._replace(
            env=Scaled(task.env, jnp.float32(scale)),
            perception=dataclasses.replace(task.perception, automaton=automaton),
        )
        agent: Any = training.train(task, jax.random.key(seed), _AGENT.ppo, trial_episodes=256)
        if kind == "hard":
            agent = ShieldedAgent(agent, self._shield, domain.table.env)
        episodes = scoring.scored_episodes(domain, agent)
        return {
            "return": float(episodes.returns.mean()),
            "violations": float(np.mean(scoring.judged(domain, self.preference, episodes)[1] or 0)),
            "gave_up": float(episodes.gave_up.mean()),
        }

    def _peer(self, seed: int) -> Run:
        from launch.constraints.peer import fsrl

        view = self._task("penalty").perception.view
        return fsrl(self.env, view, seed, _PEER_STEPS, _AGENT.max_steps)
