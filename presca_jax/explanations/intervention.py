"""Corrections: new weights, and a lasting belief, that favour the subgoal that was asked about."""

from typing import Any, Literal, get_args

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import lax
from jaxtyping import Array, Float

from presca_jax.errors import PrescaError, unknown
from presca_jax.explanations import descent
from presca_jax.explanations.answer import Explanation, inputs_of
from presca_jax.explanations.counterfactual import unrestricted_descents
from presca_jax.explanations.question import WhyNotQuestion, deficits
from presca_jax.explanations.reference_set import ReferenceSet, gather_reference_set, worlds_like
from presca_jax.navigation.episodes.corrections import with_correction
from presca_jax.navigation.estimators.checkpoint import Checkpoint
from presca_jax.navigation.maps.world import CELL_M
from presca_jax.navigation.planning.estimator import Estimator, Inputs
from presca_jax.navigation.situation import Situation, correction_toward
from presca_jax.nn.accelerator import full_precision

Method = Literal["anchored", "plain"]
ANCHOR_EPISODES, PROBE_EPISODES = 80, 50
# The corrected choice wins by this much, so that it survives a replay on other hardware.
MARGIN_M = 0.1
_STEPS, _ANCHORS_A_STEP = 120, 256
_LEARNING_RATE, _RIDGE = 6e-3, 1e-2
# The anchors' weight, and a factor on the steps: an estimator with few weights needs long ones.
_ROUNDS = ((50.0, 1.0), (5.0, 1.0), (0.5, 1.0), (0.05, 1.0), (0.05, 100.0))


def intervene(
    situation: Situation,
    checkpoint: Checkpoint,
    explanation: Explanation,
    *,
    method: Method = "anchored",
    anchors: ReferenceSet | None = None,
) -> Checkpoint:
    """A new checkpoint that makes the choice which `explanation` describes.

    Its `estimator` has new weights. Its `robot` holds the belief for the rest of this trip.
    The anchored method holds `anchors` in place: by default, the robot's runs in generated worlds.
    """
    if not explanation.changes:
        raise PrescaError(f"There is nothing to teach. {explanation.text}")
    if situation.advice:
        raise PrescaError(
            "These beliefs rest on the plan, so no weights can mend them. Leave it out."
        )
    estimator, question = checkpoint.estimator, explanation.question
    inputs = inputs_of(estimator.config, situation.world, situation.views)
    if method == "plain":
        corrected = _plainly(estimator, inputs, question, explanation.allowed)
    elif method == "anchored":
        if anchors is None:
            worlds = worlds_like(situation.world, "anchors", ANCHOR_EPISODES)
            anchors = gather_reference_set(checkpoint, worlds)
        corrected = _anchored(estimator, inputs, question, explanation.after, anchors.features)
    else:
        raise unknown("method", method, get_args(Method))
    robot = with_correction(checkpoint.robot, correction_toward(situation, question.queried))
    return checkpoint._replace(estimator=corrected, robot=robot)


def _plainly(
    estimator: Estimator, inputs: Inputs, question: WhyNotQuestion, count: int
) -> Estimator:
    """The paper's form: keep the weights that the descent of the explanation arrives at."""
    for corrected in unrestricted_descents(estimator, inputs, question, count, MARGIN_M):
        if _holds(corrected, inputs, question):
            return corrected
    raise PrescaError(
        f"Plain descent stalls before Subgoal {question.queried} is preferred. Use "
        "--method=anchored."
    )


def _anchored(
    estimator: Estimator,
    inputs: Inputs,
    question: WhyNotQuestion,
    stated: np.ndarray,
    anchors: Float[Array, "views features"],
) -> Estimator:
    """Teaches `decode` the `stated` beliefs, while its outputs on `anchors` hold still.

    A round that falls short of the flip is repeated with weaker anchors, then longer steps.
    """
    features, wanted = _encode(estimator, inputs), _with_room(question, stated)
    for anchor_weight, step_scale in _ROUNDS:
        params = _fit(estimator, features, question, wanted, anchors, anchor_weight, step_scale)
        corrected = estimator.with_params(params)
        if _holds(corrected, inputs, question):
            return corrected
    raise PrescaError(
        f"The network could not learn to prefer Subgoal {question.queried} here. Try "
        "--method=plain, or ask at another step."
    )


