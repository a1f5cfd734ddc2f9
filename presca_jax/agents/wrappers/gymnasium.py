"""The wrapper for Gymnasium environments."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from presca_jax.agents.shaping import default_penalty, enter
from presca_jax.agents.wrappers import stack
from presca_jax.agents.wrappers.functional import TWICE, Known, fitting, over_observations
from presca_jax.concepts.concept import ART_SAMPLE_FRAMES, FRAMES, Concept, classify
from presca_jax.envs.adapters.gymnasium_endings import unpack_step
from presca_jax.envs.adapters.gymnasium_spaces import layout_of_space
from presca_jax.envs.compiling import jit_keeping
from presca_jax.errors import PrescaError
from presca_jax.preferences.automaton import compile_preference
from presca_jax.preferences.language import Preference

FLAGS = "preference"
_classify = jit_keeping(classify, has_small_steps=True)


@dataclasses.dataclass
class _Tally:
    """Of the states that the unwrapped environment passes through in one call."""

    cost: float = 0.0
    penalties: float = 0.0
    """What they add to the reward."""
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
        }
        gymnasium.utils.RecordConstructorArgs.__init__(self, _disable_deepcopy=True, **arguments)
        super().__init__(env)
        self._frames_seen, self._backbone = 0, backbone
        self._names, self._automaton = preference.concepts, compile_preference(preference)
        self._penalty, self._memory, self._layout = penalty, np.int32(0), layout
        self._known: Any = known
        self._chosen: dict[str, Concept] = {}
        self._largest_reward, self._tally = 0.0, _Tally()
        self._callers: list[Any] = []
        self._passed_on = (0.0, 0.0)
        self.observation_space = _with_flags(
            env.observation_space, len(self._automaton.flags(self._memory))
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_callers": []}  # frames cannot be copied

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._memory = np.int32(0)
        observation, info = self._watched(lambda: self.env.reset(seed=seed, options=options))
        believed = self._read(observation, is_last=False)
        self._passed_on = (0.0, 0.0)
        cost = info.get("cost", 0.0) + self._tally.cost
        return self._flagged(observation), info | {"cost": cost, "believed": believed}

    def step(self, action: Any) -> Any:
        """Safety-Gymnasium's sixth value, the cost, keeps its place after the reward."""
        callers, last = stack.calling_steps(self), self._callers
        self._callers = callers
        is_repeated = stack.is_repeated(callers, last)
        cost, earned = self._passed_on if is_repeated else (0.0, 0.0)
        outcome = self._watched(lambda: self.env.step(action))
        observation, reward, *own_cost, terminated, truncated, info = outcome
        # Under a time limit, each repeated step may be the last: each takes back the end before it.
        is_late = stack.is_out_of_time(callers)
        owed = float(self._automaton.owed[self._memory]) * (is_late and is_repeated)
        self._tally.cost, self._tally.penalties = (
            self._tally.cost - owed,
            self._tally.penalties + owed,
        )
        is_last = bool(terminated or truncated or is_late) and not self._tally.is_first
        believed = self._read(observation, is_last=is_last)
        self._largest_reward = max(self._largest_reward, abs(float(reward)))
        penalty = default_penalty(self._largest_reward) if self._penalty is None else self._penalty
        own, each = _own_cost(outcome), self._tally.own_costs
        cost += (sum(each) if each[-1:] == [own] else own) + self._tally.cost
        self._passed_on = cost, earned + reward
        info = info | {"cost": cost, "believed": believed, "task_reward": earned + reward}
        shaped = float(reward) + penalty * self._tally.penalties
        costs = [cost] * len(own_cost)
        return self._flagged(observation), shaped, *costs, terminated, truncated, info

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
        self._tally.cost += float(self._automaton.cost(self._memory, symbol, is_last))
        self._memory, extra = enter(self._automaton, self._memory, symbol, is_last)  # type: ignore[arg-type, assignment]
        self._tally.penalties += 0.0 if self._tally.is_first else float(extra)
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


def _with_flags(space: Any, count: int) -> Any:
    kind = space.dtype
    if not count:
        return space
    if isinstance(space, spaces.Box) and len(space.shape) == 1:
        low, high = np.append(space.low, np.zeros(count)), np.append(space.high, np.ones(count))
        return spaces.Box(low.astype(kind), high.astype(kind), dtype=kind)
    parts = dict(space) if isinstance(space, spaces.Dict) else {"observation": space}
    if FLAGS in parts:
        raise PrescaError(f"The observation has a key {FLAGS!r} already, which the flags need.")
    return spaces.Dict(parts | {FLAGS: spaces.Box(0, 1, (count,), np.float32)})
