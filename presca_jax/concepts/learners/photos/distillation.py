"""Gives a region a quick network, from unlabelled frames, and measures how well the two agree."""

import dataclasses
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from presca_jax.concepts.learners.photos import familiarity
from presca_jax.concepts.learners.photos.classifier import RegionClassifier
from presca_jax.concepts.learners.photos.detection import backbone_covers, enlarged
from presca_jax.concepts.learners.photos.quick import QuickNetwork
from presca_jax.concepts.learners.photos.quick_training import Labelled, mild_views, train_head
from presca_jax.concepts.learners.photos.runtime import FeatureReader, Runtime
from presca_jax.concepts.learners.photos.settings import FEWEST_DISTILLED, DistillationSettings
from presca_jax.concepts.learners.photos.zone import Zone
from presca_jax.concepts.photos.backbone import load_trunk
from presca_jax.concepts.photos.images import Picture, decoded, encoded, resized, spread
from presca_jax.concepts.photos.sampling import Sample
from presca_jax.errors import PrescaError
from presca_jax.nn.cores import on_all_cores
from presca_jax.nn.graph import Builder
from presca_jax.nn.mobilenet import IMAGE, Trunk
from presca_jax.progress import progress

Agreement = dict[str, Any]
AGREEING_IOU = 0.6
OF_A_CAMERA, OF_A_ROLLOUT = 64, 240
"""How many frames the backbone labels, unless that is set."""
_PIXELS, _STRIDE, _WIDEST = 480 * 352, 32, 4
_HELD_OUT_EVERY, _HELD_OUT_STRETCHES, _KEPT = 6, 3, 32
_NEXT_TO_NOTHING, _THUMBNAIL, _SAME_LEVELS = 1e-4, (9, 12), 2


def for_a_camera(
    region: RegionClassifier,
    sample: Sample,
    settings: DistillationSettings,
    seed: int,
    *,
    keeps_features: bool = True,
) -> tuple[RegionClassifier, Agreement]:
    """On the sample's first frames, and on those that the region has kept from earlier."""
    photos, in_order = sample.photos, sorted(sample.numbers)
    first = photos.read(in_order[0])
    trunk = familiarity.with_summaries(load_trunk(settings.trunk))
    shape, names = _shape_for(*first.shape[:2]), familiarity.summaries_in(trunk.graph)
    read = FeatureReader(trunk.graph, shape, [IMAGE, *names])

    def as_read(picture: Picture) -> Picture:
        return read(picture)[IMAGE].round().astype(np.uint8, order="C")

    def summaries(picture: Picture) -> list[np.ndarray]:
        found = map(read, mild_views(picture))
        return [np.concatenate([each[name].ravel() for name in names]) for each in found]

    pictures = list(on_all_cores(as_read, map(photos.read, in_order), is_lazy=True))
    earlier = _unlike([decoded(each) for each in region.frames], pictures)
    _check_count(len(pictures) + len(earlier))
    count = max((settings.frames or OF_A_CAMERA) - len(earlier), FEWEST_DISTILLED)
    chosen = sorted(sample.numbers[:count])
    smaller = [*map(as_read, earlier), *(pictures[in_order.index(each)] for each in chosen)]
    whole = (each for part in (earlier, map(photos.read, chosen)) for each in part)
    frames = _labelled(region, whole, smaller, keeps_features)
    share = np.mean([(each.probabilities > 0.5).mean() for each in frames])
    if min(share, 1 - share) < _NEXT_TO_NOTHING:
        raise PrescaError(
            f"It covers {'all' if share > 0.5 else 'none'} of these {len(frames)} frames, so a "
            "quick network has nothing to learn from them. Give frames that it partly covers."
        )
    seen = np.array(list(on_all_cores(summaries, smaller[: len(earlier)] + pictures)))
    quick, agreement = _trained(trunk, frames, region.zone, settings.steps, seed)
    quick = dataclasses.replace(quick, familiarity=familiarity.fit_familiarity(seen))
    kept = tuple(encoded(smaller[each]) for each in spread(len(smaller), _KEPT))
    return dataclasses.replace(region, quick=quick, frames=kept, backbone=None), agreement


