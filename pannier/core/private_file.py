"""Files that may hold secrets. No error quotes one, or keeps a cause that would carry its text into a log."""

import io
import json
import os
import tempfile
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pannier.core.errors import PannierError
from pannier.core.text import decode

if TYPE_CHECKING:  # a plugin's process starts sooner without it
    from pydantic import BaseModel

M = TypeVar("M", bound="BaseModel")


def write(path: Path, data: bytes) -> None:
    """Replaces the file whole or not at all, with one that only this account can read."""
    draft = None
    try:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as file:
            draft = Path(file.name)
            file.write(data)
        draft.replace(path)
    except OSError as error:
        with suppress(OSError):
            if draft:
                draft.unlink()
        raise PannierError(f"{path.name} cannot be saved ({error.strerror}); check the data folder.") from error


def save(path: Path, record: "BaseModel") -> None:
    write(path, record.model_dump_json(indent=2).encode())


def load(path: Path, kind: type[M], remedy: str) -> M:
    """Returns an empty record if there is no file."""
    try:
        return kind.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return kind()
    except (OSError, ValueError):
        raise PannierError(f"{path} cannot be read; {remedy}.") from None


def named_values(path: Path) -> dict[str, Any]:
    """Reads a .env, TOML or JSON file, if there is one."""
    if not os.path.isfile(path):  # noqa: PTH113  (Path raises in a folder that cannot be opened)
        return {}
    try:
        text = decode(path.read_bytes()) or ""
        if path.name == ".env":
            from dotenv import dotenv_values

            return dotenv_values(stream=io.StringIO(text))
        return dict(json.loads(text) if path.suffix == ".json" else tomllib.loads(text))
    except (OSError, ValueError):
        raise PannierError(f'{path.name} cannot be read; check that its lines are like NAME = "value".') from None
