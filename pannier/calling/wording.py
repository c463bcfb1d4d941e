"""What guided mode says to the model. A small model learns far more from turns than from a list of tools."""

import json
import re
from collections.abc import Sequence
from typing import Any

from pannier.calling.languages import ENGLISH, language_of
from pannier.core.messages import Call
from pannier.core.text import shorten
from pannier.servers.base import Json, WireMessage
from pannier.tools.schema import NUMERIC, properties, required
from pannier.tools.tool import Tool
from pannier.tools.written import python_text

# A space follows it. Many tokenizers join "[" to the letters after it, so a reply that is started with "[" alone
# could not go on with most names.
CALL_OPENING = "["
RESULT = "Result:"
# The value in a lesson. Having seen it, a model writes it for a value that it was not given, and invents less.
BLANK = "?"
SHORT_QUESTION = 300  # characters; a longer one is not worth reading a second time
WIDTH = 100  # characters of a description or a value, where it is repeated beside a result
NO_LOOKUP = "(No tool fits this. Answer from our chat if it has the answer. If not, say that you do not know.)"
IN_WORDS = "(No tool fits this. Answer in words.)"
ANSWER_NOW = "Now answer in plain words, without another tool call."
CORRECT_IT = "Write only the corrected version."
AS_JSON = 'Write the tool call as JSON: [{"name": "tool_name", "arguments": {"parameter": "value"}}]'

_NOTHING = re.compile(r"^(error|nothing|unknown|no \w)|\bnot found\b", re.I)
# Between the lessons, these keep a model answering in words when no tool is needed.
_SMALL_TALK = [
    ("Good evening!", "Good evening! How can I help?"),
    ("What is the longest river in Africa?", "The Nile."),
    ("Write Python code that prints 2 + 2.", "```python\nprint(2 + 2)\n```"),
]
# This keeps the lessons out of summaries, and has the tools' names fresh in mind.
_LAST_QUESTION = "That was practice. Which tools do you have?"


def asked(text: str) -> WireMessage:
    return {"role": "user", "content": text}


def said(text: str) -> WireMessage:
    return {"role": "assistant", "content": text}


def course(tools: Sequence[Tool], is_crowded: bool) -> list[WireMessage]:
    """Returns the turns that open every prompt."""
    if not tools:
        return []
    taught = tools[: len(_SMALL_TALK) + 1] if is_crowded else tools
    placed = [(number / len(taught), _lesson(tool)) for number, tool in enumerate(taught, 1)]
    placed += [(number / (len(_SMALL_TALK) + 1), talk) for number, talk in enumerate(_SMALL_TALK, 1)]
    turns = [turn for _, turn in sorted(placed, key=lambda pair: pair[0])]
    turns.append((_LAST_QUESTION, ", ".join(tool.name for tool in tools)))
    return [message for question, answer in turns for message in (asked(question), said(answer))]


def _lesson(tool: Tool) -> tuple[str, str]:
    blanks = [f"{name}={_blank(field)}" for name, field in _fields(tool).items()]
    return _described(tool), f"{CALL_OPENING} {tool.name}({', '.join(blanks)})]"


def _blank(field: Json) -> str:
    kind = field.get("type")
    if kind == "array":
        return f"[{_blank(_items(field))}]"
    if kind == "object" and properties(field):
        return f"{{{', '.join(f'{json.dumps(name)}: {_blank(part)}' for name, part in properties(field).items())}}}"
    return BLANK if kind in (*NUMERIC, "boolean") else json.dumps(BLANK)


def _items(field: Json) -> Json:
    return items if isinstance(items := field.get("items"), dict) else {}


def listed(tool: Tool) -> str:
    return f"{tool.name}({', '.join(_fields(tool))}): {_described(tool)}"


def _fields(tool: Tool) -> dict[str, Json]:
    needed = required(tool.told_parameters)
    return dict(sorted(properties(tool.told_parameters).items(), key=lambda field: field[0] not in needed))


