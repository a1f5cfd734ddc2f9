"""Section 4.4: Algorithms 1 to 3."""

import collections
import functools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from jaxtyping import Bool

from presca_jax.concepts.causes import OTHER
from presca_jax.concepts.concept import Classifier, Examples, classify
from presca_jax.concepts.learners.paper.augmentation import rank_labels, similarities
from presca_jax.concepts.learners.paper.classifier import train_classifier
from presca_jax.concepts.learners.paper.queries import Labels, informed_queries
from presca_jax.concepts.learners.paper.settings import PaperSettings
from presca_jax.concepts.learners.protocol import LearningProblem, Outcome
from presca_jax.concepts.sources.protocol import FrameSource, Ids
from presca_jax.errors import PrescaError

_BLOCKERS_A_ROUND = 8
_QUESTIONS_A_SEED = 4
_FOLLOW_UPS = 10
_MOSTLY_FALSE, _MOSTLY_TRUE = 0.1, 0.6

Grounding = Callable[[Ids], Bool[np.ndarray, " frames"]]


def single_seeds(source: FrameSource, effect: Grounding, persistence_steps: int) -> list[int]:
    """Algorithm 3, for every episode at once: the frame before the effect first turns true."""
    before, after, episode = source.history
    holds = np.zeros(source.seen[-1] + 1, bool)
    holds[source.seen] = effect(source.seen)

    flips = np.flatnonzero(~holds[before] & holds[after])
    first, end = (episode.searchsorted(episode[flips], side) for side in ("left", "right"))
    total = np.append(0, np.cumsum(holds[after]))
    since, until = (
        np.maximum(flips + 1 - persistence_steps, first),
        np.minimum(flips + persistence_steps, end),
    )
    was_false = total[flips] - total[since] <= _MOSTLY_FALSE * (flips - since)
    flips = flips[was_false & (total[until] - total[flips] >= _MOSTLY_TRUE * (until - flips))]
    return before[flips[np.unique(episode[flips], return_index=True)[1]]].tolist()


def learn(problem: LearningProblem, settings: PaperSettings, *, augment: bool) -> Outcome:
    """Algorithm 1. Without `augment`, every intermediate concept gets a C* classifier."""
    acquisition = _Acquisition(problem, settings, augment)
    target = acquisition.labels(problem.chain[0])
    if problem.earlier is None:
        seeds = acquisition.all_seeds(0)
        collections.deque(acquisition.informed_queries(0, seeds), maxlen=0)
    classifier = acquisition.train(target)
    for _ in range(settings.repair_rounds):
        blocking = [f for f in problem.plan(classifier).blocking.tolist() if f not in target.known]
        answers = [target.ask(frame, "blocks the plan") for frame in blocking[:_BLOCKERS_A_ROUND]]
        if False not in answers:
            break
        classifier = acquisition.train(target)
    notes = {"fell_back_on": acquisition.fallbacks}
    return Outcome(classifier, problem.examples(*target.answered()), "learned", notes)


