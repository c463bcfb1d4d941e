"""Times Enter to the answer's first word with the shop's tools: Pannier in Chromium, beside the plain loop.

    python -m benchmarks.accuracy.waits --model NAME

Each row is the median of one chat's turns, after a first turn that fills the cache. Typed is 8 keys a second.
The turns that need no tool each follow a call, and are set against raw Ollama with no tools.
"""

import argparse
import json
import time
from statistics import median

import ollama
from playwright.sync_api import sync_playwright

from benchmarks.accuracy import tasks
from benchmarks.speed import apps
from pannier.servers.ollama import url_from_host
from tests.support.app import launch_browser

SUITE = tasks.SUITES / "shop"
WARM_UP = "Hello!"
ONE_CALL = [
    "How many mugs are in stock?",
    "Do we deliver to India?",
    "What is the status of order 9014?",
    "Where does Lucy Obi live?",
    "How long is the warranty?",
]
NO_TOOL = [
    "Who composed The Magic Flute?",
    "Give me a synonym for quick.",
    "Thanks, that was useful.",
    "Why is the sky blue?",
]
REPLY_TOKENS = 24
OPTIONS = {"temperature": 0, "num_predict": REPLY_TOKENS, "num_ctx": 8192}


def loop_waits(model, questions, functions):
    """With no functions, this is raw Ollama. A turn that should have called and did not is left out."""
    history, waits = [{"role": "system", "content": tasks.SYSTEM}], []
    for question in [WARM_UP, *questions]:
        history.append({"role": "user", "content": question})
        began, first, has_called = time.perf_counter(), None, False
        for _ in range(3):
            text, calls = "", []
            room = {"num_predict": 120} if functions and not has_called else {}
            for chunk in ollama.chat(
                model, history, tools=list(functions.values()), options=OPTIONS | room, stream=True
            ):
                text, calls = text + chunk.message.content, [*calls, *(chunk.message.tool_calls or [])]
                first = first or (text.strip() and time.perf_counter() - began)
            history.append({"role": "assistant", "content": text, "tool_calls": calls})
            if not calls:
                break
            has_called, first = True, None
            for call in (one.function for one in calls):
                result = json.dumps(run(functions, call))
                history.append({"role": "tool", "tool_name": call.name, "content": result})
        if first and question != WARM_UP and has_called == bool(functions):
            waits.append(first)
    return waits


def run(functions, call):
    try:
        return functions[call.name](**call.arguments)
    except Exception as error:
        return f"Error: {error}"


def page_waits(browser, model, questions, keys_per_second, pause):
    flags = f"--model {model} --temperature 0 --max-tokens {REPLY_TOKENS} --plugins {SUITE}".split()
    with apps.started(apps.pannier(url_from_host(""), *flags, "--system", tasks.SYSTEM), browser) as app:
        return [app.first_token(text, keys_per_second, pause).seconds for text in [WARM_UP, *questions]][1:]


def show(label, waits):
    print(f"| {label} | {median(waits):.2f} s |", ", ".join(f"{wait:.2f}" for wait in waits), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", required=True)
    model = parser.parse_args().model
    with sync_playwright() as playwright:
        browser = launch_browser(playwright)
        show("One call, typed, Enter after 2 s", page_waits(browser, model, ONE_CALL, 8, 2))
        show("One call, typed, Enter after 0.15 s", page_waits(browser, model, ONE_CALL, 8, 0.15))
        mixed = page_waits(
            browser,
            model,
            [text for pair in zip(ONE_CALL, [*NO_TOOL, WARM_UP], strict=True) for text in pair][:-1],
            0,
            0,
        )
        show("One call, pasted", mixed[::2])
        show("No tool, pasted", mixed[1::2])
    show("No tool, raw Ollama", loop_waits(model, NO_TOOL, {}))
    show(
        "One call, the plain loop", loop_waits(model, ONE_CALL, {one.__name__: one for one in tasks.load_tools(SUITE)})
    )
