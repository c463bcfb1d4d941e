"""A record in a JSON file that only this account can read."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from pannier.core.errors import PannierError

M = TypeVar("M", bound=BaseModel)


def load(path: Path, kind: type[M], remedy: str) -> M:
    try:
        return kind.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return kind()
    except ValidationError as error:
        raise PannierError(f"{path} is damaged; delete it, and {remedy}.") from error


def save(path: Path, record: BaseModel) -> None:
    """Replaces the file whole or not at all."""
    draft = path.with_suffix(".new")
    try:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        draft.touch(mode=0o600)
        draft.write_text(record.model_dump_json(indent=2), "utf-8")
        draft.replace(path)
    except OSError as error:
        raise PannierError(f"{path.name} cannot be saved ({error.strerror}); check the data folder.") from error
