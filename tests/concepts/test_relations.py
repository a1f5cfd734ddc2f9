"""The frugal learner on recorded episodes: its scene, its terms, its posterior and its audit."""

import functools
import itertools
import types

import hypothesis
import hypothesis.strategies as st
import jax
import numpy as np
import pytest

from presca_jax.concepts import Concept, LearningProblem, Vocabulary
from presca_jax.concepts.causes import CausalModel
from presca_jax.concepts.concept import classify
from presca_jax.concepts.learners.frugal import formulas
from presca_jax.concepts.learners.frugal.assumptions import ON_A_LATTICE
from presca_jax.concepts.learners.frugal.extents import Extents
from presca_jax.concepts.learners.frugal.learner import FrugalLearner
from presca_jax.concepts.learners.frugal.settings import FrugalSettings
from presca_jax.concepts.learners.frugal.strategy import QueryStrategy
from presca_jax.concepts.learners.frugal.survey import survey
from presca_jax.concepts.learners.frugal.teacher_model import ERROR_PRIOR, ERROR_RATES, Answer
from presca_jax.concepts.learners.frugal.terms import relations
from presca_jax.concepts.sources.recorded import RecordedEpisodes
from presca_jax.envs.batches import map_in_batches
from tests.support import pond

WORLDS = {
    "grid": pond.record,
    "scrolling": functools.partial(pond.record, follows=True),
    "smooth": pond.record_smooth,
}
SLOW = [pytest.param(world, marks=pytest.mark.slow) for world in ("scrolling", "smooth")]


@functools.cache
def source(world):
    return RecordedEpisodes(*(WORLDS[world]()[key] for key in ("frames", "actions", "is_first")))


class Log(list):
    is_cut_short = False

    def __init__(self, truth, slips=()):
        self.truth, self.slips = truth, slips

    def given(self, concept):
        return [], [], 0

    def label(self, concept, frame_id, purpose):
        self.append((frame_id, purpose))
        return bool(self.truth[frame_id]) != (len(self) in self.slips)


def problem(world, log=None, seed=0):
    rng = np.random.default_rng(seed)
    return LearningProblem(
        ("it",), CausalModel({}), None, True, source(world), None, rng, None, log
    )


def learn(world, name, seed=0, slips=(), **settings):
    log = Log(WORLDS[world]()[f"concepts/{name}"], slips)
    return FrugalLearner().learn(problem(world, log, seed), FrugalSettings(**settings)), log


def accuracy(world, name, classifier):
    """Balanced, on other episodes."""
    fresh = WORLDS[world](seed=1)
    truth = fresh[f"concepts/{name}"]
    believed = map_in_batches(classify, classifier, fresh["frames"], size=128)
    return (believed[truth].mean() + 1 - believed[~truth].mean()) / 2


@pytest.mark.parametrize("world", ["grid", *SLOW])
def test_the_agent_is_found_from_logs_among_other_movers(world):
    scene, frames = survey(problem(world), FrugalSettings()).fitted.scene, WORLDS[world]()["frames"]
    scene = jax.device_put(scene)
    place = jax.jit(lambda frame: scene.place(scene.sight(scene.labels(frame))))
    for frame in frames[::97]:
        is_agent = (
            frame[..., 2] < frame[..., 0] / 2 if world == "smooth" else (frame == pond.FROG).all(-1)
        )
        np.testing.assert_allclose(place(frame), np.argwhere(is_agent).mean(axis=0), atol=1.2)
    assert (scene.compass is None) == (scene.tiles is None) == (world == "smooth")


@pytest.mark.parametrize("world", ["grid", *SLOW])
def test_each_term_computes_what_the_table_lists(world):
    found, rng = survey(problem(world), FrugalSettings()), np.random.default_rng(0)
    scene, rows = jax.device_put(found.fitted.scene), rng.choice(len(found.pool.ids), 64)
    frames, kinds = source(world).frames(found.pool.ids[rows]), set()

    @jax.jit
    def holds(term):
        return jax.vmap(lambda frame: term(scene, frame, scene.labels(frame)))(frames)

    for number in (*range(200), *rng.choice(len(found.plain), 300)):
        term, is_negated, words = found.terms.statement(number)
        kinds.add((type(term), bool(getattr(term, "is_turned", False))))
        assert (holds(term) ^ is_negated == found.terms.extents.of(np.array(number))[rows]).all(), (
            words
        )
    assert len(kinds) == 5 + (world == "smooth")


@pytest.mark.parametrize(
    ("world", "name", "words"),
    [
        ("grid", "facing_reed", "just in front of the agent"),
        ("grid", "fly_in_column", "in the same column as the agent"),
        ("grid", "fly_near", "within 3 steps of the agent"),
        ("grid", "three_flies", "the number of cells with something white"),
        ("grid", "between_reeds", "both straight to the right of and to the left of the agent"),
        pytest.param("scrolling", "facing_reed", "just in front of", marks=pytest.mark.slow),
        pytest.param("smooth", "ball_near", "the distance between", marks=pytest.mark.slow),
    ],
)
def test_a_named_concept_is_learned_audited_and_put_in_words(world, name, words):
    outcome, log = learn(world, name)
    assert outcome.verdict == "learned" and words in outcome.notes["rule"]
    assert accuracy(world, name, outcome.classifier) >= 0.95 and outcome.notes["confidence"] >= 0.97
    audited = [number for number, (_, purpose) in enumerate(log) if purpose == "audit"]
    assert len(audited) == outcome.notes["audit"]["questions"] >= 8
    assert all(log[n][0] not in [frame for frame, _ in log[:n]] for n in audited)


