"""OpenAI and the services that follow it take only some JSON schemas. This rewrites the others."""

import re
from collections.abc import Callable
from typing import Any

from pannier.servers.base import Json

_ANY_VALUE = {"anyOf": [{"type": kind} for kind in ("string", "number", "boolean", "object", "null")]}
_NOT_AT_A_ROOT = ("anyOf", "oneOf", "allOf", "enum", "const", "not")
_DEFINITIONS = ("$defs", "definitions")
_STRICT_KEYWORDS = {"type", "properties", "required", "additionalProperties", "items", "anyOf", "enum", "const"}
_STRICT_KEYWORDS |= {"title", "description", "minimum", "maximum", "minItems", "maxItems", "$ref", "$defs"}
_WRAPPER = re.compile(r'\s*\{\s*"value"\s*:\s*')


def _mapped(schema: Any, change: Callable[[Json], Json]) -> Any:
    """Changes a schema and each one inside it."""
    if isinstance(schema, list):
        return [_mapped(one, change) for one in schema]
    if not isinstance(schema, dict):
        return schema
    inner = {}
    for keyword, value in schema.items():
        if keyword in ("properties", *_DEFINITIONS) and isinstance(value, dict):
            inner[keyword] = {name: _mapped(one, change) for name, one in value.items()}
        elif keyword in ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf"):
            inner[keyword] = _mapped(value, change)
    return change(schema | inner)


def _with_items(schema: Json) -> Json:
    items = schema.get("items")
    if "array" not in str(schema.get("type")) or (items and isinstance(items, dict)):
        return schema
    members = items if isinstance(items, list) else schema.get("prefixItems")
    return schema | {"items": {"anyOf": members} if members else _ANY_VALUE}


def parameters(schema: Json) -> Json:
    """What is dropped here still holds, as the gate validates a call against the tool's own schema."""
    root = {keyword: value for keyword, value in schema.items() if keyword not in _NOT_AT_A_ROOT}
    return dict(_mapped({"properties": {}} | root | {"type": "object"}, _with_items))


def needs_wrapper(schema: Json) -> bool:
    return schema.get("type") != "object" or any(keyword in schema for keyword in _NOT_AT_A_ROOT)


def answer_schema(schema: Json) -> Json:
    """Returns the fields of `json_schema`. Only a strict one is enforced, and only some can be strict."""
    schema = _mapped(_wrapped(schema) if needs_wrapper(schema) else schema, _with_items)
    can_be_strict: list[bool] = []

    def closed(part: Json) -> Json:
        is_typed = bool(part.keys() & {"type", "anyOf", "$ref"})
        can_be_strict.append(is_typed and part.keys() <= _STRICT_KEYWORDS)
        if "object" not in str(part.get("type")):
            return part
        is_fixed = "properties" in part and not part.get("additionalProperties")
        can_be_strict.append(is_fixed and set(part.get("required", [])) == set(part["properties"]))
        return part | {"additionalProperties": False}

    strict = _mapped(schema, closed)
    return {"schema": strict, "strict": True} if all(can_be_strict) else {"schema": schema}


def _wrapped(schema: Json) -> Json:
    def moved(part: Json) -> Json:
        if not isinstance(target := part.get("$ref"), str):
            return part
        return part | {"$ref": re.sub(r"^#(?!/\$defs/|/definitions/)", "#/properties/value", target)}

    value = _mapped(schema, moved)
    definitions = {keyword: value.pop(keyword) for keyword in _DEFINITIONS if keyword in value}
    return {"type": "object", "properties": {"value": value}, "required": ["value"], **definitions}


def unwrapped(text: str, cut: bool) -> str:
    if not (opening := _WRAPPER.match(text)):
        return text
    return text[opening.end() :] if cut else text[opening.end() :].rstrip().removesuffix("}").rstrip()
