"""Timing inside the page, from the user's key or click to the frame that shows the result."""

from collections.abc import Callable
from typing import NamedTuple

from playwright.sync_api import Locator, Page

# Playwright's own waits poll, up to half a second apart, which would blur the figure or take time from the page.
_WATCH = """(isThere, seconds = 300) => new Promise((resolve, reject) => {
  setTimeout(() => reject(new Error("the result never showed")), seconds * 1000);
  const watcher = new MutationObserver(() => {
    if (!isThere()) return;
    watcher.disconnect();
    requestAnimationFrame(() => resolve(performance.now()));
  });
  watcher.observe(document, { subtree: true, childList: true, characterData: true });
})"""
_ARM = """([key, selector, text, seconds]) => {
  const trigger = key ? "keydown" : "pointerup";
  let start;
  const matching = () => [...document.querySelectorAll(selector)].filter(one => one.textContent.includes(text));
  const before = new Map(matching().map(one => [one, one.textContent]));
  addEventListener(trigger, event => (start ??= event.key == key ? event.timeStamp : null), { capture: true });
  const isNew = one => one?.textContent.trim() && before.get(one) !== one.textContent;
  const isThere = () => start && isNew(matching().at(-1));
  const onTheClock = time => (performance.timeOrigin + time) / 1000;
  return { span: (WATCH)(isThere, seconds).then(end => [start, end].map(onTheClock)) };
}""".replace("WATCH", _WATCH)


class Span(NamedTuple):
    """Both ends are as `time.time()` gives them."""

    start: float
    end: float

    @property
    def seconds(self) -> float:
        return self.end - self.start


def time_load(page: Page, url: str, selector: str) -> float:
    """Opens a page, and returns the time at which it showed an element."""
    page.add_init_script(f"window.loaded = ({_WATCH})(() => document.querySelector({selector!r}))")
    page.goto(url, wait_until="commit")
    return float(page.evaluate("loaded.then(time => (performance.timeOrigin + time) / 1000)"))


def stopwatch(
    page: Page, selector: str, text: str = "", key: str | None = None, seconds: float = 15
) -> Callable[[], Span]:
    """Runs from the key, or the next click, until the last element matching `selector` and `text` is new or changed."""
    armed = page.evaluate_handle(_ARM, [key, selector, text, seconds])
    return lambda: Span(*armed.evaluate("armed => armed.span"))


def time_key(
    page: Page, key: str, selector: str, text: str = "", *, typing: Callable[[], None], seconds: float = 15
) -> Span:
    read = stopwatch(page, selector, text, key, seconds)
    typing()
    page.keyboard.press(key)
    return read()


def time_click(target: Locator, selector: str, text: str = "") -> float:
    target.hover()
    target.page.wait_for_timeout(250)  # as a hand would
    read = stopwatch(target.page, selector, text)
    target.click()
    return read().seconds
