"""The evidence for one way over another. A reason is cited only if the choice rests on it."""

import functools
import itertools
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from presca_jax.explanations.places import Viewpoint
from presca_jax.explanations.question import WhyNotQuestion, pose_question, replay
from presca_jax.navigation.maps.world import CELL_M

if TYPE_CHECKING:
    from presca_jax.navigation.priors.advice import Advice

Kind = Literal["plan", "experience", "appearance", "distance", "commitment"]
GONE_M = 1e-3
"""A lead of no more than this is none."""
_WALL, _SOMETIMES = 1.5, 0.15  # whole cells of barrier
BY_LOOKS_FROM = 0.5
"""The estimator's trust in itself."""
_UNLIKELY, _SHALLOW_M = 0.3, 5.0


class Reason(NamedTuple):
    kind: Kind
    text: str
    lead_without_m: float
    """What the chosen way leads by when all the reasons that are cited with it are taken away."""


class Grounds(NamedTuple):
    """What a decision went by, beyond its question."""

    viewpoint: Viewpoint
    bonus_m: np.ndarray  # taken off the way to the subgoal that it is keeping to
    advice: "Advice | None" = None  # of a plan or experience
    slots: np.ndarray | None = None  # the question's subgoals, in the advice
    knows_depth: bool = False  # whether R_E was trained as the depth of what lies behind
    is_corrected: bool = False
    by_looks: bool = True  # if not, its estimates follow from the distances, and are no evidence

    @property
    def sources(self) -> tuple[Kind, ...]:
        return self.advice.sources if self.advice else ()


def lead_m(question: WhyNotQuestion) -> float:
    """How much less the robot expects to travel by the chosen subgoal than by the queried one."""
    costs = replay(question, question.beliefs)
    return float(costs[question.queried] - costs[question.chosen])


def without(question: WhyNotQuestion, grounds: Grounds, kinds: Collection[str]) -> WhyNotQuestion:
    """The question after deciding again without a plan or experience; with the queried opening
    looking as the chosen one does, or lying as far from everything; or with no commitment."""
    chosen, queried = question.chosen, question.queried
    if dropped := tuple(source for source in grounds.sources if source in kinds):
        assert grounds.advice is not None
        properties, distances, _ = grounds.advice.again(dropped, grounds.slots)
        question = pose_question(properties, distances)._replace(chosen=chosen, queried=queried)
    beliefs, goal_m = question.beliefs.copy(), question.goal_m.copy()
    robot, pair = np.array(question.distances.robot), np.array(question.distances.pair)
    bonus = np.pad(grounds.bonus_m, (0, len(robot) - len(grounds.bonus_m)))
    robot += bonus
    beliefs[:, 1] -= goal_m
    is_by_distance = not grounds.by_looks and dropped == grounds.sources
    if "appearance" in kinds or ("distance" in kinds and is_by_distance):
        beliefs[queried] = beliefs[chosen]
    if "distance" in kinds:
        others = ~np.isin(np.arange(len(robot)), (chosen, queried))
        robot[queried], goal_m[queried] = robot[chosen], goal_m[chosen]
        pair[queried, others] = pair[others, queried] = pair[chosen, others]
    beliefs[:, 1] += goal_m
    robot -= bonus * ("commitment" not in kinds)
    distances = question.distances._replace(robot=robot, pair=pair)  # type: ignore[arg-type]
    return question._replace(beliefs=beliefs, goal_m=goal_m, distances=distances)


def reasons_for(question: WhyNotQuestion, grounds: Grounds) -> tuple[Reason, ...]:
    """The fewest whose removal ends the chosen way's lead; none, if no such set can be worded.

    What an opening looks like is a reason only once a plan or experience is out of the way.
    """
    if lead_m(question) <= GONE_M:
        return ()
    words = functools.cache(lambda kind: _WORDS[kind](question, grounds))
    plain: list[Kind] = [*grounds.sources, "distance", "commitment"]
    tried = [
        list(each) for n in range(1, len(plain) + 1) for each in itertools.combinations(plain, n)
    ]
    if grounds.by_looks and not grounds.is_corrected:
        with_looks: list[list[Kind]] = [[*each, "appearance"] for each in ([], *tried)]
        tried += [each for each in with_looks if {*grounds.sources} <= {*each}]
    for kinds in sorted(tried, key=lambda each: (len(each), each == ["distance"])):
        if all(map(words, kinds)) and (lead := lead_m(without(question, grounds, kinds))) <= GONE_M:
            return tuple(Reason(kind, words(kind), round(lead, 3)) for kind in kinds)
    return ()


