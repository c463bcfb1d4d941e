"""Teaches tools by example. A small model learns far more from turns than from a list in the system message."""

import json
from collections.abc import Sequence
from typing import Any

from pannier.servers.base import Json, WireMessage
from pannier.tools.schema import NUMERIC, properties, required
from pannier.tools.tool import Tool

# The values in a lesson. Having seen them, a model writes one for a value that it was not given, and invents less.
BLANK = "?"
_BLANKS = {**dict.fromkeys(NUMERIC, 0), "array": [BLANK]}

# Between the calls, these keep a model answering in words when no tool is needed.
SMALL_TALK = [
    ("Good evening!", "Good evening! How can I help?"),
    ("What is the longest river in Africa?", "The Nile is the longest river in Africa."),
    ("Write Python code that prints 2 + 2.", "```python\nprint(2 + 2)\n```"),
    ("Write a one-line notice that our shop is closed.", "Our shop is closed today; see you tomorrow!"),
]
# This keeps the lessons out of summaries, and has the tools' names fresh in mind, so that fewer are made up.
LAST_QUESTION = "That was practice. Our chat starts now. Which tools do you have?"


def is_blank(value: object) -> bool:
    return not isinstance(value, bool) and value in (BLANK, *_BLANKS.values())


def without_blanks(value: Any) -> Any:
    """Leaves out the blank parts of a list or an object, which a tool would take for real values."""
    if isinstance(value, dict):
        return {key: without_blanks(part) for key, part in value.items() if part != BLANK}
    if isinstance(value, list) and not is_blank(value):
        return [without_blanks(part) for part in value if part != BLANK]
    return value


def course(tools: Sequence[Tool]) -> list[WireMessage]:
    """Returns the turns that open every prompt, with the small talk spread evenly among the lessons."""
    placed = [(number / len(tools), lesson(tool)) for number, tool in enumerate(tools, 1)]
    placed += [(number / (len(SMALL_TALK) + 1), _turn(*talk)) for number, talk in enumerate(SMALL_TALK, 1)]
    turns = [turn for _, turn in sorted(placed, key=lambda pair: pair[0])]
    turns.append(_turn(LAST_QUESTION, ", ".join(tool.name for tool in tools)))
    return [message for turn in turns for message in turn]


def lesson(tool: Tool) -> list[WireMessage]:
    """Returns a turn in which the user says what the tool does and the model calls it."""
    schema = tool.definition()["function"]["parameters"]
    needed = required(schema)
    # A grammar has the required values written first.
    fields = dict(sorted(properties(schema).items(), key=lambda field: field[0] not in needed))
    lines = [" ".join([tool.description or tool.name, *(f"Example: {example}" for example in tool.examples)])]
    lines += [_parameter(name, field, name in needed) for name, field in fields.items()]
    blanks = {name: _BLANKS.get(str(field.get("type")), BLANK) for name, field in fields.items()}
    call = {"name": tool.name, "arguments": blanks}
    return _turn("\n".join(lines), json.dumps([call], ensure_ascii=False))


def _parameter(name: str, schema: Json, is_required: bool) -> str:
    kind = schema.get("type", "string")
    notes = [kind] * (kind != "string") + ["optional"] * (not is_required)
    shape = {key: value for key, value in schema.items() if key not in ("type", "description", "enum")}
    told = [
        f"{name}{_bracketed(notes, ' ')}:",
        schema.get("description", ""),
        _bracketed(schema.get("enum", [])),
        json.dumps(shape, ensure_ascii=False) if shape else "",
    ]
    return " ".join(filter(None, told))


def _bracketed(words: list[object], space: str = "") -> str:
    return f"{space}({', '.join(map(str, words))})" if words else ""


def _turn(question: str, answer: str) -> list[WireMessage]:
    return [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]
