import hypothesis
import hypothesis.strategies as st
import pytest

import presca_jax
from presca_jax import PrescaError
from presca_jax.concepts import pddl
from presca_jax.runs.teaching.config import TeachConfig
from presca_jax.runs.teaching.setup import Setup


def domain(*actions, head=""):
    body = "\n".join(
        f"(:action a{n} :parameters (?x) :precondition {needs} :effect {effect})"
        for n, (needs, effect) in enumerate(actions)
    )
    return f"; a comment (\n(define (domain d) {head}\n{body})"


@pytest.mark.parametrize(
    ("needs", "effect", "certain", "likely"),
    [
        ("(and (a ?x) (b) (e))", "(e)", "ab", ""),
        ("(and (a?x) (b?x?y))", "(e?x)", "ab", ""),
        ("(AND (A ?X))", "(AND (E))", "a", ""),
        ("()", "(and (e) (increase (total-cost) (size ?x)))", "", ""),
        ("(and (a) (not (b)) (not (= ?x k)) (> (fuel) 1))", "(and (e) (not (f)))", "a", ""),
        ("(or (and (a) (b)) (and (a) (c)))", "(e)", "a", "bc"),
        ("(not (or (not (a)) (b)))", "(e)", "a", ""),
        ("(imply (a) (b))", "(e)", "", "b"),
        ("(and (exists (?y - (either t u)) (a ?y)) (forall (?y) (b ?y)))", "(e)", "a", "b"),
        ("(a)", "(forall (?y - t) (when (b ?y) (e ?y)))", "ab", ""),
        ("(a)", "(and (when (b) (e)) (when (c) (e)))", "a", "bc"),
        ("(a)", "(probabilistic 0.1 (and (e)) 0.2 (not (f)))", "a", ""),
    ],
)
def test_each_construct(needs, effect, certain, likely):
    head = "(:types t u) (:constants k - t) (:predicates (e)) (:functions (total-cost) - number)"
    found = pddl.read_domain(domain((needs, effect), head=head), "d")
    assert found == {"e": (set(certain + likely), set(certain))}


def test_durative_actions_and_derived_predicates():
    text = domain(
        head="""
        (:durative-action fly :parameters (?a ?c) :duration (= ?duration (distance ?c))
          :condition (and (at start (at ?a ?c)) (over all (fuelled ?a)) (at end (clear ?c)))
          :effect (and (at start (and (flying ?a) (not (at ?a ?c)))) (at end (landed ?a))
                       (when (at start (late ?a)) (at end (fined ?a))) (increase (fuel) (* #t 2))))
        (:derived (safe ?a - plane) (and (landed ?a) (not (flying ?a))))"""
    )
    assert pddl.read_domain(text, "d") == {
        "flying": ({"at"}, {"at"}),
        "landed": ({"at", "fuelled", "clear"}, {"fuelled", "clear"}),
        "fined": ({"at", "fuelled", "clear", "late"}, {"fuelled", "clear"}),
        "safe": ({"landed"}, set()),
    }


def test_a_cause_is_certain_only_if_every_action_requires_it():
    found = pddl.read_domain(domain(("(and (a) (b))", "(e-f)"), ("(a)", "(e-f)")), "d")
    assert str(pddl.causal_model(found)) == "a & (b | something_else) -> e_f"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (domain(("(a", "(e)"), ("(a)", "(e)")), "line 4: the brackets before"),
        (domain(("(a)", "(e)")) + "\n)", "line 4: '\\)' stands outside"),
        (domain(("(not (a) (b))", "(e)")), "line 3: not takes 1 part"),
        (domain(head="(:process melt)"), "line 2: :process is not supported"),
        ("(define (problem p))", "not a problem"),
        ("(" * 500, "nested past the limit"),
    ],
)
def test_mistakes_name_their_line(text, message):
    with pytest.raises(PrescaError, match=message):
        pddl.read_domain(text, "d")


WORDS = st.sampled_from(["and", "or", "not", "when", "forall", "imply", "probabilistic", "a", "b"])
FORMS = st.recursive(
    WORDS, lambda parts: st.lists(parts, max_size=3).map(lambda p: f"({' '.join(p)})")
)


@hypothesis.settings(max_examples=300)
@hypothesis.given(FORMS, FORMS)
def test_any_form_gives_causes_or_a_line(needs, effect):
    try:
        found = pddl.read_domain(domain((needs, effect)), "d")
    except PrescaError as error:
        assert "line" in str(error)
    else:
        assert all(each.required <= each.mentioned for each in found.values())


def test_the_shipped_domain_agrees_with_the_papers_figure(tmp_path):
    figure, derived = (Setup(TeachConfig(causes=each)).causes for each in (None, "minecraft.pddl"))
    edges = presca_jax.run("causes", workdir=tmp_path, pddl="minecraft.pddl").result["edges"]
    for effect in figure.equations:
        assert derived.causes_of(effect)[: len(figure.causes_of(effect))] == figure.causes_of(
            effect
        )
        for cause in figure.causes_of(effect):
            assert [cause, effect] in edges
            assert bool(derived.rivals(cause, effect)) == bool(figure.rivals(cause, effect))


def test_real_domains(shared_data):
    found = {
        name: pddl.read_domain((shared_data / f"pddl/gym_{name}/domain.pddl").read_text(), name)
        for name in ("doors", "explodingblocks", "minecraft")
    }
    assert found["doors"]["unlocked"].required == {"pick", "at", "keyat", "keyforroom"}
    assert found["explodingblocks"]["destroyed"].required == {
        "stack",
        "holding",
        "clear",
        "handfull",
    }
    assert "islog" in found["minecraft"]["isplanks"].required
