"""Tools as text for a prompt, and as a grammar for a reply."""

import json
from collections.abc import Sequence

from pannier.messages import Call
from pannier.servers.base import Json
from pannier.tools.schema import alternatives, as_schema, description, properties, required, without_null
from pannier.tools.tool import Tool

MAX_CALLS = 8


def listing(tools: Sequence[Tool]) -> str:
    """Returns a line for each tool. This takes a third fewer tokens than JSON schemas."""
    return "\n".join(map(_line, tools))


def catalogue(tools: Sequence[Tool]) -> str:
    return ", ".join(tool.name for tool in tools)


def _line(tool: Tool) -> str:
    examples = [f"For requests like: {json.dumps(one, ensure_ascii=False)}" for one in tool.examples]
    words = " ".join([tool.description, *_meanings(tool.parameters, ""), *examples])
    return f"- {tool.name}({_fields(tool.parameters)}): {' '.join(words.split())}"


def _fields(schema: Json) -> str:
    needed = required(schema)
    return ", ".join(
        f"{name}: {_kind(child)}" if name in needed else f"{name}?: {_kind(without_null(child))}"
        for name, child in properties(schema).items()
    )


def _kind(schema: Json) -> str:
    def of(form: Json) -> str:
        if "enum" in form:
            return "|".join(map(str, form["enum"]))
        if "items" in form:
            return f"[{_kind(as_schema(form['items']))}]"
        return f"{{{_fields(form)}}}" if properties(form) else str(form.get("type", "any"))

    return "|".join(map(of, alternatives(schema)))


def _meanings(schema: Json, prefix: str) -> list[str]:
    found = []
    for form in alternatives(schema):
        if "items" in form:
            found += _meanings(as_schema(form["items"]), prefix)
        for name, child in properties(form).items():
            if meaning := description(without_null(child)):
                found.append(f"{prefix}{name}: {meaning}")
            found += _meanings(child, f"{prefix}{name}.")
    return found


def written(calls: Sequence[Call]) -> str:
    return json.dumps([{"name": call.name, "arguments": call.arguments} for call in calls], ensure_ascii=False)


def call_grammar(tools: Sequence[Tool], most: int = MAX_CALLS) -> Json:
    """Returns the schema of a list of calls, which is how most models were trained to write them."""
    calls = [
        _record(name={"const": tool.name}, arguments=_shape(tool.parameters | {"type": "object"})) for tool in tools
    ]
    return {"type": "array", "items": {"anyOf": calls}, "minItems": 1, "maxItems": most}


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
