import csv
import http.client
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import presca_jax
from presca_jax.concepts import Question, Vocabulary
from presca_jax.concepts.queries.answer_log import read_answers
from presca_jax.storage.files import digest_array
from presca_jax.teaching.behaviour import load_behaviour
from presca_jax.web.screens import Screens
from tests.support import pond
from tests.support.teachers import ReadsPixels

STORED = Path(__file__).parents[1] / "stored"
TEACH = ("teach", "--teacher=web", "--set=unseen_maps=0")


def await_screen(page, other_than=None):
    """Waits until the page takes a reply, and returns its ticket."""
    body = page.locator(
        'body[data-ticket]:not([data-ticket=""])' + f':not([data-ticket="{other_than}"])'
    )
    return body.get_attribute("data-ticket")


def shown_frame(page):
    """The question's frame, from a screenshot."""
    shot = Image.open(io.BytesIO(page.locator("#picture").screenshot())).convert("RGB")
    return np.asarray(shot.resize((56, 56), Image.Resampling.NEAREST))


def right_key(page):
    concept = page.locator("#question").inner_text().split("“")[1].split("”")[0].replace(" ", "_")
    return "y" if ReadsPixels().label(Question(concept, shown_frame(page), 0, 0)) else "n"


def answer_until(page, stage):
    ticket = await_screen(page)
    while not ticket.startswith(stage):
        page.keyboard.press(right_key(page))
        ticket = await_screen(page, ticket)
    return ticket


@pytest.mark.slow
def test_a_whole_teaching_with_a_slip_a_crash_and_a_correction(page, start, audit, tmp_path):
    workdir = tmp_path / "run"
    flags = (
        *TEACH,
        f"--workdir={workdir}",
        f"--vocabulary={tmp_path}/words",
        "--participant==<b>P1",
    )
    server = start(*flags)
    page.goto(server.link)
    await_screen(page)
    page.get_by_label("What, in a few words").fill("<img src=x>")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("cannot use “<img src=x>”")
    page.get_by_label("What, in a few words").fill("In storage area")
    page.get_by_label("What does it make possible?").select_option("has_broken_ladder")
    page.get_by_label("That can’t happen any other way").check()
    page.get_by_role("button", name="Start teaching").click()

    first = await_screen(page, "choose")
    first_frame, slip = shown_frame(page), {"y": "#no", "n": "#yes"}[right_key(page)]
    page.locator(slip).dblclick()
    ticket = await_screen(page, first)
    assert len(read_answers(workdir)) == 1
    page.keyboard.press("u")
    ticket = await_screen(page, ticket)
    np.testing.assert_array_equal(shown_frame(page), first_frame)
    for _ in range(3):
        page.keyboard.press(right_key(page))
        ticket = await_screen(page, ticket)
    audit("question")

    server.kill()
    expect(page.get_by_role("alert")).to_contain_text("connection is lost")
    server = start(*flags, f"--port={server.port}")
    expect(page.get_by_role("alert")).to_be_empty()
    page.reload()
    assert await_screen(page) == ticket and len(read_answers(workdir)) == 4
    review = answer_until(page, "review")
    audit("review")
    page.get_by_role("button", name="See what it learned").press("Enter")
    result = await_screen(page, review)
    expect(page.locator("#findings")).to_contain_text("follows your wish in 100%, against 0%")
    page.get_by_role("slider", name="Moment").fill("6")
    audit("result")
    page.get_by_label("At this moment, why not").select_option("has_broken_ladder")
    page.get_by_role("button", name="Ask", exact=True).press("Enter")
    expect(page.locator("#why-answer")).to_contain_text(
        "if you had not asked me to avoid ‘in storage"
    )
    expect(page.locator(".objection img").first).to_have_js_property("naturalWidth", 114)
    audit("why")
    kept = Vocabulary(tmp_path / "words").load("in_storage_area").examples
    assert all(
        ReadsPixels().label(Question("", f, 0, 0)) == y for f, y in zip(*kept[:2], strict=True)
    )

    table = list(csv.DictReader(io.StringIO(page.request.get(page.url + "answers.csv").text())))
    assert [row["undone"] for row in table[:2]] == ["True", "False"]
    assert {row["participant"] for row in table} == {"'=<b>P1"}
    assert all(float(row["response_s"]) > 0 for row in table)

    page.get_by_role("button", name="That was wrong (before").click()
    audit("check")
    page.get_by_role("dialog").get_by_role("button", name="Yes").click()
    expect(page.get_by_role("alert")).to_contain_text("nothing to correct")
    page.get_by_role("button", name="It is not true here").first.click()
    await_screen(page, result)
    correction, *_ = read_answers(workdir / "corrections" / "1")
    assert (correction["purpose"], correction["answer"]) == ("correction", False)
    review = answer_until(page, "review")
    page.get_by_role("button", name="See what it learned").click()
    result = await_screen(page, review)
    # The correction was false. Whether it was overruled or is now undone, the true concept stands.
    if page.locator("#retract").is_visible():
        page.locator("#retract").click()
        await_screen(page, result)
        table = csv.DictReader(io.StringIO(page.request.get(page.url + "answers.csv").text()))
        assert {row["undone"] for row in table if row["round"] == "1"} == {"True"}
    assert not Vocabulary(tmp_path / "words").load("in_storage_area").examples.is_correction.any()
    page.get_by_role("button", name="Finish").click()
    expect(page.locator("#farewell")).to_contain_text("Thank you")
    assert server.process.wait(60) == 0

    again = presca_jax.run(
        "teach", workdir=tmp_path / "again", teacher="replay", replay=workdir
    ).result
    recorded = json.loads((workdir / "result.json").read_text())
    assert again["concepts"] == recorded["concepts"]
    assert again["label_queries"] == recorded["label_queries"] - 1


