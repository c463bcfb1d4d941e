"""Pannier beside the least that can do the job: a bare Streamlit chat, and Ollama with no app at all."""

import sys
import time
from statistics import median
from typing import Any

import ollama
from playwright.sync_api import Browser

from benchmarks.speed import peer
from benchmarks.speed.apps import Kind, bare_chat, pannier, started
from tests.support.app import until
from tests.support.scripted import Say, ScriptedOllama, render

STARTS = 5
SYSTEM = "You are a helpful assistant. Be clear and brief."
CONTEXT = 8192
REPLY_TOKENS = 40


def starts(browser: Browser, server: str) -> tuple[float, float]:
    """The two take turns. The first pair is left out, as it compiles Python's modules."""

    def start(kind: Kind) -> float:
        with started(kind, browser, settle=0) as app:
            return app.start_seconds

    bare, ours = zip(*[(start(bare_chat()), start(pannier(server))) for _ in range(STARTS + 1)][1:], strict=True)
    return median(bare), median(ours)


def page_costs(browser: Browser, server: ScriptedOllama) -> dict[str, float]:
    """Returns the median seconds that Pannier itself adds at each stage, with a server that takes none."""
    drafts: list[tuple[float, str]] = []
    asked: list[float] = []
    answered: list[float] = []

    def note_draft(body: dict[str, Any]) -> str:
        drafts.append((time.time(), body["messages"][-1]["content"]))
        return str(render(body))

    def answer(_: object) -> Say:
        asked.append(time.time())
        time.sleep(0.2)  # lets the page draw the question first, as any model does
        answered.append(time.time())
        return Say("A short answer.", delay=0.1)

    server.render, server.respond = note_draft, answer
    rows = []
    with started(pannier(server.url, "--tool-mode", "native"), browser) as app:
        app.page.evaluate("addEventListener('input', () => (window.typed = Date.now() / 1000), true)")
        for text in peer.MESSAGES * 2:
            wait = app.first_token(text, keys_per_second=50, pause=0)
            app.page.keyboard.insert_text(draft := f"Draft {len(rows)}.")
            arrived = until(lambda: next((at for at, read in drafts if draft in read), None))
            rows.append((arrived - app.page.evaluate("typed"), asked[-1] - wait.start, wait.end - answered[-1]))
            app.page.fill(app.kind.box, "")
    names = "A key, until the server has the draft", "Enter, until it has the request", "Its first token, until shown"
    return dict(zip(names, map(median, zip(*rows[1:], strict=True)), strict=True))


def first_tokens(browser: Browser, server: str, model: str) -> tuple[float, float]:
    """Pannier has its shipped tools on, and gets Enter straight after the last key. Raw Ollama gets no tools."""
    options = f"--model {model} --temperature 0 --max-tokens {REPLY_TOKENS} --context {CONTEXT}".split()
    ours = peer.real_turns(pannier(server, *options, "--system", SYSTEM), browser, peer.KEYS_PER_SECOND, pause=0)
    return _raw_turns(server, model), ours


def _raw_turns(server: str, model: str) -> float:
    client, waits = ollama.Client(server, trust_env=False), []
    messages = [{"role": "system", "content": SYSTEM}]
    options = {"temperature": 0, "num_predict": REPLY_TOKENS, "num_ctx": CONTEXT}
    for text in peer.MESSAGES:
        messages.append({"role": "user", "content": text})
        began = time.perf_counter()
        stream = client.chat(model, messages, stream=True, options=options)
        first = next(stream)
        waits.append(time.perf_counter() - began)
        reply = "".join(chunk.message.content or "" for chunk in [first, *stream])
        messages.append({"role": "assistant", "content": reply})
    print("    raw turns:", ", ".join(f"{wait:.2f}" for wait in waits), file=sys.stderr, flush=True)
    return median(waits[1:])
