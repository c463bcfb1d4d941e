"""How long the Tool log page takes to open in a browser, with 1,000 calls and with 100,000."""

import random
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from pannier.core.messages import Chat
from pannier.core.settings import Settings
from pannier.store import Store
from tests.support.app import App, launch_browser
from tests.support.scripted import ScriptedOllama

SIZES = (1000, 100_000)
VISITS = 9
TOOLS = ("get_current_time", "find_customer_by_email", "change_plan", "calculate", "read_file", "search_files")


def fill(home: Path, calls: int) -> None:
    """Writes a log with ten calls to a chat, one chat of which is deleted."""
    chance, store, now = random.Random(0), Store(home), time.time()
    with store.transaction() as db:
        chats = [store.chats.add(Chat(settings=Settings(), title=f"Chat {n}")).id for n in range(calls // 10)]
        store.chats.delete(chats[0])
        for n in range(calls):
            status = chance.choices(("ok", "error", "denied"), (90, 8, 2))[0]
            seconds = None if status == "denied" else chance.lognormvariate(-4, 1)
            row = n + 1, now - (calls - n) * 60, chats[n // 10], chance.choice(TOOLS), status, seconds, f'{{"n": {n}}}'
            db.execute(
                "INSERT INTO tool_calls VALUES (?, ?, ?, NULL, 'native:latest', ?, 'native', ?, ?, 400, '', ?, '')", row
            )
            db.execute("INSERT INTO tool_results VALUES (?, '', ?)", (n + 1, "word " * 80))
    store.close()


def visit(browser: Browser, url: str) -> tuple[float, float]:
    """Returns the median seconds from a click to the table, and from a click to the charts' totals."""
    tables, charts = [], []
    with browser.new_context(viewport={"width": 1400, "height": 900}) as context:
        page = context.new_page()
        page.goto(f"{url}/tools")
        for _ in range(VISITS + 1):
            page.get_by_role("switch").first.wait_for()
            for times, target, sign in (
                (tables, page.get_by_role("link", name="Tool log"), "newest first"),
                (charts, page.get_by_role("tab", name="Charts"), "Error rate"),
            ):
                started = time.perf_counter()
                target.dispatch_event("click")
                page.wait_for_function("sign => document.body.innerText.includes(sign)", arg=sign)
                times.append(time.perf_counter() - started)
            page.get_by_role("link", name="Tools").click()
    # The first visit loads the page's code, whatever the log holds.
    return statistics.median(tables[1:]), statistics.median(charts[1:])


def main() -> None:
    ollama, opened = ScriptedOllama(), []
    with sync_playwright() as playwright:
        browser = launch_browser(playwright)
        for size in SIZES:
            with tempfile.TemporaryDirectory() as home:
                fill(Path(home), size)
                app = App(env={"PANNIER_HOME": home, "OLLAMA_HOST": ollama.url})
                try:
                    table, charts = visit(browser, app.url)
                finally:
                    app.stop()
            opened.append(table)
            print(f"{size:>7,} calls: the page opens in {table * 1000:.0f} ms, the charts in {charts * 1000:.0f} ms")
    print(f"Ratio of opening times: {opened[1] / opened[0]:.2f} (target: at most 2)")


if __name__ == "__main__":
    main()
