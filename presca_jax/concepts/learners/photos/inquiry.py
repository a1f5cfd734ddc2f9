"""What to ask next, as a function of the seed and of the answers that stand."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from presca_jax.concepts.learners.photos import audit, selection
from presca_jax.concepts.learners.photos.pool import Patches, Pool
from presca_jax.concepts.learners.photos.posterior import EDGE, Evidence, Posterior, fit_posterior
from presca_jax.concepts.learners.photos.settings import PhotoSettings
from presca_jax.concepts.learners.protocol import Verdict
from presca_jax.concepts.queries.points import Mark

EXAMPLE, TELLING, CORRECTION = "example", "tells the most", "correction"
PATIENCE, _UNANSWERED, _FURTHER = 25, 15, 20
"""The questions after which it gives up on meeting an example, and on silence; and those of each
round after the first."""
_SHORTEST_AUDITED, _SAME_MASK, _UNTESTED = 12, 0.7, 0.5
"""The questions of a round that has an audit; the IoU above which corrections leave that audit
standing; and the most confidence without one."""
_MORE_EXAMPLES, _QUESTIONS_A_FRAME, _PACE_S = 2, 3, 0.28


class Query(NamedTuple):
    position: int
    """Of the frame, in the pool."""
    place: tuple[float, float] | None
    """With none, it asks for an example."""
    purpose: str


class Inquiry:
    """Rounds of pointings and questions, each of which ends with an audit.

    A teacher that is no person gets the pool's frames on a fixed schedule, so that its run is the
    same on any machine. A person gets all that are ready.
    """

    def __init__(
        self,
        pool: Pool,
        settings: PhotoSettings,
        limit: int,
        seed: Sequence[int],
        *,
        earlier: Evidence | None = None,
        earlier_notes: Mapping[str, Any] | None = None,
        is_timed: bool = False,
    ) -> None:
        self._earlier_notes = earlier_notes or {}
        self.pool, self.settings, self.limit, self._seed = pool, settings, limit, seed
        self._earlier, self._is_timed = earlier, is_timed
        self.first_round = min(settings.questions, limit)
        length = int(np.clip(self.first_round // 5, audit.FEWEST, audit.MOST))
        self._audit_length = length if self.first_round >= _SHORTEST_AUDITED else 0

    def evidence(self, marks: Sequence[Mark]) -> Evidence:
        marks = self.answered(marks)
        said = np.array([each.said for each in marks], bool)
        is_correction = np.array([each.purpose == CORRECTION for each in marks], bool)
        found = Evidence(self._points(marks), said, is_correction)
        return self._earlier | found if self._earlier else found

    @staticmethod
    def answered(marks: Sequence[Mark]) -> list[Mark]:
        return [each for each in marks if each.said is not None]

    def posterior(self, marks: Sequence[Mark]) -> Posterior:
        return fit_posterior(self.evidence(marks))

    def next_query(self, marks: Sequence[Mark], *, is_hurried: bool = False) -> Query | None:
        """None once there is a verdict. If `is_hurried`, the audit begins now."""
        asked = _asked(marks)
        if len(asked) >= self.limit or self._failure(marks):
            return None
        rng, count = np.random.default_rng([*self._seed, len(marks)]), self._frame_count(marks)
        if not self.evidence(marks).said.any():
            return Query(self._least_asked(marks, np.arange(count), rng), None, EXAMPLE)
        before, tests = _split_at_audit(marks)
        if tests and len(tests) >= self._audit_length:
            has_room = self.limit - len(asked) >= 2 * self._audit_length
            if not has_room or self.conclusion(marks)["verdict"] == "learned":
                return None
        elif tests or (self._audit_length and (is_hurried or self._is_audit_due(asked))):
            return self._test(before, marks, audit.TESTS[len(tests) % len(audit.TESTS)], rng)
        elif not self._audit_length and len(asked) >= self.first_round:
            return None
        return self._search(marks, self.pool.patches(count), rng)

    def conclusion(self, marks: Sequence[Mark]) -> dict[str, Any]:
        """The verdict, and what it rests on."""
        if failure := self._failure(marks) or (not self.evidence(marks).said.any() and "never_met"):
            return {"verdict": failure, "audit": {"questions": 0, "errors": 0}, "confidence": 0.0}
        before, tests = _split_at_audit(marks)
        favourite = self.posterior(before)
        patches = self.pool.patches(self.scheduled(marks))
        sharpness = audit.sharpness(favourite.mean(patches.points))
        answered = self.answered(tests)
        believed = favourite.mean(self._points(answered)) > EDGE
        results = [(a.purpose, bool(a.said == b)) for a, b in zip(answered, believed, strict=True)]
        points, said, _ = favourite.evidence
        expected, confidence = audit.judge(
            sharpness, (favourite.mean(points) > EDGE) == said, results
        )
        if len(results) < audit.FEWEST and (standing := self._standing_audit(marks, patches)):
            return standing
        if doubt := self._doubt(marks, len(results), patches):
            confidence = min(confidence, _UNTESTED)
        is_learned = not doubt and confidence >= self.settings.confidence
        return {
            "verdict": "learned" if is_learned else "undecided",
            "audit": {"questions": len(results), "errors": sum(not each for _, each in results)},
            "confidence": round(confidence, 3),
            "expected_iou": round(expected, 3),
            **({"doubt": doubt} if doubt else {}),
        }

    def _standing_audit(self, marks: Sequence[Mark], patches: Patches) -> dict[str, Any] | None:
        """The earlier version's, if it passed and the answers since have left its mask alike."""
        notes = self._earlier_notes
        if self._earlier is None or notes.get("verdict") != "learned":
            return None
        count = notes.get("audited_answers", len(self._earlier.said))
        audited = fit_posterior(Evidence(*(part[:count] for part in self._earlier)))
        if not _is_same_mask(audited, self.posterior(marks), patches):
            return None
        kept = {key: notes[key] for key in ("verdict", "audit", "confidence", "expected_iou")}
        return kept | {"audited_answers": count}

    def _doubt(self, marks: Sequence[Mark], tested: int, patches: Patches) -> str | None:
        """Why the audit cannot vouch for the mask, however it went."""
        if not self._audit_length:
            return f"an audit needs a round of at least {_SHORTEST_AUDITED} questions"
        if tested < audit.FEWEST:
            return f"fewer than {audit.FEWEST} questions of an audit got an answer"
        before, tests = _split_at_audit(marks)
        said = self.evidence(marks).said
        if min(said.sum(), (~said).sum()) < 2:
            return "it needs both yes and no, at least twice each"
        if not _is_same_mask(self.posterior([*before, *tests]), self.posterior(marks), patches):
            return "corrections changed much of the mask after its audit began"
        return None

    def _failure(self, marks: Sequence[Mark]) -> Verdict | None:
        tries = min(PATIENCE, len(self.pool.numbers))
        if len(marks) >= tries and not self.evidence(marks).said.any():
            return "never_met"
        labels = [each for each in marks if not each.is_pointing]
        return "unanswered" if len(labels) >= _UNANSWERED and not self.answered(labels) else None

    def _is_audit_due(self, marks: Sequence[Mark]) -> bool:
        audited = [at + 1 for at, each in enumerate(marks) if each.purpose in audit.TESTS]
        end = min(self.limit, audited[-1] + _FURTHER) if audited else self.first_round
        return len(marks) >= end - self._audit_length

    def _search(self, marks: Sequence[Mark], patches: Patches, rng: np.random.Generator) -> Query:
        posterior = self.posterior(marks)
        since_first = list(itertools.dropwhile(lambda each: not each.said, marks))
        if not self._earlier and len(since_first) <= _MORE_EXAMPLES:
            return self._pointing(posterior, patches, marks, EXAMPLE, rng)
        if not self.settings.active:
            return _at(patches, int(rng.integers(len(patches.frame))), "random")
        draw = selection.draw_patches(posterior, patches, rng)
        merit = self._answerable(marks, patches, draw)
        return _at(patches, selection.most_telling(posterior, patches, draw, merit, rng), TELLING)

    def _test(
        self, before: Sequence[Mark], marks: Sequence[Mark], test: str, rng: np.random.Generator
    ) -> Query:
        favourite, patches = self.posterior(before), self.pool.patches(self._frame_count(marks))
        if test == audit.POINTED:
            return self._pointing(favourite, patches, marks, test, rng)
        draw = selection.draw_patches(favourite, patches, rng)
        merit = self._answerable(marks, patches, draw)
        merit = merit > 1e-6 if test == audit.INSIDE else merit
        merit = merit * np.where(self._times_asked(marks)[patches.frame[draw.rows]], 1e-3, 1)
        if test == audit.OUTSIDE:
            merit *= np.where(draw.mean > EDGE, 1e-9, 1)
            return _at(patches, selection.most_telling(favourite, patches, draw, merit, rng), test)
        value = np.float64(audit.preference(test, draw) * merit) + 1e-30
        return _at(patches, rng.choice(draw.rows, p=value / value.sum()), test)

    def _pointing(
        self,
        posterior: Posterior,
        patches: Patches,
        marks: Sequence[Mark],
        purpose: str,
        rng: np.random.Generator,
    ) -> Query:
        """In the likelier half of the frames, since one with no example wastes a question."""
        starts = np.flatnonzero(np.diff(patches.frame, prepend=-1))
        peaks = np.maximum.reduceat(posterior.mean(patches.points), starts)
        likely = np.flatnonzero(peaks >= min(np.median(peaks), 0))
        return Query(self._least_asked(marks, likely, rng), None, purpose)

    def _least_asked(
        self, marks: Sequence[Mark], among: np.ndarray, rng: np.random.Generator
    ) -> int:
        times = self._times_asked(marks)[among]
        return int(rng.choice(among[times == times.min()]))

    def _times_asked(self, marks: Sequence[Mark]) -> np.ndarray:
        positions = np.array([self.pool.position_of[each.source] for each in marks], int)
        return np.bincount(positions, minlength=len(self.pool.numbers))

    def _answerable(self, marks: Sequence[Mark], patches: Patches, draw: selection.Draw) -> Any:
        unsure = self._points([each for each in marks if each.place and each.said is None])
        return selection.answerable(patches, draw.rows, self.evidence(marks).points, unsure)

    def _points(self, marks: Sequence[Mark]) -> np.ndarray:
        pool = self.pool
        points = [pool.point_at(pool.position_of[m.source], m.place) for m in marks if m.place]
        return np.array(points, np.float32).reshape(len(points), pool.grid(0).shape[-1])

    def scheduled(self, marks: Sequence[Mark]) -> int:
        return min(frames_after(len(marks), self.settings), len(self.pool.numbers))

    def _frame_count(self, marks: Sequence[Mark]) -> int:
        return len(self.pool) if self._is_timed else self.scheduled(marks)

    def let_frames_catch_up(self, marks: Sequence[Mark], spent_s: float) -> None:
        """Waits a little before each question, so that no single one waits for a whole frame."""
        if not self._is_timed:
            self.pool.wait_for(self.scheduled(marks) + 2, max(0.0, _PACE_S - spent_s))


def frames_after(answers: int, settings: PhotoSettings) -> int:
    """On the fixed schedule."""
    return settings.first_frames + answers // _QUESTIONS_A_FRAME


def _is_same_mask(first: Posterior, second: Posterior, patches: Patches) -> bool:
    one, other = (each.mean(patches.points) > EDGE for each in (first, second))
    return bool((one & other).sum() >= _SAME_MASK * (one | other).sum())


def _asked(marks: Sequence[Mark]) -> list[Mark]:
    """Corrections are volunteered, and count against no limit."""
    return [each for each in marks if each.purpose != CORRECTION]


def _split_at_audit(marks: Sequence[Mark]) -> tuple[Sequence[Mark], list[Mark]]:
    """The answers before the audit that is under way or has just ended, and its own."""
    start = len(marks)
    for at in reversed(range(len(marks))):
        if marks[at].purpose in audit.TESTS:
            start = at
        elif marks[at].purpose != CORRECTION:
            break
    return marks[:start], _asked(marks[start:])


def _at(patches: Patches, row: int, purpose: str) -> Query:
    down, across = patches.place[row].tolist()
    return Query(int(patches.frame[row]), (down, across), purpose)
