"""Measures `pannier serve` through the `openai` package.

python -m benchmarks.api                      what it adds to the first token, and 20 clients at once
python -m benchmarks.api SUITE --model NAME   the usual tool loop on a suite of benchmarks/accuracy
"""

import argparse
import json
import os
import runpy
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

import httpx
from openai import OpenAI

from benchmarks.accuracy import tasks
from pannier.tools.declare import MARK
from pannier.tools.function import function_tool
from tests.support.app import free_port, until
from tests.support.scripted import Say, ScriptedOllama

REQUESTS, CLIENTS, TURNS = 100, 20, 10


@contextmanager
def served(**variables):
    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    port = free_port()
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {"PANNIER_HOME": home, "PANNIER_API_KEY": "benchmark-key"} | variables
        command = [sys.executable, "-m", "pannier", "serve", "--port", str(port)]
        process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
        try:
            until(is_up, 120)
            yield OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key="benchmark-key")
        finally:
            process.terminate()
            process.wait()


def first_token(http, url, model):
    """Returns the median wait for the first line of a streamed answer, in milliseconds."""
    waits = []
    for number in range(REQUESTS):
        body = {"model": model, "stream": True, "messages": [{"role": "user", "content": f"Hello {number}"}]}
        began = time.perf_counter()
        with http.stream("POST", url, json=body) as response:
            times = [time.perf_counter() for _ in response.raise_for_status().iter_lines()]
        waits.append(times[0] - began)
    return median(waits) * 1000


def converse(client, name):
    """Returns how many replies were not the echo of this client's own messages, in order."""
    messages, wrong = [], 0
    for turn in range(TURNS):
        messages.append({"role": "user", "content": f"client{name}turn{turn}"})
        chunks = client.chat.completions.create(model="native", messages=messages, stream=True)
        text = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
        wrong += text != " ".join(message["content"] for message in messages[::2])
        messages.append({"role": "assistant", "content": text})
    return wrong


def measure_scripted():
    ollama = ScriptedOllama()
    # A model pauses between tokens. Without that, the later ones would compete with the first for the processor.
    ollama.respond = lambda body: Say(
        " ".join(one["content"] for one in body["messages"] if one["role"] == "user"), delay=0.005
    )
    with served(OLLAMA_HOST=ollama.url) as client:
        http = httpx.Client(headers={"Authorization": f"Bearer {client.api_key}"}, trust_env=False, timeout=60)
        direct = first_token(http, f"{ollama.url}/api/chat", "native:latest")
        through = first_token(http, f"{client.base_url}chat/completions", "native")
        print(f"First token: {direct:.1f} ms direct, {through:.1f} ms through Pannier, {through - direct:.1f} ms added")
        with ThreadPoolExecutor(CLIENTS) as pool:
            wrong = sum(pool.map(partial(converse, client), range(CLIENTS)))
        print(f"{CLIENTS} clients at once, {CLIENTS * TURNS} replies: {wrong} lost or crossed")
    return wrong


def ask_plain_loop(client, suite, model, texts):
    functions = {name: one for name, one in runpy.run_path(str(suite / "tools.py")).items() if hasattr(one, MARK)}
    tools = [function_tool(function).definition() for function in functions.values()]
    options = {"model": model, "tools": tools, "temperature": 0, "max_tokens": tasks.REPLY_TOKENS}
    messages, turns = [{"role": "system", "content": tasks.SYSTEM}], []
    for text in texts:
        messages.append({"role": "user", "content": text})
        calls = []
        for _ in range(5):
            reply = client.chat.completions.create(messages=messages, **options).choices[0].message
            messages.append(reply)
            if not reply.tool_calls:
                break
            for call in reply.tool_calls:
                arguments = json.loads(call.function.arguments)
                try:
                    result = functions[call.function.name](**arguments)
                    calls.append({"name": call.function.name, "arguments": arguments})
                except Exception as error:
                    result = f"Error: {error}"
                content = result if isinstance(result, str) else json.dumps(result)
                messages.append({"role": "tool", "tool_call_id": call.id, "content": content})
        turns.append((reply.content or "", calls))
    return turns


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", type=Path, nargs="?")
    parser.add_argument("--model")
    args = parser.parse_args()
    if not args.suite:
        sys.exit(bool(measure_scripted()))
    with served() as client:
        tasks.score(args.suite.resolve(), args.model, partial(ask_plain_loop, client))
