import csv
import io
import json

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import presca_jax
from presca_jax.concepts import Vocabulary
from presca_jax.concepts.queries.answer_log import read_answers
from presca_jax.runs.workdir import read_result
from tests.support import scenes
from tests.web.test_teaching_page import await_screen

ZONE = [0.5, 0.1, 0.9, 0.5], 0.6


def click(page, down, across):
    area = page.locator("#stage").bounding_box()
    page.locator("#stage").click(position={"x": across * area["width"], "y": down * area["height"]})


def is_tinted(page, down, across):
    read = """([down, across]) => { const canvas = document.getElementById("belief");
      return canvas.getContext("2d").getImageData(across * canvas.width, down * canvas.height, 1, 1).data[3] > 0; }"""  # noqa: E501
    return page.evaluate(read, [down, across])


def answer(page, ticket):
    """Truly, by the scene that the ticket names."""
    kind, _, number, point = ticket.split("-")
    grass = scenes.scene(int(number))[1] == scenes.GRASS
    if kind == "box":
        click(page, *np.median(np.argwhere(grass), axis=0) / grass.shape)
    else:
        page.keyboard.press("y" if grass[tuple(json.loads(f"[{point[1:-1]}]"))] else "n")
    return await_screen(page, ticket)


def press(page, button, ticket):
    page.get_by_role("button", name=button, exact=True).click()
    return await_screen(page, ticket)


def draw_zone(page):
    """The zone that it draws is `ZONE`."""
    page.get_by_label("Draw the zone").check()
    area = page.locator("#stage").bounding_box()
    page.mouse.move(area["x"] + 0.11 * area["width"], area["y"] + 0.51 * area["height"])
    page.mouse.down()
    page.mouse.move(area["x"] + 0.49 * area["width"], area["y"] + 0.89 * area["height"])
    page.mouse.up()
    with page.expect_response(lambda reply: '"zone_share":0.6' in (reply.request.post_data or "")):
        page.locator("#share").fill("60")


def shown_zone(page):
    style = page.locator("#box").evaluate("({style: s}) => [s.top, s.left, s.height, s.width]")
    top, left, height, width = (float(each.rstrip("%")) / 100 for each in style)
    sides = np.round([top, left, top + height, left + width], 3).tolist()
    return sides, int(page.locator("#share").input_value()) / 100


@pytest.fixture
def common(tmp_path):
    scenes.write_scenes(tmp_path, range(12))
    flags = [f"--set=photos.{name}={value}" for name, value in scenes.QUICK.items()]
    flags += [f"--frames={tmp_path}/frames", "--concept=tall grass", "--teacher=web"]
    return [*flags, f"--backbone={scenes.write_backbone(tmp_path / 'backbone')}"]


