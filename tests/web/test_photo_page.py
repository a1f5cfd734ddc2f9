import json

import numpy as np
import pytest
from playwright.sync_api import expect

from presca_jax.concepts.queries.answer_log import read_answers
from presca_jax.runs.workdir import read_result
from tests.support import scenes
from tests.web.test_teaching_page import await_screen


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


@pytest.mark.slow
def test_a_person_points_answers_corrects_and_draws_the_zone(page, start, audit, tmp_path):
    scenes.write_scenes(tmp_path, range(12))
    flags = [f"--set=photos.{name}={value}" for name, value in scenes.QUICK.items()]
    flags += [f"--frames={tmp_path}/frames", f"--workdir={tmp_path}/run", "--concept=tall grass"]
    flags += [f"--backbone={scenes.write_backbone(tmp_path / 'backbone')}", "--teacher=web"]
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
    ticket = await_screen(page)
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
    page.get_by_label("Draw the zone").check()
    area = page.locator("#stage").bounding_box()
    page.mouse.move(area["x"] + 0.11 * area["width"], area["y"] + 0.51 * area["height"])
    page.mouse.down()
    page.mouse.move(area["x"] + 0.49 * area["width"], area["y"] + 0.89 * area["height"])
    page.mouse.up()
    page.locator("#share").fill("60")
    audit("photo-zone")
    page.get_by_role("button", name="Save").click()
    await_screen(page, ticket)
    expect(page.locator("#headline")).to_contain_text("It learned")
    audit("photo-result")
    page.get_by_role("button", name="Finish").click()
    assert "tall_grass: learned" in server.process.communicate(timeout=60)[0]
    result = read_result(tmp_path / "run")
    assert (result["zone"], result["zone_share"]) == ([0.5, 0.1, 0.9, 0.5], 0.6)
    assert result["audit"]["questions"] == 8 and result["corrections"] == 1
