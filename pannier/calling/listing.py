"""Tools as text for a prompt, and as a grammar for a reply."""

import json
from collections.abc import Sequence, Set

from pannier.calling.words import stems
from pannier.servers.base import Json
from pannier.tools.schema import alternatives, as_schema, properties, required, without_null
from pannier.tools.tool import Tool

MAX_CALLS = 8


def listing(tools: Sequence[Tool]) -> str:
    """Returns the tools as JSON. Signatures would be shorter, but small models choose worse among them."""
    return json.dumps([_entry(tool) for tool in tools], ensure_ascii=False)


def catalogue(tools: Sequence[Tool]) -> str:
    return ", ".join(tool.name for tool in tools)


def _entry(tool: Tool) -> Json:
    examples = [f"Example: {example}" for example in tool.examples]
    parameters = tool.definition()["function"]["parameters"]["properties"]
    return {"name": tool.name, "description": " ".join([tool.description, *examples]), "parameters": parameters}


def call_grammar(tools: Sequence[Tool], most: int = MAX_CALLS, asked: Set[str] = frozenset()) -> Json:
    """Returns the schema of a list of calls, which is how most models were trained to write them."""
    calls = [_record(name={"const": tool.name}, arguments=_shape(_arguments(tool, asked))) for tool in tools]
    return {"type": "array", "items": {"anyOf": calls}, "minItems": 1, "maxItems": most}


def _arguments(tool: Tool, asked: Set[str]) -> Json:
    """Small models skip optional parameters, so one must be given if the question names one of its choices."""
    needed = required(tool.parameters)
    named = [
        name
        for name, schema in properties(tool.parameters).items()
        if name not in needed and stems(str(without_null(schema).get("enum", ""))) & asked
    ]
    return tool.parameters | {"type": "object", "required": [*needed, *named]}


def name_grammar(tools: Sequence[Tool]) -> Json:
    item = _record(name={"enum": [tool.name for tool in tools]})
    return {"type": "array", "items": item, "minItems": 1, "maxItems": 1}


def prose_grammar() -> Json:
    """Returns a schema that leaves no room for a call."""
    return _record(answer={"type": "string"})


def _record(**fields: Json) -> Json:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def _shape(schema: Json) -> Json:
    """Keeps only structure. Servers refuse some patterns and bounds, and the gate checks those anyway."""
    forms = alternatives(schema)
    if len(forms) > 1:
        return {"anyOf": [_shape(form) for form in forms]}
    form = forms[0]
    if form.get("enum"):
        return {"enum": form["enum"]}
    kind = form.get("type") or ("object" if properties(form) else None)
    if kind == "array":
        return {"type": kind, "items": _shape(as_schema(form.get("items")))}
    if kind == "object":
        fields = {name: _shape(child) for name, child in properties(form).items()}
        is_open = bool(form.get("additionalProperties", "properties" not in form))
        needed = [name for name in required(form) if name in fields]
        return {"type": kind, "properties": fields, "required": needed, "additionalProperties": is_open}
    is_plain = kind in ("string", "number", "integer", "boolean", "null")
    return {"type": kind if is_plain else ["string", "number", "boolean", "array", "object", "null"]}
