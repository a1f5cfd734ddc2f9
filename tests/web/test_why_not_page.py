import dataclasses
import io
import re

import msgspec
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from scipy import ndimage

from presca_jax import navigation
from presca_jax.concepts import Vocabulary
from presca_jax.navigation.maps.world import CARPET
from presca_jax.web.choices import Choices, LastChoices
from presca_jax.web.episode_store import Trip
from presca_jax.web.serve import ServeConfig
from tests.web.test_teaching_page import await_screen

PICTURE = re.compile(r"/api/(map|seen|view)\?")


@pytest.mark.slow
def test_ask_suppose_correct_and_save(page, start, audit, tmp_path):
    server, pictures = start("serve", f"--workdir={tmp_path}"), []
    page.on("response", lambda got: PICTURE.search(got.url) and pictures.append(got.url))
    page.goto(server.link)
    expect(page.locator("#maps option")).to_have_count(12)
    page.locator("#maps").select_option("Maze 4")
    expect(page.locator("#busy")).to_be_hidden()
    audit("setup")

    def click_cell(row, column):
        area = page.locator("#canvas").bounding_box()
        at = {"x": (column + 0.5) / 188 * area["width"], "y": (row + 0.5) / 144 * area["height"]}
        page.locator("#canvas").click(position=at)

    origin, goal = navigation.read_map("maze:3").task
    click_cell(2, 2)
    page.get_by_role("button", name="Send the robot").click()
    expect(page.get_by_role("alert")).to_contain_text("The start is in a wall on Maze 4.")
    click_cell(*goal)
    click_cell(*origin)
    server.kill()
    page.get_by_role("button", name="Send the robot").press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("connection is lost")
    with page.expect_response("**/api/trip") as travelled:
        start("serve", f"--workdir={tmp_path}", f"--port={server.port}")
    expect(page.locator("#length")).to_contain_text("reached the goal")
    expect(page.get_by_role("alert")).to_be_empty()
    moment = [each for each in travelled.value.json()["moments"] if len(each["openings"]) > 1][3]
    other = int(moment["chosen"] == 0)

    page.get_by_label("Moment of the trip").fill(str(moment["step"]))
    page.get_by_role("button", name=f"Why not opening {other + 1}?").press("Enter")
    expect(page.locator("#sentence")).to_contain_text(f"(opening {other + 1}).")
    expect(page.locator("#views img").last).to_have_js_property("naturalWidth", 128)
    expect(page.locator("#views img").first).to_have_js_property("naturalWidth", 128)
    audit("answer")
    for button, taken in (
        ("Try the answer’s numbers", other),
        ("Back to its own", moment["chosen"]),
    ):
        page.get_by_role("button", name=button).click()
        expect(page.locator("#verdict")).to_contain_text(f"opening {taken + 1}")
    before = page.locator("#plan").inner_text()
    page.get_by_label(f"Opening {moment['chosen'] + 1}: Chance").press("Home")
    expect(page.locator("#plan")).not_to_have_text(before)

    with page.expect_response("**/api/trip") as corrected:
        page.get_by_role("button", name="Go that way instead").click()
    now = next(each for each in corrected.value.json()["moments"] if each["step"] == moment["step"])
    assert now == moment | {"chosen": other}
    shared = slice(moment["step"] + 1)
    assert corrected.value.json()["path"][shared] == travelled.value.json()["path"][shared]
    expect(page.locator("#length")).to_contain_text(
        re.compile("With your correction.*Left to itself")
    )
    page.get_by_role("button", name="Save the corrected robot").click()
    expect(page.locator("#saved")).to_contain_text("corrected-1")
    audit("corrected")
    saved = msgspec.structs.asdict(navigation.load_checkpoint(tmp_path / "corrected-1").robot)
    assert [each.step for each in saved.pop("corrections")] == [moment["step"]]
    assert saved == msgspec.structs.asdict(navigation.load_checkpoint("maze").robot)
    page.get_by_role("button", name="New trip").click()  # which loads the same map again
    expect(page.locator("#setup")).to_be_visible()
    assert len(set(pictures)) == len(pictures) >= 7


def test_the_last_choices_hold_only_under_the_same_settings(tmp_path):
    path, trip = tmp_path / "choices.json", Trip("Office 2", (1, 2), (3, 4))
    LastChoices(path, ServeConfig()).keep(Choices(trip, None, []))
    assert LastChoices(path, ServeConfig()).latest["trip"]["map"] == "Office 2"
    assert LastChoices(path, ServeConfig(map="lab.yaml")).latest is None


def ask_at_each_mark(page):
    marks = page.get_by_role("button", name="Your wish changed its way").all()
    assert marks
    for mark in marks:
        mark.press("Enter")
        page.get_by_role("button", name="What did my wish change here?").click()
        expect(page.locator("#wish-sentence")).to_be_visible()
        assert "had not asked me to avoid carpet" in page.locator("#wish-sentence").inner_text()


