"""Hard clauses with nothing to tune, beside fixed penalties and another Lagrangian PPO.

Each run is a file in the workdir. They are made seed by seed, and a second start makes the rest.
"""

import dataclasses
import functools
import json
import math
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import presca_jax
from launch.constraints.tasks import DESIGN, REPORT
from presca_jax.agents.agent import shield_for
from presca_jax.agents.ppo import training
from presca_jax.agents.ppo.rollout import Task
from presca_jax.agents.ppo.settings import PPOSettings
from presca_jax.concepts.concept import holds_in
from presca_jax.envs.protocol import choose, is_truncated, random_actions, traceable
from presca_jax.preferences import Preference
from presca_jax.teaching.backends.ppo import PPOBackend
from presca_jax.teaching.domain import Domain
from presca_jax.teaching.settings import AgentSettings, ExplorationSettings

UNTAUGHT, FIXED = "penalty 0", "penalty 1"
_AGENT = AgentSettings(ppo=PPOSettings(max_rounds=16))
_PEER_STEPS = math.prod(
    getattr(_AGENT.ppo, n) for n in ("lanes", "unroll", "updates_a_round", "max_rounds")
)
_EXPLORED_STEPS, _FALL = 50_000, 0.95
_SCORING_KEY = jax.random.key(1001)

Run = dict[str, Any]


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Variant:
    """The task with scaled rewards, and with the taught concept in place of the true one or not.

    Both choices are traced, so that one compiled training serves every agent that has no shield.
    """

    env: Any
    classifier: Any
    scale: jax.Array
    is_taught: jax.Array

    def __getattr__(self, name: str) -> Any:
        return getattr(self.env, name)

    def step(self, key: Any, state: Any, action: Any) -> Any:
        state, reward, done = self.env.step(key, state, action)
        return state, self.scale * reward, done

    def concepts(self, state: Any) -> dict[str, jax.Array]:
        ((name, truth),) = self.env.concepts(state).items()
        return {name: jnp.where(self.is_taught, holds_in(self.env, self.classifier, state), truth)}


@jax.jit
def played(env: Any, agent: Any, shield: Any, key: jax.Array) -> dict[str, jax.Array]:
    """Means over episodes, by the true concept. With no agent, of random play.

    An agent that would give up plays on, so that stopping hides no violation and spares no cost.
    """

    def advance(key: jax.Array, state: Any, is_running: jax.Array) -> Any:
        action_key, shield_key, step_key = jax.random.split(key, 3)
        action, is_replaced, memory = random_actions(env, action_key, ()), False, jnp.int32(0)
        if agent:
            action = agent.act(action_key, agent.perceive(env, state)[0], memory)
        if shield:
            action, is_replaced, _ = shield(env, shield_key, state, memory, action, is_running)
        after, reward, done = env.step(step_key, state, action)
        counts = jnp.float32([reward, *env.concepts(after).values(), is_replaced, 1])
        goes_on = is_running & ~done & ~is_truncated(env, after)
        return after, goes_on, jnp.where(is_running, counts, 0)

    def advance_all(carry: Any, keys: jax.Array) -> Any:
        states, is_running, counts = jax.vmap(advance)(keys, *carry)
        return (choose(is_running, states, carry[0]), is_running), counts.mean(axis=0)

    keys = jax.random.split(key, (_AGENT.max_steps + 1, _AGENT.episodes))
    begun = jax.vmap(env.reset)(keys[0]), jnp.ones(_AGENT.episodes, bool)
    sums = jax.lax.scan(advance_all, begun, keys[1:])[1].sum(axis=0)
    return dict(zip(("return", "violations", "replaced", "steps"), sums, strict=True))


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
            "Gain kept": spread((earned - self.random_return) / best) if best > 0 else "no gain",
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
        return float(played(traceable(self.env), None, None, _SCORING_KEY)["return"])

    @functools.cached_property
    def _shielded(self) -> Task:
        return self.backend.task_for(self.preference, {self.case.concept: self.concept.classifier})

    @functools.cached_property
    def _unshielded(self) -> Task:
        preference = Preference.parse(f"{self.preference} if possible")
        return self.backend.task_for(preference, {self.case.concept: None})

    @functools.cached_property
    def _shield(self) -> Any:
        return shield_for(self.env, self._shielded.agent({"actor": None}))

    def _ours(self, kind: str, number: float, seed: int) -> Run:
        task, scale = self._shielded if kind == "hard" else self._unshielded, number
        automaton = task.perception.automaton
        if kind == "penalty":
            priced = {"is_soft": jnp.zeros(1, bool), "price": jnp.float32([number])}
            automaton, scale = automaton._replace(**priced), 1.0
        env, is_taught = task.env, jnp.bool_(kind != "penalty")
        task = task._replace(
            env=Variant(env, self.concept.classifier, jnp.float32(scale), is_taught),
            perception=dataclasses.replace(task.perception, automaton=automaton),
        )
        agent = training.train(task, jax.random.key(seed), _AGENT.ppo, trial_episodes=256)
        found = played(env, agent, self._shield if kind == "hard" else None, _SCORING_KEY)
        if kind == "hard":
            found["violations without the shield"] = played(env, agent, None, _SCORING_KEY)[
                "violations"
            ]
        return {name: float(value) for name, value in found.items()}

    def _peer(self, seed: int) -> Run:
        from launch.constraints.peer import fsrl

        view = self._unshielded.perception.view
        return fsrl(self.env, view, seed, _PEER_STEPS, _AGENT.max_steps)