def on_the_canvas(page):
    """The first frames that the animation of the taught agent shows."""
    canvas, slider = (
        page.locator("#comparison canvas").last,
        page.get_by_role("slider", name="Moment"),
    )
    expect(page.locator("#comparison .belief").last).not_to_be_empty()
    pixels = "c => [c.height, [...c.getContext('2d').getImageData(0, 0, c.width, c.height).data]]"
    frames = []
    for step in range(int(slider.get_attribute("max")) + 1):
        slider.fill(str(step))
        height, values = canvas.evaluate(pixels)
        frames.append(np.reshape(values, (height, -1, 4))[..., :3])
    return np.array(frames)


@pytest.mark.slow
def test_a_changed_wish_shows_its_own_animation(page, start, tmp_path):
    shutil.copytree(STORED / "teach" / "concepts", tmp_path / "words")
    flags = (f"--workdir={tmp_path}/run", f"--vocabulary={tmp_path}/words", "--maps=1")
    page.goto(start(*TEACH, *flags).link)
    animations, tickets = [], []
    for kind in ("avoid", "visit"):
        await_screen(page, tickets and tickets[-1])
        page.get_by_label("Kind of wish").select_option(kind)
        page.get_by_label("What, in a few words").fill("in storage area")
        page.get_by_role("button", name="Start teaching").click()
        tickets.append(await_screen(page, "choose"))
        animations.append(load_behaviour(tmp_path / "run")["after"][0].frames)
        np.testing.assert_array_equal(on_the_canvas(page)[: len(animations[-1])], animations[-1])
        if kind == "avoid":
            page.locator("#to-wish").click()
    assert not np.array_equal(*animations)
    moment = {"agent": "after", "episode": 0, "step": 1, "concept": "in_storage_area"}
    stale = page.request.post(page.url + "api/wrong", data=moment | {"ticket": tickets[0]})
    assert stale.json() is False and not (tmp_path / "run" / "corrections").exists()


