"""Makes the task of learning a concept from photographs."""

import contextlib
from pathlib import Path
from typing import Any

from presca_jax.concepts.concept import PHOTOGRAPHS, Concept
from presca_jax.concepts.learners.photos import learner
from presca_jax.concepts.learners.photos.detection import detect_all
from presca_jax.concepts.learners.photos.pool import Pool
from presca_jax.concepts.learners.photos.settings import PhotoSettings
from presca_jax.concepts.learners.photos.strategy import frames_after
from presca_jax.concepts.learners.photos.zone import Zone
from presca_jax.concepts.photos.backbone import DEFAULT, load_backbone
from presca_jax.concepts.photos.features import FeatureCache
from presca_jax.concepts.photos.sampling import Sample
from presca_jax.concepts.queries.answer_log import AnswerLog
from presca_jax.concepts.session import Task
from presca_jax.errors import PrescaError
from presca_jax.teaching.acquisition import seed_for

_USUAL_LIMIT = 80


def photo_task(
    name: str,
    sample: Sample,
    settings: PhotoSettings,
    log: AnswerLog,
    resources: contextlib.ExitStack,
    *,
    limit: int | None,
    seed: int,
    latest: Concept | None,
    backbone: str | None,
    is_timed: bool,
    may_cache: bool,
) -> Task:
    """It goes on from the `latest` version. Frames are read until the `resources` are closed."""
    model = load_backbone(backbone or _backbone_of(latest))
    features = FeatureCache(model, settings.patches, keeps=may_cache)
    limit = limit or max(_USUAL_LIMIT, settings.questions)
    is_replay = any("participant" in entry for entry in log.entries)
    earlier = _to_go_on_from(latest, features.backbone.digest)
    region: Any = earlier and earlier.classifier
    sample = _unfamiliar_first(sample, region)
    count = None if is_timed or is_replay else frames_after(limit, settings)
    asked = {entry.get("source") for entry in log.entries}
    if not asked <= {sample.photos.sources[each] for each in sample.numbers[:count]}:
        count = None  # it was begun with another schedule
    pool = Pool(sample.photos, sample.numbers[:count], features)
    if any(entry.get("source") not in pool.position_of for entry in log.entries):
        raise PrescaError(f"The answers in {log.folder} are about other frames than these.")
    resources.enter_context(pool.reading(settings.first_frames, region and region.head.embedding))
    problem = learner.PhotoProblem(
        name,
        pool,
        limit,
        seed_for(seed, name),
        _zone(settings, latest),
        earlier,
        is_timed,
        sample.unfamiliar,
    )
    about = (PHOTOGRAPHS, "", {"method": learner.METHOD})
    return Task((name,), learner.PhotoLearner(), problem, settings, *about)


def _unfamiliar_first(sample: Sample, region: Any) -> Sample:
    """More answers help most where the stored version is out of its depth. Every third frame is
    still a familiar one, in case the others never show the concept."""
    if not (region and region.quick and region.quick.familiarity):
        return sample
    found = detect_all(region.with_quick_network(), map(sample.photos.read, sample.numbers))
    flags = [each.is_unfamiliar for _, each in found]
    new, known = (
        [n for n, flag in zip(sample.numbers, flags, strict=True) if flag == on] for on in (1, 0)
    )
    turns = {n: at for at, n in enumerate(new)} | {n: 2 * at + 1.5 for at, n in enumerate(known)}
    return sample._replace(numbers=sorted(turns, key=turns.__getitem__), unfamiliar=tuple(new))


def _zone(settings: PhotoSettings, latest: Concept | None) -> Zone:
    """The stored one, but for what is set."""
    usual, region = PhotoSettings(), latest and latest.classifier
    stored: Any = getattr(region, "zone", None)
    return Zone.of(
        stored.sides if stored and settings.zone == usual.zone else settings.zone,
        stored.share if stored and settings.zone_share == usual.zone_share else settings.zone_share,
    )


def _backbone_of(latest: Concept | None) -> str:
    name = latest.notes["backbone"] if latest else DEFAULT
    return DEFAULT if Path(name).is_absolute() and not Path(name).is_dir() else name


def _to_go_on_from(latest: Concept | None, backbone_digest: str) -> Concept | None:
    """Its answers are kept as the backbone's features, which no other backbone can read."""
    if latest is None or (digest := latest.notes["backbone_digest"]) == backbone_digest:
        return latest
    if not latest.is_settled:
        raise PrescaError(
            f"An earlier try at {latest.name} used another backbone, {latest.notes['backbone']} "
            f"of digest {digest}. Give that --backbone to go on from it, or pass --relearn."
        )
    return None
