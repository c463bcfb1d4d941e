"""What the user has pasted, agreed to and trusted. It lives in `secrets/`, which backups leave out."""

import secrets
import tempfile
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, ValidationError

from pannier.core.errors import PannierError
from pannier.mcp.config import Entries


class Saved(BaseModel):
    """Every dict but `pasted` goes by a server's key, which is its origin and its name there."""

    pasted: Entries = {}
    inputs: dict[str, dict[str, str]] = {}
    agreed: dict[str, str] = {}  # the fingerprint of the settings that the user saw
    trusted: dict[str, str] = {}
    removed: set[str] = set()  # servers of a file, which Pannier does not edit
    salt: str = Field(default_factory=secrets.token_hex)  # so that no password can be guessed from a hash in a backup

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return cls()
        except (OSError, ValidationError):
            raise PannierError(f"The saved MCP servers in {path} cannot be read; mend or delete that file.") from None

    def save(self, path: Path) -> None:
        try:
            path.parent.mkdir(mode=0o700, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
                draft.write(self.model_dump_json(indent=2).encode())
            Path(draft.name).replace(path)
        except OSError as error:
            raise PannierError(f"{path} cannot be written ({error.strerror}); check the data folder.") from error

    def forget(self, key: str) -> None:
        for record in (self.inputs, self.agreed, self.trusted):
            record.pop(key, None)
