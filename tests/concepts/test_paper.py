import jax
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from presca_jax import PrescaError
from presca_jax.concepts.learners.paper import acquisition, augmentation
from presca_jax.concepts.learners.paper.networks import Autoencoder, ConceptNetwork
from presca_jax.concepts.learners.paper.settings import ClassifierTraining, PaperSettings

CHAIN = ("in_storage_area", "has_broken_ladder", "has_ladder")
SMALL = PaperSettings(
    target_seeds=12,
    intermediate_seeds=8,
    positives=20,
    negatives=40,
    intermediate_positives=20,
    intermediate_negatives=40,
    boxes=4,
    augmented_frames=200,
    autoencoder_steps=20,
    repair_rounds=0,
    training=ClassifierTraining(max_steps=70),
)


def test_the_networks_have_table_2s_shapes():
    def kernels(network, side):
        x = np.zeros((1, side, side, 3), np.float32)
        out, variables = jax.eval_shape(
            lambda: network.init_with_output(jax.random.key(0), x, train=False)
        )
        return out, [
            layer["kernel"].shape for layer in variables["params"].values() if "kernel" in layer
        ]

    _, shapes = kernels(ConceptNetwork(global_max=False), 56)
    assert shapes == [(3, 3, 3, 16), (3, 3, 16, 32), (3, 3, 32, 64), (3136, 256), (256, 1)]
    (embedding, rebuilt), shapes = kernels(Autoencoder(), 8)
    assert (embedding.shape, rebuilt.shape) == ((1, 16), (1, 8, 8, 3))
    assert [(shape[0], shape[-1]) for shape in shapes] == [
        (4, 8),
        (4, 16),
        (4, 16),
        (3, 16),
        (3, 8),
        (4, 3),
    ]


def test_distinct_patches_rebuild_every_patch():
    frames = (
        np.random.default_rng(0).integers(0, 2, (3, 2, 3, 3), np.uint8).repeat(6, 1).repeat(6, 2)
    )
    patches, where, counts = augmentation.distinct_patches(frames, 8)
    every = sliding_window_view(frames, (8, 8, 3), axis=(1, 2, 3)).reshape(-1, 8, 8, 3)
    np.testing.assert_array_equal(patches[where.ravel()], every)
    assert len(patches) == len(np.unique(every, axis=0)) and counts.sum() == len(every)


def test_positives_win_ties():
    similarity = np.array([[1.0, 1.0, 1.0, 0.9, 0.8, 0.7], [0.0, 0.0, 0.0, 0.9, 0.6, 0.5]])
    positive, negative = augmentation.rank_labels(similarity, np.zeros(6, bool), PaperSettings())
    assert positive.tolist() == [True] * 4 + [False] * 2
    assert negative.tolist() == [False] * 4 + [True] * 2


def test_what_is_no_more_alike_than_a_no_is_not_positive():
    similarity, refuted = np.array([[1.0, 0.9, 0.9, 0.2]]), np.array([False, False, True, False])
    positive, negative = augmentation.rank_labels(
        similarity, refuted, PaperSettings(positive_share=0.75)
    )
    assert positive.tolist() == (~negative).tolist() == [True, False, False, False]


def test_seeds_of_a_sole_cause_all_show_it(open_acquisition):
    session = open_acquisition()
    seeds = acquisition.single_seeds(
        session.domain.explorer, lambda ids: session.domain.table.holds(CHAIN[1], ids), 1
    )
    assert len(seeds) > 40 and session.domain.table.holds(CHAIN[0], np.array(seeds)).all()
    assert not session.domain.table.holds(CHAIN[1], np.array(seeds)).any()


@pytest.mark.slow
def test_boxes_carry_a_chain_and_no_frame_is_asked_about_twice(open_acquisition):
    session = open_acquisition(method="paper", paper=SMALL, maps=3)
    concept, _ = session.learn(CHAIN, {})
    answers = session.log.entries
    assert sum(entry["kind"] == "box" for entry in answers) == 4
    assert len({(e["kind"], e["concept"], e["image"]) for e in answers}) == len(answers)
    believed, truth = (
        session.domain.holds_everywhere(CHAIN[0], c) for c in (concept.classifier, None)
    )
    assert believed[truth].mean() > 0.9
    assert believed[session.domain.graph.reached & ~truth].mean() < 0.1


@pytest.mark.slow
def test_a_useless_augmented_classifier_falls_back_on_informed_queries(
    open_acquisition, monkeypatch
):
    def at_random(boxed, pool, steps, rng):
        return rng.random((len(boxed), len(pool)))

    monkeypatch.setattr(acquisition, "similarities", at_random)
    session = open_acquisition(method="paper", paper=SMALL, maps=3)
    concept, _ = session.learn(CHAIN, {})
    assert concept.notes["fell_back_on"] == ["has_broken_ladder"]
    assert concept.examples.labels.sum() >= SMALL.positives


def test_a_teacher_who_always_says_yes_is_not_asked_for_ever(open_acquisition):
    session = open_acquisition(
        method="paper", paper=SMALL, maps=3, teacher="tests.support.teachers:AlwaysYes"
    )
    with pytest.raises(PrescaError, match="was the same"):
        session.learn(CHAIN[:2], {})
    assert len(session.log) <= 2 * (SMALL.positives + SMALL.negatives)


def test_an_answer_about_a_rival_cause_is_heard(open_acquisition, monkeypatch):
    def ask_about(name):
        def learn(problem, settings, augment):
            said = problem.query_log.label(name, 0, "seed")
            raise PrescaError(f"It heard {said}.")

        monkeypatch.setattr(acquisition, "learn", learn)
        open_acquisition(method="paper", paper=SMALL, maps=3).learn(CHAIN, {})

    with pytest.raises(PrescaError, match="heard False"):
        ask_about("has_plank")
    with pytest.raises(PrescaError, match="may only ask about"):
        ask_about("ladder_at_docker")
