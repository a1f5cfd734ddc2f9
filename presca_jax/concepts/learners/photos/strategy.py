"""What to ask next, as a function of the seed and of the answers that stand."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from presca_jax.concepts.learners.photos import audit, selection
from presca_jax.concepts.learners.photos.pool import Pixels, Pool
from presca_jax.concepts.learners.photos.posterior import EDGE, Evidence, Posterior, fit_posterior
from presca_jax.concepts.learners.photos.selection import PixelSample
from presca_jax.concepts.learners.photos.settings import PhotoSettings
from presca_jax.concepts.learners.protocol import Verdict
from presca_jax.concepts.queries.answers import CORRECTION, Answer, asked

EXAMPLE, INFORMATIVE = "example", "tells the most"
PATIENCE, _UNANSWERED, _FURTHER = 25, 15, 20
"""The questions after which it gives up on meeting an example, and on silence; and those of each
round after the first."""
_SHORTEST_AUDITED, _SAME_MASK, _UNTESTED = 12, 0.7, 0.5
"""The questions of a round that has an audit; the IoU above which corrections leave that audit
standing; and the most confidence without one."""
_FEWEST_FRAMES, _NEARLY_ALL = 8, 0.975
_MORE_EXAMPLES, _QUESTIONS_A_FRAME, _PACE_S = 1, 3, 0.28


class Query(NamedTuple):
    position: int
    """Of the frame, in the pool."""
    place: tuple[float, float] | None
    """With none, it asks for an example."""
    purpose: str


class QueryStrategy:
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
        length = int(np.clip(self.first_round // 6, audit.FEWEST, audit.MOST))
        self._audit_length = length if self.first_round >= _SHORTEST_AUDITED else 0
        self._wanted = 0

    def extend(self, count: int) -> None:
        """After so many questions, a person asks for more. Only `learned` ends that round early."""
        self._wanted = count + _FURTHER
        self.limit = max(self.limit, self._wanted)

    def evidence(self, answers: Sequence[Answer]) -> Evidence:
        answers = self.answered(answers)
        said = np.array([each.said for each in answers], bool)
        is_correction = np.array([each.purpose == CORRECTION for each in answers], bool)
        found = Evidence(self._points(answers), said, is_correction)
        return self._earlier | found if self._earlier else found

    @staticmethod
    def answered(answers: Sequence[Answer]) -> list[Answer]:
        return [each for each in answers if each.said is not None]

    def posterior(self, answers: Sequence[Answer]) -> Posterior:
        return fit_posterior(self.evidence(answers))

    def next_query(self, answers: Sequence[Answer], *, is_hurried: bool = False) -> Query | None:
        """None once there is a verdict. If `is_hurried`, the audit begins now."""
        questions = asked(answers)
        is_wanted = len(questions) < self._wanted
        if len(questions) >= self.limit or (not is_wanted and self._failure(answers)):
            return None
        rng, count = np.random.default_rng([*self._seed, len(answers)]), self._frame_count(answers)
        if not self.evidence(answers).said.any():
            return Query(self._least_asked(answers, np.arange(count), rng), None, EXAMPLE)
        before, tests = _split_at_audit(answers)
        if tests and len(tests) >= self._audit_length:
            has_room = self.limit - len(questions) >= 2 * self._audit_length
            if not has_room or self.conclusion(answers)["verdict"] == "learned":
                return None
        elif tests or (self._audit_length and (is_hurried or self._is_audit_due(questions))):
            return self._test(before, answers, audit.TESTS[len(tests) % len(audit.TESTS)], rng)
        elif not (self._audit_length or is_wanted) and len(questions) >= self.first_round:
            return None
        return self._search(answers, self.pool.pixels(count), rng)

    def conclusion(self, answers: Sequence[Answer]) -> dict[str, Any]:
        """The verdict, and what it rests on."""
        if failure := self._failure(answers) or (
            not self.evidence(answers).said.any() and "never_met"
        ):
            return {"verdict": failure, "audit": {"questions": 0, "errors": 0}, "confidence": 0.0}
        before, tests = _split_at_audit(answers)
        tested = self.posterior(before)
        pixels = self.pool.pixels(self.scheduled(answers))
        answered = self.answered(tests)
        believed = tested.mean(self._points(answered)) > EDGE
        results = [bool(a.said == b) for a, b in zip(answered, believed, strict=True)]
        are_random = [each.purpose != audit.OUTSIDE for each in answered]
        signs = audit.Signs.of(self.posterior(answers), pixels.points)
        expected, confidence = audit.judge(signs, list(itertools.compress(results, are_random)))
        if len(results) < audit.FEWEST and (standing := self._standing_audit(answers, pixels)):
            return standing
        if doubt := self._doubt(answers, len(results), pixels):
            confidence = min(confidence, _UNTESTED)
        is_learned = not doubt and confidence >= self.settings.confidence
        return {
            "verdict": "learned" if is_learned else "undecided",
            "audit": {"questions": len(results), "errors": results.count(False)},
            "confidence": round(confidence, 3),
            "expected_iou": round(expected, 3),
            **({"doubt": doubt} if doubt else {}),
            **({} if is_learned or doubt else {"advice": audit.advice(signs, expected)}),
        }

    def _standing_audit(self, answers: Sequence[Answer], pixels: Pixels) -> dict[str, Any] | None:
        """The earlier version's, if it passed and the answers since have left its mask alike."""
        notes = self._earlier_notes
        if self._earlier is None or notes.get("verdict") != "learned":
            return None
        count = notes.get("audited_answers", len(self._earlier.said))
        audited = fit_posterior(Evidence(*(part[:count] for part in self._earlier)))
        if not _is_same_mask(audited, self.posterior(answers), pixels):
            return None
        kept = {key: notes[key] for key in ("verdict", "audit", "confidence", "expected_iou")}
        return kept | {"audited_answers": count}

    def _doubt(self, answers: Sequence[Answer], tested: int, pixels: Pixels) -> str | None:
        """Why the audit cannot vouch for the mask, however it went."""
        if not self._audit_length:
            return f"an audit needs a round of at least {_SHORTEST_AUDITED} questions"
        if len(self.pool.photos.sources) < _FEWEST_FRAMES and not self._earlier:
            return f"with under {_FEWEST_FRAMES} frames, an audit says little about new ones"
        if not self.settings.active:
            return "an audit is calibrated only for questions that the learner chose"
        if tested < audit.FEWEST:
            return f"fewer than {audit.FEWEST} questions of an audit got an answer"
        before, tests = _split_at_audit(answers)
        said = self.evidence(answers).said
        if min(said.sum(), (~said).sum()) < 2:
            return "it needs both yes and no, at least twice each"
        if (self.posterior(answers).mean(pixels.points) > EDGE).mean() > _NEARLY_ALL:
            return "it covers nearly all of every frame, so no test could tell it from the rest"
        if not _is_same_mask(self.posterior([*before, *tests]), self.posterior(answers), pixels):
            return "corrections changed much of the mask after its audit began"
        return None

    def _failure(self, answers: Sequence[Answer]) -> Verdict | None:
        tries = min(PATIENCE, len(self.pool.numbers))
        if len(answers) >= tries and not self.evidence(answers).said.any():
            return "never_met"
        labels = [each for each in answers if each.kind == "label"]
        return "unanswered" if len(labels) >= _UNANSWERED and not self.answered(labels) else None

    def _is_audit_due(self, answers: Sequence[Answer]) -> bool:
        audited = [at + 1 for at, each in enumerate(answers) if each.purpose in audit.TESTS]
        end = min(self.limit, audited[-1] + _FURTHER) if audited else self.first_round
        return len(answers) >= end - self._audit_length

    def _search(self, answers: Sequence[Answer], pixels: Pixels, rng: np.random.Generator) -> Query:
        posterior = self.posterior(answers)
        since_first = list(itertools.dropwhile(lambda each: not each.said, answers))
        if not self._earlier and len(since_first) <= _MORE_EXAMPLES:
            return self._pointing(posterior, pixels, answers, EXAMPLE, rng)
        if not self.settings.active:
            return _at(pixels, int(rng.integers(len(pixels.frame))), "random")
        sample = selection.sample_pixels(posterior, pixels, rng)
        utility = self._answerable(answers, pixels, sample)
        row = selection.most_informative(posterior, pixels, sample, utility, rng)
        return _at(pixels, row, INFORMATIVE)

    def _test(
        self,
        before: Sequence[Answer],
        answers: Sequence[Answer],
        test: str,
        rng: np.random.Generator,
    ) -> Query:
        tested, pixels = self.posterior(before), self.pool.pixels(self._frame_count(answers))
        if test == audit.POINTED:
            return self._pointing(tested, pixels, answers, test, rng)
        sample = selection.sample_pixels(tested, pixels, rng)
        utility, is_inside = self._answerable(answers, pixels, sample), sample.mean > EDGE
        if test == audit.OUTSIDE:
            utility *= np.where(is_inside, 1e-9, 1)
            return _at(
                pixels, selection.most_informative(tested, pixels, sample, utility, rng), test
            )
        is_asked = self._times_asked(answers)[pixels.frame[sample.rows]]
        value = is_inside * sample.weight * (utility > 1e-6) * np.where(is_asked, 1e-3, 1) + 1e-30
        return _at(pixels, rng.choice(sample.rows, p=value / value.sum()), test)

    def _pointing(
        self,
        posterior: Posterior,
        pixels: Pixels,
        answers: Sequence[Answer],
        purpose: str,
        rng: np.random.Generator,
    ) -> Query:
        """In the likelier half of the frames, since one with no example wastes a question."""
        starts = np.flatnonzero(np.diff(pixels.frame, prepend=-1))
        peaks = np.maximum.reduceat(posterior.mean(pixels.points), starts)
        likely = np.flatnonzero(peaks >= min(np.median(peaks), 0))
        return Query(self._least_asked(answers, likely, rng), None, purpose)

    def _least_asked(
        self, answers: Sequence[Answer], among: np.ndarray, rng: np.random.Generator
    ) -> int:
        times = self._times_asked(answers)[among]
        return int(rng.choice(among[times == times.min()]))

    def _times_asked(self, answers: Sequence[Answer]) -> np.ndarray:
        positions = np.array([self.pool.position_of[each.source] for each in answers], int)
        return np.bincount(positions, minlength=len(self.pool.numbers))

    def _answerable(self, answers: Sequence[Answer], pixels: Pixels, sample: PixelSample) -> Any:
        unsure = self._points([each for each in answers if each.place and each.said is None])
        return selection.answerable(pixels, sample.rows, self.evidence(answers).points, unsure)

    def _points(self, answers: Sequence[Answer]) -> np.ndarray:
        pool = self.pool
        points = [pool.point_at(pool.position_of[m.source], m.place) for m in answers if m.place]
        return np.array(points, np.float32).reshape(len(points), len(pool.point_at(0, (0, 0))))

    def scheduled(self, answers: Sequence[Answer]) -> int:
        return min(frames_after(len(answers), self.settings), len(self.pool.numbers))

    def _frame_count(self, answers: Sequence[Answer]) -> int:
        return len(self.pool) if self._is_timed else self.scheduled(answers)

    def let_frames_catch_up(self, answers: Sequence[Answer], spent_s: float) -> None:
        """Waits a little before each question, so that no single one waits for a whole frame."""
        if not self._is_timed:
            self.pool.wait_for(self.scheduled(answers) + 2, max(0.0, _PACE_S - spent_s))


def frames_after(answers: int, settings: PhotoSettings) -> int:
    """On the fixed schedule."""
    return settings.first_frames + answers // _QUESTIONS_A_FRAME


def _is_same_mask(first: Posterior, second: Posterior, pixels: Pixels) -> bool:
    one, other = (each.mean(pixels.points) > EDGE for each in (first, second))
    return bool((one & other).sum() >= _SAME_MASK * (one | other).sum())


def _split_at_audit(answers: Sequence[Answer]) -> tuple[Sequence[Answer], list[Answer]]:
    """The answers before the audit that is under way or has just ended, and its own."""
    start = len(answers)
    for at in reversed(range(len(answers))):
        if answers[at].purpose in audit.TESTS:
            start = at
        elif answers[at].purpose != CORRECTION:
            break
    return answers[:start], asked(answers[start:])


def _at(pixels: Pixels, row: int, purpose: str) -> Query:
    down, across = pixels.place[row].tolist()
    return Query(int(pixels.frame[row]), (down, across), purpose)
