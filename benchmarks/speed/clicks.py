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

from playwright.sync_api import Browser, Page

from benchmarks.speed import homes
from benchmarks.speed.apps import pannier, started
from benchmarks.speed.stopwatch import time_click, time_key

ROUNDS = 5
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
    "Share": (f"{MAIN} [role=tab]", "Backup"),
    "Chat": (f"{MESSAGE} .pn-figures", ""),
}


def _round(page: Page) -> Iterator[tuple[str, float]]:
    def click(name: str, selector: str, text: str = "") -> float:
        return time_click(page.get_by_role("button", name=name, exact=True).last, selector, text)

    yield "New chat", click("New chat", ".pn-welcome")
    yield "Open a chat", click("Long chat", f"{MESSAGE} .pn-figures")
    for name, (selector, text) in PAGES.items():
        yield f"{name} page", time_click(page.get_by_role("link", name=name).first, selector, text)
    yield "Show earlier messages", click("Show earlier messages", ".pn-bubble")
    yield "Pin", click("Pin", ".pn-footer:has(.pn-on)")
    page.get_by_role("button", name="Unpin").click()
    for name, text in (("Inspect", "Inspect"), ("Export", "Markdown")):
        yield name, click(name, DIALOG, text)
        page.keyboard.press("Escape")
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


def measure(browser: Browser, ollama: str, scale: int) -> dict[str, float]:
    """Returns median seconds. The first round is left out: it loads the page's scripts and Python's modules."""
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder) / "home"
        plugins = homes.fill(home, chats=1000 * scale, tools=10 * scale)
        chat_id = homes.add_chat(home, "Long chat", 200 * scale)
        with started(pannier(ollama, "--plugins", str(plugins), path=f"/?chat={chat_id}", home=home), browser) as app:
            app.first_token("One more question")
            for _ in range(ROUNDS + 1):
                for name, seconds in _round(app.page):
                    times[name].append(seconds)
        for number in range(3):
            commands = {
                "ask": ["--plugins", plugins, "Hi"],
                "mcp": ["--plugins", plugins],
                "export": [chat_id, "--output", Path(folder) / f"{number}.json"],
                "import": [Path(folder) / f"{number}.json"],
                "backup": [Path(folder) / f"{number}.zip"],
            }
            for name, arguments in commands.items():
                times[f"`pannier {name}`"].append(_command(home, ollama, name, *arguments))
    return {name: median(values[1:]) for name, values in times.items()}
