"""The "why not?" page: corrections that last, the map's controls, and a user's own map."""

import base64
import io
import itertools

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from presca_jax.errors import PrescaError
from presca_jax.navigation import read_map
from presca_jax.web import uploads

YAML = "image: /home/someone/plan.png\nresolution: 0.1\norigin: [0, 0, 0]\nnegate: 0\n"
YAML += "occupied_thresh: 0.65\nfree_thresh: 0.196\n"


def plan_png():
    """Two rooms in the corner of a white sheet."""
    pixels = np.full((150, 180), 255, np.uint8)
    pixels[20:80, 20:110] = 0
    pixels[22:78, 22:64] = pixels[22:78, 66:108] = pixels[60:75, 60:70] = pixels[40:52, 18:24] = 255
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def overlap(page):
    boxes = [badge.bounding_box() for badge in page.locator(".opening:visible").all()]
    pairs = itertools.combinations(boxes, 2)
    return any(abs(a["x"] - b["x"]) < 30 and abs(a["y"] - b["y"]) < 30 for a, b in pairs)


@pytest.mark.slow
def test_corrections_the_map_and_an_upload_at_both_widths(page, start, audit, tmp_path):
    page.goto(start("serve", f"--workdir={tmp_path}").link)
    moment, items = page.get_by_label("Moment of the trip"), page.locator("#corrections li")

    def press(name):
        expect(page.locator("#busy")).to_be_hidden()
        page.get_by_role("button", name=name).first.click()

    def travelled(button):
        with page.expect_response("**/api/trip") as response:
            press(button)
        expect(page.locator("#busy")).to_be_hidden()
        return response.value.json()

    for width in (380, 1200):
        page.set_viewport_size({"width": width, "height": 900})
        held = []
        page.route("**/api/trip", lambda route, _, held=held: held.append(route))
        press("Send the robot")
        expect(page.locator("#doing")).to_contain_text("Preparing the robot")
        page.locator("#maps").select_option("Maze 3")
        with page.expect_response("**/api/seen*"):
            held[0].continue_()
        page.unroute("**/api/trip")
        page.locator("#maps").select_option("Maze 2")
        expect(page.locator("#outcome")).to_be_hidden()

        own = travelled("Send the robot")
        for each in own["moments"]:
            if len(each["openings"]) > 2:
                moment.fill(str(each["step"]))
                assert not overlap(page)
        moment.fill("0")
        press("Zoom in")
        assert page.locator("#window").evaluate("w => w.scrollWidth / w.clientWidth") > 1.9
        audit("zoomed")
        page.set_viewport_size({"width": width, "height": 900})
        press("Zoom out")
        press("Play")
        page.locator(".opening").first.focus()
        expect(moment).not_to_have_value("0")
        page.wait_for_function("() => document.getElementById('moment').value > 12")
        assert page.evaluate("document.activeElement.tagName") == "BUTTON"

        moment.fill("0")
        other = int(own["moments"][0]["chosen"] == 0)
        press(f"Opening {other + 1},")
        expect(page.locator("#answer")).to_be_visible()
        before = page.locator("#other-plan").inner_text()
        page.get_by_label(f"Opening {other + 1}: Chance").press("End")
        expect(page.locator("#other-plan")).not_to_have_text(before)
        first = travelled("Go that way instead")
        assert first["corrections"][0]["outcome"]["kind"] in ("passed", "closed", "returned")
        lengths = (f"{trip['length_m']:.1f} m" for trip in (first, own))
        for length in lengths:
            expect(page.locator("#length")).to_contain_text(length)
        expect(page.get_by_role("button", name="You corrected it at step 0")).to_be_visible()

        later = [each for each in first["moments"] if len(each["openings"]) > 1][-1]
        moment.fill(str(later["step"]))
        press(f"Opening {int(later['chosen'] == 0) + 1},")
        travelled("Go that way instead")
        page.reload()
        expect(items).to_have_count(2)
        audit("corrections")
        page.set_viewport_size({"width": width, "height": 900})
        assert travelled("Undo correction 2")["path"] == first["path"]
        assert travelled("Undo correction 1")["path"] == own["path"]
        press("New trip")

    for suggested in page.request.get(page.url + "api/maps").json()[:6]:
        trip = {"map": suggested.pop("name"), **suggested}
        moments = page.request.post(page.url + "api/trip", data=trip).json()["moments"]
        assert any(len(each["openings"]) > 1 for each in moments)

    page.get_by_text("Use a map of your own").click()
    files = {"<b>lab.yaml": YAML.encode(), "plan.png": plan_png()}
    page.locator("#files").set_input_files(
        [{"name": name, "mimeType": "text/plain", "buffer": data} for name, data in files.items()]
    )
    press("Upload")
    expect(page.locator("#maps")).to_have_value("<b>lab.yaml")
    audit("uploaded")
    assert travelled("Send the robot")["arrived"]


def upload(files):
    return uploads.Upload([uploads.File(*each) for each in files.items()])


def test_an_upload_is_kept_and_its_suggested_ends_are_indoors(tmp_path):
    uploads.keep(upload({"plan.png": plan_png(), "lab.yaml": YAML.encode()}), tmp_path, 0.25)
    ((name, grid),) = uploads.kept(tmp_path, 0.25)
    ends = np.array([grid.sample_indoors(np.random.default_rng(seed)) for seed in range(20)])
    assert name == "lab.yaml" and (ends > 20).all() and (ends < (80, 110)).all()


def test_an_upload_cannot_name_a_file_that_was_not_sent(tmp_path):
    (tmp_path / "plan.png").write_bytes(plan_png())
    (tmp_path / "lab.yaml").write_text(text := YAML.replace("/home/someone", str(tmp_path)))
    assert read_map(tmp_path / "lab.yaml").cells.any()
    for files, cause in (
        ({"lab.yaml": text.encode()}, "and its image"),
        ({"lab.yaml": text.encode(), "plan.png": b"no picture"}, "^plan.png is not a whole"),
        ({"lab.pickle": base64.b64decode("gAR9lC4=")}, "or one image"),
        ({"plan.png": plan_png()}, "Give its size, in metres"),
    ):
        with pytest.raises(PrescaError, match=cause):
            uploads.keep(upload(files), tmp_path / "maps", 0.25)
    assert not list((tmp_path / "maps").iterdir())
