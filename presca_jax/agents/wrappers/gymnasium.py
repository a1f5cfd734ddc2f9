"""The wrapper for Gymnasium environments."""

import dataclasses
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from presca_jax.agents.shield.learned import NO_GUARANTEE
from presca_jax.agents.wrappers import stack
from presca_jax.agents.wrappers.functional import (
    TWICE,
    Known,
    cost_names,
    fitting,
    over_observations,
)
from presca_jax.agents.wrappers.online_pricing import OnlinePricing
from presca_jax.agents.wrappers.online_shield import OnlineShield
from presca_jax.concepts.concept import ART_SAMPLE_FRAMES, FRAMES, Concept, classify
from presca_jax.envs.adapters.gymnasium_endings import unpack_step
from presca_jax.envs.adapters.gymnasium_spaces import layout_of_space
from presca_jax.errors import PrescaError
from presca_jax.nn.programs import Program
from presca_jax.preferences.automaton import compile_preference
from presca_jax.preferences.language import Preference

FLAGS = "preference"
_classify = Program(classify, keeps=True, has_small_steps=True)


@dataclasses.dataclass
class _Tally:
    """Of the states that the unwrapped environment passes through in one call."""

    costs: Any = 0.0
    """For each clause."""
    charged: Any = 0.0
    visits: Any = 0.0
    """These two leave out the first state of an episode, which no action led to."""
    breaks_hard: bool = False
    own_costs: list[float] = dataclasses.field(default_factory=list)
    """The environment's own, of each step."""
    moves: int = 0
    is_first: bool = False
    """Whether the present state is the first of its episode."""


