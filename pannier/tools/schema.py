"""JSON schemas of arguments: whole for the validator, and in the form that survives the trip to the model."""

import itertools
import json
from collections.abc import Callable, Sequence
from typing import Any

Schema = dict[str, Any]

MAX_REFERENCE_DEPTH = 8
MAX_PARTS = 20_000
NUMERIC = ("integer", "number")

_HOLD_SCHEMAS = ("items", "additionalProperties", "anyOf", "oneOf", "allOf", "prefixItems", "not", "propertyNames")
_LIMITS = {
    "minimum": "at least {}",
    "exclusiveMinimum": "above {}",
    "maximum": "at most {}",
    "exclusiveMaximum": "below {}",
    "multipleOf": "a multiple of {}",
    "minLength": "at least {} characters",
    "maxLength": "at most {} characters",
    "minItems": "at least {} items",
    "maxItems": "at most {} items",
    "pattern": "matching {}",
}
FORMATS = {"date": "YYYY-MM-DD", "time": "HH:MM:SS", "date-time": "YYYY-MM-DDTHH:MM:SS", "duration": "like PT1H30M"}


def inline_references(schema: Schema) -> Schema:
    """Returns the schema with each `$ref` replaced by its target. A model that holds itself is cut at the repeat."""
    parts = itertools.count()

    def inline(node: Schema, trail: tuple[str, ...]) -> Schema:
        if next(parts) > MAX_PARTS:  # models that all refer to each other multiply
            raise ValueError("its schema is too large")
        rest = {key: value for key, value in node.items() if key not in ("$ref", "$defs", "definitions", "title")}
        rest = _map_children(rest, lambda child: inline(child, trail))
        reference = node.get("$ref")
        if not isinstance(reference, str):
            return rest
        target = _follow(schema, reference)
        if reference in trail or len(trail) >= MAX_REFERENCE_DEPTH:
            return {key: target[key] for key in ("type",) if key in target} | rest
        return inline(target, (*trail, reference)) | rest

    return inline(schema, ())


def _follow(schema: Schema, reference: str) -> Schema:
    """Returns what a reference names inside the schema. One that points elsewhere is never fetched."""
    node: Any = schema if reference.startswith("#") else {}
    for step in reference.split("/")[1:]:
        children = {str(index): item for index, item in enumerate(node)} if isinstance(node, list) else node
        node = as_schema(children).get(step.replace("~1", "/").replace("~0", "~"))
    return as_schema(node)


def _map_children(node: Schema, change: Callable[[Schema], Schema]) -> Schema:
    def visit(child: Any) -> Any:
        if isinstance(child, list):
            return [visit(item) for item in child]
        return change(child) if isinstance(child, dict) else child

    changed = {key: visit(node[key]) for key in _HOLD_SCHEMAS if key in node}
    for key in ("properties", "patternProperties"):
        if key in node:
            changed[key] = {name: visit(child) for name, child in as_schema(node[key]).items()}
    return node | changed


def as_schema(node: Any) -> Schema:
    """A schema may be `true`, or absent, which both allow anything."""
    return node if isinstance(node, dict) else {}


def properties(schema: Schema) -> dict[str, Schema]:
    return {name: as_schema(child) for name, child in as_schema(schema.get("properties")).items()}


def required(schema: Schema) -> list[str]:
    names = schema.get("required")
    return names if isinstance(names, list) else []


def alternatives(schema: Schema) -> list[Schema]:
    """Returns the forms that a value may take, each with at most one type."""
    shared = {key: value for key, value in schema.items() if key not in ("anyOf", "oneOf", "allOf")}
    whole = schema.get("allOf", [])
    if branches := schema.get("anyOf") or schema.get("oneOf") or (whole if len(whole) == 1 else None):
        return [form for branch in branches for form in alternatives(as_schema(branch) | shared)]
    if any(properties(as_schema(part)) for part in whole):
        return [as_one_object(schema)]
    if isinstance(schema.get("type"), list):
        return [shared | {"type": kind} for kind in schema["type"]]
    return [shared | {"enum": [shared["const"]]} if "const" in shared else shared]


