"""Scores whole chat tasks: the right calls, no others, and an answer that holds the result.

    python -m benchmarks.accuracy.tasks SUITE --model NAME                           `pannier ask`
    python -m benchmarks.accuracy.tasks SUITE --model NAME --with plain-loop         the usual loop on `ollama`
    python -m benchmarks.accuracy.tasks SUITE --model NAME --with semantic-kernel    needs semantic-kernel[ollama]
    python -m benchmarks.accuracy.tasks SUITE --model NAME --with no-tools           the "no tool" cases, tools off

SUITE is the name of a folder beside this file, such as helpdesk, or any folder with tools.py and cases.jsonl.
A case with `turns` is a whole conversation, and each turn is judged; of any other case, only the last. A turn must make
its `calls`, may call the tools in `may`, and must match each pattern in `reply` and not `never`. A wanted value that
starts with ~ need only be part of the argument. A CSV file in SUITE is attached. PANNIER_FLAGS adds options to `ask`.
The cases and their expected answers are model-labelled.
"""

import argparse
import asyncio
import collections
import itertools
import json
import os
import re
import runpy
import subprocess
import sys
import tempfile
import time
import types
from pathlib import Path
from typing import Annotated

SYSTEM = (
    "You are a helpful assistant. Be short. Call a tool when the answer needs one. "
    "If a tool finds nothing, say that clearly."
)
REPLY_TOKENS = 120
SUITES = Path(__file__).parent
PANNIER_ASK = [sys.executable, "-m", "pannier", "ask", "--json", "--temperature", "0"]
LEAK = re.compile(r'<[/|]?tool_|"arguments"\s*:|"tool"\s*:|^\W*\{"')
REFUSAL = re.compile(r"as an AI|have the ability|with the provided tools", re.I)


def load_tools(suite):
    """Returns the suite's functions without needing Pannier installed."""
    found = []
    stand_in = types.ModuleType("pannier")
    stand_in.tool = lambda function=None, **_: (found.append(function) or function) if function else stand_in.tool
    sys.modules["pannier"] = stand_in
    runpy.run_path(str(suite / "tools.py"))
    return found


