"""How to reach one server: its entry in a config, checked and with its variables filled in."""

import hashlib
import io
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from pannier.core.errors import PannierError
from pannier.core.text import decode

_VARIABLE = re.compile(r"\$\{([^${}]+)\}")


def _as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool | int | float) else value


Text = Annotated[str, BeforeValidator(_as_text)]


class Spec(BaseModel):
    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    type: str = ""  # each program has its own names for these; the command or the address tells all but "sse"
    command: str = ""
    args: list[Text] = Field(default=[], repr=False)
    env: dict[str, Text] = Field(default={}, repr=False)
    env_file: str = Field(default="", validation_alias="envFile")
    cwd: str = ""
    url: str = Field(default="", validation_alias=AliasChoices("url", "serverUrl", "httpUrl"), repr=False)
    headers: dict[str, Text] = Field(default={}, repr=False)

    @property
    def fingerprint(self) -> str:
        """Agreement and trust are given to this, so that neither outlives a change."""
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()


class Variables:
    """Fills in `${...}`, and notes what it took so that the user can be told."""

    def __init__(self, workspace: Path | None, inputs: Mapping[str, str]) -> None:
        self.workspace = workspace
        self.inputs = inputs
        self.asked: list[str] = []  # ids of VS Code's inputs
        self.inherited: dict[str, str] = {}  # from Pannier's own environment
        self.left_to_server: set[str] = set()

    def fill(self, text: str) -> str:
        return _VARIABLE.sub(self._value, text)

    def _value(self, match: re.Match[str]) -> str:
        name = match[1]
        if name.startswith("input:"):
            self.asked = list(dict.fromkeys([*self.asked, name[6:]]))
            return self.inputs.get(name[6:], "")
        if name in ("workspaceFolder", "workspaceFolderBasename"):
            if self.workspace is None:
                raise PannierError(f"It uses {match[0]}, which pasted text lacks; write the folder, or add the file.")
            return str(self.workspace) if name == "workspaceFolder" else self.workspace.name
        fixed = {"userHome": str(Path.home()), "pathSeparator": os.sep, "/": os.sep}
        return fixed.get(name) or self._from_environment(match)

    def _from_environment(self, match: re.Match[str]) -> str:
        name, has_default, default = match[1].removeprefix("env:").partition(":-")
        if match[1] in self.left_to_server:
            return match[0]
        if name in os.environ:
            return self.inherited.setdefault(name, os.environ[name])
        if has_default:
            return default
        if match[1].startswith("env:"):
            raise PannierError(f"It needs the environment variable {name}; set that and start Pannier again.")
        return match[0]


def expand_home(text: str) -> str:
    """Expands only a leading `~/`, as an argument such as `~name` need not be a path."""
    return re.sub(r"^~(?=[/\\]|$)", lambda _: str(Path.home()), text)


def make_spec(entry: dict[str, Any], variables: Variables) -> Spec:
    written = _validate(entry)
    env = {name: variables.fill(value) for name, value in written.env.items()}
    variables.left_to_server = set(env)  # such as mcp-remote, which fills in its own arguments

    def path(text: str) -> str:
        return expand_home(variables.fill(text))

    folder = variables.workspace or Path.home()
    if written.env_file:
        env = _read_env_file(folder / path(written.env_file)) | env
    filled = {
        "command": path(written.command).strip(),
        "args": [path(argument) for argument in written.args],
        "env": env,
        "cwd": str(folder / path(written.cwd)) if written.command else "",
        "url": variables.fill(written.url).strip(),
        "headers": {name: variables.fill(value).strip() for name, value in written.headers.items()},
    }
    spec = written.model_copy(update=filled)
    if spec.url and all(name in variables.inputs for name in variables.asked):
        _check_address(spec)
    return spec


def _validate(entry: dict[str, Any]) -> Spec:
    # Other programs write null, or something empty, for what is not set.
    given = {key: value for key, value in entry.items() if value not in (None, "", [], {})}
    for key in given.keys() & {"env", "headers"}:
        if isinstance(given[key], dict):
            given[key] = {name: value for name, value in given[key].items() if value is not None}
    try:
        spec = Spec.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise PannierError(f'Its "{where}" is wrong ({first["msg"].lower()}); correct the config.') from None
    if bool(spec.command.strip()) == bool(spec.url.strip()):
        raise PannierError('It needs either a "command" or a "url"; give it one of the two.')
    return spec.model_copy(update={"type": "sse"}) if spec.type.lower() == "sse" else spec


def _check_address(spec: Spec) -> None:
    try:
        parts = urlsplit(spec.url)
        is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_web = False
    if not is_web:
        raise PannierError('Its "url" is not a web address; write it as https://host/mcp.')
    for name, value in spec.headers.items():
        if not (name + value).isascii() or not (name + value).isprintable():
            raise PannierError(f'Its header "{name}" has a line break or a non-ASCII character; remove that.')


def _read_env_file(path: Path) -> dict[str, str]:
    from dotenv import dotenv_values

    try:
        text = decode(path.read_bytes())
    except OSError as error:
        raise PannierError(f"Its envFile {path} cannot be read ({error.strerror}); check the path.") from error
    if text is None:
        raise PannierError(f"Its envFile {path} is not text; check the path.")
    values = dotenv_values(stream=io.StringIO(text), interpolate=False)
    return {name: value for name, value in values.items() if value is not None}
