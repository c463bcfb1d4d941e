"""Gathers the servers from `--mcp FILE`, pasted text and the user's files into one list."""

import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pannier.core.errors import PannierError
from pannier.mcp.config import Entries, read_config
from pannier.mcp.credentials import secrets_in, secrets_of
from pannier.mcp.saved import Saved
from pannier.mcp.spec import Spec, Variables, make_spec


@dataclass(frozen=True)
class Source:
    entries: Entries
    path: Path | None = None  # None: pasted
    is_option: bool = False  # given by --mcp

    def key(self, name: str) -> str:
        return f"{self.path or 'pasted'}#{name}"

    @property
    def workspace(self) -> Path | None:
        """Returns the folder that relative paths start from."""
        if self.path and self.path.parent.name in (".vscode", ".cursor"):
            return self.path.parent.parent
        return Path.cwd() if self.is_option else self.path and self.path.parent


@dataclass(frozen=True)
class Listing:
    """A server as its config has it now."""

    key: str
    name: str  # its own, unless an earlier server has that
    own_name: str
    source: Source = field(compare=False, repr=False)
    spec: Spec
    fault: str = ""  # why it cannot start
    inputs: tuple[str, ...] = ()  # values that its config leaves for the user to type
    lacks_inputs: bool = False
    inherited: tuple[str, ...] = ()  # variables that it takes from Pannier's environment
    secrets: frozenset[str] = field(default=frozenset(), repr=False)

    @property
    def can_start(self) -> bool:
        return not self.fault and not self.lacks_inputs

    def describe(self, hide: Callable[[str], str] = str) -> str:
        """Returns everything that decides what will run, with characters that could disguise it spelled out."""

        def shown(text: str) -> str:
            return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in hide(text))

        spec = self.spec
        if spec.url:
            return "\n".join([shown(spec.url), *(f"{shown(n)}: {shown(value)}" for n, value in spec.headers.items())])
        env = [f"{shown(name)}={shlex.quote(shown(value))} \\" for name, value in spec.env.items()]
        return "\n".join([*env, shlex.join(map(shown, [spec.command, *spec.args]))])


class ConfigFile:
    """A file that is read again when it changes. While it is broken, its last good list stands."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries: Entries = {}
        self.problem = ""
        self._stamp: object = "unread"

    def reread(self) -> bool:
        try:
            stat = self.path.stat()
            stamp: object = (stat.st_mtime_ns, stat.st_size)
        except OSError:
            stamp = None
        if stamp == self._stamp:
            return False
        self._stamp = stamp
        try:
            self.entries, self.problem = read_config(self.path), ""
        except PannierError as error:
            self.problem = str(error)
        return True


def list_servers(sources: Iterable[Source], saved: Saved) -> list[Listing]:
    listings: dict[str, Listing] = {}
    for source in sources:
        for own_name, entry in source.entries.items():
            if source.key(own_name) in saved.removed and not source.is_option:
                continue
            name, number = own_name, 1
            while name in listings:
                number += 1
                name = f"{own_name}-{number}"
            listings[name] = _listing(name, own_name, entry, source, saved)
    return list(listings.values())


def _listing(name: str, own_name: str, entry: dict[str, Any], source: Source, saved: Saved) -> Listing:
    key = source.key(own_name)
    inputs = saved.inputs.get(key, {})
    variables = Variables(source.workspace, inputs)
    try:
        spec = make_spec(entry, variables)
    except PannierError as error:
        return Listing(key, name, own_name, source, Spec(), fault=f'The MCP server "{name}" cannot start. {error}')
    taken = {secret for pair in (inputs | variables.inherited).items() for secret in secrets_in(*pair)}
    return Listing(
        key,
        name,
        own_name,
        source,
        spec,
        inputs=tuple(variables.asked),
        lacks_inputs=any(asked not in inputs for asked in variables.asked),
        inherited=tuple(variables.inherited),
        secrets=frozenset(secrets_of(spec) | taken),
    )
