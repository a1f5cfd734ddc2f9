"""The tables of docs/results-photos.md. It needs the `photos` extra, and the street photographs.

python -m launch.photos --data=DATA [--parts=test,ceiling] [--seeds=N]
python -m launch.photos --data=DATA --parts=design --first_seed=100 --seeds=2
"""

import itertools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from absl import app, flags
from scipy.special import expit

from launch import tables
from presca_jax.concepts.learners.photos import audit
from presca_jax.concepts.learners.photos.classifier import colour_model, probabilities_at_pixels
from presca_jax.concepts.learners.photos.embedding import embed
from presca_jax.concepts.learners.photos.learner import PhotoLearner, PhotoProblem
from presca_jax.concepts.learners.photos.pool import Pool
from presca_jax.concepts.learners.photos.posterior import PRIOR_MEAN, kernel
from presca_jax.concepts.learners.photos.settings import PhotoSettings
from presca_jax.concepts.learners.photos.zone import Zone
from presca_jax.concepts.photos.backbone import DEFAULT, load_backbone
from presca_jax.concepts.photos.features import FeatureCache
from presca_jax.concepts.photos.frames import Folder
from presca_jax.concepts.photos.images import list_images, open_upright
from presca_jax.concepts.photos.masks import Masks, MaskTeacher
from presca_jax.concepts.photos.sampling import choose_frames
from presca_jax.concepts.queries.answer_log import AnswerLog
from presca_jax.concepts.session import LearningSession, Task
from presca_jax.nn.cores import on_all_cores
from presca_jax.runs.jobs import cache_compilations
from presca_jax.teaching.acquisition import seed_for

Run = dict[str, Any]
CLASSES = {"road": 3, "sidewalk": 4, "tree": 5, "car": 8, "building": 1, "pedestrian": 9}
_UNLABELLED, _SCORED_IN_DESIGN = 11, 12
METHODS = {
    "20 questions": (20, 0.0, True),
    "40 questions": (40, 0.0, True),
    "40 questions, one answer in ten wrong": (40, 0.1, True),
    "20 questions at random points": (20, 0.0, False),
    "40 questions at random points": (40, 0.0, False),
}


class Split(NamedTuple):
    """Each folder holds `frames` and `masks`."""

    taught: Path
    taught_sources: list[str]
    scored: Path
    scored_sources: list[str]


class Scorer:
    """What `presca detect` does, with each frame embedded once for all runs."""

    def __init__(self, split: Split, pool: Pool) -> None:
        photos = Folder(split.scored / "frames", split.scored_sources)
        features = FeatureCache(pool.features.backbone, PhotoSettings().mask_patches)

        def embedded(picture: Any, fitted: Any, tokens: Any) -> Any:
            return picture, fitted, np.asarray(embed(pool.embedding, tokens))

        self._frames = list(features.map(embedded, map(photos.read, range(len(photos.sources)))))
        masks = Masks(str(split.scored / "masks"), None)
        self._classes = np.array([open_upright(masks.locate(each)) for each in photos.sources])

    def iou(self, points: np.ndarray, weights: np.ndarray, value: int) -> float:
        """Over all pixels of all frames together."""

        def mask(picture: Any, fitted: Any, grid: Any) -> Any:
            model = colour_model(fitted, kernel(grid, points) @ weights + PRIOR_MEAN)
            return probabilities_at_pixels(np.asarray(model), picture) > 0.5

        found = np.array([mask(*each) for each in self._frames])
        truth, is_scored = self._classes == value, self._classes != _UNLABELLED
        return float((found & truth).sum() / ((found | truth) & is_scored).sum())


