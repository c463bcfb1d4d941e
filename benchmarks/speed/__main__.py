"""Prints the tables of docs/performance.md. Run it on an idle machine."""

import argparse
import itertools
from collections.abc import Iterable
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from benchmarks.speed import clicks, peer
from benchmarks.speed.apps import bare_chat
from pannier.servers.ollama import url_from_host
from tests.support.app import launch_browser
from tests.support.scripted import ScriptedOllama


def print_peer_rows(rows: Iterable[peer.Row]) -> None:
    print("| | Open WebUI | Pannier | Ratio | Target |\n|---|---|---|---|---|")
    for row in rows:
        ratio, digits = row.theirs / row.ours, 2 if row.unit == "s" else 0
        figures = " | ".join(f"{figure:,.{digits}f} {row.unit}" for figure in (row.theirs, row.ours))
        print(f"| {row.what} | {figures} | {ratio:.1f} | {row.target}{', missed' * (ratio < row.target)} |", flush=True)


def print_clicks(browser: Browser, ollama: str) -> None:
    floor = peer.scripted_turns(bare_chat(), browser)[2]
    print(f"\nA bare Streamlit chat takes {floor * 1000:.0f} ms, so a click may take {4 * floor * 1000:.0f} ms.\n")
    usual, large = (clicks.measure(browser, ollama, scale) for scale in (1, 10))
    print("| | Usual size | Ten times it |\n|---|---|---|")
    for name in usual:
        print(f"| {name} | {usual[name] * 1000:,.0f} ms | {large[name] * 1000:,.0f} ms |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--open-webui", type=Path, metavar="COMMAND", help="its command, in a venv of its own")
    parser.add_argument("--model", help="a model of the local Ollama, for the rows that need one")
    parser.add_argument("--no-clicks", action="store_true", help="leave out the table of pages and commands")
    args = parser.parse_args()
    scripted, count = ScriptedOllama(), itertools.count()
    scripted.respond = lambda _: f"Reply {next(count)} has a **few** words in it, as a short answer does."
    with sync_playwright() as playwright:
        browser = launch_browser(playwright)
        if command := args.open_webui:
            real = peer.with_a_model(command, browser, url_from_host(""), args.model) if args.model else ()
            rows = peer.without_a_model(command, browser, scripted.url)
            print_peer_rows(itertools.chain(real, rows, map(peer.install_size, [command])))
        if not args.no_clicks:
            print_clicks(browser, scripted.url)


if __name__ == "__main__":
    main()
