"""Prints the figures of docs/performance.md. Run it on an idle machine."""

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


def print_clicks(browser: Browser, scales: list[int], rounds: int) -> None:
    floor = peer.scripted_turns(bare_chat(), browser)[2]
    print(f"A bare Streamlit chat takes {floor * 1000:.0f} ms, so a click may take {4 * floor * 1000:.0f} ms.\n")
    columns = [clicks.measure(browser, scale, rounds) for scale in scales]
    print("| |", *(f"×{scale}, first | ×{scale}, later |" for scale in scales))
    print("|---" * (2 * len(scales) + 1) + "|")
    for name in columns[0]:
        print(f"| {name} |", *(f"{seconds * 1000:,.0f} |" for column in columns for seconds in column[name]))


def print_floor(what: str, floor: float, ours: float, target: float) -> None:
    missed = ", missed" * (ours / floor > target)
    print(f"{what}: {ours:.2f} s against {floor:.2f} s, a ratio of {ours / floor:.2f} (at most {target}{missed})")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["start", "page", "first-token", "clicks", "open-webui"])
    parser.add_argument(
        "--model", help="a model of the local Ollama; first-token needs one, and open-webui can use one"
    )
    parser.add_argument("--open-webui", type=Path, metavar="COMMAND", help="its command, in a venv of its own")
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10], help="multiples of the usual size")
    parser.add_argument("--rounds", type=int, default=3, help="of clicks, after the first")
    args = parser.parse_args()
    if ("first-token" in args.parts and not args.model) or ("open-webui" in args.parts and not args.open_webui):
        parser.error("first-token needs --model, and open-webui needs --open-webui")
    scripted, real = ScriptedOllama(), url_from_host("")
    scripted.respond = clicks.short_answer
    with sync_playwright() as playwright:
        browser = launch_browser(playwright)
        if "start" in args.parts:
            print_floor("Start, beside a bare Streamlit chat", *floors.starts(browser, scripted.url), 1.5)
        if "page" in args.parts:
            for stage, seconds in floors.page_costs(browser, ScriptedOllama()).items():
                print(f"{stage}: {seconds * 1000:.0f} ms")
        if "first-token" in args.parts:
            print_floor("First token, beside raw Ollama", *floors.first_tokens(browser, real, args.model), 0.5)
        if "clicks" in args.parts:
            print_clicks(browser, args.scales, args.rounds)
        if "open-webui" in args.parts:
            command = args.open_webui
            with_a_model = peer.with_a_model(command, browser, real, args.model) if args.model else ()
            rows = peer.without_a_model(command, browser, scripted.url)
            print_peer_rows(itertools.chain(with_a_model, rows, map(peer.install_size, [command])))


if __name__ == "__main__":
    main()
