"""Answers that must fit a JSON schema."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pydantic_core
from pydantic_core import SchemaValidator, core_schema

from pannier.core.errors import PannierError
from pannier.core.messages import Message
from pannier.core.settings import Settings
from pannier.core.text import shorten
from pannier.prompts.named_files import read_text

MAX_SCHEMA_DEPTH = 50
MAX_SCHEMA_CHARACTERS = 100_000


def load_schema(path: Path) -> dict[str, Any]:
    return parse_schema(read_text(path), path.name)


def parse_schema(text: str, label: str) -> dict[str, Any]:
    try:
        schema = _strict_json(text)
    except json.JSONDecodeError as error:
        raise PannierError(f"{label}, line {error.lineno}: this is not JSON ({error.msg}); correct it.") from error
    except ValueError as error:
        raise PannierError(f"{label} holds NaN, Infinity or an endless number; write a plain number.") from error
    except RecursionError as error:
        raise PannierError(f"{label} is nested over {MAX_SCHEMA_DEPTH} levels deep; simplify it.") from error
    return check_schema(schema, label)


def _strict_json(text: str) -> Any:
    return json.loads(text, parse_constant=int)  # int() refuses NaN and Infinity, which are not JSON


def check_schema(schema: Any, label: str) -> dict[str, Any]:
    from jsonschema import SchemaError

    if not isinstance(schema, dict) or not schema.keys() & {*_dialect(schema).VALIDATORS} - {"format"}:
        raise PannierError(f'{label} is not a JSON schema; one starts like {{"type": "object", "properties": ...}}.')
    references = list(_references(schema, label, 0))
    if len(json.dumps(schema)) > MAX_SCHEMA_CHARACTERS:
        raise PannierError(f"{label} is over {MAX_SCHEMA_CHARACTERS:,} characters; simplify it.")
    try:
        _dialect(schema).check_schema(schema)
    except SchemaError as error:
        raise PannierError(
            f"{label} is wrong at {error.json_path}: {shorten(error.message, 200)}; correct it."
        ) from error
    for reference in references:
        _check_reference(schema, reference, label)
    return schema


def _dialect(schema: dict[str, Any]) -> Any:
    from jsonschema import Draft202012Validator, validators

    return validators.validator_for({"$schema": str(schema.get("$schema"))}, default=Draft202012Validator)


def _references(node: Any, label: str, depth: int) -> Iterator[str]:
    if depth > MAX_SCHEMA_DEPTH:
        raise PannierError(f"{label} is nested over {MAX_SCHEMA_DEPTH} levels deep; simplify it.")
    if isinstance(node, dict) and isinstance(node.get("$ref"), str):
        yield node["$ref"]
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _references(child, label, depth + 1)


def _check_reference(schema: dict[str, Any], reference: str, label: str) -> None:
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    try:
        Registry().resolver_with_root(DRAFT202012.create_resource(schema)).lookup(reference)
    except (Unresolvable, ValueError) as error:
        raise PannierError(
            f"{label} refers to {shorten(reference, 100)}, which is not in it. Nothing is fetched; "
            'put that part under "$defs".'
        ) from error


def schema_instruction(settings: Settings) -> str:
    """Tells the model the schema, which the grammar enforces but never shows."""
    if not settings.output_schema:
        return ""
    schema = json.dumps(settings.output_schema, ensure_ascii=False, separators=(",", ":"))
    return f"Give your answer as JSON that fits this schema: {schema}"


def check_output(reply: Message) -> None:
    """Raises PannierError if a finished reply does not fit its output schema."""
    schema = reply.settings and reply.settings.output_schema
    if not schema:
        return
    try:
        value = _strict_json(reply.text)
    except (ValueError, RecursionError) as error:
        if reply.status == "length":
            raise PannierError("The JSON was cut off by the reply length; raise that and retry.") from error
        raise PannierError("The answer is not JSON, though the output format asks for it; retry.") from error
    _validate(value, check_schema(schema, "The output schema"))


def _validate(value: Any, schema: dict[str, Any]) -> None:
    from jsonschema.exceptions import best_match
    from jsonschema.validators import extend
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    dialect = extend(_dialect(schema), {"pattern": _pattern})  # type: ignore[no-untyped-call]
    # Without a registry of its own, jsonschema would download a remote $ref.
    validator = dialect(schema, registry=Registry(), format_checker=dialect.FORMAT_CHECKER)
    try:
        fault = best_match(validator.iter_errors(value))
    except (Unresolvable, RecursionError) as error:
        raise PannierError("The output schema has a reference that leads nowhere; correct it.") from error
    if fault:
        raise PannierError(
            f"The answer does not fit the output schema at {fault.json_path}: {shorten(fault.message, 200)}; "
            "retry, or loosen the schema."
        )


def _pattern(_validator: Any, pattern: str, value: Any, _schema: Any) -> Iterator[Exception]:
    from jsonschema import ValidationError

    if isinstance(value, str) and not _matches(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _matches(pattern: str, text: str) -> bool:
    """On an everyday pattern such as (\\w+ ?)*$, `re` can hold up the whole app for hours. Pydantic's is linear."""
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern)).isinstance_python(text)
    except pydantic_core.SchemaError:  # it has no look-around
        return re.search(pattern, text) is not None


def split_tables(value: Any) -> tuple[dict[str, list[dict[str, Any]]], Any]:
    """Returns an answer's lists of objects by name, and what is left of it without them."""
    if _is_table(value):
        return {"answer": value}, {}
    if not isinstance(value, dict):
        return {}, value
    tables = {name: rows for name, rows in value.items() if _is_table(rows)}
    return tables, {name: item for name, item in value.items() if name not in tables}


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and any(value) and all(isinstance(row, dict) for row in value)
