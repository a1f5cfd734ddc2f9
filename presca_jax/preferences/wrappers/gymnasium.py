"""The wrapper for Gymnasium environments."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from presca_jax.concepts.concept import GLANCE, Concept, classify
from presca_jax.envs.compiling import jit_keeping
from presca_jax.envs.frames import shrunk
from presca_jax.errors import PrescaError
from presca_jax.preferences.automaton import compile_preference
from presca_jax.preferences.language import Preference
from presca_jax.preferences.shaping import enter
from presca_jax.preferences.wrappers.functional import TWICE, Known, fitting

FLAGS = "preference"
_classify = jit_keeping(classify, has_small_steps=True)


class Constrained(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """`info` gains `cost`, `task_reward`, and the `believed` truth of each concept.

    Flags are appended to a flat Box, and go under the key "preference" otherwise. Concepts are read
    from `render()` or, if the environment does not render arrays, from its observation.
    """

    def __init__(
        self,
        env: Any,
        preference: Preference,
        learned: Mapping[str, Sequence[Concept]],
        known: Known,
        penalty: float,
        backbone: str | None = None,
    ) -> None:
        if not isinstance(env, gymnasium.Env):
            raise PrescaError(
                "Constrain each Gymnasium environment, and then make a vector of them."
            )
        if nameless := [name for name in known if not known[name]]:
            raise PrescaError(f"Give `known` a function of the environment for {nameless[0]}.")
        if (
            learned
            and env.render_mode != "rgb_array"
            and len(env.observation_space.shape or ()) != 3
        ):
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
        self._versions, self._penalty, self._memory = learned, penalty, np.int32(0)
        self._known: Any = known
        self._chosen: dict[str, Concept] = {}
        self.observation_space = _with_flags(
            env.observation_space, len(self._automaton.flags(self._memory))
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._memory = np.int32(0)
        observation, more, _ = self._enter(observation)
        return observation, info | more

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        observation, more, extra = self._enter(observation)
        shaped = float(reward) + self._penalty * extra
        return observation, shaped, terminated, truncated, info | more | {"task_reward": reward}

    def _enter(self, observation: Any) -> tuple[Any, dict[str, Any], float]:
        believed = self._believed(observation)
        symbol: Any = sum(believed[name] << bit for bit, name in enumerate(self._names))
        cost = float(self._automaton.violations[self._memory, symbol])
        self._memory, extra = enter(self._automaton, self._memory, symbol)  # type: ignore[arg-type, assignment]
        if len(flags := self._automaton.flags(self._memory)):
            if isinstance(self.observation_space, spaces.Box):
                observation = np.append(observation, flags).astype(self.observation_space.dtype)
            elif isinstance(self.env.observation_space, spaces.Dict):
                observation = {**observation, FLAGS: flags}
            else:
                observation = {"observation": observation, FLAGS: flags}
        return observation, {"cost": cost, "believed": believed}, float(extra)

    def _believed(self, observation: Any) -> dict[str, bool]:
        found = {
            name: self._known[name](self.unwrapped) for name in self._names if name in self._known
        }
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
                found[name] = _classify(concept.classifier, _as_learned(frame, concept))
        return {name: bool(holds) for name, holds in found.items()}

    def _choose(self, name: str, frame: np.ndarray) -> Concept:
        """Until a frame shows which version fits, the newest of the right size is used."""
        versions, is_final = self._versions[name], self._frames_seen >= GLANCE
        if found := fitting(
            versions, lambda c: _as_learned(frame, c)[None], self._backbone, is_final=is_final
        ):
            return self._chosen.setdefault(name, found)
        return next(c for c in versions if _as_learned(frame, c).shape == c.frame_shape)


def _as_learned(frame: np.ndarray, concept: Concept) -> np.ndarray:
    """A concept that was learned through `from_gymnasium` saw shrunk frames."""
    if concept.needs_backbone or frame.shape == concept.frame_shape:
        return frame
    return shrunk(frame, smooth=concept.notes.get("smooth_frames", False))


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
