"""Timing inside the page, from the user's key or click to the frame that shows the result."""

from collections.abc import Callable

from playwright.sync_api import Locator, Page

_ARM = """([trigger, key, selector, text]) => {
  const times = (window.stopwatch = {});
  const matching = () => [...document.querySelectorAll(selector)].filter(one => one.textContent.includes(text));
  const before = new Map(matching().map(one => [one, one.textContent]));
  addEventListener(trigger, event => (times.start ??= event.key == key ? event.timeStamp : null), { capture: true });
  const watcher = new MutationObserver(() => {
    const last = matching().at(-1);
    if (!times.start || !last || !last.textContent.trim() || before.get(last) === last.textContent) return;
    watcher.disconnect();
    requestAnimationFrame(() => (times.end = performance.now()));
  });
  watcher.observe(document.body, { subtree: true, childList: true, characterData: true });
}"""


def _read(page: Page) -> float:
    # Seldom, because polling takes time from what is being timed.
    page.wait_for_function("stopwatch.end", polling=500, timeout=900_000)
    return float(page.evaluate("(stopwatch.end - stopwatch.start) / 1000"))


def time_key(page: Page, key: str, selector: str, text: str = "", *, typing: Callable[[], None] | None = None) -> float:
    """Returns the seconds from a key until the last element matching `selector` and `text` is new or changed."""
    page.evaluate(_ARM, ["keydown", key, selector, text])
    if typing:
        typing()
    page.keyboard.press(key)
    return _read(page)


def time_click(target: Locator, selector: str, text: str = "") -> float:
    target.hover()
    target.page.wait_for_timeout(400)
    target.page.evaluate(_ARM, ["pointerup", None, selector, text])
    target.click()
    return _read(target.page)
