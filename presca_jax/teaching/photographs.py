"""Makes the task of learning a concept from photographs."""

import contextlib
from pathlib import Path
from typing import Any

from presca_jax.concepts.concept import Concept
from presca_jax.concepts.learners.photos import learner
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
    count = None if is_timed or is_replay else frames_after(limit, settings)
    pool = Pool(sample.photos, sample.numbers[:count], features)
    if any(entry.get("source") not in pool.position_of for entry in log.entries):
        raise PrescaError(f"The answers in {log.folder} are about other frames than these.")
    earlier = _to_go_on_from(latest, features.backbone.digest)
    region: Any = earlier and earlier.classifier
    resources.enter_context(pool.reading(settings.first_frames, region and region.head.embedding))
    problem = learner.PhotoProblem(
        name, pool, limit, seed_for(seed, name), _zone(settings, latest), earlier, is_timed
    )
    about = (learner.APPEARANCE, "", {"method": learner.METHOD})
    return Task((name,), learner.PhotoLearner(), problem, settings, *about)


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
