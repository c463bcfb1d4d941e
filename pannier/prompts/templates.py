"""Message templates: named ones, called as `/name`, and the one that a preset wraps around every message."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING

from pannier.core.errors import PannierError
from pannier.core.settings import Settings
from pannier.prompts.named_files import NamedFiles, slug
from pannier.store.user import User

if TYPE_CHECKING:
    from pannier.prompts.sandbox import Compiled

MESSAGE = "message"
_COMMAND = re.compile(r"/((?:[\w-]|[^\x00-\x7f\s])+)(?:\s+|\Z)")
_ASSIGNMENT = re.compile(r'(\w+)=("(?:[^"\\]|\\.)*+"|[^\s"]\S*+)(?:\s+|\Z)')


def compiled(source: str, label: str = "The template") -> Compiled:
    from pannier.prompts.sandbox import compile_template  # Jinja is slow to import, and most chats never need it

    return compile_template(source, label)


def _parse_file(text: str, label: str) -> Compiled:
    return compiled(text.strip(), label)


TEMPLATES = NamedFiles("template", "templates", (".txt", ".j2", ".jinja", ".md"), _parse_file)


def check_wrapper(source: str) -> Compiled:
    template = compiled(source, "The message template")
    if [variable.name for variable in template.variables] != [MESSAGE]:
        raise PannierError(
            "A preset's message template needs {{ message }}, which stands for what is typed, and no other variable."
        )
    return template


def main_variable(template: Compiled) -> str | None:
    """Returns the variable that takes the free text after `/name`."""
    ranked = sorted(template.variables, key=lambda variable: (variable.name == MESSAGE, variable.required))
    return ranked[-1].name if ranked else None


def command_for(name: str, template: Compiled, values: dict[str, str]) -> str:
    """Returns what to type in the chat box to fill the template with these values."""
    main = main_variable(template)
    given = {key: value for key, value in values.items() if value}
    rest = given.get(main or "", "")
    is_free = rest == rest.strip() and not _ASSIGNMENT.match(rest)
    named = [f"{key}={_quoted(value)}" for key, value in given.items() if key != main or not is_free]
    return " ".join(filter(None, [f"/{name}", *named, rest if is_free else ""]))


def _quoted(value: str) -> str:
    return value if re.fullmatch(r"[\w.-]+", value) else json.dumps(value, ensure_ascii=False)


def _unquoted(value: str) -> str:
    try:
        return str(json.loads(value, strict=False)) if value.startswith('"') else value
    except ValueError:
        return value[1:-1]  # such as a Windows path, whose backslashes are not escapes


def _fill(name: str, template: Compiled, text: str) -> str:
    names, values, position = {variable.name for variable in template.variables}, {}, 0
    while (found := _ASSIGNMENT.match(text, position)) and found[1] in names and found[1] not in values:
        values[found[1]], position = _unquoted(found[2]), found.end()
    rest, main = text[position:], main_variable(template)
    if rest and main and main not in values:
        values[main], rest = rest, ""
    missing = [one.name for one in template.variables if one.required and not values.get(one.name)]
    if missing:
        example = command_for(name, template, {one.name: "..." for one in template.variables if one.required})
        raise PannierError(f"The template {name} needs {' and '.join(missing)}; type it like this: {example}")
    return "\n\n".join(filter(None, [template.render(values), rest]))


def expand(user: User, text: str, settings: Settings) -> str:
    """Returns what the model gets for a typed message. Typed text is only ever a value, never a template."""
    command = _COMMAND.match(text)
    if command and (name := slug(command[1])) in TEMPLATES.names(user):
        text = _fill(name, TEMPLATES.load(user, name), text[command.end() :])
    return check_wrapper(settings.template).render({MESSAGE: text}) if settings.template.strip() else text