def seen_in_office(page):
    """Carpet is reddish, and a charger counts within three squares of the middle one."""
    shot = Image.open(io.BytesIO(page.locator("#picture").screenshot())).convert("RGB")
    squares = np.asarray(shot.resize((21, 21), Image.Resampling.NEAREST)).astype(int)
    if "charger" in page.locator("#question").inner_text():
        return ((squares[7:14, 7:14, 1] > 200) & (squares[7:14, 7:14, 2] < 60)).any()
    return squares[10, 10, 0] > 100 > squares[10, 10, 1]


@pytest.mark.slow
def test_teach_the_robot_a_floor_and_hear_it_in_the_next_answer(page, start, audit, tmp_path):
    command = "serve", "--checkpoint=building", f"--workdir={tmp_path}"
    page.goto((server := start(*command)).link)
    page.locator("#maps").select_option("Office 2")
    expect(page.locator("#busy")).to_be_hidden()
    page.get_by_role("button", name="Teach it something new").click()
    await_screen(page)
    page.get_by_label("What, in a few words").fill("on carpet")
    page.get_by_label("What does it make possible?").select_option("at_charger")
    page.get_by_label("That can’t happen any other way").check()
    page.get_by_role("button", name="Start teaching").click()
    ticket = await_screen(page, "choose")
    audit("floor")
    while ticket.startswith("label"):
        page.keyboard.press("y" if seen_in_office(page) else "n")
        ticket = await_screen(page, ticket)
    page.get_by_role("button", name="See what it learned").click()
    await_screen(page, ticket)
    expect(page.locator("#findings")).to_contain_text("follows your wish in 100%")
    page.get_by_role("button", name="Finish").click()

    expect(page.get_by_label("carpet")).to_be_checked()
    for is_ticked in (False, True):
        expect(page.locator("#busy")).to_be_hidden()
        page.get_by_label("carpet").set_checked(is_ticked)
        page.reload()
        expect(page.get_by_label("carpet")).to_be_checked(checked=is_ticked)
    expect(page.locator("#busy")).to_be_hidden()
    with page.expect_response(lambda got: '"may_cross":true' in (got.request.post_data or "")):
        page.get_by_label("but cross it").check()
    server.kill()
    page.goto(start(*command).link)  # on another port, where the tab has kept nothing
    expect(page.locator("#maps")).to_have_value("Office 2")
    expect(page.get_by_label("carpet")).to_be_checked()
    expect(page.get_by_label("but cross it")).to_be_checked()
    page.get_by_label("but cross it").uncheck()
    expect(page.locator("#busy")).to_be_hidden()
    with page.expect_response("**/api/trip") as travelled:
        page.get_by_role("button", name="Send the robot").click()
    expect(page.locator("#length")).to_contain_text("reached the goal")
    ask_at_each_mark(page)
    without = travelled.value.json()["without_preference"]["length_m"]
    expect(page.locator("#length")).to_contain_text(f"it reached the goal after {without:.1f} m")
    audit("wish")
    first = next(each for each in travelled.value.json()["moments"] if len(each["openings"]) > 1)
    page.get_by_label("Moment of the trip").fill(str(first["step"]))
    page.get_by_role("button", name="Why not opening").first.press("Enter")
    with page.expect_response("**/api/trip") as corrected:
        page.get_by_role("button", name="Go that way instead").click()
    expect(page.locator("#length")).to_contain_text("With your correction")
    assert max(corrected.value.json()["detour_steps"]) > first["step"]
    ask_at_each_mark(page)
    audit("wish-corrected")

    office, words = navigation.read_map("office:1"), Vocabulary(tmp_path / "vocabulary")
    carpet = words.load("on_carpet")
    words.add(dataclasses.replace(carpet, name="on_moss", notes={"verdict": "undecided"}))
    page.reload()
    page.get_by_role("button", name="New trip").click()
    expect(page.get_by_label("moss")).to_be_disabled()
    area = page.locator("#canvas").bounding_box()
    on_carpet = np.argwhere(ndimage.binary_erosion(np.isin(office.cells, CARPET), iterations=3))
    goal = on_carpet[np.linalg.norm(on_carpet - office.task[0], axis=1).argmin()]
    y, x = (goal + 0.5) / office.cells.shape * (area["height"], area["width"])
    page.get_by_label("the goal", exact=True).check()
    page.locator("#canvas").click(position={"x": x, "y": y})
    audit("floors")
    page.get_by_role("button", name="Send the robot").click()
    expect(page.locator("#length")).to_contain_text("no way to the goal that keeps off carpet")
    audit("stopped")
    page.get_by_role("button", name="New trip").click()
    page.get_by_label("but cross it").check()
    page.get_by_role("button", name="Send the robot").click()
    expect(page.locator("#length")).to_contain_text(re.compile("^It reached.*goal lies on carpet"))
