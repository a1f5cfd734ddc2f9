"""What an environment must offer, and defaults for the parts that it may leave out."""

import dataclasses
import math
from typing import Any, Protocol, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt8

from presca_jax.storage.files import digest_array

State = Any
"""A pytree of arrays, whose fields only its environment reads."""

Tree = TypeVar("Tree")


class Environment(Protocol):
    """Unbatched and pure, so that callers `jit` and `vmap` it. No base class is needed.

    Optional parts: `num_states` with `state_index(state)`; `num_levels` with `reset(key, level)`;
    `succeeded(state)`; `truncated(state)`; `observation(state)`, with which `render` may be left
    out; `observation_names`; `concept_box(state, name)`;
    `causes`; `appearance`; `legend`; `steps_on_host`; `centred_agent_px`; `has_goal`;
    `action_bounds`, with which an action is a vector, and `action_names` names its components.
    """

    @property
    def action_names(self) -> tuple[str, ...]: ...

    def reset(self, key: PRNGKeyArray, /) -> State: ...

    def step(
        self, key: PRNGKeyArray, state: State, action: Array, /
    ) -> tuple[State, Float[Array, ""], Bool[Array, ""]]:
        """Returns the next state, the reward, and whether the episode is over. Never resets."""

    def render(self, state: State, /) -> UInt8[Array, "h w 3"]: ...

    def concepts(self, state: State, /) -> dict[str, Bool[Array, ""]]: ...


class TabularEnvironment(Environment, Protocol):
    @property
    def num_states(self) -> int: ...

    def state_index(self, state: State, /) -> Int[Array, ""]: ...


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True, eq=False)
class _Constant:
    env: Environment

    def __getattr__(self, name: str) -> Any:
        return getattr(self.env, name)

    def __hash__(self) -> int:
        return id(self.env)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Constant) and other.env is self.env


def traceable(env: Environment) -> Any:
    """`env` as an argument for jitted functions.

    A pytree of arrays passes as it is, so new maps reuse compiled code. Anything else becomes a
    compile-time constant.
    """
    is_arrays = all(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(env))
    return env if is_arrays else _Constant(env)


def start_states(env: Environment, key: PRNGKeyArray, episodes: int) -> State:
    """The start of each level once, or of `episodes` random resets if there are no levels."""
    if hasattr(env, "num_levels"):
        reset: Any = env.reset  # it also takes a level
        return jax.vmap(reset)(jax.random.split(key, env.num_levels), jnp.arange(env.num_levels))
    return jax.vmap(env.reset)(jax.random.split(key, episodes))


def succeeded(env: Environment, state: State, done: Bool[Array, ""]) -> Bool[Array, ""]:
    return done & env.succeeded(state) if hasattr(env, "succeeded") else done


def is_truncated(env: Environment, state: State) -> Bool[Array, ""]:
    """Whether a time limit of the environment's own has cut the episode off."""
    return env.truncated(state) if hasattr(env, "truncated") else jnp.bool_(False)


def is_cut_off(
    env: Environment, state: State, done: Bool[Array, ""], is_late: Bool[Array, ""]
) -> Bool[Array, ""]:
    """Whether an episode that has not ended by itself is out of time, the caller's or its own."""
    return ~done & (is_late | is_truncated(env, state))


def has_goal(env: Environment) -> bool:
    """False for a task that only has a return to earn, such as a score or a time survived."""
    return getattr(env, "has_goal", True)


def action_bounds(env: Environment) -> tuple[Array, Array] | None:
    """The least and the greatest continuous action, or `None` if the actions are discrete."""
    if not hasattr(env, "action_bounds"):
        return None
    low, high = (jnp.asarray(bound, jnp.float32) for bound in env.action_bounds)
    return low, high


def random_actions(env: Environment, key: PRNGKeyArray, shape: tuple[int, ...] = ()) -> Array:
    if bounds := action_bounds(env):
        return jax.random.uniform(key, (*shape, len(env.action_names)), jnp.float32, *bounds)
    return jax.random.randint(key, shape, 0, len(env.action_names))


def distinct_actions(env: Environment) -> Array:
    """Every discrete action, or each component at either bound with the others midway."""
    if not (bounds := action_bounds(env)):
        return jnp.arange(len(env.action_names))
    is_moved = jnp.eye(len(env.action_names), dtype=bool)
    return jnp.concatenate([jnp.where(is_moved, bound, sum(bounds) / 2) for bound in bounds])


def steps_on_host(env: Environment) -> bool:
    """Whether each step calls Python, and so is a thousand times slower than a compiled one."""
    return getattr(env, "steps_on_host", False)


def concept_names(env: Environment) -> tuple[str, ...]:
    return tuple(jax.eval_shape(lambda: env.concepts(env.reset(jax.random.key(0)))))


def frame_shape(env: Environment) -> tuple[int, ...]:
    return jax.eval_shape(lambda: env.render(env.reset(jax.random.key(0)))).shape


def appearance(env: Environment) -> str:
    """Identifies the art: the environment's own word for it, or else a digest of first frames."""
    if hasattr(env, "appearance"):
        return env.appearance
    keys = jax.random.split(jax.random.key(0), 8)
    return digest_array(jax.jit(jax.vmap(lambda key: env.render(env.reset(key))))(keys))


def is_key(leaf: Any) -> bool:
    """Whether it is a typed random key, which numpy cannot hold."""
    return isinstance(leaf, jax.Array) and jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def merged_axes(batch: Tree, count: int = 2) -> Tree:
    """With the first axes as one. `reshape(-1, ...)` would fail on a leaf that holds nothing."""
    return jax.tree.map(lambda x: x.reshape(math.prod(x.shape[:count]), *x.shape[count:]), batch)


def take(batch: Tree, index: Any) -> Tree:
    return jax.tree.map(lambda leaf: leaf[index], batch)


def choose(condition: Bool[Array, " batch"], yes: Tree, no: Tree) -> Tree:
    def leaf(a: Array, b: Array) -> Array:
        return jnp.where(condition.reshape(-1, *[1] * (a.ndim - 1)), a, b)

    return jax.tree.map(leaf, yes, no)
