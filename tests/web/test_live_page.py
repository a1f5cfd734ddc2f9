import numpy as np
import pytest
from playwright.sync_api import expect

from presca_jax.navigation import Navigator
from presca_jax.navigation.onboard.mapper import Grid
from presca_jax.robot.controller import Controller
from presca_jax.runs.config import Address
from presca_jax.web.live import attach


@pytest.mark.slow
def test_ask_correct_and_stop_a_driving_robot(page, audit, tmp_path, capsys):
    grid = np.full((120, 120), -1)
    grid[50:70, 20:100], grid[[49, 70], 20:100] = 0, 100
    controller = Controller(Navigator())
    controller.grid, controller.goal = Grid(grid, 0.1, (0.0, 0.0)), (15.0, 9.0)
    controller.tick((6.0, 6.0, 0.0), 0.0, "")
    attach(controller, Address(browser=False), tmp_path)
    page.goto(capsys.readouterr().out.split()[1])
    with controller.lock:  # so the answer is slow
        page.get_by_role("button", name="Why not opening").click()
        expect(page.locator("progress.waiting")).to_be_visible()
        audit("live-waiting")
    expect(page.locator("#sentence")).to_contain_text("I would switch if")
    expect(page.locator("progress.waiting")).to_have_count(0)
    page.wait_for_function("() => document.getElementById('picture').naturalWidth > 0")
    audit("live")
    with page.expect_response("**/api/correct"):
        page.locator("#correct").click()
    assert controller.decision.waypoint[0] > 6
    controller.tick((6.0, 6.0, 0.0), 0.5, "")
    assert controller.decision.waypoint[0] < 6
    with page.expect_response("**/api/stop"):
        page.locator("#stop").click()
    assert controller.tick((6.0, 6.0, 0.0), 1.0, "").cancel
