"""Learns each concept of one environment from its observations, and scores it on other episodes."""

from pathlib import Path
from typing import Any

import jax
import numpy as np

from launch.suite import rival
from launch.suite.control import DESIGN, FRESH, REPORT, record
from presca_jax import Session
from presca_jax.concepts.episode_files import Recording, read_recording
from presca_jax.concepts.learners.frugal.belief import balanced_error
from presca_jax.storage.files import replacing

OURS, SHEETS, NOISY = "frugal", "sheets", "noisy"
FEWER = {"frugal_10": 10, "frugal_20": 20}
_OURS: dict[str, tuple[dict[str, Any], float]] = {
    OURS: ({"max_questions": 40}, 0.0),
    SHEETS: ({"max_questions": 40, "shows_sheets": True}, 0.0),
    NOISY: ({"max_questions": 80}, 0.1),
    **{method: ({"max_questions": count}, 0.0) for method, count in FEWER.items()},
}
"""A session's options, and its teacher's error rate."""
_RIVAL_BUDGETS = (10, 20, 40, 80)
_RARE = 0.06
"""Sheets are measured on the concepts that hold in fewer frames than this."""


def one_recording(environment: str, method: str, recordings: str, seed: int) -> dict[str, Any]:
    """`method` is one of ours, or the rival's as `MODEL/STRATEGY`."""
    seen, fresh = (_recorded(Path(recordings), environment, each) for each in (seed, FRESH))
    runs = []
    for name, case in (DESIGN | REPORT)[environment].items():
        if method == SHEETS and fresh.labels[name].mean() >= _RARE:
            continue
        about = {"environment": environment, "concept": name, "kind": case.kind, "method": method}
        results = (_ours if method in _OURS else _rival)(seen, name, method, seed)
        runs += [about | run | {"accuracy": _accuracy(f, fresh, name)} for f, run in results]
    return {"runs": runs}


def _recorded(folder: Path, environment: str, seed: int) -> Recording:
    if not (path := folder / f"{environment}-{seed}.npz").exists():
        with replacing(path) as scratch:
            np.savez(scratch, **record(environment, seed))  # type: ignore[arg-type]
    return read_recording(str(path))


def _ours(seen: Recording, name: str, method: str, seed: int) -> list[tuple[Any, dict[str, Any]]]:
    options, error = _OURS[method]
    session = Session(name, seen, seed=seed, **options)
    session.answer_with(session.simulated_teacher(error))
    concept = session.concept
    kept = {key: concept.notes[key] for key in ("verdict", "questions", "confidence", "rule")}
    return [(jax.jit(jax.vmap(concept)), kept)]


def _rival(seen: Recording, name: str, method: str, seed: int) -> list[tuple[Any, dict[str, Any]]]:
    (model, strategy), ids = method.split("/"), seen.episodes.seen
    labelled = seen.episodes.observations(ids), seen.holds(name, ids)
    fitted = rival.classifiers(*labelled, model, strategy, _RIVAL_BUDGETS, seed)
    return [(each, {"questions": n}) for each, n in zip(fitted, _RIVAL_BUDGETS, strict=True)]


def _accuracy(classify: Any, fresh: Recording, name: str) -> float:
    ids = fresh.episodes.seen
    said = np.asarray(classify(fresh.episodes.observations(ids)))
    return 1 - balanced_error(fresh.holds(name, ids), said, np.ones(len(ids)))