@pytest.mark.slow
def test_a_person_points_answers_corrects_and_draws_the_zone(page, start, audit, common, tmp_path):
    flags = [*common, f"--workdir={tmp_path}/run"]
    server = start("learn", *flags)
    page.goto(server.link)
    ticket = await_screen(page)
    expect(page.locator("#question")).to_have_text("Click on an example of “tall grass”.")
    audit("photo-example")
    page.keyboard.press("s")
    ticket = await_screen(page, ticket)
    page.locator("#stage").focus()
    for key in ("ArrowUp", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    ticket = await_screen(page, ticket)
    assert read_answers(tmp_path / "run")[1]["answer"] == [46, 64, 47, 65]
    page.keyboard.press("u")
    ticket = await_screen(page, ticket)
    for _ in range(14):
        ticket = answer(page, ticket)
    audit("photo-question")

    server.kill()
    server = start("learn", *flags, f"--port={server.port}")
    page.reload()
    assert await_screen(page) == ticket
    expect(page.locator("#history li")).to_have_count(15)
    assert not is_tinted(page, 0.1, 0.5)
    click(page, 0.1, 0.5)
    expect(page.locator("#history li").first).to_contain_text("Yes (correction)")
    assert await_screen(page) == ticket and is_tinted(page, 0.1, 0.5)
    page.keyboard.press("u")
    ticket = await_screen(page, ticket)

    page.get_by_role("button", name="Stop asking").click()
    await_screen(page, ticket)
    page.keyboard.press("u")
    expect(page.locator("#history li")).to_have_count(14)
    assert await_screen(page) == "review"
    page.get_by_role("button", name="Ask me more").click()
    await_screen(page, "review")
    page.get_by_role("button", name="That looks right").click()
    expect(page.locator("#question")).to_contain_text("A check")
    ticket = await_screen(page)
    while ticket != "review":
        ticket = answer(page, ticket)
    page.get_by_role("button", name="Next picture").click()
    draw_zone(page)
    audit("photo-zone")
    page.get_by_role("button", name="Save").click()
    await_screen(page, ticket)
    expect(page.locator("#headline")).to_contain_text("It learned")
    audit("photo-result")
    page.get_by_role("button", name="Finish").click()
    assert "tall_grass: learned" in server.process.communicate(timeout=60)[0]
    result = read_result(tmp_path / "run")
    assert (result["zone"], result["zone_share"]) == ZONE
    assert result["audit"]["questions"] == 6 and result["corrections"] == 1


@pytest.mark.slow
def test_a_stop_and_a_zone_are_kept_and_more_can_be_answered(page, start, audit, common, tmp_path):
    def run(workdir):
        server = start("learn", *common, f"--workdir={tmp_path / workdir}", words)
        page.goto(server.link)
        return server, await_screen(page)

    words = f"--vocabulary={tmp_path}/words"
    server, ticket = run("run")
    for _ in range(5):
        ticket = answer(page, ticket)
    press(page, "Stop asking", ticket)
    draw_zone(page)
    page.reload()
    assert (await_screen(page), shown_zone(page)) == ("review", ZONE)
    server.kill()
    server, ticket = run("run")
    assert (ticket, shown_zone(page)) == ("review", ZONE)
    press(page, "Save", ticket)
    page.get_by_role("button", name="Finish").click()
    assert "tall_grass: undecided" in server.process.communicate(timeout=60)[0]

    (tmp_path / "run" / "page.json").unlink()  # as earlier releases left it
    server, ticket = run("run")
    page.wait_for_function("() => document.getElementById('region').naturalWidth > 0")
    audit("photo-unsure")
    ticket = press(page, "Change the zone or the tint", ticket)
    assert (ticket, shown_zone(page)) == ("review", ZONE)
    page.locator("#share").fill("20")
    ticket = press(page, "Give more answers", press(page, "Save", ticket))
    expect(page.locator("#count")).to_contain_text("5 so far")
    press(page, "Save", press(page, "Stop asking", answer(page, ticket)))
    stored = Vocabulary(tmp_path / "words").load("tall_grass")
    assert (stored.notes["zone"], stored.notes["zone_share"]) == (ZONE[0], 0.2)
    assert len(stored.examples.labels) == 6
    server.kill()

    server, ticket = run("new")
    expect(page.locator("#count")).to_contain_text("6 so far, 6 of them from an earlier try")
    audit("photo-going-on")
    ticket = press(page, "That looks right", ticket)
    expect(page.locator("#question")).to_contain_text("A check")
    press(page, "Stop asking", ticket)
    assert shown_zone(page) == (ZONE[0], 0.2)


@pytest.mark.slow
def test_a_second_concept_on_the_same_frames(page, start, audit, common, tmp_path):
    flags = [*common, f"--workdir={tmp_path}/run", "--set=photos.questions=2"]
    server = start("learn", *flags)
    page.goto(server.link)
    assert answer(page, answer(page, await_screen(page))) == "review"
    ticket = answer(page, press(page, "Ask me more", "review"))  # beyond its own last question
    first = press(page, "Save", press(page, "Stop asking", ticket))
    name = page.get_by_label("Teach something else")
    name.fill("sky?")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("cannot name a concept")
    name.fill("Blue sky")
    ticket = press(page, "Teach it", first)
    expect(page.locator("#question")).to_have_text("Click on an example of “blue sky”.")
    expect(page.locator("#history li")).to_have_count(0)
    click(page, 0.1, 0.5)
    ticket = await_screen(page, ticket)
    audit("photo-second-question")

    server.kill()
    page.goto(start("learn", *flags).link)
    assert await_screen(page) == ticket
    second = press(page, "Save", press(page, "Stop asking", ticket))
    expect(page.locator("#headline")).to_contain_text("blue sky")
    audit("photo-second-result")
    assert press(page, "Back to “tall grass”", second) == first
    assert Vocabulary(tmp_path / "run").names() == ["blue_sky", "tall_grass"]
    table = csv.DictReader(io.StringIO(page.request.get(page.url + "answers.csv").text()))
    assert [row["concept"] for row in table] == ["tall_grass"] * 3 + ["blue_sky"]


@pytest.mark.slow
def test_it_offers_the_pictures_that_the_stored_concept_cannot_judge(
    page, start, audit, common, tmp_path
):
    given = {part: tmp_path / part for part in ("frames", "masks", "backbone")}
    given |= {"concept": "tall grass", "mask_value": scenes.GRASS, "vocabulary": tmp_path / "words"}
    distillation = {"steps": 20, "trunk": str(scenes.write_trunk(tmp_path / "trunk"))}
    settings = {"photos": scenes.QUICK | {"quick": True}, "distillation": distillation}
    presca_jax.run("learn", workdir=tmp_path / "day", max_questions=12, **given, **settings)
    for seed in range(8, 12):
        Image.fromarray(scenes.scene(seed)[0] // 4).save(tmp_path / f"frames/{seed}.png")
    flags = f"--vocabulary={tmp_path}/words", f"--workdir={tmp_path}/night"
    page.goto(start("learn", *common, *flags).link)
    ticket = await_screen(page)
    expect(page.locator("#unfamiliar")).to_contain_text("4 of these pictures are unlike")
    expect(page.locator("#count")).to_contain_text("12 of them from an earlier try")
    assert int(ticket.split("-")[2]) >= 8
    audit("photo-unfamiliar")
