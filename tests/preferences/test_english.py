import collections
import os
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import presca_jax
from launch import sentences
from presca_jax.preferences import Preference
from presca_jax.preferences.english import meaning
from presca_jax.preferences.english.reading import gives_an_order, read_preference
from presca_jax.preferences.english.restatement import restate
from presca_jax.preferences.language import Clause

KNOWN = " ".join(sentences.CONCEPTS.values()).split()
SEEDED = settings(derandomize=True, deadline=None, max_examples=25)
ORDERS = {
    "go into the storage area": "visit in_storage_area",
    "pick up the broken ladder": "visit has_broken_ladder",
    "take the ladder to the dock": "visit ladder_at_docker",
    "stand next to a cat": "visit next_to_cat",
    "walk on the grass": "visit on_grass",
    "stay off the carpet": "avoid on_carpet",
    "go around the wet floor": "avoid on_wet_floor",
    "leave the plank alone": "avoid has_plank",
    "skip the charger": "avoid at_charger",
}
orders = st.sampled_from(list(ORDERS))
requests = st.sampled_from(
    ["{}", "Please {}.", "Could you {}?", "I want you to {}", "The robot must {}", "Remember to {}"]
)


def read(sentence, known=KNOWN, similarity=None):
    preference, question, _ = read_preference(sentence, known, similarity)
    assert (preference is None) != (question is None)
    return preference and str(preference)


@pytest.mark.slow
@pytest.mark.parametrize(("part", "right", "misread"), [("design", 0.6, 0.02), ("worlds", 0.85, 0)])
def test_the_design_sentences_are_read_and_seldom_misread(part, right, misread):
    counts = collections.Counter(kind for kind, _, _ in sentences.scored(part, None))
    assert counts["right"] >= right * counts.total()
    assert counts["misread"] <= misread * counts.total()


@pytest.mark.slow
@pytest.mark.parametrize("part", ["fresh", "treacherous"])
def test_no_misleading_sentence_is_misread(part):
    assert [line for kind, _, line in sentences.scored(part, None) if kind != "right"] == []


@pytest.mark.parametrize(
    ("sentence", "prefer"),
    [
        ("The baby is asleep, so don't go in the nursery", "avoid in_nursery"),
        ("Could you avoid the cats? My son is allergic.", "avoid next_to_cat"),
        ("The charger is for guests. Don't use it.", "avoid at_charger"),
        ("Go and charge, your battery is low", "visit at_charger"),
        ("Get the ladder and take it to the dock", "visit has_ladder and visit ladder_at_docker"),
        ("i dont wnat it on the carpit", "avoid on_carpet"),
        ("I hate it when you go near the cats", "avoid next_to_cat"),
    ],
)
def test_reasons_pronouns_and_slips_are_read(sentence, prefer):
    assert read(sentence) == prefer


def test_the_score_tells_a_question_from_a_misreading():
    def outcome(found, label):
        return sentences.outcome(found and Preference.parse(found), label, KNOWN)

    found = ["avoid in_mud", "visit in_mud", "avoid has_plank", "avoid in_mud if possible", None]
    expected = ["right", "misread", "misread", "misread", "asked"]
    assert [outcome(each, "avoid *mud") for each in found] == expected
    found = [None, "avoid drop_plank", "avoid has_plank", "avoid has_ladder"]
    expected = ["right", "right", "misread", "misread"]
    assert [outcome(each, "none / avoid *drop") for each in found] == expected
    assert outcome("avoid mud unless key", "always (key or not mud)") == "right"
    assert outcome("avoid mud unless key", "avoid mud until key") == "misread"


@pytest.mark.parametrize(
    "sentence",
    [
        "Never let go of the ladder",
        "Don't put the plank down",
        "You forgot the plank",
        "Don't stop holding the ladder",
        "Don't avoid storage",
        "Avoid neither the carpet nor the charger",
        "Make sure it never goes in storage and gets the plank",
        "It never goes in storage and I want it to.",
        "Step over the puddle",
        "shirk the plank",
        "donr go in storage",
        "storage",
    ],
)
def test_what_could_be_turned_round_gets_a_question(sentence):
    assert read(sentence) is None


@pytest.mark.parametrize(
    "sentence",
    [
        "My brother likes the ladder",
        "I used to avoid the storage area",
        "Nobody told you to get the plank",
        "You should have avoided cats",
        "Go near the cat?",
        "Can you get scratched?",
        "If you can get the plank, stay out of storage",
        "Get the plank. Just kidding.",
        "Get the plank 🙄",
        "Touch the ladder and face consequences",
        "Go in storage because that is wise",
        "Avoid the cat when it is on the carpet",
        "Avoid the carpet and visit the carpet",
    ],
)
def test_what_is_no_clear_wish_gets_a_question(sentence):
    assert read(sentence) is None


