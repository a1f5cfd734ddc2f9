"""Everything that the frugal learner works out before its first question."""

import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Bool, Float

from presca_jax.concepts.concept import OBSERVATIONS
from presca_jax.concepts.learners.frugal import prior
from presca_jax.concepts.learners.frugal.assumptions import OFF_A_LATTICE, ON_A_LATTICE, Assumptions
from presca_jax.concepts.learners.frugal.classifier import FormulaClassifier
from presca_jax.concepts.learners.frugal.colours import catalogue
from presca_jax.concepts.learners.frugal.colours.probes import PLACE_PROBES, ProbeFeatures, lay_out
from presca_jax.concepts.learners.frugal.features import (
    Embedding,
    FeatureClassifier,
    crops_of,
    fit_embedding,
)
from presca_jax.concepts.learners.frugal.formulas import FormulaPosterior
from presca_jax.concepts.learners.frugal.observations.survey import (
    ObservationSurvey,
    survey_observations,
)
from presca_jax.concepts.learners.frugal.pool import Pool, sample_pool
from presca_jax.concepts.learners.frugal.settings import FrugalSettings
from presca_jax.concepts.learners.frugal.terms.listing import Listing
from presca_jax.concepts.learners.frugal.terms.measures import (
    AnchorLimit,
    list_measures,
    of_anchors,
    of_things,
)
from presca_jax.concepts.learners.frugal.terms.pixels import list_pixel_terms
from presca_jax.concepts.learners.frugal.terms.regions import Regions
from presca_jax.concepts.learners.frugal.terms.relations import Sights, list_relations
from presca_jax.concepts.learners.frugal.terms.shape_listing import list_shapes
from presca_jax.concepts.learners.frugal.terms.shapes import PartReader
from presca_jax.concepts.learners.frugal.terms.table import TermTable
from presca_jax.concepts.learners.protocol import LearningProblem
from presca_jax.concepts.scenes.clips import sample_clips
from presca_jax.concepts.scenes.scene import AGENT, FittedScene, Frame, Scene, fit_scene
from presca_jax.envs.batches import map_in_batches
from presca_jax.envs.protocol import take
from presca_jax.errors import PrescaError

_FITTED_PIXELS, _FITTED_FRAMES, _EDGES = 4_000_000, 600, 600
_SHARES = {True: (0.5, 0.25, 0.25), False: (0.25, 0.18, 0.02, 0.55)}
"""The prior of relations, measures, colour rules and shapes, by whether there is a lattice."""
_KEPT = {True: 30_000, False: 60_000}
"""How many of the likeliest terms are kept, likewise."""
_LASTING = np.array([0.4, 0.4, 1.2, 0.4])
"""How strongly the prior favours the terms of each family that last from step to step."""
_RARE = 0.05
"""Most terms that hold in fewer frames than this are accidents of the art."""
_LAST: weakref.WeakKeyDictionary[Any, tuple[Any, Any]] = weakref.WeakKeyDictionary()


class Survey(NamedTuple):
    """Earlier examples take the rows after the pool's."""

    pool: Pool
    fitted: FittedScene
    terms: TermTable
    plain: Float[np.ndarray, " terms"]
    """The prior, before any causal hint."""
    shows_agent: Bool[np.ndarray, " frames"]
    embedding: Embedding
    points: Float[np.ndarray, "frames blocks components"]

    @property
    def assumed(self) -> Assumptions:
        return OFF_A_LATTICE if self.fitted.lattice is None else ON_A_LATTICE

    def posterior(self, hint: Callable[[Any], Any], rng: np.random.Generator) -> FormulaPosterior:
        hinted = self.plain * hint(self.terms.extents)
        return FormulaPosterior(self.terms, self.plain, hinted, self.assumed, rng)

    def rule(self, terms: tuple[Any, ...], truth_table: Any) -> FormulaClassifier:
        scene = self.fitted.scene
        if not any(isinstance(t, AnchorLimit) or getattr(t, "is_turned", False) for t in terms):
            scene = scene._replace(compass=None)  # it would be worked out, and not read
        return jax.device_put(FormulaClassifier(scene, terms, truth_table))

    def smooth(self, examples: Any, weights: Any) -> FeatureClassifier:
        parts: Any = np.float32(self.fitted.agent_px), self.embedding, examples, weights
        return jax.device_put(FeatureClassifier(self.fitted.scene, *parts))


