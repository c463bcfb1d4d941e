"""Scores whole chat tasks: the right calls, no others, and an answer that holds the result.

    python -m benchmarks.accuracy.tasks SUITE --model NAME                           `pannier ask`
    python -m benchmarks.accuracy.tasks SUITE --model NAME --with plain-loop         the usual loop on `ollama`
    python -m benchmarks.accuracy.tasks SUITE --model NAME --with semantic-kernel    needs semantic-kernel[ollama]
    python -m benchmarks.accuracy.tasks SUITE --model NAME --with no-tools           the "no tool" cases, tools off

SUITE is the name of a folder beside this file, such as helpdesk, or any folder with tools.py and cases.jsonl.
Only a case's last turn is judged. The cases and their expected answers are model-labelled.
"""

import argparse
import asyncio
import collections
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
LEAK = re.compile(r'</?tool_|"arguments"\s*:|"tool"\s*:')
REFUSAL = re.compile(r"as an AI|have the ability|with the provided tools", re.I)


def load_tools(suite):
    """Returns the suite's functions without needing Pannier installed."""
    found = []
    stand_in = types.ModuleType("pannier")
    stand_in.tool = lambda function: found.append(function) or function
    sys.modules["pannier"] = stand_in
    runpy.run_path(str(suite / "tools.py"))
    return found


def ask_pannier(suite, model, messages, flags=()):
    command = [*PANNIER_ASK, "--model", model, "--plugins", str(suite), "--system", SYSTEM, *flags]
    command += ["--max-tokens", str(REPLY_TOKENS), *messages]
    with tempfile.TemporaryDirectory() as home:
        env = {**os.environ, "PANNIER_HOME": home, "PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run(command, capture_output=True, text=True, env=env, timeout=600)
    if done.returncode:
        raise RuntimeError(done.stderr[-200:])
    turn = json.loads(done.stdout.strip().split("\n")[-1])
    return turn["reply"], [call for call in turn["tool_calls"] if call["status"] == "ok"]


def ask_without_tools(suite, model, messages):
    return ask_pannier(suite, model, messages, ["--no-tools"])


def ask_plain_loop(suite, model, messages):
    import ollama

    tools = {function.__name__: function for function in load_tools(suite)}
    history, options = [{"role": "system", "content": SYSTEM}], {"temperature": 0, "num_predict": REPLY_TOKENS}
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
                history.append({"role": "tool", "tool_name": call.name, "content": result})
    return reply.content or "", calls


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
        for message in messages:
            calls.clear()
            history.add_user_message(message)
            settings = OllamaChatPromptExecutionSettings(
                options={"temperature": 0, "num_predict": REPLY_TOKENS},
                function_choice_behavior=FunctionChoiceBehavior.Auto(),
            )
            reply = await service.get_chat_message_content(history, settings, kernel=kernel)
            history.add_message(reply)
        return reply.content or ""

    return asyncio.run(converse()), calls


def same_value(made, wanted):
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
        if not any(matches(call, wanted) for wanted in case["calls"]):
            return f"needless call to {call['name']}({call['arguments']})"
    if REFUSAL.search(reply):
        return "refused"
    if case["kind"] == "missing detail" and re.search(r"\d\d", re.split(r"e\.g|example|such as|like ", reply)[0]):
        return "invented a detail"
    if LEAK.search(reply):
        return "tool markup in the answer"
    for pattern in case["reply"]:
        if not re.search(pattern, reply, re.I):
            return f"answer lacks /{pattern[:30]}/"
    return None


def score(suite, model, ask):
    cases = [json.loads(line) for line in (suite / "cases.jsonl").read_text(encoding="utf-8").splitlines()]
    if ask is ask_without_tools:
        cases = [case for case in cases if case["kind"] == "no tool"]
    by_kind, started = collections.defaultdict(list), time.perf_counter()
    for case in cases:
        try:
            reply, calls = ask(suite, model, case["say"])
            problem = fault(case, reply, calls)
        except Exception as error:
            reply, problem = "", f"failed: {str(error)[:120]}"
        by_kind[case["kind"]].append(problem is None)
        print(f"{'FAIL' if problem else 'ok  '} {case['say'][-1][:50]!r} {problem or ''} -> {reply[:90]!r}", flush=True)
    print(", ".join(f"{kind} {sum(marks)}/{len(marks)}" for kind, marks in by_kind.items()))
    passed = sum(map(sum, by_kind.values()))
    print(f"{passed}/{len(cases)} tasks right in {time.perf_counter() - started:.0f} s")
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
