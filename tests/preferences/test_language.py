import hypothesis
import hypothesis.strategies as st
import numpy as np
import pytest

from presca_jax import PrescaError
from presca_jax.concepts.causes import CausalModel
from presca_jax.preferences.automaton import compile_preference, to_symbols
from presca_jax.preferences.language import Preference
from presca_jax.preferences.satisfiability import check_satisfiable

FORMS = ["avoid {}", "visit {}", "visit {} before {}", "avoid {} until {}", "avoid {} while {}"]
NAMES = st.sampled_from("abc")
CLAUSES = st.lists(
    st.builds(str.format, st.sampled_from(FORMS), NAMES, NAMES), min_size=1, max_size=4
)
CAUSES = CausalModel.parse("key -> door; door | window -> room")


def holds_of(clause, trace):
    """The meaning of each form, straight from the manual."""

    def first(name):
        return next((t for t, facts in enumerate(trace) if name in facts), len(trace))

    verb, x, link, y, *_ = clause
    if verb == "visit":
        return first(x) < (first(y) if link else len(trace))
    if link == "while":
        return not any(x in facts and y in facts for facts in trace)
    return first(x) >= (first(y) if link else len(trace))


@hypothesis.settings(max_examples=400)
@hypothesis.given(CLAUSES, st.lists(st.sets(NAMES), min_size=1, max_size=5))
def test_the_automaton_accepts_exactly_the_traces_that_meet_every_clause(clauses, trace):
    preference = Preference.parse(" and ".join(clauses))
    holds = {name: np.array([name in facts for facts in trace]) for name in "abc"}
    accepted = compile_preference(preference).accepts(to_symbols(preference, holds, (len(trace),)))
    assert accepted == all(holds_of(clause, trace) for clause in preference.clauses)
    assert Preference.parse(str(preference)) == preference
    if accepted:
        check_satisfiable(preference, CausalModel({}))


def test_case_spaces_and_quotes_make_no_difference():
    typed = Preference.parse('  Avoid "In Storage-Area"\tUNTIL has  ladder. ')
    assert str(typed) == "avoid in_storage_area until has_ladder"


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("", 1),
        ("shun a", 1),
        ("avoid", 6),
        ("avoid a before b", 9),
        ("avoid a and b", 13),
        ("avoid ../a", 7),
    ],
)
def test_a_syntax_error_gives_its_place_and_the_forms(text, column):
    with pytest.raises(PrescaError, match=rf"(?s)column {column}\..*avoid X while Y"):
        Preference.parse(text)


@pytest.mark.parametrize(
    ("text", "clash"),
    [
        ("visit z and avoid a and visit a", "avoid a and visit a"),
        ("visit a before b and visit b before a", "visit a before b and visit b before a"),
        ("visit door and avoid key", "visit door and avoid key, given the causes"),
        ("visit door before key", "visit door before key, given the causes"),
        ("visit room and avoid key and avoid window", "visit room and avoid key and avoid window"),
    ],
)
def test_contradictions_name_the_clauses_that_clash(text, clash):
    with pytest.raises(PrescaError, match=f"nothing can {clash}"):
        check_satisfiable(Preference.parse(text), CAUSES)


@pytest.mark.parametrize(
    "text", ["visit room and avoid key", "visit key before door and visit room"]
)
def test_another_cause_keeps_a_preference_possible(text):
    assert check_satisfiable(Preference.parse(text), CAUSES) is None


@pytest.mark.parametrize(
    "text",
    [
        "avoid mud or lava",
        "avoid mud when wet",
        "avoid mud but not lava",
        "avoid mud if wet",
        "visit key twice",
        "visit key three times",
        "visit dock in ten steps",
        "visit key prior to dock",
        "avoid mud til key",
        "avoid mud by one metre",
        "avoid -mud",
        "visit key first",
        "visit key first and avoid mud",
        "avoid mud until key or door",
    ],
)
def test_a_word_of_logic_is_never_taken_into_a_name(text):
    with pytest.raises(PrescaError, match="Cannot read the preference"):
        Preference.parse(text)


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("mud_or_lava", "mud_or_lava"),
        ("no-entry zone", "no_entry_zone"),
        ("ladder at docker", "ladder_at_docker"),
        ("first floor", "first_floor"),
        ("order desk", "order_desk"),
    ],
)
def test_a_keyword_inside_a_name_is_part_of_it(typed, name):
    assert Preference.parse(f"avoid {typed}").concepts == (name,)


def test_a_clause_is_hard_unless_it_says_if_possible():
    preference = Preference.parse("avoid mud until key If Possible and visit key")
    assert str(preference) == "avoid mud until key if possible and visit key"
    assert str(preference.hard) == "visit key"
    assert str(Preference.parse("avoid mud if possible and avoid mud")) == "avoid mud"