def for_rollouts(
    region: RegionClassifier, pictures: Sequence[Picture], steps: int, seed: int
) -> tuple[RegionClassifier, Agreement, np.ndarray]:
    """On an environment's small frames, in the order of play. It also says where the region holds.

    The head reads plain patches here, since even MobileNet would slow a rollout many times.
    """
    _check_count(len(pictures))
    shape = [min(math.ceil(side / 8) * 8, 64) for side in pictures[0].shape[:2]]
    frames = _labelled(region, pictures, [resized(each, *shape) for each in pictures], True)
    net, levels = Builder("trunk"), {}
    for side in (4, 8):
        kernel = np.eye(channels := 3 * side**2, dtype=np.float16).reshape(side, side, 3, -1)
        bias = np.zeros(channels, np.float32)
        levels[side] = net.add("conv", IMAGE, kernel, bias, stride=side), channels
    quick, agreement = _trained(Trunk(net.graph(), levels, []), frames, region.zone, steps, seed)
    holds = np.array([region.zone.is_met(each.probabilities > 0.5) for each in frames])
    return dataclasses.replace(region, quick=quick, frames=(), backbone=None), agreement, holds


def _check_count(count: int) -> None:
    if count < FEWEST_DISTILLED:
        raise PrescaError(
            f"A quick network needs at least {FEWEST_DISTILLED} frames to learn from, and got "
            f"{count}."
        )


def _shape_for(height: int, width: int) -> tuple[int, int]:
    aspect, pixels = np.clip(width / height, 1 / _WIDEST, _WIDEST), min(height * width, _PIXELS)
    rows, columns = (
        max(2, round((pixels * each) ** 0.5 / _STRIDE)) for each in (1 / aspect, aspect)
    )
    return rows * _STRIDE, columns * _STRIDE


def _unlike(pictures: Sequence[Picture], others: Sequence[Picture]) -> list[Picture]:
    """A frame that came twice could be both trained on and held out."""
    known = np.array([resized(each, *_THUMBNAIL) for each in others], float)
    gaps = (np.abs(known - resized(each, *_THUMBNAIL)).mean(axis=(1, 2, 3)) for each in pictures)
    return [each for each, gap in zip(pictures, gaps, strict=True) if gap.min() > _SAME_LEVELS]


def _labelled(
    region: RegionClassifier, whole: Iterable[Picture], smaller: Sequence[Picture], keeps: bool
) -> list[Labelled]:
    frames = []
    with progress("Masks by the backbone", len(smaller)) as advance:
        for picture, cover in zip(smaller, backbone_covers(region, whole, keeps), strict=True):
            frames.append(Labelled(picture, enlarged(cover, picture)))
            advance(1)
    return frames


def _trained(
    trunk: Trunk, frames: Sequence[Labelled], zone: Zone, steps: int, seed: int
) -> tuple[QuickNetwork, Agreement]:
    is_held_out = _held_out(np.array([(each.probabilities > 0.5).mean() for each in frames]))
    taught, held_out = (
        [frames[n] for n in np.flatnonzero(is_held_out == on).tolist()] for on in (0, 1)
    )
    with progress("Training the quick network", steps) as advance:
        head = train_head(trunk, taught, steps, seed, lambda: advance(1))
    quick = QuickNetwork(trunk.graph, head, None, frames[0].picture.shape[:2], agrees=False)
    run = Runtime([quick])
    ours = np.array([run(each.picture)[0][0] > 0.5 for each in held_out])
    theirs = np.array([each.probabilities > 0.5 for each in held_out])
    said, holds = (np.array(list(map(zone.is_met, each))) for each in (ours, theirs))
    iou = float((ours & theirs).sum() / (ours | theirs).sum()) if theirs.any() else None
    agreement = {
        "frames": len(held_out),
        "holds_in": int(holds.sum()),
        "missed": int((holds & ~said).sum()),
        "false_alarms": int((~holds & said).sum()),
        "share": round(float((said == holds).mean()), 3),
        "iou": iou and round(iou, 3),
        "agrees": (iou or 0) >= AGREEING_IOU,
    }
    return dataclasses.replace(quick, agrees=bool(agreement["agrees"])), agreement


def _held_out(shares: np.ndarray) -> np.ndarray:
    """Whole stretches, since neighbours are alike: those that show as much of it as the rest."""
    turns = np.arange(len(shares)) * _HELD_OUT_EVERY * _HELD_OUT_STRETCHES // len(shares)
    choices = [turns % _HELD_OUT_EVERY == each for each in np.unique(turns % _HELD_OUT_EVERY)]
    return min(choices, key=lambda chosen: abs(shares[chosen].mean() - shares.mean()))
