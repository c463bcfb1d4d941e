"""Pannier and Open WebUI, one after the other on the same machine, server and messages."""

import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

import httpx
from playwright.sync_api import Browser

from benchmarks.speed import homes
from benchmarks.speed.apps import Kind, open_webui, pannier, started
from pannier.core import paths

MESSAGES = (
    "I am building a small customer database in SQLite. How should I start?",
    "Which indexes should I add for lookups by email?",
    "How should I store order totals?",
    "What is a safe way to import a CSV of old orders?",
    "How do I test the import?",
    "Summarise the plan as next steps for this week.",
)
REPLY_TOKENS = 120
THINK_SECONDS = 10
KEYS_PER_SECOND = 8
SCRIPTED_TURNS = 15


class Row(NamedTuple):
    what: str
    unit: str
    theirs: float
    ours: float
    target: int


def scripted_turns(kind: Kind, browser: Browser) -> tuple[float, float, float]:
    """Returns the seconds to a usable page, the idle memory, and the median seconds to the first token."""
    with started(kind, browser) as app:
        memory, waits = app.memory(), []
        for text in itertools.islice(itertools.cycle(MESSAGES), SCRIPTED_TURNS + 1):
            waits.append(app.first_token(text).seconds)
            time.sleep(0.4)
        return app.start_seconds, memory, median(waits[1:])


def without_a_model(command: Path, browser: Browser, ollama: str) -> Iterator[Row]:
    peer = open_webui(command, ollama, "native:latest", side_requests=False)
    with started(peer, browser):  # so that neither start is the first, which compiles Python's modules
        pass
    theirs = scripted_turns(peer, browser)
    ours = scripted_turns(pannier(ollama), browser)
    with tempfile.TemporaryDirectory() as home:
        chat_id = homes.add_chat(Path(home), "Long chat", 2000)
        long = scripted_turns(pannier(ollama, path=f"/?chat={chat_id}", home=Path(home)), browser)
    yield Row("First token, instant server", "ms", theirs[2] * 1000, ours[2] * 1000, 2)
    yield Row("The same, ours in a 2,000-message chat", "ms", theirs[2] * 1000, long[2] * 1000, 2)
    yield Row("Start to a usable page", "s", theirs[0], ours[0], 5)
    yield Row("Idle memory", "MiB", theirs[1], ours[1], 5)


def install_size(command: Path) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        pip = next(Path(folder).glob("*/pip*"))
        subprocess.run([pip, "install", "--quiet", "--no-compile", paths.APP], check=True, capture_output=True)
        return Row("Install, without compiled modules", "MiB", _size(command.parents[1]), _size(Path(folder)), 4)


def _size(folder: Path) -> float:
    files = (file for file in folder.rglob("*") if file.suffix != ".pyc" and file.is_file() and not file.is_symlink())
    return sum(file.stat().st_size for file in files) / 2**20


def real_turns(kind: Kind, browser: Browser, keys_per_second: float, pause: float = 0.15) -> float:
    with started(kind, browser) as app:
        waits = []
        for text in MESSAGES:
            waits.append(app.first_token(text, keys_per_second, pause).seconds)
            time.sleep(THINK_SECONDS * (text != MESSAGES[-1]))
    print("    turns:", ", ".join(f"{wait:.2f}" for wait in waits), file=sys.stderr, flush=True)
    return median(waits[1:])


def with_a_model(command: Path, browser: Browser, ollama: str, base: str) -> Iterator[Row]:
    """Open WebUI takes its sampling settings from the model, so both get a copy that has them."""
    model, parameters = "pannier-speed:latest", {"num_predict": REPLY_TOKENS, "temperature": 0}
    made = {"model": model, "from": base, "parameters": parameters, "stream": False}
    with httpx.Client(base_url=ollama, trust_env=False, timeout=120) as server:
        server.post("/api/create", json=made).raise_for_status()
        options = ["--model", model, "--temperature", "0", "--max-tokens", str(REPLY_TOKENS)]
        try:
            for what, side_requests, more, keys, target in (
                ("First token; its side requests off, our tools off; typed", False, ["--no-tools"], KEYS_PER_SECOND, 2),
                ("First token; its side requests on, our plugins on; pasted", True, [], 0, 20),
            ):
                ours = real_turns(pannier(ollama, *options, *more), browser, keys)
                theirs = real_turns(open_webui(command, ollama, model, side_requests=side_requests), browser, keys)
                yield Row(what, "s", theirs, ours, target)
        finally:
            server.request("DELETE", "/api/delete", json={"model": model})
