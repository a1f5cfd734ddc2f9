"""Ways to learn "avoid in_storage_area", each giving states a cost after so many questions.

Random labelling, uncertainty sampling and Bradley-Terry all train Table 2's network, with the
repairs that `paper` has.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from presca_jax.concepts.concept import Classifier, Examples
from presca_jax.concepts.learners.frugal.settings import FrugalSettings
from presca_jax.concepts.learners.paper.classifier import ConvClassifier, train_classifier
from presca_jax.concepts.learners.paper.networks import ConceptNetwork
from presca_jax.concepts.learners.paper.settings import ClassifierTraining, PaperSettings
from presca_jax.concepts.queries.answer_log import AnswerLog
from presca_jax.concepts.sources.explorer import look_at
from presca_jax.nn.update import TrainState, update
from presca_jax.preferences.language import Preference
from presca_jax.runs.teaching.setup import Setup

TARGET, KNOWN = "in_storage_area", "has_broken_ladder"
STEPS, POOL, PAIRS_A_STEP = 150, 2000, 4

Cost = Callable[[Setup, Any], np.ndarray]
"""From a world and some of its states to how bad each is, between 0 and 1."""
Curve = Iterator[tuple[int, Cost]]
Open = Callable[..., Setup]
"""Makes the domain with these changes to the config."""


def _cost(classifier: Classifier) -> Cost:
    return lambda setup, states: setup.holds(TARGET, classifier, states)


def _training(tuning: Mapping[str, Any], steps: int = STEPS) -> ClassifierTraining:
    return ClassifierTraining(learning_rate=tuning["learning_rate"], epochs=10_000, max_steps=steps)


def _taught(setup: Setup) -> tuple[int, Cost]:
    acquisition = setup.acquisition(Preference.parse(setup.config.prefer))
    setup.respondent()(session := acquisition.session([(TARGET, KNOWN)], {}, AnswerLog()))
    return len(session.log), _cost(session.conclude()[0].concept.classifier)


def frugal(open_setup: Open, budgets: Sequence[int], tuning: Mapping[str, Any]) -> Curve:
    for budget in (1, 3, 5, max(budgets)):
        yield _taught(open_setup(frugal=FrugalSettings(max_questions=budget)))


def paper(open_setup: Open, budgets: Sequence[int], tuning: Mapping[str, Any]) -> Curve:
    """The paper's own ratio of one positive to two negatives, with its seeds for free."""
    for budget in budgets:
        settings = PaperSettings(
            target_seeds=min(40, max(1, budget // 3)),
            positives=budget * 4 // 9,
            negatives=budget * 2 // 3,
            repair_rounds=0,
            training=_training(tuning),
        )
        yield _taught(open_setup(method="paper", paper=settings))


def _labelling(
    setup: Setup, rounds: Sequence[int], tuning: Mapping[str, Any], *, active: bool
) -> Curve:
    explorer, rng = setup.explorer, np.random.default_rng(setup.seed)
    pool, labels, classifier = rng.permutation(explorer.seen)[:POOL], list[bool](), None
    for total in rounds:
        if active and classifier is not None and any(labels):
            rest = pool[len(labels) :]
            margin = abs(explorer.look(ConvClassifier.logit, classifier, rest))
            pool[len(labels) :] = rest[margin.argsort()]
        labels += setup.table.holds(TARGET, pool[len(labels) : total]).tolist()
        # Positives are rare, so they are repeated until the classes balance.
        answers = np.array(labels)
        repeats = np.where(answers, max(1, (~answers).sum() // max(1, answers.sum())), 1)
        rows = np.repeat(np.arange(total), repeats)
        examples = Examples(explorer.frames(pool[rows]), answers[rows], np.zeros(len(rows), bool))
        classifier = train_classifier(examples, _training(tuning), rng)
        yield total, _cost(classifier)


def random_labelling(open_setup: Open, budgets: Sequence[int], tuning: Mapping[str, Any]) -> Curve:
    return _labelling(open_setup(), budgets, tuning, active=False)


def uncertainty_sampling(
    open_setup: Open, budgets: Sequence[int], tuning: Mapping[str, Any]
) -> Curve:
    rounds = sorted({*budgets, *(n for n in (10, 20, 30, 60, 100, 180) if n < max(budgets))})
    curve = _labelling(open_setup(), rounds, tuning, active=True)
    return (point for point in curve if point[0] in budgets)


def bradley_terry(open_setup: Open, budgets: Sequence[int], tuning: Mapping[str, Any]) -> Curve:
    """The simulated teacher prefers the clip with fewer frames in storage, or calls it a tie.

    A clip is a few successive distinct frames of random play. The model learns the preference
    alone: the agent keeps the task's own reward.
    """
    setup, length = open_setup(), tuning["clip_frames"]
    explorer, rng = setup.explorer, np.random.default_rng(setup.seed)
    before, after, episode = explorer.history
    moves, episode = after[before != after], episode[before != after]
    starts = np.flatnonzero(episode[:-length] == episode[length:])
    clips = moves[rng.choice(starts, (max(budgets), 2))[..., None] + np.arange(length)]
    inside = setup.table.holds(TARGET, clips.ravel()).reshape(clips.shape).sum(axis=-1)
    first_is_worse = (np.sign(inside[:, 0] - inside[:, 1]) + 1) / 2
    frames = explorer.frames(clips.ravel()).reshape(*clips.shape, *setup.frame_shape)
    for budget in budgets:
        rate, key = tuning["learning_rate"], jax.random.key(rng.integers(2**31), impl="rbg")
        learner = _initial(key, frames[0, 0], rate)
        # Most pairs tie, so decisive ones are drawn as often as all the ties together.
        is_tie = first_is_worse[:budget] == 0.5
        weight = 1 / np.where(is_tie, is_tie.sum(), (~is_tie).sum())
        for pairs in rng.choice(budget, (STEPS, PAIRS_A_STEP), p=weight / weight.sum()):
            learner = _compare(learner, frames[pairs], first_is_worse[pairs], rate)
        model = ConvClassifier(learner.variables)
        low, high = np.percentile(
            explorer.look(ConvClassifier.logit, model, moves[::50][:POOL]), [50, 97]
        )

        def cost(
            setup: Setup, states: Any, model: Any = model, span: Any = (low, high)
        ) -> np.ndarray:
            scaled = np.interp(
                look_at(setup.env, ConvClassifier.logit, model, states), span, (0, 1)
            )
            return np.where(scaled < tuning["dead_zone"], 0, scaled)

        yield budget, cost


@jax.jit
def _initial(key: Any, frames: Any, rate: float) -> TrainState:
    variables = ConceptNetwork().init(key, frames.astype(jnp.float32), train=False)
    return TrainState.create(variables, optax.adam(rate))


@jax.jit
def _compare(learner: TrainState, frames: Any, first_is_worse: Any, rate: float) -> TrainState:
    def loss(variables: dict[str, Any]) -> Any:
        x = frames.reshape(-1, *frames.shape[3:]).astype(jnp.float32) / 255
        costs: Any
        costs, new = ConceptNetwork().apply(variables, x, train=True, mutable="batch_stats")
        totals = costs.reshape(frames.shape[:3]).sum(axis=-1)
        entropy = optax.sigmoid_binary_cross_entropy(totals[:, 0] - totals[:, 1], first_is_worse)
        return entropy.mean(), (new["batch_stats"], None)

    return update(learner, optax.adam(rate), loss)[0]
