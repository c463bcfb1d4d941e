"""Every page and command, at usual size and at ten times it."""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from playwright.sync_api import Browser, Locator, Page

from benchmarks.speed import homes
from benchmarks.speed.apps import pannier, started
from benchmarks.speed.stopwatch import stopwatch, time_click, time_key
from tests.support.app import send
from tests.support.scripted import Say, ScriptedOllama

MAIN = "[data-testid=stMainBlockContainer]"
MESSAGE = "[data-testid=stChatMessage]"
DIALOG = "[role=dialog]"
PANEL = "[role=tabpanel]"
# Each page's link and tabs, with something near the end of each that shows that it is there.
PAGES = {
    "Memory": (f"{MAIN} button", "Compact now"),
    "Memory › Other chats": (f"{PANEL} label", ""),
    "Memory › Compactions": (f"{MAIN} button", "Compact now"),
    "Tools": (f"{MAIN} .stHtml", "Ask first"),
    "Tools › MCP servers": (f"{PANEL} button", "Add"),
    "Tools › All tools": (f"{MAIN} .stHtml", "Ask first"),
    "Tool log": (f"{MAIN} .stHtml", "Duration"),
    "Tool log › Charts": (f"{PANEL} figure", "duration"),
    "Tool log › Calls": (f"{MAIN} .stHtml", "Duration"),
    "Prompts": (f"{MAIN} label", "Tool choice"),
    "Compare": (f"{MAIN} button", "Add a variant"),
    "Models": (f"{MAIN} button", "Manage"),
    "Data": (f"{MAIN} button", "Upload"),
    "Share": (f"{MAIN} button", "Revoke"),
    "Share › API": (f"{PANEL} button", "New key"),
    "Share › Links": (f"{MAIN} button", "Revoke"),
}
_SALES = {"name": "sales.csv", "mimeType": "text/csv", "buffer": b"town,units\nOslo,3\nRome,5\nBern,4\n"}
_numbers = itertools.count()

Times = Iterator[tuple[str, float]]


class Timing(NamedTuple):
    first: float
    later: float  # the median


def short_answer(_: object) -> str:
    return f"Reply {next(_numbers)} has a **few** words in it, as a short answer does."


def _button(page: Page, name: str) -> Locator:
    return page.get_by_role("button", name=name, exact=True).last


def _pages(page: Page) -> Times:
    for name, sign in PAGES.items():
        link, _, tab = name.partition(" › ")
        target = page.get_by_role("tab", name=tab) if tab else page.get_by_role("link", name=link).first
        yield name, time_click(target, *sign)
    yield "Publish an assistant", time_click(page.get_by_role("button", name="Publish an"), f"{DIALOG} label", "Tools")
    page.keyboard.press("Escape")
    yield "Chat", time_click(page.get_by_role("link", name="Chat").first, f"{MESSAGE} .pn-figures")


def _in_a_chat(page: Page) -> Times:
    button = partial(_button, page)

    def from_menu(name: str) -> Locator:
        page.locator(".pn-chat.pn-on [data-menu]").click()
        return page.locator(".pn-menu").get_by_role("button", name=name, exact=True)

    yield "Another version", time_click(button("Previous version"), ".pn-switcher", "1/2")
    time_click(button("Next version"), ".pn-switcher", "2/2")
    yield "Show earlier messages", time_click(button("Show earlier messages"), ".pn-bubble")
    yield "Pin a message", time_click(button("Pin"), ".pn-footer:has(.pn-on)")
    button("Unpin").click()
    yield "Inspect", time_click(button("Inspect"), DIALOG, "What came back")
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
    search.click()
    page.wait_for_timeout(500)  # the settings fold away
    yield "Search", time_key(page, "Enter", ".pn-chats", typing=lambda: search.fill("parcel 4")).seconds
    time_key(page, "Enter", ".pn-chats", typing=lambda: search.fill(""))


def _new_features(page: Page, server: ScriptedOllama) -> Times:
    """These wait for no model, but a call starts its plugin's process, and a table its database."""
    server.say(Say(calls=[("change", {"code": "A1"})]))
    send(page, "Change record A1")
    yield "Approve, until the reply", time_click(_button(page, "Approve"), f"{MESSAGE} .pn-prose", "Reply")
    server.say(Say(calls=[("query_tables", {"sql": "SELECT town, units FROM sales"})]))
    with page.expect_response("**/upload_file/**"):
        page.locator("input[type=file]").set_input_files(_SALES)  # type: ignore[arg-type]
    page.get_by_test_id("stChatInputTextArea").fill("Show the units of each town")
    chart = stopwatch(page, f"{MESSAGE} svg", "Oslo")
    yield "Send a table", time_click(_button(page, "Send message"), ".pn-question", "sales.csv")
    yield "The same, until its query is charted", chart().seconds


def _round(page: Page, server: ScriptedOllama) -> Times:
    yield from _pages(page)
    yield from _in_a_chat(page)
    yield "New chat", time_click(_button(page, "New chat"), ".pn-welcome")
    yield from _new_features(page, server)
    yield "Open a chat", time_click(_button(page, "Long chat"), ".pn-switcher", "2/2")


def _command(home: Path, ollama: str, *arguments: object) -> float:
    env, began = os.environ | {"PANNIER_HOME": str(home), "OLLAMA_HOST": ollama}, time.perf_counter()
    command = [sys.executable, "-m", "pannier", *map(str, arguments)]
    subprocess.run(command, env=env, check=True, capture_output=True, stdin=subprocess.DEVNULL)
    return time.perf_counter() - began


def measure(browser: Browser, scale: int, rounds: int) -> dict[str, Timing]:
    """The first round stands alone, as it loads the page's scripts and Python's modules."""
    times, server = defaultdict(list), ScriptedOllama()
    server.respond = short_answer
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder) / "home"
        plugins = homes.fill(home, chats=1000 * scale, tools=10 * scale)
        chat_id = homes.add_chat(home, "Long chat", 200 * scale)
        _command(home, server.url, "mcp", "--plugins", plugins)  # after long use, the plugins' tools are known
        options = "--share", "--host", "127.0.0.1", "--tool-mode", "native", "--plugins", str(plugins)
        with started(pannier(server.url, *options, path="", home=home), browser) as app:
            times["Open a chat"].append(time_click(_button(app.page, "Long chat"), f"{MESSAGE} .pn-figures"))
            app.first_token("One more question")
            time_click(_button(app.page, "Retry"), ".pn-switcher", "2/2")
            for _ in range(rounds + 1):
                for name, seconds in _round(app.page, server):
                    times[name].append(seconds)
        for number in range(2):
            commands = {
                "ask": ["--plugins", plugins, "Hi"],
                "mcp": ["--plugins", plugins],
                "export": [chat_id, "--output", Path(folder) / f"{number}.json"],
                "import": [Path(folder) / f"{number}.json"],
                "backup": [Path(folder) / f"{number}.zip"],
            }
            for name, arguments in commands.items():
                times[f"`pannier {name}`"].append(_command(home, server.url, name, *arguments))
    return {name: Timing(values[0], median(values[1:])) for name, values in times.items()}
