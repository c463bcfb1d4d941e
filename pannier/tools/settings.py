"""Values that a plugin asks for by name, such as a key or a server's address."""

import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pannier.core import paths, private_file
from pannier.core.errors import PannierError
from pannier.tools.declare import ToolError

ENVIRONMENT, FORM = "the environment", "the Tools page"


@dataclass(frozen=True)
class Setting:
    name: str
    default: Any = ...  # with none, the value is required
    secret: bool = False
    description: str = ""

    @property
    def missing(self) -> str:
        return (
            f"The setting {self.name} is missing; fill it in under Tools › Plugins, or set it in the environment, "
            "in a .env file beside the plugin, or in .streamlit/secrets.toml."
        )


# A plugin's process sets both, so that Pannier learns which values to hide.
plugin_folder: Path | None = None
on_read: Callable[[Setting, str], None] = lambda wanted, value: None  # noqa: E731


def setting(name: str, default: Any = ..., *, secret: bool = False, description: str = "") -> Any:
    """Returns a value from the environment, the Tools page, a `.env` file or Streamlit's secrets, in that order.

    Args:
        name: As an environment variable would be named.
        default: Returned if the value is set nowhere. If it is a number or a boolean, so is the value.
        secret: Keeps the value out of all that Pannier sends, shows and stores.
        description: Shown beside the field on the Tools page.
    """
    wanted = Setting(name, default, secret, description)
    try:
        value, _ = find(name, plugin_folder)
    except PannierError as error:
        raise ToolError(str(error)) from None
    on_read(wanted, value)
    if not value:
        if default is ...:
            raise ToolError(wanted.missing)
        return default
    if not isinstance(default, int | float):
        return value
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(type(default)).validate_python(value)
    except ValidationError:
        raise ToolError(f"The setting {name} must be a value like {default}; correct it.") from None


def find(name: str, folder: Path | None) -> tuple[str, str]:
    """Returns the value and where it was found, or two empty texts."""
    found = ((str(values[name]).strip(), place) for place, values in _sources(folder) if values.get(name) is not None)
    return next(((value, place) for value, place in found if value), ("", ""))


def _sources(folder: Path | None) -> Iterator[tuple[str, Any]]:
    yield ENVIRONMENT, os.environ
    for path in files(folder):
        yield FORM if path == _saved() else str(path), private_file.named_values(path)


def files(folder: Path | None) -> list[Path]:
    """Returns the files that may hold settings, those that win first."""
    projects = dict.fromkeys([*([folder, folder.parent] if folder else []), Path.cwd(), paths.APP])
    streamlit = [place / ".streamlit" / "secrets.toml" for place in (*projects, Path.home())]
    saved = _saved()
    return [saved, *(place / ".env" for place in projects), saved.with_name("secrets.toml"), *streamlit]


def _saved() -> Path:
    return paths.home() / "secrets" / "plugin-settings.json"  # backups leave this folder out


def save(values: dict[str, str]) -> None:
    """Keeps what was typed on the Tools page. An empty text removes a value."""
    path = _saved()
    kept = {name: value.strip() for name, value in (private_file.named_values(path) | values).items() if value.strip()}
    private_file.write(path, json.dumps(kept).encode())