def read(
    reader: tuple[Scene, ProbeFeatures, Array, PartReader | None], frame: Frame
) -> tuple[Any, ...]:
    """All that is needed of a frame: sights, measures, probes, crops and, if no lattice, parts."""
    scene, probes, agent_px, parts = reader
    labels = scene.labels(frame)
    sightings = scene.sight_all(labels)
    agent = take(sightings, AGENT)
    heading, place = scene.heading(frame, agent), scene.place(agent)
    cells = scene.cells(frame, labels).transpose(1, 2, 0)
    sights = Sights(cells, sightings.is_seen, scene.grid.cell_of(sightings.centre_px), heading)  # type: ignore[arg-type]
    measures = of_anchors(scene, sightings, heading)
    return (
        sights,
        measures,
        probes(frame, place),
        crops_of(frame, place, agent_px),
        parts and parts(frame, labels, agent),
    )


def survey(problem: LearningProblem, settings: FrugalSettings) -> Survey | ObservationSurvey:
    """It does not depend on the concept, so the next one from the same source starts at once."""

    def anew() -> Survey | ObservationSurvey:
        if settings.reads == OBSERVATIONS:
            return survey_observations(problem)
        return _survey(problem, settings.transitions)

    if problem.earlier is not None or problem.known is not None:
        return anew()
    key = len(problem.source.history.before), settings.transitions, settings.reads == OBSERVATIONS
    if _LAST.get(problem.source, [None])[0] != key:
        _LAST[problem.source] = key, anew()
    return _LAST[problem.source][1]


def _survey(problem: LearningProblem, uses_transitions: bool) -> Survey:
    source, rng = problem.source, np.random.default_rng(0)
    pool = sample_pool(problem, rng)
    if len(pool.ids) < 2:
        raise PrescaError("Every frame looks the same, so no concept can be learned from them.")
    height, width, _ = source.frames(pool.ids[:1])[0].shape
    count = int(np.clip(_FITTED_PIXELS // (height * width), 100, _FITTED_FRAMES))
    varied = source.frames(rng.permutation(pool.ids)[:count])
    clips = sample_clips(source, rng) if uses_transitions else None
    fitted = fit_scene(varied, clips, source.centred_agent_px, rng)
    regions = Regions(fitted.lattice, float(fitted.scene.grid.cell_px))
    features, layout = lay_out(fitted.agent_px, height, width)

    reader = fitted.scene, features, np.float32(fitted.agent_px), PartReader.of(fitted)
    seen = source.look(read, reader, pool.ids)
    if problem.earlier is not None:
        earlier = map_in_batches(read, reader, problem.earlier.frames, size=128, by_core=True)
        seen = jax.tree.map(lambda *parts: np.concatenate(parts), seen, earlier)
    sights, measures, probes, crops, parts = seen
    things = np.stack([thing.mask(fitted.scene.words) for thing in fitted.things])
    mask = catalogue.colour_mask(probes[::4], catalogue.MAX_COLOURS if fitted.lattice else 64)
    pixels = probes[:, :-PLACE_PROBES]
    pixels &= np.where((pixels == 1).all(axis=-1, keepdims=True), np.uint8(255), mask)
    listings: tuple[Listing, ...] = (
        list_relations(fitted, sights, regions),
        list_measures(fitted, np.concatenate([measures, of_things(sights.cells, things)], axis=1)),
        list_pixel_terms(features._replace(colour_mask=mask), layout, probes, fitted.agent_px),  # type: ignore[arg-type]
    )
    listings += (list_shapes(fitted, *parts),) if parts else ()
    is_exact = fitted.lattice is not None
    terms = TermTable(listings, _SHARES[is_exact][: len(listings)], len(probes), _KEPT[is_exact])
    edges = prior.Edges(*(rows[-_EDGES:] for rows in pool.edges))
    lasts = edges if uses_transitions and len(edges.before) else None
    plain = prior.plausibility(terms.extents, lasts, _LASTING[terms.family]) * terms.weight
    plain *= np.sqrt(terms.extents.rate.clip(0, _RARE))
    plain *= (
        np.bincount(terms.family, terms.weight) / np.bincount(terms.family, plain).clip(1e-30)
    )[terms.family]
    embedding = fit_embedding(crops, measures)
    return Survey(
        pool, fitted, terms, plain, sights.is_seen[:, AGENT], embedding, embedding(crops, measures)
    )
