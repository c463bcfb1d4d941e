"""Checks a call against its tool's schema. Nothing here runs a tool or changes what it is given."""

from __future__ import annotations

import datetime
import json
import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter
from pydantic_core import SchemaError, SchemaValidator, core_schema

from pannier.core.text import shorten
from pannier.tools.repair import Repairer, bare_name, shown
from pannier.tools.schema import FORMATS, alternatives, as_one_object, properties, refusal, required
from pannier.tools.tool import Tool

if TYPE_CHECKING:
    from jsonschema import FormatChecker, ValidationError

MAX_ARGUMENT_CHARACTERS = 1_000_000
MAX_PROBLEMS = 5


@dataclass(frozen=True)
class Checked:
    arguments: dict[str, Any]  # repaired
    repairs: list[str]
    problem: str = ""  # empty if the call can run; otherwise worded for the model


def find_tool(tools: Sequence[Tool], name: str) -> Tool | None:
    """Returns the tool of that name, or the only one whose name differs by case, separators or a namespace."""
    matches = [tool for tool in tools if tool.name == name]
    matches = matches or [tool for tool in tools if bare_name(tool.name) == bare_name(name.removeprefix("functions."))]
    return matches[0] if len(matches) == 1 else None


def validate(tool: Tool, arguments: dict[str, Any]) -> Checked:
    """Returns the arguments with harmless repairs, and what is still wrong with them."""
    repairer, schema = Repairer(), tool.parameters
    try:
        if len(json.dumps(arguments, ensure_ascii=False, allow_nan=False)) > MAX_ARGUMENT_CHARACTERS:
            return Checked(arguments, [], f"The arguments are over {MAX_ARGUMENT_CHARACTERS:,} characters. Send less.")
        mended = repairer.arguments(arguments, as_one_object(schema))
        problems = list(dict.fromkeys(islice(_problems(mended, schema), MAX_PROBLEMS)))
    except (RecursionError, ValueError):
        return Checked(arguments, [], "The arguments are nested too deeply or hold a number that is not finite.")
    return Checked(mended, repairer.repairs, refusal(tool.name, problems) if problems else "")


def _problems(arguments: dict[str, Any], schema: dict[str, Any]) -> Iterator[str]:
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    kind = _lenient(validators.validator_for(schema, default=Draft202012Validator))
    # The empty registry keeps a reference to another host from being fetched.
    for error in kind(schema, registry=Registry(), format_checker=_formats()).iter_errors(arguments):
        yield from _worded(error)


@cache
def _lenient(kind: Any) -> Any:
    """Skips a rule that is itself faulty, such as a pattern in another dialect. The tool's own check still applies."""
    from jsonschema import validators
    from jsonschema.exceptions import UnknownType
    from referencing.exceptions import Unresolvable

    def check(rule: Any, *given: Any) -> Iterator[ValidationError]:
        with suppress(Unresolvable, UnknownType, re.error, SchemaError, TypeError, AttributeError):
            yield from rule(*given) or ()

    extend: Any = validators.extend
    rules = kind.VALIDATORS | {"pattern": _pattern}
    return extend(kind, {name: partial(check, rule) for name, rule in rules.items()})


def _pattern(_: Any, pattern: str, value: Any, schema: Any) -> Iterator[ValidationError]:
    """Matches in linear time. With Python's own engine, one bad pattern could freeze every chat."""
    from jsonschema import ValidationError

    matcher = SchemaValidator(core_schema.str_schema(pattern=pattern))
    if isinstance(value, str) and not matcher.isinstance_python(value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


@cache
def _formats() -> FormatChecker:
    """Checks formats as pydantic does, which is what reads them for a plugin."""
    from jsonschema import FormatChecker

    checker = FormatChecker(())
    kinds = {"date": datetime.date, "time": datetime.time, "date-time": datetime.datetime, "uuid": uuid.UUID}
    for name, kind in kinds.items():

        def fits(value: object, adapter: TypeAdapter[Any] = TypeAdapter(kind)) -> bool:  # noqa: B008
            # pydantic would read bare digits, such as 20270102, as seconds since 1970.
            return not isinstance(value, str) or (
                not re.fullmatch(r"[+-]?[\d.]+", value) and adapter.validate_python(value) is not None
            )

        checker.checks(name, raises=ValueError)(fits)
    return checker


def _worded(error: ValidationError) -> Iterator[str]:
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error.absolute_path)[1:]
    prefix, rule = f"{place}." if place else "", error.validator_value
    schema: Any = error.schema
    value: Any = error.instance
    if error.validator == "required":
        yield from (f"{prefix}{name} is missing" for name in required(schema) if name not in value)
    elif error.validator == "additionalProperties":
        known = properties(schema)
        unknown = shorten(", ".join(prefix + name for name in value if name not in known), 120)
        yield f"there is no argument {unknown} (it takes {', '.join(known) or 'none'})"
    elif error.context:
        yield from _worded_alternatives(error, place)
    elif error.validator == "enum" and isinstance(rule, list):
        yield f"{place} must be one of {shorten(', '.join(map(shown, rule)), 400)}, not {shown(value)}"
    elif error.validator in ("type", "format"):
        yield f"{place} must be {FORMATS.get(str(rule), rule)}, not {shown(value)}"
    else:
        reason = error.message.replace(repr(value), shown(value), 1)
        yield f"{place or 'arguments'}: {shorten(reason, 240)} ({error.validator} is {shown(rule)})"


def _worded_alternatives(error: ValidationError, place: str) -> Iterator[str]:
    """Reports on the alternative that came closest, of those that have the value's type."""
    branches: dict[Any, list[ValidationError]] = {}
    for inner in error.context or ():
        branches.setdefault(inner.relative_schema_path[0], []).append(inner)
    near = [found for found in branches.values() if not any(e.validator == "type" and not e.path for e in found)]
    if near:
        yield from (words for inner in min(near, key=len) for words in _worded(inner))
    else:
        schema: Any = error.schema
        kinds = dict.fromkeys(str(form.get("type")) for form in alternatives(schema))
        yield f"{place} must be {' or '.join(kinds)}, not {shown(error.instance)}"