class _Acquisition:
    """Concepts are named by their place in the chain; the target is 0."""

    def __init__(self, problem: LearningProblem, settings: PaperSettings, augment: bool) -> None:
        self.problem, self.settings, self.augment = problem, settings, augment
        self.labels = functools.cache(lambda concept: Labels(concept, problem))
        self.fallbacks: list[str] = []

    def all_seeds(self, place: int) -> list[int]:
        """Algorithm 2. Seeds count with multiplicity, since a few maps hold few distinct ones."""
        problem, settings = self.problem, self.settings
        cause, effect = problem.chain[place : place + 2]
        wanted = settings.intermediate_seeds if place else settings.target_seeds
        if effect == problem.chain[-1] and problem.known is not None:
            persistence = 1 if problem.known_is_exact else settings.persistence_steps
            candidates = single_seeds(problem.source, problem.known, persistence)
            if problem.known_is_exact and not problem.causes.rivals(cause, effect):
                self.labels(cause).known |= dict.fromkeys(candidates[:wanted], True)
            seeds = self._confirmed(cause, candidates, wanted)
        else:
            seeds = self._seeds_through_unknown_effect(place, wanted)
        if not seeds:
            raise PrescaError(
                f"No frame before {effect} turned true was said to show {cause}. Check that "
                f"{cause} really is a cause of {effect}."
            )
        return seeds

    def _seeds_through_unknown_effect(self, place: int, wanted: int) -> list[int]:
        """The ε switch: trust Ĉ while its seeds hold up, and gather answers for C* as they fail."""
        problem, settings = self.problem, self.settings
        cause, effect = problem.chain[place : place + 2]
        effect_seeds = self.all_seeds(place + 1)
        informed = self.informed_queries(place + 1, effect_seeds)
        augmented = self._augmented(effect, effect_seeds) if self.augment else None
        candidates = collections.deque(self._candidates(augmented) if augmented else ())
        others = [name for name in problem.causes.rivals(cause, effect) if name != OTHER]
        seeds: list[int] = []
        tried, another_cause = 0, list[bool]()
        epsilon = settings.epsilon
        while len(seeds) < wanted:
            if candidates and problem.rng.random() < epsilon:
                frame, tried = candidates.popleft(), tried + 1
                if self.labels(cause).ask(frame, "seed"):
                    seeds.append(frame)
                elif len(another_cause) < _FOLLOW_UPS:  # a sample stands for the later ones
                    another_cause.append(any(self.labels(c).ask(frame, "seed") for c in others))
                explained = (tried - len(seeds)) * sum(another_cause) / max(1, len(another_cause))
                epsilon += settings.epsilon_step * ((len(seeds) + explained) / tried - epsilon)
            elif next(informed, "complete") == "complete":
                self.fallbacks += [effect] if self.augment else []
                accurate = self.train(self.labels(effect))
                seeds += self._confirmed(cause, self._candidates(accurate), wanted - len(seeds))
                break
        return seeds

    def informed_queries(self, place: int, seeds: Sequence[int]) -> Iterator[None]:
        settings = self.settings
        return informed_queries(
            self.labels(self.problem.chain[place]),
            seeds,
            self.problem,
            positives=settings.intermediate_positives if place else settings.positives,
            negatives=settings.intermediate_negatives if place else settings.negatives,
            walk_steps=settings.walk_steps,
        )

    def train(self, labels: Labels) -> Classifier:
        """C*."""
        is_target = labels.concept == self.problem.chain[0]
        problem = self.problem if is_target else self.problem._replace(earlier=None)
        examples = problem.examples(*labels.answered())
        if examples.labels.all() or not examples.labels.any():
            raise PrescaError(
                f"Every answer about {labels.concept} was the same, so nothing can be learned. "
                "No concept was stored."
            )
        return train_classifier(examples, self.settings.training, problem.rng)

    def _augmented(self, concept: str, seeds: Sequence[int]) -> Classifier | None:
        """Ĉ, or nothing if the teacher draws no box."""
        problem, settings = self.problem, self.settings
        shown = problem.rng.permutation(np.unique(seeds))[: settings.boxes]
        boxes = [problem.query_log.box(concept, frame) for frame in shown]
        boxed = [pair for pair in zip(problem.source.frames(shown), boxes, strict=True) if pair[1]]
        if not boxed:
            return None
        sample = problem.rng.choice(problem.source.history.before, settings.augmented_frames)
        refuted = [frame for frame, label in self.labels(concept).known.items() if label is False]
        sample = np.append(sample, np.array(refuted, int))
        pool = problem.source.frames(sample)
        similarity = similarities(boxed, pool, settings.autoencoder_steps, problem.rng)  # type: ignore[arg-type]
        positive, negative = rank_labels(similarity, np.isin(sample, refuted), settings)
        kept = positive | negative
        examples = Examples(pool[kept], positive[kept], np.zeros(kept.sum(), bool))
        return train_classifier(examples, settings.training, problem.rng)

    def _candidates(self, effect: Classifier) -> list[int]:
        source = self.problem.source
        grounding = functools.partial(source.look, classify, effect)
        return single_seeds(source, grounding, self.settings.persistence_steps)

    def _confirmed(self, concept: str, candidates: Sequence[int], wanted: int) -> list[int]:
        labels, seeds = self.labels(concept), []
        limit = len(labels.known) + _QUESTIONS_A_SEED * wanted
        for frame in candidates:
            if labels.ask(frame, "seed"):
                seeds.append(frame)
            if len(seeds) == wanted or len(labels.known) >= limit:
                break
        return seeds
