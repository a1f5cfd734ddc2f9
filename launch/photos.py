"""The tables of docs/results-photos.md. It needs the `photos` extra, and two cameras' photographs.

python -m launch.photos --data=DATA [--parts=masks,quick] [--cameras=photos,field] [--seeds=N]
python -m launch.photos --data=DATA --design --first_seed=100 --seeds=2

`--design` scores stretches that are left out of the training frames, in place of the test frames.
"""

import contextlib
import itertools
import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import jax
import numpy as np
from absl import app, flags

from launch import tables
from presca_jax.concepts.concept import PHOTOGRAPHS, Concept
from presca_jax.concepts.learners.photos import audit, distillation
from presca_jax.concepts.learners.photos.detection import Detector, enlarged
from presca_jax.concepts.learners.photos.embedding import embed
from presca_jax.concepts.learners.photos.learner import PhotoLearner, PhotoProblem
from presca_jax.concepts.learners.photos.pixels import Surface
from presca_jax.concepts.learners.photos.pool import Pool
from presca_jax.concepts.learners.photos.posterior import EDGE, PRIOR_MEAN, kernel
from presca_jax.concepts.learners.photos.settings import DistillationSettings, PhotoSettings
from presca_jax.concepts.learners.photos.strategy import frames_after
from presca_jax.concepts.learners.photos.zone import Zone
from presca_jax.concepts.photos.backbone import DEFAULT, load_backbone
from presca_jax.concepts.photos.features import FeatureCache
from presca_jax.concepts.photos.frames import Folder
from presca_jax.concepts.photos.images import Picture, list_images, open_upright
from presca_jax.concepts.photos.masks import Masks, MaskTeacher
from presca_jax.concepts.photos.sampling import Sample, choose_frames
from presca_jax.concepts.queries.answer_log import AnswerLog
from presca_jax.concepts.session import LearningSession, Task
from presca_jax.nn.cores import on_all_cores
from presca_jax.runs.jobs import cache_compilations
from presca_jax.teaching.acquisition import seed_for

Row = dict[str, Any]
CAMERAS = {
    "photos": {"road": 3, "sidewalk": 4, "tree": 5, "car": 8, "building": 1, "pedestrian": 9},
    "field": {"crop": 1, "weed": 2},
}
METHODS = {
    "40 questions": (40, 0.0, True),
    "20 questions": (20, 0.0, True),
    "40 questions, one answer in ten wrong": (40, 0.1, True),
    "40 questions at random points": (40, 0.0, False),
}
_UNLABELLED, _SETTINGS = 11, PhotoSettings()
SPOILT: dict[str, Callable[[Picture], Any]] = {
    **{
        f"light × {by}": lambda x, by=by: cv2.convertScaleAbs(x, alpha=by) for by in (0.4, 0.2, 0.1)
    },
    **{f"blur of {px} px": lambda x, px=px: cv2.GaussianBlur(x, (0, 0), px) for px in (2, 4, 8)},
    "fog": lambda x: cv2.convertScaleAbs(x, alpha=0.3, beta=140),
}


class Split(NamedTuple):
    camera: str
    taught: Sample
    masks: Path
    """Of the frames that are taught on."""
    pictures: list[Picture]
    """Those that are scored."""
    classes: np.ndarray

    def overlap(self, number: int, mask: np.ndarray, concept: str) -> np.ndarray:
        """The pixels of the intersection and of the union, in one scored frame."""
        truth = self.classes[number] == CAMERAS[self.camera][concept]
        union = (mask | truth) & (self.classes[number] != _UNLABELLED)
        return np.array([np.count_nonzero(mask & truth), np.count_nonzero(union)])


