"""Scores a sample of the Berkeley Function Calling Leaderboard (v4, Apache-2.0, by the Gorilla team).

    python -m benchmarks.accuracy.bfcl --model NAME                  `pannier ask`, given each case's tools over MCP
    python -m benchmarks.accuracy.bfcl --model NAME --with native    Ollama's own tool calling, one request

The data comes from the bfcl-eval wheel. Scoring follows its checker in simplified form, so compare
these scores with each other and not with the public board. Tune on the even-numbered cases, report the odd.
"""

import argparse
import collections
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import httpx
import platformdirs

from benchmarks.accuracy.tasks import PANNIER_ASK
from pannier.servers.ollama import url_from_host

CACHE = platformdirs.user_cache_path("pannier-benchmarks")
KINDS = ("simple_python", "multiple", "parallel", "live_simple", "irrelevance")
TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}


def read(name):
    if not list(CACHE.glob("bfcl_eval-*.whl")):
        subprocess.run(["pip", "download", "-q", "--no-deps", "-d", CACHE, "bfcl-eval==2026.3.23"], check=True)
    with zipfile.ZipFile(next(CACHE.glob("bfcl_eval-*.whl"))) as wheel:
        return [json.loads(line) for line in wheel.read(f"bfcl_eval/data/{name}.json").splitlines()]


def sample(kind, count, parity):
    cases = read(f"BFCL_v4_{kind}")
    answers = [{"ground_truth": []}] * len(cases) if kind == "irrelevance" else read(f"possible_answer/BFCL_v4_{kind}")
    pairs = [pair for pair in list(zip(cases, answers, strict=False))[parity::2] if len(pair[0]["question"][0]) == 1]
    random.Random(0).shuffle(pairs)
    return pairs[:count]


def json_schema(node):
    if not isinstance(node, dict):
        return node
    return {
        key: TYPES.get(value, value) if key == "type" and isinstance(value, str) else json_schema(value)
        for key, value in node.items()
    }


def ask_native(model, tools, question):
    body = {
        "model": model,
        "stream": False,
        "messages": [{"role": "user", "content": question}],
        "options": {"temperature": 0, "num_predict": 256},
        "tools": [{"type": "function", "function": tool} for tool in tools],
    }
    url = url_from_host(os.environ.get("OLLAMA_HOST", ""))
    reply = httpx.post(f"{url}/api/chat", json=body, timeout=600, trust_env=False).raise_for_status()
    return [call["function"] for call in reply.json()["message"].get("tool_calls", [])]


def tools_of(case):
    return [json_schema(tool) | {"name": tool["name"].replace(".", "_")} for tool in case["function"]]


def serve(tools, folder, **other_servers):
    """Returns the flags with which `pannier ask` gets these tools over MCP."""
    offered, servers = folder / "offered.json", folder / "servers.json"
    offered.write_text(json.dumps([{**tool, "inputSchema": tool["parameters"]} for tool in tools]))
    server = {"command": sys.executable, "args": [str(Path(__file__).with_name("schema_server.py")), str(offered)]}
    servers.write_text(json.dumps({"mcpServers": {"s": server, **other_servers}}))
    return ["--mcp", servers, "--approve"]


def ask_pannier(model, tools, question):
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        (home / "empty").mkdir()
        command = [*PANNIER_ASK, "--model", model, "--max-tokens", "16", "--plugins", home / "empty"]
        command += [*serve(tools, home), "--", question]
        env = {**os.environ, "PANNIER_HOME": str(home / "home")}
        done = subprocess.run(command, capture_output=True, text=True, env=env, timeout=600, check=True)
    return [call for call in json.loads(done.stdout)["tool_calls"] if call["status"] == "ok"]


def equal(made, allowed):
    if isinstance(allowed, dict):
        return isinstance(made, dict) and fits(made, allowed)
    if isinstance(allowed, list):
        return isinstance(made, list) and len(made) == len(allowed) and all(map(equal, made, allowed))
    if isinstance(allowed, str) and isinstance(made, str):
        return re.sub(r"[ ,./\-_*^'\"]", "", made.lower()) == re.sub(r"[ ,./\-_*^'\"]", "", allowed.lower())
    return made == allowed


def fits(arguments, allowed):
    return arguments.keys() <= allowed.keys() and all(
        any(equal(arguments.get(key, ""), option) for option in (options if isinstance(options, list) else [options]))
        for key, options in allowed.items()
    )


def is_right(calls, truth):
    wanted = [(name.replace(".", "_"), allowed) for entry in truth for name, allowed in entry.items()]
    for call in calls:
        match = next((one for one in wanted if one[0] == call["name"] and fits(call["arguments"], one[1])), None)
        if match is None:
            return False
        wanted.remove(match)
    return not wanted


def describe(calls):
    return [(call["name"], call["arguments"]) for call in calls] if isinstance(calls, list) else calls


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", required=True)
    parser.add_argument("--with", dest="asker", choices=["pannier", "native"], default="pannier")
    parser.add_argument("--each", type=int, default=8, help="cases of each kind")
    parser.add_argument("--cases", choices=["odd", "even"], default="odd")
    parser.add_argument("--at-least", type=int, default=0, help="exit 1 with fewer cases right")
    args = parser.parse_args()
    ask = ask_native if args.asker == "native" else ask_pannier
    marks = collections.defaultdict(list)
    for kind in KINDS:
        for case, answer in sample(kind, args.each, int(args.cases == "odd")):
            try:
                calls = ask(args.model, tools_of(case), case["question"][0][0]["content"])
                right = is_right(calls, answer["ground_truth"])
            except (httpx.HTTPError, subprocess.SubprocessError) as error:
                calls, right = error, False
            marks[kind].append(right)
            print(
                "ok  " if right else "FAIL",
                case["id"],
                "" if right else f"{describe(calls)}, not {answer['ground_truth']}",
                flush=True,
            )
    total = sum(map(sum, marks.values()))
    print(f"{total}/{args.each * len(KINDS)} right:", ", ".join(f"{kind} {sum(row)}" for kind, row in marks.items()))
    sys.exit(total < args.at_least)
