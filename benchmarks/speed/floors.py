"""Pannier beside the least that can do the job: a bare Streamlit chat, and Ollama with no app at all."""

import sys
import time
from statistics import median

import ollama
from playwright.sync_api import Browser

from benchmarks.speed import peer
from benchmarks.speed.apps import Kind, bare_chat, pannier, started

STARTS = 3
SYSTEM = "You are a helpful assistant. Be clear and brief."
CONTEXT = 8192
REPLY_TOKENS = 40


def starts(browser: Browser, server: str) -> tuple[float, float]:
    """The two take turns. The first pair is left out, as it compiles Python's modules."""

    def start(kind: Kind) -> float:
        with started(kind, browser) as app:
            return app.start_seconds

    bare, ours = zip(*[(start(bare_chat()), start(pannier(server))) for _ in range(STARTS + 1)][1:], strict=True)
    return median(bare), median(ours)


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
