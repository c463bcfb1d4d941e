"""Runs the real web app in a process of its own, and a browser to use it."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time

from playwright.sync_api import expect

QUIET = "--disable-background-networking --disable-component-update --disable-sync --disable-quic --no-first-run"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(condition, seconds=30):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def launch_browser(playwright):
    found = os.environ.get("PANNIER_TEST_BROWSER") or shutil.which("chromium") or shutil.which("chromium-browser")
    return playwright.chromium.launch(executable_path=found, args=QUIET.split())


class App:
    def __init__(self, *arguments, env=None, port=None):
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115  (lives as long as the process)
        self.process = subprocess.Popen(
            [sys.executable, "-m", "pannier", "--no-browser", "--port", str(self.port), *map(str, arguments)],
            env=os.environ | {"PYTHONUNBUFFERED": "1"} | (env or {}),
            stdout=self._log,
            stderr=subprocess.STDOUT,
        )
        until(self._is_up, 120)

    @property
    def output(self):
        return os.pread(self._log.fileno(), 10**6, 0).decode()

    def _is_up(self):
        assert self.process.poll() is None, self.output
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(15)
        finally:
            self.process.kill()


def send(page, text):
    box = page.get_by_test_id("stChatInputTextArea")
    box.fill(text)
    box.press("Enter")


def until_shown(act, locator):
    """Acts again if nothing shows, since a click that lands in a redraw of its element is lost."""
    for _ in range(3):
        act()
        with contextlib.suppress(AssertionError):
            return expect(locator).to_be_visible(timeout=8000)
    return expect(locator).to_be_visible()
