import csv
import io
import json
import threading

import numpy as np
import pytest
from playwright.sync_api import expect

from presca_jax.concepts import Question
from presca_jax.concepts.learners.protocol import Learner
from presca_jax.concepts.queries.answer_log import AnswerLog
from presca_jax.concepts.session import LearningSession, Task
from presca_jax.runs.config import Address
from presca_jax.runs.teaching.config import LearnConfig
from presca_jax.web import going_back
from presca_jax.web.preference_form import for_a_participant
from presca_jax.web.server import start_server
from presca_jax.web.teaching import page_of
from presca_jax.web.visit import Visit
from tests.web.test_teaching_page import TEACH, answer_until, await_screen

SAID = "=Please don't go in the <b>store room</b>!"


@pytest.mark.slow
def test_own_words_are_confirmed_and_every_step_has_a_way_back(page, start, audit, tmp_path):
    page.set_viewport_size({"width": 380, "height": 900})
    page.goto(start(*TEACH, "--maps=3", f"--workdir={tmp_path}").link)
    await_screen(page)
    reading, name = page.locator("#reading"), page.get_by_label("What, in a few words")

    def say(sentence):
        page.get_by_label("Say it in your own words").fill(sentence)
        page.keyboard.press("Enter")

    def press(button):
        page.get_by_role("button", name=button).click()

    name.fill("don't go in the storage area")
    press("Start teaching")
    expect(reading).to_contain_text("Never let “in storage area” be true")
    expect(name).to_have_value("in storage area")
    say("what a nice day")
    expect(reading).to_contain_text("could not find a preference")
    say("the plank")
    press("Make it true")
    expect(page.get_by_label("Kind of wish")).to_have_value("visit")
    assert not (tmp_path / "choice.json").exists()
    press("Start teaching")
    wrong_wish = await_screen(page, "choose")
    page.keyboard.press("s")
    ticket = await_screen(page, wrong_wish)
    press("Change my wish")
    await_screen(page, ticket)
    expect(page.get_by_label("Say it in your own words")).to_have_value("the plank")
    expect(reading).to_contain_text("Should the robot avoid")

    say(SAID)
    expect(reading.locator("img")).to_have_js_property("naturalWidth", 174)
    audit("reading")
    press("Start teaching")
    await_screen(page, "choose")
    expect(page.locator("#said-asking")).to_contain_text(SAID)
    review = answer_until(page, "review")
    press("See what it learned")
    result = await_screen(page, review)
    expect(page.locator("#findings")).to_contain_text("follows your wish in 100%")
    press("Back to my answers")
    assert await_screen(page, result) == review
    press("See what it learned")
    result = await_screen(page, review)

    press("That was wrong (after")
    page.get_by_role("dialog").get_by_role("button", name="Yes").click()
    ticket = await_screen(page, result)
    expect(page.locator("#is-check")).to_be_hidden()
    audit("correcting")
    press("Cancel this correction")
    await_screen(page, ticket)
    expect(page.get_by_role("alert")).to_contain_text("You cancelled that correction")
    expect(page.locator("#retract")).to_be_hidden()

    table = list(csv.DictReader(io.StringIO(page.request.get(page.url + "answers.csv").text())))
    assert (table[0]["said"], table[0]["prefer"]) == ("the plank", "visit has_plank")
    assert {(row["said"], row["prefer"]) for row in table[1:]} == {
        ("'" + SAID, "avoid in_storage_area")
    }
    assert (table[0]["concept"], table[0]["answer"]) == ("has_plank", "not sure")
    assert [row["undone"] for row in table if row["purpose"] == "correction"] == ["True"]
    assert json.loads((tmp_path / "choice.json").read_text())["said"] == SAID


def test_a_repeated_question_says_that_it_is_a_check(page, audit, tmp_path, capsys):
    class Repeats(Learner):
        def begin(self, problem, settings):
            return None

        def ask(self, state, answers):
            return Question("mud", np.zeros((8, 8, 3), np.uint8), 0, repeat=len(answers))

    visit = Visit(LearnConfig(concept="mud", env="cats"), tmp_path)
    stop = start_server(*page_of(visit), Address(browser=False), tmp_path)
    task = Task(("mud",), Repeats(), None, None, "", "", {})
    session = LearningSession([lambda _: task], AnswerLog(tmp_path))
    threading.Thread(target=visit.respond, args=(session,), daemon=True).start()
    page.goto(capsys.readouterr().out.split()[1])
    first = await_screen(page)
    expect(page.locator("#is-check")).to_be_hidden()
    page.keyboard.press("y")
    await_screen(page, first)
    expect(page.locator("#is-check")).to_be_visible()
    audit("repeat")
    stop()


def test_going_back_is_finished_after_a_kill(tmp_path):
    for name in ("answers.jsonl", "choice.json", "result.json"):
        (tmp_path / name).write_text(name)
    (tmp_path / ".going-back").write_text("wish 1")
    going_back.finish_going_back(tmp_path)
    found = {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*.*")}
    assert found == {"answers.jsonl", "earlier/1/choice.json", "earlier/1/result.json"}


def test_a_participant_is_not_told_about_flags():
    message = "No path leads to `mud`. Name an effect with --known. It was not learned."
    assert for_a_participant(message) == "No path leads to mud. It was not learned."