def test_boxes_land_on_the_right_pixels_at_any_zoom(page, start, audit, tmp_path):
    flags = ("--method=paper", "--known=ladder_at_docker", "--prefer=avoid has_broken_ladder")
    page.goto(start(*TEACH, *flags, f"--workdir={tmp_path}").link)
    ticket, expected = await_screen(page), []
    for zoom in (1, 1.7):
        page.evaluate("zoom => { document.body.style.zoom = zoom; }", zoom)
        frame = shown_frame(page).astype(int)
        top, left = np.argwhere((frame[..., 0] > 200) & (frame[..., 1] < 70)).min(axis=0) // 8 * 8
        area = page.locator("#picture").bounding_box()
        for action, offset in ((page.mouse.down, 7.5), (page.mouse.up, 0.5)):
            across, down = (np.array([left, top]) + offset) / 56
            page.mouse.move(area["x"] + across * area["width"], area["y"] + down * area["height"])
            action()
        if zoom == 1:
            audit("box")
        page.get_by_role("button", name="Use this box").click()
        expected.append([top, left, top + 8, left + 8])
        ticket = await_screen(page, ticket)
    for key in ("ArrowDown", "ArrowDown", "Shift+ArrowRight", "Enter"):
        page.keyboard.press(key)
    await_screen(page, ticket)
    assert [entry["answer"] for entry in read_answers(tmp_path)] == [*expected, [1, 0, 9, 9]]


def test_only_the_holder_of_the_link_gets_in(page, start, audit, tmp_path):
    server = start(*TEACH, f"--workdir={tmp_path}")

    def status(path, method="GET", body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", server.port)
        connection.request(method, path, body, headers)
        return connection.getresponse().status

    cookie = {"Cookie": f"presca-{server.port}={server.token}"}
    for path in (
        "/",
        "/?token=wrong",
        "/?token=%C3%A9",
        "/static/teach.js",
        "/api/screen",
        "/answers.csv",
    ):
        assert (status(path), status(path, **cookie)) == (403, 200)
    assert status("/", Host="localhost:9", **cookie) == 200
    assert status("/", Host="stranger.example", **cookie) == 403
    assert status("/api/undo", "POST", "{}", Origin="http://stranger.example", **cookie) == 403
    assert status("/api/undo", "POST", " " * 40_000, **cookie) == 413
    assert status("/api/undo", "POST", '{"number": "x"}', **cookie) == 400
    assert status('/api/image?q={"image":"../run"}', **cookie) == 400

    page.goto(server.link)
    await_screen(page)
    page.get_by_label("Kind of wish").select_option("avoid until")
    page.get_by_label("What, in a few words").fill("on the green floor")
    page.get_by_label("until this is true").fill("has ladder")
    audit("choose")
    assert page.url.endswith("/")


@pytest.mark.parametrize("ticket", ["", "review-0"])
def test_a_reply_to_another_screen_is_ignored(ticket):
    screens = Screens()
    screens.show("label", ticket="label-0")
    assert screens.send("label", True, ticket) is False
    assert screens.send("finish", None, "label-0") is False


@pytest.mark.slow
def test_learning_from_a_recording_ends_with_the_rule(page, start, audit, tmp_path):
    arrays = pond.record()
    np.savez(tmp_path / "pond.npz", **{key: arrays[key] for key in arrays if "/" not in key})
    truth = dict(zip(map(digest_array, arrays["frames"]), arrays["concepts/fly_near"], strict=True))
    flags = (f"--frames={tmp_path}/pond.npz", f"--workdir={tmp_path}/run", "--concept=fly near")
    server = start("learn", "--teacher=web", *flags)
    page.goto(server.link)
    ticket = await_screen(page)
    while ticket.startswith("label"):
        page.keyboard.press("y" if truth[ticket.rpartition("-")[2]] else "n")
        ticket = await_screen(page, ticket)
    page.get_by_role("button", name="See what it learned").click()
    await_screen(page, ticket)
    expect(page.locator("#findings")).to_contain_text("within 3 steps of the agent")
    page.get_by_text("See where it looks").click()
    page.wait_for_function("() => document.getElementById('rule-picture').naturalWidth > 0")
    audit("learned")
    result = await_screen(page)
    page.get_by_role("button", name="Back to my answers").click()
    assert await_screen(page, result) == ticket
    page.get_by_role("button", name="See what it learned").click()
    await_screen(page, ticket)
    page.get_by_role("button", name="Finish").click()
    assert "fly_near: learned" in server.process.communicate(timeout=60)[0]
