"""What a violation costs a learner that we do not control: a weight for each clause, which adapts.

Within an episode this is plain arithmetic, on NumPy arrays or traced ones.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from presca_jax.agents.lagrangian import Multiplier, initial_multiplier, update_multiplier
from presca_jax.agents.shaping import VISIT_BONUS
from presca_jax.preferences.automaton import Automaton

FIRST_WEIGHT = 0.15
"""Multipliers count in twice the largest reward, in size. Before any reward, that is nearly 0."""
_NO_REWARD = 1e-6
_HASTE = 12
"""Other learners make more of a step than our PPO, and each copy of an environment counts alone."""
_FORGETTING, _AT_A_LOSS = 0.1, 0.02
_PATIENCE_STEPS, _MAX_REFUND = 4000, 8.0
"""After so many steps spent short of the goal, it repays the unavoidable violations once more."""


class Events(NamedTuple):
    """Of one step."""

    reward: Any
    costs: Float[Any, " clauses"]
    visits: Float[Any, " clauses"]
    """Those that were owed, and are now made."""
    succeeded: Any
    failed: Any
    """The episode has ended by itself, at no goal."""


class Tally(NamedTuple):
    """Of the episode so far."""

    steps: Any
    earned: Any
    violations: Float[Any, " clauses"]
    largest_reward: Any
    succeeded: Any


class Pricing(NamedTuple):
    weights: Float[Array, " clauses"]
    """In the task's rewards. A clause that ends in `at cost` has none."""
    multiplier: Multiplier
    largest_reward: Any
    usual: Float[Array, " clauses"]
    """The violations of an episode that has any."""
    unavoidable: Float[Array, " clauses"]
    """The fewest of an episode that reached the goal, which is slowly forgotten."""
    refund: Float[Array, " clauses"]
    """How many times over the goal repays those."""
    earnings: Float[Array, "2 clauses"]
    """The recent returns of episodes that kept each clause, and that broke it. NaN for none."""
    has_goal: Bool[Array, ""]
    """Whether one has been reached."""
    episode: Tally


def first_pricing(
    automaton: Automaton,
    largest_reward: float = 0.0,
    weight: float = FIRST_WEIGHT,
    usual: int = 1,
    unavoidable: int = 1,
    refund: float = 0.0,
) -> Pricing:
    count, largest = len(automaton.is_hard), np.float32(max(largest_reward, _NO_REWARD))
    multiplier, zeros = initial_multiplier((count,), weight), np.zeros(count, np.float32)
    episode = Tally(np.float32(0), np.float32(0), zeros, largest, np.False_)
    earnings = np.full((2, count), np.nan, np.float32)
    parts: Any = zeros + usual, zeros + unavoidable, zeros + refund, earnings, np.False_, episode
    return Pricing(_weights(automaton, multiplier, largest), multiplier, largest, *parts)


def fixed_reward(automaton: Automaton, weights: Any, events: Events) -> Any:
    """A violation costs its clause's weight or price, and a visit earns twice the weight."""
    shaping = weights * _is_adaptive(automaton) * (VISIT_BONUS * events.visits - events.costs)
    return events.reward + (shaping - automaton.price * events.costs).sum()


def adaptive_reward(automaton: Automaton, pricing: Pricing, events: Events) -> tuple[Any, Pricing]:
    """Beyond the weights, a violating step earns nothing, and no way out pays.

    An episode that ends in failure is charged as much as one that goes on and violates. The goal
    repays the unavoidable violations of `if possible`, so that they are no reason to stay away.
    """
    old, xp = pricing.episode, pricing.weights.__array_namespace__()
    counts = old.steps + 1, old.earned + events.reward, old.violations + events.costs
    largest = xp.maximum(old.largest_reward, abs(events.reward))
    pricing = pricing._replace(episode=Tally(*counts, largest, old.succeeded | events.succeeded))
    weights = weights_now(automaton, pricing)
    forfeited = ((events.costs > 0) & _is_adaptive(automaton)).any() * xp.maximum(events.reward, 0)
    repaid = pricing.refund * pricing.unavoidable * (events.succeeded & automaton.is_soft)
    reward = fixed_reward(automaton, weights, events) - forfeited
    return reward + (weights * (repaid - events.failed * pricing.usual)).sum(), pricing


def weights_now(automaton: Automaton, pricing: Pricing) -> Any:
    """A reward larger than any before it raises them at once."""
    least = 2 * FIRST_WEIGHT * pricing.episode.largest_reward * _is_adaptive(automaton)
    return pricing.weights.clip(least)


@jax.jit
def next_episode(automaton: Automaton, pricing: Pricing) -> Pricing:
    """A weight rises while its clause is broken. It nearly stands where those episodes already
    earn less than the others: that is mostly exploration, and a larger weight only swamps a critic.

    The refund rises while `if possible` is kept by missing the goal. It begins at nothing, so that
    the learner first has reason to look for a way round.
    """
    episode, multiplier = pricing.episode, pricing.multiplier
    is_broken, largest = episode.violations > 0, episode.largest_reward
    usual = _averaged(pricing.usual, episode.violations, is_broken)
    earnings = _averaged(pricing.earnings, episode.earned, jnp.stack([~is_broken, is_broken]))
    loses = earnings[1] - pricing.weights * usual + largest < earnings[0]
    pressure = is_broken * jnp.where(loses, _AT_A_LOSS, 1)
    is_held_back = automaton.is_soft & pricing.has_goal & ~episode.succeeded & ~is_broken
    fewest = pricing.unavoidable + _FORGETTING**2 * (episode.violations - pricing.unavoidable)
    fewest = jnp.minimum(jnp.where(pricing.has_goal, fewest, jnp.inf), episode.violations)
    unavoidable = jnp.where(episode.succeeded, fewest, pricing.unavoidable)
    # A larger reward changes the unit. The weights stay as they were, or begin anew.
    shrunk = jnp.expm1(multiplier.integral) * pricing.largest_reward / largest
    multiplier = update_multiplier(
        multiplier._replace(integral=jnp.log1p(jnp.maximum(shrunk, FIRST_WEIGHT))),
        pressure,
        _HASTE * episode.steps,
    )
    fresh = jax.tree.map(jnp.zeros_like, episode)._replace(largest_reward=largest)
    refund = (pricing.refund + is_held_back * episode.steps / _PATIENCE_STEPS).clip(0, _MAX_REFUND)
    learned = usual, unavoidable, refund, earnings, pricing.has_goal | episode.succeeded
    return Pricing(_weights(automaton, multiplier, largest), multiplier, largest, *learned, fresh)


def _is_adaptive(automaton: Automaton) -> Any:
    return automaton.is_hard | automaton.is_soft


def _weights(automaton: Automaton, multiplier: Multiplier, largest_reward: Any) -> Array:
    return 2 * largest_reward * multiplier.weight.clip(FIRST_WEIGHT) * _is_adaptive(automaton)


def _averaged(mean: Array, new: Array, where: Array) -> Array:
    moved = jnp.where(jnp.isnan(mean), new, mean + _FORGETTING * (new - mean))
    return jnp.where(where, moved, mean)
