"""Mends the slips in arguments that have only one possible meaning."""

import json
import math
import re
from typing import Any

from pannier.core.text import shorten
from pannier.tools.schema import Schema, alternatives, as_schema, properties, required

_KINDS = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}
_WRAPPERS = ("arguments", "parameters", "properties", "args", "input")


def shown(value: Any) -> str:
    return shorten(json.dumps(value, ensure_ascii=False), 80)


def bare_name(name: str) -> str:
    """Returns what is left of a name without letter case and separators."""
    return re.sub(r"[\s_-]", "", name).casefold()


class Repairer:
    """Builds mended copies of values, and keeps a line about each change."""

    def __init__(self) -> None:
        self.repairs: list[str] = []

    def arguments(self, given: dict[str, Any], schema: Schema) -> dict[str, Any]:
        if len(given) == 1 and schema.get("properties"):
            [(name, inner)] = given.items()
            if name in _WRAPPERS and name not in schema["properties"] and isinstance(inner, dict):
                self.repairs.append(f"took the arguments out of {shown(name)}")
                given = inner
        return self._fields(given, schema, "")

    def _fields(self, given: dict[str, Any], schema: Schema, prefix: str) -> dict[str, Any]:
        fields, others, mended = properties(schema), schema.get("additionalProperties"), dict[str, Any]()
        for sent, value in given.items():
            name = self._name(sent, [name for name in fields if name not in given | mended], fields, prefix)
            if name in fields and name not in required(schema) and _means_default(value, fields[name]):
                self.repairs.append(f"{prefix}{name}: {shown(value)} → the default")
            elif name not in fields and others is False and value in (None, ""):
                self.repairs.append(f"{prefix}{name}: left out, as it is unknown and empty")
            else:
                mended[name] = self._value(value, fields.get(name, as_schema(others)), prefix + name)
        return mended

    def _name(self, sent: str, free: list[str], fields: dict[str, Schema], prefix: str) -> str:
        matches = [] if sent in fields else [name for name in free if bare_name(name) == bare_name(sent)]
        if len(matches) != 1:
            return sent
        self.repairs.append(f"{prefix}{matches[0]}: was named {shown(sent)}")
        return matches[0]

    def _value(self, value: Any, schema: Schema, place: str) -> Any:
        forms = alternatives(schema)
        if not any(_has_type(value, form) for form in forms):
            readings = [new for form in forms if (new := _converted(value, form)) is not None]
            if readings:
                value = self._changed(place, value, readings[0])
        forms = [form for form in forms if _has_type(value, form)]
        if len(forms) != 1:
            return value
        if isinstance(value, dict):
            return self._fields(value, forms[0], f"{place}.")
        if isinstance(value, list):
            places, rest = forms[0].get("prefixItems", []), forms[0].get("items")
            schemas = [as_schema(places[i] if i < len(places) else rest) for i in range(len(value))]
            return [self._value(item, schemas[i], f"{place}[{i}]") for i, item in enumerate(value)]
        choice = _choice(value, forms[0].get("enum", []))
        return value if choice is None else self._changed(place, value, choice)

    def _changed(self, place: str, old: Any, new: Any) -> Any:
        self.repairs.append(f"{place}: {shown(old)} → {shown(new)}")
        return new


def _has_type(value: Any, form: Schema) -> bool:
    kind = _KINDS.get(type(value))
    return form.get("type", kind) == kind or (kind, form["type"]) == ("integer", "number")


def _means_default(value: Any, schema: Schema) -> bool:
    forms = alternatives(schema)
    if value is None:
        # Where null is allowed and no other default is named, it may mean "clear this".
        return schema.get("default") is not None or not any(_has_type(None, form) for form in forms)
    if not isinstance(value, str) or value.strip().lower() not in ("", "null", "none"):
        return False
    texts = [form for form in forms if _has_type(value, form) and "format" not in form]
    return not any("enum" not in form or bare_name(value) in map(bare_name, map(str, form["enum"])) for form in texts)


def _choice(value: Any, choices: list[Any]) -> Any:
    """Returns the one choice that a value spells in another way, or None."""
    if value in choices or value is None:
        return None
    matches = [choice for choice in choices if str(choice).casefold() == str(value).strip().casefold()]
    return matches[0] if len(matches) == 1 else None


def _converted(value: Any, form: Schema) -> Any:
    """Returns the value as the form's type, or None if that would be a guess."""
    kind = form.get("type")
    if kind == "string":
        # A fraction is not turned into text: 3.10 has already lost its zero.
        return str(value) if type(value) is int else None
    parsed = _parsed(value) if isinstance(value, str) else value
    if kind == "integer" and isinstance(parsed, float) and parsed.is_integer() and abs(parsed) < 2**53:
        # To many people "1.000" is a thousand.
        return None if re.search(r"\.\d{3}\s*$", str(value)) else int(parsed)
    if isinstance(parsed, float) and not math.isfinite(parsed):
        return None
    if parsed is not None and _has_type(parsed, form):
        return parsed
    is_one_item = value is not None and not (isinstance(value, str) and re.search(r"^\s*(\[|$)|[,;\n]", value))
    return [value] if kind == "array" and is_one_item else None


def _parsed(text: str) -> Any:
    text = text.strip()
    try:
        if re.fullmatch(r"[+-]?[0-9]+", text):
            return int(text)
        return json.loads(text.lower() if text.lower() in ("true", "false") else text)
    except ValueError:
        return None
