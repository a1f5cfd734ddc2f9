import itertools

import hypothesis
import hypothesis.strategies as st
import numpy as np
import pytest

from launch.plain_reading import violations
from presca_jax import PrescaError
from presca_jax.concepts.causes import CausalModel
from presca_jax.preferences.automaton import compile_preference, to_symbols
from presca_jax.preferences.conditions import Formula
from presca_jax.preferences.language import Clause, Preference
from presca_jax.preferences.satisfiability import check_satisfiable


def clause_of(*parts, amount=None):
    """Given `Clause` itself, hypothesis would invent the fields that are left out."""
    return Clause(*parts, amount=amount)


NAMES = st.sampled_from("abc")
CONDITIONS = st.recursive(
    NAMES,
    lambda inner: st.one_of(
        st.builds(Formula, st.just("not"), st.tuples(inner)),
        st.builds(
            Formula,
            st.sampled_from(["and", "or"]),
            st.lists(inner, min_size=2, max_size=3).map(tuple),
        ),
    ),
    max_leaves=3,
)
BODIES = st.one_of(
    st.builds(clause_of, st.sampled_from(["avoid", "visit", "always"]), CONDITIONS),
    st.builds(clause_of, st.just("visit"), CONDITIONS, st.just("before"), CONDITIONS),
    st.builds(
        clause_of,
        st.just("avoid"),
        CONDITIONS,
        st.sampled_from(["until", "while", "unless", "after"]),
        CONDITIONS,
    ),
    st.builds(
        clause_of,
        st.just("visit"),
        CONDITIONS,
        st.sampled_from(["within", "at most"]),
        amount=st.integers(0, 3),
    ),
)
ENDINGS = st.just({}) | st.fixed_dictionaries(
    {"is_hard": st.just(False), "cost": st.none() | st.floats(0, 1e6).map(abs)}
)
CLAUSES = st.builds(lambda clause, ending: clause._replace(**ending), BODIES, ENDINGS)
TRACES = st.lists(st.sets(NAMES), min_size=1, max_size=9)
CAUSES = CausalModel.parse("key -> door; door | window -> room")


def preference_of(clauses):
    return Preference.parse(" and ".join(map(str, clauses)))


def symbols_of(preference, trace):
    holds = {name: np.array([name in facts for facts in trace]) for name in "abc"}
    return to_symbols(preference, holds, (len(trace),))


@hypothesis.settings(max_examples=200)
@hypothesis.given(st.lists(CLAUSES, min_size=1, max_size=4), TRACES)
def test_the_automaton_counts_what_a_plain_reading_of_the_table_does(clauses, trace):
    preference = preference_of(clauses)
    automaton, symbols = compile_preference(preference), symbols_of(preference, trace)
    memory, counts, charged, is_stopped = 0, 0, 0.0, False
    for step, symbol in enumerate(symbols, 1):
        counts += automaton.clause_costs(memory, symbol, step == len(trace))
        charged += automaton.charge(memory, symbol, step == len(trace))
        is_stopped |= automaton.breaks_hard(memory, symbol, step == len(trace))
        memory = automaton.next_memory[memory, symbol]
    plain = {clause: violations(clause, trace) for clause in preference.clauses}
    assert counts.tolist() == list(plain.values())
    assert charged == pytest.approx(sum((c.cost or 0) * n for c, n in plain.items()), 1e-5, 1e-6)
    assert automaton.accepts(symbols) == (not any(plain.values()))
    assert is_stopped == any(plain[clause] for clause in preference.hard.clauses)
    assert ((automaton.features >= 0) & (automaton.features <= 1)).all()


@hypothesis.given(
    CLAUSES
    | st.builds(
        clause_of, st.just("avoid"), CONDITIONS, st.just("by"), amount=st.floats(0, 99).map(abs)
    )
)
def test_a_clause_is_read_as_it_is_printed(clause):
    assert preference_of([clause]).clauses == (clause,)


@hypothesis.settings(max_examples=40)
@hypothesis.given(st.lists(BODIES, min_size=2, max_size=3))
def test_only_what_no_episode_meets_is_called_a_contradiction(clauses):
    """Three clauses wait for three things at most, so three steps would be enough."""
    steps = [set(each) for size in range(4) for each in itertools.combinations("abc", size)]
    traces = (trace for size in (1, 2, 3) for trace in itertools.product(steps, repeat=size))
    if any(not any(violations(clause, trace) for clause in clauses) for trace in traces):
        check_satisfiable(preference_of(clauses), CausalModel({}))
    else:
        with pytest.raises(PrescaError, match="contradicts itself"):
            check_satisfiable(preference_of(clauses), CausalModel({}))


def test_it_says_what_is_wanted_and_forbidden_next():
    automaton = compile_preference(Preference.parse("visit a and avoid a after b"), "abc")
    assert np.flatnonzero(automaton.wanted(0)).tolist() == [0b001, 0b101]
    assert np.flatnonzero(~automaton.forbidden(0)).tolist() == [0b000, 0b001, 0b100, 0b101]
    assert automaton.dead.tolist() == [False, False, True, False]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("avoid " + "not " * 11 + "a", "nested past the limit of 10"),
        ("avoid " + "(" * 900 + "a", "nested past the limit of 10"),
        (" and ".join(f"avoid a at cost {n}" for n in range(9)), "at most 8 clauses"),
        ("visit a within 40000 steps", "80,004 states, past the limit of 32,768"),
        ("visit a at most 999 times if possible and visit b at most 999 times", "past the limit"),
        ("avoid a at cost 1e999", "past the limit of 1,000,000,000"),
    ],
)
def test_what_is_past_a_limit_is_refused(text, cause):
    with pytest.raises(PrescaError, match=cause):
        check_satisfiable(Preference.parse(text), CausalModel({}))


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
        ("avoid a or b", 9),
        ("avoid (a and b or c)", 16),
        ("avoid (a or b", 14),
        ("avoid a within 3 steps", 9),
        ("visit a within 2.5 steps", 16),
        ("visit a within 3 seconds", 18),
        ("visit a at most two times", 17),
        ("avoid a at cost -1", 17),
        ("avoid a at cost 2 if possible", 19),
        ("avoid a not b", 9),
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
        ("visit z and always a and avoid (a or b)", r"always a and avoid \(a or b\)"),
        ("visit a within 0 steps and visit b before a", "visit a within 0 steps and visit b bef"),
        ("visit a at most 0 times and visit a", "visit a at most 0 times and visit a"),
        ("visit door and avoid key", "visit door and avoid key, given the causes"),
        ("visit door before key", "visit door before key, given the causes"),
        ("visit room and avoid key and avoid window", "visit room and avoid key and avoid window"),
    ],
)
def test_contradictions_name_the_clauses_that_clash(text, clash):
    with pytest.raises(PrescaError, match=f"nothing can {clash}"):
        check_satisfiable(Preference.parse(text), CAUSES)


@pytest.mark.parametrize(
    "text",
    [
        "visit room and avoid key",
        "always door and visit key within 0 steps",
        "visit key before door and visit room",
    ],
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