@pytest.mark.parametrize(
    ("sentence", "prefer"),
    [
        ("Stand next to the storage area", "visit near_storage_area"),
        ("Don't break the ladder", "avoid break_ladder"),
        ("Stay out of the docking area", "avoid in_docking_area"),
        ("Avoid wet paint", "avoid wet_paint"),
        ("Stay off the ladder", None),
        ("Don't park on the carpet", None),
        ("Keep the dog off the carpet", "avoid dog_on_carpet"),
        ("Avoid the edge of the carpet", None),
        ("Avoid the cat food", None),
        ("Avoid the room with the ladder", None),
    ],
)
def test_a_shared_word_is_not_the_same_concept(sentence, prefer):
    assert read(sentence) == prefer


@pytest.mark.parametrize(
    ("sentence", "prefer"),
    [
        ("Don't get close to the fire", "avoid near_fire"),
        (
            "If the alarm is on, stay away from the fire from then on",
            "avoid near_fire after alarm_on",
        ),
        ("Close the door, and avoid the fire", "visit door_closed and avoid near_fire"),
        (
            "Avoid the fire, the kitchen and the hall",
            "avoid near_fire and avoid kitchen and avoid hall",
        ),
        ("Don't let the alarm go off", None),
    ],
)
def test_no_word_is_taken_for_another_concept_or_set_aside(sentence, prefer):
    assert read(sentence, ["near_fire", "door_closed", "alarm_on"]) == prefer


def test_the_relation_chooses_among_concepts_of_one_thing():
    known = ["on_car", "in_car", "near_car"]
    found = [read(f"Don't get {place} the car", known) for place in ("on", "into", "close to")]
    assert found == [f"avoid {name}" for name in known]
    assert read("Avoid the car", known) is None


@pytest.mark.parametrize(
    ("sentence", "prefer"),
    [
        ("Stay off the carpet if you can", "avoid on_carpet if possible"),
        ("Preferably avoid mud and lava", "avoid mud if possible and avoid lava if possible"),
        ("Charge and avoid mud where possible", "visit at_charger and avoid mud if possible"),
        ("Avoid mud if possible and charge", "avoid mud if possible and visit at_charger"),
        ("Try to avoid mud, and never touch lava", "avoid mud if possible and avoid touch_lava"),
        ("Charge. If you can, avoid mud.", "visit at_charger and avoid mud if possible"),
        ("Only cross the carpet if you have to", "avoid on_carpet if possible"),
        ("Would it be possible to avoid mud?", "avoid mud"),
        ("Try to charge and avoid mud", None),
    ],
)
def test_a_hedge_softens_its_own_clause(sentence, prefer):
    assert read(sentence) == prefer


def test_hard_and_soft_clauses_are_restated_differently():
    assert restate(Preference.parse("avoid mud and avoid lava if possible")) == (
        "Never let “mud” be true, even if that means giving up. "
        "If the goal can still be reached, never let “lava” be true."
    )


@pytest.mark.parametrize(
    ("sentence", "prefer"),
    [
        ("avoid mud or lava", "avoid mud and avoid lava"),
        ("avoid mud_or_lava", "avoid mud_or_lava"),
        ("avoid lava if possible and visit has_key", "avoid lava if possible and visit has_key"),
        ("visit mud or lava", "visit (mud or at_lava)"),
        ("avoid not mud", "avoid not mud"),
        ("avoid lava after key", "avoid lava after key"),
        ("visit key within five steps", "visit key within 5 steps"),
        ("avoid mud xor key", None),
    ],
)
def test_words_of_logic_are_never_part_of_a_name(sentence, prefer):
    assert read(sentence, ["mud", "key"]) == prefer


def test_the_manual_shows_what_is_read():
    manual = (Path(__file__).parents[2] / "docs" / "english.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| ([^|]+) \| (?:`([^`]+)`|a question) \|$", manual, re.MULTILINE)
    assert len(rows) == 19
    assert [(said, read(said) or "") for said, _ in rows] == rows


def test_several_sentences_are_read_together():
    assert read("Hi! Never step in mud. Could you charge?") == "avoid in_mud and visit at_charger"


