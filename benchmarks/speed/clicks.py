"""Every page and command, at usual size and at ten times it."""

import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from playwright.sync_api import Browser, Locator, Page

from benchmarks.speed import homes
from benchmarks.speed.apps import pannier, started
from benchmarks.speed.stopwatch import time_click, time_key

MAIN = "[data-testid=stMainBlockContainer]"
MESSAGE = "[data-testid=stChatMessage]"
DIALOG = "[role=dialog]"
# Each page's link, and something near its end that shows that it is there.
PAGES = {
    "Memory": (f"{MAIN} [role=tab]", "Compactions"),
    "Tools": (f"{MAIN} .stHtml", "Ask first"),
    "Tool log": (f"{MAIN} p", "newest first"),
    "Prompts": (f"{MAIN} label", "System prompt"),
    "Compare": (f"{MAIN} button", "Temperature sweep"),
    "Models": (f"{MAIN} button", "Manage"),
    "Data": (f"{MAIN} [role=tab]", "Backup"),
    "Share": (f"{MAIN} .pn-code", "pannier --share"),
    "Chat": (f"{MESSAGE} .pn-figures", ""),
}


class Timing(NamedTuple):
    first: float
    later: float  # the median


def _round(page: Page) -> Iterator[tuple[str, float]]:
    def button(name: str) -> Locator:
        return page.get_by_role("button", name=name, exact=True).last

    def from_menu(name: str) -> Locator:
        page.locator(".pn-chat.pn-on [data-menu]").click()
        return page.locator(".pn-menu").get_by_role("button", name=name, exact=True)

    yield "New chat", time_click(button("New chat"), ".pn-welcome")
    yield "Open a chat", time_click(button("Long chat"), f"{MESSAGE} .pn-figures")
    for name, (selector, text) in PAGES.items():
        yield f"{name} page", time_click(page.get_by_role("link", name=name).first, selector, text)
    yield "Another version", time_click(button("Previous version"), ".pn-switcher", "1/2")
    time_click(button("Next version"), ".pn-switcher", "2/2")
    yield "Show earlier messages", time_click(button("Show earlier messages"), ".pn-bubble")
    yield "Pin a message", time_click(button("Pin"), ".pn-footer:has(.pn-on)")
    button("Unpin").click()
    yield "Inspect", time_click(button("Inspect"), DIALOG, "Inspect")
    page.keyboard.press("Escape")
    yield "Export", time_click(from_menu("Export"), DIALOG, "Markdown")
    page.keyboard.press("Escape")
    yield "Pin a chat", time_click(from_menu("Pin to the top"), ".pn-chats h2", "Pinned")
    time_click(from_menu("Unpin"), ".pn-chats h2")
    yield "A folder", time_click(button("Folder 1"), ".pn-chip.pn-on")
    time_click(button("All"), ".pn-chip.pn-on")
    yield "More settings", time_click(page.get_by_text("More settings"), "button", "Save as a preset")
    page.get_by_text("More settings").click()
    search = page.get_by_placeholder("Search chats")
    search.fill("parcel 4")
    yield "Search", time_key(page, "Enter", ".pn-chats")
    search.fill("")
    search.press("Enter")


def _command(home: Path, ollama: str, *arguments: object) -> float:
    env, began = os.environ | {"PANNIER_HOME": str(home), "OLLAMA_HOST": ollama}, time.perf_counter()
    command = [sys.executable, "-m", "pannier", *map(str, arguments)]
    subprocess.run(command, env=env, check=True, capture_output=True, stdin=subprocess.DEVNULL)
    return time.perf_counter() - began


def measure(browser: Browser, ollama: str, scale: int, rounds: int) -> dict[str, Timing]:
    """The first round stands alone, as it loads the page's scripts and Python's modules."""
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder) / "home"
        plugins = homes.fill(home, chats=1000 * scale, tools=10 * scale)
        chat_id = homes.add_chat(home, "Long chat", 200 * scale)
        with started(pannier(ollama, "--plugins", str(plugins), path=f"/?chat={chat_id}", home=home), browser) as app:
            app.first_token("One more question")
            time_click(app.page.get_by_role("button", name="Retry", exact=True).last, ".pn-switcher", "2/2")
            for _ in range(rounds + 1):
                for name, seconds in _round(app.page):
                    times[name].append(seconds)
        for number in range(min(rounds, 2) + 1):
            commands = {
                "ask": ["--plugins", plugins, "Hi"],
                "mcp": ["--plugins", plugins],
                "export": [chat_id, "--output", Path(folder) / f"{number}.json"],
                "import": [Path(folder) / f"{number}.json"],
                "backup": [Path(folder) / f"{number}.zip"],
            }
            for name, arguments in commands.items():
                times[f"`pannier {name}`"].append(_command(home, ollama, name, *arguments))
    return {name: Timing(values[0], median(values[1:])) for name, values in times.items()}