def test_a_slip_in_the_audit_is_asked_again_and_forgiven():
    clean, log = learn("grid", "fly_near")
    outcome, again = learn("grid", "fly_near", slips=[len(log) - 1])
    assert again.count((log[-2][0], "repeat")) == 2
    assert (outcome.verdict, outcome.notes["audit"]["errors"]) == ("learned", 1)
    assert outcome.notes["rule"] == clean.notes["rule"]


def test_a_favourite_that_fails_its_audit_is_not_called_learned():
    """The teacher agrees with one rule until the audit opens, and then means a wider concept."""
    labels = pond.record()
    log = Log(labels["concepts/fly_in_column"])
    strategy = QueryStrategy(problem("grid", log), FrugalSettings())
    while not strategy.audit.is_open:
        strategy.ask()
    asked = np.isin(np.arange(len(log.truth)), [frame for frame, _ in log])
    log.truth = log.truth | labels["concepts/fly_near"] & ~asked
    while not (verdict := strategy.verdict()):
        strategy.ask()
    truth, holds = log.truth[strategy.pool.ids], strategy.belief.holds
    assert strategy.audit.errors > 0
    assert verdict != "learned" or holds[truth].mean() + (~holds[~truth]).mean() > 1.9


@pytest.mark.slow
def test_a_world_of_five_pictures_is_learned_by_asking_about_all():
    places = np.random.default_rng(0).integers(5, size=200)
    frames = 255 * np.eye(5, dtype=np.uint8)[places][:, None, :, None].repeat(3, axis=-1)
    tiny = RecordedEpisodes(frames, np.roll(places, -1), np.arange(200) == 0)
    log = Log(places >= 3)
    outcome = FrugalLearner().learn(problem("grid", log)._replace(source=tiny), FrugalSettings())
    assert outcome.verdict == "learned" and len(log) <= 25
    assert [bool(outcome.classifier(frame)) for frame in frames[:9]] == log.truth[:9].tolist()


@pytest.mark.parametrize(("name", "verdict"), [("lucky", "not_separable"), ("never", "never_met")])
def test_what_cannot_be_learned_ends_early_with_its_reason(name, verdict):
    """Chance can make look-alikes agree, so one run in five may take longer."""
    runs = [learn("grid", name, seed) for seed in range(5)]
    assert sum(outcome.verdict == verdict and len(log) <= 25 for outcome, log in runs) >= 4
    for outcome, log in runs:
        assert len(outcome.examples.labels) == len(log) and outcome.notes["confidence"] < 0.9


@pytest.mark.slow
def test_learned_features_take_over_where_no_rule_fits(tmp_path):
    """No rule has a diagonal border."""
    outcome, _ = learn("smooth", "in_the_north_east", max_questions=150)
    assert outcome.notes["rule"] is None
    Vocabulary(tmp_path).add(Concept("it", outcome.classifier, outcome.examples, "", "", {}))
    assert (
        accuracy("smooth", "in_the_north_east", Vocabulary(tmp_path).load("it").classifier) > 0.93
    )


@hypothesis.given(st.lists(st.tuples(st.integers(0, 7), st.booleans()), max_size=8))
def test_the_committee_weighs_formulas_by_bayes_rule(said):
    extent = np.array(list(itertools.product([False, True], repeat=3)))
    table = types.SimpleNamespace(
        extents=Extents(np.packbits(extent, axis=0), len(extent)), kin=np.tile(np.arange(3), (2, 1))
    )
    prior = np.array([0.5, 0.3, 0.2])
    assumed = ON_A_LATTICE._replace(exceptions=prior)
    posterior = formulas.FormulaPosterior(table, prior, prior, assumed, np.random.default_rng(0))
    committee = posterior.update([Answer(*each) for each in said], [])

    def likelihood(holds, slip, exception):
        def row(number, truth):
            return np.prod([1 - slip if yes == truth else slip for at, yes in said if at == number])

        rows = (
            (1 - exception) * row(n, holds[n]) + exception * row(n, ~holds[n]) for n in range(8)
        )
        return np.prod(list(rows))

    teachers = list(
        itertools.product(
            zip(ERROR_RATES, ERROR_PRIOR, strict=True),
            zip(formulas.EXCEPTION_RATES, prior, strict=True),
        )
    )
    likeliest = np.argsort(-committee.own_chance)[:6]
    expected = np.exp(committee.formulas.log_prior[likeliest]) * [
        sum(p * q * likelihood(holds, slip, exception) for (slip, p), (exception, q) in teachers)
        for holds in committee.holds[likeliest]
    ]
    found = committee.own_chance[likeliest] * np.exp(committee.log_evidence)
    np.testing.assert_allclose(found, expected, rtol=1e-3)


def test_priority_sampling_keeps_the_expected_weight():
    rng = np.random.default_rng(0)
    log_weight, totals = rng.normal(0, 2, 200), np.zeros(2)
    for _ in range(2000):
        kept, more = formulas._priority_sample(log_weight, rng.standard_exponential(200), 20)
        totals += np.bincount(kept % 2, np.exp(log_weight[kept] + more), 2) / 2000
    np.testing.assert_allclose(totals, np.exp(log_weight).reshape(-1, 2).sum(axis=0), rtol=0.03)


@hypothesis.given(st.integers(0, 2**32 - 1))
def test_unions_built_on_each_other_equal_plain_ones(seed):
    rng = np.random.default_rng(seed)
    members, bits = rng.random((12, 6)) < 0.4, rng.integers(0, 256, (6, 3), np.uint8)
    bits[rng.integers(6)] = 0
    plain = [np.bitwise_or.reduce(bits[row], axis=0) for row in members]
    np.testing.assert_array_equal(relations._unions(members, bits), plain)
