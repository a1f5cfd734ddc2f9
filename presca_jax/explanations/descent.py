"""The paper's counterfactual: descend ΔQ over the weights, through a few properties only."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from presca_jax.explanations.question import WhyNotQuestion
from presca_jax.navigation.maps.world import CELL_M
from presca_jax.navigation.planning.comparison import cost_gap, rival_plans
from presca_jax.navigation.planning.estimator import Estimator, Inputs, raw_properties
from presca_jax.nn.accelerator import full_precision
from presca_jax.nn.programs import program

_LEAST_RADIUS, _FIRST_RADIUS, _LARGEST_RADIUS = 0.005, 0.05, 1.0
# A descent has stalled when a tenth of its steps pass without closing this share of the gap.
_PROGRESS = 0.03


class Descent(NamedTuple):
    """Weights, what they believe, and ΔQ with its slope. Lengths are in metres."""

    params: Any
    outputs: Float[Array, "n 3"]
    beliefs: Float[Array, "n 3"]
    gap: Float[Array, ""]
    slope: Float[Array, "n 3"]


class _Search(NamedTuple):
    at: Descent
    radius: Float[Array, ""]
    steps: Int[Array, ""]
    progressed_at: Int[Array, ""]
    record: Float[Array, ""]  # the gap when progress was last made


def beliefs_from(outputs: Float[Array, "n 3"], question: WhyNotQuestion) -> Float[Array, "n 3"]:
    """The network's outputs in a question's units, before any clamping."""
    in_metres = raw_properties(outputs) * np.array([[1, CELL_M, CELL_M]], np.float32)
    return in_metres.at[:, 1].add(question.goal_m)


def gap_and_slope(
    beliefs: Float[Array, "n 3"], question: WhyNotQuestion
) -> tuple[Float[Array, ""], Float[Array, "n 3"]]:
    """ΔQ of the queried subgoal against the best other, with the orderings solved afresh."""
    plans = rival_plans(beliefs, question.distances, jnp.asarray(question.queried))
    return jax.value_and_grad(cost_gap)(beliefs, question.distances, plans)


def _each(which: Bool[Array, " n"], visit: Any, start: Any) -> Any:
    """Folds over the chosen subgoals, so that the network runs on no other image."""
    order = jnp.argsort(~which)
    return lax.fori_loop(0, which.sum(), lambda i, carry: visit(order[i], carry), start)


def _outputs_of(estimator: Estimator, inputs: Inputs, subgoal: Array, params: Any) -> Array:
    return estimator.with_params(params).one(jax.tree.map(lambda x: x[subgoal], inputs))


@jax.jit
def weigh(
    estimator: Estimator,
    inputs: Inputs,
    question: WhyNotQuestion,
    params: Any,
    moving: Bool[Array, "n 3"],
) -> Descent:
    """ΔQ when the beliefs in `moving` come from `params`, and the rest stay as they were."""
    outputs = _each(
        moving.any(axis=1),
        lambda i, table: table.at[i].set(_outputs_of(estimator, inputs, i, params)),
        jnp.zeros(moving.shape),
    )
    clamped = jnp.clip(beliefs_from(outputs, question), question.lower, question.upper)
    beliefs = jnp.where(moving, clamped, question.beliefs)
    return Descent(params, outputs, beliefs, *gap_and_slope(beliefs, question))


@program(effort="least")
def begin(estimator: Estimator, inputs: Inputs, question: WhyNotQuestion) -> Descent:
    """ΔQ under the estimator's own weights."""
    every_belief = jnp.repeat(question.distances.valid[:, None], 3, axis=1)
    return weigh(estimator, inputs, question, estimator.params, every_belief)


def _output_slope(at: Descent, question: WhyNotQuestion, mask: Bool[Array, "n 3"]) -> Array:
    """∂ΔQ/∂outputs. A clamped belief passes the gradient only if it points back within bounds."""
    pinned = jnp.where(at.slope > 0, at.beliefs <= question.lower, at.beliefs >= question.upper)
    slope = jnp.where(mask & ~pinned, at.slope, 0.0)
    return jax.grad(lambda outputs: jnp.vdot(slope, beliefs_from(outputs, question)))(at.outputs)


def _weight_gradient(estimator: Estimator, inputs: Inputs, params: Any, slope: Array) -> Any:
    def add(i: Array, total: Any) -> Any:
        share = jax.grad(lambda p: jnp.vdot(slope[i], _outputs_of(estimator, inputs, i, p)))(params)
        return optax.tree.add(total, share)

    return _each((slope != 0).any(axis=1), add, optax.tree.zeros_like(params))


@program(effort="least")
@full_precision()
def importance(
    estimator: Estimator, inputs: Inputs, question: WhyNotQuestion, at: Descent
) -> Float[Array, "n 3"]:
    """The size of each property's impact, as in training, but for beliefs that are free to move."""
    valid = question.distances.valid
    slope = _output_slope(at, question, valid[:, None])
    gradient = _weight_gradient(estimator, inputs, at.params, slope)

    def push(i: Array, table: Array) -> Array:
        _, moved = jax.jvp(
            lambda p: _outputs_of(estimator, inputs, i, p), (at.params,), (gradient,)
        )
        return table.at[i].set(moved)

    return jnp.abs(slope * _each(valid, push, jnp.zeros_like(slope)))


@program()
@full_precision()
def descend(
    estimator: Estimator,
    inputs: Inputs,
    question: WhyNotQuestion,
    start: Descent,
    mask: Bool[Array, "n 3"],
    moving: Bool[Array, "n 3"],
    margin_m: float,
    max_steps: int,
) -> tuple[Descent, Int[Array, ""]]:
    """Descends until ΔQ < −`margin_m` or progress stalls; returns the end and the steps taken.

    The gradient flows through `mask`. ΔQ counts the changes of `moving`: every belief in the
    paper's procedure, and only those of `mask` for an answer that is true as stated. Each step
    aims at the margin, within a radius that grows when a step helps and shrinks when it does not.
    The shortest steps are always taken, which carries the descent along a tie between rivals.
    """

    def going(search: _Search) -> Array:
        patient = search.steps - search.progressed_at < max_steps // 10
        return (search.at.gap > -margin_m) & patient & (search.steps < max_steps)

    def step(search: _Search) -> _Search:
        at, steps = search.at, search.steps + 1
        gradient = _weight_gradient(estimator, inputs, at.params, _output_slope(at, question, mask))
        norm = jnp.maximum(optax.tree.norm(gradient), 1e-12)
        length = jnp.minimum(search.radius, (at.gap + 1.5 * margin_m) / norm)
        params = optax.tree.add_scale(at.params, -length / norm, gradient)
        trial = weigh(estimator, inputs, question, params, moving)
        better = trial.gap < at.gap
        progressed = trial.gap < search.record - _PROGRESS * (search.record + margin_m)
        return _Search(
            at=optax.tree.where(better | (length <= _LEAST_RADIUS), trial, at),
            radius=jnp.clip(jnp.where(better, 1.6, 0.3) * length, _LEAST_RADIUS, _LARGEST_RADIUS),
            steps=steps,
            progressed_at=jnp.where(progressed, steps, search.progressed_at),
            record=jnp.where(progressed, trial.gap, search.record),
        )

    zero = jnp.int32(0)
    first = _Search(start, jnp.float32(_FIRST_RADIUS), zero, zero, start.gap)
    last = lax.while_loop(going, step, first)
    return last.at, last.steps
