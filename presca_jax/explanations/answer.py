"""From a situation to a checked answer."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import jax
import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.explanations import grammar, operator, search
from presca_jax.explanations.counterfactual import Counterfactual, gradient_flips
from presca_jax.explanations.grammar import Change
from presca_jax.explanations.moments import check_batch
from presca_jax.explanations.places import Viewpoint
from presca_jax.explanations.question import (
    MAX_COST_M,
    PROPERTIES,
    WhyNotQuestion,
    deficits,
    flips,
    question_about,
    replay,
)
from presca_jax.explanations.reasons import BY_LOOKS_FROM, Grounds
from presca_jax.navigation.maps.world import CELL_M, World
from presca_jax.navigation.planning.beliefs import no_beliefs
from presca_jax.navigation.planning.estimator import (
    Estimator,
    EstimatorConfig,
    Inputs,
    View,
    observe,
)
from presca_jax.navigation.planning.ordering import MAX_SUBGOALS, best_orders
from presca_jax.navigation.situation import Situation
from presca_jax.nn import accelerator
from presca_jax.nn.programs import Program, program

Mode = Literal["gradient", "minimal"]
Form = Literal["full", "abridged", "relational", "operator"]

_LANES = 256
_best_orders = Program(best_orders, effort="least")


@dataclasses.dataclass(frozen=True)
class Explanation:
    """`changes`, and nothing else, turn `question.beliefs` into `after`, which flips the choice.

    Where no flip was found, `changes` is empty and `text` says why.
    """

    text: str
    changes: tuple[Change, ...]
    question: WhyNotQuestion
    after: np.ndarray
    allowed: int  # how many changes were asked for, at most
    found_by: str
    account: operator.Account | None = None  # in the operator's form

    @functools.cached_property
    def plans(self) -> tuple[np.ndarray, np.ndarray]:
        """The best order that begins with the chosen subgoal, and with the queried one."""
        question = self.question
        orders = best_plans(question)[:, : question.subgoal_count]
        return orders[question.chosen], orders[question.queried]

    def as_dict(self) -> dict[str, Any]:
        """What `presca explain` writes to `result.json`."""
        question, count = self.question, self.question.subgoal_count
        before, after = replay(question, np.stack([question.beliefs, self.after]))
        return {
            "text": self.text,
            "chosen": question.chosen,
            "queried": question.queried,
            "subgoals": [
                dict(zip(PROPERTIES, question.beliefs[index].tolist(), strict=True))
                | {
                    "robot_distance_m": float(question.distances.robot[index]),
                    "goal_distance_m": float(question.goal_m[index]),
                    "expected_cost_m": float(before[index]),
                    "expected_cost_after_m": float(after[index]),
                }
                for index in range(count)
            ],
            "pair_distance_m": question.distances.pair[:count, :count].tolist(),
            "changes": [change._asdict() for change in self.changes],
            "found_by": self.found_by,
        } | (self.account.as_dict() if self.account else {})


def describe_subgoals(situation: Situation) -> dict[str, Any]:
    """The beliefs and distances of `as_dict`, for a moment that need not offer a choice."""
    count, (robot, goal, pair, _) = situation.subgoal_count, situation.distances
    beliefs = situation.properties * [1, CELL_M, CELL_M] + np.outer(goal, [0, CELL_M, 0])
    return {
        "subgoals": [
            dict(zip(PROPERTIES, beliefs[index].tolist(), strict=True))
            | {"robot_distance_m": float(robot[index]) * CELL_M}
            for index in range(count)
        ],
        "pair_distance_m": (pair[:count, :count] * CELL_M).tolist(),
    }


def inputs_of(config: EstimatorConfig, world: World, views: View) -> Inputs:
    """What the network was shown of each subgoal."""
    return _observe_each(world.bare, views, config)


def blank_inputs(config: EstimatorConfig, world: World) -> Inputs:
    """Of the shapes that `inputs_of` gives, for compiling before there is a question."""
    shapes = jax.eval_shape(lambda: no_beliefs(MAX_SUBGOALS, config).views)
    return inputs_of(config, world, jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes))


@program(effort="least", static_argnums=(2,))
def _observe_each(world: World, views: View, config: EstimatorConfig) -> Inputs:
    return jax.vmap(functools.partial(observe, config, world.cells, world.goal))(views)


def explain(
    situation: Situation,
    estimator: Estimator | None = None,
    why_not: int | None = None,
    *,
    properties: int | Literal["all"] = 4,
    mode: Mode = "gradient",
    form: Form = "full",
    max_cost_m: float = MAX_COST_M,
) -> Explanation:
    """Why the robot did not choose `why_not`.

    By default that is the runner-up or, in the `operator` form, the best way that really differs.
    """
    options: Any = {"properties": properties, "mode": mode, "form": form, "max_cost_m": max_cost_m}
    return explain_many([situation], estimator, [why_not], lanes=1, **options)[0]


def explain_many(
    situations: Sequence[Situation],
    estimator: Estimator | None = None,
    why_not: Sequence[int | None] | None = None,
    *,
    properties: int | Literal["all"] = 4,
    mode: Mode = "gradient",
    form: Form = "full",
    max_cost_m: float = MAX_COST_M,
    lanes: int | None = None,
) -> list[Explanation]:
    """`explain` for each situation. Up to `lanes` descents run side by side on the device.

    By default that is 256 on a GPU, and 1 on a CPU.
    """
    why_not = [None] * len(situations) if why_not is None else why_not
    check_batch(lanes, "why_not", why_not, "situations", situations)
    if any(situation is None for situation in situations):
        raise PrescaError("A situation is None, so it has no choice to explain. Leave those out.")
    questions = [
        question_about(situation, queried, max_cost_m=max_cost_m)
        for situation, queried in zip(situations, why_not, strict=True)
    ]
    grounds = [_grounds_of(each) if form == "operator" else None for each in situations]
    questions = [
        operator.about_another_way(question, own) if own and queried is None else question
        for question, own, queried in zip(questions, grounds, why_not, strict=True)
    ]
    # A descent over the network's weights can speak only of the network's own beliefs.
    by_descent = [
        n for n, each in enumerate(situations) if mode != "minimal" and each.has_own_beliefs
    ]
    asked = [(situations[n], questions[n]) for n in by_descent]
    found = dict(zip(by_descent, _descents(asked, estimator, properties, lanes), strict=True))
    answers = [
        _word(
            question, found.get(n) or _search(question), _allowed(question, properties), form, own
        )
        for n, (question, own) in enumerate(zip(questions, grounds, strict=True))
    ]
    return list(map(_with_its_caveat, answers, situations))


def _grounds_of(situation: Situation) -> Grounds:
    """The simulated robot faces the way that it came or, before its first step, its subgoal."""
    path, centres = situation.path, np.asarray(situation.views.subgoal)
    facing = path[-1] - path[max(len(path) - 4, 0)]
    facing = facing if facing.any() else centres[situation.chosen] - path[-1]
    viewpoint = Viewpoint(path[-1], facing, centres, np.asarray(situation.revealed.blocked))
    bonus = np.zeros(len(centres)) if situation.bonus is None else situation.bonus
    told = situation.advice, situation.slots, situation.views.is_of_the_map, situation.is_corrected
    return Grounds(viewpoint, CELL_M * bonus, *told, situation.trust >= BY_LOOKS_FROM)


def _descents(
    asked: list[tuple[Situation, WhyNotQuestion]],
    estimator: Estimator | None,
    properties: int | Literal["all"],
    lanes: int | None,
) -> Iterator[Counterfactual]:
    if not asked:
        return
    if estimator is None:
        raise PrescaError("The gradient mode needs the estimator. Pass it, or use mode='minimal'.")
    config, lanes = estimator.config, lanes or (_LANES if accelerator.is_on() else 1)
    lanes = accelerator.lanes_that_fit(lanes, len(asked), question_bytes(config))
    for first in range(0, len(asked), lanes):
        situations, questions = zip(*asked[first : first + lanes], strict=True)
        inputs = [inputs_of(config, each.world, each.views) for each in situations]
        allowed = [_allowed(each, properties) for each in questions]
        yield from gradient_flips(estimator, inputs, questions, allowed, lanes)


def _with_its_caveat(answer: Explanation, situation: Situation) -> Explanation:
    doubt = grammar.doubt_sentence(situation.trust) * situation.has_own_beliefs
    more = grammar.AS_TOLD if situation.is_corrected else doubt
    return dataclasses.replace(answer, text=answer.text + more)


def question_bytes(config: EstimatorConfig) -> int:
    """More than a lane of descents takes, as the check for an H100 confirms."""
    return (8 << 20) + 1024 * config.width * config.height


def explain_minimally(
    question: WhyNotQuestion,
    *,
    properties: int | Literal["all"] = "all",
    form: Form = "full",
    grounds: Grounds | None = None,
) -> Explanation:
    """The fewest and smallest changes, for a question posed from any estimator's beliefs."""
    if form == "operator" and grounds is None:
        raise PrescaError(
            "The operator's form names places, so it needs a situation: use `explain`."
        )
    return _word(question, _search(question), _allowed(question, properties), form, grounds)


