import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
PATIENCE_MS = 120_000


class Server:
    def __init__(self, *arguments):
        command = [sys.executable, "-m", "presca_jax", *map(str, arguments), "--nobrowser"]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.link = self.process.stdout.readline().removeprefix("Open ").strip()
        self.port, self.token = urlsplit(self.link).port, self.link.partition("token=")[2]

    def kill(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture
def start():
    servers = []

    def started(*arguments):
        servers.append(Server(*arguments))
        return servers[-1]

    yield started
    for server in servers:
        if server.process.poll() is None:
            server.kill()


@pytest.fixture
def page():
    """At twice the usual screen density. A script error fails the test."""
    path = os.environ.get("PRESCA_CHROMIUM") or shutil.which("chromium")
    if not path:
        missing = "no Chromium: install it (apt-get install chromium), or set PRESCA_CHROMIUM"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(missing)
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        context = browser.new_context(
            viewport={"width": 1200, "height": 900},
            device_scale_factor=2,
            reduced_motion="reduce",
            ignore_https_errors=True,  # the tests' proxy signs its own certificate
        )
        context.set_default_timeout(PATIENCE_MS)
        errors, opened = [], context.new_page()
        opened.on("pageerror", errors.append)
        yield opened
        browser.close()
    assert not errors


@pytest.fixture
def audit(page):
    """Checks the screen at two widths. PRESCA_SCREENSHOTS names a folder to save them in."""

    def audited(name):
        findings = Axe().run(page).response["violations"]
        assert not [each["id"] for each in findings if each["impact"] in ("serious", "critical")]
        for label, width in (("phone", 380), ("desktop", 1200)):
            page.set_viewport_size({"width": width, "height": 900})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            if folder := os.environ.get("PRESCA_SCREENSHOTS"):
                page.screenshot(
                    path=Path(folder) / f"{name}-{label}.png", full_page=True, scale="css"
                )

    return audited
