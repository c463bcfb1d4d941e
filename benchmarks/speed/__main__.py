"""Prints the tables of docs/performance.md. Run it on an idle machine."""

import argparse
import itertools
from collections.abc import Iterable
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from benchmarks.speed import clicks, floors, peer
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


def print_clicks(browser: Browser, ollama: str, scales: list[int], rounds: int) -> None:
    floor = peer.scripted_turns(bare_chat(), browser)[2]
    print(f"\nA bare Streamlit chat takes {floor * 1000:.0f} ms, so a click may take {4 * floor * 1000:.0f} ms.\n")
    columns = [clicks.measure(browser, ollama, scale, rounds) for scale in scales]
    print("| |", *(f"×{scale}, first | ×{scale}, later |" for scale in scales))
    print("|---" * (2 * len(scales) + 1) + "|")
    for name in columns[0]:
        print(f"| {name} |", *(f"{seconds * 1000:,.0f} ms |" for column in columns for seconds in column[name]))


def print_floor(what: str, floor: float, ours: float, target: float) -> None:
    missed = ", missed" * (ours / floor > target)
    print(f"| {what} | {floor:.2f} s | {ours:.2f} s | {ours / floor:.2f} | {target}{missed} |", flush=True)


def print_floors(browser: Browser, scripted: str, model: str | None) -> None:
    print("\n| | Floor | Pannier | Ratio | At most |\n|---|---|---|---|---|")
    print_floor("Start, against a bare Streamlit chat", *floors.starts(browser, scripted), 1.5)
    if model:
        waits = floors.first_tokens(browser, url_from_host(""), model)
        print_floor("First token, typed, against raw Ollama", *waits, 0.5)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--open-webui", type=Path, metavar="COMMAND", help="its command, in a venv of its own")
    parser.add_argument("--model", help="a model of the local Ollama, for the rows that need one")
    parser.add_argument("--no-floors", action="store_true", help="leave out the start and raw Ollama")
    parser.add_argument("--no-clicks", action="store_true", help="leave out the table of pages and commands")
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10], help="multiples of the usual size")
    parser.add_argument("--rounds", type=int, default=5, help="of clicks, after the first")
    args = parser.parse_args()
    scripted, count = ScriptedOllama(), itertools.count()
    scripted.respond = lambda _: f"Reply {next(count)} has a **few** words in it, as a short answer does."
    with sync_playwright() as playwright:
        browser = launch_browser(playwright)
        if command := args.open_webui:
            real = peer.with_a_model(command, browser, url_from_host(""), args.model) if args.model else ()
            rows = peer.without_a_model(command, browser, scripted.url)
            print_peer_rows(itertools.chain(real, rows, map(peer.install_size, [command])))
        if not args.no_floors:
            print_floors(browser, scripted.url, args.model)
        if not args.no_clicks:
            print_clicks(browser, scripted.url, args.scales, args.rounds)


if __name__ == "__main__":
    main()