def ask_pannier(suite, model, messages, flags=()):
    command = [*PANNIER_ASK, "--model", model, "--plugins", str(suite), "--system", SYSTEM, *flags]
    command += ["--max-tokens", str(REPLY_TOKENS), "--approve"]
    command += [f"--attach={table}" for table in suite.glob("*.csv")]
    command += [*os.environ.get("PANNIER_FLAGS", "").split(), *messages]
    with tempfile.TemporaryDirectory() as home:
        env = {**os.environ, "PANNIER_HOME": home, "PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, env=env, timeout=1800)
    if not done.stdout.strip():
        raise RuntimeError(done.stderr[-200:])
    turns = map(json.loads, done.stdout.strip().split("\n"))
    return [(turn["reply"], [call for call in turn["tool_calls"] if call["status"] == "ok"]) for turn in turns]


def ask_without_tools(suite, model, messages):
    return ask_pannier(suite, model, messages, ["--no-tools"])


def ask_plain_loop(suite, model, messages):
    import ollama

    tools = {function.__name__: function for function in load_tools(suite)}
    history, options = [{"role": "system", "content": SYSTEM}], {"temperature": 0, "num_predict": REPLY_TOKENS}
    turns = []
    for message in messages:
        history.append({"role": "user", "content": message})
        calls = []
        for _ in range(5):
            reply = ollama.chat(model, history, tools=list(tools.values()), options=options).message
            history.append(reply)
            if not reply.tool_calls:
                break
            for call in (call.function for call in reply.tool_calls):
                try:
                    result = tools[call.name](**call.arguments)
                    calls.append({"name": call.name, "arguments": dict(call.arguments)})
                except Exception as error:
                    result = f"Error: {error}"
                text = result if isinstance(result, str) else json.dumps(result)
                history.append({"role": "tool", "tool_name": call.name, "content": text})
        turns.append((reply.content or "", calls))
    return turns


def ask_semantic_kernel(suite, model, messages):
    from semantic_kernel import Kernel
    from semantic_kernel.connectors.ai import FunctionChoiceBehavior
    from semantic_kernel.connectors.ai.ollama import OllamaChatCompletion, OllamaChatPromptExecutionSettings
    from semantic_kernel.contents import ChatHistory
    from semantic_kernel.functions import kernel_function

    kernel, calls = Kernel(), []
    for function in load_tools(suite):
        summary, _, rest = function.__doc__.partition("\n")
        for name, meaning in re.findall(r"^\s+(\w+): (.+)$", rest, re.M):
            function.__annotations__[name] = Annotated[function.__annotations__[name], meaning]
        kernel.add_function("tools", kernel_function(function, description=summary))

    @kernel.filter("function_invocation")
    async def record(context, next):
        await next(context)
        calls.append({"name": context.function.name, "arguments": dict(context.arguments)})

    async def converse():
        service, history = OllamaChatCompletion(ai_model_id=model), ChatHistory(system_message=SYSTEM)
        turns = []
        for message in messages:
            calls.clear()
            history.add_user_message(message)
            settings = OllamaChatPromptExecutionSettings(
                options={"temperature": 0, "num_predict": REPLY_TOKENS},
                function_choice_behavior=FunctionChoiceBehavior.Auto(),
            )
            reply = await service.get_chat_message_content(history, settings, kernel=kernel)
            history.add_message(reply)
            turns.append((reply.content or "", list(calls)))
        return turns

    return asyncio.run(converse())


def same_value(made, wanted):
    if str(wanted).startswith("~"):
        return wanted[1:] in str(made).lower()
    if isinstance(wanted, str):
        return re.sub(r" (team|service)$", "", str(made).lower()) == wanted.lower()
    return str(made).removesuffix(".0") == str(wanted)


def matches(call, wanted):
    arguments = wanted["arguments"].items()
    return call["name"] == wanted["name"] and all(same_value(call["arguments"].get(k), v) for k, v in arguments)


def fault(case, reply, calls):
    """Returns what is wrong with a turn, or None."""
    for wanted in case["calls"]:
        if not any(matches(call, wanted) for call in calls):
            return f"did not call {wanted['name']}({wanted['arguments']})"
    for call in calls:
        if not {call["name"], "*"} & set(case.get("may", ())) and not any(
            matches(call, wanted) for wanted in case["calls"]
        ):
            return f"needless call to {call['name']}({call['arguments']})"
    return fault_in_words(case, reply)


def fault_in_words(case, reply):
    if case["kind"] != "no such tool" and REFUSAL.search(reply):
        return "refused"
    if case["kind"] == "missing detail" and re.search(r"\d\d", re.split(r"e\.g|example|such as|like ", reply)[0]):
        return "invented a detail"
    if "never" in case and re.search(case["never"], reply):
        return "invented a figure"
    if LEAK.search(reply):
        return "tool markup in the answer"
    for pattern in case["reply"]:
        if not re.search(pattern, reply, re.I):
            return f"answer lacks /{pattern[:30]}/"
    return None


def read_cases(suite):
    """Yields each case's messages, and the turns at its end that are judged."""
    for line in (suite / "cases.jsonl").read_text(encoding="utf-8").splitlines():
        case = json.loads(line)
        judged = case.get("turns") or [case | {"say": case["say"][-1]}]
        yield [turn["say"] for turn in judged] if "turns" in case else case["say"], judged


def score(suite, model, ask):
    cases = [case for case in read_cases(suite) if ask is not ask_without_tools or case[1][0]["kind"] == "no tool"]
    by_kind, started = collections.defaultdict(list), time.perf_counter()
    for messages, judged in cases:
        try:
            answers, failure = ask(suite, model, messages)[len(messages) - len(judged) :], "the chat ended early"
        except Exception as error:
            answers, failure = [], str(error)[:120]
        for turn, answer in itertools.zip_longest(judged, answers):
            problem = fault(turn, *answer) if answer else f"failed: {failure}"
            by_kind[turn["kind"]].append(problem is None)
            reply, calls = answer or ("", [])
            made = [(call["name"], *call["arguments"].values()) for call in calls]
            mark = "FAIL" if problem else "ok  "
            print(f"{mark} {turn['say'][:50]!r} {problem or ''} {made} -> {reply[:140]!r}", flush=True)
    print(", ".join(f"{kind} {sum(marks)}/{len(marks)}" for kind, marks in by_kind.items()))
    passed = sum(map(sum, by_kind.values()))
    print(f"{passed}/{sum(map(len, by_kind.values()))} tasks right in {time.perf_counter() - started:.0f} s")
    return passed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--model", required=True)
    askers = {
        "pannier": ask_pannier,
        "no-tools": ask_without_tools,
        "plain-loop": ask_plain_loop,
        "semantic-kernel": ask_semantic_kernel,
    }
    parser.add_argument("--with", dest="asker", choices=askers, default="pannier")
    parser.add_argument("--at-least", type=int, default=0, help="exit 1 with fewer tasks right")
    args = parser.parse_args()
    suite = args.suite.resolve() if args.suite.is_dir() else SUITES / args.suite
    sys.exit(score(suite, args.model, askers[args.asker]) < args.at_least)
