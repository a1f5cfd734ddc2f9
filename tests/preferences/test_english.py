import collections

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import presca_jax
from launch import sentences
from presca_jax.preferences import Preference
from presca_jax.preferences.english import meaning
from presca_jax.preferences.english.reading import read_wish
from presca_jax.preferences.language import Clause

KNOWN = sentences.CONCEPTS["minecraft"].split()
SEEDED = settings(derandomize=True, deadline=None, max_examples=200)


def test_the_design_sentences_are_read_and_none_is_turned_round():
    counts = collections.Counter(kind for kind, _ in sentences.scored("design", None))
    assert counts["right"] > 0.93 * counts.total() and not counts["inverted"]


def test_the_score_tells_an_inversion_from_a_misreading():
    def outcome(found):
        return sentences.outcome(Preference.parse(found), "avoid *mud", KNOWN)

    found = ["avoid in_mud", "visit in_mud", "avoid has_plank"]
    assert list(map(outcome, found)) == ["right", "inverted", "misread"]


@SEEDED
@given(
    st.sampled_from(["", "Please ", "robot, ", "Could you please ", "OK so "]),
    st.sampled_from(["don't go in", "don’t enter", "never go into", "stay out of", "avoid"]),
    st.sampled_from(["storage", "the storage area", "the store room", "the stroage area"]),
    st.sampled_from(["", ".", "!!", ", thanks", " because it is messy"]),
    st.sampled_from([str, str.upper, str.title]),
)
def test_manners_case_and_marks_change_nothing(opening, order, place, ending, case):
    reading = read_wish(case(f"{opening}{order} {place}{ending}"), KNOWN)
    assert str(reading.preference) == "avoid in_storage_area"


@SEEDED
@given(st.permutations(KNOWN), st.sampled_from(["before", "until", "while"]))
def test_the_preference_language_is_read_as_itself(names, link):
    clause = Clause("visit" if link == "before" else "avoid", names[0], link, names[1])
    assert read_wish(str(clause), KNOWN).preference == Preference((clause,))


WORDS = "not no go storage plank the before until while , . ? and or then it avoid if is only"


@SEEDED
@given(st.text(max_size=600) | st.lists(st.sampled_from(WORDS.split())).map(" ".join))
def test_any_text_gives_a_preference_or_a_question(text):
    preference, question, _ = read_wish(text, KNOWN)
    assert (preference is None) != (question is None)


@pytest.mark.parametrize(
    "sentence",
    [
        "storage",
        "don't avoid storage",
        "shirk the plank",
        "donr go in storage",
        "It never goes in storage and I want it to.",
    ],
)
def test_it_asks_where_the_polarity_is_in_doubt(sentence):
    assert read_wish(sentence, KNOWN).preference is None


def test_the_model_matches_by_meaning_and_leaves_other_things_new():
    def read(sentence, matcher):
        return str(read_wish(sentence, ["on_grass", "near_cat"], matcher).preference)

    try:
        meaning.matcher()
    except presca_jax.PrescaError as error:
        pytest.skip(str(error))
    assert read("never drive on the lawn", None) == "avoid on_lawn"
    assert read("never drive on the lawn", meaning.matcher()) == "avoid on_grass"
    assert read("never go near the dog", meaning.matcher()) == "avoid near_dog"


def test_interpret_only_reads_and_teach_starts_nothing_on_a_doubt(tmp_path):
    read = presca_jax.run("interpret", workdir=tmp_path / "a", say="Stay out of storage.").result
    assert (read["prefer"], read["question"]) == ("avoid in_storage_area", None)
    assert read["restatement"] == "Never let “in storage area” be true."
    asked = presca_jax.run("interpret", workdir=tmp_path / "b", say="nice weather").result
    assert asked["prefer"] is None and "Try something like" in asked["question"]
    with pytest.raises(presca_jax.PrescaError, match="avoid “in storage area”, or"):
        presca_jax.run("teach", workdir=tmp_path / "c", say="storage")
    assert not (tmp_path / "c").exists()
