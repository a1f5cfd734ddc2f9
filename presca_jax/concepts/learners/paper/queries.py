"""Section 4.2: informed queries, which grow a few seeds into a training set."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from presca_jax.concepts.learners.protocol import LearningProblem
from presca_jax.concepts.sources.protocol import Ids

_PATIENCE = 200
_HEAD_START = 0.2
"""Walks run ahead: they also yield negatives, which are wasted once that quota is full."""


class Labels:
    """What is known of one concept so far. No frame is asked about twice."""

    def __init__(self, concept: str, problem: LearningProblem) -> None:
        self.concept, self._problem = concept, problem
        self.known: dict[int, bool | None] = {}

    def ask(self, frame_id: int, purpose: str) -> bool | None:
        if frame_id not in self.known:
            self.known[frame_id] = self._problem.query_log.label(self.concept, frame_id, purpose)
        return self.known[frame_id]

    def count(self, label: bool) -> int:
        return sum(answer is label for answer in self.known.values())

    def answered(self) -> tuple[Ids, list[bool]]:
        sure = {frame: answer for frame, answer in self.known.items() if answer is not None}
        return np.array(list(sure), int), list(sure.values())


def informed_queries(
    labels: Labels,
    seeds: Sequence[int],
    problem: LearningProblem,
    *,
    positives: int,
    negatives: int,
    walk_steps: int,
) -> Iterator[None]:
    """Asks one question each time it is advanced, until N+ and N- are met.

    Likely positives come from short walks out of a seed, and likely negatives from anywhere. Every
    answer counts toward its own class. It stops short if frames run out, or at twice the quota.
    """
    source, rng = problem.source, problem.rng

    def nearby() -> Ids:
        return source.walk(rng.choice(seeds), walk_steps, int(rng.integers(2**31)))

    def anywhere() -> Ids:
        return rng.choice(source.history.before, 1)

    sources = {True: _unasked(nearby, labels), False: _unasked(anywhere, labels)}
    quota = {True: positives, False: negatives}
    for _ in range(2 * (positives + negatives)):
        progress = {each: labels.count(each) / quota[each] for each in sources}
        if not (unmet := [each for each in sources if progress[each] < 1]):
            return
        wanted = min(unmet, key=lambda each: progress[each] - _HEAD_START * each)
        if (frame_id := next(sources[wanted], None)) is not None:
            labels.ask(frame_id, "near a seed" if wanted else "at random")
            yield
        else:
            del sources[wanted]


def _unasked(draw: Callable[[], Ids], labels: Labels) -> Iterator[int]:
    fruitless = 0
    while fruitless < _PATIENCE:
        fruitless += 1
        for frame_id in draw().tolist():
            if frame_id not in labels.known:
                fruitless = 0
                yield frame_id
