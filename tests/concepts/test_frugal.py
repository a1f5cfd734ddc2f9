import jax
import numpy as np
import pytest

from presca_jax.concepts.learners.frugal import teacher_model
from presca_jax.concepts.learners.frugal.colours import catalogue
from presca_jax.concepts.learners.frugal.colours.probes import lay_out
from presca_jax.concepts.learners.frugal.settings import FrugalSettings
from presca_jax.envs.minecraft.random_art import random_sheet
from presca_jax.nn import accelerator

CHAIN = ("in_storage_area", "has_broken_ladder", "has_ladder", "ladder_at_docker")
GARDEN = "tests.support.garden:Garden"


def mistakes(world, concept):
    truth = world.holds_everywhere(concept.name, None)
    return np.sum(world.holds_everywhere(concept.name, concept.classifier) != truth)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tone", "textured", "tile_px", "length"),
    [("dark", False, 8, 1), ("low_contrast", True, 8, 2), ("bright", True, 11, 3)],
)
def test_unknown_art_takes_a_handful_of_questions(
    open_acquisition, tmp_path, tone, textured, tile_px, length
):
    random_sheet(7, tone=tone, textured=textured, tile_px=tile_px).save(tmp_path / "art.png")
    session = open_acquisition(sprites=str(tmp_path / "art.png"))
    concept, outcome = session.learn(CHAIN[: length + 1], {})
    assert outcome.verdict == "learned" and len(session.log) <= 15
    assert concept.classifier.scene.grid.cell_px == tile_px
    assert mistakes(session.domain.on_maps(10), concept) == 0


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "tone", "textured"), [(3, "bright", False), (4, "dark", True)])
def test_an_agent_that_changes_colour_is_followed_in_all_its_colours(
    open_acquisition, tmp_path, seed, tone, textured
):
    random_sheet(seed, tone=tone, textured=textured).save(tmp_path / "art.png")
    session = open_acquisition(sprites=str(tmp_path / "art.png"), seed=seed)
    concept, _ = session.learn(CHAIN[:3], {})
    assert mistakes(session.domain.on_maps(10), concept) == 0


@pytest.mark.slow
def test_wrong_and_unsure_answers_cost_questions_but_not_the_concept(open_acquisition):
    session = open_acquisition(teacher_error=0.2, teacher_unsure=0.2, seed=1)
    concept, _ = session.learn(CHAIN[:2], {})
    assert mistakes(session.domain, concept) == 0
    assert concept.notes["answers_overruled"] > 0
    assert 0.65 < concept.notes["teacher_reliability"] < 0.95


@pytest.mark.parametrize(
    "teacher",
    [
        {"teacher_error": 0.5},
        {"teacher_error": 1.0},
        {"teacher": "tests.support.teachers:AlwaysYes"},
    ],
)
def test_a_teacher_who_does_not_look_is_found_out(open_acquisition, teacher):
    assert open_acquisition(**teacher).learn(CHAIN[:2], {})[1].verdict == "unreliable_teacher"


def test_a_wrong_cause_is_reported_and_the_concept_still_learned(open_acquisition):
    session = open_acquisition(causes="in_storage_area -> has_plank")
    concept, outcome = session.learn(("in_storage_area", "has_plank"), {})
    assert outcome.verdict == "wrong_cause" and mistakes(session.domain, concept) == 0
    assert (
        len(outcome.doubts)
        and not session.domain.table.holds("in_storage_area", outcome.doubts).any()
    )


def test_a_teacher_who_is_never_sure_is_let_go(open_acquisition):
    session = open_acquisition(teacher_unsure=1.0)
    assert session.learn(CHAIN[:2], {})[1].verdict == "unanswered" and len(session.log) == 15


def test_it_stops_at_the_limit_and_admits_it(open_acquisition):
    session = open_acquisition(frugal=FrugalSettings(max_questions=3))
    assert session.learn(CHAIN[:2], {})[1].verdict == "undecided" and len(session.log) == 3


@pytest.mark.parametrize(
    ("env", "chain"),
    [
        (GARDEN, ("in_mud", "wet")),
        (GARDEN, ("next_to_cat",)),
        ("tests.support.garden:noisy", ("in_mud", "wet")),
    ],
)
@pytest.mark.slow
def test_another_world_with_another_mover(open_acquisition, env, chain):
    session = open_acquisition(env=env, prefer=f"avoid {chain[0]}")
    concept, _ = session.learn(chain, {})
    assert len(session.log) <= 30 and mistakes(session.domain, concept) == 0


@pytest.mark.slow
def test_what_the_frames_do_not_show_is_not_separable(open_acquisition):
    session = open_acquisition(env=GARDEN, prefer="avoid lucky", causes="lucky | in_mud -> wet")
    _, outcome = session.learn(("lucky", "wet"), {})
    assert outcome.verdict == "not_separable" and len(outcome.doubts)
    assert len(session.log) <= 25


def test_the_catalogue_lists_what_its_rules_compute():
    _, layout = lay_out(4, 20, 20)
    rng = np.random.default_rng(0)
    palette = rng.integers(0, 60, (40, 3), np.uint8)
    probes = palette[rng.geometric(0.3, (50, len(layout.probe_weight) + 2)).clip(0, 39)]
    terms = catalogue.list_terms(probes, layout)
    with accelerator.selected(not accelerator.is_on()):
        jax.tree.map(np.testing.assert_array_equal, catalogue.list_terms(probes, layout), terms)
    evaluate = jax.jit(lambda rules: jax.vmap(rules)(probes))
    for term in (*range(60), *rng.choice(len(terms.weight), 60)):
        rules, votes = terms.voters(term)
        assert ((np.asarray(evaluate(rules)) == (votes > 0)) == terms.extent[:, term, None]).all()


@pytest.mark.slow
def test_the_accelerator_path_asks_the_same_questions(open_acquisition):
    def learned(is_accelerated):
        with accelerator.selected(is_accelerated):
            session = open_acquisition(teacher_error=0.2, seed=1, sprites="textured")
            return session.learn(CHAIN[:3], {})[1]

    on, off = learned(True), learned(False)
    assert on.notes == off.notes and len(on.examples.labels) > 8
    np.testing.assert_array_equal(on.examples.frames, off.examples.frames)


def test_a_correction_outweighs_two_ordinary_answers():
    answers = [teacher_model.Answer(0, False)] * 2 + [
        teacher_model.Answer(0, True, is_correction=True)
    ]
    if_false, if_true = teacher_model.log_given_truth(answers, [0, 0, 0])[..., 0]
    chances = np.exp([if_false, if_true]) @ teacher_model.ERROR_PRIOR
    assert chances[1] / chances.sum() > 0.99
