"""Tells a concept that frames do not show from one that is only hard to find.

It asks about a frame from another episode that hardly any rule could tell from one already
answered. If the answers differ, and stay so when both are asked again, something unseen decides.
"""

from collections.abc import Callable, Iterator

import numpy as np

from presca_jax.concepts.learners.frugal.belief import Belief
from presca_jax.concepts.learners.frugal.teacher_model import Answer

_RULES_DRAWN, _REASSURING, _MOST_PAIRS, DECISIVE = 1024, 3, 10, 2
_DOUBT = 0.1
_APART = 0.12
"""Two frames are no look-alikes if a rule that parts them is likelier than this."""

Ask = Callable[[int, str, int], bool | None]
"""Takes a row, a purpose and a frame's id."""


class LookAlikeTest:
    def __init__(self, belief: Belief, ask: Ask, rng: np.random.Generator) -> None:
        self._belief, self._ask, self._rng = belief, ask, rng
        self.agreed = self.differed = self._wanted = 0
        self.doubts: list[int] = []
        """The frames of the pairs that differed."""
        self._steps = self._questions()

    def ask(self, *, is_urgent: bool) -> bool:
        """Asks its next question, if it has one now. If urgent, it takes more to reassure it."""
        self._wanted = _REASSURING + 2 * is_urgent
        return next(self._steps, False)

    def _questions(self) -> Iterator[bool]:
        found = self._belief.survey
        drawn = self._rng.choice(len(found.plain), _RULES_DRAWN, p=found.plain / found.plain.sum())
        holds = found.terms.extents.of(drawn).astype(np.float32)
        for pairs in range(_MOST_PAIRS):
            while self._is_reassured():
                yield False
            if not (pair := self._closest_pair(holds, pairs % 3 != 1)):
                return
            old, row, frame_id = pair
            said = self._ask(row, "look-alike", frame_id)
            self.agreed += said == old.said
            yield True
            if said in (None, old.said):
                continue
            again = self._ask(row, "repeat", frame_id)
            yield True
            if again == said:
                if self._ask(old.row, "repeat", old.frame_id) == old.said:
                    self.differed += 1
                    self.doubts += [old.frame_id, frame_id]
                yield True

    def _is_reassured(self) -> bool:
        is_doubted = self._belief.chances.unrelated > _DOUBT
        return self.agreed >= self._wanted + _REASSURING * self.differed and not is_doubted

    def _closest_pair(self, holds: np.ndarray, said: bool) -> tuple[Answer, int, int] | None:
        """With a frame that got this answer, if one will do. Chance seldom gives a yes twice."""
        pool, answers = self._belief.survey.pool, self._belief.answers
        own = [each for each in answers if each.row < len(pool.ids)]
        own = [each for each in own if each.frame_id not in self.doubts]
        if not own:
            return None
        rows = [each.row for each in own]
        committee = self._belief.committee
        holds = np.concatenate([holds, committee.holds], dtype=np.float32)
        chance = (
            np.append(np.full(_RULES_DRAWN, 1 / _RULES_DRAWN), committee.chance).astype(np.float32)
            / 2
        )
        share = chance @ holds
        apart = share[rows, None] + share - 2 * (holds[:, rows].T * chance) @ holds
        apart = apart[:, pool.picture_of]
        episodes = [pool.episode_of[pool.moments == each.frame_id] for each in own]
        is_new = ~np.isin(pool.moments, [each.frame_id for each in answers])
        is_new = is_new & (pool.episode_of != np.array(episodes))
        is_other = np.array([each.said != said for each in own])
        cost = np.where(is_new & (apart <= _APART), apart, np.inf)
        asked = pool.episode_of[np.isin(pool.moments, [each.frame_id for each in answers])]
        cost += _APART * np.isin(pool.episode_of, asked)  # its answer may be known already
        cost += is_other[:, None] + 0.01 * (
            np.equal.outer(rows, rows).sum(axis=1, keepdims=True) - 1
        )
        if not np.isfinite(cost.min()):
            return None
        old, moment = np.unravel_index(cost.argmin(), cost.shape)
        return own[old], int(pool.picture_of[moment]), int(pool.moments[moment])