def without_null(schema: Schema) -> Schema:
    """Returns the one form of an optional value, or else the schema as it is."""
    forms = [form for form in alternatives(schema) if form.get("type") != "null"]
    return forms[0] if len(forms) == 1 else schema


def refusal(name: str, problems: Sequence[str]) -> str:
    return f"{name} did not run: {'; '.join(problems)}. Call it again with corrected arguments."


def for_model(schema: Schema) -> Schema:
    """Keeps the keys that Ollama passes on, and moves the limits and defaults that it drops into descriptions."""
    return {"type": "object", "properties": {}} | _told_fields(as_one_object(schema))


def as_one_object(schema: Schema) -> Schema:
    """Gathers the fields of an object that is written as `anyOf`, `oneOf` or `allOf`, which models do not take.

    A field that only some of the forms need is optional here; the validator still has the whole schema.
    """
    choices = [as_one_object(as_schema(one)) for one in schema.get("anyOf") or schema.get("oneOf") or ()]
    choices = [choice for choice in choices if "object" in choice.get("type", "object")]
    parts = [schema, *(as_one_object(as_schema(one)) for one in schema.get("allOf") or ())]
    if len(parts) == 1 and not choices:
        return schema
    needed = [name for part in parts for name in required(part)]
    needed += [name for one in choices for name in required(one) if all(name in required(other) for other in choices)]
    fields: dict[str, Schema] = {}
    for name in dict.fromkeys(name for choice in choices for name in properties(choice)):
        fields[name] = _either([properties(choice)[name] for choice in choices if name in properties(choice)])
    for part in parts:
        fields |= {name: fields.get(name, {}) | child for name, child in properties(part).items()}
    rest = {key: value for key, value in schema.items() if key not in ("anyOf", "oneOf", "allOf")}
    return rest | {"properties": fields, "required": list(dict.fromkeys(needed))}


def _either(schemas: list[Schema]) -> Schema:
    """Returns one schema for a field that several forms have, such as the `action` that tells them apart."""
    forms = [form for schema in schemas for form in alternatives(schema)]
    if all(schema == schemas[0] for schema in schemas):
        return schemas[0]
    if all(isinstance(form.get("enum"), list) and form.get("type") == forms[0].get("type") for form in forms):
        values = {json.dumps(value): value for form in forms for value in form["enum"]}
        return {key: forms[0][key] for key in ("type",) if key in forms[0]} | {"enum": list(values.values())}
    return {"anyOf": schemas}


def _told_fields(schema: Schema) -> Schema:
    needed = required(schema)
    fields = {
        name: _told(child if name in needed else without_null(child)) for name, child in properties(schema).items()
    }
    return {key: value for key, value in (("properties", fields), ("required", needed)) if value}


def _told(schema: Schema) -> Schema:
    forms = alternatives(schema)
    if len(forms) > 1:
        said = ("description", "default")
        choices = [_told({key: form[key] for key in form if key not in said}) for form in forms]
        return {"anyOf": choices} | _described({key: schema[key] for key in said if key in schema})
    form = forms[0]
    told = {key: form[key] for key in ("type", "enum") if key in form} | _described(form) | _told_fields(form)
    if isinstance(form.get("items"), dict):
        told["items"] = _told(form["items"])
    return told


def _described(schema: Schema) -> Schema:
    text = description(schema)
    return {"description": text} if text else {}


def description(schema: Schema) -> str:
    """Returns a value's description, followed by its limits and its default."""
    notes = [words.format(schema[key]) for key, words in _LIMITS.items() if key in schema]
    if form := schema.get("format"):
        notes.append(FORMATS.get(str(form), str(form)))
    if schema.get("uniqueItems"):
        notes.append("no repeats")
    if places := schema.get("prefixItems"):
        notes.append("in order: " + ", ".join(str(as_schema(place).get("type", "any")) for place in places))
    if kind := as_schema(schema.get("additionalProperties")).get("type"):
        notes.append(f"{kind} values")
    if schema.get("default") not in (None, "", []):
        notes.append(f"default {json.dumps(schema['default'], ensure_ascii=False)}")
    return " ".join(filter(None, [str(schema.get("description") or ""), f"({', '.join(notes)})" if notes else ""]))