def _described(tool: Tool) -> str:
    lines = [tool.description or tool.name]
    for name, field in _fields(tool).items():
        shape = {key: value for key, value in field.items() if key not in ("type", "description", "enum")}
        is_plain = not shape or (shape.keys() == {"items"} and _items(field).keys() == {"type"})
        told = [
            field.get("description", ""),
            "true or false" if field.get("type") == "boolean" else ", ".join(map(str, field.get("enum", []))),
            "" if is_plain else json.dumps(shape, ensure_ascii=False),
        ]
        if any(told):
            lines.append(" ".join(filter(None, [f"{name}:", *told])))
    return "\n".join(lines)


def calls_text(calls: Sequence[Call]) -> str:
    return f"{CALL_OPENING} {', '.join(python_text(call.name, call.arguments) for call in calls)}]"


def inline_results(calls: Sequence[Call]) -> str:
    """Returns the results as they follow their calls in the model's own message."""
    if len(calls) == 1:
        return f"\n{RESULT} {_as_prose(calls[0].result)}\n".replace(" \n", "\n")
    return "".join([f"\n{RESULT}\n", *(f"{_given(call) or call.name}: {_as_prose(call.result)}\n" for call in calls)])


def results(calls: Sequence[Call], tools: Sequence[Tool], question: str) -> str:
    """Returns the results as a message of their own, each with what it means."""
    facts = "".join(f"{_meaning(call, tools)}: {_as_prose(call.result)}\n" for call in calls)
    return f"{RESULT}\n{facts}\n{request_answer(calls, question)}"


def request_answer(calls: Sequence[Call], question: str) -> str:
    """Puts the question last: a small model answers the last thing that it read."""
    language = language_of(question)
    # With the question last and no facts to answer it, a small model makes some up.
    if language == ENGLISH and not any(map(is_finding, calls)):
        return "Tell me in one short sentence what was not found or what went wrong."
    return f"{language.request} {_again(question)}"


def _again(question: str) -> str:
    return question if len(question) <= SHORT_QUESTION else f"…{question[-SHORT_QUESTION:]}"


def is_finding(call: Call) -> bool:
    """Says whether a call brought something, as against an error or nothing."""
    return call.status == "ok" and not (len(call.result) <= WIDTH and _NOTHING.search(_as_prose(call.result)))


def _meaning(call: Call, tools: Sequence[Tool]) -> str:
    tool = next((tool for tool in tools if tool.name == call.name), None)
    if tool and tool.recipe:
        return "The query gave"
    sentence = re.split(r"\.\s|\n", tool.description)[0].rstrip(".") if tool else ""
    return f"{shorten(sentence or call.name, WIDTH)}{f' ({_given(call)})' if call.arguments else ''}"


def _given(call: Call) -> str:
    return ", ".join(shorten(str(value), WIDTH) for value in call.arguments.values())


def _as_prose(result: str) -> str:
    """JSON takes more tokens, and a small model tends to answer it in kind. Numbers keep their digits."""
    try:
        value = json.loads(result, parse_float=str, parse_int=str)
        if isinstance(value, list) and value:
            return "".join(f"\n- {_spoken(item)}" for item in value)
        return "nothing found" if value in (None, [], {}) else _spoken(value)
    except (ValueError, RecursionError):
        return result


def _spoken(value: Any, is_inner: bool = False) -> str:
    if isinstance(value, dict):
        text = ", ".join(f"{name}: {_spoken(part, is_inner=True)}" for name, part in value.items())
        return f"({text})" if is_inner else text
    if isinstance(value, list):
        return f"({'; '.join(map(_spoken, value))})" if value else "none"
    return "yes" if value is True else "no" if value is False else "none" if value is None else str(value)


def undone(calls: Sequence[Call], other_writes: Sequence[Call]) -> str:
    told = [
        f"Nothing was done by {call.name}: the call was denied."
        if call.status == "denied"
        else f"{call.name} returned false, so it may not have been done."
        for call in calls
    ]
    return " ".join([*dict.fromkeys(told), *(f"{call.name} returned: {call.result}" for call in other_writes)])


def ask_for(names: Sequence[str]) -> str:
    return (
        f"(Do not answer yet. Write one short question that asks me for the {' and '.join(names).replace('_', ' ')}.)"
    )
