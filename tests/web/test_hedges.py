import json

import pytest
from playwright.sync_api import expect

from tests.web.test_teaching_page import TEACH, await_screen


@pytest.mark.slow
def test_a_hedge_stays_on_its_own_clause_through_the_form(page, start, audit, tmp_path):
    page.goto(start(*TEACH, "--maps=2", f"--workdir={tmp_path}").link)
    await_screen(page)
    sentence = "Get the plank, and stay out of storage if you can"
    page.get_by_label("Say it in your own words").fill(sentence)
    page.keyboard.press("Enter")
    expect(page.locator("#reading")).to_contain_text("If the goal can still be reached, never")
    boxes = page.get_by_label("Only if possible").all()
    assert [box.is_checked() for box in boxes] == [False, True]
    audit("hedge")
    page.get_by_role("button", name="Start teaching").click()
    await_screen(page, "choose")
    chosen = json.loads((tmp_path / "choice.json").read_text())
    assert chosen["prefer"] == "visit has_plank and avoid in_storage_area if possible"
