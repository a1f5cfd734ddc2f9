import json

import pytest
from playwright.sync_api import expect

from tests.web.test_teaching_page import TEACH, await_screen


@pytest.mark.slow
def test_a_wish_with_a_number_is_kept_and_another_shows_its_animation(page, start, audit, tmp_path):
    flags = ("--maps=2", "--known=has_plank", f"--workdir={tmp_path}")
    page.goto(start(*TEACH, *flags).link)
    await_screen(page)
    page.get_by_label("Say it in your own words").fill("visit has_plank within 30 steps")
    page.keyboard.press("Enter")
    expect(page.locator("#clauses")).to_contain_text("30")
    audit("whole_clause")
    page.get_by_role("button", name="Start teaching").click()
    await_screen(page, "choose")
    result = (tmp_path / "result.json").read_text()
    assert json.loads(result)["preference"] == "visit has_plank within 30 steps"

    def answer_to(sentence):
        page.get_by_label("Try another wish").fill(sentence)
        page.keyboard.press("Enter")
        return page.locator("#another-answer")

    expect(answer_to("avoid in_storage_area")).to_contain_text("has not learned “in storage area”")
    answer = answer_to("Never pick up the plank")
    expect(answer).to_contain_text("It follows this wish in 100%", timeout=60_000)
    expect(answer.get_by_role("img", name="With this wish")).to_have_js_property("width", 56)
    audit("another_wish")
    assert (tmp_path / "result.json").read_text() == result
