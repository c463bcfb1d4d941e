"""The wait for the first token of a turn with passages, typed in the page, on a LoCoMo conversation as a file.

To compare with another version, run this again with --source naming a checkout of it.
"""

import os
import statistics
from dataclasses import replace
from pathlib import Path

import click
from playwright.sync_api import sync_playwright

from benchmarks.memory.locomo import KEYS_PER_SECOND, load
from benchmarks.speed.apps import pannier, started
from tests.documents.test_page import drop
from tests.support.app import launch_browser

REPLY_TOKENS = 24


@click.command(help=__doc__)
@click.argument("data", type=Path)
@click.option("--model", required=True)
@click.option("--every", default=20, help="Ask only every Nth question.")
@click.option("--source", type=Path, default=Path(), help="The checkout to time.")
def main(data: Path, model: str, every: int, source: Path) -> None:
    lines, cases = load(data)
    options = f"--model {model} --no-tools --temperature 0 --max-tokens {REPLY_TOKENS}".split()
    kind, waits = pannier(os.environ.get("OLLAMA_HOST", "127.0.0.1:11434"), *options), []
    kind = replace(kind, env=kind.env | {"PYTHONPATH": str(source.resolve())})
    with sync_playwright() as playwright, started(kind, launch_browser(playwright)) as app:
        drop(app.page, "talk.txt", "\n\n".join(lines).encode())
        app.first_token("What is on line 1?")
        for case in cases[every // 2 :: every]:
            waits.append(app.first_token(case.question, KEYS_PER_SECOND).seconds)
            reply = app.page.locator(kind.reply).last.inner_text()
            print(f"{waits[-1]:.2f} s", case.question, repr(reply), case.is_answered_by(reply), flush=True)
    print(f"Median wait for the first token: {statistics.median(waits):.2f} s")


if __name__ == "__main__":
    main()