def split_of(data: Path, camera: str) -> Split:
    train = scored = data / camera / "train"
    taught = list_images(train / "frames")
    if flags.FLAGS.design:
        count = max(10, len(taught) // 7)
        taught, names = taught[:-count], taught[-count :: count // 10]
    else:
        names = list_images((scored := data / camera / "test") / "frames")
    photos, masks = Folder(scored / "frames", names), Masks(str(scored / "masks"), None)
    return Split(
        camera,
        choose_frames(Folder(train / "frames", taught), _SETTINGS.frames),
        train / "masks",
        list(map(photos.read, range(len(names)))),
        np.array([open_upright(masks.locate(each)) for each in names]),
    )


@contextlib.contextmanager
def pool_of(split: Split) -> Iterator[Pool]:
    features = FeatureCache(load_backbone(DEFAULT), _SETTINGS.patches)
    pool = Pool(split.taught.photos, split.taught.numbers[: frames_after(40, _SETTINGS)], features)
    with pool.reading(_SETTINGS.first_frames):
        yield pool


def taught(split: Split, pool: Pool, method: str, name: str, seed: int) -> Concept:
    """What `presca learn` does, with one pool for all runs."""
    limit, error, is_active = METHODS[method]
    teacher = MaskTeacher(Masks(str(split.masks), CAMERAS[split.camera][name]), seed, error)
    zone = Zone.of(_SETTINGS.zone, _SETTINGS.zone_share)
    problem = PhotoProblem(name, pool, limit, seed_for(seed, name), zone)
    task = Task(
        (name,), PhotoLearner(), problem, PhotoSettings(active=is_active), PHOTOGRAPHS, "", {}
    )
    (session := LearningSession([lambda _: task], AnswerLog())).answer_with(teacher)
    return session.conclude()[0].concept


@jax.jit
def _scores(surface: Surface, points: jax.Array, weights: jax.Array) -> jax.Array:
    cells = surface.all_points()
    scores = jax.lax.map(lambda own: kernel(cells, own[0]) @ own[1], (points, weights))
    return jax.nn.sigmoid(scores + PRIOR_MEAN - EDGE)


def backbone_ious(split: Split, pool: Pool, concepts: Sequence[Concept]) -> np.ndarray:
    """Over all pixels of all frames together, as `presca detect --network=backbone` finds them."""
    heads: Any = [each.classifier.head for each in concepts]  # type: ignore[attr-defined]
    points = np.array([np.pad(h.points, ((0, 40 - len(h.points)), (0, 0))) for h in heads])
    weights = np.array([np.pad(h.weights, (0, 40 - len(h.weights))) for h in heads])

    def overlaps(number: int) -> list[np.ndarray]:
        image = pool.features.fitted(picture := split.pictures[number])
        surface = embed(pool.embedding, pool.features.tokens(image), image)
        covers = zip(np.asarray(_scores(surface, points, weights)), concepts, strict=True)
        return [split.overlap(number, enlarged(c, picture) > 0.5, each.name) for c, each in covers]

    return np.divide(*np.sum(list(on_all_cores(overlaps, range(len(split.pictures)))), axis=0).T)


def masks(split: Split, _: Sequence[Picture]) -> list[Row]:
    first = tables.FIRST_SEED.value
    seeds = range(first, first + (tables.SEEDS.value or 5))
    cases = list(itertools.product(METHODS, CAMERAS[split.camera], seeds))
    with pool_of(split) as pool:
        concepts = list(on_all_cores(lambda case: taught(split, pool, *case), cases))
        ious = backbone_ious(split, pool, concepts)
    by_method = ious.reshape(len(METHODS), -1, len(seeds))
    print(
        tables.markdown([_iou_row(split, *each) for each in zip(METHODS, by_method, strict=True)])
    )
    return [
        {"method": method, "concept": name, "iou": iou, "verdict": each.verdict}
        for (method, name, _), iou, each in zip(cases, ious, concepts, strict=True)
    ]


def quick(split: Split, other_camera: Sequence[Picture]) -> list[Row]:
    """One seed. A frame's IoU has halved if it was 0.3 or more, and fell to half of that."""
    seed, names = tables.FIRST_SEED.value, list(CAMERAS[split.camera])
    with pool_of(split) as pool:
        concepts = [taught(split, pool, "40 questions", name, seed) for name in names]
        slow = backbone_ious(split, pool, concepts)
    made = [
        distillation.for_a_camera(each.classifier, split.taught, DistillationSettings(), seed)  # type: ignore[arg-type]
        for each in concepts
    ]
    detector = Detector([region.with_quick_network() for region, _ in made])

    def scored(spoil: Callable[[Picture], Picture]) -> np.ndarray:
        """`[frames, concepts]` of the intersection, the union and the flag."""

        def one(number: int) -> list[list[int]]:
            found = zip(detector(spoil(split.pictures[number])), names, strict=True)
            return [
                [*split.overlap(number, each.probabilities > 0.5, name), each.is_unfamiliar]
                for each, name in found
            ]

        return np.array(list(on_all_cores(one, range(len(split.pictures))))).transpose(2, 0, 1)

    both, either, flagged = scored(lambda picture: picture)
    usual, fast = both / np.maximum(either, 1), both.sum(axis=0) / either.sum(axis=0)
    rows = [
        {"": name, "Backbone": f"{a:.3f}", "Quick": f"{b:.3f}", "Agreement": found["iou"]}
        for name, a, b, (_, found) in zip(names, slow, fast, made, strict=True)
    ]
    kept = f"{fast.mean():.3f}, or {fast.mean() / slow.mean():.1%}"
    print(
        tables.markdown(
            [
                *rows,
                rows[0]
                | {"": "mean", "Backbone": f"{slow.mean():.3f}", "Quick": kept, "Agreement": ""},
            ]
        )
    )
    rows = [
        {
            "Frames": "ordinary",
            "Flagged": f"{flagged.mean():.1%}",
            "Halved": "",
            "Of those, flagged": "",
        }
    ]
    for name, spoil in SPOILT.items():
        both, either, flagged = scored(spoil)
        is_halved = (usual >= 0.3) & (both / np.maximum(either, 1) <= usual / 2)
        counts = {"Halved": is_halved.sum(), "Of those, flagged": flagged[is_halved].sum()}
        rows.append({"Frames": name, "Flagged": f"{flagged.mean():.1%}", **counts})
    others = np.mean([[each.is_unfamiliar for each in detector(x)] for x in other_camera])
    print(
        tables.markdown(
            [*rows, rows[0] | {"Frames": "the other camera", "Flagged": f"{others:.1%}"}]
        )
    )
    return []


def _iou_row(split: Split, method: str, ious: np.ndarray) -> Row:
    """`ious` is `[concepts, seeds]`."""
    means, medians = ious.mean(axis=0), np.median(ious, axis=1)
    each = {name: f"{iou:.2f}" for name, iou in zip(CAMERAS[split.camera], medians, strict=True)}
    spread = f"({means.min():.3f} to {means.max():.3f})"
    return {"": method, "Mean IoU": f"{np.median(means):.3f} {spread}", **each}


def _verdict_row(method: str, runs: Sequence[Row]) -> Row:
    ious = np.array([run["iou"] for run in runs if run["method"] == method])
    is_learned = np.array([run["verdict"] == "learned" for run in runs if run["method"] == method])
    kinds = {"0.6 or more": ious >= 0.6, "under 0.5": ious < audit.GOOD_IOU}
    counts = {
        f"IoU {k}: `learned`": f"{is_learned[on].sum()} of {on.sum()}" for k, on in kinds.items()
    }
    return {"": method, **counts, "Worst `learned`": f"{ious[is_learned].min(initial=1):.2f}"}


def main(_: Sequence[str]) -> None:
    cache_compilations()
    splits = {camera: split_of(Path(flags.FLAGS.data), camera) for camera in CAMERAS}
    runs = []
    for part, camera in itertools.product(flags.FLAGS.parts, flags.FLAGS.cameras):
        other = next(split for split in splits.values() if split.camera != camera)
        runs += {"masks": masks, "quick": quick}[part](splits[camera], other.pictures)
    if runs:
        (folder := Path(tables.WORKDIR.value)).mkdir(parents=True, exist_ok=True)
        (folder / "photos.json").write_text(json.dumps(runs))
        print(tables.markdown([_verdict_row(method, runs) for method in METHODS]))


if __name__ == "__main__":
    flags.DEFINE_string("data", None, "The folder that holds photos/ and field/.", required=True)
    flags.DEFINE_list("parts", "masks,quick", "Which tables to make.")
    flags.DEFINE_list("cameras", list(CAMERAS), "Whose frames to use.")
    flags.DEFINE_bool("design", False, "Whether to leave the test frames alone.")
    app.run(main)