class Constrained(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """`info` gains `cost`, `task_reward`, and the `believed` truth of each concept.

    Flags are appended to a flat Box, and go under the key "preference" otherwise. A concept reads
    the observation, or frames: those of `render()`, or else the observation as an image. Every
    state of the unwrapped environment is read, however other wrappers repeat its steps or reset it.
    """

    def __init__(
        self,
        env: Any,
        preference: Preference,
        learned: Mapping[str, Sequence[Concept]],
        known: Known,
        penalty: float | None,
        backbone: str | None = None,
        shield: bool = False,
    ) -> None:
        if not isinstance(env, gymnasium.Env):
            raise PrescaError(
                "Constrain each Gymnasium environment, and then make a vector of them."
            )
        if nameless := [name for name in known if not known[name]]:
            raise PrescaError(f"Give `known` a function of the environment for {nameless[0]}.")
        layout = layout_of_space(env.observation_space)
        observing = {name: over_observations(each, layout) for name, each in learned.items()}
        self._observing = {name: each for name, each in observing.items() if each}
        self._versions = {
            name: [each for each in learned[name] if each.reads == FRAMES]
            for name in learned
            if name not in self._observing
        }
        self._reads_observations = bool(self._versions) and env.render_mode != "rgb_array"
        if self._reads_observations and len(env.observation_space.shape or ()) != 3:
            raise PrescaError('Make the Gymnasium environment with render_mode="rgb_array".')
        if env.has_wrapper_attr("_automaton"):
            raise PrescaError(TWICE)
        arguments: dict[str, Any] = {
            "preference": preference,
            "learned": learned,
            "known": known,
            "penalty": penalty,
            "backbone": backbone,
            "shield": shield,
        }
        gymnasium.utils.RecordConstructorArgs.__init__(self, _disable_deepcopy=True, **arguments)
        super().__init__(env)
        self._frames_seen, self._backbone = 0, backbone
        self._names, self._automaton = preference.concepts, compile_preference(preference)
        self._memory, self._layout = np.int32(0), layout
        self._known: Any = known
        self._chosen: dict[str, Concept] = {}
        self._pricing, self._tally = OnlinePricing(env, self._automaton, penalty), _Tally()
        self._cost_names, self._steps, self._replaced = cost_names(preference), 0, 0
        self._shield = OnlineShield(env.observation_space, env.action_space) if shield else None
        self.shield = "a learned model of the risk, which is no guarantee" if shield else None
        if shield:
            warnings.warn(NO_GUARANTEE, stacklevel=3)
        self._callers: list[Any] = []
        self._passed_on: Any = (0.0, 0.0, 0.0)
        self.observation_space = _with_flags(env.observation_space, self._automaton.features)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_callers": []}  # frames cannot be copied

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._memory = np.int32(0)
        observation, info = self._watched(lambda: self.env.reset(seed=seed, options=options))
        believed = self._read(observation, is_last=False)
        self._passed_on = (0.0, 0.0, 0.0)
        self._pricing.end_episode()
        if self._shield:
            self._shield.observe(observation, self._automaton.flags(self._memory))
        costs = self._costs(info.get("cost", 0.0), self._tally.costs)
        return self._flagged(observation), info | costs | {"believed": believed}

    def step(self, action: Any) -> Any:
        """Safety-Gymnasium's sixth value, the cost, keeps its place after the reward."""
        callers, last = stack.calling_steps(self), self._callers
        self._callers = callers
        is_repeated = stack.is_repeated(callers, last)
        own, costs, earned = self._passed_on if is_repeated else (0.0, 0.0, 0.0)
        action, is_replaced = self._shield.filter(action) if self._shield else (action, False)
        outcome = self._watched(lambda: self.env.step(action))
        step, tally = unpack_step(outcome), self._tally
        # Under a time limit, each repeated step may be the last: each takes back the end before it.
        is_late = stack.is_out_of_time(callers)
        owed = self._automaton.owes[self._memory] * float(is_late and is_repeated)
        tally.costs, tally.charged = tally.costs - owed, tally.charged - owed
        is_last = bool(step.terminated or step.truncated or is_late) and not tally.is_first
        believed = self._read(step.observation, is_last=is_last)
        reward = self._pricing.reward(step, tally.charged, tally.visits)
        stated, each = _own_cost(outcome), tally.own_costs
        own += sum(each) if each[-1:] == [stated] else stated
        self._passed_on = own, costs, earned = own, costs + tally.costs, earned + step.reward
        info = step.info | self._costs(own, costs)
        info |= {"believed": believed, "task_reward": earned, "weights": self._pricing.weights}
        if self._shield:
            flags, ends = self._automaton.flags(self._memory), step.terminated or tally.is_first
            self._shield.learn(step.observation, flags, breaks=tally.breaks_hard, ends=ends)
            self._steps, self._replaced = self._steps + 1, self._replaced + is_replaced
            info |= {"shielded": is_replaced, "shield_rate": self._replaced / self._steps}
        sixth = [info["cost"]] * (len(outcome) == 6)
        return self._flagged(step.observation), reward, *sixth, *step[2:4], info

    def _costs(self, own: float, costs: np.ndarray) -> dict[str, float]:
        """As in Safety-Gymnasium, each source has a key, and `cost_sum` is the total again."""
        total = float(own + costs.sum())
        each = dict(zip(self._cost_names, costs.tolist(), strict=True))
        return {"cost": total, "cost_sum": total} | each

    def _watched(self, call: Callable[[], Any]) -> Any:
        """Makes a call of the inner environment, and reads every state on the way but the last."""
        tally = self._tally = _Tally()

        def step(inner: Callable[[], Any]) -> Any:
            if tally.moves:
                self._read(None, is_last=False)
            tally.moves, tally.is_first = tally.moves + 1, False
            tally.own_costs.append(_own_cost(outcome := inner()))
            return outcome

        def reset(inner: Callable[[], Any]) -> Any:
            if tally.moves and not tally.is_first:
                self._read(None, is_last=True)
            self._memory, tally.moves, tally.is_first = np.int32(0), tally.moves + 1, True
            return inner()

        with stack.around_each(self.env, "step", step), stack.around_each(self.env, "reset", reset):
            return call()

    def _read(self, observation: Any, *, is_last: bool) -> dict[str, bool]:
        """The present state. `observation` is `None` for one that an inner wrapper hides."""
        if observation is None and self._observing:
            raise PrescaError(
                f"A wrapper of {self.env} hides some steps, and {min(self._observing)} reads the "
                "observation of each. Constrain the environment before you wrap it."
            )
        if observation is None and self._reads_observations:
            raise PrescaError(
                f"A wrapper of {self.env} hides some steps, so their concepts cannot be read from "
                'the observation. Make the environment with render_mode="rgb_array".'
            )
        believed = self._believed(observation)
        symbol: Any = sum(believed[name] << bit for bit, name in enumerate(self._names))
        automaton, tally, entry = self._automaton, self._tally, (self._memory, symbol)
        costs = automaton.clause_costs(*entry, is_last)
        tally.costs = tally.costs + costs
        tally.charged = tally.charged + costs * (not tally.is_first)
        tally.visits = tally.visits + automaton.visits(*entry) * float(not tally.is_first)
        tally.breaks_hard |= not tally.is_first and bool(automaton.breaks_hard(*entry, is_last))
        self._memory = automaton.next_memory[entry]
        return believed

    def _flagged(self, observation: Any) -> Any:
        if not len(flags := self._automaton.flags(self._memory)):
            return observation
        if isinstance(self.observation_space, spaces.Box):
            return np.append(observation, flags).astype(self.observation_space.dtype)
        if isinstance(self.env.observation_space, spaces.Dict):
            return {**observation, FLAGS: flags}
        return {"observation": observation, FLAGS: flags}

    def _believed(self, observation: Any) -> dict[str, bool]:
        found = {
            name: self._known[name](self.unwrapped) for name in self._names if name in self._known
        }
        for name, concept in self._observing.items():
            found[name] = _classify(concept.classifier, self._layout.flatten(observation))
        if self._versions:
            frame: Any = self.env.render() if self.render_mode == "rgb_array" else observation
            if getattr(frame, "dtype", None) != np.uint8 or frame.shape[2:] != (3,):
                raise PrescaError(
                    "Concepts are read from uint8 [height, width, 3] frames. Make the environment "
                    'with render_mode="rgb_array", or constrain it before observations are scaled.'
                )
            self._frames_seen += 1
            for name in self._versions:
                concept = self._chosen.get(name) or self._choose(name, frame)
                found[name] = _classify(concept.classifier, concept.as_learned(frame))
        return {name: bool(holds) for name, holds in found.items()}

    def _choose(self, name: str, frame: np.ndarray) -> Concept:
        """Until a frame shows which version fits, the newest of the right size is used."""
        versions, is_final = self._versions[name], self._frames_seen >= ART_SAMPLE_FRAMES
        if found := fitting(
            versions, lambda c: c.as_learned(frame)[None], self._backbone, is_final=is_final
        ):
            return self._chosen.setdefault(name, found)
        return next(c for c in versions if c.as_learned(frame).shape == c.frame_shape)


def _own_cost(outcome: Any) -> float:
    return unpack_step(outcome).info.get("cost", 0.0)


def _with_flags(space: Any, flags: np.ndarray) -> Any:
    count, has_fractions = flags.shape[1], (flags % 1).any()
    kind = space.dtype
    if not count:
        return space
    if isinstance(space, spaces.Box) and len(space.shape) == 1:
        kind = np.float32 if has_fractions and kind.kind != "f" else kind
        low, high = np.append(space.low, np.zeros(count)), np.append(space.high, np.ones(count))
        return spaces.Box(low.astype(kind), high.astype(kind), dtype=kind)
    parts = dict(space) if isinstance(space, spaces.Dict) else {"observation": space}
    if FLAGS in parts:
        raise PrescaError(f"The observation has a key {FLAGS!r} already, which the flags need.")
    return spaces.Dict(parts | {FLAGS: spaces.Box(0, 1, (count,), np.float32)})