def _by_source(source: Kind, question: WhyNotQuestion, grounds: Grounds) -> str:
    """By the routes that this source alone gives."""
    assert grounds.advice is not None
    others = tuple(each for each in grounds.sources if each != source)
    pair: Sequence[int] = [question.chosen, question.queried]
    usual = grounds.advice.again(others, grounds.slots)[2]
    if source == "experience" and np.diff(usual.barriers[pair]) >= _SOMETIMES:
        shut, seen = grounds.advice.times_shut(usual.obstacle[question.queried])
        if 0 < shut < seen:
            return f"the way on was shut on {shut} of the last {seen} trips on which I saw it"
    _, distances, routes = grounds.advice.again(others, grounds.slots, round_walls=True)
    longer_m = CELL_M * float(np.diff((distances.robot + routes.length)[pair])[0])
    if np.diff(routes.barriers[pair]) >= _WALL:
        is_drawn = source == "plan"
        return (
            "the plan shows a dead end there"
            if is_drawn
            else "I have found a dead end there before"
        )
    by = "the plan" if source == "plan" else "my earlier trips"
    if longer_m >= 0.5:
        return f"by {by}, it is {longer_m:.0f} m farther to the goal that way"
    is_open = (
        np.diff(usual.cost[pair]).item() > 0
        and routes.barriers[question.chosen] < _WALL
        and routes.uncovered[question.chosen] < 0.5
    )
    return f"{by} show{'s' * (source == 'plan')} a way on from mine" * bool(is_open)


def _by_appearance(question: WhyNotQuestion, grounds: Grounds) -> str:
    question = without(question, grounds, grounds.sources)
    ours, theirs = question.beliefs[[question.chosen, question.queried]]
    beyond = question.goal_m[question.queried] - question.goal_m[question.chosen]
    if theirs[0] < min(ours[0] - 0.05, _UNLIKELY):
        is_small = grounds.knows_depth and theirs[2] < _SHALLOW_M
        room = "a small room" if grounds.viewpoint.is_doorway(question.queried) else "a nook"
        return f"it looks like {room if is_small else 'a dead end'}"
    worse = {
        "it looks less likely to lead to the goal": 10 * (ours[0] - theirs[0]),
        "the way on from it looks more roundabout": theirs[0] * (theirs[1] - ours[1] - beyond),
        "a dead end there would take longer to find": (1 - theirs[0]) * (theirs[2] - ours[2]),
    }
    return max(worse, key=worse.__getitem__) * bool(max(worse.values()) > 0)


def _by_distance(question: WhyNotQuestion, grounds: Grounds) -> str:
    robot = without(question, grounds, ["commitment"]).distances.robot
    pair: Sequence[int] = [question.chosen, question.queried]
    farther, longer = (float(np.diff(each[pair])[0]) for each in (robot, robot + question.goal_m))
    if longer >= 0.05:
        return f"it is {longer:.1f} m longer even if no unseen wall is in the way"
    if farther >= 0.05:
        return f"it is {farther:.1f} m farther to go and look"
    return "mine lies nearer the openings that I would try next"


def _by_commitment(question: WhyNotQuestion, grounds: Grounds) -> str:
    return "I am already heading for mine" * bool(grounds.bonus_m[question.chosen])


_WORDS: dict[str, Callable[[WhyNotQuestion, Grounds], str]] = {
    "plan": functools.partial(_by_source, "plan"),
    "experience": functools.partial(_by_source, "experience"),
    "appearance": _by_appearance,
    "distance": _by_distance,
    "commitment": _by_commitment,
}
