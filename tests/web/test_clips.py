import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from presca_jax.concepts.queries.answer_log import read_answers
from tests.support.marsh import OPTIONS, is_wet
from tests.web.test_teaching_page import await_screen

_PIXELS = "c => [...c.getContext('2d').getImageData(0, 0, c.width, c.height).data]"


def shown_frame(page):
    source = page.locator("#picture").evaluate("image => image.src")
    return np.asarray(Image.open(io.BytesIO(page.request.get(source).body())))


def key_for(frame):
    """Goes by the picture alone."""
    ink = 255.0 - frame[..., 1]
    if not ink.any():
        return "c"
    down, across = (np.indices(ink.shape) * ink).sum(axis=(1, 2)) / ink.sum()
    return "y" if is_wet([(across - 32) / 20, (52 - down) / 8]) else "n"


@pytest.mark.slow
def test_clips_and_questions_about_the_agents_own_states(page, start, audit, tmp_path, monkeypatch):
    monkeypatch.setenv("PRESCA_PLUGINS", "tests.support.marsh")
    settings = [f"--set={part}.{k}={v}" for part in OPTIONS for k, v in OPTIONS[part].items()]
    flags = ("--env=tests.support.marsh:UntoldMarsh", "--prefer=avoid wet if possible")
    flags += ("--known=none", "--set=agent.baseline=true", f"--workdir={tmp_path}")
    page.goto(start("teach", "--teacher=web", *settings, *flags).link)
    first = await_screen(page)
    page.keyboard.press("c")
    ticket = await_screen(page, first)
    expect(page.locator("#history")).to_contain_text("Can’t tell")
    page.keyboard.press("u")
    ticket, is_checked = await_screen(page, ticket), False
    while not ticket.startswith("review"):
        is_shown = [page.locator(each).is_visible() for each in ("#is-of-the-agent", "#clip")]
        if all(is_shown) and not is_checked:
            slider, is_checked = page.get_by_role("slider", name="Step of the clip"), True
            before = page.locator("#clip").evaluate(_PIXELS)
            audit("clip")
            slider.fill(slider.get_attribute("max"))
            last = np.reshape(page.locator("#clip").evaluate(_PIXELS), (64, 64, 4))
            np.testing.assert_array_equal(last[..., :3], shown_frame(page))
            assert last.ravel().tolist() != before
        page.keyboard.press(key_for(shown_frame(page)))
        ticket = await_screen(page, ticket)
    assert is_checked and read_answers(tmp_path)[0]["answer"] is None
    page.get_by_role("button", name="See what it learned").click()
    await_screen(page, ticket)
    expect(page.locator("#findings")).to_contain_text("of its own moments")
    audit("audited")