def _search(question: WhyNotQuestion) -> Counterfactual:
    values, importance = search.minimal_flip(question), np.zeros_like(question.beliefs)
    if values is not None:
        undone = search.without_each(question, values)
        importance[values != question.beliefs] = deficits(question, undone).max(axis=1)
    return Counterfactual(values, importance, "search")


def _allowed(question: WhyNotQuestion, properties: int | Literal["all"]) -> int:
    if properties != "all" and properties < 1:
        raise PrescaError("An answer must change a belief: give --properties=1 or more, or all.")
    return question.beliefs.size if properties == "all" else properties


def best_plans(question: WhyNotQuestion) -> np.ndarray:
    return np.asarray(_best_orders(question.beliefs, question.distances)[1])


def _word(
    question: WhyNotQuestion,
    found: Counterfactual,
    allowed: int,
    form: Form,
    grounds: Grounds | None,
) -> Explanation:
    account = operator.account_of(question, grounds) if grounds and form == "operator" else None
    opening = [account.text] if account else []
    if found.values is None:
        text = grammar.no_flip_sentence(
            question, replay(question, search.most_favourable(question))
        )
        text = " ".join([*opening, text])
        return Explanation(text, (), question, question.beliefs, allowed, "nothing", account)
    values = found.values if form == "full" else search.abridge(question, found.values)
    changes = grammar.list_changes(question, values, found.importance)

    # The guarantee: what is replayed is rebuilt from the numbers that the sentence prints.
    after = question.beliefs.copy()
    for change in changes:
        after[change.subgoal, PROPERTIES.index(change.property)] = change.after
    if not flips(question, after):
        raise RuntimeError(f"An explanation failed its replay: {changes}")

    sentences = [grammar.counterfactual_sentence(question.chosen, question.queried, changes)]
    if account:
        sentences = [*opening, grammar.switching_sentence(changes)]
    if len(changes) > allowed:
        sentences.append(grammar.more_than_asked(allowed, len(changes)))
    if form == "relational":
        costs = replay(question, question.beliefs)
        sentences.insert(0, grammar.plan_sentences(question, costs, best_plans(question)))
    return Explanation(
        " ".join(sentences), tuple(changes), question, after, allowed, found.found_by, account
    )
