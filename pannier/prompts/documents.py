"""Presets and checks as YAML that a person can read and edit."""

import contextlib
import json
import re
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from pannier.core.errors import PannierError

FORMAT_VERSION = 2  # it only added fields, so a file of format 1 reads as it is
MAX_DEPTH = 60
# Only below these keys is a bare word read as JSON. Elsewhere `no`, `007` and `12.50` stay as they were typed.
_JSON_KEYS = ("output_schema", "arguments")
_JSON_WORD = re.compile(r"true|false|null|-?(0|[1-9]\d{0,99})(\.\d+)?(e[-+]?\d+)?", re.I | re.A)

_PASTED = re.compile(r"^(?P<code_fence>```)|^ *(?P<tab>\t)|(?:^ *|:)(?P<nonbreaking_space>\xa0)", re.M)


class Strict(BaseModel):
    """A misspelt field is refused, since ignoring it would change the result unseen."""

    model_config = ConfigDict(frozen=True, extra="forbid")


D = TypeVar("D", bound=Strict)


def parse_document(model: type[D], kind: str, text: str, label: str) -> D:
    try:
        root = yaml.compose(text, yaml.BaseLoader)
        fields = _value(root, False, 0, set()) if root else None
    except yaml.YAMLError as error:
        raise PannierError(f"{label}{_described(error, text)}; correct it and try again.") from error
    except RecursionError as error:
        raise PannierError(f"{label} is nested over {MAX_DEPTH} levels deep; simplify it.") from error
    header, wanted = f"pannier_{kind}", str(FORMAT_VERSION)
    version = fields.pop(header, None) if isinstance(fields, dict) else None
    if version is None:
        raise PannierError(f"{label} is not a {kind} file; one starts with the line `{header}: {wanted}`.")
    if version not in ("1", wanted):
        raise PannierError(f"{label} has format {version}, and this Pannier reads format {wanted}; upgrade Pannier.")
    return validated(model, fields, label, root)


def _described(error: yaml.YAMLError, text: str) -> str:
    if not (isinstance(error, yaml.MarkedYAMLError) and error.problem_mark):
        return " holds a control character"
    at = error.problem_mark
    # The parser's own words do not help with a character that cannot be seen.
    if pasted := _PASTED.search(text, 0, at.index + 3):
        line = text.count("\n", 0, pasted.start()) + 1
        if at.line - line < 1:
            return f", line {line}: YAML does not allow this {str(pasted.lastgroup).replace('_', ' ')}"
    return f", line {at.line + 1}: {error.problem}"


def validated(model: type[D], fields: Any, label: str, source: yaml.Node | None = None) -> D:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        where = " › ".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
        problem = "no such field" if first["type"] == "extra_forbidden" else first["msg"].removeprefix("Value error, ")
        problem = problem.replace("valid tuple", "list, such as [a, b]")
        label += f", line {_line(source, first['loc'])}" if source else ""
        raise PannierError(f"{label}, {where}: {problem[0].lower()}{problem[1:]}; correct it and try again.") from error


def _line(node: yaml.Node, place: tuple[int | str, ...]) -> int:
    """Returns the line of a field, or of the nearest one around it that is in the file."""
    mark = node.start_mark
    for step in place:
        if isinstance(node, yaml.MappingNode):
            inner = {_field_name(key.value): (key.start_mark, item) for key, item in node.value}
        elif isinstance(node, yaml.SequenceNode):
            inner = {str(at): (item.start_mark, item) for at, item in enumerate(node.value)}
        else:
            break
        mark, node = inner.get(str(step), (mark, node))
    return int(mark.line) + 1


def _field_name(written: str) -> str:
    return re.sub("[ -]", "_", written.lower())


def _fault(node: yaml.Node, problem: str) -> yaml.YAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)


def _value(node: yaml.Node, as_json: bool, depth: int, seen: set[int]) -> Any:
    if id(node) in seen:
        raise _fault(node, "this value is used again through an alias, which Pannier does not follow")
    if depth > MAX_DEPTH:
        raise _fault(node, f"values are nested over {MAX_DEPTH} levels deep")
    seen.add(id(node))
    if isinstance(node, yaml.MappingNode):
        return _mapping(node, as_json, depth, seen)
    if isinstance(node, yaml.SequenceNode):
        return [_value(item, as_json, depth + 1, seen) for item in node.value]
    if isinstance(node, yaml.ScalarNode) and not node.style:
        if not node.value:
            return None
        if as_json and _JSON_WORD.fullmatch(node.value):
            return json.loads(node.value.lower())
    with contextlib.suppress(UnicodeError):
        return node.value.encode("utf-16", "surrogatepass").decode("utf-16")  # joins an emoji escaped as in JSON
    raise _fault(node, "an escape here is not a whole character")


def _mapping(node: yaml.MappingNode, as_json: bool, depth: int, seen: set[int]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, item in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _fault(key, "text that starts with { or [ needs quotes around it")
        name = key.value if as_json else _field_name(key.value)
        if name in fields:
            raise _fault(key, f"{name} is given twice")
        fields[name] = _value(item, as_json or name in _JSON_KEYS, depth + 1, seen)
    return {name: value for name, value in fields.items() if as_json or value is not None}


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # YAML takes these three for line ends, and only double quotes keep them.
        quoted = re.search("[\x85\u2028\u2029]", text) or _JSON_WORD.fullmatch(text)
        return self.represent_scalar("tag:yaml.org,2002:str", text, '"' if quoted else "|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def document_text(kind: str, fields: dict[str, Any]) -> str:
    document = {f"pannier_{kind}": FORMAT_VERSION} | fields
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