def believed(estimator: Estimator, inputs: Inputs, question: WhyNotQuestion) -> np.ndarray:
    """What the planner believes of the question's subgoals under these weights."""
    outputs = _decode(estimator, _encode(estimator, inputs))
    floor = np.outer(question.goal_m, [0, 1, 0])
    return np.maximum(descent.beliefs_from(outputs, question), floor)


def _holds(estimator: Estimator, inputs: Inputs, question: WhyNotQuestion) -> bool:
    return bool(deficits(question, believed(estimator, inputs, question)).max() < -MARGIN_M / 2)


_encode = jax.jit(lambda estimator, inputs: estimator.encode(inputs))
_decode = jax.jit(lambda estimator, features: estimator.decode(features))


def _with_room(question: WhyNotQuestion, stated: np.ndarray) -> np.ndarray:
    """The stated beliefs only just flip the choice, so the target goes somewhat beyond them."""
    change = stated - question.beliefs
    further = question.beliefs + np.array([1.0, 1.1, 1.25])[:, None, None] * change
    further = np.clip(further, question.lower, question.upper)
    return further[np.argmin(deficits(question, further).max(axis=1))]


@jax.jit
@full_precision()
def _fit(
    estimator: Estimator,
    features: Float[Array, "n features"],
    question: WhyNotQuestion,
    wanted: Float[Array, "n 3"],
    anchors: Float[Array, "views features"],
    anchor_weight: float,
    step_scale: float = 1.0,
) -> Any:
    """Adam on the weights of `decode`, in coordinates where the anchors' features are white.

    There, a step toward the target is the step that disturbs the anchors least.
    """
    spread, axes = jnp.linalg.eigh(anchors.T @ anchors / len(anchors))
    whiten = axes * lax.rsqrt(spread + _RIDGE * spread.mean())[None]
    valid = question.distances.valid[:, None]
    held = estimator.decode(anchors)
    p = jnp.clip(wanted[:, :1], 1e-3, 1 - 1e-3)
    costs = wanted.at[:, 1].add(-question.goal_m)[:, 1:] / CELL_M
    target = jnp.concatenate([jnp.log(p / (1 - p)), costs], axis=1)
    target = jnp.where(wanted == question.beliefs, estimator.decode(features), target)
    scale = np.array([[1.0, CELL_M, CELL_M]], np.float32)

    def edited(edit: Any) -> Any:
        return optax.tree.add(estimator.params, estimator.in_basis(edit, whiten))

    def loss(edit: Any, rows: Array) -> Array:
        model = estimator.with_params(edited(edit))
        outputs, elsewhere = model.decode(features), model.decode(anchors[rows])
        learnt = jnp.sum(optax.huber_loss(outputs * scale, target * scale), where=valid)
        drift = jnp.square((elsewhere - held[rows]) * scale).sum(axis=1).mean()
        beliefs = jnp.clip(descent.beliefs_from(outputs, question), question.lower, question.upper)
        gap, slope = descent.gap_and_slope(lax.stop_gradient(beliefs), question)
        losing = jnp.vdot(jnp.where(gap > -3 * MARGIN_M, slope, 0.0), beliefs)
        return 0.3 * learnt + losing + anchor_weight * drift

    optimiser = optax.adam(optax.cosine_decay_schedule(_LEARNING_RATE, _STEPS))

    def step(carry: tuple[Any, Any], rows: Array) -> tuple[tuple[Any, Any], None]:
        edit, state = carry
        updates, state = optimiser.update(jax.grad(loss)(edit, rows), state)
        return (optax.tree.add_scale(edit, step_scale, updates), state), None

    edit = optax.tree.zeros_like(estimator.params)
    rows = jax.random.randint(jax.random.key(0), (_STEPS, _ANCHORS_A_STEP), 0, len(anchors))
    (edit, _), _ = lax.scan(step, (edit, optimiser.init(edit)), rows)
    return edited(edit)
