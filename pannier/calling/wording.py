"""What guided mode says to the model."""

import json
from typing import Any

from pannier.messages import Call
from pannier.servers.base import WireMessage
from pannier.text import shorten
from pannier.tools.tool import Tool, ToolError

RULES = """To use tools, reply in this format and with no other text:
[{"name": "tool_name", "arguments": {"parameter": "value"}}]
If a required parameter was not given, ask for it. If no tool is needed, answer the question yourself."""
NO_TOOL = "(No tool is needed for this. Reply in plain words.)"
NO_LOOKUP = "(Nothing was looked up. Reply in plain words, and say so if you do not know.)"
SHORT_QUESTION = 300  # characters; a longer one is not worth reading a second time


async def _never(_: dict[str, Any]) -> str:
    raise ToolError("This tool is only an example.")


# It is listed so that the examples call a tool from the list. No grammar allows it.
EXAMPLE_TOOL = Tool(
    "boat_owner",
    "Tells who owns a boat.",
    {"properties": {"boat": {"type": "string", "description": "The boat's name."}}},
    _never,
)


def briefing(tools: str) -> str:
    return f"You have access to the following tools:\n<tools>{tools}</tools>\n\n{RULES}"


def shortlist(tools: str) -> str:
    return f"These tools may help:\n{tools}"


def ask_for(names: list[str]) -> str:
    return f"(I have not given you the {' and '.join(map(_spoken, names))} yet. Ask me for it in one short question.)"


def denied(names: list[str]) -> str:
    return f"Nothing was done: the call to {' and '.join(dict.fromkeys(names))} was denied."


def call_for(identifiers: list[str]) -> str:
    return f"First make the call for {', '.join(identifiers)}."


def exchange(question: str, rounds: list[list[Call]]) -> list[WireMessage]:
    """Returns what follows a question. The results come as prose with the question, or a small model ignores them."""
    messages: list[WireMessage] = []
    again = f": {question}" if len(question) <= SHORT_QUESTION else "."
    for calls in rounds:
        written = json.dumps([{"name": call.name, "arguments": call.arguments} for call in calls], ensure_ascii=False)
        facts = "\n".join(map(_fact, calls))
        messages.append({"role": "assistant", "content": written})
        messages.append({"role": "user", "content": f"Facts:\n{facts}\n\nBased on these facts, answer briefly{again}"})
    return messages


def digest(question: str, calls: list[Call]) -> list[WireMessage]:
    """Returns all the results at once, with words in place of the calls, for a model that keeps copying those."""
    _, facts = exchange(question, [calls])
    return [{"role": "assistant", "content": "Let me check."}, facts]


def _fact(call: Call) -> str:
    given = ", ".join(shorten(str(value), 80) for value in call.arguments.values())
    return f"- {_spoken(call.name).capitalize()}{f' ({given})' if given else ''}: {call.result}"


def _spoken(name: str) -> str:
    return name.replace("_", " ")


def _example(question: str, answer: str, boat: str = "", result: str = "") -> list[WireMessage]:
    rounds = [[Call(name=EXAMPLE_TOOL.name, arguments={"boat": boat}, result=result)]] if boat else []
    return [
        {"role": "user", "content": question},
        *exchange(question, rounds),
        {"role": "assistant", "content": answer},
    ]


# Turns teach a small model far better than the same text in the system message.
EXAMPLES = [
    *_example(
        "Who owns the Seagull?", "Ana Ruiz owns the Seagull, which is at berth 9.", "Seagull", "Ana Ruiz, berth 9"
    ),
    *_example("Thanks, and good evening!", "Good evening! How can I help?"),
    *_example("Write one line about a boat.", "A white sail leans into the wind."),
    *_example("Is the Marlin taken?", "The Marlin was not found.", "Marlin", "Boat not found."),
    *_example("What is the longest river in Africa?", "The Nile is the longest river in Africa."),
    *_example("Write Python code that prints 2 + 2.", "```python\nprint(2 + 2)\n```"),
    # Without this, they would turn up in summaries of the chat.
    *_example("That was only practice, so forget it. Our chat starts now, with the tools listed above.", "Understood."),
]