def splits(data: Path, part: str) -> list[Split]:
    """For design: a later stretch of the longest drive, and each other drive, left out in turn."""
    train, test = data / "photos" / "train", data / "photos" / "test"
    names = list_images(train / "frames")
    if part != "design":
        return [Split(train, names, test, list_images(test / "frames"))]
    drives = [list(each) for _, each in itertools.groupby(names, lambda name: name[:6])]
    return [
        Split(
            train, [n for n in names if n not in out], train, out[:: len(out) // _SCORED_IN_DESIGN]
        )
        for out in (names[-30:], *drives[:2])
    ]


def runs(split: Split, features: FeatureCache, methods: Sequence[str]) -> Iterator[Run]:
    """What `presca learn` does, with one pool for all runs."""
    photos, settings = Folder(split.taught / "frames", split.taught_sources), PhotoSettings()
    pool = Pool(photos, choose_frames(photos, settings.frames).numbers[:32], features)
    first = tables.FIRST_SEED.value
    seeds = range(first, first + (tables.SEEDS.value or 5))

    def one(case: tuple[str, str, int]) -> Run:
        method, name, seed = case
        limit, error, is_active = METHODS[method]
        teacher = MaskTeacher(Masks(str(split.taught / "masks"), CLASSES[name]), seed, error)
        problem = PhotoProblem(name, pool, limit, seed_for(seed, name), Zone.of(settings.zone, 1))
        task = Task((name,), PhotoLearner(), problem, PhotoSettings(active=is_active), "", "", {})
        (session := LearningSession([lambda _: task], AnswerLog())).answer_with(teacher)
        strategy, marks = session.present[1].strategy, session.log.standing
        evidence, weights, _ = strategy.posterior(marks)
        iou = scorer.iou(evidence.points, weights, CLASSES[name])
        about = {"method": method, "concept": name, "seed": seed, "iou": iou}
        return about | strategy.conclusion(marks)

    with pool.reading(settings.first_frames):
        scorer = Scorer(split, pool)
        yield from on_all_cores(one, list(itertools.product(methods, CLASSES, seeds)))


def ceiling(split: Split, features: FeatureCache) -> Iterator[Run]:
    """The same features, kernel and edges, fitted to every pixel's label by logistic regression."""
    photos = Folder(split.taught / "frames", split.taught_sources)
    pool = Pool(photos, choose_frames(photos, 1024).numbers, features)
    with pool.reading(PhotoSettings().first_frames):
        points = pool.patches(len(pool.numbers)).points
    centres, scorer = np.asarray(pool.embedding.clusters), Scorer(split, pool)
    values, vectors = np.linalg.eigh(kernel(np.float64(centres), np.float64(centres)))
    basis = np.float32(vectors / np.sqrt(values + 1e-4))
    design, masks = kernel(points, centres) @ basis, Masks(str(split.taught / "masks"), None)
    rows, columns, _ = pool.grid(0).shape
    classes = np.array([open_upright(masks.locate(photos.sources[n])) for n in pool.numbers])
    cells = classes.reshape(len(classes), rows, -1, columns, classes.shape[2] // columns)
    for name, value in CLASSES.items():
        share = (cells == value).mean(axis=(2, 4), dtype=np.float32).ravel()
        weights = _logistic_regression(design, share)
        about = {"method": "Every pixel labelled", "concept": name, "seed": 0}
        yield about | {"iou": scorer.iou(centres, basis @ weights, value)}


def _logistic_regression(design: np.ndarray, share: np.ndarray) -> np.ndarray:
    """With a unit prior on each weight, by Newton's method with a line search."""

    def loss(weights: np.ndarray) -> float:
        score = np.float64(design @ weights) + PRIOR_MEAN
        return float((np.logaddexp(0, score) - share * score).sum() + weights @ weights / 2)

    weights = np.zeros(design.shape[1], np.float32)
    for _ in range(10):
        chance = expit(design @ weights + np.float32(PRIOR_MEAN))
        scaled = design * np.sqrt(chance * (1 - chance) + 1e-9)[:, None]
        slope = design.T @ (share - chance) - weights
        step = np.linalg.solve(scaled.T @ scaled + np.eye(len(weights)), slope).astype(np.float32)
        weights = min((weights + step * 0.5**halvings for halvings in range(6)), key=loss)
    return weights


def _iou_row(method: str, own: Sequence[Run]) -> Run:
    seeds = sorted({run["seed"] for run in own})
    ious = np.array(
        [
            [
                np.mean([r["iou"] for r in own if (r["seed"], r["concept"]) == (s, c)])
                for c in CLASSES
            ]
            for s in seeds
        ]
    )
    means = ious.mean(axis=1)
    spread = f" ({means.min():.3f} to {means.max():.3f})" if len(seeds) > 1 else ""
    each = {name: f"{iou:.2f}" for name, iou in zip(CLASSES, np.median(ious, axis=0), strict=True)}
    return {"": method, "Mean IoU": f"{np.median(means):.3f}{spread}", **each}


def _verdict_row(verdict: str, own: Sequence[Run]) -> Run:
    ious = np.array([run["iou"] for run in own])
    return {
        "Verdict": f"`{verdict}`",
        "Runs": len(own),
        "Mean `confidence`": f"{np.mean([run['confidence'] for run in own]):.2f}",
        "IoU of 0.5 or more": f"{np.mean(ious >= audit.GOOD_IOU):.2f}",
        "Median IoU": f"{np.median(ious):.2f}",
        "Worst": f"{ious.min():.2f}",
    }


def main(_: Sequence[str]) -> None:
    cache_compilations()
    features = FeatureCache(load_backbone(DEFAULT), PhotoSettings().patches)
    for part in flags.FLAGS.parts:
        methods = list(METHODS)[: 3 if part == "design" else None]
        found = [
            run
            for split in splits(Path(flags.FLAGS.data), part)
            for run in (
                ceiling(split, features) if part == "ceiling" else runs(split, features, methods)
            )
        ]
        folder = Path(tables.WORKDIR.value)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"photos-{part}.json").write_text(json.dumps(found))
        judged = [run for run in found if run["method"] in methods[:3]]
        for key, row, rows in (("method", _iou_row, found), ("verdict", _verdict_row, judged)):
            if names := dict.fromkeys(run[key] for run in rows):
                table = [row(name, [run for run in rows if run[key] == name]) for name in names]
                print(tables.markdown(table) + "\n", flush=True)


if __name__ == "__main__":
    flags.DEFINE_string("data", None, "The folder that holds photos/.", required=True)
    flags.DEFINE_list("parts", "test,ceiling", "Which tables to make; also design.")
    app.run(main)
