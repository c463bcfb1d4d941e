"""Reads the tool calls that a model writes as text, in the forms that the common families are trained on."""

import ast
import json
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pannier.core.messages import Call, CallOrigin
from pannier.tools.schema import properties
from pannier.tools.tool import Tool
from pannier.tools.validate import find_tool

TAGS = (
    "<tool_call>",
    "<|tool_call|>",
    "<|tool_call_start|>",
    "[TOOL_CALLS]",
    "<|python_tag|>",
    "<function=",
    "<invoke",
)
NAME_KEYS = ("name", "tool", "function")
ARGUMENT_KEYS = ("arguments", "parameters", "args")

_DECODER = json.JSONDecoder(strict=False)
_CONSTANTS = {"true": True, "false": False, "null": None, "none": None}
_NAME = r"[^\W\d][\w.-]*"
_PYTHON_CALL = re.compile(rf"[\s\[,;]*({_NAME})\(")
_PYTHON_PART = re.compile(r"""\"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[()\[\]{},"']""", re.S)
_KEYWORD = re.compile(rf"\s*({_NAME})\s*[=:](?!=)")
_WRAPPING = re.compile(r"(?:\s|```\w*+|<[^<>]*>|\[TOOL_CALLS\]|print\()*")
_TAGGED_NAME = re.compile(rf'(?:<function=|<invoke name="|<tool_call>\s*|\[TOOL_CALLS\])({_NAME})(?![\w.(-])')
_XML_ARGUMENT = re.compile(
    rf'(?:<parameter=|<parameter name="|<arg_key>)({_NAME})(?:"?>|</arg_key>\s*<arg_value>)'
    r"\n?(.*?)\n?</(?:parameter|arg_value)>",
    re.S,
)


class Written(NamedTuple):
    name: str
    arguments: dict[str, Any]  # one that is no plain value, such as the `?` in `f(a=?)`, is Ellipsis
    end: int = 0  # in the text, if that is known


def python_text(name: str, arguments: dict[str, Any]) -> str:
    values = (f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in arguments.items())
    return f"{name}({', '.join(values)})"


def read_calls(text: str, tools: Sequence[Tool], origin: CallOrigin) -> list[Call]:
    """Returns the calls that a text opens with. Without a tag, only a tool's own name makes one a call."""
    found = [one for one in read_written(text, tools) if Ellipsis not in one.arguments.values()]
    if not (text.lstrip().startswith(TAGS) or any(find_tool(tools, one.name) for one in found)):
        return []
    return [Call(name=one.name, arguments=one.arguments, origin=origin) for one in found]


def read_written(text: str, tools: Sequence[Tool] = ()) -> list[Written]:
    """Returns the finished calls. A broken one is not mended: half an argument must never run."""
    return list(_tagged_calls(text)) or list(_python_calls(text, tools)) or list(_json_calls(_json_values(text)))


def _tagged_calls(text: str) -> Iterator[Written]:
    """Reads calls whose name follows a tag, with arguments as XML or as a JSON object."""
    parts = _TAGGED_NAME.split(text)
    for name, body in zip(parts[1::2], parts[2::2], strict=True):
        if body.lstrip('">\n ').removeprefix("[ARGS]").startswith("{"):
            yield from (Written(name, value) for value in _json_values(body[body.index("{") :])[:1])
        elif re.search(r"</(function|invoke|tool_call)>", body):
            yield Written(name, dict(_XML_ARGUMENT.findall(body)))


def _python_calls(text: str, tools: Sequence[Tool]) -> Iterator[Written]:
    place = wrapping.end() if (wrapping := _WRAPPING.match(text)) else 0
    while (opening := _PYTHON_CALL.match(text, place)) and (bounds := _argument_bounds(text, opening.end())):
        tool = find_tool(tools, opening[1])
        names = list(properties(tool.parameters)) if tool else []
        spans = {}
        for number, (start, end) in enumerate(bounds):
            if keyword := _KEYWORD.match(text, start, end):
                spans[keyword[1]] = keyword.end(), end
            elif text[start:end].strip():
                spans[names[number] if number < len(names) else f"argument {number + 1}"] = start, end
        place = bounds[-1][1] + 1
        yield Written(opening[1], {name: _literal(text[slice(*span)]) for name, span in spans.items()}, place)


def _argument_bounds(text: str, start: int) -> list[tuple[int, int]]:
    """Returns where each argument stands, or nothing if the call's bracket is never closed."""
    bounds, depth = [], 0
    for part in _PYTHON_PART.finditer(text, start):
        if part[0] in ('"', "'"):
            break
        if part[0] in (",", ")") and not depth:
            bounds.append((start, part.start()))
            start = part.end()
            if part[0] == ")":
                return bounds
        depth += (part[0] in ("(", "[", "{")) - (part[0] in (")", "]", "}"))
    return []


class _JsonNames(ast.NodeTransformer):
    """Models mix JSON's true, false and null into Python."""

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(_CONSTANTS[node.id.lower()]) if node.id.lower() in _CONSTANTS else node


def _literal(text: str) -> Any:
    """Nothing is evaluated. Tuples become lists, and whatever JSON cannot hold is no value."""
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError):
        pass
    try:
        with warnings.catch_warnings(action="ignore"):  # of escapes that Python does not know, as in "\d"
            tree = ast.parse(text.strip(), mode="eval")
        return json.loads(json.dumps(ast.literal_eval(_JsonNames().visit(tree))))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return ...


def _json_values(text: str) -> list[Any]:
    values, place = [], wrapping.end() if (wrapping := _WRAPPING.match(text)) else 0
    while start := re.compile(r"[\[{]").search(text, place):
        try:
            value, place = _DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            break
        values.append(value)
    return values


def _json_calls(value: Any) -> Iterator[Written]:
    if isinstance(value, list):
        for item in value:
            yield from _json_calls(item)
    elif isinstance(value, dict) and isinstance(inner := value.get("tool_calls") or value.get("function"), list | dict):
        yield from _json_calls(inner)
    elif isinstance(value, dict) and "description" not in value:  # with one, it defines a tool
        name = next((value[key] for key in NAME_KEYS if isinstance(value.get(key), str)), "")
        given: Any = next((value[key] for key in ARGUMENT_KEYS if key in value), {} if len(value) == 1 else None)
        arguments = next(iter(_json_values(given)), None) if isinstance(given, str) else given
        if name and isinstance(arguments, dict):
            yield Written(name, arguments)


def is_call(text: str) -> bool:
    """Says whether a text is nothing but a call, to whatever tool."""
    return text.lstrip().startswith(TAGS) or (text.lstrip().startswith(("[", "{", "```")) and bool(read_written(text)))
