"""Tools as text for a prompt, and as a grammar for a reply."""

import json
from collections.abc import Sequence

from pannier.calling.evidence import Source
from pannier.calling.lessons import BLANK
from pannier.calling.words import stems
from pannier.servers.base import Json
from pannier.tools.schema import NUMERIC, alternatives, as_schema, properties, required, without_null
from pannier.tools.tool import Tool

MAX_CALLS = 8


def listing(tools: Sequence[Tool]) -> str:
    """Returns the tools as JSON."""
    return json.dumps([_entry(tool) for tool in tools], ensure_ascii=False)


def _entry(tool: Tool) -> Json:
    examples = [f"Example: {example}" for example in tool.examples]
    parameters = tool.definition()["function"]["parameters"]["properties"]
    return {"name": tool.name, "description": " ".join([tool.description, *examples]), "parameters": parameters}


def call_grammar(tools: Sequence[Tool], question: Source | None = None) -> Json:
    """Returns the schema of a list of calls, which is how most models were trained to write them."""
    calls = [_record(name={"const": tool.name}, arguments=_arguments(tool, question)) for tool in tools]
    return {"type": "array", "items": {"anyOf": calls}, "minItems": 1, "maxItems": MAX_CALLS}


def _arguments(tool: Tool, question: Source | None) -> Json:
    shape = _shape(tool.parameters | {"type": "object"})
    if question:
        shape["required"] += _asked_options(shape, question)
        for field in shape["properties"].values():
            if isinstance(field.get("enum", [None])[0], str):
                field["enum"] = [*field["enum"], BLANK]
    return shape


def _asked_options(shape: Json, question: Source) -> list[str]:
    """Small models skip optional parameters, even if the question names one's choice or has a number to spare."""
    fields = {name: without_null(field) for name, field in shape["properties"].items()}
    numeric = {name for name, field in fields.items() if field.get("type") in NUMERIC}
    has_spare = sum(span[0].isdigit() for span in question.identifiers) > len(numeric & set(shape["required"]))
    return [
        name
        for name, field in fields.items()
        if name not in shape["required"]
        and (stems(str(field.get("enum", ""))) & question.stems or (has_spare and name in numeric))
    ]


def wish_grammar() -> Json:
    """Returns the schema of a call to a tool of any name, without its arguments."""
    return {"type": "array", "items": _record(name={"type": "string"}), "minItems": 1, "maxItems": 1}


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
