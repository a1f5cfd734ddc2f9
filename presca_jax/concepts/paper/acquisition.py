"""Section 4.4: Algorithms 1 to 3."""

import collections
import functools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from jaxtyping import Bool

from presca_jax.concepts.causes import OTHER
from presca_jax.concepts.concept import Classifier, Examples, Lesson, Outcome, classify
from presca_jax.concepts.explorer import Explorer, Ids
from presca_jax.concepts.paper.augmentation import rank_labels, similarities
from presca_jax.concepts.paper.classifier import train_classifier
from presca_jax.concepts.paper.queries import Labels, informed_queries
from presca_jax.concepts.paper.settings import PaperSettings
from presca_jax.errors import PrescaError

_BLOCKERS_A_ROUND = 8
_QUESTIONS_A_SEED = 4
_FOLLOW_UPS = 10
_MOSTLY_FALSE, _MOSTLY_TRUE = 0.1, 0.6

Grounding = Callable[[Ids], Bool[np.ndarray, " frames"]]


def single_seeds(explorer: Explorer, effect: Grounding, persistence_steps: int) -> list[int]:
    """Algorithm 3, for every episode at once: the frame before the effect first turns true."""
    before, after, episode = explorer.history
    holds = np.zeros(explorer.seen[-1] + 1, bool)
    holds[explorer.seen] = effect(explorer.seen)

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


def learn(lesson: Lesson, settings: PaperSettings, *, augment: bool) -> Outcome:
    """Algorithm 1. Without `augment`, every intermediate concept gets a C* classifier."""
    acquisition = _Acquisition(lesson, settings, augment)
    target = acquisition.labels(lesson.chain[0])
    if lesson.earlier is None:
        seeds = acquisition.all_seeds(0)
        collections.deque(acquisition.informed_queries(0, seeds), maxlen=0)
    classifier = acquisition.train(target)
    for _ in range(settings.repair_rounds):
        blocking = [f for f in lesson.plan(classifier).blocking.tolist() if f not in target.known]
        answers = [target.ask(frame, "blocks the plan") for frame in blocking[:_BLOCKERS_A_ROUND]]
        if False not in answers:
            break
        classifier = acquisition.train(target)
    notes = {"fell_back_on": acquisition.fallbacks}
    return Outcome(classifier, lesson.examples(*target.answered()), "learned", notes)


class _Acquisition:
    """Concepts are named by their place in the chain; the target is 0."""

    def __init__(self, lesson: Lesson, settings: PaperSettings, augment: bool) -> None:
        self.lesson, self.settings, self.augment = lesson, settings, augment
        self.labels = functools.cache(lambda concept: Labels(concept, lesson))
        self.fallbacks: list[str] = []

    def all_seeds(self, place: int) -> list[int]:
        """Algorithm 2. Seeds count with multiplicity, since a few maps hold few distinct ones."""
        lesson, settings = self.lesson, self.settings
        cause, effect = lesson.chain[place : place + 2]
        wanted = settings.intermediate_seeds if place else settings.target_seeds
        if effect == lesson.chain[-1] and lesson.known is not None:
            persistence = 1 if lesson.known_is_exact else settings.persistence_steps
            candidates = single_seeds(lesson.explorer, lesson.known, persistence)
            if lesson.known_is_exact and not lesson.causes.rivals(cause, effect):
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
        lesson, settings = self.lesson, self.settings
        cause, effect = lesson.chain[place : place + 2]
        effect_seeds = self.all_seeds(place + 1)
        informed = self.informed_queries(place + 1, effect_seeds)
        augmented = self._augmented(effect, effect_seeds) if self.augment else None
        candidates = collections.deque(self._candidates(augmented) if augmented else ())
        others = [name for name in lesson.causes.rivals(cause, effect) if name != OTHER]
        seeds: list[int] = []
        tried, another_cause = 0, list[bool]()
        epsilon = settings.epsilon
        while len(seeds) < wanted:
            if candidates and lesson.rng.random() < epsilon:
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
            self.labels(self.lesson.chain[place]),
            seeds,
            self.lesson,
            positives=settings.intermediate_positives if place else settings.positives,
            negatives=settings.intermediate_negatives if place else settings.negatives,
            walk_steps=settings.walk_steps,
        )

    def train(self, labels: Labels) -> Classifier:
        """C*."""
        is_target = labels.concept == self.lesson.chain[0]
        lesson = self.lesson if is_target else self.lesson._replace(earlier=None)
        examples = lesson.examples(*labels.answered())
        if examples.labels.all() or not examples.labels.any():
            raise PrescaError(
                f"Every answer about {labels.concept} was the same, so nothing can be learned. "
                "No concept was stored."
            )
        return train_classifier(examples, self.settings.training, lesson.rng)

    def _augmented(self, concept: str, seeds: Sequence[int]) -> Classifier | None:
        """Ĉ, or nothing if the teacher draws no box."""
        lesson, settings = self.lesson, self.settings
        shown = lesson.rng.permutation(np.unique(seeds))[: settings.boxes]
        boxes = [lesson.interview.box(concept, frame) for frame in shown]
        boxed = [pair for pair in zip(lesson.explorer.frames(shown), boxes, strict=True) if pair[1]]
        if not boxed:
            return None
        sample = lesson.rng.choice(lesson.explorer.history.before, settings.augmented_frames)
        refuted = [frame for frame, label in self.labels(concept).known.items() if label is False]
        sample = np.append(sample, np.array(refuted, int))
        pool = lesson.explorer.frames(sample)
        similarity = similarities(boxed, pool, settings.autoencoder_steps, lesson.rng)  # type: ignore[arg-type]
        positive, negative = rank_labels(similarity, np.isin(sample, refuted), settings)
        kept = positive | negative
        examples = Examples(pool[kept], positive[kept], np.zeros(kept.sum(), bool))
        return train_classifier(examples, settings.training, lesson.rng)

    def _candidates(self, effect: Classifier) -> list[int]:
        explorer = self.lesson.explorer
        grounding = functools.partial(explorer.look, classify, effect)
        return single_seeds(explorer, grounding, self.settings.persistence_steps)

    def _confirmed(self, concept: str, candidates: Sequence[int], wanted: int) -> list[int]:
        labels, seeds = self.labels(concept), []
        limit = len(labels.known) + _QUESTIONS_A_SEED * wanted
        for frame in candidates:
            if labels.ask(frame, "seed"):
                seeds.append(frame)
            if len(seeds) == wanted or len(labels.known) >= limit:
                break
        return seeds
