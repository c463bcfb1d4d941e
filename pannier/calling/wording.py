"""What guided mode says to the model."""

import json

from pannier.core.messages import Call
from pannier.core.text import shorten
from pannier.servers.base import WireMessage

NO_TOOL = "(No tool is needed for this. Reply in plain words.)"
NO_LOOKUP = "(Nothing was looked up. Reply in plain words, and say so if you do not know.)"
SHORT_QUESTION = 300  # characters; a longer one is not worth reading a second time


def ask_for(names: list[str]) -> str:
    return f"(Do not answer yet. Write one short question that asks me for the {_spoken(' and '.join(names))}.)"


def denied(names: list[str]) -> str:
    return f"Nothing was done: the call to {' and '.join(dict.fromkeys(names))} was denied."


def call_for(identifiers: list[str]) -> str:
    return f"First make the call for {', '.join(identifiers)}."


def exchange(question: str, rounds: list[list[Call]]) -> list[WireMessage]:
    """Returns what follows a question. The results come as prose with the question, or a small model ignores them."""
    messages: list[WireMessage] = []
    again = f", to answer: {question}" if len(question) <= SHORT_QUESTION else "."
    for calls in rounds:
        written = json.dumps([{"name": call.name, "arguments": call.arguments} for call in calls], ensure_ascii=False)
        messages.append({"role": "assistant", "content": written})
        messages.append({"role": "user", "content": f"{_results(calls)}\n\nTell me this result in plain words{again}"})
    return messages


def digest(question: str, calls: list[Call]) -> list[WireMessage]:
    """Returns all the results at once and the question out of the way, for a model that has strayed from them."""
    request = f"Request: {question}\n" if len(question) <= SHORT_QUESTION else ""
    report = f"{request}{_results(calls)}\n\nReport the result in plain words."
    return [{"role": "assistant", "content": "Let me check."}, {"role": "user", "content": report}]


def _results(calls: list[Call]) -> str:
    return "Result:" + "".join(f"\n- {fact(call)}" for call in calls)


def fact(call: Call) -> str:
    given = ", ".join(shorten(str(value), 80) for value in call.arguments.values())
    return f"{_spoken(call.name).capitalize()}{f' ({given})' if given else ''}: {call.result}"


def _spoken(name: str) -> str:
    return name.replace("_", " ")