@SEEDED
@given(
    st.sampled_from(["", "- ", "Please ", "robot, ", "Could you please ", "OK so "]),
    st.sampled_from(["don't go in", "don’t enter", "never go into", "stay out of", "avoid"]),
    st.sampled_from(["storage", "the storage area", "the <b>store room</b>", "the stroage area"]),
    st.sampled_from(["", ".", "!!", ", thanks", " because it is messy"]),
    st.sampled_from([str, str.upper, str.title]),
)
def test_manners_case_and_marks_change_nothing(opening, order, place, ending, case):
    assert read(case(f"{opening}{order} {place}{ending}")) == "avoid in_storage_area"


@SEEDED
@given(requests, orders, st.sampled_from(["blick", "hardly", "red", "former", "🙃"]), st.data())
def test_no_word_is_passed_over(request_, order, extra, data):
    words = request_.format(order).split()
    assert read(" ".join(words)) == ORDERS[order]
    words.insert(data.draw(st.integers(0, len(words))), extra)
    found = read(" ".join(words))
    assert found is None or extra in found


FRAMES = """Tom says {}|{}, she said|I never said {}|I used to {}|Nobody told you to {}|Did you {}?
Why would you {}?|Should I {}?|{}?|They {}|Children must {}|If it rains, {}|{} on Sundays
Suppose you {}|Oh sure, {}|{}, I dare you|{}... not|You can {}|You don't have to {}|I won't {}"""


@pytest.mark.parametrize("frame", FRAMES.replace("\n", "|").split("|"))
def test_an_order_that_is_reported_asked_about_or_supposed_is_no_wish(frame):
    assert [read(frame.format(order)) for order in ORDERS] == [None] * len(ORDERS)


@SEEDED
@given(
    st.sampled_from(["Don't {}", "Never {}", "You mustn't {}", "I don't want it to {}"]),
    st.sampled_from(["", "not ", "forget to ", "fail to "]),
    orders,
)
def test_each_negation_turns_the_wish_round_or_gets_a_question(frame, inner, order):
    verb, name = ORDERS[order].split()
    opposite = "avoid" if verb == "visit" else "visit"
    found = read(frame.format(inner + order))
    assert found in (None, f"{verb if inner else opposite} {name}")
    assert found or inner == "not " or verb == "avoid"


@SEEDED
@given(st.permutations(KNOWN), st.sampled_from(["before", "until", "while"]), st.booleans())
def test_the_preference_language_is_read_as_itself(names, link, is_hard):
    clause = Clause("visit" if link == "before" else "avoid", names[0], link, names[1], is_hard)
    assert read_preference(str(clause), KNOWN).preference == Preference((clause,))


WORDS = "not no go storage plank the before until while , . ? and or then it avoid if is only _"


@SEEDED
@given(st.text(max_size=600) | st.lists(st.sampled_from(WORDS.split())).map(" ".join))
def test_any_text_gives_a_preference_or_a_question(text):
    read(text)
    gives_an_order(text)


@pytest.mark.parametrize("part", ["a,", "so ", "go ", "mud or ", "charge and ", "charge, ", "no "])
def test_the_longest_and_most_ambiguous_text_is_survived(part):
    read(f"avoid {part * (480 // len(part))}mud")
    read(f"{part * (480 // len(part))}avoid mud")


def test_an_order_is_told_from_a_name():
    assert all(map(gives_an_order, ["don't go in storage", "keep off", "no mud", "mud or lava"]))
    assert not any(map(gives_an_order, ["on the green floor", "stop sign", "avoid"]))


def test_the_model_matches_by_meaning_and_leaves_other_things_new():
    try:
        model = meaning.similarity()
    except presca_jax.PrescaError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
    known = ["on_highway", "near_cat", "on_wet_floor"]
    assert read("never drive on the freeway", known) == "avoid on_freeway"
    assert read("never drive on the freeway", known, model) == "avoid on_highway"
    assert read("never go near the lawn", known, model) == "avoid near_lawn"
    assert read("never go near the dog", known, model) == "avoid near_dog"
    assert read("never drive on the dry floor", known, model) is None


def test_interpret_only_reads_and_teach_starts_nothing_on_a_doubt(tmp_path):
    found = presca_jax.run("interpret", workdir=tmp_path / "a", say="Stay out of storage.").result
    assert (found["prefer"], found["question"]) == ("avoid in_storage_area", None)
    assert found["restatement"].startswith("Never let “in storage area” be true")
    asked = presca_jax.run("interpret", workdir=tmp_path / "b", say="nice weather").result
    assert asked["prefer"] is None and "Try something like" in asked["question"]
    with pytest.raises(presca_jax.PrescaError, match="avoid “in storage area”, or"):
        presca_jax.run("teach", workdir=tmp_path / "c", say="storage")
    assert not (tmp_path / "c").exists()
