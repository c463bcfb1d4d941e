"""Calls that a model writes as text, and a screen that keeps them from the user."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from pannier.core.messages import Call, CallOrigin
from pannier.tools.tool import Tool
from pannier.tools.validate import find_tool

_TAGS = ("<tool_call>", "[TOOL_CALLS]", "<|python_tag|>", "<|tool_call|>")
_NAME_KEYS = ("name", "tool", "function")
_ARGUMENT_KEYS = ("arguments", "parameters", "args")
_FIRST_KEYS = (*_NAME_KEYS, *_ARGUMENT_KEYS, "tool_calls")
# How a call can begin, without its white space.
_OPENINGS = _TAGS + tuple(
    f"{fence}{bracket}{{{key}"
    for fence in ("", "```", "```json", "```tool_call", "```tool_code")
    for bracket in ("", "[")
    for key in (*(f'"{key}"' for key in _FIRST_KEYS), '"type":"function"')
)
_SEEN = 200  # characters; far more than any opening and its indentation


def _squeezed(text: str) -> str:
    return "".join(text[:_SEEN].split())


def opens_call(text: str) -> bool:
    return _squeezed(text).startswith(_OPENINGS)


def may_open_call(text: str) -> bool:
    start = _squeezed(text)
    return any(opening.startswith(start) for opening in _OPENINGS) or opens_call(text)


def read_calls(text: str, tools: Sequence[Tool], origin: CallOrigin) -> list[Call]:
    """Returns the calls that make up a text. JSON that only has a `name`, as a person's record does, is no call."""
    if not opens_call(text):
        return []
    calls = []
    for entry in _entries(_values(text)):
        name = next((entry[key] for key in _NAME_KEYS if isinstance(entry.get(key), str)), "")
        given = next((entry[key] for key in _ARGUMENT_KEYS if key in entry), None)
        arguments = next(iter(_values(given)), None) if isinstance(given, str) else given
        is_known = find_tool(tools, name) is not None
        if name and (is_known or isinstance(arguments, dict)) and "description" not in entry:
            calls.append(Call(name=name, arguments=arguments if isinstance(arguments, dict) else {}, origin=origin))
    return calls


def _values(text: str) -> list[Any]:
    """Returns the whole JSON values in a text. A broken one is not mended: half an argument must never run."""
    values, decoder, place = [], json.JSONDecoder(strict=False), 0
    for tag in _TAGS:
        text = text.removeprefix(tag)
    while start := re.compile(r"[\[{]").search(text, place):
        try:
            value, place = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            break
        values.append(value)
    return values


def _entries(value: Any) -> list[dict[str, Any]]:
    if isinstance(value, list):
        return [entry for item in value for entry in _entries(item)]
    if not isinstance(value, dict):
        return []
    inner = value.get("tool_calls") or value.get("function")
    return _entries(inner) if isinstance(inner, list | dict) else [value]


def names_tool(text: str, tools: Sequence[Tool]) -> bool:
    """Says whether a text opens as a call to one of the tools, which is known long before it ends."""
    return opens_call(text) and any(f'"{tool.name}"' in text[:_SEEN] for tool in tools)


def is_call(text: str, tools: Sequence[Tool], cut: bool = False) -> bool:
    """Says whether a text is a call, even one too broken to read."""
    if not opens_call(text):
        return False
    is_telling = names_tool(text, tools) or any(f'"{key}"' in text for key in _ARGUMENT_KEYS)
    is_broken = not _values(text) and (cut or is_telling)
    return is_broken or text.lstrip().startswith(_TAGS) or bool(read_calls(text, tools, "recovered"))


class Screen:
    """Passes an answer on as it streams, but holds back whatever may turn out to be a call."""

    def __init__(self, write: Callable[[str], None]) -> None:
        self.held = ""
        self._write = write
        self._is_open = False

    def feed(self, text: str) -> None:
        self.held += text
        if not self._is_open and may_open_call(self.held):
            return
        self._is_open = True
        # A tag may also follow a sentence.
        start = self.held.find(_TAGS[0])
        if start < 0:
            start = self.held.rfind("<")
            start = start if start >= 0 and _TAGS[0].startswith(self.held[start:]) else len(self.held)
        self._pass(start)

    def release(self) -> None:
        self._pass(len(self.held))

    def _pass(self, length: int) -> None:
        shown, self.held = self.held[:length], self.held[length:]
        if shown:
            self._write(shown)
