"""A real server on loopback, and Chromium to drive it."""

import functools
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
PATIENCE = 120_000  # milliseconds: a cold server on a busy machine is slow, and no test here is about speed
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))

expect.set_options(timeout=PATIENCE)


class Server:
    """`streamlit run app.py`, or another `command`, with a home folder of its own."""

    def __init__(self, home, *options, command=None, cwd=ROOT, **environment):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.home = Path(home)
        self.log = self.home.parent / f"server-{self.port}.log"
        usual = [sys.executable, "-m", "streamlit", "run", "app.py", "--server.port"]
        self._command = [*(command or usual), str(self.port), *options]
        self._cwd = cwd
        self._environment = os.environ | {"PNLM_HOME": str(home), "STREAMLIT_SERVER_HEADLESS": "true"} | environment

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self._command, cwd=self._cwd, env=self._environment, stdout=log, stderr=log)
        deadline = time.time() + PATIENCE / 1000
        while time.time() < deadline and self.process.poll() is None:
            try:
                _DIRECT.open(f"{self.url}/_stcore/health", timeout=2).close()
                return self
            except OSError:
                time.sleep(0.2)
        self.kill()
        raise AssertionError(f"The server didn't start:\n{self.log.read_text()}")

    def kill(self):
        self.process.kill()
        self.process.wait()

    __enter__ = start

    def __exit__(self, *error):
        self.kill()


@contextmanager
def chromium():
    """The system's Chromium if there is one on PATH, or else Playwright's own."""
    found = next(filter(None, map(shutil.which, ("chromium-headless-shell", "chromium", "chromium-browser"))), None)
    with sync_playwright() as playwright:
        # With hinting, the headless shell sets text wider than a real browser does.
        browser = playwright.chromium.launch(
            executable_path=found, args=["--disable-gpu", "--font-render-hinting=none"]
        )
        yield browser
        browser.close()


def visitor(browser, width=1280, height=720, **options):
    """A tab with cookies of its own, at a projector's size."""
    context = browser.new_context(viewport={"width": width, "height": height}, **options)
    context.set_default_timeout(PATIENCE)
    return context.new_page()


@contextmanager
def reused_tab():
    """Yields a function that returns a tab with nothing stored in it. A used tab opens a page twice as fast."""
    with chromium() as browser:
        tab = functools.cache(lambda touch: visitor(browser, has_touch=touch, is_mobile=touch))

        def emptied(width=1280, height=720, touch=False):
            page = tab(touch)
            page.evaluate("if (location.host) localStorage.clear(), sessionStorage.clear()")
            page.set_viewport_size({"width": width, "height": height})
            page.mouse.move(0, 0)
            return page

        yield emptied


def settle(page):
    """Wait until the page's script has run to its end."""
    page.wait_for_timeout(300)
    page.locator('[data-testid="stApp"][data-test-script-state="notRunning"]').wait_for()
    page.locator("h1, h2").first.wait_for()
    expect(page.get_by_test_id("stSkeleton").filter(visible=True)).to_have_count(0)  # widgets load their scripts late
    assert page.get_by_test_id("stException").count() == 0
