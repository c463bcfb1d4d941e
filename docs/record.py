"""Records the start of the tour on a real model, as docs/chat.webp. Stills are cut to two seconds.

python -m docs.record MODEL
"""

import io
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from tests.support.app import App, launch_browser

FRAME_SECONDS = 0.25
LONGEST_STILL_SECONDS = 2
GIVE_UP_SECONDS = 240
LOADING_SECONDS = 20  # before the film starts, for the model to load and read the tools


class Film:
    def __init__(self, page):
        self.page, self.shots, self.times = page, [], []

    def roll(self, seconds=0, until=None):
        """Films until something shows, and then for some seconds more."""
        give_up = time.monotonic() + GIVE_UP_SECONDS
        while until and not until.is_visible():
            assert time.monotonic() < give_up, f"{until} never showed"
            self._shoot()
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self._shoot()

    def _shoot(self):
        shot = self.page.screenshot()
        if self.shots[-1:] != [shot]:
            self.shots.append(shot)
            self.times.append(time.monotonic())
        time.sleep(FRAME_SECONDS)

    def save(self, path):
        ends = [*self.times[1:], time.monotonic()]
        lengths = [
            round(1000 * min(end - start, LONGEST_STILL_SECONDS)) for start, end in zip(self.times, ends, strict=True)
        ]
        first, *rest = (Image.open(io.BytesIO(shot)) for shot in self.shots)
        first.save(
            path, save_all=True, append_images=rest, duration=lengths, lossless=True, kmax=0, quality=60, method=4
        )


def take_the_tour(page, film):
    def button(name):
        return page.get_by_role("button", name=name)

    button("Take the tour").wait_for()
    time.sleep(LOADING_SECONDS)
    film.roll(2)
    button("Take the tour").click()
    film.roll(2, until=button("Next: an approval"))
    button("Next: an approval").click()
    film.roll(2, until=button("Approve"))
    button("Approve").click()
    film.roll(2, until=button("Next: a table question"))
    button("Next: a table question").click()
    film.roll(1, until=button("Next: a chart"))
    for figure in page.get_by_test_id("stChatMessage").last.locator(".pn-traced").all()[:1]:
        figure.hover()
        film.roll(2)
    button("Next: a chart").click()
    film.roll(3, until=button("Next: a compaction"))
    assert page.get_by_test_id("stVegaLiteChart").is_visible(), "the model drew no chart"


def main(model):
    with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
        app = App("--model", model, env={"PANNIER_HOME": home})
        try:
            page = launch_browser(playwright).new_page(viewport={"width": 1240, "height": 800})
            page.goto(app.url)
            film = Film(page)
            take_the_tour(page, film)
            film.save(Path(__file__).with_name("chat.webp"))
        finally:
            app.stop()


if __name__ == "__main__":
    main(sys.argv[1])
