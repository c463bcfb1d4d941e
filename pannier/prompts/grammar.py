"""A JSON schema as a server's grammar can take it. What is left out here is still validated afterwards."""

import re
from collections.abc import Sequence
from typing import Any

from pannier.tools.tool import Tool

MAX_CALLS = 8
MAX_REPEATS = 1000  # the grammar spells a count out, and refuses a large one
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems")
_SHAPES = {"type", "enum", "const", "$ref", "anyOf", "oneOf", "allOf", "properties", "items", "prefixItems"}
_ANY_TYPE = ["string", "number", "boolean", "null", "object", "array"]
# Anchored, with no class such as \d, no special group and no huge count: the grammar knows no other kind.
_USABLE_PATTERN = re.compile(r"\^(?!.*(?:\\[A-Za-z0-9]|\(\?|\d{4}[,}]|[*+?}]\?)).*\$")


def for_grammar(schema: dict[str, Any] | None) -> dict[str, Any] | None:
    return _node(schema) if schema else None


def calls_grammar(tools: Sequence[Tool]) -> dict[str, Any]:
    """Returns the schema of a list of calls, which is how most models were trained to write them."""
    calls = [_record(name={"const": tool.name}, arguments=_node(tool.told_parameters)) for tool in tools]
    return {"type": "array", "items": {"anyOf": calls}, "minItems": 1, "maxItems": MAX_CALLS}


def _record(**fields: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


PROSE = _record(answer={"type": "string"})  # leaves no room for a call


def _node(schema: Any) -> dict[str, Any]:
    given = schema if isinstance(schema, dict) else {}
    kept = {keyword: _inner(keyword, value) for keyword, value in given.items() if _is_usable(keyword, value)}
    return kept if kept.keys() & _SHAPES else kept | {"type": _ANY_TYPE}


def _is_usable(keyword: str, value: Any) -> bool:
    if keyword == "pattern":
        return bool(_USABLE_PATTERN.fullmatch(str(value)))
    if keyword in ("anyOf", "oneOf", "allOf"):  # one that only lists required fields gives the grammar no shape
        return isinstance(value, list) and all(isinstance(one, dict) and one.keys() & _SHAPES for one in value)
    return not (keyword in _COUNTS and isinstance(value, int | float) and value > MAX_REPEATS)


def _inner(keyword: str, value: Any) -> Any:
    if keyword in ("properties", "$defs", "definitions") and isinstance(value, dict):
        return {name: _node(child) for name, child in value.items() if child is not False}
    if keyword in ("anyOf", "oneOf", "allOf", "prefixItems", "items") and isinstance(value, list):
        return [_node(child) for child in value]
    return _node(value) if keyword in ("items", "additionalProperties") and isinstance(value, dict) else value
