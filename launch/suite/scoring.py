"""Learns each concept of one environment from a recording, and scores it on other episodes."""

from pathlib import Path
from typing import Any

import numpy as np

from launch.suite.cases import DESIGN, REPORT
from launch.suite.recordings import recorded
from presca_jax import Session
from presca_jax.concepts.concept import classify
from presca_jax.concepts.episode_files import Recording, read_recording
from presca_jax.concepts.learners.frugal.belief import balanced_error
from presca_jax.concepts.learners.frugal.settings import FrugalSettings
from presca_jax.concepts.learners.frugal.survey import survey
from presca_jax.concepts.learners.protocol import Outcome
from presca_jax.teaching.scoring import error_rates

_NEVER_SURE = 1 - 1e-9
OURS, NOISY = "`frugal`", "`frugal`, one answer in ten wrong, 80 questions"
RANDOM = "random labelling"
METHODS = {
    OURS: (FrugalSettings(max_questions=40), 0.0),
    RANDOM: (
        FrugalSettings(max_questions=40, confidence=_NEVER_SURE, active=False),
        0.0,
    ),
    "uncertainty sampling": (
        FrugalSettings(max_questions=40, confidence=_NEVER_SURE, rules=False),
        0.0,
    ),
    NOISY: (FrugalSettings(max_questions=80), 0.1),
}
"""Each with its teacher's error rate. Both rivals get our scene, and use all their questions."""


def one_recording(
    environment: str, recordings: str, seed: int, is_quick: bool = False
) -> dict[str, Any]:
    """Seeds are paired, and each is scored on the other's recording. These hold no observations.
    If quick, it leaves out all but our method and random labelling."""
    paths = recorded(Path(recordings), environment, [seed, seed ^ 1])
    seen, fresh = (read_recording(str(path)) for path in paths)
    runs = [
        {"concept": concept, "method": method, **_run(seen, fresh, concept, seed * 100 + n, *how)}
        for n, concept in enumerate((DESIGN | REPORT)[environment])
        for method, how in METHODS.items()
        if method in (OURS, RANDOM) or not is_quick
    ]
    ceilings = {name: _ceiling(seen, name) for name in (DESIGN | REPORT)[environment]}
    runs = [run | {"ceiling": ceilings[run["concept"]]} for run in runs]
    unseen = [] if is_quick else [_unseen(seen, seed)]
    return {"environment": environment, "runs": runs, "unseen": unseen}


def _ceiling(seen: Recording, name: str) -> float:
    """The balanced accuracy of the best single term, chosen and scored with every frame's label."""
    found = survey(Session(name, seen).present[0].problem, FrugalSettings())
    truth, extents = seen.holds(name, found.pool.ids), found.terms.extents
    hits, false = (extents.count(np.flatnonzero(side)) / side.sum() for side in (truth, ~truth))
    best = extents.of(np.argsort(false - hits)[:100])
    return 1 - min(balanced_error(truth, holds, found.pool.weight) for holds in best)


def _unseen(seen: Recording, seed: int) -> dict[str, Any]:
    """A concept that no frame shows: a coin that is tossed once in each episode."""
    before, after, episode = seen.episodes.history
    holds = np.zeros(after.max() + 1, bool)
    holds[before] = holds[after] = (np.random.default_rng(seed).random(episode.max() + 1) < 0.4)[
        episode
    ]
    outcome, answers = _learn(
        Recording(seen.episodes, {"lucky": holds}), "lucky", seed, *METHODS[OURS]
    )
    return {"verdict": outcome.verdict, "questions": len(answers)}


def _run(
    seen: Recording, fresh: Recording, name: str, seed: int, settings: FrugalSettings, error: float
) -> dict[str, Any]:
    outcome, answers = _learn(seen, name, seed, settings, error)
    ids = fresh.episodes.seen
    errors = error_rates(
        fresh.holds(name, ids), fresh.episodes.look(classify, outcome.classifier, ids)
    )
    return outcome.notes | {
        "verdict": outcome.verdict,
        "questions": len(answers),
        "accuracy": 1 - sum(rate or 0 for rate in errors.values()) / 2,
        "longest_wait_s": max(entry["learner_s"] for entry in answers[1:]),
    }


def _learn(
    seen: Recording, name: str, seed: int, settings: FrugalSettings, error: float
) -> tuple[Outcome, list[dict[str, Any]]]:
    session = Session(name, seen, seed=seed, settings=settings)
    session.answer_with(session.simulated_teacher(error))
    return session.conclude()[0].outcome, session.log.entries
